"""A model's steps with the rows divided among threads, for samples on which iterations are slow."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from copy import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from .._native.abi import Struct
from .._native.simd import WIDTH
from .._native.trimming import bound_threshold, partition_by_bounds, weighted_quickselect
from .._native.workspace import Workspace
from .._utils.threads import parallel_map
from .._utils.typing import Array
from ..models import Family
from . import config

# A pilot sample of evenly spaced rows gives a confidence interval for the trimming threshold.
PILOT_ROWS = 4096
_MIN_PILOT_STRIDE = 8
_PILOT_STANDARD_ERRORS = 3.5


class RowParallelKernels:
    """Replaces `Steps` in the uncompiled `run_em`, which can be interrupted.

    The ranges of rows depend on the sample alone and are reduced in order, so the result does not
    depend on `thread_count`.
    """

    def __init__(
        self,
        family: Family,
        workspace: Workspace,
        range_count: int,
        thread_count: int,
        check_cancelled: Callable[[], None],
    ) -> None:
        self._steps = steps = family.steps
        steps_on_parameters: Any = steps.project_parameters, steps.precompute_factors, steps.m_step
        if (
            family.estimate_iteration_cost(workspace.k, workspace.p).fixed
            > config.MAX_TIME_PER_CALL
        ):
            steps_on_parameters = [
                partial(call_cancellably, check_cancelled, step) for step in steps_on_parameters
            ]
        self.project_parameters, self.precompute_factors, self.m_step = steps_on_parameters
        self.limit_trimmed_cells = steps.limit_trimmed_cells
        self.mask_trimmed_cells = steps.mask_trimmed_cells
        self.to_log_likelihood = steps.to_log_likelihood
        self._reduce: Any = sum if family.has_additive_objective else min
        self._thread_count, self._check_cancelled = thread_count, check_cancelled
        boundaries = [workspace.tile_count * i // range_count for i in range(range_count + 1)]
        self._tile_ranges = list(pairwise(boundaries))
        private_fields = ("statistics", "scratch", "cluster_scores")
        self._workspaces = [
            replace(
                workspace,
                **{name: np.empty_like(getattr(workspace, name)) for name in private_fields},
            )
            for _ in self._tile_ranges
        ]

    def _map_ranges(self, function: Callable[[Workspace, int, int], Any]) -> list[Any]:
        def run_range(index: int, thread: int) -> Any:
            if thread == 0:
                self._check_cancelled()
            return function(self._workspaces[index], *self._tile_ranges[index])

        return parallel_map(run_range, len(self._tile_ranges), self._thread_count)

    def compute_cell_gains(self, hyperparameters: Struct, *_: Any) -> None:
        self._map_ranges(lambda *args: self._steps.compute_cell_gains(hyperparameters, *args))

    def e_step(self, hyperparameters: Struct, *_: Any) -> None:
        self._map_ranges(lambda *arguments: self._steps.e_step(hyperparameters, *arguments))

    def reduce_objective(self, hyperparameters: Struct, *_: Any) -> float:
        reduce_objective = self._steps.reduce_objective
        return self._reduce(
            self._map_ranges(lambda *args: reduce_objective(hyperparameters, *args))
        )

    def accumulate_statistics(
        self, hyperparameters: Struct, workspace: Workspace, weights: Array, params: Array, *_: int
    ) -> None:
        def accumulate(private: Workspace, first: int, last: int) -> None:
            self._steps.accumulate_statistics(
                hyperparameters, private, weights, params, first, last
            )

        self._map_ranges(accumulate)
        statistics = [private.statistics for private in self._workspaces]
        np.sum(statistics, axis=0, out=workspace.statistics)

    def trim_rows(self, workspace: Workspace, trimmed_weight: float) -> None:
        """The quickselect is serial, so the pilot's narrower bounds are tried first."""

        def bound_range(private: Workspace, first: int, last: int) -> Array:
            bounds = np.empty(2)
            bound_threshold(private, first, last, bounds)
            return bounds

        lows, highs = np.transpose(self._map_ranges(bound_range))
        bounds = lows.min(), highs.max()
        for low, high in (*_narrow_bounds(workspace, trimmed_weight, *bounds), bounds):
            count, weight_below = self._partition(workspace, low, high)
            if (low, high) == bounds:
                break
            weight_within = workspace.weights.take(workspace.undecided_rows[:count]).sum()
            if weight_below <= trimmed_weight <= weight_below + weight_within:
                break
        weighted_quickselect(workspace, count, trimmed_weight - weight_below)

    def _partition(self, workspace: Workspace, low: float, high: float) -> tuple[int, float]:
        """`partition_by_bounds` for all rows."""

        def partition_range(private: Workspace, first: int, last: int) -> tuple[int, float]:
            weight_below = np.empty(1)
            count = partition_by_bounds(private, low, high, first, last, weight_below)
            return count, weight_below.item()

        results = self._map_ranges(partition_range)
        rows, end = workspace.undecided_rows, 0
        for (first, _), (count, _) in zip(self._tile_ranges, results, strict=True):
            rows[end : end + count] = rows[first * WIDTH : first * WIDTH + count]
            end += count
        return end, sum(weight for _, weight in results)


def call_cancellably(
    check_cancelled: Callable[[], None], kernel: Callable[..., Any], *arguments: Any
) -> Any:
    """Run a kernel in another thread, which a cancellation leaves to finish by itself."""
    executor = ThreadPoolExecutor(1, thread_name_prefix="trimwidget-kernel")
    future = executor.submit(kernel, *arguments)
    executor.shutdown(wait=False)
    while True:
        check_cancelled()
        if wait([future], config.CANCELLATION_POLL_SECONDS).done:
            return future.result()


def _narrow_bounds(
    workspace: Workspace, trimmed_weight: float, low: float, high: float
) -> list[tuple[float, float]]:
    """Bounds that probably contain the threshold, if the pilot gives much narrower ones."""
    stride = len(workspace.scores) // PILOT_ROWS | 1
    if stride < _MIN_PILOT_STRIDE:
        return []
    scores, weights = workspace.scores[::stride].copy(), workspace.weights[::stride]
    fraction = min(1.0, trimmed_weight / (stride * weights.sum() + 1e-300))
    standard_error = math.sqrt(fraction * (1 - fraction) / len(scores))
    margin = _PILOT_STANDARD_ERRORS * standard_error + 2 / len(scores)
    if np.count_nonzero((low <= scores) & (scores <= high)) < 4 * margin * len(scores):
        return []
    order = scores.argsort()
    cumulative = weights[order].cumsum()
    first, last = cumulative.searchsorted(cumulative[-1] * (fraction + np.array([-margin, margin])))
    narrow_low = max(low, scores[order[first]]) if first else low
    return [(narrow_low, min(high, scores[order[last]]) if last < len(scores) else high)]
