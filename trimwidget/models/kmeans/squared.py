"""The EM steps of trimmed k-means with the squared penalty. A cluster is (weight, centre).

The weight is the cluster's fraction of the kept weight, and affects no score.
"""

import math

from ..._native.abi import Doubles, Opaque
from ..._native.jit import inline, kernel
from ..._native.linalg import copy, fill
from ..._native.moments import load_cluster_weights
from ..._native.posterior import get_cluster_scores, store_row_scores
from ..._native.simd import WIDTH, Vector, load, reduce_sum, replace_nan, splat, store, where
from ..._native.workspace import Workspace

# Tiles that are summed cluster by cluster while they are in cache.
_BLOCK_TILES = 32
SCRATCH_SIZE = _BLOCK_TILES * WIDTH


@inline
def get_residual(workspace: Workspace, cells: Vector, centre: float) -> Vector:
    """A missing cell counts as lying at the current centre, which majorizes the objective."""
    return replace_nan(cells - centre, 0.0) if workspace.has_missing_cells else cells - centre


@kernel
def project_parameters(hyperparameters: Opaque, workspace: Workspace, params: Doubles) -> None:
    """All centres are valid."""


@kernel
def precompute_factors(hyperparameters: Opaque, workspace: Workspace, params: Doubles) -> None:
    copy(params, workspace.factors, workspace.k * workspace.parameter_width)


@kernel
def e_step(hyperparameters: Opaque, workspace: Workspace, first: int, last: int) -> None:
    """A score is minus a squared distance."""
    p = workspace.p
    for tile in range(first, last):
        columns, best, assignment = workspace.tiles + tile * p * WIDTH, splat(-math.inf), splat(0.0)
        for j in range(workspace.k):
            centre, score = workspace.factors + (j * workspace.factor_width + 1), splat(0.0)
            for a in range(p):
                residual = get_residual(workspace, load(columns, a * WIDTH), centre[a])
                score -= residual * residual
            is_better = score > best
            best, assignment = where(is_better, score, best), where(is_better, j, assignment)
            if workspace.stores_cluster_scores or workspace.has_discrete_columns:
                store(get_cluster_scores(workspace, tile), j * WIDTH, score)
        store_row_scores(workspace, tile, best, assignment, False)


@kernel
def to_log_likelihood(objective: float, kept_weight: float) -> float:
    """The profile log-likelihood of a one-dimensional normal with this sum of squares."""
    return -0.5 * kept_weight * math.log(1e-300 - objective / kept_weight)


@kernel
def accumulate_statistics(
    hyperparameters: Opaque,
    workspace: Workspace,
    row_weights: Doubles,
    params: Doubles,
    first: int,
    last: int,
) -> None:
    """Each cluster's weight, and the weighted sum of its rows' residuals."""
    p, weights = workspace.p, workspace.scratch
    fill(workspace.statistics, 0.0, workspace.k * workspace.statistics_width)
    for block_start in range(first, last, _BLOCK_TILES):
        tile_count = min(_BLOCK_TILES, last - block_start)
        block = workspace.tiles + block_start * p * WIDTH
        for j in range(workspace.k):
            statistics, total = workspace.statistics + j * workspace.statistics_width, splat(0.0)
            for index in range(tile_count):
                weight = load_cluster_weights(workspace, row_weights, block_start + index, j, False)
                store(weights, index * WIDTH, weight)
                total += weight
            statistics[0] += reduce_sum(total)
            for a in range(p):
                centre, total = params[j * workspace.parameter_width + 1 + a], splat(0.0)
                for index in range(tile_count):
                    residual = get_residual(workspace, load(block, (index * p + a) * WIDTH), centre)
                    total += residual * load(weights, index * WIDTH)
                statistics[1 + a] += reduce_sum(total)


@kernel
def m_step(
    hyperparameters: Opaque,
    workspace: Workspace,
    params: Doubles,
    new_params: Doubles,
    is_perturbed: bool,
) -> bool:
    width, total_weight = workspace.parameter_width, 1e-300
    for j in range(workspace.k):
        total_weight += workspace.statistics[j * workspace.statistics_width]
    for j in range(workspace.k):
        statistics = workspace.statistics + j * workspace.statistics_width
        new_params[j * width] = statistics[0] / total_weight
        for a in range(1, 1 + workspace.p):
            shift = statistics[a] / statistics[0] if statistics[0] > 0.0 else 0.0
            new_params[j * width + a] = params[j * width + a] + shift
    return False
