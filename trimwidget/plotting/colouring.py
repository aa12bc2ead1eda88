"""Row colours, encoded as one byte per row and a palette, and the posterior map."""

from dataclasses import dataclass, replace

import numpy as np

from .._utils.typing import Array
from .fitted_rows import FittedRows
from .framing import Box
from .palette import TRIMMED_COLOUR
from .planes import Plane

TRIMMED_FLAG = 128  # added to the code of a trimmed row
THEME_TEXT = "text"  # the renderer substitutes its text colour
RAMP_STEPS = 32
MAP_RESOLUTION = 120
MAP_TITLE = "Background: largest posterior"
_OPACITY_LEVELS = 8
_MIN_OPACITY = 0.25
_MAP_OPACITY = 64  # of 255

type Legend = tuple[tuple[str, str], ...]  # (colour, label) pairs


@dataclass(frozen=True, eq=False)
class Colouring:
    codes: Array  # (n,) uint8 palette indices
    palette: list[str]  # #rrggbb, #rrggbbaa or THEME_TEXT
    title: str = ""
    legend: Legend = ()  # empty if coloured by cluster


def colour_uniformly(n: int) -> Colouring:
    return Colouring(np.zeros(n, np.uint8), [TRIMMED_COLOUR + "99"])


def colour_by_cluster(rows: FittedRows) -> Colouring:
    """Each cluster's colour, more transparent as the largest posterior falls to 0.5."""
    fit = rows.fit
    level_count = min(_OPACITY_LEVELS, (TRIMMED_FLAG - 1) // fit.k)
    codes = quantize_values(rows.max_posteriors, 0.5, 1.0, level_count)
    labels = fit.labels.astype(np.uint8)
    codes += labels * np.uint8(level_count)
    # Arithmetic is several times faster than masking. As a byte, the label −1 is 255.
    codes *= (labels < TRIMMED_FLAG).view(np.uint8)
    codes += (labels >= TRIMMED_FLAG).view(np.uint8) * np.uint8(TRIMMED_FLAG + fit.k * level_count)
    opacities = [
        f"{round(255 * fraction):02x}" for fraction in np.linspace(_MIN_OPACITY, 0.92, level_count)
    ]
    palette = [colour + opacity for colour in rows.colours for opacity in opacities]
    return Colouring(codes, [*palette, THEME_TEXT])


def colour_by_posterior(rows: FittedRows, cluster: int) -> Colouring:
    """From grey to the cluster's colour as its posterior goes from 0 to 1."""
    codes = quantize_values(rows.fit.compute_certainty(rows.data, cluster), 0.0, 1.0, RAMP_STEPS)
    palette = interpolate_colours((TRIMMED_COLOUR + "70", rows.colours[cluster] + "ff"))
    legend = ((palette[0], "0"), (palette[RAMP_STEPS // 2], "0.5"), (palette[-1], "1"))
    return mark_trimmed_rows(
        Colouring(codes, palette, f"Posterior of {rows.mention_cluster(cluster)}", legend), rows
    )


def mark_trimmed_rows(colouring: Colouring, rows: FittedRows) -> Colouring:
    flags = (rows.fit.labels < 0).view(np.uint8) * np.uint8(TRIMMED_FLAG)
    return replace(colouring, codes=colouring.codes | flags)


def has_posterior_map(plane: Plane) -> bool:
    """Whether a point of the plane determines a row."""
    return len(plane.basis) == 2 and plane.level_scores is None


def compute_posterior_map(rows: FittedRows, plane: Plane, box: Box) -> Array:
    """For two columns: RGBA pixels of `box`, top row first, in colours mixed by posterior."""
    (left, bottom), (right, top) = box
    fractions = (np.arange(MAP_RESOLUTION) + 0.5) / MAP_RESOLUTION
    grid = np.meshgrid(left + fractions * (right - left), top + fractions * (bottom - top))
    points = np.stack(grid, axis=-1).reshape(-1, 2)
    for column, axis in zip(points.T, plane.level_axes, strict=True):
        column[:] = column if axis is None else axis.to_values(column)
    posteriors = rows.fit.posteriors(points @ np.linalg.inv(plane.basis))
    colours = np.array([list(bytes.fromhex(colour[1:])) for colour in rows.colours])
    pixels = np.column_stack([posteriors @ colours, _get_map_opacity(posteriors.max(axis=1))])
    return pixels.round().astype(np.uint8).reshape(MAP_RESOLUTION, MAP_RESOLUTION, 4)


def get_map_legend(rows: FittedRows) -> Legend:
    """The key of the posterior map, in the first cluster's colour."""
    colour = rows.colours[rows.clusters[0]]
    return tuple(
        (f"{colour}{round(float(_get_map_opacity(np.array(posterior)))):02x}", f"{posterior:g}")
        for posterior in (0.5, 0.75, 1.0)
    )


def quantize_values(values: Array, low: float, high: float, count: int) -> Array:
    scaled = values - low
    scaled *= count / (high - low)
    return np.clip(scaled, 0, count - 1, out=scaled).astype(np.uint8)


def interpolate_colours(stops: tuple[str, ...]) -> list[str]:
    channels = np.array([list(bytes.fromhex(stop[1:])) for stop in stops]).T
    positions = np.linspace(0, len(stops) - 1, RAMP_STEPS)
    mixed = np.array([np.interp(positions, range(len(stops)), c) for c in channels]).T
    return ["#" + bytes(colour.round().astype(np.uint8)).hex() for colour in mixed]


def _get_map_opacity(max_posteriors: Array) -> Array:
    return _MAP_OPACITY * np.clip(2 * max_posteriors - 1, 0.1, 1)
