import re
import tomllib

import pytest
from support import EXAMPLES, saved

from mixreport import InputError
from mixreport.spec import Spec, build_spec


def test_flags_override_the_study_file_and_paths_follow_it(tmp_path):
    text = 'data = "d.csv"\ngroup = "dx"\ncase = 1\nfamily = "weibull"\ntitle = "Größe"\n[floor]\na = 1\nb = 2\n'
    spec = build_spec(
        saved(tmp_path, text.encode("utf-16"), "study.toml"),
        {"case": ["2"], "transform": "log", "floor": ["b=3"], "seed": None},
    )
    assert (spec.data, spec.case, spec.fixed_family, spec.floor, spec.title) == (
        tmp_path / "d.csv",
        ("2",),
        "lognormal",
        {"a": 1, "b": 3},
        "Größe",
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('gruop = "dx"', "Unknown setting 'gruop'. Did you mean 'group'"),
        ("group = dx", "not valid TOML"),
        ('group = "dx"\nprevalence = 5', "prevalence = '5'"),
        ('analyte = "x"', "go together"),
        ('family = "normal"\ntransform = "log"', "contradicts"),
        ("format = 2", "has format 2"),
    ],
)
def test_a_wrong_study_file_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        build_spec(saved(tmp_path, text, "study.toml"), {})


def test_every_setting_is_a_flag_and_a_key_of_the_study_file(cli):
    flags = set(re.findall(r"--([a-z-]+)", cli("report", "--help")[1]))
    assert {name.replace("_", "-") for name in Spec.model_fields} - flags == {"format", "data"}


def test_init_drafts_a_valid_study_and_overwrites_nothing(cli, tmp_path):
    draft = tmp_path / "study.toml"
    assert cli("init", EXAMPLES / "synthetic_hd.csv", "-o", draft)[0] == 0
    spec = build_spec(draft, {})
    assert (spec.data.resolve(), spec.id, spec.case) == ((EXAMPLES / "synthetic_hd.csv").resolve(), "subject", ())
    assert "TRAILS-B" in spec.markers
    offered = [line[2:] for line in draft.read_text().splitlines() if line.startswith(("# group", "# control"))]
    assert tomllib.loads("\n".join(offered)) == {"group": "group", "control": ["carrier", "control"]}
    assert cli("init", EXAMPLES / "synthetic_hd.csv", "-o", draft)[0] == 2


@pytest.mark.parametrize(
    ("text", "flags", "expected"),
    [
        ("require_r = true", {"r_check": True}, (True, True, None)),
        ("require_r = true", {"r_check": False}, (False, False, None)),
        ("r_check = false", {"require_r": True}, (True, True, None)),
        ('family = "weibull"', {"transform": "none"}, (True, False, "weibull")),
        ('transform = "log"', {"family": "normal"}, (True, False, "normal")),
    ],
)
def test_a_flag_erases_a_setting_of_the_file_only_if_it_contradicts_it(tmp_path, text, flags, expected):
    spec = build_spec(saved(tmp_path, text, "study.toml"), flags)
    assert (spec.r_check, spec.require_r, spec.fixed_family) == expected
