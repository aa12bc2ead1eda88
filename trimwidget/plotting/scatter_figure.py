"""A fit's rows, outlines and centres on matplotlib axes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._utils.typing import Array
from ..fit import TRIMMED
from .colouring import (
    MAP_TITLE,
    THEME_TEXT,
    TRIMMED_FLAG,
    Colouring,
    compute_posterior_map,
    get_map_legend,
    has_posterior_map,
)
from .fitted_rows import FittedRows, get_incomplete_mask
from .framing import Box, Framing, bound_points, pad_box, scale_box
from .planes import Plane
from .style import (
    MAX_VECTOR_ROWS,
    MUTED_COLOUR,
    TEXT_COLOUR,
    LegendEntry,
    draw_legend,
    get_text_style,
    set_axis_labels,
    set_axis_range,
)

_ARROW_LENGTH = 0.36  # of the shorter side of the axes, for a correlation of 1
_CHARACTER_INCHES = 0.07  # the mean width in an arrow's label
_BOX_ASPECT = 0.75


@dataclass(frozen=True)
class ScatterOptions:
    outline: str = "contour"
    posterior_map: bool = False
    shows_all_rows: bool = False
    viewport: tuple[float, ...] | None = None  # left, right, bottom, top in plane coordinates


def has_equal_scales(rows: FittedRows | None, plane: Plane, framing: Framing) -> bool:
    """Whether a circle in the fitted units is to be drawn as a circle."""
    is_spherical = rows is not None and rows.fit.family.is_spherical
    is_equal = is_spherical or (plane.shares_units and framing.allows_equal_scales)
    return is_equal and not any(plane.level_axes)


def draw_scatter(
    ax: Any, rows: FittedRows, plane: Plane, colouring: Colouring, options: ScatterOptions
) -> list[str]:
    """Draw the scatter plot with its legend, and return the sentences of its caption."""
    fit, points = rows.fit, plane.project_rows(rows)
    region = plane.get_region(rows, options.outline)
    framing = plane.make_framing(points, fit.p)
    if options.viewport is not None:
        box = np.reshape(options.viewport, (2, 2)).T
    elif options.shows_all_rows:
        box = pad_box(bound_points(points))
    else:
        box = framing.enclose_region(region)
    aspect = _BOX_ASPECT
    if has_equal_scales(rows, plane, framing):
        width, height = box[1] - box[0]
        if options.viewport is None:
            box = scale_box(
                box, max(width, height / aspect) * np.array([1 / width, aspect / height])
            )
        else:
            aspect = height / width
    ax.set_box_aspect(aspect)

    def to_axes(plane_points: Array) -> Array:
        return plane.scaling.undo(plane_points).T

    entries = [(label, _make_dot(colour)) for colour, label in colouring.legend]
    entries = entries or get_cluster_entries(rows)
    is_inside = ((points >= box[0]) & (points <= box[1])).all(axis=1)
    entries += _draw_rows(ax, rows, to_axes(points), is_inside, colouring)
    colours = [*rows.colours, TEXT_COLOUR]
    for j, outline in region.outlines:
        ax.plot(*to_axes(outline), color=colours[j], linewidth=1.3)
    for j, tail, head in region.arrows:
        arrow = {"arrowstyle": "->", "color": colours[j], "linewidth": 1.3}
        ax.annotate("", tuple(to_axes(head)), tuple(to_axes(tail)), arrowprops=arrow)
    for j, centre in zip(
        rows.clusters, to_axes(plane.project_centres(fit)).T[rows.clusters], strict=True
    ):
        ax.plot(*centre, "D", color=colours[j], markersize=8, markeredgecolor=TEXT_COLOUR)
    _draw_column_arrows(ax, plane, box, aspect)
    if options.posterior_map and has_posterior_map(plane):
        pixels = compute_posterior_map(rows, plane, box)
        ax.imshow(pixels, extent=(0, 1, 0, 1), transform=ax.transAxes, aspect="auto", zorder=0)
        entries.append((MAP_TITLE, {}))
        entries += [
            (label, _make_dot(colour) | {"marker": "s", "markersize": 10})
            for colour, label in get_map_legend(rows)
        ]
    for column, limits in enumerate(to_axes(box)):
        set_axis_range(ax, "xy"[column], limits, plane.axes[column])
    set_axis_labels(ax, *plane.labels)
    draw_legend(ax, entries, colouring.title)
    off_screen_count = np.count_nonzero(~is_inside) - len(rows.data.empty_rows)
    captions = [region.caption, *plane.captions]
    return [*filter(None, captions), *describe_off_screen_rows(int(off_screen_count))]


def get_cluster_entries(rows: FittedRows) -> list[LegendEntry]:
    sizes, colours = rows.fit.sizes, rows.colours
    return [
        (f"{rows.format_cluster(j)} ({sizes[j]:,})", _make_dot(colours[j])) for j in rows.clusters
    ]


def get_trimmed_entry(rows: FittedRows) -> LegendEntry:
    return f"Trimmed ({rows.fit.n_trimmed:,})", {"marker": "x", "color": TEXT_COLOUR}


def describe_off_screen_rows(count: int) -> list[str]:
    return [f"Rows beyond the axes: {count:,}."] if count else []


def _make_dot(colour: str) -> dict[str, Any]:
    return {"marker": "o", "color": colour, "markeredgewidth": 0}


def _draw_rows(
    ax: Any, rows: FittedRows, xy: Array, is_inside: Array, colouring: Colouring
) -> list[LegendEntry]:
    """Draw the rows' markers, and return the legend entries that explain their shapes."""
    n, labels = rows.data.n, rows.fit.labels
    size = float(np.clip(22 * n**-0.27, 0.6, 5))
    is_incomplete = get_incomplete_mask(rows.data)
    common = {"linestyle": "", "rasterized": n > MAX_VECTOR_ROWS}
    groups = 2 * colouring.codes.astype(np.intp) + is_incomplete
    # Line markers render many times faster than `scatter`.
    for group in np.flatnonzero(np.bincount(groups[is_inside])).tolist():
        code, is_hollow = divmod(group, 2)
        is_trimmed, colour = code >= TRIMMED_FLAG, colouring.palette[code % TRIMMED_FLAG]
        colour = TEXT_COLOUR if colour == THEME_TEXT else colour
        ax.plot(
            *xy[:, is_inside & (groups == group)],
            marker=("+" if is_hollow else "x") if is_trimmed else "o",
            color=colour[:7] if is_trimmed else colour,
            fillstyle="none" if is_hollow else "full",
            markersize=size,
            markeredgewidth=size / 5 if is_trimmed or is_hollow else 0,
            **common,
        )
    entries = [get_trimmed_entry(rows)]
    hollow = {"fillstyle": "none", "color": TEXT_COLOUR}
    for marker, label, is_marked in [
        ("o", "Incomplete, kept", is_incomplete & (labels >= 0)),
        ("+", "Incomplete, trimmed", is_incomplete & (labels == TRIMMED)),
    ]:
        if is_marked.any():
            entries.append((f"{label} ({is_marked.sum():,})", hollow | {"marker": marker}))
    if (marked := rows.find_rows_with_trimmed_cells()).size:
        square = hollow | {"marker": "s"}
        points = xy[:, marked[is_inside[marked]]]
        ax.plot(*points, markersize=1.5 * size, markeredgewidth=size / 7, **square, **common)
        entries.append((f"Has trimmed cells ({len(marked):,})", square))
    return entries


def _draw_column_arrows(ax: Any, plane: Plane, box: Box, aspect: float) -> None:
    origin = (plane.scaling.apply(np.zeros(2)) - box[0]) / (box[1] - box[0])
    if not ((origin > 0) & (origin < 1)).all():
        return
    lengths = _ARROW_LENGTH * np.array([min(1, aspect), min(1, 1 / aspect)])
    axes_inches = ax.get_position().width * ax.get_figure(root=True).get_figwidth()
    for name, x, y in plane.arrows:
        head = (origin + lengths * [x, y]).clip(0.02, 0.98)
        style = {"arrowstyle": "->", "color": MUTED_COLOUR, "linewidth": 0.8, "shrinkA": 0}
        ax.annotate("", head, origin, xycoords="axes fraction", arrowprops=style)
        is_horizontal = abs(x) > abs(y) / 2
        # A label moves inwards until it fits between the sides of the axes.
        width = min(0.9, _CHARACTER_INCHES * len(name) / axes_inches)
        before = width * ((x < 0) if is_horizontal else 0.5)
        ax.text(
            np.clip(head[0], before + 0.01, 1 - width + before),
            head[1],
            name,
            transform=ax.transAxes,
            ha=("left" if x > 0 else "right") if is_horizontal else "center",
            va="center" if abs(y) < abs(x) / 2 else "bottom" if y > 0 else "top",
            fontsize=8,
            color=TEXT_COLOUR,
            bbox={"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 1},
            **get_text_style(name),
        ).set_in_layout(False)
