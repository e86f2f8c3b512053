"""The commands and snippets in the README and the docs work as written."""

import re
import shlex
import subprocess

import pytest
from support import EXAMPLES, ROOT, analyse, saved, study_frame

from mixreport.spec import Spec, build_spec

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCKS = {
    page: re.findall(r"^```(sh|python|toml)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE) for page in PAGES
}


@pytest.mark.r
@pytest.mark.pdf
@pytest.mark.parametrize("page", [page for page in PAGES if BLOCKS[page]], ids=lambda page: page.name)
def test_the_page_runs(cli, page, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(EXAMPLES)
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in BLOCKS[page]:
        if language == "python":
            exec(code, names)
        elif language == "toml":
            assert build_spec(saved(tmp_path, code, "shown.toml"), {}).data.is_file()
        else:
            for program, *arguments in (shlex.split(line, comments=True) for line in code.splitlines()):
                if program == "mixreport":
                    status, _, errors = cli(*arguments)
                    assert status == 0, errors
                elif program != "make":  # make is what runs these tests
                    done = subprocess.run([program, *arguments], capture_output=True, text=True)
                    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_every_setting_and_summary_column_is_documented():
    def named(page):
        return set(re.findall(r"`\[?(\w+)\]?`|^(\w+) =", (ROOT / "docs" / page).read_text(), re.MULTILINE))

    assert set(Spec.model_fields) <= {first or second for first, second in named("data.md")}
    assert set(analyse(study_frame()).summary) <= {first for first, _ in named("api.md")}
