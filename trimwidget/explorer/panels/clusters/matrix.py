"""A small scatter matrix."""

from itertools import permutations
from typing import Any

import anywidget
import ipywidgets as w
import numpy as np
import traitlets as t

from ....plotting.fitted_rows import get_incomplete_mask
from ....plotting.framing import find_bulk_range
from ....plotting.levels import (
    BAND_RADIUS,
    OFFSET_CAPTION,
    LevelAxis,
    get_level_axis,
    spread_on_levels,
)
from ...plots.colouring import colour_rows
from ...plots.row_view import MARK_TRAITS, encode_marks
from ...state import State
from ...state.picture import Picture
from ...widgets.assets import make_module_trait
from ...widgets.helpers import set_dropdown_options, set_visible
from ...widgets.markup import render_note
from ...widgets.view import View

_MAX_COLUMNS = 6
_MAX_ROWS = 1_000
_INSET = 0.08


class MatrixCanvas(anywidget.AnyWidget):
    _esm = make_module_trait("scatter-paint.js", "matrix.js")
    names = t.List(t.Unicode()).tag(sync=True)
    points = t.Bytes().tag(sync=True)  # float32 pairs, panel after panel; a panel is a unit square
    frame = t.Dict().tag(sync=True)


class ScatterMatrix(View):
    """Every pair of up to six columns. A click on a panel opens it in the main scatter."""

    def __init__(self, state: State) -> None:
        super().__init__(state, "tw-scatter-matrix")
        self.first_column = w.Dropdown(description="Columns")
        self.canvas = MatrixCanvas().add_class("tw-matrix")
        self._note = w.HTML()
        self.children = [self.first_column, self.canvas, self._note]
        self.canvas.on_msg(self._on_click)
        self.on_input(self.first_column, lambda first: self._send_points())
        self.watch(self._update_column_ranges, "prepared")
        self.watch(self._draw, "picture", "colour_column", "posterior_colour_index", *MARK_TRAITS)

    def _update_column_ranges(self) -> None:
        p = self.state.data.p
        start_columns = sorted({*range(0, p - _MAX_COLUMNS, 3), max(0, p - _MAX_COLUMNS)})
        options = [(f"{j + 1} to {min(p, j + _MAX_COLUMNS)}", j) for j in start_columns]
        set_dropdown_options(self.first_column, options, 0)
        set_visible(self.first_column, len(options) > 1)
        self._send_points()

    def _send_points(self) -> None:
        prepared, n = self.state.prepared, self.state.data.n
        self._prepared = prepared
        self._rows = np.random.default_rng(0).choice(n, min(n, _MAX_ROWS), replace=False)
        columns = slice(self.first_column.value, self.first_column.value + _MAX_COLUMNS)
        picture = self._get_picture()
        values = self.state.data.values[self._rows, columns]
        if self.state.data.has_missing_cells:
            expected = (
                picture.impute_rows(self._rows)
                if picture
                else np.nanmedian(self.state.data.values, axis=0)
            )
            values = np.where(np.isnan(values), expected[..., columns], values)
        data, column_count = self.state.data, values.shape[1]
        axes = [get_level_axis(data, j) for j in range(data.p)[columns]]
        for column, axis in zip(values.T, axes, strict=True):
            column[:] = column if axis is None else axis.to_positions(column)
        limits = np.array([*map(_find_limits, values.T, axes, strict=True)])
        panels = []
        for x, y in permutations(range(column_count), 2):
            points = spread_on_levels(values[:, [x, y]], (axes[x], axes[y]))
            low, high = limits[[x, y]].T
            fractions = np.clip((points - low) / np.where(high > low, high - low, 1.0), -0.05, 1.05)
            panels.append([x, column_count - 1 - y] + (_INSET + (1 - 2 * _INSET) * fractions))
        offset_note = f" {OFFSET_CAPTION}" * any(axes)
        sample_note = f" It shows a sample of {len(values):,} rows." if len(values) < n else ""
        self._note.value = render_note(
            f"Click a panel to open it in the main picture.{sample_note}{offset_note}"
        )
        with self.canvas.hold_sync():
            self.canvas.names = list(prepared.names[columns])
            self.canvas.points = np.array(panels, np.float32).tobytes()
            self._send_colours()

    def _get_picture(self) -> Picture | None:
        picture = self.state.picture
        return picture if picture is not None and picture.prepared is self.state.prepared else None

    def _draw(self) -> None:
        picture = self._get_picture()
        is_imputed = picture is not None and picture.settled and picture.data.has_missing_cells
        if self._prepared is not self.state.prepared:
            self._update_column_ranges()
        elif is_imputed:
            self._send_points()
        else:
            self._send_colours()

    def _send_colours(self) -> None:
        state = self.state
        colouring = colour_rows(
            state.prepared, self._get_picture(), state.colour_column, state.posterior_colour_index
        )
        self.canvas.frame = {
            "codes": colouring.codes[self._rows].tobytes(),
            "palette": colouring.palette,
            "incomplete": get_incomplete_mask(state.data)[self._rows].tobytes(),
            "marks": encode_marks(state, state.prepared, self._rows),
        }

    def _on_click(self, canvas: MatrixCanvas, message: Any, buffers: list[bytes]) -> None:
        with self.state.report_errors(), self.state.hold_trait_notifications():
            self.state.axes = tuple(self.first_column.value + j for j in message["axes"])
            self.state.projection = "columns"


def _find_limits(positions: np.ndarray, axis: LevelAxis | None) -> tuple[float, float]:
    """The range that a panel shows: every level's band, and the bulk of the other values."""
    if axis is None:
        return find_bulk_range(positions)
    ends = [*(axis.positions[[0, -1]] + BAND_RADIUS * axis.step * np.array([-1, 1]))]
    if len(others := positions[~axis.is_in_band(positions)]):
        ends += find_bulk_range(others)
    return min(ends), max(ends)
