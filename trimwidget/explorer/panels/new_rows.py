"""The upload that labels another file under the settled fit."""

from functools import partial
from pathlib import PurePath

import ipywidgets as w
import pandas as pd
from markupsafe import Markup

from ...scoring.new_rows import compute_labelled_rows
from ...tables import limits
from ...tables.provenance import get_origin, get_reading_notes
from ...tables.reading import read_content
from ...tables.writing import ENCODERS
from ..formatting import format_error
from ..state import State
from ..state.picture import Picture
from ..widgets.helpers import make_row, set_visible
from ..widgets.markup import render_block, render_note
from ..widgets.transfer import Download, NamedContent, Upload
from ..widgets.view import View


class NewRowsUpload(View):
    """Labels an uploaded table, again for each settled fit, and offers the result as a download."""

    def __init__(self, state: State) -> None:
        super().__init__(state, "tw-new-rows")
        self.report = w.HTML()
        self.upload = Upload(
            self._on_file,
            self._show_error,
            label="Label another file…",
            hint="or drop one here, with the clustered columns in any order, up to "
            f"{limits.UPLOAD_BYTES // limits.MEGABYTE} MB. The fit does not change.",
        )
        self.downloads = {
            suffix: Download(
                suffix.upper(), partial(self._make_file, suffix), self._show_error
            ).add_class(f"tw-new-rows-{suffix}")
            for suffix in ENCODERS
        }
        self._download_row = make_row(w.HTML("New rows, labelled"), *self.downloads.values())
        self._file: tuple[str, pd.DataFrame] | None = None
        set_visible(self._download_row, False)
        self.children = [self.upload, self._download_row, self.report]
        self.watch_settled(self._draw)

    def _on_file(self, name: str, content: bytes) -> None:
        self._file = None
        self._file = name, read_content(content, name)
        self._draw(self.state.wait())

    def _draw(self, picture: Picture) -> None:
        if self._file is None:
            return
        name, frame = self._file
        try:
            result = compute_labelled_rows(picture.to_model(), frame)
        except ValueError as error:
            self._show_error(ValueError(f"{name}: {error}"))
            set_visible(self._download_row, False)
            return
        self.report.value = (
            render_block("lead", f"{name}: {result.summary}")
            + Markup().join(render_note(notice, "warning") for notice in result.notices)
            + render_note(" ".join(get_reading_notes(frame)))
        )
        set_visible(self._download_row, True)

    def _make_file(self, suffix: str) -> NamedContent:
        assert self._file is not None
        name, frame = self._file
        table = compute_labelled_rows(self.state.model, frame).table
        stem = PurePath(name.removesuffix(".gz")).stem
        return f"{stem}-labelled.{suffix}", ENCODERS[suffix](table, get_origin(frame))

    def _show_error(self, error: Exception) -> None:
        self.report.value = render_note(format_error(error), "error")
        set_visible(self._download_row, self._file is not None)
