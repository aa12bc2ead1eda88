"""Score offsets that make trimming fair to incomplete rows.

Scores of rows with different missing cells are not comparable, and their order depends on the
units.
Each row therefore gets a fixed offset, from a reference fit, that maps the alpha quantile of its
pattern's scores to that of complete rows. A missing code gets its column's mean score. A fixed
offset keeps EM monotone.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

import numpy as np
from scipy.special import chdtri

from ..._native.workspace import Rows
from ..._utils.typing import Array
from ...data import Standardizer, TiledData
from ..family import Family
from ..scoring import run_e_step


@dataclass(frozen=True, kw_only=True)
class Calibration(ABC):
    code_offsets: Array = field(default_factory=lambda: np.empty(0))  # for each coded column
    missing_code: int = 0

    def compute_offsets(self, rows: Rows) -> Array:
        """In the kernels' units; 0 for a complete row."""
        offsets = self._offset_codes(rows)
        return offsets + self._offset_numbers(rows) if rows.has_missing_cells else offsets

    def apply(self, data: TiledData) -> TiledData:
        """A shallow copy of `data` with `compute_offsets`, which it runs once for each pattern."""
        offsets = self._offset_codes(data.rows)
        if data.rows.has_missing_cells:
            patterns, indices = data.missing_patterns
            offsets += self._offset_numbers(patterns)[indices]
        return data.replace_rows(offsets=offsets)

    def _offset_codes(self, rows: Rows) -> Array:
        if not rows.has_missing_codes:
            return np.zeros(len(rows.weights))
        return np.einsum("ia,a->i", rows.codes == self.missing_code, self.code_offsets)

    @abstractmethod
    def _offset_numbers(self, rows: Rows) -> Array: ...


@dataclass(frozen=True)
class DensityCalibration(Calibration):
    """For log densities, which are a constant minus χ²/2 in a normal cluster."""

    family: Family
    standardizer: Standardizer
    covariance: Array  # of a typical cluster, in the data's units
    alpha: float

    def _offset_numbers(self, rows: Rows) -> Array:
        standardizer, p = self.standardizer, self.standardizer.p
        means, covariances = standardizer.centre[None], self.covariance[None]
        params = self.family.pack(
            self.family.from_moments(np.ones(1), means, covariances), standardizer
        )
        # Each row with its observed cells at the mean, and then one tile of complete rows.
        at_mean = np.concatenate([0 * rows.tiles, np.zeros_like(rows.tiles[:1])])
        patterns = Rows(at_mean, np.ones(at_mean[:, 0].size), has_missing_cells=True)
        log_peaks = run_e_step(self.family, standardizer, params, patterns).scores
        quantiles = np.append(0.0, chdtri(np.arange(1, p + 1), self.alpha)) / 2
        observed_counts = p - np.isnan(rows.tiles).sum(axis=1).ravel()
        thresholds = log_peaks[: len(observed_counts)] - quantiles[observed_counts]
        return np.where(observed_counts < p, log_peaks[-1] - quantiles[p] - thresholds, 0.0)


@dataclass(frozen=True)
class DistanceCalibration(Calibration):
    """For minus squared distances, which are weighted sums of χ² variables."""

    variances: Array  # (p,), within clusters, in standardized units
    threshold: float  # the squared distance beyond which complete rows are trimmed
    alpha: float

    @classmethod
    def from_residuals(cls, residuals: Array, is_kept: Array, alpha: float) -> DistanceCalibration:
        """From (m, p) standardized differences to the nearest centre."""
        squares, is_observed = np.nan_to_num(residuals**2), ~np.isnan(residuals)
        variances = squares[is_kept].sum(axis=0) / is_observed[is_kept].sum(axis=0).clip(min=1)
        fractions = cls(variances, 1.0, alpha)._compute_quantile_fractions(is_observed)
        distances_sq = squares.sum(axis=1) / np.maximum(fractions, 1e-100)
        return cls(variances, float(np.quantile(distances_sq, 1 - alpha, method="lower")), alpha)

    def _compute_quantile_fractions(self, is_observed: Array) -> Array:
        """The quantile for each row's columns over that for all (Satterthwaite's formula)."""
        variances = np.maximum(self.variances / max(self.variances.max(), 1e-300), 1e-100)
        patterns = np.vstack([is_observed, np.ones(len(variances), bool)])
        means, scales = patterns @ variances, patterns @ variances**2
        scales = np.divide(scales, means, out=np.ones_like(means), where=means > 0)
        grid = np.geomspace(1, len(variances), 32)
        quantiles = means * np.interp(means / scales, grid, chdtri(grid, self.alpha) / grid)
        return np.minimum(quantiles[:-1] / quantiles[-1], 1.0)

    def _offset_numbers(self, rows: Rows) -> Array:
        is_observed = ~np.isnan(rows.tiles).mT.reshape(-1, len(self.variances))
        offsets = self.threshold * (self._compute_quantile_fractions(is_observed) - 1)
        return np.where(is_observed.all(axis=1), 0.0, offsets)
