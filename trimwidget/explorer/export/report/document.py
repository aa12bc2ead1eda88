"""The report as one HTML file, with no script and no external resource."""

import base64
import re
from collections.abc import Hashable
from itertools import batched
from string import Template

import numpy as np
from markupsafe import Markup, escape

from ...._utils.text import format_count, list_names
from ...._utils.validation import check_integer
from ....fit import TRIMMED
from ....reporting.certainty import compute_certainty
from ....reporting.description import UNCLUSTERED_NOTE, Description
from ....reporting.formatting import format_fraction
from ....tables import column_names
from ....tables.provenance import get_origin
from ...plots.summary import get_fit_notes
from ...state import State
from ...state.methods import METHODS
from ...state.picture import Picture
from ...state.reports import CHECKS, Check, describe_table, tabulate_trimmed_cells
from ...widgets.assets import read_assets
from ...widgets.description_markup import render_group, render_profile_table
from ...widgets.markup import render_cluster_label, render_note, render_table
from ..figure import draw_figure, encode_figure, get_view_options
from .content import MIN_ROW_COUNT, collect_content

_MAX_TABLE_GROUPS = 10  # that fit across a printed page
_MAX_LISTED_ROWS, _MAX_LISTED_COLUMNS, _MAX_CELL_COLUMNS = 200, 8, 15


def encode_report(
    state: State,
    title: str | None = None,
    share_of: Hashable | None = None,
    include_rows: bool = False,
    max_columns: int = 30,
) -> bytes:
    """`max_columns` limits the profile table. See `Explorer.save` for the other options."""
    check_integer("max_columns", max_columns, 1, 10**6)
    picture, description, share, method = collect_content(state, share_of, include_rows)
    clusters = range(description.groups.cluster_count)
    sections = {
        "The clusters": Markup().join(render_group(picture, description, j, "") for j in clusters)
        + render_note(_get_description_legend(description)),
        "Trimmed rows": _render_trimmed_rows(picture, description, share, include_rows),
        "Suspect cells": _render_trimmed_cells(picture, include_rows),
        "Profiles": _render_profiles(picture, description, max_columns),
        "Certainty of the assignment": _render_certainty(picture, description),
        "Checks": _render_checks(state, picture),
        "Method": _render_paragraph(method[0])
        + Markup().join(Markup('<p class="reference">{}</p>').format(one) for one in method[1:]),
    }
    frame = picture.prepared.frame
    origin = get_origin(frame)
    disclosure = (
        "This report lists individual rows."
        if include_rows
        else "This report lists no rows, and describes no group or level of fewer than "
        f"{MIN_ROW_COUNT} rows."
    )
    document = Template(read_assets("report.html")).substitute(
        title=escape(title or (f"Clusters in {origin.name}" if origin else "Cluster report")),
        subtitle=escape(f"{METHODS[picture.settings['method']].label} · {describe_table(picture)}"),
        styles=read_assets("explorer.css", "panels.css", "profiles.css"),
        overview=_render_overview(picture) + _render_figure(state, picture, description),
        sections=Markup().join(
            Markup("<section><h2>{}</h2>{}</section>").format(heading, body)
            for heading, body in sections.items()
            if body
        ),
        footer=escape(" ".join([frame.attrs.get("credit", ""), disclosure])),
    )
    return document.encode(errors="replace")


def _render_paragraph(text: str) -> Markup:
    return Markup("<p>{}</p>").format(text)


def _render_overview(picture: Picture) -> Markup:
    fit = picture.fit
    counts = {
        "Clusters": f"{len(picture.clusters):,}",
        "Rows": f"{len(fit.labels):,}",
        "Trimmed rows": f"{fit.n_trimmed:,} ({format_fraction(fit.n_trimmed / len(fit.labels))})",
        "Clustered columns": f"{fit.p:,}",
    }
    tiles = (Markup("<div><dt>{}</dt><dd>{}</dd></div>").format(*item) for item in counts.items())
    notes = [picture.prepared.frame.attrs.get("edits", ""), *get_fit_notes(picture)]
    warnings = Markup().join(render_note(note, "warning") for note in notes)
    return Markup("<dl>{}</dl>{}").format(Markup().join(tiles), warnings)


def _render_figure(state: State, picture: Picture, description: Description) -> Markup:
    """Pixels, since vector markers would hold the rows' values. Its colours are the clusters'."""
    options = get_view_options(state) | {"colour_column": None, "posterior_colour_index": None}
    figure, plane = draw_figure(picture, **options), options["plane"]
    described = {column.name: column.levels for column in description.columns}
    axes, schema = figure.axes[0], picture.prepared.schema
    columns = (0,) if plane is None else plane.columns or ()
    for axis, j in zip((axes.xaxis, axes.yaxis), columns, strict=False):
        levels = set(described.get(picture.names[j], ()))
        if schema.is_indexed(j) and not levels >= {*map(str, schema.levels[j])}:
            for_tick = (label.get_text() for label in axis.get_ticklabels())
            axis.set_ticks(axis.get_ticklocs(), [text * (text in levels) for text in for_tick])
    image = base64.b64encode(encode_figure(figure, "png", 160)).decode()
    return Markup(
        '<img alt="The rows, coloured by cluster" src="data:image/png;base64,{}">'
    ).format(image)


def _get_description_legend(description: Description) -> str:
    if len(description.titles) < 2:
        return ""
    legend = (
        "Brackets hold the middle half of a cluster's values, or a level's share. A rule's "
        "precision is the share of the rows it selects that are in the cluster, and its recall is "
        "the share of the cluster that it selects."
    )
    has_unclustered = any(not column.is_clustered for column in description.columns)
    return f"{legend} {UNCLUSTERED_NOTE * has_unclustered}"


def _render_profiles(picture: Picture, description: Description, max_columns: int) -> Markup:
    columns = description.ranked_columns
    notes = [
        "Observed values, with the columns that separate the clusters best first. Each histogram "
        "stands in front of that of all rows, above its median and quartiles. A bar is a level's "
        "share of the observed cells."
    ]
    if len(columns) > max_columns:
        notes.append(
            f"These are the first {max_columns:,} of {len(columns):,} columns; the report's xlsx "
            "version has all."
        )
    notes += [UNCLUSTERED_NOTE] * any(not one.is_clustered for one in columns[:max_columns])
    groups = [*range(len(description.titles)), -1]
    table_count = -(-len(groups) // _MAX_TABLE_GROUPS)
    tables = (
        render_profile_table(
            picture, description, columns[:max_columns], batch, 30 - 2 * len(batch)
        )
        for batch in batched(groups, -(-len(groups) // table_count), strict=False)
    )
    return Markup('{}<div class="profiles">{}</div>{}').format(
        *(render_note(" ".join(notes)), Markup().join(tables)),
        render_note(description.describe_omissions()),
    )


def _render_trimmed_rows(
    picture: Picture, description: Description, share: str, include_rows: bool
) -> Markup:
    if not description.groups.has_trimmed_rows:
        return _render_paragraph("No row was trimmed.")
    body = render_group(picture, description, description.groups.cluster_count, share)
    if not include_rows:
        return body
    fit, prepared = picture.fit, picture.prepared
    rows = np.flatnonzero(fit.labels == TRIMMED)
    rows = rows[np.argsort(fit.scores[rows], kind="stable")[:_MAX_LISTED_ROWS]]
    names = [*description.omissions][:2] + [one.name for one in description.ranked_columns]
    frame = prepared.frame.set_axis(column_names(prepared.frame), axis="columns")
    listed = frame.iloc[prepared.rows[rows]][names[:_MAX_LISTED_COLUMNS]]
    note = (
        f"{len(rows):,} of {format_count(fit.n_trimmed, 'trimmed row')}, the worst fitting first."
    )
    return body + render_note(note) + render_table(["Row", *listed], listed.itertuples(name=None))


def _render_trimmed_cells(picture: Picture, include_rows: bool) -> Markup:
    if not picture.fit.family.trims_cells:
        return Markup()
    cells = tabulate_trimmed_cells(picture)
    if cells.empty:
        return _render_paragraph("No cell disagrees enough with the rest of its row to be trimmed.")
    is_high = (cells["observed"] > cells["expected"]).to_numpy()
    counts = cells.assign(high=is_high).groupby("column")["high"].agg(["size", "sum"])
    counts = counts.sort_values("size", ascending=False, kind="stable")
    row_count = len(picture.find_rows_with_trimmed_cells())
    body = _render_paragraph(
        f"The fit treated {format_count(len(cells), 'cell')} in {format_count(row_count)} as "
        "missing, for disagreeing with the rest of the row."
    ) + render_table(
        ["Column", "Cells", "Above expected", "Below expected"],
        [
            (name, f"{size:,}", f"{high:,}", f"{size - high:,}")
            for name, size, high in counts[:_MAX_CELL_COLUMNS].itertuples()
        ],
    )
    if len(others := counts.index[_MAX_CELL_COLUMNS:]):
        body += render_note(f"Other columns with such cells: {list_names(others, 12)}.")
    if include_rows:
        listed = cells[:_MAX_LISTED_ROWS][["column", "observed", "expected"]]
        body += render_note(f"{len(listed):,} of {len(cells):,} cells, the most deviant first.")
        body += render_table(
            ["Row", "Column", "Observed", "Expected"], listed.itertuples(name=None)
        )
    return body


def _render_certainty(picture: Picture, description: Description) -> Markup:
    if (count := description.groups.cluster_count) < 2:
        return Markup()
    entropy, means = compute_certainty(picture.fit.posteriors(picture.data), description.groups)
    titles = [render_cluster_label(picture, j) for j in description.groups.labels[:count]]
    cell = Markup(
        '<div class="tw-fraction" style="--tw-colour:{0};--tw-fraction:{1:.0%}">{1:.3f}</div>'
    )
    colours = [picture.colours[label] for label in description.groups.labels[:count]]
    rows = [[titles[i], *map(cell.format, colours, means[i], strict=True)] for i in range(count)]
    tables = (
        render_table(
            ["Assigned to", *(description.titles[j] for j in batch)],
            [[row[0], *(row[1 + j] for j in batch)] for row in rows],
        )
        for batch in batched(range(count), _MAX_TABLE_GROUPS, strict=False)
    )
    lead = Markup(
        "<p>The relative entropy is <b>{:.3f}</b>, where 1 means that every kept row's cluster is "
        "certain, and 0 that all clusters are equally probable. The table gives each cluster's "
        "mean posterior probabilities.</p>"
    ).format(entropy)
    return lead + Markup().join(tables) + render_note(picture.fit.posterior_note or "")


def _update_labels(picture: Picture, check: Check) -> Markup:
    """The check's HTML, with the clusters' current names and colours in its table cells."""
    labels = {old: render_cluster_label(picture, j) for j, old in enumerate(check.cluster_labels)}
    return Markup(re.sub("(?<=<td>).*?(?=</td>)", lambda m: labels.get(m[0], m[0]), check.html))


def _render_checks(state: State, picture: Picture) -> Markup:
    checks = {
        title: _update_labels(picture, one) for title, one in CHECKS.get(picture.fit, {}).items()
    }
    if state.suggestion:
        checks = {"Suggest": _render_paragraph(state.suggestion.verdict)} | checks
    return Markup().join(
        Markup('<div class="check"><h3>{}</h3>{}</div>').format(*item) for item in checks.items()
    ) or _render_paragraph("No check of reliability or stability was run on this fit.")
