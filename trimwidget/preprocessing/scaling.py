"""Column-wise maps from the user's units to the fitted units, and their Jacobians."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._utils.text import list_names
from .._utils.typing import Array

_LOG_RANGE_SPREADS = 12
_ARRAY_FIELDS = ("centres", "spreads", "log_offsets", "asinh_cofactors")
_STANDARDIZATIONS = {
    "robust": "centred on its median and divided by its MAD",
    "deciles": "centred on its median and divided by a spread that its deciles give",
    "standard": "centred on its mean and divided by its standard deviation",
}

type Positions = Sequence[int] | Array | int | None


@dataclass(frozen=True, eq=False)
class Scaling:
    """scaled = (y − centres) / spreads, where y is x, log(x + offset) or asinh(x / cofactor).

    `log_offsets` and `asinh_cofactors` have a number for each column that takes that transform, and
    NaN or None for the others. By default, the name "log" means an offset of 0 in every column.

    Under any other name, the logarithm continues along its tangent from 12 spreads below the
    centre downwards, so that every real value has an image.
    """

    name: str
    centres: Array
    spreads: Array
    note: str | None = None
    log_offsets: Array = None  # type: ignore[assignment]
    asinh_cofactors: Array = None  # type: ignore[assignment]

    def __post_init__(self) -> None:
        for field in _ARRAY_FIELDS:
            default = 0.0 if (self.name, field) == ("log", "log_offsets") else np.nan
            values = getattr(self, field)
            values = np.full(len(self.centres), default) if values is None else values
            object.__setattr__(self, field, np.asarray(values, dtype=float))

    @classmethod
    def make_identity(cls, p: int) -> Scaling:
        return cls("none", np.zeros(p), np.ones(p))

    @property
    def is_log(self) -> Array:
        """(p,) whether each column takes the logarithm."""
        return ~np.isnan(self.log_offsets)

    @property
    def is_asinh(self) -> Array:
        return ~np.isnan(self.asinh_cofactors)

    @property
    def is_linear(self) -> Array:
        return ~(self.is_log | self.is_asinh)

    @property
    def key(self) -> bytes:
        """Equal for scalings with the same numbers."""
        return np.nan_to_num([getattr(self, name) for name in _ARRAY_FIELDS], nan=np.inf).tobytes()

    def to_dict(self) -> dict[str, Any]:
        """The constructor's arguments as JSON values; `asinh_cofactors` only if there are any."""
        fields = _ARRAY_FIELDS if self.is_asinh.any() else _ARRAY_FIELDS[:-1]
        return {"name": self.name} | {
            field: [None if math.isnan(x) else x for x in getattr(self, field).tolist()]
            for field in fields
        }

    def take(self, columns: Sequence[int]) -> Scaling:
        """The scaling of the columns at these positions."""
        return replace(self, **{name: getattr(self, name)[[*columns]] for name in _ARRAY_FIELDS})

    def apply(self, points: ArrayLike, columns: Positions = None) -> Array:
        """Scale (..., p) points, or points that hold only the given `columns`."""
        values = np.asarray(points, dtype=float)
        centres, spreads, offsets, cofactors, knots = self._select(columns)
        if not np.isnan(offsets).all():
            shifted = values + offsets
            with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
                tangents = knots + shifted / np.exp(knots) - 1
                logs = np.where(shifted < np.exp(knots), tangents, np.log(shifted))
            values = np.where(np.isnan(offsets), values, logs)
        if not np.isnan(cofactors).all():
            values = np.where(np.isnan(cofactors), values, np.arcsinh(values / cofactors))
        if not centres.any() and (spreads == 1).all():
            return values
        scaled = values - centres
        scaled /= spreads
        return scaled

    def undo(self, points: ArrayLike, columns: Positions = None) -> Array:
        """The inverse of `apply`."""
        centres, spreads, offsets, cofactors, knots = self._select(columns)
        values = np.asarray(points, dtype=float) * spreads + centres
        with np.errstate(over="ignore", invalid="ignore"):
            if not np.isnan(offsets).all():
                tangents = np.exp(knots) * (values - knots + 1)
                shifted = np.where(values < knots, tangents, np.exp(values))
                values = np.where(np.isnan(offsets), values, shifted - offsets)
            if not np.isnan(cofactors).all():
                values = np.where(np.isnan(cofactors), values, cofactors * np.sinh(values))
        return values

    def compute_log_jacobian(self, scaled: ArrayLike, columns: Positions = None) -> Array:
        """log |d scaled / d x| for each cell of points as `undo` takes them; 0 for a missing cell.

        Added to a log density of the scaled values, it gives one in the original units.
        """
        centres, spreads, offsets, cofactors, knots = self._select(columns)
        y = np.asarray(scaled, dtype=float) * spreads + centres
        log_slopes = np.where(np.isnan(offsets), 0.0, np.maximum(y, knots))  # log |d x / d y|
        if not np.isnan(cofactors).all():
            log_cosh = np.abs(y) + np.log1p(np.exp(-2 * np.abs(y))) - math.log(2)
            log_slopes = np.where(np.isnan(cofactors), log_slopes, np.log(cofactors) + log_cosh)
        return np.where(np.isnan(y), 0.0, -log_slopes - np.log(spreads))

    def find_invalid_cells(self, values: Array) -> Array:
        """The mask of the (m, p) cells that have no logarithm, under the name "log"."""
        if self.name != "log":
            return np.zeros(values.shape, bool)
        return values + self.log_offsets <= 0

    def check_domain(self, values: Array, rows: Array | None, names: Sequence[str]) -> None:
        """Raise a ValueError for a cell with no logarithm. `rows` are positions in the frame."""
        if (is_invalid := self.find_invalid_cells(values)).any():
            i, j = np.argwhere(is_invalid)[0]
            row = i if rows is None else rows[i]
            raise ValueError(
                f"The log scale needs positive values, but {names[j]!r} is {values[i, j]:g} in "
                f'data row {row + 1:,}. Choose another scaling, such as "asinh" for this '
                "column, or leave it out."
            )

    def format_transforms(self, names: Sequence[str]) -> list[str]:
        """For each column the formula of y, such as "log(dose + 0.5)", or else its name."""
        formulas = list(names)
        for j in np.flatnonzero(self.is_log).tolist():
            offset = self.log_offsets[j]
            shift = f" {'+' if offset > 0 else '−'} {abs(offset):.6g}" if offset else ""
            formulas[j] = f"log({names[j]}{shift})"
        for j in np.flatnonzero(self.is_asinh).tolist():
            formulas[j] = f"asinh({names[j]} / {self.asinh_cofactors[j]:.6g})"
        return formulas

    def describe(self, names: Sequence[str], types: Sequence[str] = ()) -> str:
        """Sentences that state every transform, for a caption; empty if there is none."""
        formulas = self.format_transforms(names)
        sentences = []
        if len(names) > 1 and (self.log_offsets == 0).all():
            sentences.append("Every column is fitted as its natural logarithm.")
        elif transformed := [formulas[j] for j in np.flatnonzero(~self.is_linear)]:
            rest = ", with the other columns untransformed" * bool(self.is_linear.any())
            sentences.append(f"Fitted as {list_names(transformed)}{rest}.")
        if self.centres.any() or (self.spreads != 1).any():
            method = _STANDARDIZATIONS.get(self.name, "centred and divided by its spread")
            sentences.append(f"Each numeric column is {'then ' * len(sentences)}{method}.")
            if "ordinal" in types and self.name in _STANDARDIZATIONS:
                sentences.append("An ordinal column uses its mean and a pooled SD instead.")
        return " ".join(sentences)

    def _select(self, columns: Positions) -> tuple[Array, ...]:
        """The fields for `columns`, and the y below which each logarithm continues linearly."""
        index = slice(None) if columns is None else np.asarray(columns)
        centres, spreads, offsets, cofactors = (getattr(self, f)[index] for f in _ARRAY_FIELDS)
        is_continued = ~np.isnan(offsets) & (self.name != "log")
        knots = np.where(is_continued, centres - _LOG_RANGE_SPREADS * spreads, -np.inf)
        return centres, spreads, offsets, cofactors, knots
