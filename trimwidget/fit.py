"""The result of a search: the parameters, the labels of the rows, and predictions for new rows."""

from collections.abc import Callable
from copy import replace
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._native.workspace import Rows, Workspace
from ._utils.threads import get_thread_count, parallel_map
from ._utils.typing import Array
from .data import Data, Standardizer
from .models import Family, Region
from .models.family import Parameters
from .models.likelihood import correct_trimming
from .models.missing.calibration import Calibration, DensityCalibration, DistanceCalibration
from .models.scoring import get_tiled_posteriors, get_unit_offsets, run_e_step, score_clusters

# Rows are scored in chunks, so that the working memory stays in cache.
_CHUNK_TILES = 2048
_CALIBRATION_ROWS = 10_000

# Labels of rows without a cluster: trimmed rows, and rows with no observed cell.
TRIMMED, NO_CLUSTER = -1, -2


@dataclass(frozen=True, eq=False)
class Fit:
    """A fitted model, which keeps no copy of its data.

    A log-likelihood `objective` is in the user's units. Everything else is in the units of the
    data's `values`, and so are the rows that methods take, as an (m, p) array or a `Data`.
    """

    family: Family
    alpha: float
    objective: float
    scaled_objective: float  # without the Jacobian of the data's scaling; the search optimizes it
    converged: bool
    n_iter: int
    binds: bool | None  # whether the constraint does; None for a model without one
    labels: Array = field(repr=False)  # (n,): clusters, `TRIMMED` or `NO_CLUSTER`
    kept: Array = field(repr=False)  # (n,), each row's weight after trimming
    kept_weight: float
    sizes: Array  # (k,), in rows
    notes: tuple[str, ...]
    sampled: int | None  # how many rows a preview was fitted to, if not all
    agreement: tuple[int, int]  # independent starts that reached this fit, and all starts
    index: Any = field(repr=False)  # the rows' labels, or None
    column_ranges: Array = field(repr=False)  # (p,), of the rows; positive
    # The remaining fields are in the kernels' units.
    standardizer: Standardizer = field(repr=False)
    params: Array = field(repr=False)
    _rival_params: tuple[Array, ...] = field(repr=False)
    _scores: Array = field(repr=False)
    _assignments: Array = field(repr=False)
    _min_kept_score: float = field(repr=False)
    _max_trimmed_score: float = field(repr=False)
    _calibration: Calibration | None = field(repr=False)  # if the rows had missing cells
    _cell_mask: Array | None = field(repr=False)
    _min_cell_gains: Array = field(repr=False)

    @property
    def k(self) -> int:
        return len(self.params)

    @property
    def p(self) -> int:
        return self.standardizer.column_count

    @property
    def objective_name(self) -> str:
        return self.family.objective_name

    @property
    def higher_is_better(self) -> bool:
        return self.family.higher_is_better

    @property
    def posterior_note(self) -> str | None:
        return self.family.posterior_note

    @property
    def n_parameters(self) -> float | None:
        return self.family.count_parameters(self.k, self.standardizer.p)

    @property
    def row_count(self) -> int:
        return len(self.labels)

    @property
    def n_trimmed(self) -> int:
        return int(np.count_nonzero(self.labels == TRIMMED))

    @cached_property
    def cell_mask(self) -> Array:
        """(n, p), true for trimmed cells."""
        if self._cell_mask is None:
            return np.broadcast_to(False, (len(self.labels), self.p))
        return self._expand_columns(self._cell_mask)

    @property
    def splits_ties(self) -> bool:
        """Whether rows with equal scores lie on both sides of the trimming threshold."""
        return self._min_kept_score == self._max_trimmed_score

    @cached_property
    def nearest(self) -> Array:
        """(n,): each row's best cluster, trimmed or not."""
        return self.get_nearest(slice(None))

    def get_nearest(self, rows: Array | slice) -> Array:
        """`nearest[rows]`, without a pass over the other rows."""
        return self._assignments[rows].astype(np.intp)

    @cached_property
    def scores(self) -> Array:
        """(n,): log densities, or minus distances for trimmed k-means, by which rows are trimmed.

        They include the offsets that make incomplete rows comparable with complete ones.
        """
        return self.family.to_row_scores(self._scores, self.standardizer)

    @property
    def threshold(self) -> float:
        """The lowest kept score."""
        return float(self.family.to_row_scores(self._min_kept_score, self.standardizer))

    @cached_property
    def parameters(self) -> Parameters:
        """Named arrays, which an estimator takes as `init`."""
        return self.family.unpack(self.params, self.standardizer)

    @cached_property
    def rivals(self) -> tuple[Parameters, ...]:
        """Other local optima that the search found, best first, as an estimator's `init`."""
        return tuple(self.family.unpack(params, self.standardizer) for params in self._rival_params)

    @property
    def weights(self) -> Array:
        """(k,), 0 for an empty cluster."""
        return self.parameters["weights"]

    @property
    def centres(self) -> Array:
        """(k, p): the clusters' means; see `_moments` for the columns that are not continuous."""
        return self._moments[0]

    @property
    def covariances(self) -> Array:
        """(k, p, p)."""
        return self._moments[1]

    @cached_property
    def _variance(self) -> float:
        return self.family.estimate_variance(self._scores, self.kept, self.standardizer)

    @cached_property
    def numeric_moments(self) -> tuple[Array, Array]:
        """The means and covariances of the columns that are not categorical."""
        return self.family.compute_moments(self.parameters, self._variance)

    @property
    def level_probabilities(self) -> dict[int, Array]:
        """(k, levels) for each categorical or zero-inflated column, by the column's index."""
        if (encoding := self.standardizer.encoding) is None:
            return {}
        pairs = zip(encoding.coded_columns.tolist(), encoding.level_slices, strict=True)
        return {j: self.parameters["category_probabilities"][:, levels] for j, levels in pairs}

    @cached_property
    def _moments(self) -> tuple[Array, Array]:
        """Those of a categorical column's codes, and of a zero-inflated column's other values."""
        if (encoding := self.standardizer.encoding) is None:
            return self.numeric_moments
        means, covariances = np.empty((self.k, self.p)), np.zeros((self.k, self.p, self.p))
        for j, probabilities in self.level_probabilities.items():
            codes = np.arange(probabilities.shape[1])
            means[:, j] = probabilities @ codes
            covariances[:, j, j] = (probabilities @ codes**2 - means[:, j] ** 2).clip(min=1e-12)
        numeric = encoding.numeric_columns
        means[:, numeric], covariances[:, numeric[:, None], numeric] = self.numeric_moments
        return means, covariances

    def region(self, basis: ArrayLike) -> Region:
        """The kept region in the coordinates `values @ basis`, for a (p, 2) basis."""
        if self.standardizer.encoding is not None:
            raise ValueError("The kept region has an outline only if every column is continuous.")
        # A traced contour is approximate, so it is set slightly outside the last kept row.
        gap = self.threshold - self.family.to_row_scores(self._max_trimmed_score, self.standardizer)
        level = self.threshold - min(gap / 2, 1e-2 * self.family.is_mixture)
        return self.family.compute_region(self.parameters, level, np.asarray(basis, dtype=float))

    def sample(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """(count, p) rows from the fitted mixture, untrimmed, and their (count,) clusters."""
        clusters = rng.choice(self.k, count, p=self.weights / self.weights.sum())
        rows = np.empty((count, self.standardizer.p))
        for j in np.flatnonzero(self.weights).tolist():
            members = np.flatnonzero(clusters == j)
            rows[members] = self.family.sample_cluster(self.parameters, j, len(members), rng)
        if (encoding := self.standardizer.encoding) is not None:
            codes = np.empty((count, len(encoding.coded_columns)), np.int32)
            for a, probabilities in enumerate(self.level_probabilities.values()):
                codes[:, a] = encoding.level_slices[a].start
                draws = rng.random(count)
                for bounds in probabilities.cumsum(axis=1).T[:-1]:
                    codes[:, a] += draws > bounds[clusters]
            rows = encoding.merge(rows, codes)
        return rows, clusters

    def calibrate(self, data: Data | None = None) -> Calibration:
        """Score offsets for incomplete rows, with this fit of `data` as the reference."""
        calibration, encoding = self._calibrate_numbers(data), self.standardizer.encoding
        if encoding is None or not len(encoding.coded_columns):
            return calibration
        offsets = self.family.compute_code_offsets(self.parameters)
        return replace(calibration, code_offsets=offsets, missing_code=encoding.level_counts.sum())

    def _calibrate_numbers(self, data: Data | None) -> Calibration:
        standardizer, (means, covariances) = self.standardizer, self.numeric_moments
        # With alpha = 0, the threshold for new rows is the most extreme of the n scores.
        alpha = max(self.alpha, 1 / (self.row_count + 1))
        if self.family.has_density:
            family = replace(self.family.continuous, has_missing_cells=True)
            covariance = np.tensordot(self.weights / self.weights.sum(), covariances, 1)
            return DensityCalibration(family, standardizer, covariance, alpha)
        if data is None or not data.has_missing_numbers:
            return DistanceCalibration(np.ones(standardizer.p), -self._min_kept_score, alpha)
        rows = data.standardize().original.sampling_indices
        rows = rows[:: 1 + len(rows) // _CALIBRATION_ROWS]
        residuals = (data.numbers[rows] - means[self.get_nearest(rows)]) / standardizer.scale
        return DistanceCalibration.from_residuals(residuals, self.kept[rows] > 0, alpha)

    def score(self, X: ArrayLike | Data) -> Array:
        """(m,), as `scores`."""
        scores = self._map_chunks(X, lambda rows: self._run_e_step(self._add_offsets(rows)).scores)
        return self.family.to_row_scores(scores, self.standardizer)

    def score_observed(self, X: ArrayLike | Data) -> Array:
        """(m,): `score` without the offsets of incomplete rows, as it enters the objective."""
        scores = self._map_chunks(
            X,
            lambda rows: (
                self._run_e_step(
                    rows._replace(offsets=get_unit_offsets(self.family, self.standardizer, rows))
                ).scores
            ),
        )
        return self.family.to_row_scores(scores, self.standardizer)

    def compute_score_offsets(self, data: Data) -> Array | None:
        """(m,): the log density that stands in for missing cells in trimming; None without any."""
        if not data.is_incomplete:
            return None
        with np.errstate(invalid="ignore"):
            return np.nan_to_num(self.score(data) - self.score_observed(data))

    def compute_signed_objective(self, data: Data) -> float:
        """What the search maximizes, in a form that compares fits of its rows, `data`."""
        if not self.family.has_density:
            return self.objective if self.higher_is_better else -self.objective
        offsets = self.compute_score_offsets(data) if self.alpha else None
        return self.scaled_objective + correct_trimming(data, self.kept, offsets)

    def predict(self, X: ArrayLike | Data) -> Array:
        """(m,): the best cluster, or `TRIMMED` for a row that scores below `threshold`."""
        # The kernels for complete and for incomplete rows round differently.
        gap = self._min_kept_score - self._max_trimmed_score
        threshold = self._min_kept_score - min(gap / 2, 1e-10 * abs(self._min_kept_score))

        def predict_chunk(rows: Rows) -> Array:
            workspace = self._run_e_step(self._add_offsets(rows))
            is_kept = workspace.scores >= threshold
            return np.where(is_kept, workspace.assignments, TRIMMED).astype(np.intp)

        return self._map_chunks(X, predict_chunk, NO_CLUSTER)

    def log_components(self, X: ArrayLike | Data) -> Array:
        """(m, k): log π_j f_j of the cells that are observed and not trimmed."""
        scale, column_offsets = self._log_density_map
        offset = column_offsets.sum() - (0.0 if self.family.has_density else np.log(self.k))

        def score_chunk(rows: Rows) -> Array:
            workspace = self._score_clusters(rows)
            log_densities = _untile(workspace.cluster_scores) * scale + offset
            if workspace.has_missing_cells:
                log_densities -= _untile(np.isnan(workspace.tiles)) @ column_offsets[:, None]
            return log_densities

        return self._map_chunks(X, score_chunk)

    def compute_cluster_scores(self, X: ArrayLike | Data) -> Array:
        """(m, k): `score_observed` in each cluster alone, empty or not, for trimmed k-means."""
        arguments = self.family, self.standardizer, self.params
        scores = self._map_chunks(
            X, lambda rows: _untile(run_e_step(*arguments, rows, None, True).cluster_scores)
        )
        return self.family.to_row_scores(scores, self.standardizer)

    def posteriors(self, X: ArrayLike | Data) -> Array:
        """(m, k), for trimmed rows too."""
        return self._map_chunks(X, lambda rows: _untile(self._compute_posteriors(rows)[0]))

    def compute_certainty(self, X: ArrayLike | Data, cluster: int | None = None) -> Array:
        """(m,) float32: each row's largest posterior, or its posterior for one cluster."""

        def select(rows: Rows) -> Array:
            posteriors, largest = self._compute_posteriors(rows)
            return (largest if cluster is None else posteriors[:, cluster]).astype("f4").ravel()

        return self._map_chunks(X, select, n_jobs=None)

    def find_trimmed_cells(self, X: ArrayLike | Data) -> Array:
        """(m, p), as `cell_mask`."""
        mask = self._map_chunks(X, lambda rows: get_cell_mask(self._run_e_step(rows)), False)
        return self._expand_columns(mask)

    def impute(self, X: ArrayLike | Data) -> Array:
        """(m, p): the rows with missing and trimmed cells replaced by their conditional means.

        A mixture averages over clusters by their posteriors. Other models use the best cluster.
        A missing code gets its most probable level.
        """
        family = replace(self.family, has_missing_cells=True)

        def impute_chunk(rows: Rows) -> Array:
            workspace = self._score_clusters(rows._replace(has_missing_cells=True))
            if family.is_mixture:
                weights = get_tiled_posteriors(workspace, 1.0)[0]
            else:
                best = workspace.cluster_scores.argmax(axis=1, keepdims=True)
                weights = np.arange(self.k)[:, None] == best
            means = np.zeros_like(rows.tiles)
            for j in np.flatnonzero(self.params[:, 0]).tolist():
                tiles = family.impute_from_cluster(self.standardizer, workspace, self.params, j)
                means += weights[:, j, None] * tiles
            return _untile(np.where(np.isnan(workspace.tiles), means, np.nan))

        data, standardizer, encoding = _to_data(X), self.standardizer, self.standardizer.encoding
        overall_mean = standardizer.transform(self.weights @ self.numeric_moments[0])
        means = self._map_chunks(data, impute_chunk, overall_mean)
        numbers = data.values if encoding is None else encoding.get_numbers(data.values)
        numbers = np.where(np.isnan(means), numbers, standardizer.inverse_transform(means))
        return numbers if encoding is None else encoding.merge(numbers, self._impute_codes(data))

    def _impute_codes(self, data: Data) -> Array:
        encoding = self.standardizer.encoding
        assert encoding is not None
        codes = encoding.get_codes(data.values)
        if (is_missing := codes == encoding.level_counts.sum()).any():
            weights = self.posteriors(data)
            if not self.family.is_mixture:
                weights = np.eye(self.k)[weights.argmax(axis=1)]
            weights[data.empty_rows] = self.weights
            for a, probabilities in enumerate(self.level_probabilities.values()):
                levels = (weights[is_missing[:, a]] @ probabilities).argmax(axis=1)
                codes[is_missing[:, a], a] = encoding.level_slices[a].start + levels
        return codes

    def _expand_columns(self, mask: Array) -> Array:
        """A mask of the numeric columns as one of all columns."""
        if (encoding := self.standardizer.encoding) is None:
            return mask
        expanded = np.zeros((len(mask), self.p), bool)
        expanded[:, encoding.numeric_columns] = mask
        return expanded

    @cached_property
    def _log_density_map(self) -> tuple[float, Array]:
        return self.family.get_log_density_map(self.standardizer, self._variance)

    def _add_offsets(self, rows: Rows) -> Rows:
        if not (rows.has_missing_cells or rows.has_missing_codes):
            return rows
        return rows._replace(offsets=(self._calibration or self.calibrate()).compute_offsets(rows))

    def _run_e_step(self, rows: Rows) -> Workspace:
        return run_e_step(self.family, self.standardizer, self.params, rows, self._min_cell_gains)

    def _score_clusters(self, rows: Rows) -> Workspace:
        arguments = self.standardizer, self.params, rows, self._min_cell_gains
        return score_clusters(self.family, *arguments)

    def _compute_posteriors(self, rows: Rows) -> tuple[Array, Array]:
        return get_tiled_posteriors(self._score_clusters(rows), self._log_density_map[0])

    def _map_chunks(
        self,
        X: ArrayLike | Data,
        function: Callable[[Rows], Array],
        empty_row_result: Any = np.nan,
        n_jobs: int | None = 1,
    ) -> Array:
        """Concatenate the function's results, one for each row, over chunks of rows."""
        data = _to_data(X)
        if data.p != self.p:
            raise ValueError(f"The rows have {data.p} columns, but the fit has {self.p}.")
        rows = data.tile(self.standardizer).rows
        firsts = range(0, len(rows.tiles), _CHUNK_TILES)
        chunks = [rows.slice_tiles(first, first + _CHUNK_TILES) for first in firsts]
        thread_count = get_thread_count(n_jobs) if len(chunks) > 1 else 1
        parts = parallel_map(lambda index, _: function(chunks[index]), len(chunks), thread_count)
        results = np.concatenate(parts)[: data.n]
        results[data.empty_rows] = empty_row_result
        return results


def get_cell_mask(workspace: Workspace) -> Array:
    """(row_count, p): which cells the last E-step trimmed."""
    return _untile(np.isnan(workspace.tiles) & ~np.isnan(workspace.given_tiles))


def _to_data(X: ArrayLike | Data) -> Data:
    return X if isinstance(X, Data) else Data(X)


def _untile(channels: Array) -> Array:
    """(tile_count, k, WIDTH) to (row_count, k)."""
    return channels.mT.reshape(len(channels) * channels.shape[2], channels.shape[1])
