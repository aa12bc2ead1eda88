"""The sequence of stages: most of the search runs on a subsample, and its end on all rows."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from .._utils.typing import Array
from ..data import TiledData
from ..fit import Fit
from ..models.proposal_kinds import SUBSET_START
from . import config, sampling
from .config import Effort
from .initialization import run_initial_starts
from .local_search import relocate_to_outliers, run_local_search
from .problem import Problem, Start
from .stage import SearchStage


@dataclass(slots=True)
class _Progress:
    """Separate from `Search`, so that the problem can refer to it without a reference cycle."""

    callback: Callable[[float], None] | None
    fraction: float = 0.0

    def report_progress(self) -> None:
        if self.callback is not None:
            self.callback(self.fraction)


class Search:
    """One run on one problem. `progress_callback` may raise to cancel it."""

    def __init__(
        self,
        problem: Problem,
        rng: np.random.Generator,
        progress_callback: Callable[[float], None] | None = None,
    ) -> None:
        self.problem, self.rng, self._progress = problem, rng, _Progress(progress_callback)
        problem.check_cancelled = self._progress.report_progress

    def run(self, effort: Effort, starts: Sequence[Start] = ()) -> Fit:
        """The full search. It never ends below a start of its own model with at most k clusters."""
        problem = self.problem
        warm_starts = [problem.to_params(start) for start in starts]
        min_size = config.ROWS_PER_CLUSTER_AND_COLUMN * problem.k * problem.data.p
        size = max(effort.sample_size, min_size)
        stage = self._make_first_stage(size)
        self._run_restarts(stage, effort, warm_starts)
        start_count, is_second = stage.start_count, True
        samples = []
        if stage.is_approximate:
            samples = self._draw_later_samples(size, stage.elite_set.best.params)
        while samples:
            survivors = stage.select_survivors(samples[0].n)
            is_well_separated = stage.is_well_separated
            del stage  # frees its workspaces before the next are allocated
            stage = self._make_stage(samples.pop(0))
            stage.run_survivors(survivors)
            stage.is_well_separated = is_well_separated
            if not stage.is_approximate:
                is_complete = map(problem.is_complete_start, starts)
                stage.include_starts(list(compress(warm_starts, is_complete)))
            _search_later_stage(stage, effort, is_second)
            is_second = False
            self._progress.fraction += (1 - self._progress.fraction) / 3
        return self._make_fit(stage, start_count)

    def refine(self, starts: Sequence[Start]) -> Fit:
        """The best of the starts, each run to convergence on all rows."""
        stage = self._make_stage(self.problem.distinct)
        stage.run_warm_starts([self.problem.to_params(start) for start in starts])
        return self._make_fit(stage)

    def converge(self, start: Start) -> Fit:
        """EM from one start with k clusters; an empty cluster stays empty."""
        stage = self._make_stage(self.problem.distinct)
        stage.optimize_candidates(self.problem.to_params(start, allow_other_k=False)[None])
        return self._make_fit(stage)

    def preview(self, previous: Fit | None) -> Fit:
        """A few iterations from an earlier fit or from random starts, on a sample of many rows."""
        problem = self.problem
        is_cold = previous is None or np.count_nonzero(previous.weights) != problem.k
        stage = self._make_first_stage(config.COLD_PREVIEW_ROWS if is_cold else config.PREVIEW_ROWS)
        stage.max_iter = config.PREVIEW_ITERATIONS
        if previous is None:
            run_initial_starts(stage, 0)
        else:
            stage.run_warm_starts([problem.to_params(previous)])
        best, sampled = stage.elite_set.best, stage.sample.n if stage.is_approximate else None
        return problem.make_fit(
            problem.sort_clusters(best.params), best.result, runner=stage.runner, sampled=sampled
        )

    def iterate(self, start: Start | None) -> Iterator[Fit]:
        """A start and then each EM iterate from it, with the clusters in the start's order."""
        problem, stage = self.problem, self._make_stage(self.problem.distinct)
        if start is None:
            candidates = stage.make_proposals(np.array([SUBSET_START]))
        else:
            candidates = problem.to_params(start, allow_other_k=False)[None]
        [result] = stage.runner.run(candidates, max_iter=0, project=True)
        for n_iter in range(1, config.MAX_ITER):
            yield problem.make_fit(candidates[0].copy(), result)
            if result.converged:
                return
            [result] = stage.runner.run(candidates, max_iter=1, tol=config.SEARCH_TOL)
            result = result._replace(n_iter=n_iter)

    def _run_restarts(self, stage: SearchStage, effort: Effort, starts: Sequence[Array]) -> None:
        """Run the independent searches on the first sample, and merge their optima into `stage`."""
        max_stalled_rounds, max_iterations = effort.max_stalled_rounds, effort.max_iterations
        kinds: tuple[int, ...] = config.ALL_KINDS
        if stage.is_approximate:
            max_stalled_rounds *= config.SUBSAMPLE_ROUND_FRACTION
            max_iterations, kinds = max_iterations / 2, config.APPROXIMATE_KINDS
        for index in range(effort.restart_count):
            restart = SearchStage(stage.runner, self.rng, stage.is_approximate) if index else stage
            restart.tests_separation &= effort.restart_count == 1  # restarts verify instead
            run_initial_starts(restart, max_iterations)
            restart.run_warm_starts([] if index else starts)
            relocate_to_outliers(restart)
            run_local_search(restart, max_stalled_rounds, max_iterations, kinds)
            if index:
                stage.elite_set.update(restart.elite_set.optima)
                stage.start_count += restart.start_count
            completed = (index + 1) / effort.restart_count
            self._progress.fraction = (0.6 if stage.is_approximate else 0.95) * completed

    def _make_stage(self, sample: TiledData, trimming_margin: float = 0.0) -> SearchStage:
        problem = self.problem
        if sample is problem.distinct:
            return SearchStage(problem.make_runner(sample), self.rng, is_approximate=False)
        fraction = problem.trimmed_weight / problem.data.total_weight
        runner = problem.make_runner(sample, min(fraction + trimming_margin, (1 + fraction) / 2))
        return SearchStage(runner, self.rng, is_approximate=True)

    def _make_first_stage(self, size: int) -> SearchStage:
        rows, alpha = self.problem.distinct, self.problem.alpha
        if rows.n <= config.MIN_SAMPLING_RATIO * size:
            return self._make_stage(rows)
        margin = config.TRIMMING_MARGIN * math.sqrt(alpha * (1 - alpha) / size)
        return self._make_stage(sampling.draw_uniform_sample(rows, size, self.rng), margin)

    def _draw_later_samples(self, first_size: int, params: Array) -> list[TiledData]:
        """Growing subsamples that oversample the rows that `params` fit worst, then all rows."""
        problem, rows = self.problem, self.problem.distinct
        sizes, size = [], config.SECOND_SAMPLE_GROWTH * first_size
        while size <= config.MAX_SAMPLE_FRACTION * rows.n:
            sizes.append(size)
            size *= config.SAMPLE_GROWTH
        if not sizes:
            return [rows]
        fraction = problem.trimmed_weight / problem.data.total_weight
        runner = problem.make_runner(rows, fraction + config.KEPT_TAIL_FRACTION * (1 - fraction))
        runner.evaluate(params)
        kept, scores = runner.workspace.kept_weights, runner.workspace.scores
        del runner  # frees the rest of the workspace
        samples = sampling.draw_stratified_samples(rows, kept, scores, fraction, sizes, self.rng)
        return [*samples, rows]

    def _make_fit(self, stage: SearchStage, start_count: int = 0) -> Fit:
        params, result = stage.converge_best()
        best, *rivals = stage.elite_set.optima
        return self.problem.make_fit(
            self.problem.sort_clusters(params),
            result,
            runner=stage.runner,
            agreement=(best.start_count, start_count),
            rivals=tuple(rival.params for rival in rivals),
        )


def _search_later_stage(stage: SearchStage, effort: Effort, is_second: bool) -> None:
    """The second stage looks for clusters too small for the first. The last adjusts single rows."""
    relocate_to_outliers(stage)
    kinds: tuple[int, ...] = config.MOVE_KINDS if is_second else ()
    budget = effort.restart_count * effort.max_iterations * effort.sample_size / stage.sample.n
    if stage.is_approximate:
        budget /= 2
        if is_second and effort.restart_count == 1:  # a small cluster has enough rows here
            stage.update_separation()
    elif not stage.family.is_mixture or stage.sample.n <= config.LARGE_SAMPLE_ROWS:
        # On more rows a mixture's likelihood is smooth, and a copy would return to its parent.
        kinds += config.COPY_KINDS
        if stage.sample.n <= config.MAX_POLISHED_ROWS:
            budget = max(budget, config.MIN_POLISHING_FRACTION * effort.max_iterations)
    if kinds:
        max_stalled_rounds = config.SUBSAMPLE_ROUND_FRACTION * effort.max_stalled_rounds
        run_local_search(stage, max_stalled_rounds, budget, kinds)
