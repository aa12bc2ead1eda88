"""The parametric bootstrap's null model, for data that may be trimmed and rounded."""

from typing import Any

import numpy as np

from .._utils.typing import Array
from ..data import Data
from ..fit import Fit
from ..inputs import clone_with
from ..univariate.column import count_distinct_values, find_rounding_step

# Monte Carlo EM for the truncated sample.
_ITERATION_COUNT = 40
_MIN_DRAWS_PER_ITERATION = 4000
_MAX_KEPT_ROWS = 20_000
_ANY_CLUSTER = -1
# A row with fixed cells that lands outside the kept region this often keeps its observed values.
_MAX_ATTEMPTS = 20
_MAX_TAIL_FRACTION = 0.8  # above this, the kept rows are flatter than any mixture's centre


class NullModel:
    """Draws replicates of `data` under `fit`, the fit of `estimator`.

    Rounded columns are rounded alike, because ties alone can favour an additional narrow component.

    The trimmed rows may be outliers or the clusters' tails, and the statistic's distribution
    differs greatly between the two cases. Every replicate therefore contains the observed trimmed
    rows, and only the rows inside the kept region are redrawn, within that region.

    A redrawn row has the missing cells of the row that it replaces. It also has that row's trimmed
    cells, and then comes from the same cluster, since a cell is an outlier relative to a cluster.
    """

    def __init__(self, estimator: Any, data: Data, fit: Fit, rng: np.random.Generator) -> None:
        weights = data.row_weights
        # Rows tied with the threshold are fixed too, or rounded replicates would have too many.
        is_inside = fit.scores > fit.threshold if fit.alpha else np.ones(data.n, bool)
        is_inside, is_fixed = is_inside & (weights > 0), ~is_inside & (weights > 0)
        if not is_inside.any():
            raise ValueError("All kept rows have the same score. Lower alpha or k.")
        self._fixed_rows, self._fixed_weights = data.values[is_fixed], weights[is_fixed]
        is_fixed_cell = np.isnan(data.values) | fit.cell_mask
        partial = np.flatnonzero(is_inside & is_fixed_cell.any(axis=1))
        partial = partial.repeat(weights[partial].astype(np.intp))
        self._partial_rows, self._is_fixed_cell = data.values[partial], is_fixed_cell[partial]
        has_trimmed_cell = fit.cell_mask[partial].any(axis=1)
        self._partial_clusters = np.where(has_trimmed_cell, fit.get_nearest(partial), _ANY_CLUSTER)
        self._row_count = int(weights[is_inside].sum()) - len(partial)
        columns = [
            count_distinct_values(column[is_inside], weights[is_inside]) for column in data.values.T
        ]
        self._steps = np.array([find_rounding_step(values) for values, _ in columns])
        self._origin = np.array(
            [values[counts.argmax()] if len(values) else 0.0 for values, counts in columns]
        )
        self._merges_duplicates = data.p == 1 and self._steps[0] > 0
        # The margin covers a rounded draw that differs from the equal observed row in the last bit.
        self._min_score = fit.threshold + 1e-7
        self.fit = self._sampling_fit = fit
        if fit.alpha:
            self._correct_truncation(estimator, data.values[is_inside], weights[is_inside], rng)

    def draw_replicates(self, count: int, rng: np.random.Generator) -> list[Data]:
        """One draw serves all replicates, since a small draw takes as long as a large one."""
        rows = self._draw_rounded_rows(count * self._row_count, rng)
        if self.fit.alpha and len(rows):
            rows = rows[self._is_inside(rows)]
            while (missing_count := count * self._row_count - len(rows)) > 0:
                extra = self._draw_rounded_rows(2 * missing_count + 32, rng)
                rows = np.concatenate([rows, extra[self._is_inside(extra)][:missing_count]])
        return [self._complete_replicate(part, rng) for part in np.split(rows, count)]

    def _complete_replicate(self, rows: Array, rng: np.random.Generator) -> Data:
        if len(self._partial_rows):
            rows = np.concatenate([rows, self._draw_partial_rows(rng)])
        if not (self._merges_duplicates or len(self._fixed_rows)):
            return Data(rows)
        counts = np.ones(len(rows))
        if self._merges_duplicates:
            values, counts = count_distinct_values(rows[:, 0])
            rows = values[:, None]
        weights = np.append(counts, self._fixed_weights)
        return Data(np.concatenate([rows, self._fixed_rows]), weights)

    def _is_inside(self, rows: Array) -> Array:
        return self.fit.score(rows) > self._min_score

    def _draw_partial_rows(self, rng: np.random.Generator) -> Array:
        """Redraw the other cells of the rows that have missing or trimmed cells."""
        rows, pending = self._partial_rows.copy(), np.arange(len(self._partial_rows))
        for _ in range(_MAX_ATTEMPTS):
            draws = self._draw_rounded_rows(len(pending), rng, self._partial_clusters[pending])
            draws = np.where(self._is_fixed_cell[pending], rows[pending], draws)
            is_accepted = self._is_inside(draws) if self.fit.alpha else np.ones(len(draws), bool)
            rows[pending[is_accepted]] = draws[is_accepted]
            if not len(pending := pending[~is_accepted]):
                break
        return rows

    def _draw_rounded_rows(
        self, count: int, rng: np.random.Generator, given_clusters: Array | None = None
    ) -> Array:
        fit = self._sampling_fit
        rows, clusters = fit.sample(count, rng)
        if given_clusters is not None:
            for j in np.unique(given_clusters[given_clusters != _ANY_CLUSTER]).tolist():
                members = np.flatnonzero(given_clusters == j)
                rows[members] = fit.family.sample_cluster(fit.parameters, j, len(members), rng)
                clusters[members] = j
        for j in np.flatnonzero(self._steps):
            origin, step = self._origin[j], self._steps[j]
            # Sheppard's correction: the fitted variances already include the rounding variance.
            shrinkage = np.sqrt((1 - step**2 / (12 * fit.covariances[:, j, j])).clip(min=0))
            shift = fit.centres[:, j] * (1 - shrinkage) - origin
            unrounded = rows[:, j] * shrinkage[clusters] + shift[clusters]
            rows[:, j] = origin + np.round(unrounded / step) * step
        return rows

    def _correct_truncation(
        self, estimator: Any, rows: Array, weights: Array, rng: np.random.Generator
    ) -> None:
        """Fit the kept rows as a truncated sample, by Monte Carlo EM.

        A trimmed fit underestimates the scatter. Each iteration draws the tails that the current
        fit implies, adds them to the kept rows and refits without trimming.
        """
        if len(rows) > _MAX_KEPT_ROWS:
            rows = rows[rng.choice(len(rows), _MAX_KEPT_ROWS, p=weights / weights.sum())]
            weights = np.ones(len(rows))
        untrimmed, is_missing = clone_with(estimator, alpha=0.0), np.isnan(rows)
        draw_count = max(_MIN_DRAWS_PER_ITERATION, 2 * len(rows))
        for _ in range(_ITERATION_COUNT):
            draws = self._draw_rounded_rows(draw_count, rng)
            if is_missing.any():
                patterns = rng.choice(len(rows), draw_count, p=weights / weights.sum())
                draws[is_missing[patterns]] = np.nan
            tails = draws[~self._is_inside(draws)]
            if len(tails) > _MAX_TAIL_FRACTION * draw_count:
                break
            tail_weights = np.full(len(tails), weights.sum() / (draw_count - len(tails)))
            completed = Data(np.concatenate([rows, tails]), np.append(weights, tail_weights))
            self._sampling_fit = untrimmed.refine(completed, [self._sampling_fit])
        # Each refit sorts its clusters by location, which can change their order.
        if (is_given := self._partial_clusters != _ANY_CLUSTER).any():
            matches = self._sampling_fit.posteriors(self.fit.centres).argmax(axis=1)
            self._partial_clusters[is_given] = matches[self._partial_clusters[is_given]]
