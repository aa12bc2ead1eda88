"""What the page draws, as plain data from the explorer's own encoders."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from ....inputs import sample_rows
from ....plotting.colouring import colour_by_cluster
from ....plotting.fitted_rows import get_incomplete_mask
from ....plotting.histogram import Histogram
from ....plotting.planes import Plane
from ....preprocessing.columns import column_names, locate_columns
from ...formatting import format_value
from ...plots.histogram_marks import HistogramMarks
from ...plots.overlay import encode_axes, encode_box, encode_overlay
from ...state.picture import Picture

MAX_DRAWN_ROWS = 2_000
_MAX_CELL_LENGTH = 200  # a tooltip shows no more


class ScatterContent:
    """The plane and the rows' positions are those of `picture`, at every stop."""

    def __init__(
        self, picture: Picture, plane: Plane, outline: str, tooltip_columns: Sequence[Hashable]
    ) -> None:
        prepared, data = picture.prepared, picture.data
        self._plane, self._outline = plane, outline
        self._rows = np.sort(np.arange(data.n)[sample_rows(data.n, MAX_DRAWN_ROWS)])
        self._values = data.values[self._rows]
        points = plane.project_rows(picture, self._rows)
        self._framing = framing = plane.make_framing(points, data.p)
        default_box = framing.enclose_region(plane.get_region(picture, outline))
        self.title = f"{plane.labels[1]} against {plane.labels[0]}"
        if plane.columns is None:
            self.title = f"{data.p:,} columns in two dimensions"
        self.notes = [
            f"The fits use {data.p:,} columns." * (data.p > 2 and plane.columns is not None),
            f"A random sample of {len(points):,} of the {data.n:,} rows is drawn. "
            "The fits and the counts use all rows." * (len(points) < data.n),
            "Imputed positions are those of the opening fit." * picture.has_imputed_cells,
        ]
        self.plot = {
            "kind": "scatter",
            "framing": encode_axes(plane, framing, points)
            | {"box": encode_box(default_box, framing)},
            "labels": plane.labels,
            "points": framing.to_canvas(points).tobytes(),
            "incomplete": get_incomplete_mask(data)[self._rows].tobytes() * data.has_missing_cells,
            # Positions, as index labels may identify people.
            "rowPositions": prepared.rows[self._rows].tolist(),
            "cells": self._format_cells(picture, tooltip_columns),
        }

    def encode_fit(self, picture: Picture) -> dict[str, Any]:
        fit, rows, colouring = picture.fit, self._rows, colour_by_cluster(picture)
        region = self._plane.get_region(picture, self._outline)
        frame = encode_overlay(picture, self._plane, self._framing, False, region)
        if "cellTrimmedRows" in frame:
            is_marked = np.isin(rows, picture.find_rows_with_trimmed_cells())
            frame["cellTrimmedRows"] = np.flatnonzero(is_marked).astype("i4").tobytes()
        percentages = np.rint(100 * np.nan_to_num(fit.posteriors(self._values)))
        return frame | {
            "codes": colouring.codes[rows].tobytes(),
            "palette": colouring.palette,
            "labels": fit.labels[rows].astype(np.int8).tobytes(),
            "posteriors": percentages[:, picture.clusters].astype(np.uint8).tobytes(),
        }

    def _format_cells(
        self, picture: Picture, tooltip_columns: Sequence[Hashable]
    ) -> list[tuple[str, list[str]]]:
        """The name and the drawn rows' cells of each column that is an axis or was requested."""
        prepared, frame = picture.prepared, picture.prepared.frame
        plotted = [prepared.positions[j] for j in self._plane.columns or ()]
        names, rows = column_names(frame), prepared.rows[self._rows]
        return [
            (names[j], [format_value(cell)[:_MAX_CELL_LENGTH] for cell in frame.iloc[rows, j]])
            for j in dict.fromkeys([*plotted, *locate_columns(frame, tooltip_columns)])
        ]


class HistogramContent:
    """The histogram counts every row, and its size does not depend on their number."""

    def __init__(self, picture: Picture) -> None:
        prepared = picture.prepared
        histogram = Histogram.from_data(picture.data, prepared.original)
        self._marks = HistogramMarks(histogram)
        self.title = prepared.names[0]
        self.notes: list[str] = []
        self.plot = {
            "kind": "histogram",
            "label": prepared.names[0],
            "transform": histogram.axis.encode_transform(),
            "xLimits": histogram.axis_limits.tolist(),
            "yLimits": [*map(float, self._marks.y_limits)],
        }

    def encode_fit(self, picture: Picture) -> dict[str, Any]:
        marks = self._marks.compute_fit_marks(picture)
        return {
            "caption": self._marks.get_caption(marks),
            "marks": {
                name: traits
                | {
                    "x": np.asarray(traits["x"], "f8").tobytes(),
                    "y": np.asarray(traits["y"], "f4").tobytes(),
                }
                for name, traits in marks.items()
            },
        }
