"""The paper's advice: bands of DI, what drives the disparity, and which method to prefer."""

import numpy as np

from mixreport.core.mixture import Mixture
from mixreport.core.separation import disparity
from mixreport.results import Band, Trial

EXCELLENT, GOOD, POOR, EXCEPTION_FROM, ENOUGH = 0.80, 0.55, 0.30, 0.25, 200
_MINOR_PART, _CLEARLY_BETTER, _MOST_FAILURES = 0.25, 0.9, 0.2


def printed(figure: float) -> float:
    """A figure as reports print it, so that a number and its band or verdict never disagree."""
    return float(f"{figure:.2f}")


def band_of(di: float) -> Band:
    shown = printed(di)
    return "excellent" if shown >= EXCELLENT else "good" if shown >= GOOD else "caution" if shown > POOR else "poor"


def driver_of(mixture: Mixture) -> str:
    """Compare the DI of the means alone with that of the SDs alone; under a quarter of the other is minor."""
    standard, (scale1, scale2) = mixture.family.standard, mixture.scales
    means, pooled = mixture.locations + standard.mean * mixture.scales, np.hypot(scale1, scale2) / np.sqrt(2)
    of_means = disparity(standard, means[0], pooled, means[1], pooled)
    of_variances = disparity(standard, -standard.mean * scale1, scale1, -standard.mean * scale2, scale2)
    if of_variances < _MINOR_PART * of_means:
        return "means"
    return "variances" if of_means < _MINOR_PART * of_variances else "both"


def papers_exception(di: float, driver: str, size: int) -> bool:
    return EXCEPTION_FROM <= printed(di) <= POOR and driver == "variances" and size >= ENOUGH


def papers_advice(di: float, driver: str, size: int) -> tuple[str, str]:
    """The method that the paper prefers ("none" where neither works), and its finding in words."""
    band = band_of(di)
    if band == "excellent":
        return ("em", "At this DI the paper found that both methods work, and that EM has less bias and spread.")
    if band == "good":
        wanting = f" Variances want {ENOUGH} subjects or more." if driver != "variances" and size < ENOUGH else ""
        return "em", f"At this DI the paper found little bias, and prefers EM.{wanting}"
    if band == "caution":
        method, why = (
            ("em", "EM is preferred") if driver == "variances" else ("cecf", "CECF is less biased for the means")
        )
        return (method, f"At this DI the paper advises caution: {why}, and the share of cases is poorly estimated.")
    if papers_exception(di, driver, size):
        return (
            "em",
            f"At this DI the paper found substantial bias, except for EM when variances drive it and n is {ENOUGH} "
            "or more, as here.",
        )
    return "none", "At this DI the paper found substantial bias in both methods."


def advise(labelled: Mixture, size: int, trials: list[Trial], usable: set[str]) -> tuple[str, list[str]]:
    """Which of the `usable` methods to quote, and the guidance as sentences."""
    di, driver, share = float(labelled.disparity), driver_of(labelled), float(labelled.weight)
    method, finding = papers_advice(di, driver, size)
    cause = {"means": "the means", "variances": "the variances", "both": "both means and variances"}[driver]
    sentences = [f"The disparity comes from {cause}.", finding]
    errors = {
        trial.method: (trial.rmse, trial.label)
        for trial in trials
        if trial.method in usable and trial.rmse is not None and trial.failures <= _MOST_FAILURES * trial.attempts
    }
    if method != "none" and errors:
        best = min(errors, key=lambda name: errors[name][0])
        if method not in errors or errors[best][0] < _CLEARLY_BETTER * errors[method][0]:
            method = best
            sentences.append(
                f"If you quote a blind estimate, this marker's own simulation favours the {errors[best][1]} one."
            )
        else:
            sentences.append(
                f"If you quote a blind estimate, this marker's own simulation also supports the {errors[method][1]} "
                "one."
            )
    else:
        method = "none"
        sentences.append("Quote no blind estimate.")
    outside = [
        text
        for text, applies in (
            (f"n is {size:,}", not 100 <= size <= 500),
            (f"cases are {share:.0%}", abs(share - 0.5) > 0.15),
            ("the groups are Weibull, and its bands were derived for normal groups", labelled.family.name == "weibull"),
        )
        if applies
    ]
    if outside:
        sentences.append(f"The paper studied equal normal groups with n of 100 to 500. Here {'; '.join(outside)}.")
    return method, sentences
