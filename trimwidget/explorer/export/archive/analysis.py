"""An analysis as a whole: its table with the edit history, its fit, the pin and the view."""

import zipfile
import zlib
from dataclasses import dataclass, field, replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike
from traitlets import TraitError

from ...._utils.validation import check_option
from ....tables import SCALES, Scaling, limits
from ....tables.provenance import attach_source
from ...state import State
from ...state.picture import Picture
from ...state.table import ROW_CHANGE_LABELS, Revision, TableState
from .container import MANIFEST_NAME, ArchiveReader, ArchiveWriter, VersionError
from .fits import read_fit, write_fit
from .frames import read_frame, write_frame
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


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    table: TableState
    picture: Picture
    pin: tuple[TableState, Picture] | None = None
    view: dict[str, Any] = field(default_factory=dict)  # from `ViewState.get_view`
    selection: ArrayLike = ()
    picked_row: int | None = None

    def make_state(self) -> State:
        state = State(self.table, picture=self.picture, **self.picture.settings)
        self._apply_pin_and_view(state)
        return state

    def apply_to(self, state: State) -> None:
        """Replace everything in `state`, without a search."""
        state.set_table(self.table, self.picture.settings, picture=self.picture)
        self._apply_pin_and_view(state)

    def _apply_pin_and_view(self, state: State) -> None:
        if self.pin is not None:
            state.fit_state.pin(*self.pin)
        if self.view:
            state.view_state.set_view(self.view)
        state.selection, state.picked_row = self.selection, self.picked_row


def is_analysis_file(name: str, content: bytes) -> bool:
    """Whether the suffix, or the name of a ZIP file's first member, is that of an analysis."""
    has_manifest = content.startswith(b"PK") and content.startswith(MANIFEST_NAME.encode(), 30)
    return has_manifest or name.lower().endswith(SUFFIX)


def encode_analysis(state: State) -> bytes:
    """The content of the analysis file for the settled fit."""
    picture, writer = state.wait(), ArchiveWriter()
    loaded_revision = state.table.loaded_revision
    revision_indices = {loaded_revision: 0}

    def describe_table(table: TableState) -> dict[str, Any]:
        *undo_stack, revision = (
            revision_indices.setdefault(revision, len(revision_indices))
            for revision in (*table.undo_stack, table.revision)
        )
        return {"revision": revision, "undo_stack": undo_stack, **_describe_preparation(table)}

    manifest: dict[str, Any] = {
        "table": describe_table(state.table),
        "fit": write_fit(writer, "fit", picture),
        "pin": None,
        "view": state.view_state.get_view(),
        "selection": writer.write_array("selection", np.array(state.selection, np.int64)),
        "picked_row": state.picked_row,
    }
    if state.pinned_picture is not None and state.fit_state.pinned_table is not None:
        manifest["pin"] = {
            "table": describe_table(state.fit_state.pinned_table),
            "fit": write_fit(writer, "pin", state.pinned_picture),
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
        table = _read_table(description["table"], revisions)
        return table, read_fit(reader, description["fit"], table)

    pin = read_table_and_fit(manifest["pin"]) if manifest["pin"] else None
    selection, picked_row = reader.read_array(manifest["selection"]), manifest["picked_row"]
    analysis = Analysis(*read_table_and_fit(manifest), pin, manifest["view"], selection, picked_row)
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


def _describe_preparation(table: TableState) -> dict[str, Any]:
    """The resolved choices, so that a later release's heuristics give the same values."""
    prepared, scaling = table.unedited, table.unedited.scaling
    return {
        "columns": prepared.names,
        "weight_column": prepared.weight,
        "requested_scale": table.scale if isinstance(table.scale, str) else None,
        "scaling": scaling.to_dict() | {"note": scaling.note},
        "missing": prepared.missing,
        "missing_codes": prepared.missing_codes,
        "detects_missing_codes": table.missing_codes == "auto",
    }


def _read_table(description: dict[str, Any], revisions: list[Revision]) -> TableState:
    scaling, requested_scale = Scaling(**description["scaling"]), description["requested_scale"]
    table = TableState.from_frame(
        revisions[0].frame,
        description["columns"],
        scaling,
        description["weight_column"],
        description["missing"],
        description["missing_codes"],
    )
    table = replace(
        table,
        scale=check_option("scale", requested_scale, SCALES) if requested_scale else scaling,
        missing_codes="auto" if description["detects_missing_codes"] else table.missing_codes,
        loaded_revision=revisions[0],
    )
    undo_stack = tuple(revisions[index] for index in description["undo_stack"])
    return table.check_out(revisions[description["revision"]], undo_stack)
