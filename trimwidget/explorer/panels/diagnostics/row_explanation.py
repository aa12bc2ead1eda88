"""Why the fit treats the clicked row as it does."""

import math
from typing import Any

import numpy as np

from ....diagnostics import explain_row, standout_columns
from ...formatting import format_number, format_value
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
    body = [
        (
            render_cluster_label(picture, j),
            render_bar(f"{record['posterior']:.3f}", record["posterior"]),
            format_value(record["distance"], 3),
        )
        for j, record in zip(picture.clusters, records, strict=True)
    ]
    return (
        render_block("lead", _describe_margin(picture, row, clusters["margin"].iloc[0]))
        + render_table(["", "Posterior", "Distance, in SDs"], body)
        + render_note(picture.fit.posterior_note or "")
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
        f"Its density is {ratio} times {'above' if margin > 0 else 'below'} the trimming "
        f"threshold (a margin of {format_value(margin, 3)} in logarithms)."
    )


def _render_residual(residual: float) -> str:
    if math.isnan(residual):
        return ""
    severity: Severity = "caution" if abs(residual) >= _NOTABLE_RESIDUAL else "neutral"
    return render_bar(format_number(residual, "+.1f"), abs(residual) / _FULL_BAR_RESIDUAL, severity)


def _render_columns(picture: Picture, row: int) -> str:
    table = standout_columns(picture.fit, picture.data, position=row)
    records: Any = table.head(_MAX_COLUMNS).itertuples()
    body = [
        (
            render_block("wrap", record.Index),
            format_value(record.value) + " (trimmed)" * record.trimmed or "missing",
            format_value(record.centre, 4),
            format_value(record.expected, 4),
            _render_residual(record.surprise),
        )
        for record in records
    ]
    notable = [
        f"{name} is {'high' if residual > 0 else 'low'}"
        for name, residual in table["surprise"].head(3).items()
        if abs(residual) >= _NOTABLE_RESIDUAL
    ]
    verdict = "; ".join(notable) or "no single column stands out"
    return (
        render_block(
            "lead",
            "Against ",
            render_cluster_label(picture, picture.fit.nearest[row]),
            f": {verdict}.",
        )
        + render_table(["Column", "Value", "Centre", "Expected", "Surprise"], body)
        + render_note(
            "Expected is what the row's other columns predict in that cluster, and the surprise is "
            "the gap to it in standard deviations (SDs)."
        )
    )
