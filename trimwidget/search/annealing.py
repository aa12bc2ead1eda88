"""Simulated annealing of a partition, for a model with a density.

EM stops in a shallow optimum, because each row pulls its cluster's parameters towards itself, and
so scores too high there and too low elsewhere. An annealing iteration removes an estimate of that
influence from the scores, and adds Gumbel noise, which samples each row's cluster from its tempered
posterior. A mixture's rows are assigned whole too, until EM takes over.
"""

import math

import numpy as np

from .._native.abi import Doubles, Int64s, Opaque, Struct
from .._native.em import Steps
from .._native.jit import kernel
from .._native.linalg import copy, fill
from .._native.simd import WIDTH, clip, load, maximum, reduce_sum, splat, store, where
from .._native.workspace import Workspace
from .config import INFLUENCE_FACTOR, MAX_INFLUENCE

_NOISE_SIZE = 4096
_NOISE = np.random.default_rng(0).gumbel(size=_NOISE_SIZE + WIDTH)
# For each cluster: vectors of row counts and score sums, the mean score, and 1 / row count.
_COUNTS, _SUMS, _MEAN_SCORE, _INVERSE_COUNT = 0, WIDTH, 2 * WIDTH, 2 * WIDTH + 1
SUMMARY_WIDTH = 3 * WIDTH


class Annealer(Struct):
    steps: Steps
    hyperparameters: Opaque
    workspace: Workspace
    is_mixture: bool
    trimmed_weight: float
    scatter_fraction: float  # a cluster's free scatter parameters, divided by p(p + 1)/2
    summaries: Doubles  # (k, SUMMARY_WIDTH) scratch


@kernel
def _sample_assignments(annealer: Annealer, temperature: float, seed: int) -> int:
    """An E-step with corrected, noisy scores. Returns the next seed."""
    workspace, p = annealer.workspace, annealer.workspace.p
    for tile in range(workspace.tile_count):
        row = tile * WIDTH
        is_kept = load(workspace.kept_weights, row) > 0.0
        previous = where(is_kept, load(workspace.assignments, row), -1.0)
        annealer.steps.e_step(annealer.hyperparameters, workspace, tile, tile + 1)
        best, best_noisy, assignment = splat(-math.inf), splat(-math.inf), splat(0.0)
        for j in range(workspace.k):
            summary, is_member = annealer.summaries + j * SUMMARY_WIDTH, previous == j
            score = load(workspace.cluster_scores, j * WIDTH)
            store(summary, _COUNTS, load(summary, _COUNTS) + where(is_member, 1.0, 0.0))
            store(summary, _SUMS, load(summary, _SUMS) + where(is_member, score, 0.0))
            # One Newton step of a normal's log-likelihood, for its location and for its scatter.
            distance_sq = clip(2.0 * (summary[_MEAN_SCORE] - score) + p, 0.0, 1e6)
            of_scatter = (distance_sq * (distance_sq - 2.0) + p) * (0.5 * annealer.scatter_fraction)
            influence = (distance_sq + of_scatter) * (0.5 * summary[_INVERSE_COUNT])
            influence = clip(influence * INFLUENCE_FACTOR, 0.0, MAX_INFLUENCE)
            seed = (seed * 1103515245 + 12345) & 0x7FFFFFFF
            score += where(is_member, 0.0 - influence, influence)
            noisy = score + temperature * load(_NOISE, (seed >> 12) & (_NOISE_SIZE - 1))
            assignment = where(noisy > best_noisy, j, assignment)
            best, best_noisy = maximum(score, best), maximum(noisy, best_noisy)
        # Bounded noise leaves most rows outside the bounds that spare `trim_rows` a selection.
        noise = clip(load(_NOISE, (seed >> 4) & (_NOISE_SIZE - 1)), -0.5, 1.0)
        if workspace.has_score_offsets:
            best += load(workspace.score_offsets, row)
        store(workspace.scores, row, best + temperature * noise)
        store(workspace.assignments, row, assignment)
        for j in range(workspace.k if annealer.is_mixture else 0):
            offset = (tile * workspace.k + j) * WIDTH
            store(workspace.responsibilities, offset, where(assignment == j, 1.0, 0.0))
    return seed


@kernel
def _summarize_clusters(annealer: Annealer) -> None:
    for j in range(annealer.workspace.k):
        summary = annealer.summaries + j * SUMMARY_WIDTH
        count, total = reduce_sum(load(summary, _COUNTS)), reduce_sum(load(summary, _SUMS))
        fill(summary, 0.0, SUMMARY_WIDTH)
        if count > 0.0 and math.isfinite(total):
            summary[_MEAN_SCORE], summary[_INVERSE_COUNT] = total / count, 1.0 / count


@kernel
def anneal_batch(
    annealer: Annealer,
    initial_kept_weights: Doubles,
    candidates: Doubles,
    temperatures: Doubles,
    iteration_counts: Int64s,
    seeds: Int64s,
    first: int,
    last: int,
) -> None:
    """Cool the candidates from `first` to `last` linearly, from their temperatures to 0."""
    steps, hyperparameters, workspace = annealer.steps, annealer.hyperparameters, annealer.workspace
    size, tile_count = workspace.k * workspace.parameter_width, workspace.tile_count
    for index in range(first, last):
        params, seed, count = candidates + index * size, seeds[index], iteration_counts[index]
        if count:
            copy(initial_kept_weights, workspace.kept_weights, tile_count * WIDTH)
            fill(workspace.assignments, -1.0, tile_count * WIDTH)
            fill(annealer.summaries, 0.0, workspace.k * SUMMARY_WIDTH)
            steps.project_parameters(hyperparameters, workspace, params)
        for iteration in range(count):
            steps.precompute_factors(hyperparameters, workspace, params)
            seed = _sample_assignments(
                annealer, temperatures[index] * (1 - iteration / count), seed
            )
            _summarize_clusters(annealer)
            if annealer.trimmed_weight > 0.0:
                steps.trim_rows(workspace, annealer.trimmed_weight)
            kept = workspace.kept_weights
            steps.accumulate_statistics(hyperparameters, workspace, kept, params, 0, tile_count)
            steps.m_step(hyperparameters, workspace, params, workspace.trial_params, True)
            copy(workspace.trial_params, params, size)
