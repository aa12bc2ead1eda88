"""Random starts, and moves that rearrange a fit, for any `ParameterLayout`."""

import math

from .._native.abi import Doubles, Int64s, Struct
from .._native.jit import inline, kernel
from .._native.linalg import dot, fill
from .._native.simd import WIDTH, Vector, clip, load, reduce_sum, splat, store, where
from .._native.tiles import get_cell_offset
from .._native.workspace import Workspace
from ..models.categorical.kernels import get_probabilities, shift_probabilities
from ..models.proposal_kinds import COPY, RELOCATE_TO_WORST, SPLIT, SUBSET_START

# How many poorly fitted rows are searched for a close pair.
POOR_ROW_COUNT = 12
# A new cluster starts this fraction of the way to its row's levels.
_LEVEL_SHIFT = 0.4


class Proposer(Struct):
    workspace: Workspace  # describes the parent
    tiles: Doubles  # without missing cells
    scatter_size: int  # 0, p for a diagonal, or p²
    sampling_indices: Int64s
    sampling_count: int
    random_state: Int64s  # one integer
    poor_rows: Int64s  # scratch for `POOR_ROW_COUNT` indices
    scratch: Doubles  # max(2p, WIDTH)


@inline
def _draw_integer(proposer: Proposer, count: int) -> int:
    """Uniform on 0 … count − 1, from a linear congruential generator."""
    state = proposer.random_state[0] * 6364136223846793005 + 1442695040888963407
    proposer.random_state[0] = state
    return ((state >> 33) & 0x7FFFFFFF) * count >> 31


@inline
def _draw_row(proposer: Proposer) -> int:
    return proposer.sampling_indices[_draw_integer(proposer, proposer.sampling_count)]


@inline
def _get_row(proposer: Proposer, row: int) -> Doubles:
    """The row's cells, `WIDTH` apart."""
    return proposer.tiles + get_cell_offset(proposer.workspace.p, row, 0)


@kernel
def _compute_distance_sq(
    first: Doubles, first_stride: int, second: Doubles, second_stride: int, p: int
) -> float:
    total = 0.0
    for a in range(p):
        difference = first[a * first_stride] - second[a * second_stride]
        total += difference * difference
    return total


@kernel
def _draw_distant_row(proposer: Proposer, params: Doubles, cluster_count: int) -> int:
    """Of a few random rows, the farthest from the first clusters, unless it is an outlier."""
    workspace = proposer.workspace
    largest = second_largest = -1.0
    farthest = second_farthest = _draw_row(proposer)
    for _ in range(_draw_integer(proposer, 3 * cluster_count + 3) + 2 if cluster_count else 0):
        row, distance_sq = _draw_row(proposer), math.inf
        for j in range(cluster_count):
            location = params + (j * workspace.parameter_width + 1)
            to_cluster = _compute_distance_sq(
                _get_row(proposer, row), WIDTH, location, 1, workspace.p
            )
            distance_sq = min(distance_sq, to_cluster)
        if distance_sq > largest:
            largest, second_largest, farthest, second_farthest = distance_sq, largest, row, farthest
        elif distance_sq > second_largest:
            second_largest, second_farthest = distance_sq, row
    is_outlier = second_largest > 0.0 and not largest < 3.0 * second_largest
    return second_farthest if is_outlier else farthest


@kernel
def _draw_near_row(proposer: Proposer, location: Doubles, draw_count: int) -> int:
    """Of some random rows, the nearest to `location` that is not equal to it."""
    workspace, nearest, smallest = proposer.workspace, proposer.sampling_indices[0], math.inf
    for _ in range(draw_count):
        row = _draw_row(proposer)
        distance_sq = _compute_distance_sq(_get_row(proposer, row), WIDTH, location, 1, workspace.p)
        if 0.0 < distance_sq < smallest:
            nearest, smallest = row, distance_sq
    return nearest


@kernel
def _make_start(proposer: Proposer, params: Doubles, uses_subsets: bool) -> None:
    """Equal spheres on distant rows, or clusters fitted to subsets of p + 1 rows."""
    workspace, variance = proposer.workspace, 0.0
    p, k, width = workspace.p, workspace.k, workspace.parameter_width
    is_full = proposer.scatter_size == p * p
    for j in range(k):
        row = _draw_distant_row(proposer, params, 0 if uses_subsets else j)
        cells, cluster = _get_row(proposer, row), params + j * width
        location, scatter = cluster + 1, cluster + (1 + p)
        fill(cluster, 0.0, width)
        cluster[0] = 1.0 / k
        for a in range(p):
            location[a] = cells[a * WIDTH]
        if workspace.has_discrete_columns:
            probabilities = get_probabilities(workspace, params, j)
            frequencies = workspace.discrete.frequencies
            shift_probabilities(workspace, frequencies, row, _LEVEL_SHIFT, probabilities)
        if proposer.scatter_size and uses_subsets:
            # One draw for each row gives a uniform subset; more give neighbours of the location.
            draw_count = 1 + _draw_integer(proposer, 3) * _draw_integer(proposer, k + 1)
            for _ in range(p + 1):
                cells = _get_row(proposer, _draw_near_row(proposer, location, draw_count))
                for a in range(p):
                    residual = (cells[a * WIDTH] - location[a]) / (p + 1)
                    for b in range(0 if is_full else a, p if is_full else a + 1):
                        scatter[a * p * is_full + b] += residual * (cells[b * WIDTH] - location[b])
        elif proposer.scatter_size:
            if j == 0:
                cells = _get_row(proposer, _draw_near_row(proposer, location, 2 * k))
                variance = _compute_distance_sq(cells, WIDTH, location, 1, p) / p
            for a in range(p):
                scatter[a * p * is_full + a] = variance


@kernel
def _choose_redundant_cluster(proposer: Proposer, params: Doubles, draw_count: int) -> int:
    """An empty cluster or, of some random ones, the cheapest to merge by Ward's criterion."""
    workspace = proposer.workspace
    p, k, width = workspace.p, workspace.k, workspace.parameter_width
    level_count = workspace.discrete.level_count if workspace.has_discrete_columns else 0
    for j in range(k):
        if params[j * width] == 0.0:
            return j
    cheapest, lowest_cost = 0, math.inf
    for _ in range(draw_count):
        j = _draw_integer(proposer, k)
        for other in range(k):
            first, second = params + j * width, params + other * width
            distance_sq = _compute_distance_sq(first + 1, 1, second + 1, 1, p)
            levels = width - level_count
            distance_sq += _compute_distance_sq(first + levels, 1, second + levels, 1, level_count)
            cost = distance_sq * first[0] * second[0] / (first[0] + second[0])
            if other != j and cost < lowest_cost:
                cheapest, lowest_cost = j, cost
    return cheapest


@kernel
def _draw_poor_row(proposer: Proposer, draw_count: int, row_count: int) -> int:
    """Draw rows that each have the lowest score of `draw_count`; return one of the closest pair.

    Poorly fitted rows that are close together more likely form a missed cluster than outliers.
    """
    workspace, chosen, smallest = proposer.workspace, 0, math.inf
    for index in range(row_count):
        row = _draw_row(proposer)
        for _ in range(draw_count - 1):
            other = _draw_row(proposer)
            row = other if workspace.scores[other] < workspace.scores[row] else row
        proposer.poor_rows[index] = row
        chosen = row if index == 0 else chosen
        for earlier in range(index):
            other = proposer.poor_rows[earlier]
            first, second = _get_row(proposer, row), _get_row(proposer, other)
            distance_sq = _compute_distance_sq(first, WIDTH, second, WIDTH, workspace.p)
            if other != row and distance_sq < smallest:
                chosen, smallest = row, distance_sq
    return chosen


@inline
def _compute_outlyingness(workspace: Workspace, row: int, mean_score: float) -> Vector:
    deficit = clip(mean_score - load(workspace.scores, row), 0.0, 1e100)
    return load(workspace.kept_weights, row) * deficit * deficit


@kernel
def _draw_outlying_row(proposer: Proposer) -> int:
    """A kept row, drawn in proportion to the square of its score's deficit from the mean.

    k-means++ draws by the deficit itself, under which many ordinary rows outweigh a far group.
    """
    workspace, row_count = proposer.workspace, proposer.workspace.tile_count * WIDTH
    weights = scores = total = splat(0.0)
    for row in range(0, row_count, WIDTH):
        kept = load(workspace.kept_weights, row)
        weights += kept
        scores += where(kept > 0.0, kept * load(workspace.scores, row), 0.0)
    mean_score = reduce_sum(scores) / reduce_sum(weights)
    for row in range(0, row_count, WIDTH):
        total += _compute_outlyingness(workspace, row, mean_score)
    remaining = reduce_sum(total) * _draw_integer(proposer, 1 << 30) / (1 << 30)
    for row in range(0, row_count, WIDTH):
        store(proposer.scratch, 0, _compute_outlyingness(workspace, row, mean_score))
        for lane in range(WIDTH):
            remaining -= proposer.scratch[lane]
            if remaining < 0.0:
                return row + lane
    return _draw_row(proposer)


@kernel
def _split_scatter(
    scatter: Doubles, p: int, is_full: bool, offset: Doubles, power: int, image: Doubles
) -> None:
    """Turn the direction `offset` into the offset of two halves, and remove it from `scatter`.

    Each power iteration tilts it towards the principal axis, along which merged clusters differ.
    """
    for _ in range(power):
        for a in range(p):
            image[a] = dot(scatter + a * p, 1, offset, 1, p) if is_full else scatter[a] * offset[a]
        norm = math.sqrt(abs(1e-300 + dot(image, 1, offset, 1, p)))
        for a in range(p):
            offset[a] = 0.85 * image[a] / norm  # each half of a normal is centred at 0.8 SD
    for a in range(p):
        for b in range(0 if is_full else a, p if is_full else a + 1):
            scatter[a * p * is_full + b] -= offset[a] * offset[b]


@kernel
def _move_cluster(proposer: Proposer, params: Doubles, row: int, kind: int) -> None:
    """Relocate a redundant cluster to a row, or use it to split that row's cluster."""
    workspace, scatter_size = proposer.workspace, proposer.scatter_size
    p, k, width = workspace.p, workspace.k, workspace.parameter_width
    is_split, draw_count = kind == SPLIT, 1 + _draw_integer(proposer, k)
    draw_count = 4 * k if kind == RELOCATE_TO_WORST else draw_count
    moved_index = _choose_redundant_cluster(proposer, params, draw_count)
    source_index = int(workspace.assignments[row])
    if is_split and source_index == moved_index:
        moved_index = (moved_index + 1 + _draw_integer(proposer, k - 1)) % k
    moved, source = params + moved_index * width, params + source_index * width
    weight_fraction, scatter_factor = 0.5, 1.0
    if not is_split:
        weight_fraction = 0.05 + 0.1 * _draw_integer(proposer, 4)
        # Usually a tighter cluster, but sometimes a wide one that can take scattered rows.
        is_wide = _draw_integer(proposer, 4) == 0
        scatter_factor = 16.0 if is_wide else 1.0 / (1 << _draw_integer(proposer, 4))
    weight, cells = source[0], _get_row(proposer, row)
    source[0] = weight * (1.0 - weight_fraction)
    moved[0] = weight * weight_fraction
    if is_split:
        offset, image = proposer.scratch, proposer.scratch + p
        for a in range(p):
            offset[a] = 0.4 * (cells[a * WIDTH] - source[1 + a])
        if scatter_size and source_index != moved_index:
            power = 1 + _draw_integer(proposer, 4)
            _split_scatter(source + (1 + p), p, scatter_size == p * p, offset, power, image)
        for a in range(p):
            source[1 + a], moved[1 + a] = source[1 + a] - offset[a], source[1 + a] + offset[a]
    else:
        for a in range(p):
            moved[1 + a] = cells[a * WIDTH]
    for index in range(1 + p, width):
        moved[index] = source[index] * (scatter_factor if index < 1 + p + scatter_size else 1.0)
    if workspace.has_discrete_columns:
        origin = get_probabilities(workspace, params, source_index)
        target = get_probabilities(workspace, params, moved_index)
        shift_probabilities(workspace, origin, row, _LEVEL_SHIFT, target)
        if is_split and source_index != moved_index:
            shift_probabilities(workspace, origin, row, -_LEVEL_SHIFT, origin)


@kernel
def make_proposals(proposer: Proposer, candidates: Doubles, kinds: Int64s, count: int) -> None:
    """Turn copies of the parent into proposals of the given kinds (see `proposal_kinds`)."""
    workspace = proposer.workspace
    for index in range(count):
        params, kind = candidates + index * workspace.k * workspace.parameter_width, kinds[index]
        if kind <= SUBSET_START:
            _make_start(proposer, params, kind == SUBSET_START)
        elif kind != COPY:
            is_split = kind == SPLIT
            draw_count = 1 << _draw_integer(proposer, 3 if is_split else 7)
            row_count = 1 if is_split or _draw_integer(proposer, 2) else POOR_ROW_COUNT
            if kind == RELOCATE_TO_WORST:
                row = _draw_outlying_row(proposer)
            else:
                row = _draw_poor_row(proposer, draw_count, row_count)
            _move_cluster(proposer, params, row, kind)
