"""Row trimming: remove a given weight from the rows with the lowest scores.

Any earlier trimming of the same weight bounds the new threshold, between the lowest score of the
rows that it kept and the highest of those that it trimmed. Two vector passes decide the rows
outside those bounds, and a quickselect decides the few within.
"""

import math

from .abi import Doubles, Int32s
from .jit import inner, kernel
from .simd import (
    WIDTH,
    count_trailing_zeros,
    load,
    maximum,
    minimum,
    reduce_max,
    reduce_min,
    reduce_sum,
    splat,
    store,
    to_bitmask,
    where,
)
from .workspace import Workspace

# A smaller fraction of the boundary row's weight is a rounding error.
_ROUNDING_FRACTION = 1e-9


@kernel
def bound_threshold(workspace: Workspace, first: int, last: int, bounds: Doubles) -> None:
    """Write the lower and the upper bound for the tiles from `first` to `last`."""
    low, high = splat(math.inf), splat(-math.inf)
    for row in range(first * WIDTH, last * WIDTH, WIDTH):
        score, kept = load(workspace.scores, row), load(workspace.kept_weights, row)
        low = minimum(where(kept > 0.0, score, math.inf), low)
        high = maximum(where(kept < load(workspace.weights, row), score, -math.inf), high)
    bounds[0], bounds[1] = reduce_min(low), reduce_max(high)


@kernel
def partition_by_bounds(
    workspace: Workspace, low: float, high: float, first: int, last: int, trimmed_weight: Doubles
) -> int:
    """Trim the rows below `low`, keep all others, and list those up to `high`.

    The list starts at `undecided_rows[first * WIDTH]`. Returns its length, and writes the weight
    that was trimmed.
    """
    undecided, count = workspace.undecided_rows + first * WIDTH, 0
    trimmed = splat(0.0)
    for row in range(first * WIDTH, last * WIDTH, WIDTH):
        score, weight = load(workspace.scores, row), load(workspace.weights, row)
        kept = where(score < low, 0.0, weight)
        store(workspace.kept_weights, row, kept)
        trimmed += weight - kept
        lanes = to_bitmask((kept > 0.0) & (score <= high))
        while lanes:
            undecided[count] = row + count_trailing_zeros(lanes)
            count += 1
            lanes &= lanes - 1
    trimmed_weight[0] = reduce_sum(trimmed)
    return count


@inner
def _partition(
    scores: Doubles, weights: Doubles, rows: Int32s, begin: int, end: int, pivot: float, gap: float
) -> tuple[int, float]:
    """Move the rows with score − pivot < gap to the front. Returns their end and their weight."""
    front, moved_weight = begin, 0.0
    for index in range(begin, end):
        row = rows[index]
        is_moved = scores[row] - pivot < gap
        rows[index] = rows[front]
        rows[front] = row
        front += is_moved
        moved_weight += weights[row] * is_moved
    return front, moved_weight


@kernel
def weighted_quickselect(workspace: Workspace, end: int, remaining: float) -> None:
    """Trim the weight `remaining` from `undecided_rows[:end]`; of tied rows, the last first."""
    scores, weights, kept = workspace.scores, workspace.weights, workspace.kept_weights
    rows, begin, random_state = workspace.undecided_rows, end - end, end
    typical_weight = weights[rows[0]] if end else 1.0
    while begin < end and remaining > 0.0:
        # The minimum of a few random rows is a good pivot for a threshold in the lower tail.
        pivot = math.inf
        for _ in range(1 + int(min(12.0, 0.4 * (end - begin) * typical_weight / remaining))):
            random_state = (random_state * 1103515245 + 12345) & 0x7FFFFFFF
            pivot = min(pivot, scores[rows[begin + (random_state * (end - begin) >> 31)]])
        trimmed_end, weight = _partition(scores, weights, rows, begin, end, pivot, 0.0)
        if weight > remaining:
            end = trimmed_end
            continue
        remaining -= weight
        tied_end, weight = _partition(scores, weights, rows, trimmed_end, end, pivot, 1e-323)
        if tied_end == trimmed_end:  # the pivot is not finite
            return
        if weight <= remaining:
            remaining -= weight
            trimmed_end = tied_end
        for index in range(begin, trimmed_end):
            kept[rows[index]] = 0.0
        if trimmed_end < tied_end:
            is_unique = tied_end == trimmed_end + 1
            row = rows[trimmed_end] if is_unique else workspace.tile_count * WIDTH - 1
            while row >= 0 and remaining > 0.0:
                weight = weights[row]
                if scores[row] == pivot and weight > 0.0:
                    if remaining < weight * _ROUNDING_FRACTION:
                        return
                    is_partial = remaining < weight * (1 - _ROUNDING_FRACTION)
                    kept[row] = weight - remaining if is_partial else 0.0
                    remaining -= weight
                row -= 1
            return
        begin = tied_end


@kernel
def trim_rows(workspace: Workspace, trimmed_weight: float) -> None:
    bounds, weight_below = workspace.scratch, workspace.scratch + 2
    bound_threshold(workspace, 0, workspace.tile_count, bounds)
    low, high = bounds[0], bounds[1]
    count = partition_by_bounds(workspace, low, high, 0, workspace.tile_count, weight_below)
    weighted_quickselect(workspace, count, trimmed_weight - weight_below[0])
