"""A second fit of the explorer's table, for a plot beside the main one."""

from dataclasses import replace
from typing import Any

from .fit import FitState
from .picture import Picture, match_colour_indices
from .state import State


def make_linked_state(primary: State, settings: dict[str, Any]) -> State:
    """A state that fits the table of `primary` with other settings, in matching colours."""

    def match_primary(picture: Picture) -> Picture:
        picture = replace(picture, shows_region=picture.fit.alpha > 0)
        reference = primary.picture
        if reference is None or reference.prepared.scaling is not picture.prepared.scaling:
            return picture
        colour_indices = match_colour_indices(reference, picture.fit, picture.data)
        return replace(picture, colour_indices=colour_indices)

    linked = State(primary.table, fit_state=FitState(postprocess=match_primary), **settings)
    linked.plane = primary.plane
    return linked


def synchronize_state(linked: State, primary: State, settings: dict[str, Any]) -> None:
    """Give `linked` the table and plane of `primary`, and these settings."""
    with linked.hold_trait_notifications():
        if linked.table is primary.table:
            linked.fit_state.replace_settings(settings)
        else:
            linked.set_table(primary.table, settings)
        linked.plane = primary.plane
