"""Fits over a grid of parameters, in which each cell is also warm-started from its neighbours."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from .._utils.parallel import get_task_n_jobs, map_tasks, share_workers, spawn_seeds
from .._utils.typing import Array
from ..data import Data
from ..diagnostics import Solution
from ..estimators.base import FitCallback
from ..inputs import (
    ProgressCallback,
    clone_with,
    get_covariance_code,
    get_warm_start_effort,
    is_same_family,
    make_fit_callback,
)

type GridIndex = tuple[int, ...]

_SEARCH_TIME_FRACTION = 0.8  # the exchange between neighbours takes the rest


class GridSolver:
    """Finds the best fit for each estimator. Indices one step apart on one axis are neighbours.

    Each cell runs a short search, and then cells refine their neighbours' solutions until none
    improves. A cell therefore never ends below a neighbour whose model is nested in its own.
    `known` solutions are warm starts for the cells with their parameters. `progress_callback`
    receives the completed fraction and the solutions so far (None if unchanged).
    """

    def __init__(
        self,
        models: Mapping[GridIndex, Any],
        data: Data,
        progress_callback: ProgressCallback = None,
        known: Sequence[Solution] = (),
    ) -> None:
        seeds = spawn_seeds(next(iter(models.values())).random_state, len(models))
        self.models = {
            index: clone_with(
                model,
                effort=get_warm_start_effort(model, "wide"),
                random_state=seed,
                n_jobs=get_task_n_jobs(model.n_jobs),
            )
            for (index, model), seed in zip(models.items(), seeds, strict=True)
        }
        for model in self.models.values():
            model.check_settings()
        self.data, self.known, self.progress_callback = data, known, progress_callback
        self.solutions: dict[GridIndex, Solution] = {}
        self.errors: dict[GridIndex, ValueError] = {}  # of the cells that cannot be fitted
        self.progress = 0.0
        self._tried: dict[GridIndex, set[Solution]] = {index: set() for index in models}

    @share_workers()
    def solve(self) -> dict[GridIndex, Solution]:
        """The solutions of the feasible cells. Raises if there is none."""
        # Cells on one diagonal are not neighbours, so they can run in parallel.
        diagonals = [list(group) for _, group in groupby(sorted(self.models, key=sum), key=sum)]
        for diagonal in diagonals:
            warm_starts = {index: self._take_warm_starts(index) for index in diagonal}
            progress_step = _SEARCH_TIME_FRACTION * len(diagonal) / len(self.models)
            self.run_cells(warm_starts, progress_step, search=True)
        if not self.solutions:
            raise next(iter(self.errors.values()))
        is_changed = True
        while is_changed:
            diagonals.reverse()
            is_changed = False
            for diagonal in diagonals:
                is_changed |= self._refine_cells(diagonal, (1 - self.progress) / len(diagonals))
        return self.finish()

    def finish(self) -> dict[GridIndex, Solution]:
        """The solutions, made monotonic in nested models, each with its cell's estimator."""
        self._enforce_nesting()
        return {
            index: replace(self.solutions[index], model=model)
            for index, model in self.models.items()
            if index in self.solutions
        }

    def get_known_solutions(self, index: GridIndex) -> list[Solution]:
        return [start for start in self.known if _is_same_cell(start.model, self.models[index])]

    def run_cells(
        self, warm_starts: Mapping[GridIndex, list[Solution]], progress_step: float, search: bool
    ) -> None:
        """Search or refine each cell from its warm starts, and record every improvement."""
        tasks = [
            (self.models[index], [start.parameters for start in starts])
            for index, starts in warm_starts.items()
        ]
        fit_callback = make_fit_callback(self.progress_callback, lambda: self.progress)
        results = map_tasks(_solve_cell, tasks, self.data, search, fit_callback)
        for index, result in zip(warm_starts, results, strict=True):
            self.record_result(index, result, progress_step / len(tasks))

    def record_result(
        self, index: GridIndex, result: Solution | ValueError, progress_step: float
    ) -> None:
        """Keep a cell's solution if it is an improvement, and report the progress."""
        is_improved = False
        if isinstance(result, ValueError):
            self.errors[index] = result
        elif index not in self.solutions or result.is_better_than(self.solutions[index]):
            self.solutions[index], is_improved = result, True
        self.progress += progress_step
        if self.progress_callback is not None:
            self.progress_callback(self.progress, dict(self.solutions) if is_improved else None)

    def _take_warm_starts(self, index: GridIndex) -> list[Solution]:
        """The neighbours' and the known solutions that a cell has not tried yet."""
        starts = [
            self.solutions[other] for other in get_neighbours(index) if other in self.solutions
        ]
        tried = self._tried[index]
        untried = [
            start for start in starts + self.get_known_solutions(index) if start not in tried
        ]
        tried.update(untried)
        return untried

    def _refine_cells(self, indices: list[GridIndex], progress_step: float) -> bool:
        """Refine each cell's untried warm starts. Returns whether there were any."""
        # Including the cell's solution spares inferior starts the final convergence.
        warm_starts = {
            index: [*starts, self.solutions[index]]
            for index in indices
            if index in self.solutions and (starts := self._take_warm_starts(index))
        }
        self.run_cells(warm_starts, progress_step, search=False)
        return bool(warm_starts)

    def _iter_better_nested_solutions(self, index: GridIndex) -> Iterator[Solution]:
        """Yield the nested neighbours' solutions that have a better objective than this cell."""
        for other in get_neighbours(index):
            if other < index and other in self.solutions:
                nested = self.solutions[other]
                is_better = nested.signed_objective > self.solutions[index].signed_objective
                if is_better and is_nested(nested.model, self.models[index]):
                    yield nested

    def _enforce_nesting(self) -> None:
        """A cell that trails a nested model, if only by rounding error, takes that solution."""
        for index in sorted(self.solutions):
            for nested in self._iter_better_nested_solutions(index):
                solution = self.solutions[index]
                parameters = _pad_clusters(nested, solution.model.n_clusters)
                self.solutions[index] = replace(
                    nested,
                    model=solution.model,
                    parameters=parameters,
                    weights=parameters["weights"],
                    binds=solution.binds,
                    n_parameters=solution.n_parameters,
                )

    def solve_to_table(
        self, build_table: Callable[[dict[GridIndex, Solution]], pd.DataFrame]
    ) -> pd.DataFrame:
        """`build_table` of the solutions. The progress callback receives it for those so far."""
        if (report := self.progress_callback) is not None:

            def report_table(fraction: float, solutions: dict[GridIndex, Solution] | None) -> None:
                table = None if solutions is None else build_table(solutions)
                report(fraction, None if table is None or table.empty else table)

            self.progress_callback = report_table
        table = build_table(self.solve())
        table.attrs["skipped"] = list(dict.fromkeys(map(str, self.errors.values())))
        return table


def get_neighbours(index: GridIndex) -> Iterator[GridIndex]:
    for axis in range(len(index)):
        for step in (-1, 1):
            yield (*index[:axis], index[axis] + step, *index[axis + 1 :])


def _get_nesting_key(model: Any) -> tuple[Any, ...]:
    """What can differ between the cells of a grid, other than k and c."""
    return type(model), model.alpha, get_covariance_code(model.check_settings())


def _is_same_cell(first: Any, second: Any) -> bool:
    if (first.n_clusters, first.alpha) != (second.n_clusters, second.alpha):
        return False
    return is_same_family(first.check_settings(), second.check_settings())


def is_nested(smaller: Any, larger: Any) -> bool:
    """Whether `larger` can represent every fit of `smaller`, which has a lower k or c."""
    # With fixed equal weights, an additional cluster cannot be left empty.
    has_free_weights = larger.check_settings().has_free_weights
    is_representable = has_free_weights or smaller.n_clusters == larger.n_clusters
    return is_representable and _get_nesting_key(smaller) == _get_nesting_key(larger)


def _pad_clusters(solution: Solution, k: int) -> dict[str, Array]:
    """The solution's parameters, followed by empty clusters up to k."""
    count = len(solution.weights)
    padded = {name: values[np.arange(k) % count] for name, values in solution.parameters.items()}
    padded["weights"][count:] = 0.0
    return padded


def _solve_cell(
    task: tuple[Any, list[dict[str, Array]]], data: Data, search: bool, fit_callback: FitCallback
) -> Solution | ValueError:
    """The cell's solution, or the reason why the data cannot be fitted with its parameters."""
    model, warm_starts = task
    try:
        fit = (model.solve if search else model.refine)(data, warm_starts, fit_callback)
    except ValueError as error:
        return error.with_traceback(None)
    return Solution.from_fit(model, fit, data)
