"""The integral and the moments of a truncated normal for q = 3 (see `hyperparameters`).

Φ₃ comes from Plackett's (1954) identity, which scales one coordinate's correlations up from zero.
That has only absolute accuracy, so rows in a tail integrate Φ₂ along one coordinate instead.
"""

import math

import numpy as np

from ..._native.abi import Doubles
from ..._native.jit import inline, inner, kernel
from ..._native.simd import (
    WIDTH,
    Vector,
    absolute,
    clip,
    count_trailing_zeros,
    exp,
    load,
    log,
    maximum,
    minimum,
    reduce_sum,
    splat,
    store,
    to_bitmask,
    where,
)
from .normal_integrals import (
    INVERSE_SQRT_2_PI,
    MAX_CORRELATION,
    MAX_MEAN,
    compute_mills_ratio,
    integrate_bivariate,
)

_Q = 3
NANOSECONDS_PER_ROW = 250.0

_LEGENDRE_NODES, _LEGENDRE_WEIGHTS = np.polynomial.legendre.leggauss(12)
_MAX_PANELS = 12
# After the correlations, the table has the pivot coordinate, the node count and (node, weight)
# pairs.
_PIVOT, _NODE_COUNT, _NODES = 9, 10, 11
TABLE_SIZE = _NODES + 2 * _LEGENDRE_NODES.size * _MAX_PANELS

# A double exponential quadrature rule on the half line (Takahasi and Mori 1974).
_TAIL_GRID = np.arange(6 * WIDTH) / 16 - 3.75
_TAIL_NODES = np.exp(np.pi / 2 * np.sinh(_TAIL_GRID))
_TAIL_WEIGHTS = _TAIL_NODES * np.pi / 2 * np.cosh(_TAIL_GRID) / 16

# Offsets in the scratch, of a vector for each coordinate i: log ∂Φ₃/∂h_i, the derivatives of that
# in h_(i+1) and in h_i, ∂log Φ₃/∂h_i, and the shift of the mean.
_LOG_PARTIAL, _CROSS_SLOPE, _SELF_SLOPE, _GRADIENT, _SHIFT, SCRATCH_SIZE = (
    index * _Q * WIDTH for index in range(6)
)


@inline
def _get_correlations(table: Doubles, i: int) -> tuple[float, float, float]:
    """Of coordinates (i, i + 1), (i, i + 2) and (i + 1, i + 2), cyclically."""
    j, m = (i + 1) % _Q, (i + 2) % _Q
    return table[_Q * i + j], table[_Q * i + m], table[_Q * j + m]


@inline
def _load_limits(limits: Doubles, i: int) -> tuple[Vector, Vector, Vector]:
    """Of coordinates i, i + 1 and i + 2, cyclically."""
    j, m = (i + 1) % _Q, (i + 2) % _Q
    return load(limits, i * WIDTH), load(limits, j * WIDTH), load(limits, m * WIDTH)


@kernel
def prepare_table(table: Doubles) -> None:
    """Add Plackett's nodes, spaced for the singularity where the correlations would degenerate."""
    pivot, min_r_squared = 0, 1.0 - 1e-15
    for i in range(_Q):
        x, y, z = _get_correlations(table, i)
        r_squared = y * y + (x - y * z) * (x - y * z) / (1.0 - z * z)
        if r_squared < min_r_squared:
            pivot, min_r_squared = i, r_squared
    multiple_correlation = math.sqrt(max(min_r_squared, 1e-30))
    length, order = math.atanh(multiple_correlation), _LEGENDRE_NODES.size
    panel_count = min(1 + int(length / 0.8), _MAX_PANELS)
    table[_PIVOT], table[_NODE_COUNT] = pivot, panel_count * order
    for index in range(panel_count * order):
        position = index // order + 0.5 + 0.5 * _LEGENDRE_NODES[index % order]
        node = math.tanh(position * length / panel_count)
        weight = _LEGENDRE_WEIGHTS[index % order] * 0.5 * length / panel_count * (1.0 - node * node)
        table[_NODES + 2 * index] = node / multiple_correlation
        table[_NODES + 2 * index + 1] = weight / multiple_correlation


@inline
def _compute_cdf(x: Vector) -> Vector:
    tail = compute_mills_ratio(absolute(x))[0] * exp(-0.5 * x * x) * INVERSE_SQRT_2_PI
    return where(x < 0.0, tail, 1.0 - tail)


@inner
def _compute_log_partial(
    a: Vector, b: Vector, c: Vector, x: float, y: float, z: float
) -> tuple[Vector, Vector, Vector]:
    """log ∂Φ₃/∂a, and its derivatives in b and in a."""
    scale_b, scale_c = 1.0 / math.sqrt(1.0 - x * x), 1.0 / math.sqrt(1.0 - y * y)
    r = max(-MAX_CORRELATION, min((z - x * y) * scale_b * scale_c, MAX_CORRELATION))
    log_cdf, slope_b, slope_c, _ = integrate_bivariate(
        (b - x * a) * scale_b, (c - y * a) * scale_c, r
    )
    slope_a = 0.0 - a - slope_b * (x * scale_b) - slope_c * (y * scale_c)
    return log_cdf - 0.5 * a * a + math.log(INVERSE_SQRT_2_PI), slope_b * scale_b, slope_a


@inner
def _integrate_plackett(limits: Doubles, table: Doubles) -> tuple[Vector, Vector]:
    """Φ₃, and the sum of the magnitudes of its terms."""
    pivot = int(table[_PIVOT])
    a, b, c = _load_limits(limits, pivot)
    r_ab, r_ac, z = _get_correlations(table, pivot)
    cdf = magnitude = _compute_cdf(a) * exp(integrate_bivariate(b, c, z)[0])
    for _ in range(2):
        term = splat(0.0)
        for node in range(_NODES, _NODES + 2 * int(table[_NODE_COUNT]), 2):
            x, y = r_ab * table[node], r_ac * table[node]
            variance = 1.0 - x * x
            determinant = max(variance * (1.0 - y * y) - (z - x * y) * (z - x * y), 1e-30)
            residual = b - x * a
            density = exp(-0.5 * (a * a + residual * residual * (1.0 / variance)))
            limit = (c - y * a) * variance - residual * (z - x * y)
            limit *= 1.0 / math.sqrt(variance * determinant)
            term += density * _compute_cdf(limit) * (table[node + 1] / math.sqrt(variance))
        term *= r_ab * INVERSE_SQRT_2_PI**2
        cdf, magnitude = cdf + term, magnitude + absolute(term)
        b, c, r_ab, r_ac = c, b, r_ac, r_ab
    return cdf, magnitude


@inner
def _integrate_tail(limits: Doubles, table: Doubles, scratch: Doubles) -> float:
    """log Φ₃ for one lane, along the coordinate of the largest partial derivative."""
    i = 0
    for other in range(1, _Q):
        if scratch[_LOG_PARTIAL + other * WIDTH] > scratch[_LOG_PARTIAL + i * WIDTH]:
            i = other
    a, b, c = limits[i * WIDTH], limits[(i + 1) % _Q * WIDTH], limits[(i + 2) % _Q * WIDTH]
    x, y, z = _get_correlations(table, i)
    reference, total = scratch[_LOG_PARTIAL + i * WIDTH], splat(0.0)
    unit = 1.0 / (1.0 + max(0.0, scratch[_SELF_SLOPE + i * WIDTH]))
    for node in range(0, _TAIL_NODES.size, WIDTH):
        points = a - unit * load(_TAIL_NODES, node)
        log_partial = _compute_log_partial(points, splat(b), splat(c), x, y, z)[0]
        total += exp(minimum(log_partial - reference, 50.0)) * load(_TAIL_WEIGHTS, node)
    return reference + math.log(max(reduce_sum(total) * unit, 1e-300))


@kernel
def _store_moments(
    limits: Doubles, table: Doubles, log_probability: Doubles, moments: Doubles, scratch: Doubles
) -> None:
    """With g and H the gradient and Hessian of Φ₃, divided by Φ₃: h + Rg, and R + R(H − gg')R."""
    gradient, shifts = scratch + _GRADIENT, scratch + _SHIFT
    for i in range(_Q):
        log_ratio = load(scratch, _LOG_PARTIAL + i * WIDTH) - load(log_probability, 0)
        store(gradient, i * WIDTH, exp(minimum(log_ratio, 300.0)))
    for i in range(_Q):
        shift = splat(0.0)
        for m in range(_Q):
            shift += table[_Q * i + m] * load(gradient, m * WIDTH)
        store(shifts, i * WIDTH, shift)
        store(moments, i * WIDTH, clip(load(limits, i * WIDTH) + shift, 0.0, MAX_MEAN))
    covariance = moments + _Q * WIDTH
    for i in range(_Q):
        for j in range(i + 1):
            value = table[_Q * i + j] - load(shifts, i * WIDTH) * load(shifts, j * WIDTH)
            for m in range(_Q):
                left, right = table[_Q * i + m], table[_Q * j + m]
                cross = left * table[_Q * j + (m + 1) % _Q] + table[_Q * i + (m + 1) % _Q] * right
                curvature = load(scratch, _SELF_SLOPE + m * WIDTH) * (left * right)
                curvature += load(scratch, _CROSS_SLOPE + m * WIDTH) * cross
                value += curvature * load(gradient, m * WIDTH)
            store(covariance, 0, clip(value, 0.0 if i == j else -1.0, 1.0))
            covariance += WIDTH


@kernel
def integrate(
    limits: Doubles, table: Doubles, log_probability: Doubles, moments: Doubles, scratch: Doubles
) -> None:
    negligible = load(log_probability, 0)
    cdf, magnitude = _integrate_plackett(limits, table)
    upper_bound = log(absolute(cdf) + 1e-9 * magnitude + 1e-13)
    for i in range(_Q):
        a, b, c = _load_limits(limits, i)
        x, y, z = _get_correlations(table, i)
        log_partial, cross_slope, self_slope = _compute_log_partial(a, b, c, x, y, z)
        store(scratch, _LOG_PARTIAL + i * WIDTH, log_partial)
        store(scratch, _CROSS_SLOPE + i * WIDTH, cross_slope)
        store(scratch, _SELF_SLOPE + i * WIDTH, self_slope)
        # The integral of a log-concave function is at most that of its tangent exponential.
        upper_bound = minimum(where(self_slope > 1.0, log_partial, 0.0), upper_bound)
    is_inaccurate = cdf < 1e-3 * magnitude + 1e-7
    store(log_probability, 0, where(is_inaccurate, upper_bound, log(maximum(cdf, 1e-300))))
    lanes = to_bitmask(is_inaccurate & (upper_bound >= negligible))
    while lanes:
        lane = count_trailing_zeros(lanes)
        log_probability[lane] = _integrate_tail(limits + lane, table, scratch + lane)
        lanes &= lanes - 1
    _store_moments(limits, table, log_probability, moments, scratch)
