"""A small static picture of a fit, as inline SVG."""

import numpy as np
from markupsafe import Markup

from ....inputs import sample_rows
from ....plotting.framing import find_bulk_range
from ....plotting.palette import TRIMMED_COLOUR
from ....plotting.plane_search import choose_opening_plane
from ...state.picture import Picture

_WIDTH, _HEIGHT = 170, 130
_MAX_ROWS = 1_000
_BIN_COUNT = 42


def render_thumbnail(picture: Picture) -> Markup:
    """A sample of the rows in the plane that separates the clusters, or a stacked histogram."""
    render = _render_histogram if picture.fit.p == 1 else _render_scatter
    return Markup('<svg viewBox="0 0 {} {}" aria-hidden="true">{}</svg>').format(
        _WIDTH, _HEIGHT, Markup().join(render(picture))
    )


def _render_scatter(picture: Picture) -> list[Markup]:
    rows = sample_rows(picture.data.n, _MAX_ROWS)
    plane = choose_opening_plane(picture)
    points = plane.project_rows(picture, rows)
    low, high = plane.make_framing(points, picture.fit.p).box
    fractions = ((points - low) / (high - low)).clip(0, 1)
    pixels = [0, _HEIGHT] + fractions * [_WIDTH, -_HEIGHT]
    labels, diameter = picture.fit.labels[rows], 3.5 if len(points) < _MAX_ROWS / 2 else 2.5
    paths = []
    for label, colour in _get_colours(picture).items():
        mark = "h0" if label >= 0 else "m-2-2l4 4m0-4l-4 4"
        outline = "".join(f"M{x:.1f} {y:.1f}{mark}" for x, y in pixels[labels == label])
        paths.append(_render_path(outline, colour, diameter if label >= 0 else 1, "round"))
    return paths


def _render_histogram(picture: Picture) -> list[Markup]:
    values, colours = picture.data.values[:, 0], _get_colours(picture)
    edges = np.histogram_bin_edges(values[:0], _BIN_COUNT, find_bulk_range(values))
    masks = [picture.fit.labels == label for label in colours]
    weights = picture.data.row_weights
    counts = np.array([np.histogram(values[m], edges, weights=weights[m])[0] for m in masks])
    heights = counts * 0.95 * _HEIGHT / counts.sum(axis=0).max()
    tops, bin_width = _HEIGHT - heights.cumsum(axis=0), _WIDTH / _BIN_COUNT
    paths = []
    for colour, top, height in zip(colours.values(), tops, heights, strict=True):
        outline = "".join(
            f"M{(j + 0.5) * bin_width:.1f} {top[j]:.1f}v{height[j]:.1f}"
            for j in np.flatnonzero(height)
        )
        paths.append(_render_path(outline, colour, 0.85 * bin_width, "butt"))
    return paths


def _get_colours(picture: Picture) -> dict[int, str]:
    return {j: picture.colours[j] for j in picture.clusters} | {-1: TRIMMED_COLOUR}


def _render_path(outline: str, colour: str, width: float, line_cap: str) -> Markup:
    return Markup('<path d="{}" stroke="{}" stroke-width="{:.1f}" stroke-linecap="{}"/>').format(
        outline, colour, width, line_cap
    )
