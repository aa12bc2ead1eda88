"""The Export panel: downloads, and the script that reproduces the fit."""

from functools import partial
from pathlib import PurePath
from typing import Any

import anywidget
import ipywidgets as w
import traitlets as t

from ...tables.provenance import get_origin
from ..export.files import FILES
from ..export.page.document import build_page
from ..export.script import to_code
from ..formatting import format_error
from ..state import State
from ..state.picture import Picture
from ..state.settings import DEFAULT_SETTINGS, OPTION_DEFAULTS
from ..widgets.assets import make_module_trait
from ..widgets.helpers import make_row, set_visible
from ..widgets.job import Job, ProgressReporter
from ..widgets.markup import render_note
from ..widgets.transfer import Download, NamedContent
from ..widgets.view import View
from .new_rows import NewRowsUpload

_LABELS = {
    "table": "Labelled table",
    "imputed": "With imputed cells",
    "parameters": "Parameters",
    "figure": "Figure",
    "analysis": "Analysis, to reopen",
    "page": "Page with sliders",
    "report": "Report",
}


class CodeBox(anywidget.AnyWidget):
    """Code with a copy button. While `value` is empty the last code shows, but cannot be copied."""

    _esm = make_module_trait("code-box.js")
    value = t.Unicode().tag(sync=True)


class ExportPanel(View):
    """Download buttons for the settled fit, and its Python code."""

    def __init__(self, state: State) -> None:
        super().__init__(state, "tw-export")
        self.message, self.code = w.HTML(), CodeBox()
        self.downloads = {
            (what, suffix): Download(
                f".{suffix}" if what == "analysis" else suffix.upper(),
                partial(self._make_file, what, suffix),
                self._show_error,
            ).add_class(f"tw-{what}-{suffix}")
            for what in FILES
            for suffix in FILES[what]
        }
        self._rows = {
            what: make_row(
                w.HTML(_LABELS[what]), *(self.downloads[what, suffix] for suffix in FILES[what])
            )
            for what in FILES
        }
        self.page_job = Job(
            state,
            "Build the page",
            self._build_page,
            lambda content: self.downloads["page", "html"].send_file(
                content and (self._get_file_name("page", "html"), content)
            ),
            ignored_settings=[*DEFAULT_SETTINGS, *OPTION_DEFAULTS],
        )
        self.page_job.observe(self._on_page_job_change, "running")
        self._edits_note, self.new_rows = w.HTML(), NewRowsUpload(state)
        legend = (
            "In the table, cluster −1 means trimmed; a row that was left out has no cluster. "
            "Your cells are saved as typed, except that in CSV, text that a spreadsheet would run "
            "as a formula gets a leading apostrophe. The analysis holds the whole table, and "
            "reopens in the Data tab. The page needs no Python, and holds only what it draws. "
            "The report describes the clusters, and lists no rows."
        )
        heading = w.HTML("Download").add_class("tw-heading")
        self.children = [
            heading,
            self._edits_note,
            *self._rows.values(),
            self.page_job,
            w.HTML(render_note(legend)),
            self.message,
            self.new_rows,
            self.code,
        ]
        self.watch(self._draw, "picture", "busy")

    def _make_file(self, what: str, suffix: str) -> NamedContent | None:
        self.message.value = ""
        if what == "page":
            self.page_job.start()
            return None
        return self._get_file_name(what, suffix), FILES[what][suffix](self.state)

    def _build_page(self, picture: Picture, report_progress: ProgressReporter) -> bytes:
        return build_page(picture, self.state.plane, self.state.outline, report_progress)

    def _on_page_job_change(self, change: Any) -> None:
        if not change.new:  # releases the button after a cancellation or an error
            self.downloads["page", "html"].send_file(None)

    def _get_file_name(self, what: str, suffix: str) -> str:
        source = get_origin(self.state.prepared.frame)
        stem = PurePath(source.name).stem if source else "trimwidget"
        ending = "labelled" if what == "table" else what
        return f"{stem}-{ending}.{suffix}"

    def _show_error(self, error: Exception) -> None:
        self.message.value = render_note(format_error(error), "error")

    def _draw(self) -> None:
        picture = self.state.settled_picture
        self.code.value = to_code(picture) if picture else ""
        edits = self.state.prepared.frame.attrs.get("edits")
        self._edits_note.value = render_note(
            f"{edits} Downloads include the edits." if edits else "", "warning"
        )
        if picture:
            can_impute = picture.data.has_missing_cells or picture.fit.family.trims_cells
            set_visible(self._rows["imputed"], can_impute)
