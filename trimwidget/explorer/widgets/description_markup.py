"""A `Description` as HTML, for Profiles and for the report. Its styles are in profiles.css."""

from collections.abc import Sequence

import numpy as np
from markupsafe import Markup

from ...reporting.columns import Column
from ...reporting.description import UNCLUSTERED_MARK, Description
from ...reporting.formatting import format_fraction, format_quartiles, select_fractions
from ...reporting.histograms import compute_histograms
from ..palette import TRIMMED_COLOUR
from ..state.picture import Picture

_MAX_LEVELS = 9
_HEIGHT = 24  # of a histogram, in the units of its viewBox


def render_group(picture: Picture, description: Description, group: int, remark: str) -> Markup:
    """A group's size, description and rule, and a further `remark`."""
    body = Markup()
    if text := description.describe_group(group):
        body += Markup("<p>{}</p>").format(text)
    if rule := description.find_rule(group):
        body += Markup('<p class="tw-rule">Rule: <b>{}</b> <span>({})</span></p>').format(
            str(rule), rule.format_accuracy()
        )
    if remark:
        body += Markup("<p>{}</p>").format(remark)
    return Markup(
        '<div class="tw-group" style="--tw-colour:{}"><p><b>{}</b> <span>{}</span></p>{}</div>'
    ).format(
        _get_colour(picture, description, group),
        description.titles[group],
        description.format_size(group),
        body,
    )


def render_profile_table(
    picture: Picture,
    description: Description,
    columns: Sequence[Column],
    groups: Sequence[int],
    max_name_length: int,
) -> Markup:
    """A row group for each of `columns`, with a cell for each of `groups`. −1 is all rows.

    If a name is longer than `max_name_length`, each name gets a separate row.
    """
    colours = [_get_colour(picture, description, group) for group in groups]
    titles = [*description.titles, "All"]
    header = Markup().join(
        Markup('<th style="--tw-colour:{}">{}</th>').format(colour, titles[group])
        for colour, group in zip(colours, groups, strict=True)
    )
    has_name_rows = any(len(column.name) > max_name_length for column in columns)
    bodies = Markup().join(
        _render_column(description, column, groups, colours, has_name_rows) for column in columns
    )
    return Markup(
        '<table class="tw-profile-table" style="--tw-count:{}">'
        "<thead><tr><th></th>{}</tr></thead>{}</table>"
    ).format(len(groups), header, bodies)


def _get_colour(picture: Picture, description: Description, group: int) -> str:
    is_cluster = 0 <= group < description.groups.cluster_count
    return picture.colours[description.groups.labels[group]] if is_cluster else TRIMMED_COLOUR


def _render_column(
    description: Description,
    column: Column,
    groups: Sequence[int],
    colours: list[str],
    has_name_row: bool,
) -> Markup:
    def render_row(label: str, cells: list[str], css_class: str = "") -> str:
        """`label` and `cells` are HTML."""
        data = "".join(
            f'<td style="--tw-colour:{colour}">{cell}</td>'
            for colour, cell in zip(colours, cells, strict=True)
        )
        return f'<tr class="{css_class}"><th>{label}</th>{data}</tr>'

    def render_fractions(fractions: np.ndarray) -> list[str]:
        template = Markup('<div class="tw-fraction" style="--tw-fraction:{:.0%}">{}</div>')
        return [template.format(np.nan_to_num(x), format_fraction(x)) for x in fractions[[*groups]]]

    statistics = description.get_statistics(column)
    fractions = select_fractions(column, statistics, _MAX_LEVELS)
    name = Markup("<b>{}</b>").format(column.name)
    if not column.is_clustered:
        name += Markup('<span title="Not clustered">{}</span>').format(UNCLUSTERED_MARK)
    is_single_row = column.is_quantity or (len(column.levels) <= 2 and fractions)
    rows = []
    if has_name_row or not is_single_row:
        name, rows = Markup(), [f'<tr><th colspan="{len(groups) + 1}">{name}</th></tr>']
    if column.is_quantity:
        cluster_count = description.groups.cluster_count
        heights, is_logarithmic = compute_histograms(column, description.sample, cluster_count)
        name += Markup("<small>log axis</small>") * is_logarithmic
        quartiles, cells = format_quartiles(statistics), []
        for group in groups:
            is_described = not np.isnan(statistics["median"][group])
            graphic = _render_histogram(heights[group] * is_described, heights[-1])
            cells.append("{}{}<small>{}</small>".format(graphic, *quartiles[group]))
        rows.append(render_row(name, cells))
    elif name:
        level, values = fractions.pop(0)
        rows = [render_row(name + Markup(": {}").format(level), render_fractions(values))]
    for level, values in fractions:
        rows.append(render_row(Markup.escape(level), render_fractions(values), "tw-level"))
    return Markup(f"<tbody>{''.join(rows)}</tbody>")


def _render_histogram(heights: np.ndarray, overall_heights: np.ndarray) -> str:
    """A group's histogram in front of that of all rows."""
    paths = "".join(
        f'<path d="M0 {_HEIGHT}{"".join(f"V{y}h1" for y in tops.tolist())}V{_HEIGHT}"/>'
        for tops in ((1 - np.array([overall_heights, heights])) * _HEIGHT).round().astype(int)
    )
    box = f"0 0 {len(heights)} {_HEIGHT}"
    return f'<svg viewBox="{box}" preserveAspectRatio="none" aria-hidden="true">{paths}</svg>'
