"""Normal probabilities in one and two dimensions, vectorized, to full relative accuracy in tails.

The polynomials are Chebyshev interpolants, made at import, of continued fractions.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev, polynomial

from ..._native.jit import inline, inner
from ..._native.simd import Vector, absolute, exp, log, maximum, minimum, splat, to_bitmask, where
from ..._utils.typing import Array

INVERSE_SQRT_2_PI = 1 / math.sqrt(2 * math.pi)

MAX_CORRELATION = 1 - 1e-14
MAX_MEAN = 1e140  # of a latent coordinate, so that its square is finite

_MILLS_CENTRE = 5.0
_TERM_COUNT = 18  # of the wedge's series
_RECURRENCE_SWITCH = 4.0  # its recurrence is stable forwards up to this g, and backwards above
_LAST_ODD = 2.0 * _TERM_COUNT + 1


def _interpolate(function: Callable[..., Any], term_count: int) -> Array:
    """Coefficients on [−1, 1], the constant first."""
    return chebyshev.cheb2poly(chebyshev.chebinterpolate(function, term_count - 1))


def _compute_mills_remainder(u: Array) -> Array:
    """(x + 5)·t at x = 5(1 + u)/(1 − u), where Φ(−x)/φ(x) = 1/(x + 1/(x + t))."""
    x = _MILLS_CENTRE * (1 + u) / (1 - u)
    remainder = np.zeros_like(x)
    for depth in range(500, 1, -1):
        remainder = depth / (x + remainder)
    for index in np.flatnonzero(x < 1):  # where the fraction converges slowly
        small = x[index]
        ratio = (
            math.erfc(small / math.sqrt(2)) * math.exp(small * small / 2) / (2 * INVERSE_SQRT_2_PI)
        )
        remainder[index] = ratio / (1 - small * ratio) - small
    return remainder * (x + _MILLS_CENTRE)


def _compute_last_integral(u: Array) -> Array:
    """J/v for the wedge's last term, at v = 1/(g² + _LAST_ODD); u spans g ≥ _RECURRENCE_SWITCH."""
    v = (1 + u) / (2 * (_RECURRENCE_SWITCH**2 + _LAST_ODD))
    remainder = np.zeros_like(v)
    for depth in range(80, 0, -1):
        remainder = 2 * depth * (_LAST_ODD + 2 * depth - 2) / (1 / v + 4 * depth - remainder)
    return 1 / (1 - v * remainder)


def _make_reciprocal_series() -> Array:
    """1/(1 + z) on [0, 1], as (1 − T(1 − 2z)/T(3))/(1 + z) for a Chebyshev polynomial T."""
    shifted = chebyshev.Chebyshev.basis(_TERM_COUNT)(polynomial.Polynomial([1, -2])).coef
    error_polynomial = shifted / polynomial.polyval(-1, shifted)
    return -np.array(
        [polynomial.polyval(-1, error_polynomial[n + 1 :]) for n in range(_TERM_COUNT)]
    )


_MILLS_COEFFICIENTS = _interpolate(_compute_mills_remainder, 26)
_LAST_INTEGRAL_COEFFICIENTS = _interpolate(_compute_last_integral, 14)
_RECIPROCAL_COEFFICIENTS = _make_reciprocal_series()
_ODD_INVERSES = 1 / (2 * np.arange(_TERM_COUNT) + 1.0)


@inline
def _evaluate_polynomial(coefficients: Array, u: Vector) -> Vector:
    """Horner's rule, in two independent chains. The number of coefficients must be even."""
    square, last = u * u, coefficients.size - 2
    even, odd = splat(coefficients[last]), splat(coefficients[last + 1])
    for pair in range(1, coefficients.size // 2):
        even = even * square + coefficients[last - 2 * pair]
        odd = odd * square + coefficients[last - 2 * pair + 1]
    return even + odd * u


@inline
def compute_mills_ratio(x: Vector) -> tuple[Vector, Vector, Vector]:
    """For x ≥ 0: Φ(−x)/φ(x), and the first two moments of Z − x given Z > x."""
    inverse = 1.0 / (x + _MILLS_CENTRE)
    remainder = _evaluate_polynomial(_MILLS_COEFFICIENTS, (x - _MILLS_CENTRE) * inverse) * inverse
    excess = 1.0 / (x + remainder)
    return 1.0 / (x + excess), excess, remainder * excess


@inline
def integrate_univariate(a: Vector) -> tuple[Vector, Vector, Vector]:
    """log Φ(a), and the mean and variance of N(a, 1) given that it is positive."""
    ratio, excess, square = compute_mills_ratio(absolute(a))
    exponent, is_negative = -0.5 * a * a, a < 0.0
    density = exp(exponent) * INVERSE_SQRT_2_PI
    cdf = 1.0 - density * ratio
    shift = density / cdf
    return (
        log(where(is_negative, ratio * INVERSE_SQRT_2_PI, cdf)) + where(is_negative, exponent, 0.0),
        where(is_negative, excess, a + shift),
        where(is_negative, square - excess * excess, 1.0 - shift * (a + shift)),
    )


@inline
def _integrate_wedge(slope: Vector, g: Vector, first: Vector) -> Vector:
    """∫ slope/(slope² + x²) · exp(−g²(x² − 1)/2) dx from 1 up, for a slope of at most 1.

    Expanding the fraction leaves J_n, the same integral of x^(−2n − 2). `first` is J_0, and
    (2n + 1) J_n = 1 − g² J_(n−1).
    """
    ratio, small = slope * slope, g <= _RECURRENCE_SWITCH
    forward_sum = backward_sum = splat(0.0)
    if to_bitmask(small):
        square, term, power = minimum(g * g, _RECURRENCE_SWITCH**2), first, splat(1.0)
        forward_sum = first * _RECIPROCAL_COEFFICIENTS[0]
        for n in range(1, _TERM_COUNT):
            term = _ODD_INVERSES[n] - square * _ODD_INVERSES[n] * term
            power *= ratio
            forward_sum += _RECIPROCAL_COEFFICIENTS[n] * power * term
    if to_bitmask(g > _RECURRENCE_SWITCH):
        square = maximum(g * g, _RECURRENCE_SWITCH**2)
        v, inverse = 1.0 / (square + _LAST_ODD), 1.0 / square
        term = v * _evaluate_polynomial(
            _LAST_INTEGRAL_COEFFICIENTS, v * (2 * (_RECURRENCE_SWITCH**2 + _LAST_ODD)) - 1.0
        )
        for n in range(_TERM_COUNT - 1, -1, -1):
            backward_sum = backward_sum * ratio + _RECIPROCAL_COEFFICIENTS[n] * term
            term = inverse - inverse * (2.0 * n + 1.0) * term
    return slope * where(small, forward_sum, backward_sum)


@inner
def _integrate_edge(a: Vector, g: Vector, corner: Vector, foot: Vector) -> tuple[Vector, Vector]:
    """One edge's part of Φ₂, and the density along that edge.

    The edge passes the origin at distance a, and ends g beyond the point nearest to it. `corner`
    and `foot` are the density's exponential factor at its end and at that point.
    """
    normal, tangent = absolute(a), absolute(g)
    normal_ratio, normal_excess, _ = compute_mills_ratio(normal)
    tangent_ratio, tangent_excess, _ = compute_mills_ratio(tangent)
    is_steep = normal > tangent
    larger = maximum(normal, tangent)
    first = where(is_steep, normal_ratio * normal_excess, tangent_ratio * tangent_excess)
    wedge = _integrate_wedge(minimum(normal, tangent) / larger, larger, first)
    wedge = (
        where(is_steep, normal_ratio * tangent_ratio - wedge, wedge) * corner * INVERSE_SQRT_2_PI**2
    )
    tail_density = tangent_ratio * corner * INVERSE_SQRT_2_PI**2
    part = where(g < 0.0, wedge, normal_ratio * foot * INVERSE_SQRT_2_PI - wedge)
    return where(a < 0.0, part, 0.0 - part), where(
        g < 0.0, tail_density, foot * INVERSE_SQRT_2_PI - tail_density
    )


@inner
def integrate_bivariate(a: Vector, b: Vector, r: float) -> tuple[Vector, Vector, Vector, Vector]:
    """log Φ₂(a, b; r), its slopes in a and in b, and (1 − r²) φ₂/Φ₂.

    Owen's (1956) two wedges, each scaled by the density at the region's point nearest to the
    origin, so that nothing underflows and no tail is the difference of two large numbers.
    """
    a, b = where(absolute(a) < 1e-30, 1e-30, a), where(absolute(b) < 1e-30, 1e-30, b)
    root = math.sqrt((1.0 - r) * (1.0 + r))
    conditional_b, conditional_a = (b - r * a) * (1.0 / root), (a - r * b) * (1.0 / root)
    corner_distance_sq = maximum(
        a * a + conditional_b * conditional_b, b * b + conditional_a * conditional_a
    )
    edge_a_distance_sq = where(conditional_b < 0.0, corner_distance_sq, a * a)
    edge_b_distance_sq = where(conditional_a < 0.0, corner_distance_sq, b * b)
    contains_origin = (a > 0.0) & (b > 0.0)
    min_distance_sq = where(contains_origin, 0.0, minimum(edge_a_distance_sq, edge_b_distance_sq))
    corner = exp(0.5 * (min_distance_sq - corner_distance_sq))
    part_a, density_a = _integrate_edge(
        a, conditional_b, corner, exp(0.5 * (min_distance_sq - edge_a_distance_sq))
    )
    part_b, density_b = _integrate_edge(
        b, conditional_a, corner, exp(0.5 * (min_distance_sq - edge_b_distance_sq))
    )
    cdf = maximum(where(contains_origin, 1.0, 0.0) + part_a + part_b, 1e-290)
    inverse = 1.0 / cdf
    return (
        log(cdf) - 0.5 * min_distance_sq,
        density_a * inverse,
        density_b * inverse,
        corner * inverse * (root * INVERSE_SQRT_2_PI**2),
    )
