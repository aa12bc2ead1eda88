"""Where a column's levels lie on its axis, and the offsets that separate coinciding rows."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from .._utils.typing import Array
from ..data import Data
from ..fit import Fit
from ..preprocessing.schema import CATEGORICAL, CONTINUOUS, ZERO_INFLATED
from .framing import find_bulk_range

OFFSET_CAPTION = "Rows that coincide are spread slightly, for display only."
BAND_RADIUS = 0.4  # a level's rows lie within this fraction of `LevelAxis.step` from it
_STRIP_RADIUS = 0.28  # the same, where the other coordinate is continuous
_ZERO_GAP_FRACTION = 0.08  # of the range of a zero-inflated column's other values
_MIN_FULL_DISC_ROWS = 60  # if the largest group of rows is smaller, so is its disc
_MAX_LABEL_LENGTH = 26
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))
_LEVEL_AXES: WeakKeyDictionary[Data, dict[int, LevelAxis]] = WeakKeyDictionary()

type LevelAxes = tuple[LevelAxis | None, LevelAxis | None]


@dataclass(frozen=True, eq=False)
class LevelAxis:
    """The levels of a categorical or ordinal column, or the 0 of a zero-inflated one.

    All numbers are in the scaled units.
    """

    column_type: str
    labels: tuple[str, ...]
    values: Array  # (levels,) ascending, as in `Data.values`
    positions: Array  # (levels,) on the axis; a 0 is moved to `step` below the smallest other value
    step: float  # the smallest distance between two positions
    has_ticks: bool = True  # False for a 0 among negative values, which needs no tick of its own

    @property
    def is_nominal(self) -> bool:
        return self.column_type == CATEGORICAL

    @property
    def is_discrete(self) -> bool:
        """Whether every cell is a level."""
        return self.column_type != ZERO_INFLATED

    @property
    def limits(self) -> Array:
        """(2,): the range of the axis that shows every level."""
        return self.positions[[0, -1]] + self.step * np.array([-0.6, 0.6])

    def to_positions(self, values: Array) -> Array:
        """Cells on the axis. An imputed cell between two levels takes the nearer one."""
        if self.is_discrete:
            return np.where(np.isnan(values), np.nan, self.positions[self.find_nearest(values)])
        return np.where(np.isclose(values, self.values[0], 1e-12, 0), self.positions[0], values)

    def to_values(self, positions: Array) -> Array:
        """The cells that are drawn at `positions`. An ordinal column is fitted as continuous."""
        if self.is_nominal:
            return self.values[self.find_nearest(positions)]
        if self.is_discrete:
            return positions
        return np.where(self.is_in_band(positions, 0.5), self.values[0], positions)

    def find_nearest(self, positions: Array) -> Array:
        """The index of the nearest level."""
        return np.searchsorted((self.positions[1:] + self.positions[:-1]) / 2, positions)

    def is_in_band(self, positions: Array, radius: float = BAND_RADIUS) -> Array:
        """Whether each position is within `radius` steps of a level."""
        distances = np.abs(positions - self.positions[self.find_nearest(positions)])
        return distances <= radius * self.step


def get_level_axis(data: Data, column: int) -> LevelAxis | None:
    """None for a continuous column."""
    if data.preprocessor is None or data.preprocessor.schema.types[column] == CONTINUOUS:
        return None
    axes = _LEVEL_AXES.setdefault(data, {})
    if column not in axes:
        axes[column] = _make_level_axis(data, column)
    return axes[column]


def list_named_levels(data: Data, names: tuple[str, ...]) -> tuple[list[str], list[int]]:
    """Names such as "sex = male", and indices among all levels. Of two levels, the second."""
    labels: list[str] = []
    indices: list[int] = []
    if (encoding := data.encoding) is None:
        return labels, indices
    for j, levels in zip(encoding.coded_columns.tolist(), encoding.level_slices, strict=True):
        axis = get_level_axis(data, j)
        assert axis is not None
        for offset in range(len(axis.labels) == 2, len(axis.labels)):
            labels.append(f"{shorten_label(names[j])} = {shorten_label(axis.labels[offset])}")
            indices.append(levels.start + offset)
    return labels, indices


def shorten_label(label: str, max_length: int = _MAX_LABEL_LENGTH) -> str:
    """Long names often differ only at one end, so the ellipsis is in the middle."""
    half = max_length // 2
    return label if len(label) <= max_length else f"{label[:half]}…{label[1 - half :]}"


def locate_centres(fit: Fit, column: int, axis: LevelAxis | None) -> Array:
    """(k,): each cluster's mean on a column's axis, or its most probable level or zero."""
    means = fit.centres[:, column]
    if axis is None or (probabilities := fit.level_probabilities.get(column)) is None:
        return means
    modes = probabilities.argmax(axis=1)
    return axis.positions[modes] if axis.is_nominal else np.where(modes, means, axis.positions[0])


def spread_on_levels(points: Array, axes: LevelAxes) -> Array:
    """(n, 2) points on two column axes, each displaced within the band of its level."""
    if not any(axes):
        return points
    steps, is_on_level = np.zeros(2), np.zeros(points.shape, bool)
    for j, axis in enumerate(axes):
        if axis is not None:
            steps[j], is_on_level[:, j] = axis.step, axis.is_in_band(points[:, j], 1e-9)
    offsets = np.random.default_rng(0).uniform(-_STRIP_RADIUS, _STRIP_RADIUS, points.shape)
    offsets *= is_on_level
    if (is_on_both := is_on_level.all(axis=1)).any():
        offsets[is_on_both] = BAND_RADIUS * compute_disc_offsets(points[is_on_both])
    return points + offsets * steps


def compute_disc_offsets(points: Array) -> Array:
    """(n, 2) offsets that turn equal points into discs, with areas in proportion to their counts.

    The largest disc has a radius of at most 1, and a point that is unique has the offset 0.
    """
    ranks = rank_duplicates(points)
    radii = np.sqrt(ranks / max(ranks.max() + 1, _MIN_FULL_DISC_ROWS))
    angles = _GOLDEN_ANGLE * ranks
    return np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])


def rank_duplicates(points: Array) -> Array:
    """(n,): how many earlier points equal each one, up to rounding error."""
    keys = points[:, 0] + np.pi * points[:, 1]
    order = np.argsort(keys)
    is_first = np.append(True, ~(np.diff(keys[order]) <= 1e-12 * np.abs(keys[order[1:]]) + 1e-13))
    groups = np.cumsum(is_first) - 1
    order = order[np.argsort(groups * len(keys) + order)]  # by row within a group
    ranks = np.empty(len(keys), np.intp)
    ranks[order] = np.arange(len(keys)) - np.flatnonzero(is_first)[groups]
    return ranks


def _make_level_axis(data: Data, column: int) -> LevelAxis:
    assert data.preprocessor is not None and data.encoding is not None
    schema = data.preprocessor.schema
    if (column_type := schema.types[column]) != ZERO_INFLATED:
        values = data.scaling.apply(schema.get_level_values(column), column)
        step = float(np.diff(values).min()) if len(values) > 1 else 1.0
        return LevelAxis(column_type, tuple(map(str, schema.levels[column])), values, values, step)
    zero = position = data.encoding.zeros[column]
    others = data.numbers[:, data.numeric_columns.searchsorted(column)]
    step = 1.0
    if not np.isnan(others).all():
        (low, high), smallest = find_bulk_range(others), np.nanmin(others)
        step = _ZERO_GAP_FRACTION * (high - low) or 1.0
        if zero > smallest:
            return LevelAxis(
                column_type, ("0",), np.array([zero]), np.array([zero]), step / 4, False
            )
        if not data.scaling.is_linear[column] or zero > smallest - step:
            position = smallest - step
    return LevelAxis(column_type, ("0",), np.array([zero]), np.array([position]), step)
