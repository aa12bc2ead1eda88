"""Outlines of kept regions in a plane."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from contourpy import contour_generator

from .._utils.typing import Array

_VERTEX_COUNT = 180
_ANGLES = np.linspace(0, 2 * np.pi, _VERTEX_COUNT + 1)
# The polygon circumscribes the circle, so that it contains every kept row.
_CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]) / np.cos(np.pi / _VERTEX_COUNT)
_CIRCLE[-1] = _CIRCLE[0]

_MAX_EDGE_DIFFERENCE = 3.0  # in log density; linear interpolation is inaccurate over more
_MAX_SUBDIVISIONS = 3

type ScalarField = Callable[[Array], Array]
type Outline = tuple[int, Array]  # a cluster, or −1 for a shared contour; a closed (m, 2) line
type Arrow = tuple[int, Array, Array]  # cluster, tail, head

PROJECTION_CAPTION = "The outline is the kept region's projection: trimmed rows can lie inside it."


@dataclass(frozen=True)
class Region:
    outlines: list[Outline]
    caption: str | None = None
    arrows: list[Arrow] = field(default_factory=list)


def trace_ellipses(centres: Array, shapes: Array, radii_sq: Array) -> list[Outline]:
    """Where the Mahalanobis distance reaches each radius; nothing for a negative one."""
    eigenvalues, axes = np.linalg.eigh(shapes)
    semi_axes = np.sqrt(np.maximum(eigenvalues * radii_sq[:, None], 0))
    # The symmetric root varies continuously, so vertices do not jump from fit to fit.
    roots = (axes * semi_axes[:, None, :]) @ axes.transpose(0, 2, 1)
    lines = centres[:, None, :] + _CIRCLE @ roots
    return [(int(j), lines[j]) for j in np.flatnonzero(radii_sq >= 0)]


def trace_level_set(
    function: ScalarField, level: float, lows: Array, highs: Array, resolution: int = 96
) -> list[Outline]:
    """Contours of a smooth function of (m, 2) points that is below the level outside some boxes.

    Each box gets grid lines of its own, so that small clusters far apart are all resolved.
    """
    if not len(lows):
        return []
    lines = np.linspace(lows, highs, max(20, resolution // len(lows)))
    xs, ys = np.unique(lines[..., 0]), np.unique(lines[..., 1])
    if min(len(xs), len(ys)) < 2:
        return []
    grid = np.stack(np.meshgrid(xs, ys), axis=-1)
    values = function(grid.reshape(-1, 2)).reshape(grid.shape[:2])
    contours = [np.asarray(line) for line in contour_generator(z=values).lines(level)]
    if not contours:
        return []
    split_indices = np.cumsum([len(line) for line in contours])[:-1]
    vertices = _find_crossings(function, level, grid, values, np.concatenate(contours))
    # Insert the midpoints, and move all vertices to the true contour, which the grid only brackets.
    subdivided = [
        np.stack([line[:-1], (line[:-1] + line[1:]) / 2], axis=1)
        for line in np.split(vertices, split_indices)
    ]
    points = _refine_vertices(
        function, level, np.concatenate(subdivided).reshape(-1, 2), (highs - lows).min(0)
    )
    parts = np.split(points, np.cumsum([2 * len(line) for line in subdivided])[:-1])
    return [(-1, np.vstack([part, part[:1]])) for part in parts]


def _find_crossings(
    function: ScalarField, level: float, grid: Array, values: Array, grid_coordinates: Array
) -> Array:
    """Where the level is met on the grid's edges, given as fractional (column, row) numbers."""
    node_indices = np.array(
        [np.floor(grid_coordinates + 1e-9), np.ceil(grid_coordinates - 1e-9)], dtype=np.intp
    )
    ends = grid[node_indices[..., 1], node_indices[..., 0]]
    residuals = values[node_indices[..., 1], node_indices[..., 0]] - level
    # Subdivide the edges over which the function changes too much to interpolate.
    for _ in range(_MAX_SUBDIVISIONS):
        steep_edges = np.flatnonzero(np.abs(residuals[1] - residuals[0]) > _MAX_EDGE_DIFFERENCE)
        if not len(steep_edges):
            break
        points = np.linspace(ends[0, steep_edges], ends[1, steep_edges], 9)
        sampled = function(points.reshape(-1, 2)).reshape(9, -1) - level
        crossing_indices = np.maximum(((sampled > 0) != (sampled[0] > 0)).argmax(axis=0), 1)
        pair = np.array([crossing_indices - 1, crossing_indices]), np.arange(len(steep_edges))
        ends[:, steep_edges], residuals[:, steep_edges] = points[pair], sampled[pair]
    fractions = np.clip(residuals[0] / (residuals[0] - residuals[1] + 1e-300), 0, 1)
    return ends[0] + fractions[:, None] * (ends[1] - ends[0])


def _refine_vertices(function: ScalarField, level: float, points: Array, unit: Array) -> Array:
    """Newton's steps towards the level, for the points that they bring closer to it."""
    offsets = np.vstack([np.zeros(2), np.diag(unit * 1e-4)])[:, None, :]
    moved, errors = points, []
    for _ in range(2):
        centre_values, *offset_values = function((moved + offsets).reshape(-1, 2)).reshape(3, -1)
        errors.append(np.abs(level - centre_values))
        gradient = (np.array(offset_values) - centre_values).T * 1e4
        step = gradient * ((level - centre_values) / ((gradient**2).sum(axis=1) + 1e-300))[:, None]
        moved = moved + np.clip(step, -0.05, 0.05) * unit
    return np.where((errors[1] <= errors[0])[:, None], moved, points)
