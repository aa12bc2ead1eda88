"""An account of a fit for a report, as plain text and as HTML."""

import html
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._utils.text import format_count, list_names
from .._utils.typing import Array
from ..fit import NO_CLUSTER, Fit
from .profiles import (
    LevelProfile,
    NumberProfile,
    compute_profiles,
    format_share,
    has_named_levels,
    to_user_values,
)
lazy from ..preprocessing.preprocessor import Preprocessor

_MAX_TABLE_COLUMNS = 30
_MAX_TABLE_LEVELS = 4
_MAX_DISTINGUISHING_COLUMNS = 3
# Cohen's convention for a large difference between two means, in standard deviations.
_MIN_EFFECT_SIZE = 0.8
_MIN_INDICATOR_VARIANCE = 0.01  # keeps the effect size finite between shares of 0 and 1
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
    skipped: Mapping[str, str] | None = None,
    notes: Iterable[str] = (),
) -> FitSummary:
    """What `estimator` fitted to which rows and columns, and how the clusters differ.

    With a `preprocessor`, values are in the original units. `facts` and `notes` about the table are
    added to those that the fit gives. `skipped` gives the reason for each column that was left out.
    """
    names = [f"column {j}" for j in range(fit.p)] if names is None else list(map(str, names))
    clusters = np.flatnonzero(fit.weights > 0)
    numbers, levels = compute_profiles(fit, preprocessor)
    profiles: list[NumberProfile | LevelProfile] = [*levels, *numbers]
    separations = np.zeros(fit.p)
    for profile in profiles:
        separations[profile.column] = max(separations[profile.column], profile.separation)
    columns = np.argsort(-separations, kind="stable")[:_MAX_TABLE_COLUMNS].tolist()

    table, has_transforms = [["Column", *(f"Cluster {j}" for j in clusters)]], False
    listed = [profile for j in columns for profile in profiles if profile.column == j]
    for profile in listed:
        name = names[profile.column]
        if isinstance(profile, LevelProfile):
            table += [
                [f"{name}: {profile.levels[i]}", *map(format_share, profile.probabilities[:, i])]
                for i in profile.select_levels(_MAX_TABLE_LEVELS)
            ]
        else:
            cells, is_transformed = _format_moments(profile, fit, preprocessor)
            table.append([name + profile.suffix, *cells])
            has_transforms |= is_transformed

    descriptions = {}
    for i, cluster in enumerate(clusters):
        size = fit.sizes[cluster]
        descriptions[f"Cluster {cluster}"] = (
            f"{format_count(size, 'row')} ({size / len(fit.labels):.0%})"
            + _describe_differences(i, profiles, names)
        )
    scaling = preprocessor and preprocessor.scaling.describe(names)
    facts = dict(facts or {})
    if skipped:
        facts["Not used"] = list_names(f"{name} ({reason})" for name, reason in skipped.items())
    if numbers:
        facts["Scaling"] = scaling or "none"
    content = _Content(
        f"{type(estimator).__name__}({_format_parameters(estimator, fit)})",
        facts | _get_facts(fit, names, preprocessor),
        descriptions,
        table,
        [_describe_table(fit, listed, preprocessor, has_transforms), *notes, *fit.notes],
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


def _get_facts(fit: Fit, names: Sequence[str], preprocessor: Preprocessor | None) -> dict[str, str]:
    row_count = len(fit.labels)
    rows = f"{row_count:,} fitted, {fit.n_trimmed:,} trimmed ({fit.n_trimmed / row_count:.1%})"
    if empty_count := np.count_nonzero(fit.labels == NO_CLUSTER):
        rows += f", {empty_count:,} with no observed cell"
    facts = {"Rows": rows}
    types = preprocessor.schema.types if preprocessor else ("continuous",) * fit.p
    for column_type in dict.fromkeys(types):
        of_type = (name for name, other in zip(names, types, strict=True) if other == column_type)
        facts[column_type.capitalize().replace("_", "-")] = list_names(of_type)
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
    index: int, profiles: Sequence[NumberProfile | LevelProfile], names: Sequence[str]
) -> str:
    """The columns in which one cluster differs most from the other clusters, pooled."""
    if len(profiles[0].weights) == 1:
        return ""
    differences = []
    for profile in profiles:
        name = names[profile.column]
        if isinstance(profile, LevelProfile):
            effect_size, text = _describe_level_difference(index, profile)
            differences.append((effect_size, profile.column, f"{name}: {text}"))
        else:
            moments = profile.means, profile.variances
            effect_size = float(_compute_effect_sizes(index, profile.weights, *moments))
            text = f"{'high' if effect_size > 0 else 'low'} {name}{profile.suffix}"
            differences.append((abs(effect_size), profile.column, text))
    text_by_column: dict[int, str] = {}
    for effect_size, column, text in sorted(differences, key=lambda item: -item[0]):
        if effect_size >= _MIN_EFFECT_SIZE:
            text_by_column.setdefault(column, text)
    texts = list(text_by_column.values())[:_MAX_DISTINGUISHING_COLUMNS]
    return "; " + (", ".join(texts) or "close to the other clusters' mean in every column")


def _describe_level_difference(index: int, profile: LevelProfile) -> tuple[float, str]:
    """A level that is frequent in the cluster or, if none stands out, one that is rare."""
    shares = profile.probabilities
    variances = (shares * (1 - shares)).clip(min=_MIN_INDICATOR_VARIANCE)
    effect_sizes = _compute_effect_sizes(index, profile.weights, shares, variances)
    if effect_sizes[i := effect_sizes.argmax()] >= _MIN_EFFECT_SIZE:
        return effect_sizes[i], f"{profile.levels[i]} ({format_share(shares[index, i])})"
    i = effect_sizes.argmin()
    return -effect_sizes[i], f"not {profile.levels[i]} ({format_share(1 - shares[index, i])})"


def _compute_effect_sizes(index: int, weights: Array, means: Array, variances: Array) -> Array:
    """Cohen's d of one cluster against the others; 0 if either side has no weight."""
    other_weights = np.where(np.arange(len(weights)) == index, 0.0, weights)
    if not (weights[index] and other_weights.any()):
        return np.zeros(means.shape[1:])
    other_weights /= other_weights.sum()
    means = np.nan_to_num(means)
    other_mean = other_weights @ means
    other_variance = other_weights @ (variances + (means - other_mean) ** 2)
    pooled_sd = np.sqrt((variances[index] + other_variance) / 2)
    return (means[index] - other_mean) / np.where(pooled_sd > 0, pooled_sd, np.inf)


def _format_moments(
    profile: NumberProfile, fit: Fit, preprocessor: Preprocessor | None
) -> tuple[list[str], bool]:
    """A cell for each cluster, and whether the column's transform makes the ranges asymmetric."""
    low, middle, high = (
        to_user_values(
            preprocessor, profile.column, profile.means + sign * np.sqrt(profile.variances)
        )
        for sign in (-1, 0, 1)
    )
    if has_named_levels(preprocessor, profile.column):
        return list(map(str, middle)), False
    above, below = np.subtract(high, middle), np.subtract(middle, low)
    is_transformed = not np.allclose(above, below, rtol=1e-4, atol=0, equal_nan=True)
    cells = zip(low, middle, high, strict=True)
    return [_format_cell(*cell, fit, is_transformed) for cell in cells], is_transformed


def _format_cell(low: float, centre: float, high: float, fit: Fit, is_transformed: bool) -> str:
    """A centre and its spread, rounded to two significant digits of the spread."""
    if math.isnan(centre):
        return "–"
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


def _describe_table(
    fit: Fit,
    profiles: Sequence[NumberProfile | LevelProfile],
    preprocessor: Preprocessor | None,
    has_transforms: bool,
) -> str:
    numbers = [profile for profile in profiles if isinstance(profile, NumberProfile)]
    level_counts = [len(one.levels) for one in profiles if isinstance(one, LevelProfile)]
    moments = "fitted mean and standard deviation" if fit.family.has_density else "centre"
    contents = [moments] * bool(numbers) + ["share of a level"] * bool(level_counts)
    note = f"The table gives each cluster's {', or its '.join(contents)}"
    column_count = len({profile.column for profile in profiles})
    if column_count < fit.p:
        note += f", for the {column_count} of {fit.p:,} columns that differ most between clusters."
    else:
        note += ", first for the columns that differ most." if fit.p > 1 and fit.k > 1 else "."
    if max(level_counts, default=0) > _MAX_TABLE_LEVELS:
        note += f" Of a column's levels, it lists the {_MAX_TABLE_LEVELS} that differ most."
    if any(has_named_levels(preprocessor, profile.column) for profile in numbers):
        note += " For ordered categories, it gives the level nearest to the centre."
    if has_transforms:
        note += " Means of transformed values are converted back to the column's units"
        note += ", as is the range of one standard deviation." if fit.family.has_density else "."
    return note


def _render_text(content: _Content) -> str:
    widths = [max(map(len, column)) for column in zip(*content.table, strict=True)]
    blocks = [
        [content.title],
        *(
            [
                f"{label + ':':<{1 + max(map(len, entries))}} {text}"
                for label, text in entries.items()
            ]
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
