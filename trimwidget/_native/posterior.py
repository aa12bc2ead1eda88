"""Posterior probabilities from the clusters' log densities."""

import math

from .abi import Doubles
from .jit import inline, kernel
from .simd import (
    HALF_WIDTH,
    WIDTH,
    Vector,
    exp,
    load,
    load_half,
    log,
    maximum,
    splat,
    store,
    store_half,
    where,
)
from .workspace import Workspace


@inline
def get_cluster_scores(workspace: Workspace, tile: int) -> Doubles:
    """Where the E-step writes a tile's k cluster scores."""
    return workspace.cluster_scores + workspace.stores_cluster_scores * tile * workspace.k * WIDTH


@inline
def apply_softmax(logits: Doubles, k: int, best: Vector, scale: float, out: Doubles) -> Vector:
    """Write softmax(scale · logits) for one tile. Returns Σ exp(scale · (logit − best))."""
    total = splat(0.0)
    for offset in range(0, k * WIDTH, WIDTH):
        term = exp((load(logits, offset) - best) * scale)
        store(out, offset, term)
        total += term
    total = maximum(total, 1.0)
    inverse = 1.0 / total
    for offset in range(0, k * WIDTH, WIDTH):
        store(out, offset, load(out, offset) * inverse)
    return total


@kernel
def add_discrete_scores(workspace: Workspace, tile: int, scores: Doubles) -> None:
    """Add the discrete columns' part to a tile's k cluster scores. Lanes are clusters here."""
    discrete, k = workspace.discrete, workspace.k
    m, buffer = discrete.column_count, workspace.scratch + discrete.buffer_offset
    for first in range(0, k, HALF_WIDTH):
        table = workspace.level_scores + first * (discrete.level_count + 2)
        constants = table + (discrete.level_count + 1) * HALF_WIDTH
        for lane in range(0, WIDTH, 4):  # four independent sums hide the latency of an addition
            codes = workspace.codes + (tile * WIDTH + lane) * m
            sum_0 = sum_1 = sum_2 = sum_3 = load_half(constants, 0)
            for a in range(m):
                sum_0 += load_half(table, codes[a] * HALF_WIDTH)
                sum_1 += load_half(table, codes[m + a] * HALF_WIDTH)
                sum_2 += load_half(table, codes[2 * m + a] * HALF_WIDTH)
                sum_3 += load_half(table, codes[3 * m + a] * HALF_WIDTH)
            store_half(buffer, lane * HALF_WIDTH, sum_0)
            store_half(buffer, (lane + 1) * HALF_WIDTH, sum_1)
            store_half(buffer, (lane + 2) * HALF_WIDTH, sum_2)
            store_half(buffer, (lane + 3) * HALF_WIDTH, sum_3)
        for j in range(min(HALF_WIDTH, k - first)):
            out = scores + (first + j) * WIDTH
            for lane in range(WIDTH):
                out[lane] += buffer[lane * HALF_WIDTH + j]


@inline
def store_row_scores(
    workspace: Workspace, tile: int, best: Vector, assignment: Vector, is_mixture: bool
) -> None:
    """End a tile's E-step, given the best of its cluster scores and that cluster's index."""
    if workspace.has_discrete_columns:
        scores, best, assignment = get_cluster_scores(workspace, tile), splat(-math.inf), splat(0.0)
        add_discrete_scores(workspace, tile, scores)
        for j in range(workspace.k):
            score = load(scores, j * WIDTH)
            best, assignment = maximum(score, best), where(score > best, j, assignment)
    if is_mixture and not workspace.stores_cluster_scores:
        k = workspace.k
        responsibilities = workspace.responsibilities + tile * k * WIDTH
        best += log(apply_softmax(workspace.cluster_scores, k, best, 1.0, responsibilities))
    if workspace.has_score_offsets and not workspace.stores_cluster_scores:
        best += load(workspace.score_offsets, tile * WIDTH)
    store(workspace.scores, tile * WIDTH, best)
    store(workspace.assignments, tile * WIDTH, assignment)


@kernel
def compute_posteriors(
    workspace: Workspace, scale: float, posteriors: Doubles, max_posteriors: Doubles
) -> None:
    """From stored cluster scores, which `scale` converts to log densities up to a constant."""
    k = workspace.k
    for tile in range(workspace.tile_count):
        best, offset = load(workspace.scores, tile * WIDTH), tile * k * WIDTH
        total = apply_softmax(
            workspace.cluster_scores + offset, k, best, scale, posteriors + offset
        )
        store(max_posteriors, tile * WIDTH, 1.0 / total)
