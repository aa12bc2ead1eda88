"""Column-wise maps from the user's units to the fitted units."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .._utils.typing import Array
from .spreads import MAD_TO_SD, compute_median, compute_median_and_mad

SCALES = ("auto", "none", "robust", "standard", "log")
_MAX_UNSCALED_SPREAD_RATIO = 10
_MIN_TIED_FRACTION = 0.25  # smaller ties shrink the MAD by less than a factor of two
_MODE_SAMPLE_SIZE = 4096
_LOG_RANGE_SPREADS = 12

type Positions = Sequence[int] | Array | int | None


@dataclass(frozen=True, eq=False)
class Scaling:
    """scaled = (y − centres) / spreads, where y is log(x + offset) or x, by column.

    `log_offsets` has an offset for each column that takes the logarithm, and NaN or None for the
    others. Without it, the name "log" means an offset of 0 in every column.

    Under any other name, the logarithm continues along its tangent from 12 spreads below the
    centre downwards, so that every real value has an image.
    """

    name: str
    centres: Array
    spreads: Array
    note: str | None = None
    log_offsets: Array = None  # type: ignore[assignment]

    def __post_init__(self) -> None:
        offsets = self.log_offsets
        if offsets is None:
            offsets = np.full(len(self.centres), 0.0 if self.name == "log" else np.nan)
        fields = {"centres": self.centres, "spreads": self.spreads, "log_offsets": offsets}
        for name, values in fields.items():
            object.__setattr__(self, name, np.asarray(values, dtype=float))

    @property
    def is_log(self) -> Array:
        """(p,) whether each column takes the logarithm."""
        return ~np.isnan(self.log_offsets)

    def list_log_offsets(self) -> list[float | None]:
        """`log_offsets` with None for NaN, as JSON and scripts spell them."""
        return [None if np.isnan(offset) else offset for offset in self.log_offsets.tolist()]

    def apply(self, points: ArrayLike, columns: Positions = None) -> Array:
        """Scale (..., p) points, or points that hold only the given `columns`."""
        values = np.asarray(points, dtype=float)
        centres, spreads, offsets = self._select(columns)
        if not np.isnan(offsets).all():
            shifted, knots = values + offsets, self._get_knots(columns)
            with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
                tangents = knots + shifted / np.exp(knots) - 1
                logs = np.where(shifted < np.exp(knots), tangents, np.log(shifted))
            values = np.where(np.isnan(offsets), values, logs)
        if not centres.any() and (spreads == 1).all():
            return values
        scaled = values - centres
        scaled /= spreads
        return scaled

    def undo(self, points: ArrayLike, columns: Positions = None) -> Array:
        """The inverse of `apply`."""
        centres, spreads, offsets = self._select(columns)
        values = np.asarray(points, dtype=float) * spreads + centres
        if np.isnan(offsets).all():
            return values
        knots = self._get_knots(columns)
        with np.errstate(over="ignore", invalid="ignore"):
            shifted = np.where(values < knots, np.exp(knots) * (values - knots + 1), np.exp(values))
        return np.where(np.isnan(offsets), values, shifted - offsets)

    def compute_log_jacobian(self, original: ArrayLike) -> Array:
        """(n, p) log |d scaled / d x| for each cell, and 0 for a missing cell.

        Add its sum to a log-likelihood of the scaled values to get one in the original units.
        """
        values = np.asarray(original, dtype=float)
        shifted = np.maximum(values + self.log_offsets, np.exp(self._get_knots(None)))
        log_divisors = np.log(np.where(self.is_log, shifted, 1.0))
        return np.where(np.isnan(values), 0.0, -log_divisors - np.log(self.spreads))

    def check_domain(self, values: Array, rows: Array, names: Sequence[str]) -> None:
        """Raise a ValueError for a cell with no logarithm. `rows` are positions in the frame."""
        if self.name == "log" and (is_invalid := values <= 0).any():
            i, j = np.argwhere(is_invalid)[0]
            raise ValueError(
                f"The log scale needs positive values, but {names[j]!r} is {values[i, j]:g} in "
                f"data row {rows[i] + 1:,}. Choose another scaling or leave the column out."
            )

    def _get_knots(self, columns: Positions) -> Array:
        """For each column, the y below which the logarithm is continued linearly."""
        centres, spreads, offsets = self._select(columns)
        is_continued = ~np.isnan(offsets) & (self.name != "log")
        return np.where(is_continued, centres - _LOG_RANGE_SPREADS * spreads, -np.inf)

    def _select(self, columns: Positions) -> tuple[Array, Array, Array]:
        index = slice(None) if columns is None else np.asarray(columns)
        return self.centres[index], self.spreads[index], self.log_offsets[index]


def choose_scaling(
    scale: str, values: Array, weights: Array | None, names: Sequence[str]
) -> Scaling:
    """The scaling called `scale` for (n, p) values, with "auto" resolved. NaN cells are ignored."""
    if scale not in SCALES:
        raise ValueError(f"scale={scale!r} is not known. Choose among {', '.join(SCALES)}.")
    zeros, ones = np.zeros(len(names)), np.ones(len(names))
    if scale in ("none", "log"):
        return Scaling(scale, zeros, ones)
    estimate = {
        "standard": _compute_mean_and_sd,
        "robust": compute_median_and_mad,
        "auto": _compute_median_and_untied_mad,
    }[scale]
    centres, spreads = np.array([estimate(*_drop_missing(c, weights)) for c in values.T]).T
    varying = np.flatnonzero(spreads > 0)
    divisors = np.where(spreads > 0, spreads, 1.0)
    if scale != "auto":
        return Scaling(scale, centres, divisors)
    if varying.size:
        narrowest, widest = varying[spreads[varying].argmin()], spreads.argmax()
        if (ratio := spreads[widest] / spreads[narrowest]) > _MAX_UNSCALED_SPREAD_RATIO:
            note = (
                f"Columns are scaled robustly, as {names[widest]!r} spreads {ratio:,.0f} times as "
                f"widely as {names[narrowest]!r}."
            )
            return Scaling("robust", centres, divisors, note)
    return Scaling("none", zeros, ones)


def _drop_missing(column: Array, weights: Array | None) -> tuple[Array, Array | None]:
    is_observed = ~np.isnan(column)
    if is_observed.all():
        return column, weights
    return column[is_observed], None if weights is None else weights[is_observed]


def _compute_mean_and_sd(column: Array, weights: Array | None) -> tuple[float, float]:
    mean = np.average(column, weights=weights)
    deviations = column - mean
    unit = np.abs(deviations).max() or 1.0  # keeps the squares from overflowing
    return mean, unit * np.sqrt(np.average((deviations / unit) ** 2, weights=weights))


def _compute_median_and_untied_mad(column: Array, weights: Array | None) -> tuple[float, float]:
    """The median and a MAD that does not tend to zero as nearly half of the values tie."""
    median, mad = compute_median_and_mad(column, weights)
    step = 1 + len(column) // _MODE_SAMPLE_SIZE
    distinct, inverse = np.unique(column[::step], return_inverse=True)
    mode = distinct[np.bincount(inverse, None if weights is None else weights[::step]).argmax()]
    is_untied = column != mode
    if _MIN_TIED_FRACTION <= np.average(~is_untied, weights=weights) < 1:
        untied_weights = None if weights is None else weights[is_untied]
        deviations = np.abs(column[is_untied] - median)
        mad = max(mad, MAD_TO_SD * compute_median(deviations, untied_weights))
    return median, mad
