"""Normal mixtures to simulate from: the paper's Table 1, or one that the user describes."""

import numpy as np

from mixreport.assess.pictures import population_picture
from mixreport.core import NORMAL, Array, Mixture
from mixreport.inference.disparity import crossing, stretched
from mixreport.results.documents import Case
from mixreport.spec import Population

# Lourens et al. (2013), Table 1: the cases' mean and variance. Controls have mean 1 and variance 1.
_TABLE_1 = {
    "A": [(1.25, 1.0), (1.77, 1.0), (2.51, 1.0), (3.56, 1.0)],
    "B": [(1.0, 1.5), (1.0, 3.6), (1.0, 13.2), (1.0, 101.0)],
    "C": [(1.1, 1.48), (1.5, 3.22), (2.2, 11.5), (6.55, 18.0)],
}
PAPER_CASES = {
    f"{letter}{number}": Mixture.of(NORMAL, 0.5, 1, mean, 1, np.sqrt(variance))
    for letter, cases in _TABLE_1.items()
    for number, (mean, variance) in enumerate(cases, 1)
}
# The part of a target DI that the SDs alone give; the means make up the rest.
_FROM_VARIANCES = {"means": 0.0, "both": 0.75, "variances": 1.0}


def with_disparity(mixture: Mixture, di: float) -> Mixture:
    """The same blend of mean and variance differences, stretched to this DI."""
    return stretched(mixture, crossing(lambda factors: stretched(mixture, factors).disparity, di, 12.0, zooms=8))


def described(spec: Population) -> Mixture:
    share = spec.share or 0.5
    if spec.means is not None and spec.sds is not None:
        return Mixture.of(NORMAL, share, *spec.means, *spec.sds)
    di, part = spec.di or 0.0, _FROM_VARIANCES[spec.driver or "means"]
    sd = with_disparity(Mixture.of(NORMAL, share, 1, 1, 1, 2), part * di).scales[1] if part else 1.0

    def apart(gaps: Array | float) -> Mixture:
        return Mixture.of(NORMAL, share, 1, 1 + sd * gaps, 1, sd)

    return apart(crossing(lambda gaps: apart(gaps).disparity, di, 6.0, zooms=8) if part < 1 else 0.0)


def as_case(name: str, mixture: Mixture) -> Case:
    weight, mean1, mean2, sd1, sd2 = mixture.moments.tolist()
    di, picture = float(mixture.disparity), population_picture(mixture)
    return Case(name=name, di=di, weight=weight, means=(mean1, mean2), sds=(sd1, sd2), picture=picture)
