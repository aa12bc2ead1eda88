"""The file that the table was read from, which holds its cells as they were typed."""

import codecs
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ....preprocessing.columns import column_names
from ....tables.column_types import DecimalMarkError
from ....tables.delimited import detect_encoding
from ....tables.provenance import Source, compute_checksum, get_origin, get_unchanged_source
from ....tables.reading import decompress, detect_format, read_content
from ....tables.source_cells import SourceCells
from ....tables.writing import encode_csv, encode_xlsx
from .container import SOURCE_NAME, ArchiveReader, ArchiveWriter

_READ_OPTIONS = ("sheet", "decimal", "encoding", "header")
# An analysis that records no encoding has a source that was read in the likeliest of these.
_IMPLIED_ENCODINGS = "ascii utf-8 utf-8-sig cp1252 latin-1 utf-16 utf-16-le utf-16-be"
_NO_CHECKSUM = -1  # matches no frame


def write_source(writer: ArchiveWriter, frame: pd.DataFrame) -> dict[str, Any] | None:
    """Write the file of `frame`, but no row, column or sheet that the user has left out."""
    if (source := get_origin(frame)) is None:
        return None
    # Parquet has no spellings to preserve, and may hold the categories of removed rows.
    if detect_format(decompress(source.content)) == "parquet":
        return None
    is_complete = len(source.sheets) <= 1 and get_unchanged_source(frame) is source
    if not is_complete and (source := _make_excerpt(frame, source)) is None:
        return None
    return {
        "member": writer.write_bytes(SOURCE_NAME, source.content),
        "name": source.name,
        "is_complete": is_complete,
        "options": source.options,
        "sheets": source.sheets,
        "notes": source.notes,
        "skipped_lines": source.skipped_lines.to_dict("list"),
    }


def read_source(reader: ArchiveReader, description: dict[str, Any], frame: pd.DataFrame) -> Source:
    """The source of the stored `frame`. It has no path, so its name is never opened."""
    is_complete, options = description["is_complete"], description["options"]
    content = reader.read_bytes(description["member"])
    if detect_format(unpacked := decompress(content)) == "text":
        encoding = detect_encoding(unpacked, include_encodings=_IMPLIED_ENCODINGS.split())
        if encoding not in (None, "utf-8"):
            options = {"encoding": encoding} | options
    return Source(
        name=str(description["name"]),
        path=None,
        content=content,
        options={name: options[name] for name in _READ_OPTIONS if name in options},
        sheets=[*map(str, description["sheets"])],
        notes=[*map(str, description["notes"])],
        skipped_lines=pd.DataFrame(
            description["skipped_lines"], columns=["line", "reason", "text"]
        ),
        checksum=compute_checksum(frame) if is_complete else _NO_CHECKSUM,
        row_labels=None if is_complete else frame.index.unique(),
        records=None if is_complete else frame[~frame.index.duplicated()],
    )


def _make_excerpt(frame: pd.DataFrame, source: Source) -> Source | None:
    """A file with one record for each distinct index label of `frame`, typed as in `source`."""
    cells = SourceCells(source)
    frame = frame[~frame.index.duplicated()]
    # With a range index, no index column is written, so unnamed columns keep their positions.
    columns = {name: frame.iloc[:, j] for j, name in enumerate(column_names(frame))}
    records = cells.match_records(frame.index, columns)
    labels = -1 - np.arange(records.max() + 1)  # distinct, and negative for a removed record
    labels[records] = np.arange(len(frame))
    row_labels = pd.Index(labels)
    encode = encode_xlsx if source.sheets else encode_csv
    # If the frame has outgrown its file's format, only the spellings are lost.
    with suppress(ValueError):
        content = encode(frame.reset_index(drop=True), replace(source, row_labels=row_labels))
        encoding = None if content.startswith(codecs.BOM_UTF8) else source.options.get("encoding")
        read = partial(read_content, content, source.name, header=0, encoding=encoding)
        try:
            parsed = read(decimal=source.options.get("decimal"))
        except DecimalMarkError:  # the rows that showed the mark were removed
            parsed = read(decimal=cells.decimal)
        excerpt = get_origin(parsed)
        return excerpt and replace(excerpt, notes=[])
    return None
