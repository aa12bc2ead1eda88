"""An account of a fit, as plain text and as HTML."""

import html
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._utils.cluster_names import format_cluster
from .._utils.text import format_count, list_names
from ..fit import NO_CLUSTER, Fit
from .profiles import list_parameters
lazy from ..preprocessing.preprocessor import Preprocessor
lazy from ..tables import Prepared
lazy from .columns import read_columns
lazy from .description import UNCLUSTERED_MARK, UNCLUSTERED_NOTE, Description
lazy from .formatting import NO_VALUE, format_fraction, format_quartiles, select_fractions
lazy from .groups import Groups

_MAX_TABLE_COLUMNS, _MAX_TABLE_LEVELS, _MAX_PARAMETERS = 30, 4, 60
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
    groups: list[tuple[str, list[str]]]  # a title, and lines of text
    caption: str
    table: list[list[str]]  # the first row is the header
    notes: list[str]


def summarize_estimator(
    estimator: Any, X: Any, prepared: Prepared | None, share_of: Hashable | None
) -> FitSummary:
    """The summary of a fitted estimator, with the observed values of `X`, read as `prepared`."""
    fit, description = estimator.fit_, None
    names = getattr(estimator, "feature_names_in_", [f"column {j}" for j in range(fit.p)])
    if prepared is not None:
        names, labels = prepared.names, estimator.predict(X)[prepared.rows]
        # Of equal training rows on the trimming boundary, `predict` keeps all and the fit some.
        if len(labels) == len(fit.labels) and (labels == fit.labels)[fit.labels >= 0].all():
            labels = fit.labels if fit.splits_ties else labels
        columns = read_columns(prepared.frame, None, estimator.missing_codes, prepared)
        groups = Groups(labels, prepared.weights)
        description = Description(columns, groups, estimator.cluster_names_)
    elif share_of is not None:
        raise ValueError(f"share_of={share_of!r} needs the rows. Call summary(X, share_of=...).")
    return summarize_fit(
        *(estimator, fit, [*map(str, names)], estimator.preprocessor_, description),
        share_of=share_of,
        skipped=estimator.skipped_columns_,
    )


def summarize_fit(
    estimator: Any,
    fit: Fit,
    names: Sequence[str],
    preprocessor: Preprocessor | None,
    description: Description | None,
    *,
    share_of: Hashable | None = None,
    facts: Mapping[str, str] = frozendict(),
    skipped: Mapping[str, str] = frozendict(),
    notes: Iterable[str] = (),
) -> FitSummary:
    """What `estimator` fitted to which rows and columns, and how the clusters differ.

    Without a `description` it lists the fitted parameters. `facts` and `notes` about the table are
    added to those that the fit gives. `skipped` gives the reason for each column that was left out.
    """
    facts = dict(facts)
    if skipped:
        facts["Not clustered"] = list_names(f"{name} ({why})" for name, why in skipped.items())
    if fit.standardizer.p:
        scaling = preprocessor and preprocessor.scaling.describe(names, preprocessor.schema.types)
        facts["Scaling"] = scaling or "none"
    title = f"{type(estimator).__name__}({_format_parameters(estimator, fit)})"
    facts |= _get_facts(fit, names, preprocessor)
    if description is None:
        content = _tabulate_parameters(title, facts, estimator, names)
    else:
        content = _tabulate_description(title, facts, description, share_of)
    content.notes.extend([*notes, *fit.notes])
    summary = FitSummary(_render_text(content))
    summary.html = _render_html(content)
    return summary


def _tabulate_description(
    title: str, facts: dict[str, str], description: Description, share_of: Hashable | None
) -> _Content:
    groups, share = [], description.describe_trimmed_share(share_of)
    for group, group_title in enumerate(description.titles):
        parts = description.format_size(group), description.describe_group(group)
        lines = ["; ".join(filter(None, parts))]
        if rule := description.find_rule(group):
            lines.append(f"Rule: {rule} ({rule.format_accuracy()})")
        groups.append((group_title, lines))
    if share:
        groups[-1][1].append(share)
    table, columns = [["Column", *description.titles, "All"]], description.ranked_columns
    for column in columns[:_MAX_TABLE_COLUMNS]:
        statistics = description.get_statistics(column)
        name = column.name + UNCLUSTERED_MARK * (not column.is_clustered)
        if column.is_quantity:
            cells = format_quartiles(statistics)
            table.append([name, *(median + f" ({iqr})" * bool(iqr) for median, iqr in cells)])
        for level, fractions in select_fractions(column, statistics, _MAX_TABLE_LEVELS):
            table.append([f"{name}: {level}", *map(format_fraction, fractions)])
    notes = [UNCLUSTERED_NOTE] * any(not column.is_clustered for column in columns)
    if len(columns) > _MAX_TABLE_COLUMNS:
        notes.append(
            f"The table has the {_MAX_TABLE_COLUMNS} of {len(columns):,} columns that differ most "
            "between clusters; describe_clusters gives all."
        )
    caption = "Observed values: median (quartiles), or a level's share"
    return _Content(title, facts, groups, caption, table, notes)


def _tabulate_parameters(
    title: str, facts: dict[str, str], estimator: Any, names: Sequence[str]
) -> _Content:
    def format_value(value: Any) -> str:
        if not isinstance(value, float):
            return str(value)
        return NO_VALUE if np.isnan(value) else format(value, ",.0f" if abs(value) > 1e4 else ".5g")

    fit, groups = estimator.fit_, []
    for j in np.flatnonzero(fit.weights > 0).tolist():
        size = f"fitted weight {format_fraction(fit.weights[j])}"
        if row_count := len(fit.labels):
            size = f"{format_count(fit.sizes[j])} ({format_fraction(fit.sizes[j] / row_count)})"
        groups.append((format_cluster(j, estimator.cluster_names_), [size]))
    parameters = [
        parameter
        for parameter in list_parameters(fit, names, estimator.preprocessor_)
        if fit.family.has_density or not parameter.label.startswith("sd")  # k-means pools them
    ]
    parameters.sort(key=lambda one: (-one.profile.separation, one.profile.column))
    table = [["Parameter", *(group_title for group_title, _ in groups)]]
    for label, _, values in parameters[:_MAX_PARAMETERS]:
        is_probability = label.startswith("probability")
        table.append([label, *map(format_fraction if is_probability else format_value, values)])
    notes = [
        "Constraints and transforms make fitted parameters differ from the rows' statistics. "
        "To describe the rows, pass them: summary(X)."
    ]
    if len(parameters) > _MAX_PARAMETERS:
        notes.append(
            f"The table has {_MAX_PARAMETERS} of {len(parameters):,} parameters, from the columns "
            "that differ most between clusters."
        )
    return _Content(title, facts, groups, "Fitted parameters", table, notes)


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


def _get_facts(fit: Fit, names: Sequence[str], preprocessor: Preprocessor | None) -> dict[str, str]:
    row_count = len(fit.labels)
    trimmed_fraction = fit.n_trimmed / max(1, row_count)
    rows = f"{row_count:,} fitted, {fit.n_trimmed:,} trimmed ({trimmed_fraction:.1%})"
    if empty_count := np.count_nonzero(fit.labels == NO_CLUSTER):
        rows += f", {empty_count:,} with no observed cell"
    facts = {"Rows": rows if row_count else "none, as the model was loaded from its parameters"}
    types = preprocessor.schema.types if preprocessor else ("continuous",) * fit.p
    for column_type in dict.fromkeys(types):
        of_type = (name for name, other in zip(names, types, strict=True) if other == column_type)
        facts[column_type.capitalize().replace("_", "-")] = list_names(of_type)
    if preprocessor and preprocessor.weight is not None:
        facts["Weights"] = preprocessor.weight
    if not row_count:
        return facts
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


def _render_text(content: _Content) -> str:
    widths = [max(map(len, column)) for column in zip(*content.table, strict=True)]
    label_width = 1 + max(map(len, content.facts))
    blocks = [
        [content.title],
        [f"{label + ':':<{label_width}} {text}" for label, text in content.facts.items()],
        [f"{title}: " + "\n    ".join(lines) for title, lines in content.groups],
        [content.caption]
        + [
            "   ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:], strict=True)])
            for name, *cells in content.table
        ],
        content.notes,
    ]
    return "\n\n".join("\n".join(lines) for lines in blocks if lines)


def _render_html(content: _Content) -> str:
    def render_row(cells: Sequence[str], tag: str) -> str:
        name, *values = map(html.escape, cells)
        rendered = "".join(f"<{tag}>{value.replace(' (', '<br>(')}</{tag}>" for value in values)
        return f'<tr><{tag} style="text-align:left">{name}</{tag}>{rendered}</tr>'

    def render_entry(label: str, *lines: str) -> str:
        return f"<b>{html.escape(label)}:</b> {'<br>'.join(map(html.escape, lines))}"

    facts = "<br>".join(render_entry(*item) for item in content.facts.items())
    groups = "".join(f"<p>{render_entry(title, *lines)}</p>" for title, lines in content.groups)
    header, *body = content.table
    # The first two classes stop MathJax from typesetting a name that contains dollar signs.
    return (
        '<div class="tex2jax_ignore mathjax_ignore tw-fit-summary">'
        f"<p><b>{html.escape(content.title)}</b></p>"
        f"<p>{facts}</p>{groups}"
        f"<p><b>{html.escape(content.caption)}</b></p>"
        '<div class="tw-table"><table style="margin-left:0">'
        f"<thead>{render_row(header, 'th')}</thead>"
        f"<tbody>{''.join(render_row(row, 'td') for row in body)}</tbody></table></div>"
        f'<p class="tw-note">{"<br>".join(map(html.escape, content.notes))}</p></div>'
    )
