"""The most likely eigenvalues of the clusters' scatters, for given axes, under a constraint.

Each kernel takes the (k, p) sample variances d along the axes and the k cluster sizes n, and writes
the (k, p) eigenvalues e that minimize Σ n·(log e + d/e), which is convex in log e. It returns
whether c binds.
"""

import math

from ..._native.abi import Doubles
from ..._native.jit import inline, kernel
from ..._native.linalg import copy, fill
from .constraint import Constraint, clip_to_ratio

# Enough halvings of an interval that the objective's error is below the EM loop's tolerance.
_BISECTION_COUNT = 36
_MAX_ALTERNATIONS = 100


@inline
def get_eigenvalue_scratch_size(k: int, p: int) -> int:
    return k * p + 3 * p + 3 * k


@kernel
def fit_jointly(
    constraint: Constraint,
    variances: Doubles,
    sizes: Doubles,
    k: int,
    p: int,
    out: Doubles,
    scratch: Doubles,
) -> bool:
    """Variable volumes and shapes, with one bound on the ratio of all eigenvalues."""
    copy(variances, out, k * p)
    for j in range(k):
        fill(scratch + j * p, sizes[j], p)
    return clip_to_ratio(out, scratch, k * p, constraint.max_shape_ratio, constraint.min_variance)


@kernel
def _fit_volumes(
    constraint: Constraint,
    variances: Doubles,
    sizes: Doubles,
    k: int,
    p: int,
    shapes: Doubles,
    volumes: Doubles,
) -> bool:
    """Multiply shapes of determinant 1 by their most likely volumes."""
    for j in range(k):
        volumes[j] = 0.0
        for index in range(j * p, (j + 1) * p):
            volumes[j] += variances[index] / shapes[index] / p
    binds = clip_to_ratio(volumes, sizes, k, constraint.max_volume_ratio, constraint.min_variance)
    for j in range(k):
        for index in range(j * p, (j + 1) * p):
            shapes[index] *= volumes[j]
    return bool(binds and not constraint.has_equal_volumes)


@kernel
def fit_spheres(
    constraint: Constraint,
    variances: Doubles,
    sizes: Doubles,
    k: int,
    p: int,
    out: Doubles,
    scratch: Doubles,
) -> bool:
    fill(out, 1.0, k * p)
    return _fit_volumes(constraint, variances, sizes, k, p, out, scratch)


@kernel
def _fit_free_shapes(
    constraint: Constraint, variances: Doubles, k: int, p: int, out: Doubles, weights: Doubles
) -> bool:
    """Shapes of determinant 1, each within `max_shape_ratio`. Returns whether that binds."""
    copy(variances, out, k * p)
    fill(weights, 1.0, p)
    binds = False
    for j in range(k):
        shape, log_volume = out + j * p, 0.0
        if clip_to_ratio(shape, weights, p, constraint.max_shape_ratio, constraint.min_variance):
            binds = True
        for a in range(p):
            log_volume += math.log(shape[a]) / p
        for a in range(p):
            shape[a] *= math.exp(-log_volume)
    return binds


@kernel
def fit_shapes_then_volumes(
    constraint: Constraint,
    variances: Doubles,
    sizes: Doubles,
    k: int,
    p: int,
    out: Doubles,
    scratch: Doubles,
) -> bool:
    """Variable shapes under the determinant constraint, where shapes do not depend on volumes."""
    _fit_free_shapes(constraint, variances, k, p, out, scratch)
    return _fit_volumes(constraint, variances, sizes, k, p, out, scratch)


@inline
def _compute_range(values: Doubles, count: int) -> tuple[float, float]:
    low, high = math.inf, -math.inf
    for i in range(count):
        low, high = min(low, values[i]), max(high, values[i])
    return low, high


@kernel
def _find_centring_shift(values: Doubles, p: int, low: float, high: float) -> float:
    """The root t of the piecewise linear Σ clip(value − t, low, high), by safeguarded Newton."""
    smallest, largest = _compute_range(values, p)
    left, right = smallest - high, largest - low
    shift = 0.5 * (left + right)
    for _ in range(100):
        total, free_count = 0.0, 0
        for a in range(p):
            total += min(max(values[a] - shift, low), high)
            free_count += low < values[a] - shift < high
        if abs(total) < 1e-13 * p:
            break
        left, right = (shift, right) if total > 0.0 else (left, shift)
        step = shift + total / free_count if free_count else left
        shift = step if left < step < right else 0.5 * (left + right)
    return shift


@kernel
def fit_equal_volumes(
    constraint: Constraint,
    variances: Doubles,
    sizes: Doubles,
    k: int,
    p: int,
    out: Doubles,
    scratch: Doubles,
) -> bool:
    """Variable shapes of one volume, with one bound on the ratio of all eigenvalues.

    For given bounds [m, c·m] on the shapes, cluster j's is clip(d/t_j), with the Lagrange
    multiplier t_j that makes its determinant 1. Bisection on the objective's derivative finds m.
    """
    binds = _fit_free_shapes(constraint, variances, k, p, out, scratch)
    smallest, largest = _compute_range(out, k * p)
    binds = binds or largest > constraint.max_shape_ratio * smallest * (1 + 1e-9)
    if binds:
        log_variances, log_ratio = scratch, math.log(constraint.max_shape_ratio)
        for index in range(k * p):
            log_variances[index] = math.log(max(variances[index], constraint.min_variance))
        left, right = -log_ratio, 0.0
        for _ in range(_BISECTION_COUNT):
            low, derivative = 0.5 * (left + right), 0.0
            min_shape, max_shape = math.exp(low), math.exp(low + log_ratio)
            for j in range(k):
                shift = _find_centring_shift(log_variances + j * p, p, low, low + log_ratio)
                multiplier = math.exp(shift)
                for index in range(j * p, (j + 1) * p):
                    variance = max(variances[index], constraint.min_variance)
                    out[index] = min(max(variance / multiplier, min_shape), max_shape)
                    derivative += sizes[j] * (multiplier - variance / out[index])
            left, right = (left, low) if derivative > 0.0 else (low, right)
    _fit_volumes(constraint, variances, sizes, k, p, out, scratch)
    return binds


@kernel
def _clip_with_multiplier(
    targets: Doubles, weights: Doubles, count: int, max_ratio: float, floor: float, out: Doubles
) -> float:
    """`clip_to_ratio`. Returns the objective's decrease per unit of log `max_ratio`."""
    copy(targets, out, count)
    clip_to_ratio(out, weights, count, max_ratio, floor)
    multiplier = 0.0
    for i in range(count):
        multiplier += weights[i] * max(targets[i] / out[i] - 1.0, 0.0)
    return multiplier


@kernel
def _alternate(
    variances: Doubles,
    sizes: Doubles,
    k: int,
    p: int,
    max_volume_ratio: float,
    max_shape_ratio: float,
    floor: float,
    tolerance: float,
    shape: Doubles,
) -> float:
    """Fit the common `shape` and the volumes that follow it in memory, from their current values.

    Returns the volume constraint's multiplier minus the shape constraint's.
    """
    volumes, targets, weights = shape + p, shape + (p + k), shape + (2 * p + 2 * k)
    total_size = difference = 0.0
    for j in range(k):
        total_size += sizes[j]
    fill(weights, total_size, p)
    for _ in range(_MAX_ALTERNATIONS):
        fill(targets, 0.0, p)
        for j in range(k):
            factor = sizes[j] / (total_size * volumes[j])
            for a in range(p):
                targets[a] += factor * variances[j * p + a]
        difference = -_clip_with_multiplier(targets, weights, p, max_shape_ratio, floor, shape)
        change = 0.0
        for j in range(k):
            targets[j] = 0.0
            for a in range(p):
                targets[j] += variances[j * p + a] / shape[a] / p
        previous = weights + p
        copy(volumes, previous, k)
        difference += p * _clip_with_multiplier(targets, sizes, k, max_volume_ratio, 1e-20, volumes)
        for j in range(k):
            change = max(change, abs(volumes[j] / previous[j] - 1.0))
        if change <= tolerance:
            break
    return difference


@kernel
def fit_equal_shapes(
    constraint: Constraint,
    variances: Doubles,
    sizes: Doubles,
    k: int,
    p: int,
    out: Doubles,
    scratch: Doubles,
) -> bool:
    """A common shape times equal or variable volumes.

    Under the eigenvalue constraint, the ratio of volumes times the shape's ratio is at most c.
    Bisection finds the division of c at which both constraints have the same multiplier.
    """
    shape, volumes, floor = scratch, scratch + p, constraint.min_variance
    volume_bound, shape_bound = constraint.max_volume_ratio, constraint.max_shape_ratio
    fill(volumes, 1.0, k)
    _alternate(variances, sizes, k, p, volume_bound, shape_bound, floor, 1e-9, shape)
    min_volume, max_volume = _compute_range(volumes, k)
    min_shape, max_shape = _compute_range(shape, p)
    ratio, bound = max_volume / min_volume, volume_bound
    if not constraint.bounds_determinants:
        ratio, bound = ratio * max_shape / min_shape, shape_bound
    binds = ratio >= bound * (1 - 1e-9)
    if ratio > bound and not (constraint.bounds_determinants or constraint.has_equal_volumes):
        left, right = 0.0, math.log(bound)
        for _ in range(_BISECTION_COUNT):
            middle, tolerance = 0.5 * (left + right), 1e-4 * (right - left) + 1e-14
            ratio = math.exp(middle)
            difference = _alternate(
                variances, sizes, k, p, ratio, bound / ratio, floor, tolerance, shape
            )
            left, right = (middle, right) if difference > 0.0 else (left, middle)
    for j in range(k):
        for a in range(p):
            out[j * p + a] = volumes[j] * shape[a]
    return binds
