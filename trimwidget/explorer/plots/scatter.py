"""The scatter: a bqplot figure, with rows and regions painted on a canvas over it."""

import time
from typing import Any, NamedTuple

import anywidget
import ipywidgets as w
import numpy as np
import traitlets as t

from ...plotting.colouring import has_posterior_map
from ...plotting.fitted_rows import get_incomplete_mask
from ...plotting.framing import Box
from ...plotting.levels import shorten_label
from ...plotting.planes import Plane
from ...plotting.ticks import compute_linear_ticks, format_tick
from ...tables import Prepared
from ..state import State
from ..state.picture import Picture
from ..widgets.assets import make_module_trait
from ..widgets.chart import Chart, FrontendScale
from ..widgets.markup import render_note
from ..widgets.view import View
from .colouring import colour_rows
from .overlay import encode_axes, encode_box, encode_overlay, encode_posterior_map
from .row_view import MARK_TRAITS, encode_marks, handle_row_message

SCRIPTS = (
    "scatter-paint.js",
    "scatter-tooltip.js",
    "scatter-input.js",
    "scatter-axes.js",
    "scatter.js",
)
# Above this row count the frontend acknowledges each frame, so that frames do not queue up.
_MAX_ROWS_WITHOUT_ACK = 100_000
_MAX_FRAMES_IN_FLIGHT = 2
ACK_TIMEOUT_SECONDS = 1.0  # a canvas that is not displayed never acknowledges
_MIN_BOX_FILL = 0.8  # a view that has grown around outlines shrinks again below this fraction


class PointerEvent(NamedTuple):
    """A pointer event while a tool of `State.tools` is active."""

    phase: str  # "down", "drag" or "up"
    row: int | None  # the position in the frame of the row that was pressed
    point: np.ndarray  # (2,) in the coordinates of the plane


class Canvas(anywidget.AnyWidget):
    """The frontend of the scatter plot. `frame` holds everything that changes with the fit."""

    _esm = make_module_trait(*SCRIPTS)
    axes: Any = t.List().tag(sync=True, **w.widget_serialization)
    framing = t.Dict().tag(sync=True)
    points = t.Bytes().tag(sync=True)  # (n, 2) float32
    incomplete = t.Bytes().tag(sync=True)  # (n,) bool; empty if no cell is missing
    # {framingId, mode: "bulk", "all" or "user", box}. An echo could undo part of a pan.
    viewport = t.Dict().tag(sync=True, echo_update=False)
    frame = t.Dict().tag(sync=True)
    marks = t.Dict().tag(sync=True)
    tools: Any = t.List().tag(sync=True)
    tool = t.Unicode("pan").tag(sync=True)


class ScatterView(View):
    """The rows in the state's plane, with centres, the kept region, a tooltip and a lasso.

    `figure` is the bqplot figure underneath. The canvas sets its scales and ticks.
    """

    def __init__(self, state: State) -> None:
        super().__init__(state, "tw-scatter")
        self.figure = Chart(*(FrontendScale(allow_padding=False) for _ in "xy"), height=None)
        self.canvas = Canvas(axes=self.figure.axes)
        self.canvas.add_class("tw-canvas").on_msg(self._on_message)
        self.caption = w.HTML().add_class("tw-plot-caption")
        self.children = [self.figure, self.canvas, self.caption]
        self._prepared: Prepared | None = None
        self._plane: Plane | None = None
        self._has_imputed_points = False
        self._imputed_picture: Picture | None = None
        self._framing_id = 0
        self._default_box: Box | None = None
        self._is_receiving_viewport = False
        self._codes = np.zeros(0, np.uint8)
        self._sent_frame_id = self._acked_frame_id = 0
        self._send_time, self._has_deferred_frame = 0.0, False
        self.watch(
            self._draw,
            "picture",
            "plane",
            "colour_column",
            "posterior_colour_index",
            "posterior_map",
            "outline",
        )
        self.watch(self._send_marked_rows, *MARK_TRAITS)
        self.watch(self._send_viewport, "viewport", "shows_all_rows")
        self.watch(self._draw_after_drag, "is_pointer_down")
        self.canvas.observe(self._on_viewport_change, "viewport")
        self.watch(self._update_tools, "tools", "tool")
        self.canvas.observe(lambda change: setattr(state, "tool", change.new), "tool")

    def _update_tools(self) -> None:
        extra_tools = [[name, label] for name, (label, _) in self.state.tools.items()]
        with self.canvas.hold_sync():
            self.canvas.tools = [["pan", "Pan"], ["lasso", "Lasso"], *extra_tools]
            self.canvas.tool = self.state.tool

    def _draw(self) -> None:
        picture, plane = self.state.picture, self.state.plane
        if plane is None:
            return
        self._has_deferred_frame = (
            picture is not None
            and not picture.settled
            and self._sent_frame_id - self._acked_frame_id >= _MAX_FRAMES_IN_FLIGHT
            and time.monotonic() - self._send_time < ACK_TIMEOUT_SECONDS
        )
        if self._has_deferred_frame:
            return
        prepared = picture.prepared if picture else self.state.prepared
        with self.canvas.hold_sync():
            if self._are_points_stale(prepared, picture, plane):
                self._send_points(prepared, picture, plane)
            row_colouring = colour_rows(
                prepared, picture, self.state.colour_column, self.state.posterior_colour_index
            )
            self._sent_frame_id, self._send_time = self._sent_frame_id + 1, time.monotonic()
            needs_ack = len(row_colouring.codes) > _MAX_ROWS_WITHOUT_ACK
            if not needs_ack:
                self._acked_frame_id = self._sent_frame_id
            self.canvas.frame = {
                "id": self._sent_frame_id,
                "needsAck": needs_ack,
                **self._encode_codes(
                    row_colouring.codes, needs_ack and bool(picture and not picture.settled)
                ),
                "palette": row_colouring.palette,
                "title": row_colouring.title,
                "legend": row_colouring.legend,
                **(self._encode_overlay(picture, plane) if picture else {}),
            }
        self.caption.value = render_note(self.canvas.frame.get("caption", ""))

    def _draw_after_drag(self) -> None:
        if not self.state.is_pointer_down and self.state.data.p > 2 and self.state.settled_picture:
            self._draw()

    def _encode_codes(self, codes: np.ndarray, allow_delta: bool) -> dict[str, bytes]:
        """All colour codes, or a delta against the previous frame if that is much smaller."""
        previous_codes, self._codes = self._codes, codes
        if allow_delta and len(previous_codes) == len(codes):
            rows = np.flatnonzero(previous_codes != codes)
            if len(rows) < len(codes) // 8:
                return {"rows": rows.astype(np.int32).tobytes(), "changes": codes[rows].tobytes()}
        return {"codes": codes.tobytes()}

    def _are_points_stale(self, prepared: Prepared, picture: Picture | None, plane: Plane) -> bool:
        """Imputed positions follow the settled fits only, so that rows stay still in a drag."""
        if prepared is not self._prepared or plane is not self._plane:
            return True
        if picture is None or picture is self._imputed_picture:
            return False
        is_due = picture.settled and not self.state.is_pointer_down
        return (picture.has_imputed_cells or self._has_imputed_points) and (
            is_due or self._imputed_picture is None
        )

    def _send_points(self, prepared: Prepared, picture: Picture | None, plane: Plane) -> None:
        data = picture.data if picture else self.state.data
        points = plane.project_rows(picture) if picture else plane.project_unfitted_rows(data)
        self._imputed_picture = picture
        self._has_imputed_points = picture is not None and picture.has_imputed_cells
        if plane is not self._plane:
            self._framing, self._default_box = plane.make_framing(points, data.p), None
            self._plane, self._framing_id = plane, self._framing_id + 1
            self._set_axes(plane)
            self._send_viewport()
        self._prepared = prepared
        self.canvas.framing = encode_axes(plane, self._framing, points) | {"id": self._framing_id}
        self.canvas.points = self._framing.to_canvas(points).tobytes()
        self.canvas.incomplete = get_incomplete_mask(data).tobytes() * data.has_missing_cells
        self._send_marked_rows()

    def _set_axes(self, plane: Plane) -> None:
        """Set the axis labels, and a left margin that fits the tick labels."""
        self.figure.x_axis.label, self.figure.y_axis.label = plane.labels
        axis, (low, high) = plane.axes[1], plane.scaling.undo(self._framing.box)[:, 1]
        labels = axis.label_ticks(low, high)[1]
        if axis.levels and axis.levels.is_discrete:
            labels = [*map(shorten_label, axis.levels.labels)]
        else:
            labels += map(format_tick, compute_linear_ticks(low, high, 14))
        label_offset = max([36, *(7 * len(label) + 14 for label in labels)])
        self.figure.y_axis.label_offset = f"{label_offset}px"
        self.figure.set_margins(top=30, left=label_offset + 16)

    def _get_visible_box(self) -> Box:
        """The frontend's viewport in the plane, or the opening view until it has reported one."""
        box = self.canvas.viewport.get("box")
        return self._framing.from_canvas(np.reshape(box, (2, 2)).T) if box else self._framing.box

    def _send_viewport(self) -> None:
        if (
            self._is_receiving_viewport
            or self._plane is None
            or self._plane is not self.state.plane
        ):
            return
        viewport: dict[str, Any] = {
            "framingId": self._framing_id,
            "mode": "all" if self.state.shows_all_rows else "bulk",
        }
        if self.state.viewport is not None:
            box = encode_box(np.reshape(self.state.viewport, (2, 2)).T, self._framing)
            viewport |= {"mode": "user", "box": box}
        self.canvas.viewport = viewport

    def _on_viewport_change(self, change: Any) -> None:
        viewport, state, plane = change.new, self.state, self._plane
        if plane is None or viewport["framingId"] != self._framing_id or "box" not in viewport:
            return
        box = self._get_visible_box()
        with state.report_errors():
            if state.posterior_map:
                self._draw()
            if not viewport.get("isFromFrontend"):
                return
            self._is_receiving_viewport = True
            try:
                state.shows_all_rows = viewport["mode"] == "all"
                state.viewport = (
                    tuple(box.T.ravel().tolist()) if viewport["mode"] == "user" else None
                )
            finally:
                self._is_receiving_viewport = False
            if self._plane is not plane:  # the end of a zoom has released a frozen plane
                self._send_viewport()

    def _encode_overlay(self, picture: Picture, plane: Plane) -> dict[str, Any]:
        state, framing = self.state, self._framing
        shows_posteriors = state.posterior_map or state.posterior_colour_index is not None
        region = plane.get_region(picture, state.outline)
        encoded = encode_overlay(picture, plane, framing, shows_posteriors, region)
        default = self._default_box
        if default is None or (picture.settled and picture.fit.p > 2 and not state.is_pointer_down):
            box = framing.enclose_region(region)
            if (
                default is None
                or (box.clip(*default) != box).any()
                or (np.ptp(box, axis=0) < _MIN_BOX_FILL * np.ptp(default, axis=0)).any()
            ):
                default = self._default_box = box
        encoded["defaultBox"] = encode_box(default, framing)
        if state.posterior_map and has_posterior_map(plane):
            encoded["map"] = encode_posterior_map(picture, plane, framing, self._get_visible_box())
        elif state.posterior_map and picture.fit.p == 2:
            encoded["caption"] += " With levels, the posterior map needs column axes."
        return encoded

    def _send_marked_rows(self) -> None:
        if self._prepared is not None:
            self.canvas.marks = encode_marks(self.state, self._prepared)

    def _on_message(self, canvas: Canvas, message: dict[str, Any], buffers: list[bytes]) -> None:
        if (prepared := self._prepared) is None:
            return
        with self.state.report_errors():
            row = message.get("row")
            if row is not None and not 0 <= row < len(prepared.rows):
                return  # the frontend was still displaying an earlier table
            position = None if row is None else int(prepared.rows[row])
            match message["type"]:
                case "ack":
                    self._acked_frame_id = max(self._acked_frame_id, message["id"])
                    if self._has_deferred_frame:
                        self._draw()
                case "pointer":
                    self.state.is_pointer_down = message["isDown"]
                case "hover" | "pick":
                    handle_row_message(self.state, prepared, canvas, message)
                case "lasso":
                    self._select_polygon(
                        prepared, np.reshape(message["polygon"], (-1, 2)), message["add"]
                    )
                case "tool" if message["tool"] in self.state.tools:
                    _, handler = self.state.tools[message["tool"]]
                    point = self._framing.from_canvas(message["point"])
                    handler(PointerEvent(message["phase"], position, point))

    def _select_polygon(self, prepared: Prepared, polygon: np.ndarray, add: bool) -> None:
        from matplotlib.path import Path  # slow to import, and needed only here

        rows = np.array(self.state.selection if add else [], dtype=int)
        if len(polygon) > 2:
            points = np.frombuffer(self.canvas.points, np.float32).reshape(-1, 2)
            candidates = np.flatnonzero(
                ((points >= polygon.min(0)) & (points <= polygon.max(0))).all(1)
            )
            rows = np.append(
                rows, prepared.rows[candidates[Path(polygon).contains_points(points[candidates])]]
            )
        self.state.selection = rows
