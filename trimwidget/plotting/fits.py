"""Plots of a fitted model and its training rows."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._utils.typing import Array
from .._utils.validation import check_option
from .colouring import colour_by_cluster, has_posterior_map
from .fitted_rows import OUTLINES, FittedRows, ModelRows
from .histogram import Histogram
from .histogram_figure import draw_histogram
from .levels import list_named_levels
from .plane_search import choose_opening_plane, choose_plane
from .planes import PROJECTIONS, Plane, make_column_plane
from .scatter_figure import ScatterOptions, draw_scatter, get_cluster_entries, get_trimmed_entry
from .style import (
    MAX_VECTOR_ROWS,
    TEXT_COLOUR,
    draw_legend,
    get_axes,
    get_text_style,
    set_axis_labels,
)
from .trimming import FRACTION_LABEL, FRACTION_TICKS, compute_score_curve

_MAX_LABELLED_ROWS = 40
_MAX_PROFILE_LEVELS = 24


def plot_fit(
    model: Any,
    X: Any,
    *,
    ax: Any = None,
    columns: Sequence[Hashable] | None = None,
    projection: str = "auto",
    outline: str = "contour",
    posterior_map: bool = False,
    sample_weight: ArrayLike | None = None,
) -> Any:
    """Draw the rows, outlines and centres of a fit, or its histogram for one column.

    `model` is a fitted estimator or a `Fit`, and `X` its training rows. `columns` names two
    columns to plot, by label or position; otherwise `projection` is "auto", "principal" or
    "discriminant". With more than two columns, `outline` is "contour" or "region".

    >>> from matplotlib.figure import Figure
    >>> from trimwidget import TClust, datasets
    >>> X = datasets.geyser2()
    >>> ax = plot_fit(TClust(3, random_state=0).fit(X), X, ax=Figure().add_subplot())
    >>> ax.get_legend().get_texts()[-1].get_text()
    'Trimmed (14)'
    """
    check_option("projection", projection, PROJECTIONS)
    check_option("outline", outline, OUTLINES)
    rows = ModelRows.from_model(model, X, sample_weight)
    if posterior_map and rows.data.p != 2:
        raise ValueError(f"posterior_map=True needs a fit of 2 columns, not {rows.data.p}.")
    if rows.data.p == 1:
        ax = get_axes(ax)
        draw_histogram(ax, rows, Histogram.from_data(rows.data))
        return ax
    plane = _select_plane(rows, columns, projection)
    if posterior_map and not has_posterior_map(plane):
        raise ValueError(
            f"posterior_map=True needs column axes if a column has levels, not {projection=}."
        )
    ax = get_axes(ax)
    draw_scatter(ax, rows, plane, colour_by_cluster(rows), ScatterOptions(outline, posterior_map))
    return ax


def plot_trimming(
    model: Any, X: Any, *, ax: Any = None, sample_weight: ArrayLike | None = None
) -> Any:
    """Draw the rows' scores in ascending order, with the trimming threshold."""
    rows = ModelRows.from_model(model, X, sample_weight)
    ax, fit, curve = get_axes(ax), rows.fit, compute_score_curve(rows)
    labels = fit.labels[curve.rows]
    scores = curve.scores.clip(min=curve.limits[0])
    for j, colour in [*enumerate(rows.colours), (-1, TEXT_COLOUR)]:
        for is_off_screen in (False, True):
            is_drawn = (labels == j) & ((curve.scores < scores) == is_off_screen)
            marker = "v" if is_off_screen else "x" if j < 0 else "o"
            points = curve.fractions[is_drawn], scores[is_drawn]
            ax.plot(*points, marker, color=colour, markersize=4, clip_on=False, in_layout=False)
    ax.axvline(fit.alpha, color=TEXT_COLOUR, linewidth=1)
    ax.axhline(curve.threshold, color=TEXT_COLOUR, linewidth=0.8, linestyle=":")
    ax.set_xscale("function", functions=(lambda x: np.sqrt(np.maximum(x, 0)), np.square))
    ax.set_xticks(FRACTION_TICKS, [f"{tick:.0%}" for tick in FRACTION_TICKS])
    ax.set(xlim=(0, 1), ylim=curve.limits)
    set_axis_labels(ax, FRACTION_LABEL, curve.label)
    draw_legend(ax, [*get_cluster_entries(rows), get_trimmed_entry(rows)])
    return ax


def plot_profiles(model: Any, X: Any, *, ax: Any = None) -> Any:
    """Draw each cluster's centre by column, in standard deviations of the fitted mixture.

    Below them are the clusters' shares of the levels, or of the 24 that differ most.
    """
    rows = ModelRows.from_model(model, X)
    ax, fit, columns = get_axes(ax), rows.fit, rows.data.numeric_columns
    weights, (means, covariances) = fit.weights / fit.weights.sum(), fit.numeric_moments
    offsets = means - weights @ means
    offsets /= np.sqrt(weights @ (offsets**2 + covariances.diagonal(axis1=1, axis2=2)))
    level_names, shares = _select_level_shares(rows)
    names = [rows.names[j] + " (not 0)" * (j in fit.level_probabilities) for j in columns.tolist()]
    names += level_names
    # The shares from 0 to 1 span the same width as the centres from −limit to limit.
    limit = np.abs(offsets[rows.clusters]).max(initial=0) or 1.0
    level_rows = np.arange(len(columns), len(names))
    for j in rows.clusters:
        ax.plot(offsets[j], range(len(columns)), "o-", color=rows.colours[j])
        if level_names:
            x = limit * (2 * shares[j] - 1) if len(columns) else shares[j]
            ax.plot(x, level_rows, "s", color=rows.colours[j], markersize=5, alpha=0.85)
    centre_label, share_label = (
        "Centre, in standard deviations from the mean",
        "Share of the cluster",
    )
    ticks = np.linspace(0, 1, 5)
    if not level_names:
        ax.axvline(0, color=TEXT_COLOUR, linewidth=0.8, linestyle=":")
    elif len(columns):
        ax.vlines(0, -0.5, len(columns) - 0.5, TEXT_COLOUR, ":", linewidth=0.8)
        ax.axhline(len(columns) - 0.5, color=TEXT_COLOUR, linewidth=0.8)
        ax.secondary_xaxis("top").set_xlabel(centre_label)
        ax.set_xlim(-1.08 * limit, 1.08 * limit)
    else:
        ax.set_xlim(-0.04, 1.04)
    if level_names:
        positions = limit * (2 * ticks - 1) if len(columns) else ticks
        ax.set_xticks(positions, [f"{tick:.0%}" for tick in ticks])
        ax.grid(axis="y", linewidth=0.4, alpha=0.5)
    size = {"fontsize": 8} if len(names) > _MAX_PROFILE_LEVELS / 1.5 and level_names else {}
    ax.set_yticks(range(len(names)), names, **size, **get_text_style("".join(names)))
    ax.set_ylim(len(names) - 0.5, -0.5)
    set_axis_labels(ax, share_label if level_names else centre_label, "")
    draw_legend(ax, get_cluster_entries(rows))
    return ax


def plot_trimmed_cells(model: Any, X: Any, *, ax: Any = None) -> Any:
    """Draw the rows that have trimmed cells: red above the expected value, blue below it."""
    rows = ModelRows.from_model(model, X)
    ax, data = get_axes(ax), rows.data
    marked = rows.find_rows_with_trimmed_cells()
    signs = (
        np.nan_to_num(np.sign(data.values[marked] - rows.impute_rows(marked)))
        if len(marked)
        else np.empty((0, data.p))
    )
    entries = []
    for sign, colour, label in [(1, "#d55e00", "Too high"), (-1, "#2b83c9", "Too low")]:
        y, x = np.nonzero(rows.fit.cell_mask[marked] & (signs == sign))
        style = {"marker": "s", "color": colour, "markeredgewidth": 0}
        ax.plot(x, y, linestyle="", rasterized=len(x) > MAX_VECTOR_ROWS, **style)
        entries.append((f"{label} ({len(x):,})", style))
    names_style = get_text_style("".join(rows.names))
    ax.set_xticks(range(data.p), rows.names, rotation=45, ha="right", **names_style)
    positions = np.arange(0, len(marked), 1 + len(marked) // _MAX_LABELLED_ROWS)
    labels = [str(i if data.index is None else data.index[i]) for i in marked[positions]]
    ax.set_yticks(positions, labels, fontsize=7, **get_text_style("".join(labels)))
    ax.set(xlim=(-0.5, data.p - 0.5), ylim=(max(len(marked), 1) - 0.5, -0.5), ylabel="Row")
    draw_legend(ax, entries)
    return ax


def _select_level_shares(rows: FittedRows) -> tuple[list[str], Array]:
    """The names and (k, levels) probabilities of the levels that differ most between clusters."""
    names, indices = list_named_levels(rows.data, rows.names)
    if not names:
        return [], np.empty((rows.fit.k, 0))
    shares = rows.fit.parameters["category_probabilities"][:, indices]
    ranking = np.argsort(-np.ptp(shares[rows.clusters], axis=0), kind="stable")
    chosen = np.sort(ranking[:_MAX_PROFILE_LEVELS])
    return [names[j] for j in chosen], shares[:, chosen]


def _select_plane(rows: FittedRows, columns: Sequence[Hashable] | None, projection: str) -> Plane:
    if columns is None:
        if projection == "columns":
            return make_column_plane(rows.data, rows.names, (0, 1))
        return (
            choose_opening_plane(rows) if projection == "auto" else choose_plane(rows, projection)
        )
    positions: dict[Hashable, int] = {j: j for j in range(rows.data.p)}
    indices = {name: j for j, name in enumerate(rows.names)}
    pair = [indices.get(str(column), positions.get(column, -1)) for column in columns]
    if len(pair) != 2 or len(set(pair) - {-1}) != 2:
        raise ValueError(
            f"columns={columns!r} must be two different fitted columns, by name or by position."
        )
    return make_column_plane(rows.data, rows.names, (pair[0], pair[1]))
