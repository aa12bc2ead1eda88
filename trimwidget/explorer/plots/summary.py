"""The legend and the status line."""

from typing import Any

import anywidget
import numpy as np
import traitlets as t
from markupsafe import Markup

from ..._utils.cluster_names import MAX_NAME_LENGTH
from ..._utils.text import format_count
from ...plotting.fitted_rows import get_incomplete_mask
from ..formatting import format_number
from ..state import State
from ..state.picture import Picture
from ..widgets.assets import make_module_trait
from ..widgets.markup import render_note, render_swatch, render_text
from ..widgets.view import View


class _LegendHTML(anywidget.AnyWidget):
    """HTML that sends the `key` and the new `name` of each cluster that the user renames."""

    _esm = make_module_trait("legend.js")
    value = t.Unicode().tag(sync=True)
    max_name_length = t.Int(MAX_NAME_LENGTH).tag(sync=True)


class Summary(View):
    """Cluster sizes, fit status, notes and errors in one widget, so one message per frame."""

    def __init__(self, state: State) -> None:
        super().__init__(state, "tw-summary")
        self.html = _LegendHTML()
        self.html.on_msg(self._on_rename)
        self.children = [self.html]
        self.watch_throttled(self._draw, "picture", "prepared", "busy", "activity", "error")

    def _on_rename(self, _: object, message: dict[str, Any], buffers: Any) -> None:
        """The key is a colour index, as a refit during the edit may renumber the clusters."""
        picture = self.state.picture
        if picture is not None and message["key"] in picture.colour_indices:
            cluster = picture.colour_indices.index(message["key"])
            with self.state.report_input_errors():
                names = {**picture.cluster_names, cluster: message["name"]}
                self.state.fit_state.name_clusters(picture, names)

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
        legend = render_legend(picture, is_editable=True) if picture else ""
        self.html.value = (
            f'<div class="tw-legend">{legend}</div>'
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


def _render_name(picture: Picture, cluster: int, is_editable: bool) -> Markup:
    """A name keeps its cluster's number, which the table's other result columns use."""
    name = picture.cluster_names.get(cluster, "")
    label = Markup("<small>{}</small> {}").format(cluster, name) if name else f"Cluster {cluster}"
    if not is_editable:
        return render_text(label)
    return Markup(
        '<button class="tw-name" data-key="{}" data-name="{}" data-placeholder="Cluster {}" '
        'title="Rename this cluster">{}</button>'
    ).format(picture.colour_indices[cluster], name, cluster, label)


def render_legend(picture: Picture, *, is_editable: bool = False) -> str:
    fit, colours = picture.fit, picture.colours
    entries = [
        f"{render_swatch(colours[j], _render_name(picture, j, is_editable))}: "
        f"<b>{fit.sizes[j]:,}</b>"
        for j in picture.clusters
    ]
    entries += [f"Cluster {j} is empty" for j in range(fit.k) if not fit.weights[j] > 0]
    entries.append(f'<span class="tw-cross">×</span>Trimmed: <b>{fit.n_trimmed:,}</b>')
    is_incomplete = get_incomplete_mask(picture.data) if fit.p > 1 else False
    for shape, label, count in [
        ("○", "Incomplete, kept", np.count_nonzero(is_incomplete & (fit.labels >= 0))),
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
