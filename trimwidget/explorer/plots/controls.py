"""Controls for the scatter plot's axes and colours."""

from typing import Any

import ipywidgets as w

from ...plotting.planes import PROJECTIONS
from ...tables import column_names
from ..state import State
from ..widgets.helpers import set_dropdown_options, set_traits_silently, set_visible
from ..widgets.view import View


class PlotControls(View):
    """The choice of projection, plotted columns and colouring."""

    def __init__(self, state: State) -> None:
        super().__init__(state, "tw-row", "tw-plot-controls")
        self.projection = w.Dropdown(
            description="Show", options=[(label, name) for name, label in PROJECTIONS.items()]
        ).add_class("tw-projection")
        self.x = w.Dropdown(description="x").add_class("tw-x")
        self.y = w.Dropdown(description="y").add_class("tw-y")
        self.colour = w.Dropdown(description="Colour").add_class("tw-colour")
        self.posterior_map = w.Checkbox(description="Posterior map", indent=False).add_class(
            "tw-map"
        )
        self.kept_region = w.Checkbox(
            description="Kept region",
            indent=False,
            tooltip="Outline the projection of the kept region in place of the 95% contours",
        ).add_class("tw-kept-region")
        self.trimming_plot = w.Checkbox(description="Trimming plot", indent=False)
        self.children = [
            *(self.projection, self.x, self.y, self.colour),
            *(self.posterior_map, self.kept_region, self.trimming_plot),
        ]
        self.on_input(
            self.kept_region,
            lambda is_shown: setattr(state, "outline", "region" if is_shown else "contour"),
        )
        self.on_input(
            self.trimming_plot, lambda is_shown: setattr(state, "trimming_plot", is_shown)
        )
        self.on_input(self.projection, lambda name: setattr(state, "projection", name))
        self.on_input(self.x, lambda column: self._on_axis_input(0, column))
        self.on_input(self.y, lambda column: self._on_axis_input(1, column))
        self.on_input(self.colour, self._on_colour_input)
        self.on_input(
            self.posterior_map, lambda is_shown: setattr(state, "posterior_map", is_shown)
        )
        self.watch(self._update_axes, "prepared", "projection", "plane")
        self.watch(self._update_checkboxes, "prepared", "posterior_map", "outline", "trimming_plot")
        self.watch(
            self._update_colour_options,
            "prepared",
            "picture",
            "colour_column",
            "posterior_colour_index",
        )

    def _on_axis_input(self, axis: int, column: int) -> None:
        axes = list(self.state.axes)
        if axes[1 - axis] == column:
            axes[1 - axis] = axes[axis]
        axes[axis] = column
        self.state.axes = axes[0], axes[1]

    def _on_colour_input(self, choice: tuple[str | None, int | None]) -> None:
        with self.state.hold_trait_notifications():
            self.state.colour_column, self.state.posterior_colour_index = choice

    def _update_axes(self) -> None:
        state, p = self.state, self.state.data.p
        columns = [(name, j) for j, name in enumerate(state.prepared.names)]
        for control, column in zip((self.x, self.y), state.axes, strict=True):
            set_dropdown_options(control, columns, column)
            set_visible(control, state.plane is not None and state.plane.columns is not None)
        set_traits_silently(self.projection, value=state.projection)
        set_visible(self.projection, p > 2)
        set_visible(self.colour, p > 1)

    def _update_checkboxes(self) -> None:
        state, p = self.state, self.state.data.p
        set_traits_silently(self.trimming_plot, value=state.trimming_plot)
        set_traits_silently(self.kept_region, value=state.outline == "region")
        set_visible(self.kept_region, p > 2 and state.data.encoding is None)
        set_traits_silently(self.posterior_map, value=state.posterior_map)
        set_visible(self.posterior_map, p == 2)

    def _update_colour_options(self) -> None:
        state, picture = self.state, self.state.picture
        if (
            picture
            and not picture.settled
            and state.posterior_colour_index is None
            and self.colour.options
        ):
            return  # saves a message per preview; updated when the fit settles
        options: list[tuple[str, Any]] = [("Cluster", (None, None))]
        if picture is not None:
            options += [
                (f"Posterior of {picture.mention_cluster(j)}", (None, picture.colour_indices[j]))
                for j in picture.clusters
            ]
        options += [(name, (name, None)) for name in column_names(state.prepared.frame)]
        selected = (
            state.colour_column,
            None if state.colour_column else state.posterior_colour_index,
        )
        is_listed = any(choice == selected for _, choice in options)
        set_dropdown_options(self.colour, options, selected if is_listed else (None, None))
