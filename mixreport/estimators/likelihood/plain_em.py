"""EM's own steps, without acceleration: the paper's protocol and the homogeneity test are defined by them."""

import math

import numpy as np

from mixreport.core import NORMAL, Array, Fits, Mixture, Sample, Status
from mixreport.core.jit import kernel, scratch
from mixreport.estimators.likelihood.objective import Likelihood, likelihood_for, weights
from mixreport.estimators.search.newton import GRADIENT, evaluate
from mixreport.estimators.search.prepared import SIZE, SPREAD, STATUS, Prepared, prepare, restore, to_theta
from mixreport.thresholds import PAPER_TOLERANCE

PAPER_STEPS = 10_000


@kernel
def _step(
    target: Likelihood,
    points: Array,
    facts: Array,
    theta: Array,
    most: int,
    tolerance: float,
    pull: float,
    ended: Array,
) -> None:
    out = scratch(7, 5)
    for row in range(len(facts)):
        here, size, spread, penalty = (theta[row], facts[row, SIZE], facts[row, SPREAD], target.variance_penalty)
        ended[row, 0], ended[row, 1], change = math.nan, facts[row, STATUS], math.inf
        for step in range(most + 1 if facts[row, STATUS] == 0 else 0):
            share = weights(here[0])[1]
            ended[row, 0] = evaluate(target, points, facts, row, here, out) + pull * math.log(1 - abs(1 - 2 * share))
            if not (abs(ended[row, 0]) < math.inf and min(here[3], here[4]) > -14):
                ended[row, 1] = Status.collapsed.value
                break
            if change < tolerance or step == most:
                ended[row, 1] = 0 if change < tolerance else Status.not_converged.value
                break
            second = size * share + out[GRADIENT, 0]
            moved = min(max(0.5, second / (size + pull)), (second + pull) / (size + pull))
            change, here[0] = abs(moved - share), math.log(moved / (1 - moved))
            for side in range(2):
                held, variance = second if side else size - second, math.exp(2 * here[3 + side])
                shift = out[GRADIENT, 1 + side] * variance / held
                updated = variance + (variance * out[GRADIENT, 3 + side] - held * shift**2) / (held + 2 * penalty)
                change = max(change, max(abs(shift) * spread, abs(updated - variance) * spread**2))
                here[1 + side], here[3 + side] = here[1 + side] + shift, 0.5 * math.log(updated)


def em_steps(target: Likelihood, prepared: Prepared, theta: Array, most: int, tolerance: float, pull: float) -> Array:
    """Step each row's theta until no weight, mean or variance moves by `tolerance` in the data's units.

    `pull` is the coefficient of the weight penalty log(1 − |1 − 2w|). Returns each row's penalised
    log-likelihood and status. The E-step's sums are read off the gradient.
    """
    ended = np.empty((len(theta), 2))
    _step(target, *prepared, theta, most, tolerance, pull, ended)
    return ended


def fit_plain_em(sample: Sample, start: Mixture) -> Fits:
    """Normal EM from `start` with the paper's stopping rule. Components keep the start's order."""
    prepared = prepare(sample, NORMAL)
    theta = np.ascontiguousarray(to_theta(prepared, start.vector[None])[:, 0])
    target = likelihood_for(sample, NORMAL)
    ended = em_steps(target, prepared, theta, PAPER_STEPS, PAPER_TOLERANCE, 0.0)
    return restore(prepared, NORMAL, theta, ended[:, 0], ended[:, 1].astype(np.int8))
