"""Runs EM on one sample of rows: owns the workspaces, and decides how to use threads."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._native.em import EMOptions, EMResult, run_em, run_em_batch
from .._native.workspace import Workspace, allocate_workspace
from .._utils.threads import parallel_map
from .._utils.typing import Array
from ..data import Standardizer, TiledData
from ..models import Family
from . import config
from .annealing import SUMMARY_WIDTH, Annealer, anneal_batch
from .row_parallel import RowParallelKernels, call_cancellably
from .streaming import StreamingKernels, needs_streaming


class Noise(NamedTuple):
    """The random phase that precedes EM, for each candidate of a batch."""

    seeds: Array
    # The temperatures if there are `annealing_iterations`, and otherwise `run_em`'s perturbations.
    strengths: Array
    annealing_iterations: Array | None = None


class EMRunner:
    def __init__(
        self,
        family: Family,
        standardizer: Standardizer,
        data: TiledData,
        k: int,
        trimmed_weight: float,
        thread_count: int = 1,
        check_cancelled: Callable[[], None] = lambda: None,
    ) -> None:
        self.family, self.standardizer, self.data, self.k = family, standardizer, data, k
        self.trimmed_weight, self.kept_weight = trimmed_weight, data.total_weight - trimmed_weight
        self.iteration_count = 0.0
        self.cost = family.estimate_iteration_cost(k, data.p)
        self.iteration_time = self.cost.fixed + data.n * self.cost.per_row
        self._sizes = family.get_workspace_sizes(k, data.p)
        self._hyperparameters = family.make_hyperparameters(standardizer)
        self._thread_count, self._check_cancelled = thread_count, check_cancelled
        is_streamed, sizes = needs_streaming(self._sizes, data.n, data.p, k), self._sizes
        if is_streamed:
            sizes = sizes._replace(has_responsibilities=False, latent_count=0)
        self.workspace = allocate_workspace(data.rows, k, sizes)
        self.evaluated_params: Array | None = None  # that `workspace` describes, if known
        self._batch_workspaces: dict[int, Workspace] = {}
        # With every row kept in part, the first bounds on the threshold include all rows.
        kept_fraction = 0.5 if trimmed_weight else 1.0
        np.multiply(data.rows.weights, kept_fraction, out=self.workspace.kept_weights)
        self._parallel_steps: RowParallelKernels | None = None
        if is_streamed or self.iteration_time > config.SLOW_ITERATION_TIME:
            # Threads share the rows of an iteration, instead of the candidates of a batch.
            row_time = data.n * self.cost.per_row
            range_count = 2 ** int(math.log2(max(1, 2 * row_time / config.SLOW_ITERATION_TIME)))
            range_count = min(range_count, config.MAX_ROW_RANGES)
            arguments = family, self.workspace, range_count, thread_count, check_cancelled
            self._parallel_steps = (
                StreamingKernels(*arguments, latent_count=self._sizes.latent_count)
                if is_streamed
                else RowParallelKernels(*arguments)
            )
        self._is_cancelled = np.zeros(1, np.int64)
        self._runs_in_thread = self._parallel_steps is None and self._may_converge_slowly()

    def _may_converge_slowly(self) -> bool:
        """Whether a native call may take seconds. Each missing cell of a row adds to its cost."""
        rows, time = self.data.rows, self.iteration_time
        if rows.has_missing_cells:
            time *= max(1.0, np.count_nonzero(np.isnan(rows.tiles)) / self.data.n)
        return self.family.converges_linearly and time > config.CANCELLABLE_ITERATION_TIME

    @property
    def can_anneal(self) -> bool:
        family = self.family
        is_suitable = family.has_density and family.is_determined_by_partition
        return is_suitable and not family.trims_cells and self._parallel_steps is None

    def replace_model(self, family: Family, data: TiledData, k: int) -> EMRunner:
        """A runner that trims the same weight, of `data` with the same row weights."""
        return EMRunner(
            family,
            self.standardizer,
            data,
            k,
            self.trimmed_weight,
            self._thread_count,
            self._check_cancelled,
        )

    def run(
        self,
        candidates: Array,
        *,
        max_iter: int,
        tol: float = 0.0,
        pruning_threshold: float = -math.inf,
        lookahead_iterations: float = 0.0,
        accelerate: bool = False,
        project: bool = False,
        noise: Noise | None = None,
    ) -> list[EMResult]:
        """Optimize a (count, k, width) batch in place; see `EMOptions` and `run_em`.

        After a batch of one candidate, `workspace` describes that candidate.
        """
        count = len(candidates)
        options = EMOptions(
            trimmed_weight=self.trimmed_weight,
            kept_weight=self.kept_weight,
            max_iter=max_iter,
            tol=tol,
            pruning_threshold=pruning_threshold,
            lookahead_iterations=lookahead_iterations,
            accelerate=accelerate,
            project=project,
            is_cancelled=self._is_cancelled,
        )
        if noise is None:
            perturbations, seeds = np.zeros(count), np.zeros(count, np.int64)
        elif noise.annealing_iterations is None:
            perturbations, seeds = noise.strengths, noise.seeds
        else:
            perturbations, seeds = np.zeros(count), noise.seeds
            self._anneal(candidates, noise.strengths, noise.annealing_iterations, seeds)
        results = np.zeros((count, len(EMResult._fields)))
        if count == 1 or self._parallel_steps is not None:
            self.evaluated_params, run = None, self._run_in_sequence
        else:
            run = self._run_in_parallel
        arrays = candidates, perturbations, seeds, results
        if self._runs_in_thread and max_iter > config.TYPICAL_ITERATIONS:
            try:
                call_cancellably(self._check_cancelled, run, lambda: None, options, *arrays)
            except BaseException:
                self._is_cancelled[0] = True
                raise
        else:
            run(self._check_cancelled, options, *arrays)
        self.family.raise_callback_error()
        named_results = [EMResult._make(result) for result in results.tolist()]
        self.iteration_count += sum(1 + result.n_iter for result in named_results)
        return named_results

    def evaluate(self, params: Array) -> EMResult:
        """Run the E-step and trimming, and leave their results in `workspace`."""
        [result] = self.run(params[None], max_iter=0)
        self.evaluated_params = params
        return result

    def _run_in_sequence(
        self, check_cancelled: Callable[[], None], options: EMOptions, *candidate_arrays: Array
    ) -> None:
        check_cancelled()
        steps: Any = self._parallel_steps or self.family.steps
        run = run_em if self._parallel_steps is None else run_em.__wrapped__  # type: ignore[attr-defined]
        for candidate in zip(*candidate_arrays, strict=True):
            run(steps, self._hyperparameters, self.workspace, options, *candidate)

    def _run_in_parallel(
        self, check_cancelled: Callable[[], None], options: EMOptions, *candidate_arrays: Array
    ) -> None:
        def run_range(workspace: Workspace, first: int, last: int) -> None:
            arguments: Any = options, self.workspace.kept_weights, *candidate_arrays, first, last
            run_em_batch(self.family.steps, self._hyperparameters, workspace, *arguments)

        count = len(candidate_arrays[0])
        iteration_count = count * min(options.max_iter + 1, config.TYPICAL_ITERATIONS)
        self._map_candidates(run_range, count, iteration_count, check_cancelled)

    def _anneal(
        self, candidates: Array, temperatures: Array, iteration_counts: Array, seeds: Array
    ) -> None:
        k, p = self.k, self.data.p
        scatter_count = (self.family.count_parameters(k, p) or 0) / k - p - 1

        def anneal_range(workspace: Workspace, first: int, last: int) -> None:
            annealer = Annealer(
                steps=self.family.steps,
                hyperparameters=self._hyperparameters,
                workspace=workspace,
                is_mixture=self._sizes.has_responsibilities,
                trimmed_weight=self.trimmed_weight,
                scatter_fraction=max(0.0, scatter_count / (p * (p + 1) / 2)),
                summaries=np.empty((k, SUMMARY_WIDTH)),
            )
            kept = self.workspace.kept_weights
            anneal_batch(
                annealer, kept, candidates, temperatures, iteration_counts, seeds, first, last
            )

        iteration_count = int(iteration_counts.sum())
        self._map_candidates(anneal_range, len(candidates), iteration_count, self._check_cancelled)
        self.iteration_count += iteration_count

    def _map_candidates(
        self,
        function: Callable[[Workspace, int, int], None],
        count: int,
        iteration_count: int,
        check_cancelled: Callable[[], None],
    ) -> None:
        """Call `function(workspace, first, last)` on ranges of candidates, in threads."""
        time = iteration_count * self.iteration_time
        thread_count = max(1, min(self._thread_count, int(time / config.MIN_TIME_PER_THREAD)))
        min_call_count = 1 if thread_count == 1 else 4 * thread_count  # to balance the load
        call_count = min(count, max(math.ceil(time / config.MAX_TIME_PER_CALL), min_call_count))

        def run_call(call: int, thread: int) -> None:
            if thread == 0:
                check_cancelled()
            if thread not in self._batch_workspaces:
                workspace = allocate_workspace(self.data.rows, self.k, self._sizes)
                self._batch_workspaces[thread] = workspace
            first, last = count * call // call_count, count * (call + 1) // call_count
            function(self._batch_workspaces[thread], first, last)

        if call_count == 1:
            run_call(0, 0)
        else:
            parallel_map(run_call, call_count, thread_count)
