"""Writes and reads the analysis file: the table with its edits, the fit, the pin and the view."""

import zipfile
import zlib
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa
from traitlets import TraitError

from ....tables import limits
from ....tables.provenance import attach_source
from ...state import State
from ...state.analysis import Analysis
from ...state.picture import Picture
from ...state.table import ROW_CHANGE_LABELS, Revision, TableState
from .container import MANIFEST_NAME, ArchiveReader, ArchiveWriter, VersionError
from .fits import read_fit, write_fit
from .frames import read_frame, write_frame
from .schema import describe_preparation, read_preparation
from .source import read_source, write_source

SUFFIX = ".trimwidget"
_MAX_REVISIONS = 500  # above two full undo stacks
# What the libraries raise for a malformed container, manifest or member.
_DECODING_ERRORS = (
    *(ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RuntimeError),
    *(
        MemoryError,
        EOFError,
        OSError,
        zipfile.BadZipFile,
        zlib.error,
        pa.ArrowException,
        TraitError,
    ),
)
_FILE_BY_LOADED_REVISION: WeakKeyDictionary[Revision, tuple[str, bytes]] = WeakKeyDictionary()


def is_analysis_file(name: str, content: bytes) -> bool:
    """Whether the suffix, or the name of a ZIP file's first member, is that of an analysis."""
    has_manifest = content.startswith(b"PK") and content.startswith(MANIFEST_NAME.encode(), 30)
    return has_manifest or name.lower().endswith(SUFFIX)


def encode_analysis(state: State) -> bytes:
    """The content of the analysis file for the settled fit."""
    picture, writer = state.wait(), ArchiveWriter()
    analysis = Analysis.from_state(state)
    loaded_revision = analysis.table.loaded_revision
    revision_indices = {loaded_revision: 0}

    def describe_table(table: TableState) -> dict[str, Any]:
        *undo_stack, revision = (
            revision_indices.setdefault(revision, len(revision_indices))
            for revision in (*table.undo_stack, table.revision)
        )
        preparation = describe_preparation(table.unedited, table.scale, table.missing_codes)
        return {"revision": revision, "undo_stack": undo_stack, **preparation}

    manifest: dict[str, Any] = {
        "table": describe_table(analysis.table),
        "fit": write_fit(writer, "fit", picture),
        "pin": None,
        "view": analysis.view,
        "selection": writer.write_array("selection", np.array(analysis.selection, np.int64)),
        "picked_row": analysis.picked_row,
    }
    pinned_table, pinned_picture = analysis.pin
    if pinned_table is not None and pinned_picture is not None:
        manifest["pin"] = {
            "table": describe_table(pinned_table),
            "fit": write_fit(writer, "pin", pinned_picture),
        }
    manifest["revisions"] = [
        {
            "frame": write_frame(writer, f"revisions/{index}", revision.frame),
            "row_changes": writer.write_array(f"revisions/{index}", revision.row_changes),
        }
        for revision, index in revision_indices.items()
    ]
    manifest["source"] = write_source(writer, loaded_revision.frame)
    return writer.finish(manifest)


def decode_analysis(name: str, content: bytes) -> Analysis:
    """Raise a `ValueError` that cites `name` if the file is damaged, oversized or newer."""
    try:
        analysis = _read_analysis(ArchiveReader(content))
    except (VersionError, limits.LimitError) as error:
        raise ValueError(f"{name} cannot be opened. {error}") from error
    except _DECODING_ERRORS as error:
        cause = f"missing: {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise ValueError(
            f"{name} is damaged or is not an analysis file ({cause:.300}). "
            "Use another copy, or save it again."
        ) from error
    _FILE_BY_LOADED_REVISION[analysis.table.loaded_revision] = name, content
    return analysis


def get_analysis_file(table: TableState) -> tuple[str, bytes] | None:
    """The name and content of the analysis file that `table` was opened from, if any."""
    return _FILE_BY_LOADED_REVISION.get(table.loaded_revision)


def _read_analysis(reader: ArchiveReader) -> Analysis:
    manifest, revisions = reader.manifest, _read_revisions(reader)

    def read_table_and_fit(description: dict[str, Any]) -> tuple[TableState, Picture]:
        stored = description["table"]
        undo_stack = tuple(revisions[index] for index in stored["undo_stack"])
        table = read_preparation(stored, revisions[0])
        table = table.check_out(revisions[stored["revision"]], undo_stack)
        return table, read_fit(reader, description["fit"], table)

    table, picture = read_table_and_fit(manifest)
    pin = read_table_and_fit(manifest["pin"]) if manifest["pin"] else (None, None)
    marked_rows = reader.read_array(manifest["selection"]), manifest["picked_row"]
    analysis = Analysis(table, picture.settings, picture, pin, manifest["view"], *marked_rows)
    analysis.make_state().close()  # validates the view before a state in use is changed
    return analysis


def _read_revisions(reader: ArchiveReader) -> list[Revision]:
    descriptions, source_description = reader.manifest["revisions"], reader.manifest["source"]
    if len(descriptions) > _MAX_REVISIONS:
        raise ValueError(f"it lists more than {_MAX_REVISIONS} revisions")
    frames = [read_frame(reader, description["frame"]) for description in descriptions]
    source = source_description and read_source(reader, source_description, frames[0])
    revisions = []
    for frame, description in zip(frames, descriptions, strict=True):
        if source:
            attrs = frame.attrs
            attach_source(frame, source)
            frame.attrs |= attrs
        changes = reader.read_array(description["row_changes"]).astype(np.int8, casting="safe")
        is_known = np.isin(changes, range(len(ROW_CHANGE_LABELS))).all()
        if changes.shape != (len(frame),) or not is_known:
            raise ValueError(f"{description['row_changes']} does not match its frame")
        revisions.append(Revision(frame, changes))
    return revisions
