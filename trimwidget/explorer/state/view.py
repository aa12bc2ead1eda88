"""How the rows are displayed: projection, colouring, marked rows and the mouse tool."""

import operator
from dataclasses import replace
from typing import Any

import numpy as np
import traitlets as t
from numpy.typing import ArrayLike

from ..._utils.text import format_names
from ...plotting.features import LinearMap
from ...plotting.fitted_rows import OUTLINES
from ...plotting.plane_search import choose_plane
from ...plotting.planes import (
    PROJECTIONS,
    ColumnArrow,
    Plane,
    make_column_plane,
    make_projected_plane,
)
from ...tables import column_names
from .fit import FitState
from .picture import Picture
from .table import TableState
from .traits import DerivedTrait, notify_changes

_SAVED_OPTIONS = (
    "outline",
    "colour_column",
    "posterior_colour_index",
    "posterior_map",
    "trimming_plot",
    "shows_all_rows",
    "viewport",
)


class RowPositions(t.TraitType[list[int], ArrayLike]):
    """Sorted positions in the user's frame, as `iloc` takes them. A mask is also accepted."""

    def make_dynamic_default(self) -> list[int]:
        return []

    def validate(self, owner: Any, value: Any) -> list[int]:
        rows = np.asarray(sorted(value) if isinstance(value, set) else value)
        if not rows.size:
            return []
        row_count = owner.row_count
        if rows.dtype == bool and rows.shape == (row_count,):
            return np.flatnonzero(rows).tolist()
        if rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= row_count:
            raise ValueError(
                f"{self.name} takes row positions from 0 to {row_count - 1:,}, "
                f"or a mask of {row_count:,} rows."
            )
        return np.unique(rows).tolist()


class ViewState(t.HasTraits):
    """Display choices, none of which affects the fit."""

    selection = RowPositions()
    highlighted_rows = RowPositions()
    picked_row = t.Int(None, allow_none=True)  # the clicked row's position in the frame

    projection = t.Enum(tuple(PROJECTIONS), "auto")
    # Indices into `prepared.names`, which can be assigned as names.
    # Under "auto" they follow the chosen pair; setting them ends it.
    axes: Any = DerivedTrait(lambda view: view._axes, lambda view, axes: view._set_axes(axes))
    # From projection and axes; None for one column. An assigned plane does not follow the fit.
    plane = t.Instance(Plane, allow_none=True)
    # The user's pan and zoom as (left, right, bottom, top) in the plane, or None.
    viewport: Any = t.Tuple(
        t.Float(), t.Float(), t.Float(), t.Float(), default_value=None, allow_none=True
    )
    shows_all_rows = t.Bool(False)  # without a viewport: include the far outliers
    is_pointer_down = t.Bool(False)  # on a slider or a tool; the plane is frozen meanwhile
    outline = t.Enum(tuple(OUTLINES), "contour")
    trimming_plot = t.Bool(False)
    colour_column = t.Unicode(None, allow_none=True)  # a display name
    # Colour rows by the posterior of the cluster that has this palette index.
    posterior_colour_index = t.Int(None, allow_none=True)
    posterior_map = t.Bool(False)

    # Mouse tools in addition to Pan and Lasso: {name: (label, handler(PointerEvent))}
    tools = t.Dict()
    tool = t.Unicode("pan")

    def __init__(self, table: TableState, fit_state: FitState) -> None:
        super().__init__()
        self._table, self._fit_state = table, fit_state
        self._axes = (0, 0)
        self._computed_plane: Plane | None = None  # the last one that was not assigned
        self._plane_source: Picture | None = None  # the picture that it was computed for
        self._reset_projection()
        fit_state.observe(self._follow_fit, "picture")

    @property
    def row_count(self) -> int:
        return len(self._table.prepared.frame)

    def set_table(self, table: TableState) -> None:
        """Switch to `table`, and reset the choices that do not apply to it."""
        previous, self._table = self._table, table
        if table.is_version_of(previous):
            if len(previous.prepared.frame) != self.row_count:
                self._clear_marked_rows()
            return
        self.highlighted_rows, self.posterior_colour_index = [], None
        is_same_source = table.has_same_source(previous)
        if not is_same_source:
            self.colour_column = None
        if not is_same_source or len(previous.prepared.frame) != self.row_count:
            self._clear_marked_rows()
        if is_same_source and table.prepared.names == previous.prepared.names:
            self._reset_plane()
        else:
            self._reset_projection()

    def get_view(self) -> dict[str, Any]:
        """The plane, zoom and colouring as JSON values, for `set_view` on the same table."""
        view = {name: getattr(self, name) for name in ("axes", "projection", *_SAVED_OPTIONS)}
        if (plane := self.plane) is not None and plane.columns is None:
            view["plane"] = {
                "basis": plane.basis.tolist(),
                "labels": plane.labels,
                "origin": (-plane.scaling.centres).tolist(),
                "arrows": plane.arrows,
            }
            if self._table.data.encoding is not None:
                scores = plane.level_scores
                view["plane"] |= {
                    "level_scores": None if scores is None else scores.tolist(),
                    "offset_radius": plane.offset_radius,
                    "has_outlines": plane.has_outlines,
                }
        return view

    def set_view(self, view: dict[str, Any]) -> None:
        """Restore the result of `get_view`, once the table and the fit have been restored."""
        self.axes, self.projection = tuple(view["axes"]), view["projection"]
        if saved := view.get("plane"):
            self._set_plane(self._restore_plane(saved))
        elif self.projection == "auto":
            self._set_plane(self._make_column_plane(view["axes"]))
        self._plane_source = self._fit_state.settled_picture
        for name in _SAVED_OPTIONS:
            setattr(self, name, view.get(name, getattr(self, name)))

    def _restore_plane(self, saved: dict[str, Any]) -> Plane:
        data, scores = self._table.data, None
        if data.encoding is not None and len(data.encoding.coded_columns):
            scores = np.array(saved["level_scores"], float)
            scores = scores.reshape(data.encoding.level_counts.sum(), 2)
        first, second = map(str, saved["labels"])
        plane = make_projected_plane(
            LinearMap(np.array(saved["basis"], float).reshape(data.p, 2), scores),
            (first, second),
            np.array(saved["origin"], float).reshape(2),
            tuple(ColumnArrow(str(name), float(x), float(y)) for name, x, y in saved["arrows"]),
        )
        return replace(
            plane,
            offset_radius=float(saved.get("offset_radius", 0.0)),
            has_outlines=bool(saved.get("has_outlines", True)),
        )

    def _clear_marked_rows(self) -> None:
        self.selection, self.highlighted_rows, self.picked_row = [], [], None

    def _reset_projection(self) -> None:
        column_count = self._table.data.p
        with notify_changes(self, ["axes"]):
            self._axes = (0, min(1, column_count - 1))
            self.trimming_plot = column_count > 2
            if column_count <= 2:
                self.projection = "columns"
            elif self.projection == "columns":
                self.projection = "auto"
            self._reset_plane()

    def show_best_plane(self) -> None:
        """Show the plane that "auto" chooses for the fit, whichever plane was shown before."""
        if self._table.data.p > 2:
            self.projection = "auto"
            self._reset_plane()

    def _set_axes(self, axes: Any) -> None:
        names, keys = self._table.prepared.names, [axes] if isinstance(axes, str) else list(axes)
        if unknown := [key for key in keys if isinstance(key, str) and key not in names]:
            raise ValueError(
                f"axes has {unknown[0]!r}, which is not a clustered column. "
                f"Choose among {format_names(names)}."
            )
        column_count = len(names)
        axes = tuple(names.index(k) if isinstance(k, str) else operator.index(k) for k in keys)
        if len(axes) != 2 or not all(0 <= column < column_count for column in axes):
            raise ValueError(
                f"axes={tuple(keys)} must be two indices from 0 to {column_count - 1}, "
                "or two column names."
            )
        if column_count > 1 and axes[0] == axes[1]:
            raise ValueError(f"axes={tuple(keys)} must be two different columns.")
        with notify_changes(self, ["axes"]):
            is_changed, self._axes = axes != self._axes, axes
            if self.projection == "auto":
                self.projection = "columns"
            elif self.projection == "columns" and is_changed:
                self._reset_plane()

    def _make_column_plane(self, axes: tuple[int, int]) -> Plane | None:
        prepared = self._table.prepared
        if len(prepared.names) == 1:
            return None
        return make_column_plane(self._table.data, prepared.names, axes)

    def _set_plane(self, plane: Plane | None) -> None:
        with notify_changes(self, ["axes"]):
            self._axes = (plane and plane.columns) or self._axes
            self.plane = self._computed_plane = plane

    def _get_projected_picture(self) -> Picture | None:
        """The picture, if the plane depends on it and it belongs to the current table."""
        picture, prepared = self._fit_state.picture, self._table.prepared
        is_fitted = self.projection != "columns" and len(prepared.names) > 1
        is_current = (
            picture is not None
            and picture.prepared.scaling is prepared.scaling
            and picture.prepared.schema == prepared.schema
        )
        return picture if is_fitted and is_current else None

    @t.observe("projection")
    def _reset_plane(self, change: Any = None) -> None:
        self._plane_source = picture = self._get_projected_picture()
        self._set_plane(
            choose_plane(picture, self.projection)
            if picture
            else self._make_column_plane(self._axes)
        )

    @t.observe("plane")
    def _reset_viewport(self, change: Any) -> None:
        self.viewport, self.shows_all_rows = None, False

    @t.observe("viewport", "is_pointer_down")
    def _follow_fit(self, change: Any) -> None:
        """Update a fitted plane for a settled fit, unless the user has zoomed or is dragging."""
        picture, source = self._get_projected_picture(), self._plane_source
        if picture is None or self.plane is not self._computed_plane:
            return
        if source and source.fit is picture.fit and source.settled == picture.settled:
            return
        is_frozen = self.viewport is not None or (
            source is not None and (self.is_pointer_down or not picture.settled)
        )
        if not is_frozen:
            self._plane_source = picture
            previous = self.plane if source is not None and source.settled else None
            shows_all_rows = self.shows_all_rows
            self._set_plane(choose_plane(picture, self.projection, previous))
            self.shows_all_rows = shows_all_rows

    @t.validate("viewport")
    def _validate_viewport(self, proposal: Any) -> Any:
        box = proposal.value
        if box is not None and not (np.isfinite(box).all() and box[0] < box[1] and box[2] < box[3]):
            raise ValueError(f"viewport={box} must be finite, with left < right and bottom < top.")
        return box

    @t.validate("picked_row")
    def _validate_picked_row(self, proposal: Any) -> Any:
        if proposal.value is not None and not 0 <= proposal.value < self.row_count:
            raise ValueError(
                f"picked_row={proposal.value} must be from 0 to {self.row_count - 1:,}, or None."
            )
        return proposal.value

    @t.validate("colour_column")
    def _validate_colour_column(self, proposal: Any) -> Any:
        if proposal.value not in (None, *column_names(self._table.prepared.frame)):
            raise ValueError(f"colour_column={proposal.value!r} is not a column of the table.")
        return proposal.value

    @t.observe("tools")
    def _on_tools_change(self, change: Any) -> None:
        if self.tool not in ("pan", "lasso", *self.tools):
            self.tool = "pan"
