"""The paper's advice: bands of DI, what drives the disparity, and which method to prefer."""

import numpy as np

from mixreport import thresholds
from mixreport.core import Mixture
from mixreport.core.separation import disparity
from mixreport.findings import Finding
from mixreport.results.assessment import Band, Trial
from mixreport.thresholds import ENOUGH_FOR_VARIANCES, EXCELLENT_DI, GOOD_DI, MINOR_DRIVER, POOR_DI


def printed(figure: float) -> float:
    """A figure as reports print it, so that a number and its band or verdict never disagree."""
    return float(f"{figure:.2f}")


def band_of(di: float) -> Band:
    shown = printed(di)
    bands: list[tuple[Band, bool]] = [("excellent", shown >= EXCELLENT_DI), ("good", shown >= GOOD_DI)]
    return next((band for band, reached in bands if reached), "caution" if shown > POOR_DI else "poor")


def driver_of(mixture: Mixture) -> str:
    """Compare the DI of the means alone with that of the SDs alone."""
    standard, (scale1, scale2) = mixture.family.standard, mixture.scales
    means, pooled = mixture.axis_means, np.hypot(scale1, scale2) / np.sqrt(2)
    of_means = disparity(standard, means[0], pooled, means[1], pooled)
    of_variances = disparity(standard, -standard.mean * scale1, scale1, -standard.mean * scale2, scale2)
    if of_variances < MINOR_DRIVER * of_means:
        return "means"
    return "variances" if of_means < MINOR_DRIVER * of_variances else "both"


def papers_exception(di: float, driver: str, size: int) -> bool:
    near = thresholds.EXCEPTION_DI <= printed(di) <= POOR_DI
    return near and driver == "variances" and size >= ENOUGH_FOR_VARIANCES


def papers_advice(di: float, driver: str, size: int) -> tuple[str, Finding]:
    """The method that the paper prefers ("none" where neither works), and what it found."""
    band = band_of(di)
    if papers_exception(di, driver, size):
        return "em", Finding.of("paper_exception", enough=ENOUGH_FOR_VARIANCES)
    method = {"poor": "none", "caution": "em" if driver == "variances" else "cecf"}.get(band, "em")
    short = driver != "variances" and size < ENOUGH_FOR_VARIANCES
    return method, Finding.of(f"paper_{band}", method=method, wanted=ENOUGH_FOR_VARIANCES if short else None)


def advise(
    labelled: Mixture, size: int, trials: list[Trial], usable: set[str], recovery: float
) -> tuple[str, list[Finding]]:
    """Which of the `usable` methods to quote, and the guidance."""
    di, driver, share = float(labelled.disparity), driver_of(labelled), float(labelled.weight)
    method, finding = papers_advice(di, driver, size)
    findings = [Finding.of("driver", driver=driver), finding]
    sound = (trial for trial in trials if trial.failures <= thresholds.MOST_FAILED_TRIALS * trial.attempts)
    errors = {trial.method: (trial.rmse, trial.label) for trial in sound if trial.method in usable and trial.rmse}
    if method != "none" and errors:
        best = min(errors, key=lambda name: errors[name])
        better = method not in errors or errors[best][0] < thresholds.CLEARLY_LESS_ERROR * errors[method][0]
        method = best if better else method
        findings.append(Finding.of("trials_favour" if better else "trials_support", method=errors[method][1]))
    else:
        method = "none"
        findings.append(Finding("quote_none"))
    outside = {
        "size": None if thresholds.PAPER_SMALLEST <= size <= thresholds.PAPER_LARGEST else size,
        "share": share if abs(share - 0.5) > thresholds.NEARLY_EQUAL_SHARES else None,
        "family": None if labelled.family.normal_on_axis else labelled.family.label,
    }
    if any(outside.values()):
        studied = thresholds.PAPER_SMALLEST, thresholds.PAPER_LARGEST
        findings.append(Finding.of("outside_paper", studied=studied, **outside))
    if recovery < thresholds.HOPELESS_RECOVERY and method != "none":
        findings.append(Finding("seldom_found"))
    return method, findings
