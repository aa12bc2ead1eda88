"""Rounds of proposals from a stage's best fit."""

import math

import numpy as np

from .._utils.typing import Array
from ..models.proposal_kinds import COPY, RELOCATE_TO_WORST
from . import config
from .runner import Noise
from .stage import SearchStage
from .stopping import StoppingRule


def get_iteration_budget(stage: SearchStage, max_iterations: float) -> float:
    """An effort's `max_iterations`, adjusted to k, the model and the cost of an iteration."""
    family, (min_k, max_k) = stage.family, config.BUDGET_CLUSTER_RANGE
    factor = (min(max(stage.k, min_k), max_k) / min_k) ** 2 * (1 + family.converges_linearly)
    cost = family.estimate_iteration_cost(stage.k, config.BUDGET_COLUMNS)
    max_time = cost.fixed + max(stage.sample.n, config.MEDIUM_SAMPLE_ROWS) * cost.per_row
    max_factor = max_time / stage.runner.iteration_time
    if not stage.layout.scatter_size:  # iterations cost only O(p)
        max_factor = max(max_factor, 1.0)
    return max_iterations * family.search_budget_factor * min(factor, max_factor)


def run_local_search(
    stage: SearchStage, max_stalled_rounds: float, max_iterations: float, kinds: tuple[int, ...]
) -> None:
    """Run rounds of proposals of these `kinds`, until the stopping rule or the budget ends them."""
    runner, has_starts = stage.runner, kinds[0] in config.START_KINDS
    iteration_limit = runner.iteration_count + get_iteration_budget(stage, max_iterations)
    max_stalled_rounds *= stage.family.search_budget_factor
    threshold = config.REDISCOVERY_THRESHOLD * max_stalled_rounds * math.sqrt(stage.k)
    threshold *= max(1.0, config.REDISCOVERY_ROWS_PER_CLUSTER * stage.k / stage.sample.n)
    rule = StoppingRule(max_stalled_rounds, threshold, stage.elite_set.best.start_count)
    while not rule.is_met:
        budget = iteration_limit - runner.iteration_count
        if budget < config.ITERATIONS_PER_PROPOSAL:
            return
        if has_starts:
            stage.update_separation()
        if stage.is_well_separated:
            is_deferred = has_starts and stage.is_approximate  # to the next stage
            if not runner.trimmed_weight or is_deferred or rule.stalled_round_count:
                return
            budget *= config.SEPARATED_BUDGET_FRACTION
        round_kinds = _choose_kinds(stage, kinds, int(budget / config.ITERATIONS_PER_PROPOSAL))
        if not len(round_kinds):
            return
        first_iteration, previous = runner.iteration_count, stage.elite_set.best_log_likelihood
        _run_round(stage, round_kinds, rule, budget)
        improvement = stage.elite_set.best_log_likelihood - previous
        if rule.round_count > 1 and improvement > stage.large_improvement:
            iteration_limit += runner.iteration_count - first_iteration


def _choose_kinds(stage: SearchStage, kinds: tuple[int, ...], max_count: int) -> Array:
    move_count = 1 + stage.k // config.CLUSTERS_PER_REPEAT
    if stage.is_well_separated:
        kinds, move_count = tuple(kind for kind in config.SEPARATED_KINDS if kind in kinds), 1
    counts = [move_count * (stage.k > 1) if kind in config.MOVE_KINDS else 1 for kind in kinds]
    chosen = np.array(kinds).repeat(counts)
    return chosen if len(chosen) <= max_count else stage.rng.permutation(chosen)[:max_count]


def _run_round(stage: SearchStage, kinds: Array, rule: StoppingRule, budget: float) -> None:
    elite_set, previous = stage.elite_set, stage.elite_set.best_log_likelihood
    is_start = [kind in config.START_KINDS for kind in kinds.tolist()]
    results = stage.optimize_candidates(
        stage.make_proposals(kinds, elite_set.best.params),
        is_start,
        noise=_draw_noise(stage, kinds, rule.round_count),
        is_lookahead_short=stage.is_well_separated,
        max_iter=int(2 * budget / len(kinds)),  # most candidates use half of their budget
    )
    stage.start_count += sum(is_start)
    threshold = elite_set.best_log_likelihood - stage.min_improvement
    rediscovery_weight = sum(
        config.REDISCOVERY_WEIGHTS[kind]
        for kind, result in zip(kinds.tolist(), results, strict=True)
        if result.log_likelihood >= threshold
    )
    is_improved = previous < threshold
    rule.record_round(is_improved, rediscovery_weight)
    stage.is_well_separated &= not is_improved


def _draw_noise(stage: SearchStage, kinds: Array, round_index: int) -> Noise:
    uniform, is_copy = stage.rng.random(len(kinds)), kinds == COPY
    seeds = (uniform * 2**30).astype(np.int64)
    if not stage.runner.can_anneal:
        low, high = config.COPY_PERTURBATIONS
        move_noise = config.MOVE_PERTURBATION * (uniform < config.PERTURBED_MOVE_FRACTION)
        return Noise(seeds, np.where(is_copy, low * (high / low) ** uniform, move_noise))
    low, high = config.COPY_TEMPERATURES
    temperatures = np.where(is_copy, low * (high / low) ** uniform, config.MOVE_TEMPERATURE)
    cooling = config.COOLING_ITERATIONS[min(round_index, len(config.COOLING_ITERATIONS) - 1)]
    counts = temperatures * np.where(is_copy, cooling, cooling * config.MOVE_COOLING_FRACTION)
    # The first two iterations measure the clusters' mean scores, which the influences need.
    return Noise(seeds, temperatures, 2 + counts.astype(np.int64))


def relocate_to_outliers(stage: SearchStage) -> None:
    """Move clusters to kept rows that the best fit cannot explain, while that improves it.

    No budget applies, since a missed group costs far more than an ordinary local optimum.
    """
    elite_set, kinds = stage.elite_set, np.full(config.RELOCATION_ATTEMPTS, RELOCATE_TO_WORST)
    for _ in range(stage.k - 1):
        if not _has_kept_outlier(stage):
            return
        previous = elite_set.best_log_likelihood
        moves = stage.make_proposals(kinds, elite_set.best.params)
        stage.optimize_candidates(moves, is_lookahead_short=True)
        if elite_set.best_log_likelihood <= previous + stage.min_improvement:
            return
        stage.is_well_separated = False


def _has_kept_outlier(stage: SearchStage) -> bool:
    """Whether the worst kept row is beyond the χ² tail bound of Laurent and Massart (2000)."""
    family, standardizer = stage.family, stage.runner.standardizer
    workspace = stage.evaluate(stage.elite_set.best.params)
    scores, kept = workspace.scores, workspace.kept_weights
    variance = family.estimate_variance(scores, kept, standardizer)
    scale, _ = family.get_log_density_map(standardizer, variance)
    mean_score = np.einsum("i,i", scores, kept) / stage.runner.kept_weight
    deficit = scale * (mean_score - scores.min(where=kept > 0, initial=np.inf))
    exponent = math.log(stage.sample.n / config.OUTLIER_SIGNIFICANCE)
    return bool(
        deficit
        > math.sqrt((stage.sample.p + stage.sample.rows.codes.shape[1]) * exponent) + exponent
    )
