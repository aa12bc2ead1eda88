"""The copy of a visitor's table and settings that their page keeps, to outlive the kernel."""

import hashlib
import json
from typing import Any

import anywidget
import pandas as pd
import traitlets as t

from .. import datasets
from ..explorer import State
from ..explorer.export.archive import schema
from ..explorer.export.archive.analysis import decode_analysis, get_analysis_file, is_analysis_file
from ..explorer.state.table import Revision
from ..explorer.widgets.assets import make_module_trait
from ..tables.provenance import get_unchanged_source
from .input_file import InputFile

_CHUNK_BYTES = 500_000  # small enough that other widget messages are not delayed noticeably


class CheckpointWidget(anywidget.AnyWidget):
    """Publishes a checkpoint after each settled fit, and sends the upload to the page in chunks.

    A table without a source, such as a generated one, leaves the previous table in the checkpoint.
    """

    _esm = make_module_trait("checkpoint.js")
    checkpoint = t.Unicode().tag(sync=True)  # JSON, opaque to the page
    upload: Any = t.Dict(allow_none=True, default_value=None).tag(sync=True)  # digest and size

    def __init__(self, state: State, input_file: InputFile | None) -> None:
        super().__init__(upload=None)
        self._state = state
        self._input_content = input_file.content if input_file else b""
        self._input_digest = _compute_digest(self._input_content)
        self._upload_content = b""
        self._frame: pd.DataFrame | None = None
        self._table: dict[str, Any] | None = None  # describes the source of `_frame`
        self._fields: dict[str, Any] = {"input_digest": self._input_digest}
        self.on_msg(self._send_chunk)
        state.observe(self._update_checkpoint, ["busy", "picture"])
        self._update_checkpoint(None)  # a saved analysis opens with a settled fit

    def restore_checkpoint(self, checkpoint: bytes, upload: bytes) -> bool:
        """Load the checkpoint's table and settings. Return False if the table is unavailable."""
        fields = json.loads(checkpoint)
        table, preparation = fields["table"], fields["preparation"]
        state, settings = self._state, schema.read_settings(fields["settings"])
        if table.get("digest") == _compute_digest(upload):
            content = upload
        elif fields["input_digest"] != self._input_digest:
            return False  # the server was restarted with another FILE
        elif table.get("digest") == self._input_digest:
            content = self._input_content
        elif "example" in table:
            content = None
        else:  # the page no longer has the upload
            state.fit_state.replace_settings(settings)
            return False
        if content is not None and is_analysis_file(table["name"], content):
            decode_analysis(table["name"], content).apply_to(state)
            # The stored fit stays, unless the visitor has changed something since opening it.
            if self._describe_preparation() != preparation:
                edited = state.table
                loaded = schema.read_preparation(preparation, edited.loaded_revision)
                state.set_table(loaded.check_out(edited.revision, edited.undo_stack))
            state.fit_state.replace_settings(settings)
            return True
        frame = (
            datasets.BUNDLED[table["example"]]()
            if content is None
            else InputFile(table["name"], table["read_options"], content).read_table()
        )
        loaded = schema.read_preparation(preparation, Revision.from_frame(frame))
        state.set_table(loaded, settings)
        return True

    def _describe_preparation(self) -> dict[str, Any]:
        table = self._state.table
        return schema.describe_preparation(table.unedited, table.scale, table.missing_codes)

    def _update_checkpoint(self, change: object) -> None:
        state = self._state
        if state.busy:
            return
        prepared = state.table.unedited
        with self.hold_sync():
            if prepared.frame is not self._frame:
                self._frame, self._table = prepared.frame, self._register_table(prepared.frame)
            if self._table is not None:
                self._fields["table"] = self._table
                self._fields["preparation"] = self._describe_preparation()
            settings = schema.describe_settings(state.settings)
            self.checkpoint = json.dumps(self._fields | {"settings": settings})

    def _register_table(self, frame: pd.DataFrame) -> dict[str, Any] | None:
        """Describe the source of `frame`, and offer it to the page if it is an upload."""
        file = None
        if analysis_file := get_analysis_file(self._state.table):
            file = InputFile(analysis_file[0], {}, analysis_file[1])
        elif source := get_unchanged_source(frame):
            file = InputFile(source.name, source.options, source.content)
        if file is not None:
            digest = _compute_digest(file.content)
            is_upload = digest != self._input_digest
            self._upload_content = file.content if is_upload else b""
            self.upload = {"digest": digest, "size": len(file.content)} if is_upload else None
            return {"name": file.name, "read_options": file.read_options, "digest": digest}
        if (title := datasets.find_bundled_title(frame)) is not None:
            self._upload_content, self.upload = b"", None
            return {"example": title}
        return None

    def _send_chunk(self, widget: object, request: dict[str, Any], buffers: object) -> None:
        if self.upload is not None and request["digest"] == self.upload["digest"]:
            offset = request["offset"]
            self.send(request, [self._upload_content[offset : offset + _CHUNK_BYTES]])


def _compute_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
