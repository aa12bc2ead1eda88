"""Plots of the tables that the diagnostic and model selection functions return.

Each function takes such a table and an optional `ax`, and returns the axes.
"""

from typing import Any

import numpy as np
import pandas as pd

from .._utils.cluster_names import format_cluster
from .._utils.validation import check_option
from ..diagnostics.stability import DISSOLVED_JACCARD, RECOVERED_JACCARD
from .palette import PALETTE, TRIMMED_COLOUR, get_cluster_colour
from .style import MAX_VECTOR_ROWS, TEXT_COLOUR, draw_legend, get_axes, get_text_style

_REFERENCE_LINE = {"color": TEXT_COLOUR, "linewidth": 0.8, "linestyle": ":"}


def plot_likelihood_curves(curves: pd.DataFrame, *, ax: Any = None) -> Any:
    """The objective against alpha for each k, from `likelihood_curves`."""
    _check_columns(curves, "likelihood_curves", "k", "alpha", "objective")
    ax = _draw_lines(ax, curves, "alpha", "objective", "k", "k = {}")
    ax.set(xlabel="alpha", ylabel="Objective")
    return ax


def plot_criterion_map(cells: pd.DataFrame, criterion: str = "bic", *, ax: Any = None) -> Any:
    """Each cell's distance from the best "bic", "icl" or "cla" of a `criterion_map`."""
    check_option("criterion", criterion, ("bic", "icl", "cla"))
    _check_columns(cells, "criterion_map", "k", "c", criterion)
    keys = [
        name for name in ("covariance_type", "c") if name in cells and cells[name].nunique() > 1
    ]
    grid = cells.pivot_table(criterion, "k", keys or ["c"], "min")
    if grid.empty:
        raise ValueError(f"The table has no value of criterion={criterion!r}. Use another one.")
    gaps, ax = grid.to_numpy(float) - grid.min(axis=None), get_axes(ax)
    ax.imshow(np.log1p(gaps), cmap="Blues_r", aspect="auto", origin="lower", alpha=0.6)
    for row, column in np.argwhere(np.isfinite(gaps)):
        gap = gaps[row, column]
        weight = "normal" if gap else "bold"
        label = f"{gap:,.0f}" if gap else "best"
        ax.text(column, row, label, ha="center", va="center", fontsize=8, weight=weight)
    labels = [
        "\n".join(f"{part:g}" if isinstance(part, float) else str(part) for part in key)
        for key in grid.columns.to_frame().itertuples(index=False)
    ]
    ax.set_xticks(range(len(labels)), labels)
    ax.set_yticks(range(len(grid)), grid.index)
    ax.set(xlabel=", ".join(grid.columns.names), ylabel="k")
    ax.set_title(f"{criterion.upper()} above the best", loc="left", fontsize=11)
    return ax


def plot_monitor_alpha(path: pd.DataFrame, *, ax: Any = None) -> Any:
    """Each fit's agreement with the previous one, from `monitor_alpha`."""
    _check_columns(path, "monitor_alpha", "alpha", "agreement")
    ax = get_axes(ax)
    ax.plot(path["alpha"], path["agreement"], "o-", color=PALETTE[0], markersize=4)
    ax.set(xlabel="alpha", ylabel="Agreement with the previous fit")
    return ax


def plot_likelihood_by_k(table: pd.DataFrame, criterion: str = "bic", *, ax: Any = None) -> Any:
    """A column of `likelihood_by_k` against k, for equal and for free variances."""
    _check_columns(table, "likelihood_by_k", "k", "variances", criterion)
    ax = _draw_lines(ax, table, "k", criterion, "variances", "{} variances")
    label = criterion.upper() if criterion in ("aic", "bic") else criterion.replace("_", "-")
    ax.set(xlabel="k", ylabel=label, xticks=table["k"].unique())
    return ax


def plot_bootstrap_test(table: pd.DataFrame, *, level: float = 0.05, ax: Any = None) -> Any:
    """The p-values of `bootstrap_test`, with a line at `level`."""
    _check_columns(table, "bootstrap_test", "k", "p_value")
    return _draw_p_values(ax, table["k"], table["p_value"], level, "k, against k + 1")


def plot_silverman_test(table: pd.DataFrame, *, level: float = 0.4, ax: Any = None) -> Any:
    """The p-values of `silverman_test`, with a line at `level`."""
    _check_columns(table, "silverman_test", "modes", "p_value")
    return _draw_p_values(ax, table["modes"], table["p_value"], level, "Modes, at most")


def plot_kernel_density(curve: pd.DataFrame, *, ax: Any = None) -> Any:
    """The curve and the modes of `kernel_density`."""
    _check_columns(curve, "kernel_density", "x", "density", "mode")
    ax, modes = get_axes(ax), curve[curve["mode"]]
    ax.plot(curve["x"], curve["density"], color=PALETTE[0])
    ax.plot(modes["x"], modes["density"], "v", color=TEXT_COLOUR)
    ax.set(ylabel="Density", ylim=(0, None))
    return ax


def plot_discriminant_factors(factors: pd.DataFrame, *, ax: Any = None) -> Any:
    """The sorted `discriminant_factors` of each cluster, with the doubtful rows marked."""
    _check_columns(factors, "discriminant_factors", "cluster", "factor", "doubtful")
    ax = _draw_sorted_rows(ax, factors, "factor", "doubtful", "Doubtful")
    ax.set(ylabel="Discriminant factor", yscale="symlog")
    return ax


def plot_reweighting(rows: pd.DataFrame, *, ax: Any = None) -> Any:
    """The sorted distances of each cluster from `reweight`, with the restored rows marked."""
    _check_columns(rows, "reweight", "cluster", "distance", "restored")
    ax = _draw_sorted_rows(ax, rows, "distance", "restored", "Restored")
    ax.set_ylabel("Mahalanobis distance")
    return ax


def plot_stability(stability: pd.DataFrame, *, ax: Any = None) -> Any:
    """Each cluster's mean Jaccard similarity, from `bootstrap_stability`."""
    _check_columns(stability, "bootstrap_stability", "jaccard")
    ax, clusters = get_axes(ax), stability.index
    colours = [_get_label_colour(j) for j in clusters]
    ax.barh([format_cluster(j) for j in clusters], stability["jaccard"], color=colours)
    for level in (DISSOLVED_JACCARD, RECOVERED_JACCARD):
        ax.axvline(level, **_REFERENCE_LINE)
    ax.set(xlabel="Mean Jaccard similarity", xlim=(0, 1), ylim=(len(clusters) - 0.5, -0.5))
    return ax


def plot_local_optima(optima: pd.DataFrame, *, ax: Any = None) -> Any:
    """The objective of each of the `local_optima` against the rows that differ from the fit."""
    _check_columns(optima, "local_optima", "rows_differ", "objective", "own")
    ax, entries = get_axes(ax), []
    for is_own, label, colour in [(True, "This fit", PALETTE[0]), (False, "Other", TRIMMED_COLOUR)]:
        selected, style = optima[optima["own"] == is_own], {"marker": "o", "color": colour}
        ax.plot(selected["rows_differ"], selected["objective"], linestyle="", **style)
        entries.append((label, style))
    ax.set(xlabel="Rows that differ from this fit", ylabel="Objective")
    draw_legend(ax, entries)
    return ax


def plot_standout_columns(columns: pd.DataFrame, *, ax: Any = None) -> Any:
    """One row's deviations from its cluster, alone and given its other cells."""
    _check_columns(columns, "standout_columns", "z", "surprise")
    ax, positions, names = get_axes(ax), np.arange(len(columns)), list(map(str, columns.index))
    ax.barh(positions - 0.2, columns["z"], 0.4, color=PALETTE[0])
    ax.barh(positions + 0.2, columns["surprise"], 0.4, color=PALETTE[1])
    ax.set_yticks(positions, names, **get_text_style("".join(names)))
    ax.set(xlabel="Standard deviations", ylim=(len(columns) - 0.5, -0.5))
    labels = enumerate(("From the centre", "Given the other cells"))
    draw_legend(ax, [(label, {"marker": "s", "color": PALETTE[j]}) for j, label in labels])
    return ax


def plot_explain_row(clusters: pd.DataFrame, *, ax: Any = None) -> Any:
    """One row's distance from each cluster, labelled with its posterior, from `explain_row`."""
    _check_columns(clusters, "explain_row", "distance", "posterior")
    ax, colours = get_axes(ax), [_get_label_colour(j) for j in clusters.index]
    bars = ax.barh([format_cluster(j) for j in clusters.index], clusters["distance"], color=colours)
    ax.bar_label(bars, [f"{posterior:.0%}" for posterior in clusters["posterior"]], padding=3)
    ax.margins(x=0.15)
    ax.set(xlabel="Mahalanobis distance, and posterior", ylim=(len(clusters) - 0.5, -0.5))
    return ax


def plot_first_trimmed(rows: pd.DataFrame, *, ax: Any = None) -> Any:
    """The smallest alpha that trims each row, in the rows' order, from `first_trimmed`."""
    _check_columns(rows, "first_trimmed", "alpha", "stays_trimmed")
    ax, style = get_axes(ax), {"markersize": 3, "rasterized": len(rows) > MAX_VECTOR_ROWS}
    ax.plot(rows["alpha"].to_numpy(float), "o", color=PALETTE[0], **style)
    ax.set(xlabel="Row position", ylabel="First trimmed at alpha")
    return ax


def plot_compare_fits(changes: pd.DataFrame, *, ax: Any = None) -> Any:
    """The number of rows with each change of label, from `compare_fits`."""
    _check_columns(changes, "compare_fits", "before", "after")
    ax, counts = get_axes(ax), changes.groupby(["before", "after"]).size()
    names = [" → ".join(map(format_cluster, labels)) for labels in counts.index]
    ax.barh(names, counts, color=[_get_label_colour(after) for _, after in counts.index])
    ax.set_xlabel("Rows")
    ax.yaxis.set_inverted(True)
    return ax


def plot_suggest(table: pd.DataFrame, *, ax: Any = None) -> Any:
    """The best criterion for each k, from `suggest`. A ring marks its first row."""
    _check_columns(table, "suggest", "k", "criterion")
    ax, rows = get_axes(ax), table.sort_values("k")
    ax.plot(rows["k"], rows["criterion"], "o-", color=PALETTE[0], markersize=4)
    ax.scatter(table["k"].iloc[:1], table["criterion"].iloc[:1], 120, "none", edgecolors=PALETTE[0])
    ax.set(xlabel="k", ylabel="Criterion (lower is better)", xticks=rows["k"])
    return ax


def _check_columns(table: Any, function_name: str, *names: str) -> None:
    if missing := [name for name in names if name not in getattr(table, "columns", ())]:
        raise ValueError(
            f"The table has no column {missing[0]!r}. Pass the result of {function_name}()."
        )


def _get_label_colour(label: int) -> str:
    return TRIMMED_COLOUR if label < 0 else get_cluster_colour(label)


def _draw_lines(ax: Any, table: pd.DataFrame, x: str, y: str, group: str, template: str) -> Any:
    ax, entries = get_axes(ax), []
    for index, (key, rows) in enumerate(table.sort_values(x).groupby(group)):
        style = {"marker": "o", "markersize": 4, "color": get_cluster_colour(index)}
        ax.plot(rows[x], rows[y], **style)
        entries.append((template.format(key), style))
    draw_legend(ax, entries)
    return ax


def _draw_p_values(
    ax: Any, counts: pd.Series, p_values: pd.Series, level: float, label: str
) -> Any:
    ax = get_axes(ax)
    ax.plot(counts, p_values, "o", color=PALETTE[0], clip_on=False, in_layout=False)
    ax.axhline(level, **_REFERENCE_LINE)
    ax.set(xlabel=label, ylabel="p-value", xticks=counts, ylim=(0, 1))
    return ax


def _draw_sorted_rows(ax: Any, table: pd.DataFrame, value: str, flag: str, flag_label: str) -> Any:
    """Plot `value` by cluster in ascending order, and circle the rows where `flag` is true."""
    ax, entries = get_axes(ax), []
    rows = table.dropna(subset=[value]).sort_values(["cluster", value], ignore_index=True)
    common = {"linestyle": "", "rasterized": len(rows) > MAX_VECTOR_ROWS}
    for label, members in rows.groupby("cluster"):
        style = {"marker": "o", "markersize": 3, "color": _get_label_colour(label)}
        ax.plot(members.index, members[value], **style, **common)
        entries.append((format_cluster(label), style))
    flagged, style = rows[rows[flag]], {"marker": "o", "fillstyle": "none", "color": TEXT_COLOUR}
    ax.plot(flagged.index, flagged[value], markeredgewidth=0.6, **style, **common)
    ax.set_xlabel("Rows, by cluster")
    draw_legend(ax, [*entries, (f"{flag_label} ({len(flagged):,})", style)])
    return ax
