"""Reading a colleague's R result: a saved mixEM or Mclust object, or a table of estimates."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mixreport.core import NORMAL, Array, Mixture
from mixreport.errors import InputError, listing
from mixreport.read.observations.columns import Column, Source
from mixreport.read.tables.formats import R_SUFFIXES, Sought, guarded, read_table, unpacked
from mixreport.read.tables.r_data import RValue, r_objects
from mixreport.spec import Reading

_SYNONYMS = {
    "weight": "lambda|pro|weight|proportion|prop|pi|eta",
    "mean": "mu|mean",
    "sd": "sigma|sd",
    "var": "sigmasq|var|variance",
}
_FORMS = (
    "Give a row per component with the columns lambda, mu and sigma, or one row with weight (of component 2), "
    "mean1, mean2, sd1 and sd2."
)


@dataclass(frozen=True, eq=False)
class RResult:
    """`values` are the data saved with it. `prior` says that it maximised more than the likelihood."""

    mixture: Mixture
    loglik: float | None = None
    values: Array | None = None
    prior: bool = False


def read_r_result(path: Path) -> RResult:
    if path.suffix.lower() not in R_SUFFIXES:
        return _from_table(Source(read_table(path, Sought()), Reading()))
    with guarded(path):
        objects = {title: each.named for title, each in r_objects(unpacked(path), path.stem).items()}
        fits = {title: each for title, each in objects.items() if "lambda" in each or "modelName" in each}
        if len(fits) != 1:
            found = f"several fits ({listing(fits)})" if fits else "no mixEM or Mclust object"
            raise InputError(f"{path.name} holds {found}. Save the one fit with saveRDS(fit, 'fit.rds').")
        return _from_object(path.name, next(iter(fits.values())))


def _from_object(name: str, fit: dict[str, RValue]) -> RResult:
    loglik = float(fit["loglik"].cells[0])
    if "lambda" in fit:
        if (maker := fit["ft"].cells[0] if "ft" in fit else "another function") != "normalmixEM":
            raise InputError(f"{name} comes from {maker}; only normalmixEM fits can be compared.")
        # With equal means, mixtools stores one SD and the multiples of it.
        sds = fit["sigma"].cells * (fit["scale"].cells if "scale" in fit else 1)
        return RResult(_mixture(name, fit["lambda"].cells, fit["mu"].cells, sds), loglik, fit["x"].cells)
    if fit["d"].cells[0] != 1:
        raise InputError(f"{name} is a fit to several variables; only one marker at a time can be compared.")
    own = fit["parameters"].named
    if "Vinv" in own and len(own["Vinv"].cells):
        raise InputError(
            f"{name} has a noise component, which is uniform and not normal. Refit with G = 2 and no noise."
        )
    mixture = _mixture(name, own["pro"].cells, own["mean"].cells, np.sqrt(own["variance"].named["sigmasq"].cells))
    prior = "BIC" in fit and "prior" in fit["BIC"].attributes
    return RResult(mixture, loglik, fit["data"].cells if "data" in fit else None, prior)


def _mixture(name: str, weights: Array, means: Array, sds: Array) -> Mixture:
    if len(weights) != 2 or len(means) not in (1, 2) or len(sds) not in (1, 2):
        raise InputError(
            f"{name} has {len(weights)} components, not two. Refit with k = 2 (mixtools) or G = 2 (mclust)."
        )
    mixture = Mixture.of(NORMAL, weights[1] / weights.sum(), means[0], means[-1], sds[0], sds[-1])
    if not (mixture.found and (weights > 0).all() and (sds > 0).all() and abs(weights.sum() - 1) < 0.02):
        raise InputError(f"{name} needs finite estimates, with weights that add up to 1 and SDs above zero.")
    return mixture


def _from_table(source: Source) -> RResult:
    table, rows = source.table, np.arange(len(source.table.lines))
    cells = {name: Column(source, position) for position, name in enumerate(table.columns)}
    found: dict[str, list[float]] = {}
    # Names stand either in the header or, as in mixtools' own summary, down the first column.
    down = {table.cell(row, 0): row for row in range(len(rows))}
    for kind, pattern in (_SYNONYMS | {"loglik": r"log[\W_]?lik\w*"}).items():
        named = re.compile(rf"({pattern})s?[\W_]?([12]?)", re.IGNORECASE)
        for name in sorted(filter(named.fullmatch, cells), key=lambda text: text[-1]):
            found.setdefault(kind, []).extend(cells[name].checked_values(rows))
        for name in sorted(filter(named.fullmatch, down), key=lambda text: text[-1]):
            numbers = source.numbers.values[down[name], 1:]
            found.setdefault(kind, []).extend(numbers[~np.isnan(numbers)][: 1 if table.has("estimate") else None])
    if "weight" not in found or "mean" not in found or not ("sd" in found or "var" in found):
        raise InputError(f"{table.name} does not hold a mixture's estimates. {_FORMS}")
    weights = np.array(found["weight"])
    if len(weights) == 1:
        of_first = any(
            re.fullmatch(rf"({_SYNONYMS['weight']})[\W_]?1", name, re.IGNORECASE) for name in (*cells, *down)
        )
        weights = np.array([weights[0], 1 - weights[0]] if of_first else [1 - weights[0], weights[0]])
    sds = np.array(found["sd"]) if "sd" in found else np.sqrt(np.maximum(found["var"], 0))
    loglik = next((float(each) for each in found.get("loglik", []) if np.isfinite(each)), None)
    return RResult(_mixture(table.name, weights, np.array(found["mean"]), sds), loglik)
