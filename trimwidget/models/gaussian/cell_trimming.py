"""Cell trimming: treat cells that disagree with the rest of their row as missing.

A trimmed cell contributes its column's fixed log density in place of its conditional log
density (cellMCD; Raymaekers and Rousseeuw 2024). Cells are chosen greedily, and anew in each
E-step.
"""

import math

from ..._native.abi import Doubles
from ..._native.jit import inline, kernel
from ..._native.linalg import copy, fill
from ..._native.posterior import add_discrete_scores
from ..._native.simd import (
    WIDTH,
    load,
    maximum,
    reduce_max,
    reduce_sum,
    splat,
    store,
    to_bitmask,
    where,
)
from ..._native.workspace import Workspace
from .hyperparameters import GaussianHyperparameters

# Bisection for a column's threshold on the gain is geometric, from this gain up.
_MIN_GAIN, _BISECTION_COUNT = 1e-6, 30


@kernel
def compute_cell_gains(
    hyperparameters: GaussianHyperparameters, workspace: Workspace, first: int, last: int
) -> None:
    """Trim each row's worst cell while that raises its best log π φ, up to half of its cells."""
    p, trimming, result = workspace.p, hyperparameters.cell_trimming, workspace.scratch
    columns, discrete_scores = result + 3 * WIDTH, workspace.cluster_scores
    for tile in range(first, last):
        gains, remaining = workspace.cell_gains + tile * p * WIDTH, splat(0.0)
        copy(workspace.given_tiles + tile * p * WIDTH, columns, p * WIDTH)
        fill(gains, 0.0, p * WIDTH)
        for offset in range(0, p * WIDTH, WIDTH):
            remaining += where(load(columns, offset) == load(columns, offset), 0.5, 0.0)
        fill(discrete_scores, 0.0, workspace.k * WIDTH)
        if workspace.has_discrete_columns:
            add_discrete_scores(workspace, tile, discrete_scores)
        for _ in range(trimming.max_cells_per_row):
            best, best_trimmed, worst_column = splat(-math.inf), splat(-math.inf), splat(0.0)
            for j in range(workspace.k):
                factors = workspace.factors + j * workspace.factor_width
                if factors[0] > -math.inf:
                    scratch = columns + p * WIDTH
                    trimming.find_worst_cell(
                        factors, p, columns, trimming.trimmed_scores, result, scratch
                    )
                    density = load(result, 0) + load(discrete_scores, j * WIDTH)
                    trimmed = density + load(result, WIDTH)
                    worst_column = where(
                        trimmed > best_trimmed, load(result, 2 * WIDTH), worst_column
                    )
                    best, best_trimmed = maximum(density, best), maximum(trimmed, best_trimmed)
            is_trimmed = (best_trimmed > best) & (remaining >= 1.0)
            if not to_bitmask(is_trimmed):
                break
            remaining = where(is_trimmed, remaining - 1.0, 0.0)
            for a in range(p):
                is_cell = is_trimmed & (worst_column == a)
                store(columns, a * WIDTH, where(is_cell, math.nan, load(columns, a * WIDTH)))
                store(gains, a * WIDTH, where(is_cell, best_trimmed - best, load(gains, a * WIDTH)))


@inline
def _sum_weights_above(workspace: Workspace, cells: Doubles, threshold: float) -> float:
    """The weight of the rows whose value in a tiled column exceeds `threshold`."""
    total = splat(0.0)
    for row in range(0, workspace.tile_count * WIDTH, WIDTH):
        total += where(
            load(cells, row * workspace.p) > threshold, load(workspace.weights, row), 0.0
        )
    return reduce_sum(total)


@kernel
def limit_trimmed_cells(hyperparameters: GaussianHyperparameters, workspace: Workspace) -> None:
    """Raise each column's threshold until at most `max_fraction` of its cells exceed it."""
    for a in range(workspace.p):
        gains = workspace.cell_gains + a * WIDTH
        observed_weight = _sum_weights_above(
            workspace, workspace.given_tiles + a * WIDTH, -math.inf
        )
        max_weight = hyperparameters.cell_trimming.max_fraction * observed_weight * (1 + 1e-12)
        low, high = _MIN_GAIN, 0.0
        if _sum_weights_above(workspace, gains, 0.0) > max_weight:
            for row in range(0, workspace.tile_count * WIDTH, WIDTH):
                high = max(high, reduce_max(load(gains, row * workspace.p)))
            high *= 2.0
            for _ in range(_BISECTION_COUNT):
                middle = math.sqrt(low) * math.sqrt(high)
                is_feasible = _sum_weights_above(workspace, gains, middle) <= max_weight
                low, high = (low, middle) if is_feasible else (middle, high)
        workspace.min_cell_gains[a] = high


@kernel
def mask_trimmed_cells(hyperparameters: GaussianHyperparameters, workspace: Workspace) -> None:
    p, trimmed_scores = workspace.p, hyperparameters.cell_trimming.trimmed_scores
    for row in range(0, workspace.tile_count * WIDTH, WIDTH):
        score_offset = load(workspace.given_offsets, row)
        for a in range(p):
            offset = row * p + a * WIDTH
            is_trimmed = load(workspace.cell_gains, offset) > workspace.min_cell_gains[a]
            store(
                workspace.tiles,
                offset,
                where(is_trimmed, math.nan, load(workspace.given_tiles, offset)),
            )
            score_offset += where(is_trimmed, trimmed_scores[a], 0.0)
        store(workspace.score_offsets, row, score_offset)
