"""A fitting problem, and the conversions between the kernels' parameters and a `Fit`."""

from collections.abc import Callable, Mapping
from copy import replace
from typing import Any

import numpy as np

from .._native.em import EMResult
from .._native.labelling import assign_labels
from .._native.tiles import MAX_MAGNITUDE
from .._native.workspace import Workspace
from .._utils.typing import Array
from ..data import Data, TiledData
from ..fit import NO_CLUSTER, Fit, get_cell_mask
from ..models import Family
from ..models.missing.calibration import Calibration
from ..models.scoring import get_unit_offsets
from .runner import EMRunner

# An earlier fit, a dictionary like `Fit.parameters`, or (k, p) centres.
type Start = Fit | Mapping[str, Any] | Array


class Problem:
    def __init__(
        self,
        family: Family,
        data: Data,
        k: int,
        alpha: float,
        fractional: bool = False,
        thread_count: int = 1,
        calibration: Calibration | None = None,
    ) -> None:
        self.family, self.data, self.k, self.alpha = family, data, k, alpha
        self.thread_count = thread_count
        standardized = data.standardize(family.is_scale_equivariant)
        self.standardizer = standardized.standardizer
        self.original, self.distinct = standardized.original, standardized.distinct
        self.calibration = calibration
        if calibration is not None:
            self.original, self.distinct = map(calibration.apply, (self.original, self.distinct))
        self._column_ranges = standardized.distinct.column_ranges
        self.layout = family.get_layout(data.numeric_count)
        self.trimmed_weight = data.get_trimmed_weight(alpha, fractional)
        self.check_cancelled: Callable[[], None] = lambda: None
        if self.distinct.n < k:
            raise ValueError(
                f"n_clusters={k} needs at least {k} distinct rows, but the data has "
                f"{self.distinct.n} (n_samples={data.n}). Lower n_clusters."
            )
        kept_weight = data.total_weight - self.trimmed_weight
        if data.has_integer_weights and kept_weight <= k - 1:
            raise ValueError(
                f"alpha={alpha:g} keeps {kept_weight:g} of the rows "
                f"(n_samples={data.n}), fewer than n_clusters={k}. Lower alpha or n_clusters."
            )

    def make_runner(self, sample: TiledData, trimmed_fraction: float | None = None) -> EMRunner:
        """By default, the runner trims exactly the weight that alpha trims of all rows."""
        trimmed_weight = self.trimmed_weight
        if trimmed_fraction is not None:
            trimmed_weight = trimmed_fraction * sample.total_weight
        return EMRunner(
            self.family,
            self.standardizer,
            sample,
            self.k,
            trimmed_weight,
            self.thread_count,
            self.check_cancelled,
        )

    def is_complete_start(self, start: Start) -> bool:
        """Whether a start has all of this model's parameters."""
        if isinstance(start, Fit):
            is_same_model = type(start.family) is type(self.family)
            return is_same_model and start.params.shape[1] == self.layout.width
        return isinstance(start, Mapping)

    def to_params(self, start: Start, allow_other_k: bool = True) -> Array:
        """A start in the kernels' form, with as many clusters as it has."""
        family, standardizer, p = self.family, self.standardizer, self.data.p
        if not isinstance(start, Fit):
            parameters = self._check_start(start, allow_other_k)
        elif start.p != p:
            raise ValueError(f"A starting fit has {start.p} columns, but the data has {p}.")
        elif not self.is_complete_start(start):
            parameters = family.from_moments(start.weights, *start.numeric_moments)
            for name in parameters.keys() & start.parameters.keys() & {"category_probabilities"}:
                parameters[name] = start.parameters[name]
        elif start.standardizer is standardizer:
            return start.params.copy()
        else:
            parameters = start.parameters
        params = family.pack(parameters, standardizer)
        return (
            params
            if self.is_complete_start(start)
            else family.complete_start(params, self.distinct)
        )

    def _check_start(
        self, start: Mapping[str, Any] | Array, allow_other_k: bool
    ) -> dict[str, Array]:
        k, p = self.k, self.standardizer.p
        parameters: dict[str, Array] = {}
        if isinstance(start, Mapping):
            parameters = {name: np.array(value, dtype=float) for name, value in start.items()}
            k = np.size(parameters["weights"]) if allow_other_k and "weights" in parameters else k
        weights = np.full(k, 1 / k)
        spheres = np.broadcast_to(np.diag(self.standardizer.scale**2) / (4 * k**2), (k, p, p))
        if not isinstance(start, Mapping) and np.shape(start) == (k, p):
            parameters = self.family.from_moments(weights, np.array(start, dtype=float), spheres)
        template = self.family.from_moments(weights, np.zeros((k, p)), spheres)
        shapes = {name: value.shape for name, value in template.items()}
        for name in parameters.keys() & shapes.keys():
            if 0 in shapes[name] and not parameters[name].size:  # nested lists lose such a shape
                parameters[name] = np.empty(shapes[name])
        if (
            {name: value.shape for name, value in parameters.items()} != shapes
            or not all(np.isfinite(value).all() for value in parameters.values())
            or not parameters["weights"].max() > 0
        ):
            raise ValueError(
                f"init must be centres of shape {(k, p)}, or a dictionary of arrays with the "
                f"shapes {shapes}; all finite, and with a positive weight."
            )
        return parameters

    def sort_clusters(self, params: Array) -> Array:
        """Sort by location. Empty clusters come last, as copies of the first."""
        is_empty = params[:, 0] == 0
        params = params[np.lexsort((*self.layout.get_positions(params).T[::-1], is_empty))]
        if is_empty.any():
            params[params[:, 0] == 0, 1:] = params[0, 1:]
        return params

    def make_fit(
        self,
        params: Array,
        result: EMResult,
        *,
        runner: EMRunner | None = None,
        sampled: int | None = None,
        agreement: tuple[int, int] = (0, 0),
        rivals: tuple[Array, ...] = (),
    ) -> Fit:
        """Apply parameters to every row. The fit may take over the memory of `runner`."""
        if runner is None or runner.data is not self.original:
            runner = self.make_runner(self.original)
        objective = runner.evaluate(params).objective
        workspace, n, family = runner.workspace, self.data.n, self.family
        labels, sizes, boundary = np.empty(n, np.int64), np.zeros(self.k, np.int64), np.empty(2)
        assign_labels(workspace, n, labels, sizes, boundary)
        labels[self.data.empty_rows] = NO_CLUSTER
        if len(self.data.empty_rows):
            sizes = np.bincount(labels[labels >= 0], minlength=self.k)
        if self.data.is_incomplete:
            objective = self._compute_observed_objective(workspace)
        kept, scores = workspace.kept_weights[:n], workspace.scores[:n]
        self._check_magnitudes(workspace, objective)
        if not family.has_density:  # its weights are those of the previous iteration's partition
            is_weighted = self.data.weights is not None
            weights = np.bincount(labels.clip(min=0), kept, self.k) if is_weighted else sizes
            params[:, 0] = weights / weights.sum()
        objective = float(family.to_objective(objective, runner.kept_weight, self.standardizer))
        return Fit(
            family=family,
            alpha=self.alpha,
            objective=objective + (self.data.sum_log_jacobians(kept) if family.has_density else 0),
            scaled_objective=objective,
            converged=bool(result.converged),
            n_iter=int(result.n_iter),
            binds=bool(result.binds) if family.has_constraint else None,
            labels=labels,
            kept=kept,
            kept_weight=runner.kept_weight,
            sizes=sizes,
            notes=(*self.data.notes, *self._describe_problems(params, scores, kept)),
            sampled=sampled,
            agreement=agreement,
            index=self.data.index,
            column_ranges=self._column_ranges * self.standardizer.scale,
            standardizer=self.standardizer,
            params=params,
            _rival_params=rivals,
            _scores=scores,
            _assignments=workspace.assignments[:n],
            _min_kept_score=boundary[0].item(),
            _max_trimmed_score=boundary[1].item(),
            _calibration=self.calibration,
            _cell_mask=get_cell_mask(workspace)[:n] if family.trims_cells else None,
            _min_cell_gains=workspace.min_cell_gains,
        )

    def _compute_observed_objective(self, workspace: Workspace) -> float:
        """The objective of the kept rows' observed cells, without the calibration's offsets."""
        rows = self.original.rows
        scores = workspace.scores - (rows.offsets if len(rows.offsets) else 0.0)
        unit_offsets = get_unit_offsets(self.family, self.standardizer, rows)
        if len(unit_offsets):
            scores += unit_offsets
        elif not self.family.has_density:
            scores = np.minimum(scores, 0.0)
        hyperparameters = self.family.make_hyperparameters(self.standardizer)
        observed = replace(workspace, scores=scores)
        return self.family.steps.reduce_objective(hyperparameters, observed, 0, observed.tile_count)

    def _check_magnitudes(self, workspace: Workspace, objective: float) -> None:
        kept = workspace.kept_weights[: self.data.n]
        if self.original.is_clipped or not np.isfinite(objective):
            cells = np.nan_to_num(workspace.tiles)
            magnitudes = np.abs(cells).max(axis=1, initial=0).ravel()[: len(kept)] * (kept > 0)
            if magnitudes.max() >= MAX_MAGNITUDE or not np.isfinite(objective):
                raise ValueError(
                    f"Row {magnitudes.argmax()} lies too far from the others to compute with, and "
                    "the fit does not trim it. Remove it, raise alpha or lower n_clusters."
                )

    def _describe_problems(self, params: Array, scores: Array, kept: Array) -> list[str]:
        notes = self.family.describe_problems(params, self.standardizer)
        if empty_count := self.k - np.count_nonzero(params[:, 0]):
            notes.append(
                f"{empty_count} of the {self.k} clusters ended empty: the search found no fit with "
                "all of them that is better."
            )
        # k distinct rows have at most k distinct scores, which the first few rows usually rule out.
        head = slice(8 * self.k + 32)
        if len(set(scores[head][kept[head] > 0].tolist())) <= self.k:
            distinct_count = len(np.unique(self.data.values[kept > 0], axis=0))
            if distinct_count < self.k + (self.family.has_density and self.standardizer.p > 0):
                notes.append(
                    f"Only {distinct_count} distinct rows are kept, for {self.k} clusters, so the "
                    "fit is degenerate. Lower n_clusters or alpha."
                )
        return notes
