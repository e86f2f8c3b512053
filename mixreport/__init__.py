"""Could this biomarker tell two groups apart if the labels were unknown?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mixreport.errors import InputError, MixreportWarning, SetupError

if TYPE_CHECKING:
    from mixreport.api import Analysis as Analysis
    from mixreport.api import analyze as analyze
    from mixreport.api import apply as apply
    from mixreport.api import load as load
    from mixreport.api import plan as plan
    from mixreport.api import screen as screen
    from mixreport.api import simulate as simulate
    from mixreport.api import validate as validate
    from mixreport.core.fit import Fit as Fit
    from mixreport.core.separation import disparity_index as disparity_index
    from mixreport.core.separation import hosmer_h as hosmer_h
    from mixreport.core.separation import nityasuddhi_d as nityasuddhi_d
    from mixreport.findings import Finding as Finding
    from mixreport.fitting import fit as fit
    from mixreport.fitting import fit_many as fit_many
    from mixreport.inference.bootstrap import bootstrap as bootstrap
    from mixreport.rbridge.session import RSession as RSession
    from mixreport.trajectories import fit_trajectories as fit_trajectories

__version__ = "0.1.0"

# Names load on first use, so that `mixreport --help` waits for neither numba nor pandas.
_HOMES = {
    "inference.bootstrap": ("bootstrap",),
    "api": ("Analysis", "analyze", "apply", "load", "plan", "screen", "simulate", "validate"),
    "findings": ("Finding",),
    "core.fit": ("Fit",),
    "core.separation": ("disparity_index", "hosmer_h", "nityasuddhi_d"),
    "fitting": ("fit", "fit_many"),
    "trajectories": ("fit_trajectories",),
    "rbridge.session": ("RSession",),
}
__all__ = ["InputError", "MixreportWarning", "SetupError"]
__all__ += [name for names in _HOMES.values() for name in names]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(import_module(f"mixreport.{home}"), name)
            return globals()[name]
    raise AttributeError(f"module 'mixreport' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
