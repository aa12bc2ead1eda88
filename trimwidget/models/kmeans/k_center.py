"""Trimmed k-center (k-nets): minimize the largest kept distance.

Each centre is that of the smallest ball that encloses its cluster's kept rows. Missing cells are
filled from the centre of the last E-step.
"""

import math

from ..._native.abi import Doubles, Opaque
from ..._native.jit import inner, kernel
from ..._native.linalg import copy, dot
from ..._native.simd import (
    WIDTH,
    count_trailing_zeros,
    load,
    minimum,
    reduce_max,
    reduce_min,
    replace_nan,
    splat,
    to_bitmask,
    where,
)
from ..._native.tiles import get_cell_offset
from ..._native.workspace import Workspace
from .squared import m_step as move_to_means


def get_scratch_size(p: int) -> int:
    return 3 * (p + 2) ** 2


@kernel
def reduce_objective(hyperparameters: Opaque, workspace: Workspace, first: int, last: int) -> float:
    lowest = splat(0.0)
    for row in range(first * WIDTH, last * WIDTH, WIDTH):
        is_kept = load(workspace.kept_weights, row) > 0.0
        lowest = minimum(where(is_kept, load(workspace.scores, row), 0.0), lowest)
    return reduce_min(lowest)


@kernel
def to_log_likelihood(objective: float, kept_weight: float) -> float:
    return -0.5 * kept_weight * math.log(1e-300 - objective)


@inner
def _find_farthest_row(workspace: Workspace, j: int, centre: Doubles) -> tuple[int, float]:
    """Cluster j's kept row that is farthest from `centre`, and its squared distance."""
    p, row, largest = workspace.p, 0, -1.0
    initial_centre = workspace.factors + (j * (p + 1) + 1)
    for tile in range(workspace.tile_count):
        distance_sq = splat(0.0)
        for a in range(p):
            residual = load(workspace.tiles, (tile * p + a) * WIDTH) - centre[a]
            if workspace.has_missing_cells:
                residual = replace_nan(residual, initial_centre[a] - centre[a])
            distance_sq += residual * residual
        is_kept = load(workspace.kept_weights, tile * WIDTH) > 0.0
        is_member = is_kept & (load(workspace.assignments, tile * WIDTH) == j)
        if to_bitmask(is_member & (distance_sq > largest)):
            largest = reduce_max(where(is_member, distance_sq, -1.0))
            lanes = to_bitmask(is_member & (distance_sq == largest))
            row = tile * WIDTH + count_trailing_zeros(lanes)
    return row, largest


@kernel
def _find_step_direction(
    points: Doubles, p: int, size: int, coefficients: Doubles, direction: Doubles, scratch: Doubles
) -> float:
    """Write the change of the barycentric `coefficients` that leads to the points' circumcentre.

    Uses Gram–Schmidt on the edges from the first point. Returns the largest step length: 1, or
    infinity if the last point is in the others' affine hull and has to replace one of them.
    """
    basis, triangle = scratch, scratch + (p + 1) * p
    edge_count, is_degenerate = size - 1, False
    for i in range(edge_count):
        edge, triangle_row = basis + i * p, triangle + i * (i + 1) // 2
        for a in range(p):
            edge[a] = points[(i + 1) * p + a] - points[a]
        length_sq = dot(edge, 1, edge, 1, p)
        right_side = 0.5 * length_sq
        for m in range(i):
            projection = dot(edge, 1, basis + m * p, 1, p)
            for a in range(p):
                edge[a] -= projection * basis[m * p + a]
            triangle_row[m] = projection
            right_side -= projection * direction[1 + m]
        height_sq = dot(edge, 1, edge, 1, p)
        is_degenerate = i == p or height_sq <= 1e-18 * length_sq
        height = 1.0 if is_degenerate else math.sqrt(height_sq)
        for a in range(p):
            edge[a] /= height
        triangle_row[i], direction[1 + i] = height, right_side / height
    direction[0] = 0.0 if is_degenerate else 1.0
    for i in range(edge_count - 1, -1, -1):
        value = (1.0 if i == edge_count - 1 else 0.0) if is_degenerate else direction[1 + i]
        for m in range(i + 1, edge_count):
            value -= triangle[m * (m + 1) // 2 + i] * direction[1 + m]
        direction[1 + i] = value / triangle[i * (i + 1) // 2 + i]
        direction[0] -= direction[1 + i]
    if is_degenerate:
        return math.inf
    for i in range(size):
        direction[i] -= coefficients[i]
    return 1.0


@kernel
def _find_enclosing_ball(workspace: Workspace, j: int, centre: Doubles) -> None:
    """Move `centre` to that of cluster j's smallest ball, by an active-set method on the dual.

    The centre is a convex combination of a few support points. The farthest row joins them, and
    points whose coefficient falls to zero leave, until no row is outside the ball.
    """
    p, points = workspace.p, workspace.scratch
    coefficients, direction = points + (p + 2) * p, points + (p + 2) * (p + 1)
    scratch, size, radius_sq = points + (p + 2) * (p + 2), 0, -1.0
    for _ in range(100 + 20 * p):
        row, distance_sq = _find_farthest_row(workspace, j, centre)
        if distance_sq <= radius_sq * (1 + 1e-12) or size > p + 1:
            return
        for a in range(p):
            cell = workspace.tiles[get_cell_offset(p, row, a)]
            points[size * p + a] = (
                workspace.factors[j * (p + 1) + 1 + a] if math.isnan(cell) else cell
            )
        coefficients[size] = 0.0 if size else 1.0
        size += 1
        leaving = size
        while leaving >= 0:
            step = _find_step_direction(points, p, size, coefficients, direction, scratch)
            leaving = -1
            for i in range(size):
                if direction[i] < 0.0 and -coefficients[i] / direction[i] < step:
                    step, leaving = -coefficients[i] / direction[i], i
            for i in range(size):
                coefficients[i] += step * direction[i]
            if leaving >= 0:
                size -= 1
                copy(coefficients + (leaving + 1), coefficients + leaving, size - leaving)
                copy(points + (leaving + 1) * p, points + leaving * p, (size - leaving) * p)
        radius_sq = 0.0
        for a in range(p):
            offset = 0.0
            for i in range(1, size):
                offset += coefficients[i] * (points[i * p + a] - points[a])
            centre[a] = points[a] + offset
            radius_sq += offset * offset


@kernel
def m_step(
    hyperparameters: Opaque,
    workspace: Workspace,
    params: Doubles,
    new_params: Doubles,
    is_perturbed: bool,
) -> bool:
    """A ball ignores the row weights, so a perturbed step moves to the weighted means instead."""
    move_to_means(hyperparameters, workspace, params, new_params, is_perturbed)
    if not is_perturbed:
        for j in range(workspace.k):
            cluster = new_params + j * workspace.parameter_width
            if cluster[0] > 0.0:
                _find_enclosing_ball(workspace, j, cluster + 1)
    return False
