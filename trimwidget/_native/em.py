"""The one EM loop: E-step, trimming and M-step, until the objective stops increasing."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from .abi import Doubles, Int64s, Opaque, Struct
from .jit import kernel
from .linalg import copy
from .objective import keep_log_likelihood, sum_kept_scores
from .simd import WIDTH, exp, load, store
from .trimming import trim_rows
from .workspace import Workspace


class Steps(Struct):
    """The kernels of a model and of its trimming rule.

    The first argument is the model's struct of hyperparameters. A pair of integers is a range of
    tiles. A cluster's parameters start with its weight and its location.
    """

    # (params): replace any parameters by valid ones.
    project_parameters: Callable[[Opaque, Workspace, Doubles], None]
    # (params): fill `factors`.
    precompute_factors: Callable[[Opaque, Workspace, Doubles], None]
    # Only if the workspace `trims_cells`: fill `cell_gains`, then `min_cell_gains`, and then
    # `tiles` and `score_offsets`.
    compute_cell_gains: Callable[[Opaque, Workspace, int, int], None]
    limit_trimmed_cells: Callable[[Opaque, Workspace], None]
    mask_trimmed_cells: Callable[[Opaque, Workspace], None]
    # Fill `scores`, `assignments`, `responsibilities` and `latents`.
    e_step: Callable[[Opaque, Workspace, int, int], None]
    # (trimmed_weight): fill `kept_weights`.
    trim_rows: Callable[[Workspace, float], None]
    # Return the tiles' contribution to the objective. Higher is better.
    reduce_objective: Callable[[Opaque, Workspace, int, int], float]
    # (objective, kept_weight): map the objective monotonically to the scale of a log-likelihood.
    to_log_likelihood: Callable[[float, float], float]
    # (row_weights, params): fill `statistics`, which are additive over ranges of tiles.
    accumulate_statistics: Callable[[Opaque, Workspace, Doubles, Doubles, int, int], None]
    # (params, new_params, is_perturbed): return whether the constraint binds.
    m_step: Callable[[Opaque, Workspace, Doubles, Doubles, bool], bool]


@cache
def make_steps(**kernels: Any) -> Steps:
    """By default, rows are trimmed and cells are not, and the objective is a log-likelihood."""
    defaults: dict[str, Any] = {
        "compute_cell_gains": None,
        "limit_trimmed_cells": None,
        "mask_trimmed_cells": None,
        "trim_rows": trim_rows,
        "reduce_objective": sum_kept_scores,
        "to_log_likelihood": keep_log_likelihood,
    }
    return Steps(**defaults | kernels)


class EMOptions(Struct):
    trimmed_weight: float
    kept_weight: float
    max_iter: int
    tol: float  # on the improvement per unit of kept weight
    # Prune a candidate if log_likelihood + lookahead_iterations * improvement < pruning_threshold.
    pruning_threshold: float
    lookahead_iterations: float
    accelerate: bool  # use SQUAREM
    project: bool  # the initial parameters may be invalid
    is_cancelled: Int64s  # (1,); another thread sets it to end the loop


class EMResult(NamedTuple):
    log_likelihood: float  # from `to_log_likelihood`
    objective: float  # from `reduce_objective`
    n_iter: float
    converged: float
    binds: float


_RESULT_SIZE = len(EMResult._fields)
_LOG_LIKELIHOOD, _OBJECTIVE, _N_ITER, _CONVERGED, _BINDS = range(_RESULT_SIZE)

_NOISE_SIZE = 4096
_NOISE = np.random.default_rng(0).standard_normal(_NOISE_SIZE + WIDTH)
# The perturbation's strength decays by this factor each iteration, and ends below the minimum.
_PERTURBATION_DECAY, _MIN_PERTURBATION = 0.7, 0.5
# SQUAREM's bound on the step length starts at this value, and grows or shrinks by this factor.
_STEP_LENGTH_FACTOR = 4.0
_MAX_BACKTRACKS = 12
# Changes of the log-likelihood per unit of kept weight that are due to rounding.
_DECREASE_TOLERANCE, _FIXED_POINT_TOLERANCE = 1e-13, 1e-14


@kernel
def perturb_weights(workspace: Workspace, strength: float, seed: int) -> None:
    """Multiply the kept weights by log-normal noise, so that EM can leave a shallow optimum."""
    for row in range(0, workspace.tile_count * WIDTH, WIDTH):
        seed = (seed * 1103515245 + 12345) & 0x7FFFFFFF
        factor = exp(load(_NOISE, (seed >> 12) & (_NOISE_SIZE - 1)) * strength)
        store(workspace.perturbed_weights, row, load(workspace.kept_weights, row) * factor)


@kernel
def extrapolate(workspace: Workspace, params: Doubles, max_step_length: float) -> float:
    """Apply SQUAREM (Varadhan and Roland 2008) to `trial_params`, and return the step length.

    The three iterates are `previous_params`, `params` and `trial_params`, which is saved as
    `unextrapolated_params`. A step length of 1 leaves it unchanged.
    """
    previous, trial = workspace.previous_params, workspace.trial_params
    size = workspace.k * workspace.parameter_width
    copy(trial, workspace.unextrapolated_params, size)
    r_norm_sq = v_norm_sq = 1e-300
    for i in range(size):
        r = params[i] - previous[i]
        v = trial[i] - params[i] - r
        r_norm_sq += r * r
        v_norm_sq += v * v
    step_length = min(math.sqrt(r_norm_sq / v_norm_sq), max_step_length)
    if not step_length > 1.0:
        return 1.0
    for i in range(size):
        r = params[i] - previous[i]
        v = trial[i] - params[i] - r
        trial[i] = previous[i] + step_length * (2.0 * r + step_length * v)
    for i in range(0, size, workspace.parameter_width):  # extrapolation must not empty a cluster
        trial[i] = max(trial[i], 0.1 * workspace.unextrapolated_params[i])
    return step_length


@kernel
def halve_step(params: Doubles, trial: Doubles, size: int) -> None:
    for i in range(size):
        trial[i] += 0.5 * (params[i] - trial[i])


@kernel
def run_em(
    steps: Steps,
    hyperparameters: Opaque,
    workspace: Workspace,
    options: EMOptions,
    params: Doubles,
    perturbation: float,
    seed: int,
    result: Doubles,
) -> None:
    """Optimize `params` in place, and leave `workspace` describing them.

    The first iterations use perturbed row weights if `perturbation` > 0. The function also runs
    uncompiled, with steps that use threads, so it does no pointer arithmetic.
    """
    tile_count, size = workspace.tile_count, workspace.k * workspace.parameter_width
    trial, kept_weight = workspace.trial_params, options.kept_weight
    if options.project:
        steps.project_parameters(hyperparameters, workspace, params)
    copy(params, trial, size)
    log_likelihood = cycle_log_likelihood = -math.inf
    max_step_length, n_iter, phase, backtrack_count = _STEP_LENGTH_FACTOR, 0, 0, 0
    is_extrapolated = converged = False
    while True:
        steps.precompute_factors(hyperparameters, workspace, trial)
        if workspace.trims_cells:
            steps.compute_cell_gains(hyperparameters, workspace, 0, tile_count)
            steps.limit_trimmed_cells(hyperparameters, workspace)
            steps.mask_trimmed_cells(hyperparameters, workspace)
        steps.e_step(hyperparameters, workspace, 0, tile_count)
        if options.trimmed_weight > 0.0:
            steps.trim_rows(workspace, options.trimmed_weight)
        objective = steps.reduce_objective(hyperparameters, workspace, 0, tile_count)
        trial_log_likelihood = steps.to_log_likelihood(objective, kept_weight)

        if is_extrapolated and not trial_log_likelihood >= log_likelihood:
            copy(workspace.unextrapolated_params, trial, size)
            max_step_length = max(_STEP_LENGTH_FACTOR, max_step_length / _STEP_LENGTH_FACTOR)
            is_extrapolated = False
            continue
        is_accepted = trial_log_likelihood >= log_likelihood - _DECREASE_TOLERANCE * kept_weight
        if not is_accepted and backtrack_count < _MAX_BACKTRACKS:
            backtrack_count += 1
            if backtrack_count < _MAX_BACKTRACKS:
                halve_step(params, trial, size)
                steps.project_parameters(hyperparameters, workspace, trial)
            else:
                copy(params, trial, size)
            continue

        copy(trial, params, size)
        improvement = trial_log_likelihood - log_likelihood
        log_likelihood, backtrack_count = trial_log_likelihood, 0
        result[_LOG_LIKELIHOOD] = -math.inf if math.isnan(log_likelihood) else log_likelihood
        result[_OBJECTIVE] = objective
        converged = not is_extrapolated and not improvement > _FIXED_POINT_TOLERANCE * kept_weight
        if phase == 0:  # a SQUAREM cycle, or a plain iteration, has ended
            improvement = log_likelihood - cycle_log_likelihood
            cycle_log_likelihood = log_likelihood
            converged = converged or not improvement > options.tol * kept_weight
            projected = log_likelihood + options.lookahead_iterations * improvement
            if projected < options.pruning_threshold:
                break
        if converged or n_iter >= options.max_iter or options.is_cancelled[0]:
            break

        n_iter += 1
        is_perturbed, is_extrapolated = perturbation > 0.0, False
        if is_perturbed:
            perturb_weights(workspace, perturbation, seed + 7919 * n_iter)
        row_weights = workspace.perturbed_weights if is_perturbed else workspace.kept_weights
        steps.accumulate_statistics(hyperparameters, workspace, row_weights, params, 0, tile_count)
        result[_BINDS] = steps.m_step(hyperparameters, workspace, params, trial, is_perturbed)
        if is_perturbed:
            perturbation *= _PERTURBATION_DECAY if perturbation > _MIN_PERTURBATION else 0.0
            log_likelihood = cycle_log_likelihood = -math.inf
        elif options.accelerate:
            phase = (phase + 1) % 3
            if phase == 1:
                copy(params, workspace.previous_params, size)
            elif phase == 2:
                step_length = extrapolate(workspace, params, max_step_length)
                is_extrapolated = step_length > 1.0
                if step_length == max_step_length:
                    max_step_length *= _STEP_LENGTH_FACTOR
                if is_extrapolated:
                    steps.project_parameters(hyperparameters, workspace, trial)
    result[_N_ITER], result[_CONVERGED] = n_iter, converged


@kernel
def run_em_batch(
    steps: Steps,
    hyperparameters: Opaque,
    workspace: Workspace,
    options: EMOptions,
    initial_kept_weights: Doubles,
    candidates: Doubles,
    perturbations: Doubles,
    seeds: Int64s,
    results: Doubles,
    first: int,
    last: int,
) -> None:
    """`run_em` for the candidates from `first` to `last`.

    Each starts from `initial_kept_weights`, so that its rounding errors do not depend on which
    candidate the same thread ran before.
    """
    for index in range(first, last):
        copy(initial_kept_weights, workspace.kept_weights, workspace.tile_count * WIDTH)
        params = candidates + index * workspace.k * workspace.parameter_width
        result = results + index * _RESULT_SIZE
        perturbation, seed = perturbations[index], seeds[index]
        run_em(steps, hyperparameters, workspace, options, params, perturbation, seed, result)
