"""exp and log as polynomials, because a loop that calls libm does not vectorise."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.polynomial import Chebyshev, Polynomial

from mixreport.core.arrays import Array
from mixreport.core.jit import helper

LOG2_E = 1.4426950408889634
LOG_SQRT_2PI = 0.9189385332046727


def _coefficients(function: Callable[[Array], Array], degree: int, low: float, high: float) -> Array:
    series: Any = Chebyshev.interpolate(function, degree, domain=[low, high])
    return np.ascontiguousarray(series.convert(kind=Polynomial).coef)


_EXP2 = _coefficients(np.exp2, 9, -0.5, 0.5)
_ATANH = _coefficients(lambda square: 2 * np.arctanh(np.sqrt(square)) / np.sqrt(square), 7, 0, 1 / 9)


@intrinsic
def _float_from_bits(typing_context: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(types.float64))

    return types.float64(types.int64), generate


@intrinsic
def _bits_of(typing_context: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(types.int64))

    return types.int64(types.float64), generate


@helper
def _degree_seven(terms: Array, x: float) -> float:
    # Estrin's scheme: its short chains of dependent steps run faster than Horner's one long chain.
    square = x * x
    low = (terms[0] + terms[1] * x) + square * (terms[2] + terms[3] * x)
    high = (terms[4] + terms[5] * x) + square * (terms[6] + terms[7] * x)
    return low + (square * square) * high


@helper
def fast_exp(x: float) -> float:
    """exp(x) to 1e-13 of its value. x is held within ±200, which keeps products clear of subnormals."""
    x = x if x > -200.0 else -200.0
    x = x if x < 200.0 else 200.0
    power = x * LOG2_E
    whole = np.rint(power)
    fraction = power - whole
    fourth = (fraction * fraction) * (fraction * fraction)
    total = _degree_seven(_EXP2, fraction) + (fourth * fourth) * (_EXP2[8] + _EXP2[9] * fraction)
    # Adding 2⁵² puts a whole number into the lowest bits, from where it is shifted into the exponent.
    biased: Any = _bits_of(whole + (2.0**52 + 1023))  # type: ignore[call-arg]
    return total * _float_from_bits(biased << 52)


@helper
def fast_log(x: float) -> float:
    """log(x) to 1e-13, for a finite x above zero."""
    bits: Any = _bits_of(x)  # type: ignore[call-arg]
    fraction = _float_from_bits(bits & (2**52 - 1) | 1023 << 52)
    ratio = (fraction - 1) / (fraction + 1)
    return (np.float64(np.int32(bits >> 52)) - 1023) / LOG2_E + ratio * _degree_seven(_ATANH, ratio * ratio)


@helper
def lesser_odds(first: float, second: float) -> float:
    """The smaller of e^first and e^second over the larger."""
    return fast_exp(-abs(first - second))


@helper
def mix(first: float, second: float, odds: float) -> tuple[float, float, float]:
    """log(e^first + e^second), and the share of that sum that each term holds, given their `lesser_odds`.

    Hot loops work out the odds in a pass of their own: two short chains of steps overlap in the
    processor far better than one long one.
    """
    inverse = 1.0 / ((1.0 + odds) * (2.0 + odds))
    major = (2.0 + odds) * inverse
    minor = odds * major
    ratio = odds * (1.0 + odds) * inverse  # log1p(odds) = 2 atanh(odds / (2 + odds))
    series = _degree_seven(_ATANH, ratio * ratio)
    leads = first > second
    return ((first if leads else second) + ratio * series, major if leads else minor, minor if leads else major)
