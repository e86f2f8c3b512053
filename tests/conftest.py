import os
import shutil
from functools import cache

import pytest
from support import rscript

from mixreport.errors import SetupError
from mixreport.rbridge.session import RFailed, RSession
from mixreport.report.pdf import render_pdf


@cache
def _missing(need):
    if need == "browser":
        return None if shutil.which("chromium") else "Chromium is missing"
    try:
        if need == "pdf":
            render_pdf("<p>x</p>")
            return None if shutil.which("pdftotext") else "poppler is missing"
        with RSession() as session:
            session.ready()
    except (SetupError, RFailed) as error:
        return str(error)
    loads = (
        rscript(
            'for (p in c("mclust", "survival", "pROC", "survey", "nlme", "flexmix", "mvtnorm")) loadNamespace(p)',
            check=False,
        ).returncode
        == 0
    )
    return None if loads else "an R package that the tests need is missing"


def pytest_make_parametrize_id(val, argname):
    # Workers must collect the same IDs, and the bytes of a file can hold the time at which they were made.
    return argname if isinstance(val, bytes) else None


def pytest_runtest_setup(item):
    for need in ("r", "pdf", "browser"):
        if item.get_closest_marker(need) and (reason := _missing(need)):
            pytest.skip(reason)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("MIXREPORT_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"Skipping is not allowed here: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def r_session():
    with RSession() as session:
        yield session


@pytest.fixture
def cli(capsys):
    """Run a command in this process. Returns its exit status, stdout and stderr."""
    from mixreport.cli import main

    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        return (ended.value.code, *capsys.readouterr())

    return run
