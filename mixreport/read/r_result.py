"""Reading a colleague's R result: a saved mixEM or Mclust object, or a table of estimates."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mixreport.core import NORMAL, Array, Mixture
from mixreport.errors import InputError, listing
from mixreport.read.observations.columns import Column, Source
from mixreport.read.tables.formats import R_SUFFIXES, guarded, r_objects, read_table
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
    """`values` are the data saved with it."""

    mixture: Mixture
    loglik: float | None = None
    values: Array | None = None


def read_r_result(path: Path) -> RResult:
    if path.suffix.lower() not in R_SUFFIXES:
        return _from_table(Source(read_table(path, None), Reading()))
    with guarded(path):
        objects = {title: each for title, each in r_objects(path).items() if isinstance(each, dict)}
        fits = {title: each for title, each in objects.items() if "lambda" in each or "modelName" in each}
        if len(fits) != 1:
            found = f"several fits ({listing(fits)})" if fits else "no mixEM or Mclust object"
            raise InputError(f"{path.name} holds {found}. Save the one fit with saveRDS(fit, 'fit.rds').")
        return _from_object(path.name, next(iter(fits.values())))


def _flat(part: Any) -> Array:
    return np.asarray(part, dtype=float).ravel()


def _from_object(name: str, fit: dict[str, Any]) -> RResult:
    loglik = float(_flat(fit["loglik"])[0])
    if "lambda" in fit:
        if (maker := np.ravel(fit.get("ft", "another function"))[0]) != "normalmixEM":
            raise InputError(f"{name} comes from {maker}; only normalmixEM fits can be compared.")
        # With equal means, mixtools stores one SD and the multiples of it.
        sds = _flat(fit["sigma"]) * _flat(fit.get("scale", 1))
        return RResult(_mixture(name, _flat(fit["lambda"]), _flat(fit["mu"]), sds), loglik, _flat(fit["x"]))
    if _flat(fit["d"])[0] != 1:
        raise InputError(f"{name} is a fit to several variables; only one marker at a time can be compared.")
    own = fit["parameters"]
    mixture = _mixture(name, _flat(own["pro"]), _flat(own["mean"]), np.sqrt(_flat(own["variance"]["sigmasq"])))
    return RResult(mixture, loglik, _flat(fit["data"]) if "data" in fit else None)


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
