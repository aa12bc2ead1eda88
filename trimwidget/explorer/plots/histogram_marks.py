"""The histogram's marks as plain arrays, without widgets.

A mark is a dictionary of bqplot traits: `x` of shape (m,) in axis coordinates, `y` of shape (m,)
or (lines, m) with NaN for gaps, and colours.
"""

from typing import Any

import numpy as np

from ...plotting.histogram import Histogram
from ...plotting.histogram_figure import TRIMMED_INTERVALS_CAPTION
from ..palette import TEXT_COLOUR, TRIMMED_COLOUR
from ..state.picture import Picture

_Y_MAX_FACTOR = 1.22
_RUG_BOTTOM = -0.07  # the rug's lower edge, as a fraction of the tallest bar

type MarkTraits = dict[str, Any]


class HistogramMarks:
    def __init__(self, histogram: Histogram) -> None:
        self.histogram = histogram
        self._max_height = float(histogram.get_heights().max()) or 1.0
        self.y_limits = _RUG_BOTTOM * self._max_height, _Y_MAX_FACTOR * self._max_height

    def compute_fit_marks(self, picture: Picture) -> dict[str, MarkTraits]:
        """The marks "trimmed", "bars", "rug", "components", "centres" and "posteriors"."""
        histogram, fit, colours = self.histogram, picture.fit, picture.colours
        curves, clusters, rows = histogram.compute_curves(fit), picture.clusters, histogram.rug_rows
        x, cluster_colours = histogram.axis.to_coordinates(curves.x), [colours[j] for j in clusters]
        bounds = histogram.axis.to_coordinates(np.repeat(curves.trimmed.ravel(), 2))
        centres = histogram.axis.to_coordinates(histogram.locate_centres(fit)[clusters])
        is_on_line = fit.labels[rows] == np.array([*range(fit.k), -1])[:, None]
        components: MarkTraits = {"x": [], "y": []}
        if fit.family.has_density:
            parts = curves.components[clusters]
            heights = np.vstack([parts, parts.sum(axis=0)]).clip(max=100 * self._max_height)
            heights[:-1][parts < 1e-3 * self._max_height] = np.nan  # or they overlap at the base
            components = {
                "x": x,
                "y": heights.astype("f4"),
                "colors": [*cluster_colours, TEXT_COLOUR],
                "opacities": [1.0] * len(parts) + [0.75],
            }
        bottom, top = self.y_limits
        return {
            "trimmed": {"x": bounds, "y": np.resize([bottom, top, top, bottom], len(bounds))},
            "bars": self.compute_bars(
                histogram.get_heights_by_label(fit), [*colours, TRIMMED_COLOUR], 0.5
            ),
            "rug": self._compute_ticks(rows, is_on_line, 0.15)
            | {"colors": [*colours, TEXT_COLOUR]},
            "components": components,
            "centres": {"x": centres, "y": np.zeros(len(clusters)), "colors": cluster_colours},
            "posteriors": {
                "x": x,
                "y": curves.posteriors[clusters].astype("f4"),
                "colors": cluster_colours,
            },
        }

    def get_caption(self, marks: dict[str, MarkTraits]) -> str:
        """The sentences on trimmed intervals and off-screen rows, for `compute_fit_marks`."""
        count = self.histogram.off_screen_count
        parts = [
            TRIMMED_INTERVALS_CAPTION * bool(len(marks["trimmed"]["x"])),
            f"{count:,} {'rows lie' if count > 1 else 'row lies'} off screen." * bool(count),
        ]
        return " ".join(filter(None, parts))

    def compute_bars(self, heights: np.ndarray, colours: list[str], opacity: float) -> MarkTraits:
        """Stacked bars as one polygon per layer, which renders much faster than bars."""
        tops = np.repeat(heights.cumsum(axis=0), 2, axis=1)
        bottoms = tops - np.repeat(heights, 2, axis=1)
        x = np.repeat(self.histogram.axis.to_coordinates(self.histogram.edges), 2)[1:-1]
        return {
            "x": np.append(x, x[::-1]),
            "y": np.hstack([tops, bottoms[:, ::-1]]).astype("f4"),
            "fill_colors": colours,
            "fill_opacities": [opacity] * len(colours),
        }

    def compute_highlight(self, rows: np.ndarray) -> MarkTraits:
        """A tall tick for each of `rows`."""
        rows = self.histogram.subsample_rows(rows)
        return self._compute_ticks(rows, np.ones((1, len(rows)), bool), -0.6)

    def _compute_ticks(self, rows: np.ndarray, is_on_line: np.ndarray, top: float) -> MarkTraits:
        """A tick for each row, on the lines where the (lines, rows) `is_on_line` is true."""
        x = self.histogram.values[rows].clip(*self.histogram.axis_limits)
        tick = np.array([1, top, np.nan], "f4") * self.y_limits[0]
        y = np.where(is_on_line[:, :, None], tick, np.nan).reshape(len(is_on_line), -1)
        return {"x": np.repeat(x, 3), "y": y}
