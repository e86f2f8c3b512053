"""The R process: a request in, an answer out.

R swallows Ctrl-C, prints to stdout and refuses other threads. In a process of its own it can do none
of that to the caller, and it can be ended.
"""

from importlib import metadata
from pathlib import Path
from typing import Any

from mixreport.locations import PACKAGE, TEMPLATES
from mixreport.processes import serve

_INSTALL_R = "Debian or Ubuntu: apt install r-base-dev r-cran-mixtools; conda: use environment.yml"


def _start() -> tuple[Any, dict[str, str]]:
    """The R interface and its versions, or None and what is wrong with the cure."""
    try:
        from rpy2 import situation
    except ImportError:
        cure = f'Install R ({_INSTALL_R}), then mixreport with the extra [r]: pip install ".[r]".'
        return None, {"part": "rpy2", "problem": "rpy2 is not installed.", "cure": cure}
    try:
        if not Path(situation.get_r_home() or "/no R").is_dir():
            cure = f"Install it ({_INSTALL_R}), or correct R_HOME."
            return None, {"part": "R", "problem": "R was not found.", "cure": cure}
        from rpy2 import rinterface

        rinterface.initr()
    except Exception as error:
        cure = "If the two versions do not match: pip install --force-reinstall --no-cache-dir 'rpy2-rinterface<3.6.6'."
        return None, {"part": "rpy2", "problem": f"rpy2 cannot start this R ({str(error)[:200]}).", "cure": cure}
    try:
        for script in (PACKAGE / "rbridge/mixtools.R", PACKAGE / "rbridge/mixed_models.R", TEMPLATES / "likelihood.R"):
            rinterface.evalr(script.read_text())
    except Exception:
        cure = 'In R, run install.packages("mixtools").'
        return None, {"part": "mixtools", "problem": "R cannot load mixtools.", "cure": cure}
    versions: Any = rinterface.evalr('c(as.character(getRversion()), as.character(packageVersion("mixtools")))')
    return rinterface, {"R": str(versions[0]), "mixtools": str(versions[1]), "rpy2": metadata.version("rpy2")}


def main() -> None:
    request, give = serve()
    interface, greeting = _start()
    give(greeting)
    while interface is not None:
        name, vectors, text = request()
        try:
            arguments = [*map(interface.FloatSexpVector, vectors), interface.StrSexpVector([text])]
            answer: dict[str, Any] = {"numbers": list(interface.globalenv[name](*arguments))}
        except Exception as error:
            answer = {"error": " ".join(str(error).split())[:300]}
        give(answer)


if __name__ == "__main__":
    main()
