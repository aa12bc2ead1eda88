"""Reading a table from a file, whose format is recognized by its content."""

import gzip
import io
import re
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from .._utils.text import format_names
from ..preprocessing.columns import get_kind
from ..preprocessing.frames import convert_arrow_table, convert_to_frame
from . import limits
from .column_types import ColumnConverter
from .delimited import detect_encoding, read_delimited
from .grid import Grid, format_excerpt
from .layout import Layout, find_table
from .non_records import BLANK
from .profile import NoTableError
from .provenance import Source, attach_source, compute_checksum
from .statistical import SIGNATURES, read_statistical
from .totals import find_totals_rows
from .workbook import Workbook

_GZIP_SIGNATURE = b"\x1f\x8b"
_SIGNATURES = {
    "workbook": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "parquet": rb"PAR1[\x00-\x08\x0e-\x1f]",  # PAR1 alone may be a column's name
    **SIGNATURES,
}
_MAX_COVER_SHEET_ROWS = 5
_MAX_NOTES = 8
_PARQUET_BATCH_ROWS = 16_384


class SheetError(ValueError):
    """One sheet cannot be read, though another of `sheets` may."""

    def __init__(self, message: str, sheets: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.sheets = sheets


@dataclass
class ParsedTable:
    """A file's frame, and where its cells are in the file. Parquet has no grid and no layout."""

    frame: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    skipped_lines: pd.DataFrame = field(default_factory=lambda: _list_skipped_lines(Grid([]), {}))
    layout: Layout | None = None
    grid: Grid | None = None  # only with `keep_grid`
    decimal: str = "."
    workbook: Workbook | None = None
    sheet: str | None = None
    encoding: str | None = None  # the detected one, unless it is UTF-8


def read_table(
    path: str | PathLike[str],
    *,
    sheet: str | int | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: int | bool | None = None,
) -> pd.DataFrame:
    """Read the table in a text, Excel, SPSS, Stata, SAS or Parquet file, which may be gzipped.

    Each option is detected if it is None. `sheet` is a worksheet's name or position. `decimal` is
    "." or ",". `encoding` is the name of a Python codec. `header` is the position of the row of
    names, counted from 0, or False if there is none. ``frame.attrs["notes"]`` says what was left
    out, such as titles and totals.

    >>> frame = read_table("survey.xlsx", sheet="2024")  # doctest: +SKIP
    """
    file = Path(path).expanduser()
    limits.check_size("The file", file.stat().st_size, limits.FILE_BYTES)
    options = {"sheet": sheet, "decimal": decimal, "encoding": encoding, "header": header}
    return read_content(file.read_bytes(), file.name, path=str(file), **options)


def as_frame(data: Any) -> pd.DataFrame:
    """The table in a file, or a pandas copy of an array or of another library's frame."""
    return read_table(data) if isinstance(data, str | PathLike) else convert_to_frame(data)


def read_content(
    content: bytes, name: str, *, path: str | None = None, **options: Any
) -> pd.DataFrame:
    """`read_table` for a file that is in memory. `name` and `path` are only recorded."""
    table = parse_content(content, **options)
    sheets = table.workbook.sheets if table.workbook else []
    options["sheet"] = table.sheet if len(sheets) > 1 else None
    options["encoding"] = options.get("encoding") or table.encoding
    if len(notes := table.notes) > _MAX_NOTES:
        notes[_MAX_NOTES:] = [f"There are {len(notes) - _MAX_NOTES} more notes like these."]
    source = Source(
        name=name,
        path=path,
        content=content,
        options={key: value for key, value in options.items() if value is not None},
        sheets=sheets,
        notes=notes,
        skipped_lines=table.skipped_lines,
        checksum=compute_checksum(table.frame),
    )
    attach_source(table.frame, source)
    return table.frame


def parse_content(
    content: bytes,
    *,
    sheet: str | int | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: int | bool | None = None,
    keep_grid: bool = False,
) -> ParsedTable:
    """Parse a file with the options of `read_table`."""
    _check_options(decimal, encoding, header)
    content = decompress(content)

    def parse_grid(read_grid: Callable[[], tuple[Grid, list[str]]]) -> ParsedTable:
        return _parse_grid(read_grid, decimal, header, keep_grid)

    if (file_format := detect_format(content)) == "workbook":
        book = Workbook(content)
        return _choose_sheet(
            book, sheet, lambda name: parse_grid(lambda: (book.read_grid(name), []))
        )
    if sheet is not None:
        raise ValueError(f"sheet={sheet!r} was given, but only a workbook has sheets.")
    if file_format == "parquet":
        return ParsedTable(convert_arrow_table(read_parquet_table(content)))
    if file_format != "text":
        frame, grid, notes = read_statistical(content, file_format, encoding, keep_grid)
        names, rows = list(frame), np.arange(len(frame))
        layout = Layout(names, names, list(range(len(names))), rows)
        return ParsedTable(frame, notes, layout=layout, grid=grid)
    if not (codec := encoding or detect_encoding(content)):
        raise ValueError("The file is not a table. Save it as CSV, TSV, xlsx or Parquet.")
    table = parse_grid(lambda: read_delimited(content, decimal, codec))
    table.encoding = None if encoding or codec == "utf-8" else codec
    if table.encoding and not codec.startswith("utf"):
        table.notes[:0] = [
            f"The text is read as {codec}. If letters look wrong, choose the encoding in "
            "the Data tab, or pass encoding= to read_table."
        ]
    return table


def detect_format(content: bytes) -> str:
    """One of "text", "workbook", "parquet" and the keys of `statistical.SIGNATURES`."""
    return next((name for name, start in _SIGNATURES.items() if re.match(start, content)), "text")


def _check_options(decimal: str | None, encoding: str | None, header: int | bool | None) -> None:
    if decimal not in (None, ".", ","):
        raise ValueError(f'decimal={decimal!r} is not known. Give "." or ",".')
    if header is not None and (header is True or not isinstance(header, int) or header < 0):
        raise ValueError(f"header={header!r} is not valid. Give a row position from 0, or False.")
    try:
        "a".encode(encoding or "utf-8")
    except LookupError as error:
        raise ValueError(
            f'encoding={encoding!r} is not known. Give one such as "cp1250".'
        ) from error


def decompress(content: bytes) -> bytes:
    if not content.startswith(_GZIP_SIGNATURE):
        return content
    try:
        with gzip.open(io.BytesIO(content)) as file:
            content = file.read(limits.UNPACKED_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise ValueError(f"The gzip file is damaged ({error}). Compress it again.") from error
    limits.check_size("The part unpacked so far", len(content), limits.UNPACKED_BYTES)
    return content


def _choose_sheet(
    book: Workbook, sheet: str | int | None, parse_sheet: Callable[[str], ParsedTable]
) -> ParsedTable:
    """The given sheet, or else the largest up to the first with numbers in more than a few rows."""
    if isinstance(sheet, int) and 0 <= sheet < len(book.sheets):
        sheet = book.sheets[sheet]
    if sheet is not None and sheet not in book.sheets:
        raise ValueError(f"There is no sheet {sheet!r}. Choose among {format_names(book.sheets)}.")
    tables, refusals = {}, []
    for name in book.sheets if sheet is None else [str(sheet)]:
        try:
            tables[name] = parse_sheet(name)
        except NoTableError:
            continue
        except limits.LimitError as error:
            refusals.append(f"Sheet {name!r}: {error}")
            continue
        except ValueError as error:
            raise SheetError(f"Sheet {name!r}: {error}", book.sheets) from error
        # A sheet of text alone may be a survey, or a description of the next sheet.
        frame = tables[name].frame
        has_numbers = (get_kind(cells) == "numbers" and cells.count() for _, cells in frame.items())
        if len(frame) > _MAX_COVER_SHEET_ROWS and any(has_numbers):
            break
    else:
        if refusals:
            raise SheetError(refusals[0], book.sheets)
    if not tables:
        subject = "No sheet has a" if sheet is None else f"Sheet {sheet!r} has no"
        raise NoTableError(f"{subject} table. Choose one with a row for each record.")
    long_sheets = [name for name in tables if len(tables[name].frame) > _MAX_COVER_SHEET_ROWS]
    name = max(long_sheets or tables, key=lambda name: tables[name].frame.size)
    table = tables[name]
    table.workbook, table.sheet = book, name
    if others := [other for other in book.sheets if other != name]:
        table.notes[:0] = [f"Read sheet {name!r}, not {format_names(others)}.", *refusals]
    return table


def read_parquet_table(content: bytes) -> pa.Table:
    """The content of a Parquet file, within the limits."""
    try:
        file = pq.ParquetFile(pa.BufferReader(content))
        limits.check_shape(file.metadata.num_rows, file.metadata.num_columns)
        # Repeated values are stored once, so only unpacking gives the real size.
        batches, size = [], 0
        for batch in file.iter_batches(_PARQUET_BATCH_ROWS):
            batches.append(batch)
            size += batch.nbytes
            limits.check_size("The part unpacked so far", size, limits.UNPACKED_BYTES)
        return pa.Table.from_batches(batches, file.schema_arrow)
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"The Parquet file is damaged ({error}). Save it again.") from error


def _parse_grid(
    read_grid: Callable[[], tuple[Grid, list[str]]],
    decimal: str | None,
    header: int | bool | None,
    keep_grid: bool,
) -> ParsedTable:
    """Totals are found among typed values but must not affect types, so they need two passes."""
    totals = np.array([], int)
    while True:
        grid, notes = read_grid()
        layout = find_table(grid, header, totals)
        skipped_lines = _list_skipped_lines(grid, layout.skipped)
        converter = ColumnConverter(grid, layout, decimal, keep_grid)
        frame = converter.convert_all()
        if totals.size or grid.names or not (totals := layout.rows[find_totals_rows(frame)]).size:
            break
        del frame, converter, grid
    for reason, lines in skipped_lines.groupby("reason", sort=False):
        if reason == BLANK:
            notes.append(f"Blank rows inside the table are skipped: {len(lines):,}.")
        else:
            location = grid.format_location(layout.skipped[str(reason)][0])
            more = f" and {len(lines) - 1:,} more" if len(lines) > 1 else ""
            notes.append(
                f"Left out {location}, {format_excerpt(lines.text.iloc[0])}{more}: {reason}."
            )
    notes += [*layout.notes, *converter.notes]
    kept_grid = grid if keep_grid else None
    return ParsedTable(frame, notes, skipped_lines, layout, kept_grid, converter.decimal_mark)


def _list_skipped_lines(grid: Grid, skipped: dict[str, np.ndarray]) -> pd.DataFrame:
    rows = np.concatenate([np.array([], int), *skipped.values()])
    reasons = np.repeat(np.array(list(skipped), object), [len(part) for part in skipped.values()])
    order = rows.argsort()
    texts: Any = []
    if rows.size:
        cells = (grid.get_cells(rows[order], j) for j in range(len(grid.columns)))
        joined = pc.binary_join_element_wise(*cells, " ")
        texts = pc.utf8_trim_whitespace(pc.replace_substring_regex(joined, " +", " ")).to_pandas()
    lines = rows[order] + grid.line_offset + 1
    return pd.DataFrame({"line": lines, "reason": reasons[order], "text": texts})
