"""The exact constraint on a ratio of variances (Fritz, García-Escudero and Mayo-Iscar 2013)."""

import math

from ..._native.abi import Doubles, Struct
from ..._native.jit import kernel


class Constraint(Struct):
    """A volume is the geometric mean of a cluster's eigenvalues, and a shape is their ratios."""

    # If false, `max_shape_ratio` also bounds the ratio of eigenvalues of different clusters.
    bounds_determinants: bool
    has_equal_volumes: bool
    has_equal_shapes: bool
    max_volume_ratio: float  # between clusters
    max_shape_ratio: float  # of one cluster's eigenvalues
    min_variance: float


@kernel
def clip_to_ratio(
    values: Doubles, weights: Doubles, count: int, max_ratio: float, floor: float
) -> bool:
    """Clip variances to the most likely [m, max_ratio·m] with m ≥ floor.

    Returns whether `max_ratio` binds. The best m is the root of an increasing, piecewise linear
    function, so Newton's step (a mean of the clipped values) is exact on the right piece.
    """
    low, high = math.inf, 0.0
    for i in range(count):
        low, high = min(low, values[i]), max(high, values[i])
    binds = high > max_ratio * low * (1 + 1e-9)
    bound = low
    if binds:
        high /= max_ratio
        bound = 0.5 * (low + high)
        for _ in range(200):
            clipped_weight = clipped_sum = 0.0
            for i in range(count):
                below = weights[i] * (values[i] <= bound)
                above = weights[i] * (values[i] > max_ratio * bound)
                clipped_weight += below + above
                clipped_sum += (below + above / max_ratio) * values[i]
            step = clipped_sum / clipped_weight
            if step == bound or high - low < 1e-15 * high:
                break
            low, high = (bound, high) if step > bound else (low, bound)
            bound = step if low < step < high else 0.5 * (low + high)
    bound = max(bound, floor)
    for i in range(count):
        values[i] = min(max(values[i], bound), max_ratio * bound)
    return binds
