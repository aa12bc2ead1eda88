"""The scatter plot as plain data for js/scatter-paint.js and js/scatter.js, without widgets."""

from typing import Any

import numpy as np

from ...models import Region
from ...plotting.colouring import (
    MAP_RESOLUTION,
    MAP_TITLE,
    THEME_TEXT,
    compute_posterior_map,
    get_map_legend,
)
from ...plotting.framing import Box, Framing, bound_points, pad_box
from ...plotting.planes import Plane
from ...plotting.scatter_figure import has_equal_scales
from ..state.picture import Picture


def encode_box(box: Box, framing: Framing) -> list[float]:
    """A box of the plane as [left, right, bottom, top] in canvas coordinates."""
    return framing.to_canvas(box).T.ravel().tolist()


def encode_axes(plane: Plane, framing: Framing, points: np.ndarray) -> dict[str, Any]:
    """The boxes of the opening view and of all `points`, the arrows, and the axes' mapping.

    An axis coordinate, as in `ColumnAxis`, is offset + slope · canvas coordinate.
    """
    scaling, bounds = plane.scaling, bound_points(points)
    return {
        "offsets": (framing.centre * scaling.spreads + scaling.centres).tolist(),
        "slopes": (framing.unit * scaling.spreads).tolist(),
        "transforms": [axis.encode_transform() for axis in plane.axes],
        "box": encode_box(framing.box, framing),
        "rowBox": encode_box(bounds, framing),
        "fullBox": encode_box(pad_box(bounds), framing),
        "hasEqualScales": has_equal_scales(None, plane, framing),
        "origin": framing.to_canvas(-scaling.centres).tolist() if plane.arrows else None,
        "columnArrows": [list(arrow) for arrow in plane.arrows],
        "label": f"Scatter plot of {plane.labels[1]} against {plane.labels[0]}",
    }


def encode_overlay(
    picture: Picture,
    plane: Plane,
    framing: Framing,
    shows_posteriors: bool,
    region: Region | None = None,
) -> dict[str, Any]:
    """The centres, outlines, rows with trimmed cells and caption. `region` defaults to contours."""
    fit, to_canvas = picture.fit, framing.to_canvas
    region, colours = region or plane.get_region(picture), [*picture.colours, THEME_TEXT]
    centres = to_canvas(plane.project_centres(fit)).tolist()
    captions = [
        region.caption,
        *plane.captions,
        shows_posteriors and fit.posterior_note,
    ]
    encoded = {
        "settled": picture.settled,
        "trimmedCount": fit.n_trimmed,
        "hasEqualScales": has_equal_scales(picture, plane, framing),
        "caption": " ".join(caption for caption in captions if caption),
        "centres": [[*centres[j], colours[j]] for j in picture.clusters],
        "outlines": [[len(line), colours[j]] for j, line in region.outlines],
        "vertices": b"".join(to_canvas(line).tobytes() for _, line in region.outlines),
        "arrows": [
            [*to_canvas(np.array([tail, head])).ravel().tolist(), colours[j]]
            for j, tail, head in region.arrows
        ],
    }
    if fit.family.trims_cells:
        encoded["cellTrimmedRows"] = picture.find_rows_with_trimmed_cells().astype("i4").tobytes()
    return encoded


def encode_posterior_map(
    picture: Picture, plane: Plane, framing: Framing, box: Box
) -> dict[str, Any]:
    """For two columns: the background of `box`, and its key."""
    return {
        "box": encode_box(box, framing),
        "resolution": MAP_RESOLUTION,
        "pixels": compute_posterior_map(picture, plane, box).tobytes(),
        "title": MAP_TITLE,
        "legend": get_map_legend(picture),
    }
