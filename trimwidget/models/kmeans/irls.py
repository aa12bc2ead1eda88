"""Trimmed k-means under a general penalty Φ, by iteratively reweighted least squares (IRLS).

A row at distance d has the IRLS weight Φ'(d)/d. A centre's step is the weighted sum of residuals
divided by the sum of curvatures. Where Φ grows no faster than d², the curvature is the IRLS weight,
and no step increases the penalty; elsewhere it is the Hessian's mean eigenvalue.
"""

import math
from collections.abc import Callable

from ..._native.abi import Doubles, Opaque, Struct
from ..._native.jit import inner, kernel
from ..._native.linalg import dot, fill
from ..._native.moments import load_cluster_weights
from ..._native.simd import (
    WIDTH,
    Vector,
    exp,
    load,
    log,
    maximum,
    minimum,
    reduce_max,
    reduce_sum,
    splat,
    sqrt,
    store,
    where,
)
from ..._native.tiles import get_cell_offset
from ..._native.workspace import Workspace
from .squared import get_residual

# A row's latents are its IRLS weight and its curvature.
LATENT_COUNT = 2
# A cluster's statistics start with these four, followed by the weighted sum of residuals.
_WEIGHT, _CURVATURE, _WEIGHT_AT_CENTRE, _MAX_IRLS_WEIGHT, SCALAR_STATISTICS_COUNT = range(5)
_BATCH_TILES = 64
SCRATCH_SIZE = 3 * _BATCH_TILES * WIDTH
# A row within this squared distance, in standardized units, coincides with the centre.
_COINCIDENT_DISTANCE_SQ = 1e-28
# Weiszfeld's iteration is slow once one row has more than this fraction of the IRLS weight.
_DOMINANT_FRACTION = 0.25


class PenaltyHyperparameters(Struct):
    # (parameter, buffer, count): given `count` squared distances in the buffer, replace them by the
    # penalties, and append the IRLS weights and the second derivatives.
    evaluate: Callable[[float, Doubles, int], None]
    parameter: float
    is_smooth_at_zero: bool  # the IRLS weight of a row at the centre is known
    is_median: bool


@inner
def _compute_power(base: Vector, exponent: float) -> Vector:
    """Squares the root, to reach below the range of `exp`."""
    root = exp(log(maximum(base, 1e-300)) * (0.5 * exponent))
    return root * root


@kernel
def evaluate_power(exponent: float, buffer: Doubles, count: int) -> None:
    for offset in range(0, count, WIDTH):
        distance_sq = load(buffer, offset)
        if exponent == 1.0:
            penalty = sqrt(distance_sq)
            irls_weight = 1.0 / penalty
        else:
            penalty = where(distance_sq > 0.0, _compute_power(distance_sq, 0.5 * exponent), 0.0)
            irls_weight = exponent * penalty / distance_sq
        store(buffer, offset, penalty)
        store(buffer, count + offset, irls_weight)
        store(buffer, 2 * count + offset, (exponent - 1.0) * irls_weight)


@kernel
def evaluate_huber(scale: float, buffer: Doubles, count: int) -> None:
    for offset in range(0, count, WIDTH):
        distance = sqrt(load(buffer, offset))
        clipped, irls_weight = minimum(distance, scale), scale / maximum(distance, scale)
        store(buffer, offset, clipped * (distance - 0.5 * clipped))
        store(buffer, count + offset, irls_weight)
        store(buffer, 2 * count + offset, irls_weight)


@kernel
def reduce_objective(
    hyperparameters: PenaltyHyperparameters, workspace: Workspace, first: int, last: int
) -> float:
    """Also fills the latents, which come from the same evaluation of Φ."""
    buffer, total = workspace.scratch, splat(0.0)
    min_distance_sq = -1.0 if hyperparameters.is_smooth_at_zero else _COINCIDENT_DISTANCE_SQ
    for batch_start in range(first * WIDTH, last * WIDTH, _BATCH_TILES * WIDTH):
        count = min(_BATCH_TILES * WIDTH, last * WIDTH - batch_start)
        scores, kept_weights = workspace.scores + batch_start, workspace.kept_weights + batch_start
        latents = workspace.latents + LATENT_COUNT * batch_start
        for row in range(0, count, WIDTH):
            store(buffer, row, where(load(kept_weights, row) > 0.0, 0.0 - load(scores, row), 0.0))
        hyperparameters.evaluate(hyperparameters.parameter, buffer, count)
        for row in range(0, count, WIDTH):
            kept, irls_weight = load(kept_weights, row), load(buffer, count + row)
            total -= where(kept > 0.0, kept * load(buffer, row), 0.0)
            excess = maximum(load(buffer, 2 * count + row) - irls_weight, 0.0)
            is_used = (kept > 0.0) & (0.0 - load(scores, row) > min_distance_sq)
            curvature = irls_weight + excess / max(workspace.p, 1)
            store(latents, LATENT_COUNT * row, where(is_used, irls_weight, 0.0))
            store(latents, LATENT_COUNT * row + WIDTH, where(is_used, curvature, 0.0))
    return reduce_sum(total)


@kernel
def accumulate_statistics(
    hyperparameters: Opaque,
    workspace: Workspace,
    row_weights: Doubles,
    params: Doubles,
    first: int,
    last: int,
) -> None:
    p, irls_weights = workspace.p, workspace.scratch
    fill(workspace.statistics, 0.0, workspace.k * workspace.statistics_width)
    for batch_start in range(first, last, _BATCH_TILES):
        tile_count = min(_BATCH_TILES, last - batch_start)
        for j in range(workspace.k):
            size = curvature = at_centre = largest = splat(0.0)
            for index in range(tile_count):
                tile = batch_start + index
                weight = load_cluster_weights(workspace, row_weights, tile, j, False)
                latents = workspace.latents + tile * LATENT_COUNT * WIDTH
                irls_weight = weight * load(latents, 0)
                store(irls_weights, index * WIDTH, irls_weight)
                size += weight
                curvature += weight * load(latents, WIDTH)
                at_centre += where(irls_weight == 0.0, weight, 0.0)
                largest = maximum(irls_weight, largest)
            statistics = workspace.statistics + j * workspace.statistics_width
            statistics[_WEIGHT] += reduce_sum(size)
            statistics[_CURVATURE] += reduce_sum(curvature)
            statistics[_WEIGHT_AT_CENTRE] += reduce_sum(at_centre)
            statistics[_MAX_IRLS_WEIGHT] = max(statistics[_MAX_IRLS_WEIGHT], reduce_max(largest))
            for a in range(p):
                column = workspace.tiles + (batch_start * p + a) * WIDTH
                centre, total = params[j * workspace.parameter_width + 1 + a], splat(0.0)
                for index in range(tile_count):
                    residual = get_residual(workspace, load(column, index * p * WIDTH), centre)
                    total += residual * load(irls_weights, index * WIDTH)
                statistics[SCALAR_STATISTICS_COUNT + a] += reduce_sum(total)


@kernel
def _snap_to_median_row(workspace: Workspace, j: int, centre: Doubles) -> None:
    """Move `centre` to the row with the largest IRLS weight, if that row is the spatial median."""
    p, gradient = workspace.p, workspace.scratch
    candidate, largest = 0, 0.0
    for row in range(workspace.tile_count * WIDTH):
        latent = workspace.latents[get_cell_offset(LATENT_COUNT, row, 0)]
        if workspace.kept_weights[row] * latent > largest and workspace.assignments[row] == j:
            candidate, largest = row, workspace.kept_weights[row] * latent
    point = workspace.tiles + get_cell_offset(p, candidate, 0)
    fill(gradient, 0.0, p * WIDTH)
    coincident_weight = splat(0.0)
    for tile in range(workspace.tile_count):
        weight = load_cluster_weights(workspace, workspace.kept_weights, tile, j, False)
        columns, distance_sq = workspace.tiles + tile * p * WIDTH, splat(0.0)
        for offset in range(0, p * WIDTH, WIDTH):
            residual = load(columns, offset) - point[offset]
            distance_sq += residual * residual
        is_distinct = distance_sq > _COINCIDENT_DISTANCE_SQ
        coincident_weight += where(is_distinct, 0.0, weight)
        irls_weight = where(is_distinct, weight / sqrt(distance_sq), 0.0)
        for offset in range(0, p * WIDTH, WIDTH):
            residual = load(columns, offset) - point[offset]
            store(gradient, offset, load(gradient, offset) + irls_weight * residual)
    gradient_norm_sq = 0.0
    for offset in range(0, p * WIDTH, WIDTH):
        gradient_norm_sq += reduce_sum(load(gradient, offset)) * reduce_sum(load(gradient, offset))
    if math.sqrt(gradient_norm_sq) <= reduce_sum(coincident_weight) * (1 + 1e-12):
        for a in range(p):
            centre[a] = point[a * WIDTH]


@kernel
def m_step(
    hyperparameters: PenaltyHyperparameters,
    workspace: Workspace,
    params: Doubles,
    new_params: Doubles,
    is_perturbed: bool,
) -> bool:
    p, width, total_weight = workspace.p, workspace.parameter_width, 1e-300
    for j in range(workspace.k):
        total_weight += workspace.statistics[j * workspace.statistics_width + _WEIGHT]
    for j in range(workspace.k):
        statistics = workspace.statistics + j * workspace.statistics_width
        residual_sum = statistics + SCALAR_STATISTICS_COUNT
        at_centre = statistics[_WEIGHT_AT_CENTRE]
        new_params[j * width] = statistics[_WEIGHT] / total_weight
        step_size = 1.0 / statistics[_CURVATURE] if statistics[_CURVATURE] > 1e-300 else 0.0
        if hyperparameters.is_median and at_centre > 0.0:  # Vardi and Zhang (2000)
            gradient_norm = math.sqrt(1e-300 + dot(residual_sum, 1, residual_sum, 1, p))
            step_size *= max(0.0, 1.0 - at_centre / gradient_norm)
        elif step_size:  # rows at the centre are given the mean curvature of the others
            step_size *= 1.0 - at_centre / statistics[_WEIGHT]
        centre = new_params + (j * width + 1)
        for a in range(p):
            centre[a] = params[j * width + 1 + a] + step_size * residual_sum[a]
        is_dominated = statistics[_MAX_IRLS_WEIGHT] * step_size > _DOMINANT_FRACTION
        is_partial = workspace.has_missing_cells or workspace.has_discrete_columns
        if hyperparameters.is_median and is_dominated and not (is_perturbed or is_partial):
            _snap_to_median_row(workspace, j, centre)
    return False
