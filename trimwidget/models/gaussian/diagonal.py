"""The EM steps of Gaussian clusters with diagonal covariances: (weight, mean, variances).

A cluster's factors are its log density at the mean, the mean, the inverse standard deviations and
each column's log density at the mean.
"""

import math

from ..._native.abi import Doubles, Opaque
from ..._native.jit import inline, kernel
from ..._native.linalg import copy, fill
from ..._native.moments import load_cluster_weights
from ..._native.posterior import get_cluster_scores, store_row_scores
from ..._native.simd import WIDTH, Vector, load, reduce_sum, splat, store, where
from ..._native.workspace import Workspace
from .full import LOG_2_PI, constrain_update, update_weights
from .hyperparameters import GaussianHyperparameters

# Tiles that are summed cluster by cluster while they are in cache.
_BLOCK_TILES = 32
SCRATCH_SIZE = _BLOCK_TILES * WIDTH


@kernel
def precompute_factors(
    hyperparameters: GaussianHyperparameters, workspace: Workspace, params: Doubles
) -> None:
    p = workspace.p
    for j in range(workspace.k):
        cluster = params + j * workspace.parameter_width
        factors = workspace.factors + j * workspace.factor_width
        factors[0] = math.log(cluster[0]) if cluster[0] > 0.0 else -math.inf
        for a in range(p):
            variance = cluster[1 + p + a] if cluster[0] > 0.0 else 1.0
            factors[1 + a], factors[1 + p + a] = cluster[1 + a], 1.0 / math.sqrt(variance)
            factors[1 + 2 * p + a] = -0.5 * (math.log(variance) + LOG_2_PI)
            factors[0] += factors[1 + 2 * p + a]


@inline
def _compute_log_density(columns: Doubles, p: int, factors: Doubles, has_missing: bool) -> Vector:
    total = splat(0.0)
    for a in range(p):
        z = (load(columns, a * WIDTH) - factors[1 + a]) * factors[1 + p + a]
        total += where(z == z, z * z, 2.0 * factors[1 + 2 * p + a]) if has_missing else z * z
    return factors[0] - 0.5 * total


@kernel
def e_step(
    hyperparameters: GaussianHyperparameters, workspace: Workspace, first: int, last: int
) -> None:
    p = workspace.p
    for tile in range(first, last):
        columns, best, assignment = workspace.tiles + tile * p * WIDTH, splat(-math.inf), splat(0.0)
        for j in range(workspace.k):
            factors = workspace.factors + j * workspace.factor_width
            density = _compute_log_density(columns, p, factors, workspace.has_missing_cells)
            is_better = density > best
            best, assignment = where(is_better, density, best), where(is_better, j, assignment)
            store(get_cluster_scores(workspace, tile), j * WIDTH, density)
        store_row_scores(workspace, tile, best, assignment, hyperparameters.is_mixture)


@kernel
def find_worst_cell(
    factors: Doubles,
    p: int,
    columns: Doubles,
    trimmed_scores: Doubles,
    out: Doubles,
    scratch: Doubles,
) -> None:
    """See `CellTrimming`."""
    largest, worst = splat(-math.inf), splat(0.0)
    for a in range(p):
        z = (load(columns, a * WIDTH) - factors[1 + a]) * factors[1 + p + a]
        gain = 0.5 * z * z + (trimmed_scores[a] - factors[1 + 2 * p + a])
        largest, worst = where(gain > largest, gain, largest), where(gain > largest, a, worst)
    store(out, 0, _compute_log_density(columns, p, factors, True))
    store(out, WIDTH, largest)
    store(out, 2 * WIDTH, worst)


@kernel
def accumulate_statistics(
    hyperparameters: GaussianHyperparameters,
    workspace: Workspace,
    row_weights: Doubles,
    params: Doubles,
    first: int,
    last: int,
) -> None:
    """Weight, and the expected sums and squares about each cluster's current mean."""
    p, weights, is_mixture = workspace.p, workspace.scratch, hyperparameters.is_mixture
    fill(workspace.statistics, 0.0, workspace.k * workspace.statistics_width)
    for block_start in range(first, last, _BLOCK_TILES):
        tile_count = min(_BLOCK_TILES, last - block_start)
        block = workspace.tiles + block_start * p * WIDTH
        for j in range(workspace.k):
            cluster, total = params + j * workspace.parameter_width, splat(0.0)
            statistics = workspace.statistics + j * workspace.statistics_width
            for index in range(tile_count):
                weight = load_cluster_weights(
                    workspace, row_weights, block_start + index, j, is_mixture
                )
                store(weights, index * WIDTH, weight)
                total += weight
            statistics[0] += reduce_sum(total)
            for a in range(p):
                mean = cluster[1 + a]
                variance = cluster[1 + p + a]
                total = splat(0.0)
                squares = splat(0.0)
                for index in range(tile_count):
                    residual = load(block, (index * p + a) * WIDTH) - mean
                    square = residual * residual
                    if workspace.has_missing_cells:
                        square = where(residual == residual, square, variance)
                        residual = where(residual == residual, residual, 0.0)
                    total += residual * load(weights, index * WIDTH)
                    squares += square * load(weights, index * WIDTH)
                statistics[1 + a] += reduce_sum(total)
                statistics[1 + p + a] += reduce_sum(squares)


@kernel
def skip_constraint(
    estimator: Opaque, workspace: Workspace, old: Doubles, new: Doubles, sizes: Doubles, stride: int
) -> bool:
    """For a table with no numeric column."""
    return False


@kernel
def m_step(
    hyperparameters: GaussianHyperparameters,
    workspace: Workspace,
    params: Doubles,
    new_params: Doubles,
    is_perturbed: bool,
) -> bool:
    p = workspace.p
    copy(params, new_params, workspace.k * workspace.parameter_width)
    update_weights(workspace, hyperparameters.has_equal_weights, new_params)
    for j in range(workspace.k):
        cluster = new_params + j * workspace.parameter_width
        statistics = workspace.statistics + j * workspace.statistics_width
        for a in range(p if cluster[0] > 0.0 else 0):
            shift = statistics[1 + a] / statistics[0]
            cluster[1 + a] += shift
            cluster[1 + p + a] = statistics[1 + p + a] / statistics[0] - shift * shift
    return constrain_update(hyperparameters, workspace, params, new_params)
