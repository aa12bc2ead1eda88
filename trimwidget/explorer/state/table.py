"""The table that is clustered, with its edit history."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypedDict, Unpack

import numpy as np
import pandas as pd

from ...data import Data
from ...preprocessing.columns import name_keys
from ...preprocessing.scale_choice import Scale, check_scale
from ...tables import Prepared, Scaling, prepare
from ...tables.preparation import DEFAULT_MISSING, ColumnTypes, MissingCodes

_MIN_UNDO_DEPTH, _MAX_UNDO_DEPTH = 3, 200
_MAX_UNDO_CELLS = 20_000_000

UNCHANGED, MOVED, ADDED = range(3)
ROW_CHANGE_LABELS = ("", "moved", "added")


class TableArguments(TypedDict, total=False):
    columns: Iterable[Hashable] | None
    scale: Scale
    weight: Hashable | None
    missing: str
    missing_codes: MissingCodes
    column_types: ColumnTypes


@dataclass(frozen=True, eq=False, repr=False)
class Revision:
    """A version of the user's frame, independent of the chosen columns and their scaling."""

    frame: pd.DataFrame
    row_changes: np.ndarray  # UNCHANGED, MOVED or ADDED, for each row of the frame

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> Self:
        return cls(frame, np.full(len(frame), UNCHANGED, np.int8))


@dataclass(frozen=True, eq=False, repr=False)
class TableState:
    """An immutable table, which several states can share and any of them can return to."""

    prepared: Prepared  # of `revision.frame`
    # As requested, so possibly "auto".
    scale: Scale
    missing: str
    missing_codes: MissingCodes
    column_types: Mapping[str, str]  # those that the user chose
    unedited: Prepared  # of `loaded_revision.frame`, on which the scaling is measured
    revision: Revision
    loaded_revision: Revision
    undo_stack: tuple[Revision, ...] = ()

    @classmethod
    def from_frame(
        cls,
        frame: pd.DataFrame,
        columns: Iterable[Hashable] | None = None,
        scale: Scale = "auto",
        weight: Hashable | None = None,
        missing: str = DEFAULT_MISSING,
        missing_codes: MissingCodes = "auto",
        column_types: ColumnTypes = None,
    ) -> Self:
        scale = normalize_scale(scale, frame)
        options: dict[str, Any] = {"scale": scale, "weight": weight, "missing": missing}
        options |= {"column_types": column_types, "infer_types": True}
        prepared = prepare(frame, columns, missing_codes=missing_codes, **options)
        revision = Revision.from_frame(prepared.frame)
        types = frozendict(
            name_keys(column_types, frame) if isinstance(column_types, Mapping) else {}
        )
        return cls(prepared, scale, missing, missing_codes, types, prepared, revision, revision)

    @cached_property
    def data(self) -> Data:
        return self.prepared.to_data()

    @property
    def is_edited(self) -> bool:
        return self.revision is not self.loaded_revision

    @cached_property
    def selection_key(self) -> Hashable:
        """Equal for tables of one revision that have the same rows and columns."""
        prepared = self.prepared
        codes = repr(prepared.missing_codes)
        return prepared.names, prepared.schema, prepared.weight, prepared.missing, codes

    @cached_property
    def scaling_key(self) -> Hashable:
        return self.prepared.scaling.key

    def is_version_of(self, other: TableState) -> bool:
        """Whether the two tables differ by edits only, and so share columns and scaling."""
        return self.unedited is other.unedited

    def has_same_source(self, other: TableState) -> bool:
        """Whether the two tables differ only by edits and by the arguments of `prepare`."""
        return self.loaded_revision is other.loaded_revision

    def reprepare(self, **changes: Unpack[TableArguments]) -> TableState:
        """The table with other arguments of `from_frame`. Its edits and undo history are kept."""
        names, weight = self.prepared.names, changes.get("weight", self.prepared.weight)
        columns = changes.get("columns", [name for name in names if name != weight])
        columns = columns if isinstance(columns, str | None) else tuple(columns)
        # A `Scaling` holds numbers for particular columns.
        is_same = columns == names and "column_types" not in changes
        is_reusable = is_same or not isinstance(self.scale, Scaling)
        kept: TableArguments = {"missing": self.missing, "missing_codes": self.missing_codes}
        kept |= {"scale": self.scale if is_reusable else "auto", "weight": weight}
        kept |= {"column_types": self.column_types}
        arguments = kept | changes | {"columns": columns}
        table = TableState.from_frame(self.loaded_revision.frame, **arguments)
        table = replace(table, loaded_revision=self.loaded_revision)
        return table.check_out(self.revision, self.undo_stack)

    def rescale(self, scaling: Scaling) -> TableState:
        """The same rows and columns under `scaling`. A dictionary in `scale` is user-defined."""
        is_requested = isinstance(self.scale, Mapping) and scaling.key == self.scaling_key
        if is_requested or scaling is self.prepared.scaling:
            return self
        unedited = self.unedited.rescale(scaling)
        scale = unedited.estimator_parameters["scale"]
        scale = scaling if isinstance(scale, Mapping) else scale
        prepared = self.prepared.rescale(scaling) if self.is_edited else unedited
        return replace(self, prepared=prepared, unedited=unedited, scale=scale)

    def apply_edit(
        self, prepared: Prepared, row_changes: np.ndarray | None = None, *, amend: bool = False
    ) -> TableState:
        """The table after an edit. With `amend`, it is undone together with the previous edit.

        `row_changes`, as in `Revision`, is required if rows were added or deleted.
        """
        if row_changes is None:
            old, new = self.prepared.original, prepared.original
            moved_rows = prepared.rows[((old != new) & ~np.isnan(new)).any(axis=1)]
            row_changes = self.revision.row_changes.copy()
            row_changes[moved_rows] = np.maximum(row_changes[moved_rows], MOVED)
        note = _describe_edits(row_changes, len(self.loaded_revision.frame))
        frame = prepared.frame.copy(deep=False)
        frame.attrs = frame.attrs | {"edits": note}
        return replace(
            self,
            prepared=replace(prepared, frame=frame, notes=(note, *self.unedited.notes)),
            revision=Revision(frame, row_changes),
            undo_stack=self.undo_stack if amend else self._push_revision(),
        )

    def undo_edit(self) -> TableState:
        """The table before the last edit. `undo_stack` must not be empty."""
        return self.check_out(self.undo_stack[-1], self.undo_stack[:-1])

    def revert_edits(self) -> TableState:
        """The table as it was loaded. `undo_edit` brings the edits back."""
        return self.check_out(self.loaded_revision, self._push_revision())

    def _push_revision(self) -> tuple[Revision, ...]:
        depth = _MAX_UNDO_CELLS // self.revision.frame.size
        return (*self.undo_stack, self.revision)[
            -min(_MAX_UNDO_DEPTH, max(_MIN_UNDO_DEPTH, depth)) :
        ]

    def check_out(self, revision: Revision, undo_stack: tuple[Revision, ...]) -> TableState:
        """The table at `revision`, with the same columns and scaling."""
        prepared = unedited = self.unedited
        if revision is not self.loaded_revision:
            prepared = prepare(revision.frame, **unedited.preprocessor.estimator_parameters)
            prepared = replace(prepared, notes=(revision.frame.attrs["edits"], *unedited.notes))
        return replace(self, prepared=prepared, revision=revision, undo_stack=undo_stack)


def normalize_scale(scale: Scale, frame: pd.DataFrame) -> Scale:
    """Validate `scale`. A dictionary becomes an immutable one, by the display names of `frame`."""
    check_scale(scale)
    return frozendict(name_keys(scale, frame)) if isinstance(scale, Mapping) else scale


def _describe_edits(row_changes: np.ndarray, loaded_row_count: int) -> str:
    unchanged_count, moved_count, added_count = np.bincount(row_changes, minlength=3)
    counts = {
        "moved": moved_count,
        "added": added_count,
        "deleted": loaded_row_count - unchanged_count - moved_count,
    }
    changes = ", ".join(f"{count:,} {change}" for change, count in counts.items() if count)
    return f"Rows were edited in the Classroom tab ({changes or 'no net change'})."
