"""The EM steps of a continuous model, extended by `DiscreteColumns`.

Within a cluster each coded column is independent of the others, with a probability for each level.

An ordinal value stands for its rounding interval. Averaging a normal log density over that interval
subtracts tr(Σ⁻¹D)/2, where D holds the variances step²/12. The exact M-step for that objective adds
D to each sample scatter (`constrain_update`), so no cluster can collapse onto one level.
"""

from ..._native.abi import Doubles, Opaque
from ..._native.jit import inline, kernel
from ..._native.linalg import fill, invert_cholesky
from ..._native.moments import load_cluster_weights
from ..._native.simd import (
    HALF_WIDTH,
    WIDTH,
    load,
    load_half,
    log,
    maximum,
    minimum,
    splat,
    store,
    store_half,
)
from ..._native.workspace import Workspace


def get_scratch_size(level_count: int, scatter_size: int) -> int:
    return max(WIDTH + (WIDTH + level_count + 1) * HALF_WIDTH, scatter_size)


@inline
def get_probabilities(workspace: Workspace, params: Doubles, j: int) -> Doubles:
    return params + ((j + 1) * workspace.parameter_width - workspace.discrete.level_count)


@kernel
def normalize_counts(counts: Doubles, size: int, floor: float, out: Doubles) -> bool:
    """Write the most likely probabilities that are at least `floor`, if any count is positive."""
    divisor, floored_count = 0.0, -1
    while True:
        total, previous_count, floored_count = 0.0, floored_count, 0
        for level in range(size):
            is_floored = not counts[level] > floor * divisor
            total += 0.0 if is_floored else counts[level]
            floored_count += is_floored
        if floored_count == size:
            return False
        if floored_count <= previous_count:
            break
        divisor = total / (1.0 - floored_count * floor)
    for level in range(size):
        out[level] = max(counts[level] / divisor, floor)
    return True


@kernel
def project_parameters(hyperparameters: Opaque, workspace: Workspace, params: Doubles) -> None:
    discrete = workspace.discrete
    discrete.base_project_parameters(hyperparameters, workspace, params)
    for j in range(workspace.k):
        for a in range(discrete.column_count):
            start = discrete.level_starts[a]
            size, floor = discrete.level_starts[a + 1] - start, discrete.min_probability
            probabilities = get_probabilities(workspace, params, j) + start
            if not normalize_counts(probabilities, size, floor, probabilities):
                normalize_counts(discrete.frequencies + start, size, floor, probabilities)


@kernel
def _compute_rounding_penalty(workspace: Workspace, scatter: Doubles) -> float:
    p, variances, total = workspace.p, workspace.discrete.rounding_variances, 0.0
    if workspace.discrete.scatter_stride == 1:
        for a in range(p):
            total += variances[a] / scatter[a]
    else:
        invert_cholesky(scatter, p, workspace.scratch)
        for a in range(p):
            for b in range(a + 1):
                total += variances[b] * workspace.scratch[a * p + b] ** 2
    return 0.5 * total


@kernel
def precompute_factors(hyperparameters: Opaque, workspace: Workspace, params: Doubles) -> None:
    discrete, k, level_count = workspace.discrete, workspace.k, workspace.discrete.level_count
    for first in range(0, k, HALF_WIDTH):
        table = workspace.level_scores + first * (level_count + 2)
        fill(table, 0.0, (level_count + 2) * HALF_WIDTH)
        for j in range(first, min(first + HALF_WIDTH, k)):
            cluster, lane = params + j * workspace.parameter_width, table + (j - first)
            for level in range(level_count):
                lane[level * HALF_WIDTH] = get_probabilities(workspace, params, j)[level]
            if discrete.is_rounded and cluster[0] > 0.0:
                penalty = _compute_rounding_penalty(workspace, cluster + (1 + workspace.p))
                lane[(level_count + 1) * HALF_WIDTH] = -penalty
        for a in range(discrete.column_count):
            start = discrete.level_starts[a] * HALF_WIDTH
            end = discrete.level_starts[a + 1] * HALF_WIDTH
            norm_sq = splat(0.0)
            for offset in range(start, end, HALF_WIDTH):
                norm_sq += load_half(table, offset) * load_half(table, offset)
            for offset in range(start, end, HALF_WIDTH):
                if discrete.uses_distances:
                    score = minimum(2.0 * load_half(table, offset) - norm_sq - 1.0, 0.0)
                    store_half(table, offset, score * discrete.distance_weights[a])
                else:
                    store_half(table, offset, log(maximum(load_half(table, offset), 1e-300)))
    discrete.base_precompute_factors(hyperparameters, workspace, params)


@kernel
def accumulate_statistics(
    hyperparameters: Opaque,
    workspace: Workspace,
    row_weights: Doubles,
    params: Doubles,
    first: int,
    last: int,
) -> None:
    """Also each level's weight in each cluster. Lanes are clusters while those are summed."""
    discrete, k, level_count = workspace.discrete, workspace.k, workspace.discrete.level_count
    discrete.base_accumulate_statistics(
        hyperparameters, workspace, row_weights, params, first, last
    )
    m, buffer, weights = discrete.column_count, workspace.scratch, workspace.scratch + WIDTH
    counts = weights + WIDTH * HALF_WIDTH
    uses_irls = discrete.uses_distances and workspace.latent_count
    for first_cluster in range(0, k if m else 0, HALF_WIDTH):
        cluster_count = min(HALF_WIDTH, k - first_cluster)
        fill(weights, 0.0, (WIDTH + level_count + 1) * HALF_WIDTH)
        for tile in range(first, last):
            for j in range(cluster_count):
                weight = load_cluster_weights(
                    workspace, row_weights, tile, first_cluster + j, discrete.is_mixture
                )
                if uses_irls:
                    weight *= load(workspace.latents, tile * workspace.latent_count * WIDTH)
                store(buffer, 0, weight)
                for lane in range(WIDTH):
                    weights[lane * HALF_WIDTH + j] = buffer[lane]
            for lane in range(WIDTH):
                codes = workspace.codes + (tile * WIDTH + lane) * m
                weight = load_half(weights, lane * HALF_WIDTH)
                for a in range(m):
                    offset = codes[a] * HALF_WIDTH
                    store_half(counts, offset, load_half(counts, offset) + weight)
        for j in range(cluster_count):
            end = workspace.statistics + (first_cluster + j + 1) * workspace.statistics_width
            for level in range(level_count):
                end[level - level_count] = counts[level * HALF_WIDTH + j]


@kernel
def m_step(
    hyperparameters: Opaque,
    workspace: Workspace,
    params: Doubles,
    new_params: Doubles,
    is_perturbed: bool,
) -> bool:
    """A column with no observed cell in a cluster keeps its probabilities."""
    discrete = workspace.discrete
    binds = discrete.base_m_step(hyperparameters, workspace, params, new_params, is_perturbed)
    for j in range(workspace.k):
        counts = workspace.statistics + (
            (j + 1) * workspace.statistics_width - discrete.level_count
        )
        old = get_probabilities(workspace, params, j)
        new = get_probabilities(workspace, new_params, j)
        for a in range(discrete.column_count):
            start, end = discrete.level_starts[a], discrete.level_starts[a + 1]
            if not normalize_counts(
                counts + start, end - start, discrete.min_probability, new + start
            ):
                for level in range(start, end):
                    new[level] = old[level]
    return binds


@kernel
def shift_probabilities(
    workspace: Workspace, origin: Doubles, row: int, fraction: float, out: Doubles
) -> None:
    """Write `origin` moved by `fraction` of the way to a row's levels, or away if it is < 0."""
    discrete = workspace.discrete
    for a in range(discrete.column_count):
        code = workspace.codes[row * discrete.column_count + a]
        step = fraction if code < discrete.level_count else 0.0
        for level in range(discrete.level_starts[a], discrete.level_starts[a + 1]):
            out[level] = max(
                origin[level] + step * ((level == code) - origin[level]), 0.2 * origin[level]
            )
