"""The EM steps of Gaussian clusters with full covariances: (weight, mean, covariance).

A cluster's factors are its log density at the mean, −L⁻¹·mean and L⁻¹, where covariance = LL'.
"""

import math

from ..._native.abi import Doubles
from ..._native.jit import inline, kernel
from ..._native.linalg import copy, dot, fill, invert_cholesky
from ..._native.moments import (
    BLOCK_TILES,
    add_cross_products,
    add_selected_rows,
    buffer_column,
    is_cluster_sparse,
    select_rows,
    select_tiles,
)
from ..._native.posterior import get_cluster_scores, store_row_scores
from ..._native.simd import WIDTH, Vector, load, splat, store, where
from ..._native.workspace import Workspace
from .hyperparameters import GaussianHyperparameters

LOG_2_PI = math.log(2 * math.pi)
# A cluster with a smaller fraction of the kept weight is empty.
_MIN_WEIGHT_FRACTION = 1e-100
# From this many columns, gathering a cluster's rows costs less than multiplying zero weights.
_MIN_GATHER_COLUMNS = 6
_GATHER_CHUNK_TILES = 128


@kernel
def project_parameters(
    hyperparameters: GaussianHyperparameters, workspace: Workspace, params: Doubles
) -> None:
    k, width = workspace.k, workspace.parameter_width
    total_weight = 0.0
    for j in range(k):
        total_weight += max(params[j * width], 0.0)
    for j in range(k):
        weight = max(params[j * width], 0.0) / total_weight
        params[j * width] = 1.0 / k if hyperparameters.has_equal_weights and weight else weight
    hyperparameters.constrain(
        hyperparameters.scatter_estimator, workspace, params, params, params, width
    )


@kernel
def factorize_cluster(cluster: Doubles, p: int, factors: Doubles) -> None:
    if not cluster[0] > 0.0:
        factors[0] = -math.inf
        return
    inverse_root = factors + (1 + p)
    half_log_det = invert_cholesky(cluster + (1 + p), p, inverse_root)
    factors[0] = math.log(cluster[0]) - half_log_det - 0.5 * p * LOG_2_PI
    for a in range(p):
        factors[1 + a] = -dot(inverse_root + a * p, 1, cluster + 1, 1, a + 1)


@kernel
def precompute_factors(
    hyperparameters: GaussianHyperparameters, workspace: Workspace, params: Doubles
) -> None:
    for j in range(workspace.k):
        factors = workspace.factors + j * workspace.factor_width
        factorize_cluster(params + j * workspace.parameter_width, workspace.p, factors)


@inline
def compute_log_density(columns: Doubles, p: int, factors: Doubles) -> Vector:
    """log π φ of one tile. Two rows of L⁻¹ share each load of a column."""
    distance_sq, intercepts, inverse_root = splat(0.0), factors + 1, factors + (1 + p)
    if factors[0] > -math.inf:
        if p & 1:
            second = inverse_root[0] * load(columns, 0) + intercepts[0]
            distance_sq = second * second
        for a in range(p & 1, p, 2):
            row = inverse_root + a * p
            first = splat(intercepts[a])
            second = row[p + a + 1] * load(columns, (a + 1) * WIDTH) + intercepts[a + 1]
            for b in range(a + 1):
                column = load(columns, b * WIDTH)
                first += row[b] * column
                second += row[p + b] * column
            distance_sq += first * first + second * second
    return factors[0] - 0.5 * distance_sq


@kernel
def e_step(
    hyperparameters: GaussianHyperparameters, workspace: Workspace, first: int, last: int
) -> None:
    p = workspace.p
    for tile in range(first, last):
        columns = workspace.tiles + tile * p * WIDTH
        log_densities = get_cluster_scores(workspace, tile)
        best, assignment = splat(-math.inf), splat(0.0)
        for j in range(workspace.k):
            density = compute_log_density(
                columns, p, workspace.factors + j * workspace.factor_width
            )
            is_better = density > best
            best, assignment = where(is_better, density, best), where(is_better, j, assignment)
            store(log_densities, j * WIDTH, density)
        store_row_scores(workspace, tile, best, assignment, hyperparameters.is_mixture)


@kernel
def accumulate_statistics(
    hyperparameters: GaussianHyperparameters,
    workspace: Workspace,
    row_weights: Doubles,
    params: Doubles,
    first: int,
    last: int,
) -> None:
    """Weight, sums and cross products, centred on each cluster's current mean for precision."""
    p, block, is_mixture = workspace.p, workspace.scratch, hyperparameters.is_mixture
    fill(workspace.statistics, 0.0, workspace.k * workspace.statistics_width)
    can_gather = p >= _MIN_GATHER_COLUMNS
    chunk_size = _GATHER_CHUNK_TILES if can_gather else BLOCK_TILES
    for chunk_start in range(first, last, chunk_size):
        end = min(chunk_start + chunk_size, last)
        for j in range(workspace.k):
            mean, tile = params + (j * workspace.parameter_width + 1), chunk_start
            sums = workspace.statistics + (j * workspace.statistics_width + 1)
            if can_gather and is_cluster_sparse(workspace, row_weights, j, is_mixture, tile, end):
                while tile < end:
                    count, tile = select_rows(workspace, row_weights, j, is_mixture, tile, end, p)
                    add_selected_rows(block, p, count, mean, p, sums)
            for block_start in range(tile, end, BLOCK_TILES):
                count = select_tiles(workspace, row_weights, j, is_mixture, block_start, end, p)
                if count:
                    for a in range(p):
                        column = workspace.tiles + a * WIDTH
                        sums[a] += buffer_column(column, p * WIDTH, mean[a], block, p, a, count)
                    add_cross_products(block, p, count, sums + p)


@kernel
def update_weights(workspace: Workspace, has_equal_weights: bool, new_params: Doubles) -> None:
    """The M-step of the mixing weights, from the first statistic of each cluster."""
    total_weight = 0.0
    for j in range(workspace.k):
        total_weight += workspace.statistics[j * workspace.statistics_width]
    for j in range(workspace.k):
        size = workspace.statistics[j * workspace.statistics_width]
        weight = 1.0 / workspace.k if has_equal_weights else size / total_weight
        is_empty = not size > _MIN_WEIGHT_FRACTION * total_weight
        new_params[j * workspace.parameter_width] = 0.0 if is_empty else weight


@inline
def constrain_update(
    hyperparameters: GaussianHyperparameters,
    workspace: Workspace,
    params: Doubles,
    new_params: Doubles,
) -> bool:
    """End an M-step that wrote the sample scatters. Returns whether c binds."""
    estimator, sizes = hyperparameters.scatter_estimator, workspace.statistics
    for j in range(workspace.k if workspace.has_discrete_columns else 0):
        cluster, discrete = new_params + j * workspace.parameter_width, workspace.discrete
        for a in range(workspace.p if cluster[0] > 0.0 else 0):
            cluster[1 + workspace.p + a * discrete.scatter_stride] += discrete.rounding_variances[a]
    return hyperparameters.constrain(
        estimator, workspace, params, new_params, sizes, workspace.statistics_width
    )


@kernel
def m_step(
    hyperparameters: GaussianHyperparameters,
    workspace: Workspace,
    params: Doubles,
    new_params: Doubles,
    is_perturbed: bool,
) -> bool:
    p, width = workspace.p, workspace.parameter_width
    copy(params, new_params, workspace.k * width)
    update_weights(workspace, hyperparameters.has_equal_weights, new_params)
    for j in range(workspace.k):
        if new_params[j * width] > 0.0:
            statistics = workspace.statistics + j * workspace.statistics_width
            inverse_size, sums, products = 1.0 / statistics[0], statistics + 1, statistics + (1 + p)
            mean, covariance = new_params + (j * width + 1), new_params + (j * width + 1 + p)
            for a in range(p):
                shift = sums[a] * inverse_size
                mean[a] += shift
                for b in range(a + 1):
                    value = (products[a * p + b] - shift * sums[b]) * inverse_size
                    covariance[a * p + b] = covariance[b * p + a] = value
    return constrain_update(hyperparameters, workspace, params, new_params)
