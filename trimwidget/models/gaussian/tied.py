"""The EM steps of complete rows under one shared covariance, at the cost of a single cluster's.

Parameters, factors and statistics have the layout of `full`, but only the first cluster's L⁻¹ and
cross products are used, and those products are the total over all clusters.
"""

import math

from ..._native.abi import Doubles
from ..._native.jit import kernel
from ..._native.linalg import copy, dot_contiguous, fill, invert_cholesky
from ..._native.moments import (
    BLOCK_TILES,
    COLUMN_STRIDE,
    add_cross_products,
    get_block_size,
    load_cluster_weights,
)
from ..._native.posterior import get_cluster_scores, store_row_scores
from ..._native.simd import WIDTH, load, reduce_sum, splat, store, where
from ..._native.workspace import Workspace
from .full import LOG_2_PI, constrain_update, update_weights
from .hyperparameters import GaussianHyperparameters


def get_scratch_size(k: int, p: int) -> int:
    return get_block_size.py_func(p) + k * COLUMN_STRIDE + k * k


@kernel
def precompute_factors(
    hyperparameters: GaussianHyperparameters, workspace: Workspace, params: Doubles
) -> None:
    p = workspace.p
    width = workspace.parameter_width
    inverse_root = workspace.factors + (1 + workspace.p)
    non_empty = 0
    while non_empty < workspace.k - 1 and not params[non_empty * width] > 0.0:
        non_empty += 1
    half_log_det = invert_cholesky(params + (non_empty * width + 1 + p), p, inverse_root)
    for j in range(workspace.k):
        cluster, factors = params + j * width, workspace.factors + j * workspace.factor_width
        log_weight = math.log(cluster[0]) if cluster[0] > 0.0 else -math.inf
        factors[0] = log_weight - half_log_det - 0.5 * p * LOG_2_PI
        for a in range(p):
            factors[1 + a] = -dot_contiguous(inverse_root + a * p, cluster + 1, a + 1)


@kernel
def e_step(
    hyperparameters: GaussianHyperparameters, workspace: Workspace, first: int, last: int
) -> None:
    p = workspace.p
    whitened = workspace.scratch
    inverse_root = workspace.factors + (1 + workspace.p)
    for tile in range(first, last):
        columns, best, assignment = workspace.tiles + tile * p * WIDTH, splat(-math.inf), splat(0.0)
        for a in range(p):
            total = splat(0.0)
            for b in range(a + 1):
                total += inverse_root[a * p + b] * load(columns, b * WIDTH)
            store(whitened, a * WIDTH, total)
        for j in range(workspace.k):
            factors, distance_sq = workspace.factors + j * workspace.factor_width, splat(0.0)
            for a in range(p):
                residual = load(whitened, a * WIDTH) + factors[1 + a]
                distance_sq += residual * residual
            density = factors[0] - 0.5 * distance_sq
            is_better = density > best
            best, assignment = where(is_better, density, best), where(is_better, j, assignment)
            store(get_cluster_scores(workspace, tile), j * WIDTH, density)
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
    """With responsibilities r and e = Σ r_j (x − μ_j), a row's total cross products are

    Σ r_j (x − μ_j)(x − μ_j)' = ee' + Σ_(j<l) r_j r_l (μ_j − μ_l)(μ_j − μ_l)'.
    """
    p, k, width, block = workspace.p, workspace.k, workspace.parameter_width, workspace.scratch
    inverse_weights, weights = block + 2 * p * COLUMN_STRIDE, block + get_block_size(p)
    pair_weights, products = weights + k * COLUMN_STRIDE, workspace.statistics + (1 + p)
    is_mixture = hyperparameters.is_mixture
    fill(workspace.statistics, 0.0, k * workspace.statistics_width)
    fill(pair_weights, 0.0, k * k)
    for block_start in range(first, last, BLOCK_TILES):
        count = min(BLOCK_TILES, last - block_start)
        for index in range(count):
            weight = load(row_weights, (block_start + index) * WIDTH)
            store(inverse_weights, index * WIDTH, where(weight > 0.0, 1.0 / weight, 0.0))
        fill(block + p * COLUMN_STRIDE, 0.0, p * COLUMN_STRIDE)
        for j in range(k):
            statistics, total = workspace.statistics + j * workspace.statistics_width, splat(0.0)
            cluster_weights = weights + j * COLUMN_STRIDE
            for index in range(count):
                weight = load_cluster_weights(
                    workspace, row_weights, block_start + index, j, is_mixture
                )
                store(cluster_weights, index * WIDTH, weight)
                total += weight
            statistics[0] += reduce_sum(total)
            for a in range(p):
                column = workspace.tiles + (block_start * p + a) * WIDTH
                weighted = block + (p + a) * COLUMN_STRIDE
                mean = params[j * width + 1 + a]
                total = splat(0.0)
                for offset in range(0, count * WIDTH, WIDTH):
                    term = (load(column, offset * p) - mean) * load(cluster_weights, offset)
                    store(weighted, offset, load(weighted, offset) + term)
                    total += term
                statistics[1 + a] += reduce_sum(total)
            for other in range(j if is_mixture else 0):
                total = splat(0.0)
                for offset in range(0, count * WIDTH, WIDTH):
                    responsibility = load(cluster_weights, offset) * load(inverse_weights, offset)
                    total += responsibility * load(weights, other * COLUMN_STRIDE + offset)
                pair_weights[j * k + other] += reduce_sum(total)
        for a in range(p):
            for offset in range(0, count * WIDTH, WIDTH):
                residual = load(block, (p + a) * COLUMN_STRIDE + offset) * load(
                    inverse_weights, offset
                )
                store(block, a * COLUMN_STRIDE + offset, residual)
        add_cross_products(block, p, count, products)
    for j in range(k):
        for other in range(j):
            mean, other_mean = params + (j * width + 1), params + (other * width + 1)
            for a in range(p if pair_weights[j * k + other] > 0.0 else 0):
                factor = pair_weights[j * k + other] * (mean[a] - other_mean[a])
                for b in range(a + 1):
                    products[a * p + b] += factor * (mean[b] - other_mean[b])


@kernel
def m_step(
    hyperparameters: GaussianHyperparameters,
    workspace: Workspace,
    params: Doubles,
    new_params: Doubles,
    is_perturbed: bool,
) -> bool:
    p, width, pooled = workspace.p, workspace.parameter_width, workspace.scratch
    copy(params, new_params, workspace.k * width)
    update_weights(workspace, hyperparameters.has_equal_weights, new_params)
    copy(workspace.statistics + (1 + p), pooled, p * p)
    total_weight = 0.0
    for j in range(workspace.k):
        statistics = workspace.statistics + j * workspace.statistics_width
        total_weight += statistics[0]
        for a in range(p if new_params[j * width] > 0.0 else 0):
            shift = statistics[1 + a] / statistics[0]
            new_params[j * width + 1 + a] += shift
            for b in range(a + 1):
                pooled[a * p + b] -= shift * statistics[1 + b]
    for a in range(p):
        for b in range(a + 1):
            pooled[a * p + b] = pooled[b * p + a] = pooled[a * p + b] / total_weight
    for j in range(workspace.k):
        copy(pooled, new_params + (j * width + 1 + p), p * p)
    return constrain_update(hyperparameters, workspace, params, new_params)
