"""The state of the search on one sample of rows, and the operations that change it."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from .._native.em import EMResult
from .._native.simd import WIDTH
from .._native.workspace import Workspace
from .._utils.typing import Array
from ..models.layout import ParameterLayout
from ..models.proposal_kinds import RELOCATE, SPLIT
from ..models.scoring import compute_tiled_posteriors
from . import config
from .elite_set import EliteSet, Optimum
from .moves import POOR_ROW_COUNT, Proposer, make_proposals
from .runner import EMRunner, Noise


class SearchStage:
    """`is_approximate` marks a stage that only supplies starts, such as one on a subsample."""

    def __init__(self, runner: EMRunner, rng: np.random.Generator, is_approximate: bool) -> None:
        self.runner, self.rng, self.is_approximate = runner, rng, is_approximate
        self.family, self.sample, self.k = runner.family, runner.data, runner.k
        self.layout, self.max_iter = self.family.get_layout(self.sample.p), config.MAX_ITER
        is_soft, n = self.family.converges_linearly, self.sample.n
        resolution = config.SOFT_RESOLUTION if is_soft else config.HARD_RESOLUTION
        self.elite_set = EliteSet(config.ELITE_CAPACITY, runner.kept_weight * resolution)
        self.start_count = 0
        self.is_well_separated = False
        # Whether a call that saves some iterations takes longer than they do.
        self.is_overhead_bound = runner.iteration_time < config.NEGLIGIBLE_ITERATION_TIME
        self.tests_separation = not self.is_overhead_bound
        self._tested_params: Array | None = None
        self._mean_weight = self.sample.total_weight / n
        self.min_improvement = self.elite_set.resolution
        if is_approximate or n >= config.MEDIUM_SAMPLE_ROWS:
            noise = config.SIGNIFICANT_IMPROVEMENT * math.sqrt(self.k * self.layout.width)
            self.min_improvement = max(self.min_improvement, noise * self._mean_weight)
        self.large_improvement = max(
            self.min_improvement, config.LARGE_IMPROVEMENT * self._mean_weight
        )
        self._accelerate = is_soft or n > config.MIN_ROWS_TO_ACCELERATE
        self._tol = config.SEARCH_TOL if self._accelerate else 0.0
        if is_approximate:
            self._tol = config.APPROXIMATE_TOL * self.min_improvement / runner.kept_weight
        elif n > config.LARGE_SAMPLE_ROWS and not is_soft:
            self._tol = config.LARGE_SAMPLE_HARD_TOL

    def evaluate(self, params: Array) -> Workspace:
        """The runner's workspace, with the scores, assignments and kept weights of `params`."""
        if self.runner.evaluated_params is not params:
            self.runner.evaluate(params)
        return self.runner.workspace

    @cached_property
    def _proposer(self) -> Proposer:
        state = self.rng.bit_generator.random_raw(1 + POOR_ROW_COUNT).view(np.int64)
        return Proposer(
            workspace=self.runner.workspace,
            tiles=self.sample.filled_tiles,
            scatter_size=self.layout.scatter_size,
            sampling_indices=self.sample.sampling_indices,
            sampling_count=len(self.sample.sampling_indices),
            random_state=state,
            poor_rows=state[1:],
            scratch=np.empty(max(2 * self.sample.p, WIDTH)),
        )

    def make_proposals(self, kinds: Array, parent: Array | None = None) -> Array:
        """A (count, k, width) batch of starts, or of moves from `parent`."""
        if parent is None:
            candidates = np.zeros((len(kinds), self.k, self.layout.width))
        else:
            self.evaluate(parent)
            candidates = parent[None].repeat(len(kinds), axis=0)
        make_proposals(self._proposer, candidates, kinds, len(kinds))
        self.family.randomize_proposals(candidates, kinds, self.rng, self.sample)
        return candidates

    def optimize_candidates(
        self,
        candidates: Array,
        start_counts: Sequence[int] | None = None,
        *,
        noise: Noise | None = None,
        is_lookahead_short: bool = False,
        project: bool = True,
        max_iter: int = config.MAX_ITER,
    ) -> list[EMResult]:
        """Run EM with pruning, and add the results to the elite set.

        `start_counts` holds the number of independent starts that each candidate represents.
        """
        lookahead = config.LOOKAHEAD_ITERATIONS
        if is_lookahead_short:
            lookahead = config.SHORT_LOOKAHEAD_ITERATIONS
        if self.family.converges_linearly:
            lookahead *= config.SOFT_LOOKAHEAD_FACTOR
        margin = config.PRUNING_MARGIN * self._mean_weight
        results = self.runner.run(
            candidates,
            noise=noise,
            max_iter=min(max_iter, self.max_iter),
            tol=self._tol,
            pruning_threshold=self.elite_set.best_log_likelihood - margin,
            lookahead_iterations=lookahead,
            accelerate=self._accelerate,
            project=project,
        )
        start_counts = start_counts or [0] * len(results)
        optima = list(map(Optimum, candidates, results, start_counts, strict=True))
        self.elite_set.update(optima)
        if len(optima) == 1:
            self.runner.evaluated_params = optima[0].params
        return results

    def sort_candidates(self, candidates: Array) -> Array:
        """Best first after a few iterations, so that the first sets a high pruning threshold."""
        if len(candidates) == 1:
            return candidates
        results = self.runner.run(candidates, max_iter=config.RANKING_ITERATIONS, project=True)
        return candidates[np.argsort([-result.log_likelihood for result in results])]

    def update_separation(self) -> None:
        """Test whether the rows form exactly k well-separated groups, which the best fit has found.

        With more groups than clusters, many fits are separated, and the search has to compare them.
        """
        params = self.elite_set.best.params
        if self.is_well_separated or not self.tests_separation or params is self._tested_params:
            return
        self._tested_params = params
        if self.has_separated_clusters():
            runner = self.runner.replace_model(self.family, self.sample, self.k + 1)
            larger = SearchStage(runner, self.rng, is_approximate=True)
            larger.max_iter = config.EXTRA_CLUSTER_ITERATIONS
            kinds, [parent] = np.array(config.EXTRA_CLUSTER_KINDS), larger._pad_clusters(params)
            larger.optimize_candidates(larger.make_proposals(kinds, parent))
            self.is_well_separated = not larger.has_separated_clusters()

    def has_separated_clusters(
        self, min_rows_per_dimension: float = config.MIN_ROWS_PER_DIMENSION
    ) -> bool:
        """Whether each cluster of the best fit has enough rows, and few uncertain ones."""
        params, family, sample = self.elite_set.best.params, self.family, self.sample
        if not family.is_determined_by_partition or self.k == 1:
            return False
        if not self.layout.scatter_size:  # a location alone needs few rows at any p
            min_rows_per_dimension *= 2 / (sample.p + 1)
        if params[:, 0].min() * sample.n <= min_rows_per_dimension * (sample.p + 1):
            return False
        workspace, standardizer = self.evaluate(params), self.runner.standardizer
        kept = workspace.kept_weights
        variance = family.estimate_variance(workspace.scores, kept, standardizer)
        _, largest = compute_tiled_posteriors(family, standardizer, params, variance, sample.rows)
        labels = workspace.assignments.astype(np.intp)
        misassigned = np.bincount(labels, kept * (1 - largest), self.k) / self.runner.kept_weight
        return bool((misassigned < config.MAX_MISASSIGNED_FRACTION * params[:, 0]).all())

    def run_warm_starts(self, starts: Sequence[Array]) -> None:
        """Optimize given parameters, after dropping or adding clusters to have k of them."""
        k = self.k
        for start in starts:
            params = start[start[:, 0] > 0]
            if len(params) > k:
                # Drop each of the k + 1 largest clusters in turn, and then the smallest ones.
                by_size = np.argsort(-params[:, 0], kind="stable")
                candidates = params[np.array([np.delete(by_size, j)[:k] for j in range(k + 1)])]
            else:
                candidates = self._pad_clusters(params)
            # A separate elite set, so that a better fit does not prune a start that lacks clusters.
            stage = SearchStage(self.runner, self.rng, self.is_approximate)
            stage.max_iter = self.max_iter
            candidates = stage.sort_candidates(candidates)
            for batch in filter(len, (candidates[:1], candidates[1:])):
                stage.optimize_candidates(batch)
            for _ in range(k - len(params)):
                kinds = np.array([RELOCATE, SPLIT] * 3)
                stage.optimize_candidates(stage.make_proposals(kinds, stage.elite_set.best.params))
            self.elite_set.update(stage.elite_set.optima)

    def include_starts(self, starts: Sequence[Array]) -> None:
        """Ensure that the best fit is no worse than any start with at most k clusters."""
        for start in starts:
            if np.count_nonzero(start[:, 0]) <= self.k:
                self.optimize_candidates(self._pad_clusters(start[start[:, 0] > 0]))

    def _pad_clusters(self, params: Array) -> Array:
        """A batch of one candidate, padded to k clusters with empty ones."""
        candidates = params[np.arange(self.k) % len(params)][None]
        candidates[0, len(params) :, 0] = 0.0
        return candidates

    def select_survivors(self, row_count: int) -> list[Optimum]:
        """The best optimum, and those that may overtake it on a sample of `row_count` rows."""
        is_large = row_count > config.LARGE_SAMPLE_ROWS
        margin = (
            config.LARGE_SAMPLE_RIVAL_STANDARD_ERRORS if is_large else config.RIVAL_STANDARD_ERRORS
        )
        margin *= self.runner.kept_weight / math.sqrt(self.sample.n)
        survivors = [self.elite_set.best]
        for rival in self.elite_set.optima[1:]:
            if rival.log_likelihood > self.elite_set.best_log_likelihood - margin and not any(
                _have_same_clusters(rival.params, other.params, self.layout) for other in survivors
            ):
                survivors.append(rival)
        return survivors[:2] if is_large else survivors

    def run_survivors(self, survivors: list[Optimum]) -> None:
        """Optimize an earlier stage's optima. The best runs first, to prune the others."""
        for batch in filter(None, (survivors[:1], survivors[1:])):
            candidates = np.array([optimum.params for optimum in batch])
            self.optimize_candidates(
                candidates, [optimum.start_count for optimum in batch], project=False
            )

    def converge_best(self) -> tuple[Array, EMResult]:
        """The best parameters, converged to the final tolerance."""
        candidates, result = self.elite_set.best.params[None].copy(), self.elite_set.best.result
        if result.converged and not self._accelerate:
            return candidates[0], result
        is_small = self.sample.n < config.MEDIUM_SAMPLE_ROWS
        is_capped = self.sample.n > config.LARGE_SAMPLE_ROWS and result.converged
        [final] = self.runner.run(
            candidates,
            max_iter=config.LARGE_SAMPLE_FINAL_ITERATIONS if is_capped else config.MAX_ITER,
            tol=config.SMALL_SAMPLE_FINAL_TOL if is_small else config.FINAL_TOL,
            accelerate=True,
        )
        n_iter, converged = result.n_iter + final.n_iter, final.converged or is_capped
        return candidates[0], final._replace(n_iter=n_iter, converged=converged)


def _have_same_clusters(first: Array, second: Array, layout: ParameterLayout) -> bool:
    """Whether two fits differ only by rows at the clusters' boundaries."""
    locations = layout.get_positions(first)
    distances = cdist(locations, layout.get_positions(second))
    matches, spacings = distances.argmin(axis=1), cdist(locations, locations)
    np.fill_diagonal(spacings, np.inf)
    is_near = distances.min(axis=1) <= config.MAX_RELATIVE_SHIFT * spacings.min(axis=1)
    is_similar = np.abs(first[:, 0] - second[matches, 0]) <= config.MAX_RELATIVE_SHIFT * first[:, 0]
    return bool((is_near & is_similar).all())
