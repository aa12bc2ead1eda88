"""Rows in the form that kernels need: validated, standardized and tiled once for many fits."""

import math
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._native.simd import WIDTH
from ._native.tiles import take_rows, tile_rows
from ._native.workspace import Rows, allocate_aligned
from ._utils.typing import Array
from .preprocessing.encoding import Encoding
from .preprocessing.scaling import Scaling
from .preprocessing.spreads import (
    compute_median,
    compute_median_and_decile_range,
    compute_median_and_mad,
    drop_missing,
)
lazy from .preprocessing.preprocessor import Preprocessor

# The size of the sample that is used for standardization, and to look for duplicates and
# collinearity.
_PROBE_ROWS = 1024
# Up to this many rows, merging duplicates is cheap enough to do without probing for any.
_ALWAYS_MERGE_ROWS = 4096


@dataclass(frozen=True)
class Standardizer:
    """The kernels' coordinates: (value − centre) / scale."""

    centre: Array
    scale: Array
    spread: Array  # each column's robust standard deviation, in the data's units
    encoding: Encoding | None = None  # if given, the other fields describe its numbers alone

    @property
    def p(self) -> int:
        return len(self.centre)

    @property
    def column_count(self) -> int:
        return self.p if self.encoding is None else len(self.encoding.zeros)

    @property
    def unit(self) -> float:
        """The scale, where it is common to all columns."""
        return float(self.scale[0]) if self.p else 1.0

    @cached_property
    def log_volume(self) -> float:
        return float(np.log(self.scale).sum())

    def transform(self, values: Array) -> Array:
        return (values - self.centre) / self.scale

    def inverse_transform(self, values: Array) -> Array:
        return values * self.scale + self.centre


class TiledData:
    """Standardized, weighted rows in tiles."""

    def __init__(self, n: int, p: int, weights: Array | None) -> None:
        padded_count = -(-n // WIDTH) * WIDTH
        memory = allocate_aligned(padded_count * (p + 1))
        tiles = memory[padded_count:].reshape(padded_count // WIDTH, p, WIDTH)
        self.rows = Rows(tiles, memory[:padded_count])
        self.rows.weights[:n] = 1.0 if weights is None else weights
        self.rows.weights[n:] = 0.0
        self.n, self.p = n, p
        self.is_weighted = weights is not None
        self.total_weight = float(n if weights is None else weights.sum())
        self.is_clipped = False

    def replace_rows(self, **changes: Any) -> TiledData:
        """A shallow copy with other fields in `rows`."""
        data = copy(self)
        data.rows = self.rows._replace(**changes)
        return data

    @classmethod
    def from_values(
        cls,
        values: Array,
        standardizer: Standardizer,
        weights: Array | None = None,
        has_missing_cells: bool = False,
    ) -> TiledData:
        data = cls(len(values), standardizer.p, weights)
        if (encoding := standardizer.encoding) is not None:
            codes = np.zeros((len(data.rows.weights), len(encoding.coded_columns)), np.int32)
            codes[: data.n], values = encoding.get_codes(values), encoding.get_numbers(values)
            has_missing_codes = bool((codes == encoding.level_counts.sum()).any())
            data.rows = data.rows._replace(codes=codes, has_missing_codes=has_missing_codes)
            has_missing_cells = bool(np.isnan(values).any())
        data.rows = data.rows._replace(has_missing_cells=has_missing_cells)
        values = np.ascontiguousarray(values, dtype=float)
        centre, scale = standardizer.centre, standardizer.scale
        data.is_clipped = bool(tile_rows(values, data.n, data.p, centre, scale, data.rows.tiles))
        return data

    def take(self, indices: Array, weights: Array | None) -> TiledData:
        subset = TiledData(len(indices), self.p, weights)
        take_rows(self.rows.tiles, self.p, indices, subset.n, subset.rows.tiles)
        padded = np.append(indices, indices[-1:].repeat(-subset.n % WIDTH))  # as `take_rows` pads
        offsets, codes = (a[padded] if len(a) else a for a in (self.rows.offsets, self.rows.codes))
        subset.rows = self.rows._replace(
            tiles=subset.rows.tiles, weights=subset.rows.weights, offsets=offsets, codes=codes
        )
        return subset

    @cached_property
    def missing_patterns(self) -> tuple[Rows, Array]:
        """One row for each pattern of missing numbers, and each padded row's index among those."""
        is_missing = np.isnan(self.rows.tiles).mT.reshape(len(self.rows.weights), self.p)
        bits = np.packbits(is_missing, axis=1)
        keys = bits.view(f"V{bits.shape[1]}").ravel()
        _, first_rows, inverse = np.unique(keys, return_index=True, return_inverse=True)
        return self.take(first_rows, None).rows, inverse

    @cached_property
    def filled_tiles(self) -> Array:
        """The tiles with missing cells at their column's median, for initialization."""
        return np.nan_to_num(self.rows.tiles) if self.rows.has_missing_cells else self.rows.tiles

    def get_rows(self, indices: Array) -> Array:
        """Rows of `filled_tiles`, of shape (*indices.shape, p)."""
        return self.filled_tiles[indices // WIDTH, :, indices % WIDTH]

    @cached_property
    def column_ranges(self) -> Array:
        """1 for a constant column. The padding is 0, which lies within each range."""
        highest, lowest = (
            ufunc.reduce(ufunc.reduce(self.rows.tiles), axis=1) for ufunc in (np.fmax, np.fmin)
        )
        ranges = highest - lowest
        return np.where(ranges > 0, ranges, 1.0)

    @cached_property
    def sampling_indices(self) -> Array:
        """Row indices, each repeated about in proportion to its weight."""
        if not self.is_weighted:
            return np.arange(self.n)
        count = 2 * self.n + 256
        quantiles = np.arange(0.5, count) * (self.total_weight / count)
        return self.rows.weights.cumsum().searchsorted(quantiles)


@dataclass(frozen=True)
class StandardizedData:
    standardizer: Standardizer
    original: TiledData  # the rows as given
    distinct: TiledData  # duplicates merged into weights, if there are many


class Data:
    """An (n, p) matrix, with optional frequency weights and column names.

    NaN and masked cells are missing. A row with no observed cell gets the weight 0.

    Make one to fit the same rows many times::

        data = Data(X)
        fits = [TClust(k).solve(data) for k in (2, 3, 4)]

    `index` holds the rows' labels. With a `preprocessor`, `X` holds the scaled values that it gave
    for a table, and `row_mask` marks the rows of that table which were usable.
    """

    def __init__(
        self,
        X: ArrayLike,
        sample_weight: ArrayLike | None = None,
        names: Sequence[Any] | None = None,
        *,
        index: Any = None,
        preprocessor: Preprocessor | None = None,
        row_mask: Array | None = None,
    ) -> None:
        self.values: Array = np.asarray(fill_masked_cells(X), dtype=float)
        if self.values.ndim != 2 or 0 in self.values.shape:
            raise ValueError(
                f"The data must be a table of rows and columns, but has shape {self.values.shape}."
            )
        self.n, self.p = self.values.shape
        self.names, self.index, self.preprocessor = names, index, preprocessor
        self.row_mask = row_mask
        self.weights = None if sample_weight is None else check_weights(sample_weight, self.n)
        self.has_missing_cells = not np.isfinite(self.values).all()
        self.empty_rows = np.empty(0, np.intp)
        if self.has_missing_cells:
            for row, column in np.argwhere(np.isinf(self.values))[:1]:
                raise ValueError(
                    f"The data contains infinity in row {row}, column {self.format_name(column)}. "
                    "Correct it, or replace it by NaN to treat it as missing."
                )
            self.empty_rows = np.flatnonzero(np.isnan(self.values).all(axis=1))
        if len(self.empty_rows):
            self.weights = self.row_weights
            self.weights[self.empty_rows] = 0.0
        self._standardized: dict[bool, StandardizedData] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        # Tiles are cheaper to rebuild than to serialize.
        state = {"index": self.index, "preprocessor": self.preprocessor, "row_mask": self.row_mask}
        return Data, (self.values, self.weights, self.names), state

    def replace_values(self, values: Array, sample_weight: ArrayLike | None = None) -> Data:
        """Other rows of the same columns, in the same scaled units."""
        return Data(values, sample_weight, self.names, preprocessor=self.preprocessor)

    def take(self, rows: Array | slice) -> Data:
        weights = None if self.weights is None else self.weights[rows]
        return self.replace_values(self.values[rows], weights)

    @property
    def encoding(self) -> Encoding | None:
        """None if every column is continuous."""
        return None if self.preprocessor is None else self.preprocessor.encoding

    @cached_property
    def numeric_columns(self) -> Array:
        """The indices of the columns that are not categorical."""
        return np.arange(self.p) if self.encoding is None else self.encoding.numeric_columns

    @property
    def numeric_count(self) -> int:
        return len(self.numeric_columns)

    @cached_property
    def numbers(self) -> Array:
        """The `numeric_columns` of `values`, in which a zero-inflated column is NaN at 0."""
        return self.values if self.encoding is None else self.encoding.get_numbers(self.values)

    @cached_property
    def has_missing_numbers(self) -> bool:
        return (
            self.has_missing_cells if self.encoding is None else bool(np.isnan(self.numbers).any())
        )

    @property
    def is_incomplete(self) -> bool:
        """Whether the rows' scores cover different cells, and so need offsets for trimming."""
        return self.has_missing_cells or self.has_missing_numbers

    @cached_property
    def level_frequencies(self) -> Array:
        """Each level's fraction of the observed weight of its column, for all coded columns."""
        assert self.encoding is not None
        rows, level_count = self.standardize().distinct.rows, self.encoding.level_counts.sum()
        totals = np.zeros(level_count)
        for codes, levels in zip(rows.codes.T, self.encoding.level_slices, strict=True):
            counts = np.bincount(codes, rows.weights, level_count + 1)[levels] + 1e-300
            totals[levels] = counts / counts.sum()
        return totals

    def expand_rows(self, values: Array, fill_value: Any) -> Array:
        """(n, ...) values with `fill_value` in the table's rows that were left out."""
        if self.row_mask is None:
            return values
        expanded = np.full((len(self.row_mask), *values.shape[1:]), fill_value, values.dtype)
        expanded[self.row_mask] = values
        return expanded

    def replace_weights(self, sample_weight: ArrayLike | None) -> Data:
        """The same rows with other weights; unchanged for None."""
        if sample_weight is None:
            return self
        return Data(self.values, sample_weight, self.names, **self.__reduce__()[2])

    @cached_property
    def scaling(self) -> Scaling:
        """The map from the user's units to those of `values`."""
        return self.preprocessor.scaling if self.preprocessor else Scaling.make_identity(self.p)

    @cached_property
    def log_jacobians(self) -> Array:
        """(n,): added to log densities of the observed `values`, they give the user's units."""
        scaling = self.scaling.take(self.numeric_columns.tolist())
        is_constant = scaling.is_linear & (not self.has_missing_numbers or scaling.spreads == 1)
        total = np.full(self.n, -np.log(scaling.spreads[is_constant]).sum())
        for j in np.flatnonzero(~is_constant).tolist():
            total += scaling.compute_log_jacobian(self.numbers[:, j], j)
        return total

    @cached_property
    def missing_log_jacobians(self) -> Array:
        """(n,): what each row's missing numbers would add to it, at their columns' medians."""
        columns = (drop_missing(column)[0] for column in self.numbers.T)
        medians = [compute_median(column) if len(column) else 0.0 for column in columns]
        return np.isnan(self.numbers) @ self.scaling.compute_log_jacobian(
            medians, self.numeric_columns
        )

    def sum_log_jacobians(self, weights: Array) -> float:
        return float(np.einsum("i,i", weights, self.log_jacobians)) if self.preprocessor else 0.0

    def format_name(self, column: int) -> str:
        return str(column) if self.names is None else repr(str(self.names[column]))

    @cached_property
    def total_weight(self) -> float:
        return float(self.n if self.weights is None else self.weights.sum())

    @cached_property
    def has_integer_weights(self) -> bool:
        return self.weights is None or bool((self.weights == np.round(self.weights)).all())

    @property
    def row_weights(self) -> Array:
        return np.ones(self.n) if self.weights is None else self.weights

    @cached_property
    def sample_size(self) -> float:
        """Integer weights count rows. Other weights are relative, and each row counts once."""
        if self.has_integer_weights:
            return self.total_weight
        return float(np.count_nonzero(self.row_weights))

    @property
    def rows_per_weight(self) -> float:
        return self.sample_size / self.total_weight

    def get_trimmed_weight(self, alpha: float, fractional: bool = False) -> float:
        if fractional or not self.has_integer_weights:
            return self.total_weight * alpha
        return float(math.ceil(round(self.total_weight * alpha, 9)))

    def standardize(self, per_column: bool = False) -> StandardizedData:
        """Centre on the medians, and divide by one scale or by each column's own spread."""
        if per_column not in self._standardized:
            centre, spread = self._centre_and_spread
            common = (
                2.0 ** math.frexp(spread.max(initial=0))[1]
            )  # dividing by a power of two is exact
            scale = (
                np.where(spread > 0, spread, common) if per_column else np.full(len(spread), common)
            )
            standardizer = Standardizer(centre, scale, spread, self.encoding)
            has_missing = self.has_missing_cells
            original = distinct = TiledData.from_values(
                self.values, standardizer, self.weights, has_missing
            )
            if self._distinct_rows is not None:
                values, weights = self._distinct_rows
                distinct = TiledData.from_values(values, standardizer, weights, has_missing)
            self._standardized[per_column] = StandardizedData(standardizer, original, distinct)
        return self._standardized[per_column]

    def tile(self, standardizer: Standardizer) -> TiledData:
        """The rows in a fit's coordinates, which may come from other data."""
        for standardized in tuple(self._standardized.values()):
            if standardized.standardizer is standardizer:
                return standardized.original
        return TiledData.from_values(self.values, standardizer, None, self.has_missing_cells)

    @cached_property
    def _distinct_rows(self) -> tuple[Array, Array | None] | None:
        """The rows that the search uses and their weights, or None for the rows as given."""
        values, weights = self.values, self.weights
        if weights is not None and not weights.all():
            values, weights = values[weights > 0], weights[weights > 0]
            if not len(values):
                raise ValueError("No row has both a positive weight and an observed cell.")
        if (
            len(values) <= _ALWAYS_MERGE_ROWS
            or len(_merge_duplicates(_subsample(values), None)[0]) <= 0.6 * _PROBE_ROWS
        ):
            values, weights = _merge_duplicates(values, weights)
        if self.has_missing_cells:  # a tile costs as much as its row with the most missing cells
            order = np.isnan(values).sum(axis=1).argsort(kind="stable")
            values, weights = values[order], None if weights is None else weights[order]
        return None if values is self.values else (values, weights)

    @cached_property
    def _probe(self) -> Array:
        rows = _subsample(self.values if self._distinct_rows is None else self._distinct_rows[0])
        return rows if self.encoding is None else self.encoding.get_numbers(rows)

    @cached_property
    def _centre_and_spread(self) -> tuple[Array, Array]:
        centre, spread = np.empty((2, self.numeric_count))
        for column, values in enumerate(self._iter_observed_columns()):
            centre[column], spread[column] = compute_median_and_mad(values)
        return centre, spread

    @cached_property
    def robust_ranges(self) -> Array:
        """For each numeric column, twice the range between its deciles, or five spreads.

        It is infinite for an ordinal column, in which no cell is out of range.
        """
        deciles = [compute_median_and_decile_range(c)[1] for c in self._iter_observed_columns()]
        ranges = np.maximum(2 * np.array(deciles), 5 * self._centre_and_spread[1])
        if self.encoding is not None:
            ranges[self.encoding.rounding_steps[self.numeric_columns] > 0] = np.inf
        return np.where(ranges > 0, ranges, 1.0)

    def _iter_observed_columns(self) -> Iterator[Array]:
        """Each column's observed cells in the probe, or in all rows if those are all equal."""
        is_constant = ~(np.fmax.reduce(self._probe) > np.fmin.reduce(self._probe))
        for index, column in enumerate(self.numeric_columns.tolist()):
            values = (self.numbers if is_constant[index] else self._probe)[:, index]
            values = values[~np.isnan(values)] if self.has_missing_numbers else values
            if not len(values):
                raise ValueError(
                    f"Column {self.format_name(column)} has no observed cell. Leave it out."
                )
            yield values

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """Warnings about constant and collinear columns."""
        centre, spread = self._centre_and_spread
        p, columns = self.numeric_count, self.numeric_columns
        if len(self._probe) <= p:
            return (
                f"{len(self._probe)} distinct rows cannot fill {p} dimensions, so the "
                "clusters' shapes are not determined by the data. Use fewer columns.",
            )
        is_varying = spread > 0
        notes = [
            f"Column {self.format_name(column)} is constant, which distorts the constraint on the "
            "clusters' shapes. Leave it out."
            for column in columns[~is_varying].tolist()
        ]
        if p - len(notes) > 1 and _find_collinear_columns(self._probe, centre, spread):
            columns = columns[_find_collinear_columns(self.numbers, centre, spread)]
            if len(columns):
                notes.append(
                    f"Columns {', '.join(map(self.format_name, columns))} are linearly dependent "
                    "(collinear), which distorts the constraint on the clusters' shapes. Leave one "
                    "of them out."
                )
        return tuple(notes)


def fill_masked_cells(X: Any) -> Any:
    """A masked array with NaN in its masked cells. Anything else is returned unchanged."""
    return np.ma.filled(X.astype(float), np.nan) if isinstance(X, np.ma.MaskedArray) else X


def check_weights(sample_weight: ArrayLike, n: int) -> Array:
    weights = np.array(sample_weight, dtype=float)
    if weights.ndim == 0:
        weights = np.full(n, weights)
    if weights.shape != (n,):
        raise ValueError(f"sample_weight has shape {weights.shape}; expected ({n},), one a row.")
    is_valid = (weights >= 0) & (weights < np.inf)
    if not is_valid.all():
        row = is_valid.argmin()
        raise ValueError(
            f"sample_weight is {weights[row]} in row {row}; it must be finite and not negative."
        )
    if not weights.any():
        raise ValueError("All sample weights are zero; at least one must be positive.")
    return weights


def _subsample(values: Array) -> Array:
    if len(values) <= _PROBE_ROWS:
        return values
    # A golden-ratio sequence does not alias with any period in the rows.
    return values[(np.arange(_PROBE_ROWS) * 0.6180339887498949 % 1 * len(values)).astype(np.intp)]


def _merge_duplicates(values: Array, weights: Array | None) -> tuple[Array, Array | None]:
    """The result is sorted, so that integer weights and repeated rows give the same fit."""
    order = values[:, 0].argsort()
    first_column = values[order, 0]
    if (first_column[1:] > first_column[:-1]).all():
        return values[order], None if weights is None or (weights == 1).all() else weights[order]
    if values.shape[1] > 1:
        order = np.lexsort(values.T[::-1])
    ordered = values[order]
    keys = np.fmin(ordered, np.inf)  # so that missing cells compare equal
    starts = np.flatnonzero(np.append(True, (keys[1:] != keys[:-1]).any(axis=1)))
    merged = np.add.reduceat(np.ones(len(values)) if weights is None else weights[order], starts)
    return ordered[starts], None if (merged == 1).all() else merged


def _find_collinear_columns(values: Array, centre: Array, spread: Array) -> list[int]:
    """The non-constant columns that take part in an exact linear relation in the complete rows."""
    differences = (values - centre) / np.where(spread > 0, spread, 1.0)
    if np.isnan(differences.sum()):
        differences = differences[~np.isnan(differences).any(axis=1)]
        if len(differences) <= 2 * len(centre):
            return []
    differences -= differences[np.abs(differences).sum(axis=1).argmin()]
    # Normalizing the rows keeps their span, and stops an outlier from dominating.
    differences /= np.abs(differences).sum(axis=1, keepdims=True) + 1.0
    eigenvalues, vectors = np.linalg.eigh(differences.T @ differences + np.diag(spread == 0))
    null_space = vectors[:, eigenvalues < 1e-12 * eigenvalues[-1]]
    return np.flatnonzero((np.abs(null_space) > 1e-4).any(axis=1)).tolist()
