"""The prior, the proposals' densities and the loss of the stabilized estimate, at many draws.

Draws are laid out as data sets × 5 × draws, so that every loop over them vectorises.
"""

import math

from mixreport.core import Array
from mixreport.core.jit import helper, kernel
from mixreport.core.mixture import EXCHANGED, EXCHANGED_SIGNS
from mixreport.core.vectormath import fast_exp, fast_log

# The weight is Beta(2.5, 2.5). The gap and the log SD ratio are Student t with 2 degrees of freedom and these scales.
GAP_PRIOR, RATIO_PRIOR = 0.8, 0.8
WIDE_WEIGHT_SCALE = 0.6
TAIL_DEGREES = 6  # the density's power and constant are written out for this
# A draw's SD counts as at least this share of the narrower SD guessed so far, or rare spikes would rule the loss.
_NARROWEST = 0.25


@kernel
def add_student(theta: Array, whiten: Array, height: Array, out: Array) -> None:
    """Add a multivariate t's density under each naming. `whiten[row, naming]` has a shift and five loads an axis."""
    for row in range(len(theta)):
        draws, sums, peak = theta[row], out[row], height[row]
        for naming in range(2):
            loads = whiten[row, naming]
            for draw in range(len(sums)):
                square = 0.0
                for axis in range(5):
                    z = loads[6 * axis]
                    for other in range(5):
                        z += loads[6 * axis + 1 + other] * draws[other, draw]
                    square += z * z
                base = 1 / (1 + square / TAIL_DEGREES)
                sums[draw] += peak * math.sqrt(base) * base * (base * base) * (base * base)


@kernel
def fill_priors(theta: Array, slack: Array, prior: Array, wide: Array) -> None:
    """The prior's density, and that of the wide proposal, whose overall mean and log SD vary by `slack`."""
    for row in range(len(theta)):
        draws, of_mean, of_sd = theta[row], 1 / slack[row, 0], 1 / slack[row, 1]
        for draw in range(draws.shape[1]):
            logit, mean1, log1, log2 = draws[0, draw], draws[1, draw], draws[3, draw], draws[4, draw]
            share, distance = 1 / (1 + fast_exp(-logit)), draws[2, draw] - mean1
            both, pooled = share * (1 - share), (1 - share) * fast_exp(2 * log1) + share * fast_exp(2 * log2)
            gap, ratio = distance / GAP_PRIOR, (log2 - log1) / RATIO_PRIOR
            students = 1 / ((2 + gap * gap / pooled) * (2 + ratio * ratio))
            shape = students * math.sqrt(students / pooled) / (GAP_PRIOR * RATIO_PRIOR)
            mean, log_sd = (
                (mean1 + share * distance) * of_mean,
                0.5 * fast_log(pooled + both * distance * distance) * of_sd,
            )
            placing = fast_exp(-0.5 * (mean * mean + log_sd * log_sd)) * of_mean * of_sd / (2 * math.pi)
            odds = fast_exp(-abs(logit) / WIDE_WEIGHT_SCALE)
            wide[row, draw] = 2 * shape * placing * odds / ((1 + odds) * (1 + odds) * WIDE_WEIGHT_SCALE)
            prior[row, draw] = shape * both * both * math.sqrt(both)


@helper
def _precision(sd: float, floor: float) -> float:
    return 1 / (sd * sd if sd > floor else floor * floor)


@kernel
def centre_draws(
    theta: Array, loglik: Array, ratios: Array, rounds: int, centres: Array, work: Array, gaps: Array
) -> None:
    """Move each centre to the least expected squared error in the weight, and in each mean and SD over that SD.

    Each draw is named to match the centre. `ratios` is the prior over the proposal. `gaps` gets the draws about the
    centre, times the root of their shares of the posterior.
    """
    shares, weights, sds1, sds2, flipped = work[0], work[1], work[2], work[3], work[4]
    for row in range(len(theta)):
        draws, centre, logliks, top, total = theta[row], centres[row], loglik[row], -math.inf, 0.0
        for draw in range(len(shares)):
            top = logliks[draw] if logliks[draw] > top else top
        for draw in range(len(shares)):
            share = fast_exp(logliks[draw] - top) * ratios[row, draw]
            shares[draw] = share = share if share < math.inf else 0.0
            total += share
        for draw in range(len(shares)):
            weights[draw] = 1 / (1 + fast_exp(-draws[0, draw]))
            sds1[draw], sds2[draw] = fast_exp(draws[3, draw]), fast_exp(draws[4, draw])
        weight, mean1, mean2 = 1 / (1 + math.exp(-centre[0])), centre[1], centre[2]
        sd1, sd2 = math.exp(centre[3]), math.exp(centre[4])
        floor = _NARROWEST * (sd1 if sd1 < sd2 else sd2)
        for _ in range(rounds):
            held = sum1 = sum2 = spread1 = spread2 = mass1 = mass2 = 0.0
            for draw in range(len(shares)):
                share, own, m1, m2, s1, s2 = (
                    shares[draw],
                    weights[draw],
                    draws[1, draw],
                    draws[2, draw],
                    sds1[draw],
                    sds2[draw],
                )
                p1, p2 = _precision(s1, floor), _precision(s2, floor)
                # The loss as the draw is named, less the loss with its components exchanged.
                excess = 4 * (1 - 2 * weight) * (2 * own - 1)
                excess += (mean1 - mean2) * (p1 * (mean1 + mean2 - 2 * m1) - p2 * (mean1 + mean2 - 2 * m2))
                excess += (sd1 - sd2) * (p1 * (sd1 + sd2 - 2 * s1) - p2 * (sd1 + sd2 - 2 * s2))
                flipped[draw] = excess
                if excess > 0:
                    own, m1, m2, s1, s2, p1, p2 = 1 - own, m2, m1, s2, s1, p2, p1
                p1, p2 = share * p1, share * p2
                held, mass1, mass2 = held + share * own, mass1 + p1, mass2 + p2
                sum1, sum2, spread1, spread2 = sum1 + p1 * m1, sum2 + p2 * m2, spread1 + p1 * s1, spread2 + p2 * s2
            weight, mean1, mean2, sd1, sd2 = held / total, sum1 / mass1, sum2 / mass2, spread1 / mass1, spread2 / mass2
        centre[0], centre[1], centre[2] = math.log(weight / (1 - weight)), mean1, mean2
        centre[3], centre[4] = math.log(sd1), math.log(sd2)
        for draw in range(len(shares)):
            shares[draw] = math.sqrt(shares[draw] / total)
        for axis in range(5):
            kept, other, sign, middle, out = (
                draws[axis],
                draws[EXCHANGED[axis]],
                EXCHANGED_SIGNS[axis],
                centre[axis],
                gaps[row, axis],
            )
            for draw in range(len(shares)):
                named, exchanged = kept[draw], sign * other[draw]
                out[draw] = shares[draw] * ((exchanged if flipped[draw] > 0 else named) - middle)
