"""A criterion map for large data, which spends its iterations on the cells that can be best.

The search runs on a subsample. Every cell is then fitted to all rows, the most promising first,
and stops once its rate of improvement shows that it will stay behind the best one.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._native.em import EMResult
from .._utils.typing import Array
from ..data import Data
from ..diagnostics import Solution
from ..diagnostics.partitions import find_changed_rows
from ..inputs import ProgressCallback, clone_with, make_fit_callback
from ..models.likelihood import compute_bic
from ..models.scoring import get_unit_offsets
from ..search import Problem
from .grid import GridIndex, GridSolver, get_neighbours

_MIN_SAMPLE_SIZE = 1000
_ROWS_PER_CLUSTER_AND_COLUMN = 50
_MIN_REDUCTION = 40  # with fewer rows per sampled row, every cell searches the full data
_EXTREME_ROW_FRACTION = 0.1  # of the sample
_SAMPLE_TIME_FRACTION = 0.4
_C_AXIS = 2  # of an index (structure, k, c, estimator)

_TOLERANCE = 0.05  # in the log-likelihood, for one SQUAREM cycle
_ACCELERATION = 6  # a cycle gains about as much as this many plain iterations
# A cell stops if this many times its last improvement leaves its BIC this far above the best.
_LOOKAHEAD_CYCLES, _BIC_MARGIN = 50.0, 10.0
# Plain iterations come first, since SQUAREM tests for convergence only at every third one.
_PLAIN_ITERATIONS, _MAX_ITERATIONS = 4, 300
# Two fits of the subsample that differ on fewer rows lead to the same fit of all rows.
_MAX_CHANGED_FRACTION = 0.05


def make_grid_solver(
    models: Mapping[GridIndex, Any],
    data: Data,
    progress_callback: ProgressCallback = None,
    known: Sequence[Solution] = (),
) -> GridSolver:
    """A subsampling solver if the data is large and the effort is at most the default."""
    max_k = max(model.n_clusters for model in models.values())
    sample_size = max(_MIN_SAMPLE_SIZE, _ROWS_PER_CLUSTER_AND_COLUMN * max_k * data.p)
    effort = next(iter(models.values())).effort
    if data.n < _MIN_REDUCTION * sample_size or effort not in ("quick", "normal"):
        return GridSolver(models, data, progress_callback, known)
    return SubsampledGridSolver(models, data, sample_size, progress_callback, known)


class SubsampledGridSolver(GridSolver):
    """For the grid of `criterion_map`, whose indices are (structure, k, c, estimator)."""

    def __init__(
        self,
        models: Mapping[GridIndex, Any],
        data: Data,
        sample_size: int,
        progress_callback: ProgressCallback = None,
        known: Sequence[Solution] = (),
    ) -> None:
        super().__init__(models, data, progress_callback, known)
        self._sample = draw_subsample(data, sample_size)
        self._sample_solutions: dict[GridIndex, Solution] = {}
        self._best_bics: dict[type, float] = {}  # by estimator

    def solve(self) -> dict[GridIndex, Solution]:
        self._solve_sample()
        sampled = self._sample_solutions
        step = (1 - self.progress) / (len(self.models) + 1)
        for index in sorted(
            sampled, key=lambda index: sampled[index].compute_criterion(self._sample)
        ):
            self._solve_cell(index, step)
        unsampled: dict[GridIndex, list[Solution]] = {
            index: [] for index in self.models if index not in sampled
        }
        self.run_cells(unsampled, step * len(unsampled), search=True)
        if not self.solutions:
            raise next(iter(self.errors.values()))
        converged: set[GridIndex] = set()
        while best := self._find_best_cells() - converged:
            converged |= best
            starts = {index: [self.solutions[index]] for index in sorted(best)}
            self.run_cells(starts, 0.0, search=False)
        return self.finish()

    def _solve_sample(self) -> None:
        """Search at the lowest and the highest c, and start the other cells from those fits."""
        solutions, last = self._sample_solutions, max(index[_C_AXIS] for index in self.models)
        ends = [index for index in self.models if index[_C_AXIS] in (0, last)]
        fit_callback = make_fit_callback(self.progress_callback, lambda: self.progress)
        for index in sorted(ends):
            model = clone_with(self.models[index], effort="quick")
            starts = [solutions[other] for other in get_neighbours(index) if other in solutions]
            try:
                fit = model.solve(self._sample, [one.parameters for one in starts], fit_callback)
            except ValueError:  # all rows may be enough for this cell
                continue
            solutions[index] = Solution.from_fit(model, fit, self._sample)
            self.progress += _SAMPLE_TIME_FRACTION / len(ends)
        for index in sorted(self.models.keys() - ends):
            others = _replace_c(index, index[_C_AXIS] - 1), _replace_c(index, last)
            if starts := [solutions[other] for other in others if other in solutions]:
                solutions[index] = self._run_em(index, self._sample, starts)

    def _solve_cell(self, index: GridIndex, progress_step: float) -> None:
        model, sampled = self.models[index], self._sample_solutions[index]
        start, is_converged = self._choose_warm_start(index)
        known = self.get_known_solutions(index)
        try:
            if is_converged and not known:
                result = replace(start, model=model, n_parameters=sampled.n_parameters)
            else:
                result = self._run_em(index, self.data, [start, *known])
        except ValueError as error:
            self.record_result(index, error.with_traceback(None), progress_step)
        else:
            # Pruning compares what EM maximizes, which has no Jacobian.
            bic = replace(result, log_likelihood=result.signed_objective).compute_criterion(
                self.data
            )
            self._best_bics[type(model)] = min(bic, self._best_bics.get(type(model), bic))
            self.record_result(index, result, progress_step)

    def _choose_warm_start(self, index: GridIndex) -> tuple[Solution, bool]:
        """A neighbour's fit of all rows if the subsample allows, and whether it needs no EM."""
        start, lower = self._sample_solutions[index], _replace_c(index, index[_C_AXIS] - 1)
        # A gain below this on the subsample is within what overfitting alone produces.
        min_gain = (start.n_parameters or 0) / 2
        if (
            lower in self.solutions
            and start.signed_objective - self._sample_solutions[lower].signed_objective < min_gain
        ):
            return self.solutions[lower], not self.solutions[lower].binds
        for other in get_neighbours(index):
            if other in self.solutions and other[:_C_AXIS] == index[:_C_AXIS]:
                is_changed = find_changed_rows(start.labels, self._sample_solutions[other].labels)
                if is_changed.mean() < _MAX_CHANGED_FRACTION:
                    return self.solutions[other], False
        return start, False

    def _run_em(self, index: GridIndex, data: Data, starts: list[Solution]) -> Solution:
        """The best of the starts, each run until it converges or, on all rows, falls behind."""
        model, parameters = self.models[index], [start.parameters for start in starts]
        fit_callback = make_fit_callback(self.progress_callback, lambda: self.progress)
        problem = model._make_search(data, parameters, fit_callback).problem
        runner, threshold = problem.make_runner(problem.distinct), -math.inf
        if data is self.data and type(model) in self._best_bics:
            threshold = _convert_bic(self._best_bics[type(model)] + _BIC_MARGIN, problem)

        def run(batch: Array, accelerate: bool) -> EMResult:
            gain_ratio = 1 if accelerate else _ACCELERATION
            return runner.run(
                batch,
                max_iter=_MAX_ITERATIONS if accelerate else _PLAIN_ITERATIONS,
                tol=_TOLERANCE / (gain_ratio * runner.kept_weight * data.rows_per_weight),
                pruning_threshold=threshold,
                lookahead_iterations=_LOOKAHEAD_CYCLES * gain_ratio,
                accelerate=accelerate,
                project=True,
            )[0]

        optima = []
        for start in parameters:
            batch = problem.to_params(start)[None]
            result = run(batch, accelerate=False)
            if result.n_iter == _PLAIN_ITERATIONS and not result.converged:
                result = run(batch, accelerate=True)
            optima.append((result, batch[0]))
        result, params = max(optima, key=lambda optimum: optimum[0].log_likelihood)
        fit = problem.make_fit(problem.sort_clusters(params), result, runner=runner)
        return Solution.from_fit(model, fit, data)

    def _find_best_cells(self) -> set[GridIndex]:
        """The cell with the lowest value of each criterion."""
        best: dict[tuple[type, bool], tuple[float, GridIndex]] = {}
        for index, solution in self.solutions.items():
            for is_icl in {False, solution.classification_objective is not None}:
                key = (type(solution.model), is_icl)
                cell = (solution.compute_criterion(self.data, is_icl), index)
                best[key] = min(best.get(key, cell), cell)
        return {index for _, index in best.values()}


def _convert_bic(bic: float, problem: Problem) -> float:
    """The log-likelihood, in the kernels' units, at which a fit has this BIC."""
    family, data, rows = problem.family, problem.data, problem.distinct.rows
    kept_weight = data.total_weight - problem.trimmed_weight
    objective_at_zero = family.to_objective(0.0, kept_weight, problem.standardizer)
    if data.is_incomplete:  # see `correct_trimming`
        unit_offsets = get_unit_offsets(family, problem.standardizer, rows)
        offsets = rows.offsets - (unit_offsets if len(unit_offsets) else 0.0)
        objective_at_zero -= float(rows.weights @ offsets) * kept_weight / data.total_weight
    parameter_count = family.count_parameters(problem.k, data.numeric_count) or 0.0
    bic_at_zero = compute_bic(objective_at_zero, parameter_count, kept_weight, data.rows_per_weight)
    return (bic_at_zero - bic) / (2 * data.rows_per_weight)


def _replace_c(index: GridIndex, position: int) -> GridIndex:
    return (*index[:_C_AXIS], position, *index[_C_AXIS + 1 :])


def draw_subsample(data: Data, size: int) -> Data:
    """A weighted subsample that includes the most extreme rows, so that small far groups remain."""
    centres = np.nanmedian(data.values[:: 1 + data.n // (10 * size)], axis=0)
    distances = np.nansum((data.values - centres) ** 2, axis=1) * (data.row_weights > 0)
    extreme_count = int(_EXTREME_ROW_FRACTION * size)
    extreme_rows = distances.argpartition(-extreme_count)[-extreme_count:]
    other_weights = data.row_weights.copy()
    other_weights[extreme_rows] = 0.0
    draw_count, other_total = size - extreme_count, other_weights.sum()
    counts = np.random.default_rng(0).multinomial(draw_count, other_weights / other_total)
    weights = counts * (other_total / draw_count)
    weights[extreme_rows] = data.row_weights[extreme_rows]
    rows = np.flatnonzero(weights)
    return data.replace_values(data.values[rows], weights[rows] * (size / data.total_weight))
