"""The part of a plane that a plot shows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .._utils.typing import Array
from ..models import Region

_OUTLIER_GAP_RATIO = 8.0  # a row this many times farther out than all others is off screen
_MAX_COORDINATE = 1e18
_MARGIN = 0.06
# With more than two columns, rows far beyond these quantiles do not widen the opening view.
_CORE_QUANTILE = 0.02
_CORE_EXTENSION = 0.7
# The factors by which a view may grow to contain its outlines.
_MAX_REGION_GROWTH, _MAX_CONTOUR_GROWTH = 1.7, 4.0
_MAX_EQUAL_SPAN_RATIO = 10.0  # beyond this, equal scales would flatten the rows into a line

type Box = Array  # (2, 2): the lower and the upper corner


@dataclass(frozen=True, eq=False)
class Framing:
    """The opening view of a plane, and canvas coordinates that float32 represents accurately.

    Canvas coordinates are (point − centre) / unit. One unit for both axes preserves circles.
    """

    box: Box
    max_box: Box  # limits the growth around outlines

    @classmethod
    def from_points(cls, points: Array, column_count: int) -> Self:
        """The framing of (n, 2) points that are projected from `column_count` columns."""
        bulk = np.array([find_bulk_range(column) for column in points.T]).T
        if column_count <= 2:
            box = pad_box(bulk)
            return cls(box, scale_box(box, _MAX_REGION_GROWTH))
        core = np.nanquantile(points, [_CORE_QUANTILE, 1 - _CORE_QUANTILE], axis=0)
        low, high = np.where(core[1] > core[0], scale_box(core, 1 + 2 * _CORE_EXTENSION), bulk)
        is_near = (points >= np.maximum(low, bulk[0])) & (points <= np.minimum(high, bulk[1]))
        box = pad_box(bound_points(np.where(is_near, points, np.nan)))
        limits = np.vstack([scale_box(box, _MAX_CONTOUR_GROWTH), pad_box(bulk)])
        return cls(box, bound_points(limits))

    @property
    def centre(self) -> Array:
        return self.box.mean(axis=0)

    @property
    def unit(self) -> float:
        return float((self.box[1] - self.box[0]).max() / 2)

    @property
    def allows_equal_scales(self) -> bool:
        spans = self.box[1] - self.box[0]
        return bool(spans.max() <= _MAX_EQUAL_SPAN_RATIO * spans.min())

    def include_box(self, box: Box) -> Framing:
        """A framing that also shows `box`."""
        return Framing(*(bound_points(np.vstack([old, box])) for old in (self.box, self.max_box)))

    def enclose_region(self, region: Region) -> Box:
        """`box`, grown to contain the outlines as far as `max_box` allows."""
        if not region.outlines:
            return self.box
        outer = scale_box(bound_points(np.vstack([line for _, line in region.outlines])), 1.04)
        return bound_points(np.vstack([self.box, outer.clip(*self.max_box)]))

    def to_canvas(self, points: Array) -> Array:
        with np.errstate(over="ignore"):
            scaled = (points - self.centre) / self.unit
        return np.clip(scaled, -_MAX_COORDINATE, _MAX_COORDINATE).astype(np.float32, order="C")

    def from_canvas(self, points: Array) -> Array:
        return np.asarray(points, dtype=float) * self.unit + self.centre


def bound_points(points: Array) -> Box:
    return np.array([[bound(column) for column in points.T] for bound in (np.nanmin, np.nanmax)])


def scale_box(box: Box, factors: float | Array) -> Box:
    centre = box.mean(axis=0)
    return centre + (box - centre) * factors


def pad_box(box: Box) -> Box:
    """`box` with a margin, and with a positive span along both axes."""
    half_spans = (box[1] - box[0]) * (0.5 + _MARGIN)
    fallback = half_spans.max() or np.abs(box).max() or 1.0
    return box.mean(axis=0) + np.outer([-1, 1], np.where(half_spans > 0, half_spans, fallback))


def find_bulk_range(values: Array) -> tuple[float, float]:
    """The minimum and maximum of `values`, excluding NaN and outliers beyond a wide gap."""
    values = values[~np.isnan(values)]
    deviations = np.abs(values - np.median(values))
    ordered = np.sort(deviations[deviations > 0])
    outer = ordered[len(ordered) // 2 :]
    if (gaps := np.flatnonzero(outer[1:] / _OUTLIER_GAP_RATIO > outer[:-1])).size:
        values = values[deviations <= outer[gaps[0]]]
    return float(values.min()), float(values.max())
