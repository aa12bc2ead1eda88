"""The file that a frame was read from, for the frame itself and for those derived from it."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from ..preprocessing.columns import column_names


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    path: str | None  # as given; None for an upload, whose name must never be opened
    content: bytes = field(repr=False)
    options: dict[str, Any]  # keywords of `read_table` that give the same frame again
    sheets: list[str]
    notes: list[str]
    skipped_lines: pd.DataFrame = field(repr=False)
    checksum: int
    row_labels: pd.Index | None = None  # the unique index label of each record; None for 0, 1, …
    # If `content` was written from a frame, that frame, which holds the value of each cell.
    records: pd.DataFrame | None = field(default=None, repr=False)


class _SourceReference(str):
    """The file's name in `frame.attrs`, with its `Source` attached.

    pandas deep-copies `attrs` in every operation and stores them in pickles and Parquet files.
    Copies share the source, and stored frames get the name alone, never the content.
    """

    source: Source

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)


def attach_source(frame: pd.DataFrame, source: Source) -> None:
    reference = _SourceReference(source.name)
    reference.source = source
    frame.attrs = {"notes": list(source.notes), "source": reference}


def get_origin(frame: pd.DataFrame) -> Source | None:
    """The file that the frame derives from, even if it was filtered or edited since."""
    return getattr(frame.attrs.get("source"), "source", None)


def get_unchanged_source(frame: pd.DataFrame) -> Source | None:
    """The frame's file, only if reading it again gives the same index, names and cells."""
    origin = get_origin(frame)
    return origin if origin and origin.checksum == compute_checksum(frame) else None


def get_reading_notes(frame: pd.DataFrame) -> list[str]:
    """What the reader reported, unless the frame has changed since."""
    origin = get_origin(frame)
    return origin.notes if origin and origin.notes and get_unchanged_source(frame) else []


def get_skipped_lines(frame: pd.DataFrame) -> pd.DataFrame:
    """The `line`, `reason` and `text` of each line of the frame's file that is not a record."""
    origin = get_origin(frame)
    return (
        origin.skipped_lines.copy() if origin else pd.DataFrame(columns=["line", "reason", "text"])
    )


def compute_checksum(frame: pd.DataFrame) -> int:
    is_range = isinstance(frame.index, pd.RangeIndex)
    levels = (
        frame.iloc[:, :0]
        if is_range
        else frame.index.set_names([None] * frame.index.nlevels).to_frame()
    )
    description = (
        frame.index if is_range else frame.index.names,
        column_names(frame),
        [*map(str, frame.dtypes)],
    )
    checksum = zlib.crc32(ascii(description).encode())
    for _, column in (*levels.items(), *frame.items()):
        for buffer in _get_buffers(column):
            checksum = zlib.crc32(buffer, checksum)
    return checksum


def _serialize(cells: np.ndarray) -> list[Any]:
    is_float = np.fromiter(map(type, cells), object, len(cells)) == np.array(float)
    others = repr(cells[~is_float].tolist()).encode(errors="backslashreplace")
    return [is_float, cells[is_float].astype(float), others]


def _get_buffers(column: pd.Series) -> Iterable[Any]:
    """Memory that changes when any cell does."""
    if isinstance(column.array, pd.arrays.ArrowStringArray):
        chunks = pa.chunked_array(column.array.__arrow_array__()).chunks
        return [buffer for chunk in chunks for buffer in chunk.buffers() if buffer is not None]
    if column.dtype == object:  # its cells may be unhashable
        cells = column.to_numpy()
        return chain.from_iterable(map(_serialize, np.array_split(cells, 1 + len(cells) // 2**16)))
    if not isinstance(column.dtype, np.dtype):
        column = pd.util.hash_pandas_object(column, index=False)
    return [np.ascontiguousarray(column).view(np.uint8)]
