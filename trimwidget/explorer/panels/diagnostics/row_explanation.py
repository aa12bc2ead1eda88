"""Why the fit treats the clicked row as it does."""

import math
from itertools import compress
from typing import Any

import numpy as np
from markupsafe import Markup

from ....diagnostics import explain_row, standout_columns
from ....preprocessing.schema import CATEGORICAL
from ...formatting import format_estimate, format_number, format_value
from ...state import State
from ...state.picture import Picture, to_fit_indices
from ...widgets.buttons import ClickableHTML, render_button
from ...widgets.markup import (
    Severity,
    render_bar,
    render_block,
    render_cluster_label,
    render_note,
    render_table,
)
from ...widgets.view import View

_MAX_COLUMNS = 30
_NOTABLE_RESIDUAL = 2.5  # in standard deviations
_FULL_BAR_RESIDUAL = 5.0
_NUMBER_LEGEND = (
    "Expected is what the row's other columns predict in that cluster, and the surprise is the gap "
    "to it in standard deviations (SDs)."
)
_LEVEL_LEGEND = (
    "A percentage is the value's share in that cluster, whose most frequent level is expected. A "
    "level has the surprise of an equally rare number: 2 for a share of 5%, if none is rarer."
)


class RowExplanation(View):
    """The picked row's posteriors and distances, and the columns in which it deviates."""

    def __init__(self, state: State) -> None:
        super().__init__(state, "tw-why")
        self.table = ClickableHTML(state, lambda position: setattr(state, "picked_row", position))
        self.children = [self.table]
        self.watch_settled(self._draw, "picked_row")

    def _draw(self, picture: Picture) -> None:
        position, prepared = self.state.picked_row, picture.prepared
        if position is None or prepared is not self.state.prepared:
            worst = prepared.rows[np.nanargmin(picture.fit.scores)]
            self.table.value = render_block(
                "lead",
                "Click a row in the picture, or ",
                render_button("take the worst-fitting one", worst),
            )
            return
        title = f"Row {format_value(prepared.frame.index[position])}"
        rows = to_fit_indices(prepared, [position])
        if not len(rows):
            self.table.value = render_block(
                "lead", f"{title} could not be fitted, so it was left out."
            )
            return
        row = int(rows[0])
        self.table.value = (
            render_block(
                "heading", title, ": ", render_cluster_label(picture, picture.fit.labels[row])
            )
            + _render_clusters(picture, row)
            + _render_columns(picture, row)
        )


def _render_clusters(picture: Picture, row: int) -> str:
    clusters = explain_row(picture.fit, picture.data, position=row)
    records = clusters.loc[picture.clusters].to_dict("records")
    has_distances = clusters.attrs["cell_count"] > 0
    body = [
        (
            render_cluster_label(picture, j),
            render_bar(f"{record['posterior']:.3f}", record["posterior"]),
            *[format_value(record["distance"], 3)] * has_distances,
        )
        for j, record in zip(picture.clusters, records, strict=True)
    ]
    notes = [picture.fit.posterior_note]
    if has_distances and picture.fit.level_probabilities:
        notes.append("The distance leaves out levels and zeros, which count in the posterior.")
    return (
        render_block("lead", _describe_margin(picture, row, clusters["margin"].iloc[0]))
        + render_table(["", "Posterior", *["Distance, in SDs"] * has_distances], body)
        + render_note(" ".join(filter(None, notes)))
    )


def _describe_margin(picture: Picture, row: int, margin: float) -> str:
    fit = picture.fit
    if not fit.n_trimmed:
        return "No rows are trimmed at this alpha."
    if margin == 0:
        is_trimmed = fit.labels[row] < 0
        return "It ties with the last kept row." if is_trimmed else "It is the last row to be kept."
    if fit.family.is_spherical:
        side = "inside" if margin > 0 else "outside"
        radius = format_value(-fit.threshold, 3)
        return f"It lies {format_value(abs(margin), 3)} {side} the radius of {radius}."
    ratio = (
        f"{math.exp(abs(margin)):,.{2 if abs(margin) < 3 else 0}f}"
        if abs(margin) < 13.8
        else "over a million"
    )
    return (
        f"Its {'density' if picture.data.numeric_count else 'probability'} is {ratio} times "
        f"{'above' if margin > 0 else 'below'} the trimming threshold "
        f"(a margin of {format_value(margin, 3)} in logarithms)."
    )


def _render_residual(residual: float, is_signed: bool) -> str:
    if math.isnan(residual):
        return ""
    severity: Severity = "caution" if abs(residual) >= _NOTABLE_RESIDUAL else "neutral"
    label = format_number(residual, "+z.1f" if is_signed else ".1f")
    return render_bar(label, abs(residual) / _FULL_BAR_RESIDUAL, severity)


def _render_columns(picture: Picture, row: int) -> str:
    table = standout_columns(picture.fit, picture.data, position=row)
    prepared, has_numbers = picture.prepared, picture.data.numeric_count > 0
    categorical = set(compress(prepared.names, prepared.schema.has_type(CATEGORICAL)))
    shows_centres = not categorical  # a level's centre is its expected value
    records: Any = list(table.head(_MAX_COLUMNS).itertuples())
    body, notable = [], []
    for record in records:
        value, is_level = format_value(record.value), record.Index in categorical
        involves_zero = 0 in (record.value, record.expected)
        if (is_level or involves_zero) and getattr(record, "probability", math.nan) >= 0:
            value += f"\N{NO-BREAK SPACE}({_format_probability(record.probability)})"
        cells = [value + " (trimmed)" * record.trimmed or "missing"]
        cells += [format_estimate(record.centre, 4)] * shows_centres
        cells.append(format_estimate(record.expected, 4))
        body.append(
            (
                render_block("wrap", record.Index),
                *map(_render_cell, cells),
                _render_residual(record.surprise, not is_level),
            )
        )
        if abs(record.surprise) >= _NOTABLE_RESIDUAL:
            direction = "high" if record.surprise > 0 else "low"
            deviation = f"rarely {record.value}" if is_level else direction
            notable.append(f"{record.Index} is {deviation}")
    verdict = "; ".join(notable[:3]) or "no single column stands out"
    levels = table[table.index.isin(categorical)].dropna(subset="surprise")
    if not notable and (unexpected_count := (levels["value"] != levels["expected"]).sum()) > 1:
        verdict += f", but {unexpected_count} of its {len(levels)} levels are not the expected ones"
    notes = [_NUMBER_LEGEND] * has_numbers + [_LEVEL_LEGEND] * ("probability" in table)
    if len(records) < len(table):
        notes.append(f"The {len(records)} most surprising of {len(table):,} columns are listed.")
    return (
        render_block(
            "lead",
            "Against ",
            render_cluster_label(picture, picture.fit.nearest[row]),
            f": {verdict}.",
        )
        + render_table(
            ["Column", "Value", *["Centre"] * shows_centres, "Expected", "Surprise"], body
        )
        + render_note(" ".join(notes))
    )


def _render_cell(text: str) -> str:
    """A level of several words may wrap, so that the surprise stays in view."""
    return Markup('<span class="tw-wrap">{}</span>').format(text)


def _format_probability(probability: float) -> str:
    return "<1%" if probability < 0.01 else f"{probability:.0%}"
