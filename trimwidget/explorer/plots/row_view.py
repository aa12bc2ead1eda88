"""What the plots of individual rows share: marked rows, tooltips and picking."""

from typing import Any

import numpy as np

from ...tables import Prepared
from ..state import State
from ..state.picture import to_fit_indices
from .tooltip import get_tooltip_lines

MARK_TRAITS = ("selection", "highlighted_rows", "picked_row")


def encode_marks(
    state: State, prepared: Prepared, drawn_rows: np.ndarray | None = None
) -> dict[str, bytes]:
    """The selected, highlighted and picked rows, as int32 indices into the fit or `drawn_rows`."""
    marked = {
        "selected": state.selection,
        "highlighted": state.highlighted_rows,
        "picked": [] if state.picked_row is None else [state.picked_row],
    }
    encoded = {}
    for name, positions in marked.items():
        indices = to_fit_indices(prepared, positions)
        if drawn_rows is not None:
            indices = np.flatnonzero(np.isin(drawn_rows, indices))
        encoded[name] = indices.astype(np.int32).tobytes()
    return encoded


def handle_row_message(
    state: State, prepared: Prepared, canvas: Any, message: dict[str, Any]
) -> None:
    """Answer a "hover" message with a tooltip, or apply a "pick" message."""
    row = message["row"]
    if message["type"] == "pick":
        state.picked_row = None if row is None else int(prepared.rows[row])
    else:
        lines = get_tooltip_lines(prepared, row, state.picture, state.plane)
        canvas.send({"row": row, "lines": lines})
