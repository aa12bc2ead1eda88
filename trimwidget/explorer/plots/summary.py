"""The legend and the status line."""

import ipywidgets as w
import numpy as np

from ..._utils.text import format_count
from ...plotting.fitted_rows import get_incomplete_mask
from ..formatting import format_number
from ..state import State
from ..state.picture import Picture
from ..widgets.markup import render_note, render_swatch, render_text
from ..widgets.view import View


class Summary(View):
    """Cluster sizes, fit status, notes and errors in one widget, so one message per frame."""

    def __init__(self, state: State) -> None:
        super().__init__(state, "tw-summary")
        self.html = w.HTML()
        self.children = [self.html]
        self.watch_throttled(self._draw, "picture", "prepared", "busy", "activity", "error")

    def _draw(self) -> None:
        state, picture = self.state, self.state.picture
        status_class = "busy" if state.busy else "settled" if state.settled_picture else "failed"
        parts = [format_status(picture)] if picture else []
        if state.activity or (state.busy and picture is None):
            parts.append(state.activity or "Fitting…")
        notes = [
            f"{state.prepared.describe_columns()}.",
            *state.prepared.notes,
            *(get_fit_notes(picture) if picture else ()),
        ]
        self.html.value = (
            f'<div class="tw-legend">{render_legend(picture) if picture else ""}</div>'
            f'<div class="tw-status tw-{status_class}">{render_text(" · ".join(parts))}</div>'
            f"{render_note(state.error, 'error')}{render_note(' '.join(notes))}"
        )


def format_status(picture: Picture) -> str:
    """Such as "Trimmed 14 of 271 rows · log-likelihood −412.3 · c binds · 6 ms"."""
    fit, seconds = picture.fit, picture.elapsed_seconds
    objective = format_number(fit.objective, ",.1f" if 100 <= abs(fit.objective) < 1e9 else ".4g")
    parts = [
        f"Trimmed {fit.n_trimmed:,} of {picture.data.n:,} rows",
        f"{fit.objective_name} {objective}",
    ]
    if fit.family.trims_cells:
        parts.insert(1, f"{format_count(int(fit.cell_mask.sum()), 'cell')} trimmed")
    if fit.binds is not None:
        parts.append("c binds" if fit.binds else "c does not bind")
    if seconds:
        parts.append(f"{max(1, round(seconds * 1000))} ms" if seconds < 1 else f"{seconds:.1f} s")
    if not picture.settled:
        parts.append(f"preview on {fit.sampled:,} sampled rows" if fit.sampled else "preview")
    return " · ".join(parts)


def render_legend(picture: Picture) -> str:
    fit, colours = picture.fit, picture.colours
    entries = [
        f"{render_swatch(colours[j], f'Cluster {j}')}: <b>{fit.sizes[j]:,}</b>"
        for j in picture.clusters
    ]
    entries += [f"Cluster {j} is empty" for j in range(fit.k) if not fit.weights[j] > 0]
    entries.append(f'<span class="tw-cross">×</span>Trimmed: <b>{fit.n_trimmed:,}</b>')
    is_incomplete = get_incomplete_mask(picture.data) if fit.p > 1 else False
    for shape, label, count in [
        ("○", "Incomplete", np.count_nonzero(is_incomplete & (fit.labels >= 0))),
        ("+", "Incomplete, trimmed", np.count_nonzero(is_incomplete & (fit.labels < 0))),
        ("□", "Has trimmed cells", len(picture.find_rows_with_trimmed_cells())),
    ]:
        if count:
            entries.append(f'<span class="tw-cross">{shape}</span>{label}: <b>{count:,}</b>')
    return "".join(f'<span class="tw-entry">{entry}</span>' for entry in entries)


def get_fit_notes(picture: Picture) -> list[str]:
    if not picture.settled:
        return []
    tie_note = ["Equal rows lie on the trimming boundary; only some of them are trimmed."]
    return [*picture.fit.notes, *(tie_note if picture.fit.splits_ties else [])]
