"""An account of a fit for a report, as plain text and as HTML."""

import html
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._utils.text import format_count, list_names
from .._utils.typing import Array
from ..fit import NO_CLUSTER, Fit
lazy from ..preprocessing.preprocessor import Preprocessor

_MAX_TABLE_COLUMNS = 30
_MAX_DISTINGUISHING_COLUMNS = 3
# Cohen's convention for a large difference between two means, in standard deviations.
_MIN_EFFECT_SIZE = 0.8
# These parameters do not define the model, or are described in words.
_OMITTED_PARAMETERS = ("init", "n_jobs", "columns", "column_types", "scale", "missing_codes")
_MAIN_PARAMETERS = ("n_clusters", "alpha", "c")


class FitSummary(str):
    """The plain text of a summary. A notebook displays it as HTML."""

    html: str

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return self.html


class _Content(NamedTuple):
    title: str
    facts: dict[str, str]
    clusters: dict[str, str]
    table: list[list[str]]  # the first row is the header
    notes: list[str]


def summarize_fit(
    estimator: Any,
    fit: Fit,
    names: Sequence[str] | None = None,
    preprocessor: Preprocessor | None = None,
    *,
    facts: Mapping[str, str] | None = None,
    notes: Iterable[str] = (),
) -> FitSummary:
    """What `estimator` fitted to which rows and columns, and how the clusters differ.

    With a `preprocessor`, values are in the original units. `facts` and `notes` about the table are
    added to those that the fit gives.
    """
    names = [f"column {j}" for j in range(fit.p)] if names is None else list(map(str, names))
    clusters = np.flatnonzero(fit.weights > 0)
    weights = fit.weights[clusters] / fit.weights[clusters].sum()
    centres = fit.centres[clusters]
    variances = np.diagonal(fit.covariances, axis1=1, axis2=2)[clusters]
    between_variances = weights @ (centres - weights @ centres) ** 2
    total_variances = between_variances + weights @ variances
    separations = between_variances / np.where(total_variances > 0, total_variances, 1.0)
    columns = np.argsort(-separations, kind="stable")[:_MAX_TABLE_COLUMNS]

    bounds = [centres + sign * np.sqrt(variances) for sign in (-1, 0, 1)]
    low, middle, high = bounds if preprocessor is None else map(preprocessor.scaling.undo, bounds)
    is_transformed = ~np.isclose(high - middle, middle - low, rtol=1e-4, atol=0).all(axis=0)
    table = [["Column", *(f"Cluster {j}" for j in clusters)]]
    for j in columns:
        cells = zip(low[:, j], middle[:, j], high[:, j], strict=True)
        table.append([names[j], *(_format_cell(*cell, fit, is_transformed[j]) for cell in cells)])

    descriptions = {}
    for i, cluster in enumerate(clusters):
        size = fit.sizes[cluster]
        descriptions[f"Cluster {cluster}"] = (
            f"{format_count(size, 'row')} ({size / len(fit.labels):.0%})"
            + _describe_differences(i, weights, centres, variances, names)
        )
    scaling = preprocessor and preprocessor.scaling.describe(names)
    content = _Content(
        f"{type(estimator).__name__}({_format_parameters(estimator, fit)})",
        {**(facts or {}), "Scaling": scaling or "none", **_get_facts(fit, names)},
        descriptions,
        table,
        [_describe_table(fit, len(columns), is_transformed[columns].any()), *notes, *fit.notes],
    )
    summary = FitSummary(_render_text(content))
    summary.html = _render_html(content)
    return summary


def _format_parameters(estimator: Any, fit: Fit) -> str:
    """The main parameters, and the others where they differ from the defaults."""
    parameters, defaults = estimator.get_params(), type(estimator)().get_params()
    omitted = {*_OMITTED_PARAMETERS, *(() if fit.family.has_constraint else ("c",))}
    names = [name for name in _MAIN_PARAMETERS if name in parameters]
    names += [
        name for name in parameters if name not in omitted and parameters[name] != defaults[name]
    ]
    return ", ".join(
        f"{name}={getattr(parameters[name], '__name__', None) or repr(parameters[name])}"
        for name in dict.fromkeys(names)
        if name not in omitted
    )


def _get_facts(fit: Fit, names: Sequence[str]) -> dict[str, str]:
    row_count = len(fit.labels)
    rows = f"{row_count:,} fitted, {fit.n_trimmed:,} trimmed ({fit.n_trimmed / row_count:.1%})"
    if empty_count := np.count_nonzero(fit.labels == NO_CLUSTER):
        rows += f", {empty_count:,} with no observed cell"
    facts = {"Rows": rows, "Columns": list_names(names)}
    if fit.family.trims_cells:
        counts = fit.cell_mask.sum(axis=0)
        order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        by_column = list_names([f"{names[j]} {counts[j]:,}" for j in order])
        affected_rows = format_count(int(fit.cell_mask.any(axis=1).sum()), "row")
        facts["Trimmed cells"] = (
            f"{counts.sum():,} in {affected_rows} ({by_column})" if counts.any() else "none"
        )
    objective = format(fit.objective, ",.1f" if 100 <= abs(fit.objective) < 1e9 else ".4g")
    status = [f"{fit.objective_name} {objective}"]
    if fit.family.has_constraint:
        status.append("c binds" if fit.binds else "c does not bind")
    if not fit.converged:
        status.append("not converged")
    return facts | {"Fit": ", ".join(status)}


def _describe_differences(
    index: int, weights: Array, centres: Array, variances: Array, names: Sequence[str]
) -> str:
    """The columns in which one cluster differs most from the other clusters, pooled."""
    if len(weights) == 1:
        return ""
    other_weights = np.where(np.arange(len(weights)) == index, 0.0, weights)
    other_weights /= other_weights.sum()
    other_mean = other_weights @ centres
    other_variance = other_weights @ (variances + (centres - other_mean) ** 2)
    pooled_sd = np.sqrt((variances[index] + other_variance) / 2)
    effect_sizes = (centres[index] - other_mean) / np.where(pooled_sd > 0, pooled_sd, np.inf)
    columns = np.argsort(-np.abs(effect_sizes), kind="stable")[:_MAX_DISTINGUISHING_COLUMNS]
    differences = [
        f"{'high' if effect_sizes[j] > 0 else 'low'} {names[j]}"
        for j in columns
        if abs(effect_sizes[j]) >= _MIN_EFFECT_SIZE
    ]
    return "; " + (", ".join(differences) or "close to the other clusters' mean in every column")


def _format_cell(low: float, centre: float, high: float, fit: Fit, is_transformed: bool) -> str:
    """A centre and its spread, rounded to two significant digits of the spread."""
    sd = min(centre - low, high - centre)
    if not 1e-12 * abs(centre) < sd < math.inf:
        return f"{centre:.6g}"
    decimals = 1 - math.floor(math.log10(sd))
    spec = f",.{max(0, decimals)}f" if -12 < decimals < 9 else ".4g"
    if not fit.family.has_density:  # its variances are pooled over clusters and columns
        return format(centre, spec)
    if is_transformed:
        return f"{centre:{spec}} ({low:{spec}} to {high:{spec}})"
    return f"{centre:{spec}} ± {sd:{spec}}"


def _describe_table(fit: Fit, column_count: int, has_transforms: bool) -> str:
    note = "The table gives each cluster's "
    note += "fitted mean and standard deviation" if fit.family.has_density else "centre"
    if column_count < fit.p:
        note += f", for the {column_count} of {fit.p:,} columns that differ most between clusters."
    else:
        note += ", first for the columns that differ most." if fit.p > 1 and fit.k > 1 else "."
    if has_transforms:
        note += " Means of transformed values are converted back to the column's units"
        note += ", as is the range of one standard deviation." if fit.family.has_density else "."
    return note


def _render_text(content: _Content) -> str:
    label_width = 1 + max(map(len, content.facts | content.clusters))
    widths = [max(map(len, column)) for column in zip(*content.table, strict=True)]
    blocks = [
        [content.title],
        *(
            [f"{label + ':':<{label_width}} {text}" for label, text in entries.items()]
            for entries in (content.facts, content.clusters)
        ),
        [
            "   ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:], strict=True)])
            for name, *cells in content.table
        ],
        content.notes,
    ]
    return "\n\n".join("\n".join(lines) for lines in blocks)


def _render_html(content: _Content) -> str:
    def render_row(cells: Sequence[str], tag: str) -> str:
        name, *values = map(html.escape, cells)
        rendered = "".join(f"<{tag}>{value.replace(' (', '<br>(')}</{tag}>" for value in values)
        return f'<tr><{tag} style="text-align:left">{name}</{tag}>{rendered}</tr>'

    def render_entries(entries: Mapping[str, str]) -> str:
        lines = (
            f"<b>{html.escape(label)}:</b> {html.escape(text)}" for label, text in entries.items()
        )
        return f"<p>{'<br>'.join(lines)}</p>"

    header, *body = content.table
    # The first two classes stop MathJax from typesetting a name that contains dollar signs.
    return (
        '<div class="tex2jax_ignore mathjax_ignore tw-fit-summary">'
        f"<p><b>{html.escape(content.title)}</b></p>"
        f"{render_entries(content.facts)}{render_entries(content.clusters)}"
        '<div class="tw-table"><table style="margin-left:0">'
        f"<thead>{render_row(header, 'th')}</thead>"
        f"<tbody>{''.join(render_row(row, 'td') for row in body)}</tbody></table></div>"
        f'<p class="tw-note">{"<br>".join(map(html.escape, content.notes))}</p></div>'
    )
