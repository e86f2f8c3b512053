"""Cross-checking mixed models: known groups against nlme, and latent classes against flexmix."""

from dataclasses import replace

import numpy as np

from mixreport.core import CASE, CONTROL, UNKNOWN, Array
from mixreport.estimators.trajectories.fits import known_groups, latent_classes, some_of
from mixreport.estimators.trajectories.series import Series, logliks, terms_at
from mixreport.findings import Finding
from mixreport.rbridge.session import RFailed, RSession
from mixreport.results.course import Growth
from mixreport.scores.score import Followed
from mixreport.thresholds import LOGLIK_TOLERANCE

# Both programs refit a part beyond these numbers of subjects and visits, as R is slow.
_FOR_NLME, _FOR_FLEXMIX = (1000, 10_000), (200, 2000)


def _part(followed: Followed, limits: tuple[int, int]) -> tuple[Series, Array]:
    """Standardised, since R's optimisers depend on the units."""
    series, labels = followed.series, followed.labels
    most = max(30, min(limits[0], limits[1] * series.size // len(series.values)))
    some = some_of(series, [labels == each for each in np.unique(labels)], most)
    values, times = ((each - each.mean()) / (each.std() or 1) for each in (series.values, series.times))
    return replace(series, values=values, times=times).of(some), labels[some]


def _table(series: Series, model: Growth) -> list[float]:
    terms = terms_at(series.times, model.origin, model.knots)[:, 1:]
    return np.column_stack([series.owners, series.values, terms]).T.ravel().tolist()


def _numbers(model: Growth) -> list[float]:
    return [*model.coefficients, *model.covariance, model.noise]


def _judged(program: str, size: int | None, off: list[float], gains: list[float]) -> Finding:
    """R must find our log-likelihood at our answer, and no higher one."""
    if not np.isfinite([*off, *gains]).all():
        return Finding.of("r_model_failed", program=program)
    worst = max(*np.abs(off), *gains)
    return Finding.of("r_model", program=program, agrees=worst <= LOGLIK_TOLERANCE, gap=worst, part=size)


def _groups(session: RSession, followed: Followed) -> Finding:
    series, labels = _part(followed, _FOR_NLME)
    off, gains = list[float](), list[float]()
    for group, model in zip((CONTROL, CASE), known_groups(series, labels == CASE).models, strict=False):
        own = series.of(np.flatnonzero(labels == group))
        there, theirs = np.subtract(
            session.call("lme_all", [_table(own, model), _numbers(model), [0]]), logliks(model, own).sum()
        )
        off, gains = [*off, there], [*gains, theirs]
    return _judged("lme", series.size if series.size < followed.series.size else None, off or [np.nan], gains)


def _classes(session: RSession, followed: Followed, seed: int) -> Finding:
    series = _part(followed, _FOR_FLEXMIX)[0]
    pairs = [latent_classes(series, np.full(series.size, UNKNOWN, np.int8), free)[0] for free in (False, True)]
    if not all(each.models for each in pairs):
        return Finding.of("r_model_failed", program="flexmix")
    ours = [number for each in pairs for number in (each.weight, *_numbers(each.models[0]), *_numbers(each.models[1]))]
    found = session.call("flexmix_all", [_table(series, pairs[0].models[0]), ours, [seed]])
    gaps = np.subtract(found, [pairs[0].loglik, *[pairs[1].loglik] * 3]).tolist()
    return _judged("flexmix", series.size if series.size < followed.series.size else None, gaps[:2], gaps[2:])


def check_models(session: RSession, followed: Followed, with_classes: bool, seed: int) -> list[Finding]:
    found = []
    for program in ["lme"] * (CASE in followed.labels) + ["flexmix"] * with_classes:
        try:
            found.append(_groups(session, followed) if program == "lme" else _classes(session, followed, seed))
        except RFailed as error:
            found.append(Finding.of("r_model_failed", program=program, error=str(error)[:200]))
    return found
