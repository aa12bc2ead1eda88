"""A one-column fit on matplotlib axes."""

from typing import Any

import numpy as np

from .fitted_rows import FittedRows
from .histogram import Histogram
from .palette import TRIMMED_COLOUR
from .scatter_figure import describe_off_screen_rows, get_cluster_entries
from .style import TEXT_COLOUR, draw_legend, set_axis_labels, set_axis_range

TRIMMED_INTERVALS_CAPTION = "Grey intervals are trimmed."


def draw_histogram(ax: Any, rows: FittedRows, histogram: Histogram) -> list[str]:
    """Draw bars by cluster, densities and trimmed intervals, and return the caption's sentences."""
    fit, colours = rows.fit, [*rows.colours, TRIMMED_COLOUR]
    heights = histogram.get_heights_by_label(fit)
    base = np.zeros(heights.shape[1])
    for j in [*rows.clusters, -1]:
        top = base + heights[j]
        ax.stairs(top, histogram.edges, baseline=base, fill=True, facecolor=colours[j], alpha=0.5)
        base = top
    curves, centres = histogram.compute_curves(fit), histogram.locate_centres(fit)
    for low, high in curves.trimmed:
        ax.axvspan(low, high, color=TRIMMED_COLOUR, alpha=0.16, linewidth=0, zorder=0)
    for j in rows.clusters:
        if fit.family.has_density:
            ax.plot(curves.x, curves.components[j], color=colours[j])
        style = {"color": colours[j], "markeredgecolor": TEXT_COLOUR, "clip_on": False}
        if histogram.limits[0] <= centres[j] <= histogram.limits[1]:
            ax.plot(centres[j], 0, "D", zorder=3, **style)
    if fit.family.has_density:
        total = curves.components[rows.clusters].sum(axis=0)
        ax.plot(curves.x, total, color=TEXT_COLOUR, alpha=0.75, linewidth=1.2)
    set_axis_range(ax, "x", histogram.limits, histogram.axis)
    ax.set_ylim(0, 1.25 * base.max())
    y_label = "Rows per bin" if histogram.weights is None else "Weight per bin"
    set_axis_labels(ax, rows.names[0], y_label)
    trimmed_entry = f"Trimmed ({fit.n_trimmed:,})", {"marker": "s", "color": TRIMMED_COLOUR}
    draw_legend(ax, [*get_cluster_entries(rows), trimmed_entry])
    captions = [TRIMMED_INTERVALS_CAPTION] if len(curves.trimmed) else []
    return [*captions, *describe_off_screen_rows(histogram.off_screen_count)]
