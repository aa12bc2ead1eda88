"""The trimming plot: the rows' scores in order, with the threshold as a line to drag."""

from typing import Any

import anywidget
import numpy as np
import traitlets as t

from ...plotting.colouring import THEME_TEXT, TRIMMED_FLAG
from ...plotting.ticks import compute_linear_ticks, format_tick
from ...plotting.trimming import FRACTION_LABEL, FRACTION_TICKS, compute_score_curve, rank_rows
from ..state import State
from ..state.picture import Picture
from ..widgets.assets import make_module_trait
from ..widgets.view import View
from .row_view import MARK_TRAITS, encode_marks, handle_row_message

_SCORE_TICK_COUNT = 8


class TrimmingCanvas(anywidget.AnyWidget):
    _esm = make_module_trait("scatter-paint.js", "scatter-tooltip.js", "trimming.js")
    frame = t.Dict().tag(sync=True)


class TrimmingView(View):
    """The rows from the worst score to the best. The line sets alpha, and a drag selects rows."""

    def __init__(self, state: State) -> None:
        super().__init__(state, "tw-trimming")
        self.canvas = TrimmingCanvas().add_class("tw-trimming-canvas")
        self.canvas.on_msg(self._on_message)
        self.children = [self.canvas]
        self._picture: Picture | None = None
        self.watch_throttled(self._draw, "picture", *MARK_TRAITS)

    def _draw(self) -> None:
        self._picture = picture = self.state.picture
        if picture is None:
            self.canvas.frame = {}
            return
        fit, curve = picture.fit, compute_score_curve(picture)
        low, high = curve.limits
        heights = ((curve.scores - low) / (high - low)).clip(min=-1)
        labels = fit.labels[curve.rows]
        self.canvas.frame = {
            # Both coordinates are fractions of the plot area.
            "points": np.column_stack([np.sqrt(curve.fractions), heights]).astype("f4").tobytes(),
            "rows": curve.rows.astype(np.int32).tobytes(),
            "codes": np.where(labels < 0, TRIMMED_FLAG + fit.k, labels).astype(np.uint8).tobytes(),
            "palette": [*picture.colours, THEME_TEXT],
            "marks": encode_marks(self.state, picture.prepared, curve.rows),
            "alpha": fit.alpha,
            "threshold": (curve.threshold - low) / (high - low),
            "xTicks": [[tick**0.5, f"{tick:.0%}"] for tick in FRACTION_TICKS],
            "yTicks": [
                [(tick - low) / (high - low), format_tick(tick)]
                for tick in compute_linear_ticks(low, high, _SCORE_TICK_COUNT).tolist()
            ],
            "labels": [FRACTION_LABEL, curve.label],
        }

    def _on_message(self, canvas: TrimmingCanvas, message: dict[str, Any], buffers: Any) -> None:
        state, picture = self.state, self._picture
        if picture is None or (message.get("row") or 0) >= picture.data.n:
            return  # the frontend was still displaying an earlier table
        with state.report_errors():
            match message["type"]:
                case "alpha":
                    state.alpha = message["alpha"]
                case "hover" | "pick":
                    handle_row_message(state, picture.prepared, canvas, message)
                case "select":
                    (low, high), (rows, fractions) = message["fractions"], rank_rows(picture)
                    is_selected = (fractions >= low) & (fractions <= high)
                    state.selection = picture.prepared.rows[rows[is_selected]]
