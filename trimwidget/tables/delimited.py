"""Text files as grids: chardet names the encoding, and Arrow splits the cells."""

import codecs
import io
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import chardet
import numpy as np
import pyarrow as pa
import pyarrow.csv

from .._utils.typing import Array
from . import limits
from .arff import ARFF_HEADER, parse_arff
from .dialect import SPACE, detect_dialect, split_line
from .grid import Grid, get_bytes, get_offsets, is_filled, match_cells
from .numerals import WORD, parse_numerals

_HEAD_BYTES = 1 << 20
_MIN_BLOCK_BYTES = 1 << 18  # Arrow reads 32 blocks ahead
_MIN_BLOCK_LINES = 64
_DETECTED_BYTES = limits.UPLOAD_BYTES  # a later byte that does not decode raises an error
_CHUNK_ROWS = 1 << 15  # the unit of later work, which bounds its temporary memory
_MAX_SLICES = 256
_MIN_CONFIDENCE = 0.1
_LETTERS_ONLY = b" " * 64 + bytes(range(64, 256))  # a `bytes.translate` table


def detect_encoding(content: bytes, **options: Any) -> str | None:
    """The codec that chardet names, given its `options`; None for binary content."""
    # Johab has ";" among its second bytes, so a wrong guess of it would merge cells.
    options |= {"compat_names": False, "exclude_encodings": ["johab"]}
    options["max_bytes"] = _DETECTED_BYTES
    if (result := chardet.detect(content, **options))["confidence"] < _MIN_CONFIDENCE:
        # Numerals outweigh a table's few words in chardet's statistics, so pass the words alone.
        words = dict.fromkeys(content[:_DETECTED_BYTES].translate(_LETTERS_ONLY).split())
        text = b" ".join(word for word in words if not word.isascii())
        result = chardet.detect(text, encoding_era=chardet.EncodingEra.MODERN_WEB, **options)
    name = result["encoding"]
    return "utf-8" if name in ("ascii", "utf-8-sig") else name


def read_delimited(content: bytes, decimal: str | None, encoding: str) -> tuple[Grid, list[str]]:
    """The grid of a delimited or ARFF file, and notes on what is uncertain."""
    head = content[:_HEAD_BYTES].decode(encoding, "replace").removeprefix("\ufeff")
    if re.match(r'\s*(\{\s*"|\[\s*[\[{]|<(\?xml|!DOCTYPE|html))', head):
        raise ValueError("The file is JSON, XML or HTML, not a table. Save it as CSV or xlsx.")
    if header := ARFF_HEADER.match(head):
        return _read_arff(content, encoding, header[0]), []
    lines = head.replace("\0", "").replace("\r", "\n").split("\n")
    if len(content) > _HEAD_BYTES and len(lines) > 1:
        lines.pop()  # it may be cut short
    if not (lines := list(filter(str.strip, lines))):
        raise ValueError("The file is empty. Choose one that holds a table.")
    limits.check_shape(0, max(map(lines[-1].count, ",;\t")) // 4)
    (delimiter, width, _), notes = detect_dialect(lines, decimal)
    limits.check_shape(_count_lines(content) - 1, width)
    parse = partial(_parse, content, encoding, delimiter, line_length=max(map(len, lines)))
    del head, lines
    grid = parse(width, is_aligned=delimiter == SPACE)
    if delimiter == "\t" and (width := _find_aligned_width(grid)):
        grid = parse(width, is_aligned=True)
    if b'"' in content:
        _check_quotes(grid)
    return grid, notes


def _count_lines(content: bytes) -> int:
    """Several times faster than `bytes.count`."""
    codes, newline = np.frombuffer(content, np.uint8), "\n" if b"\n" in content else "\r"
    blocks = np.array_split(codes, 1 + len(codes) // _MIN_BLOCK_BYTES)
    return sum(int(np.count_nonzero(block == ord(newline))) for block in blocks)


def _read_arff(content: bytes, encoding: str, header: str) -> Grid:
    line_offset = header.count("\n")
    limits.check_shape(_count_lines(content) - line_offset, header.lower().count("@attribute"))
    data = content.decode(encoding).removeprefix("\ufeff")[len(header) :]
    names, levels, records, delimiter = parse_arff(header, data)
    grid = _parse(
        records.encode() or b"\n", "utf-8", delimiter, len(names), is_aligned=delimiter == SPACE
    )
    return replace(grid, names=names, levels=levels, line_offset=line_offset)


def _collapse_alignment(stream: pa.NativeFile, delimiter: str) -> pa.NativeFile:
    """Reduce each unquoted run of delimiters to one, and remove those at either end of a line."""
    source, output = io.BufferedReader(stream), pa.BufferOutputStream()
    while block := source.read(_MIN_BLOCK_BYTES) + source.readline():
        codes = np.frombuffer(b"\n" + block.removeprefix(codecs.BOM_UTF8) + b"\n", np.uint8).copy()
        is_gap = (codes == ord(delimiter)) | (codes == ord("\t"))
        is_gap &= ~np.logical_xor.accumulate(codes == ord('"'))
        codes[is_gap] = ord(delimiter)
        is_kept = ~(is_gap & np.roll(is_gap | (codes == ord("\n")) | (codes == ord("\r")), -1))
        codes, is_gap = codes[is_kept], is_gap[is_kept]
        follows_newline = np.roll((codes == ord("\n")) | (codes == ord("\r")), 1)
        output.write(codes[~(is_gap & follows_newline)][1:-1])
    return pa.BufferReader(output.getvalue())


def _find_aligned_width(grid: Grid) -> int:
    """The table's width if repeated tabs only align the cells, and otherwise 0."""
    assert grid.field_counts is not None
    if grid.field_counts.min() == grid.field_counts.max():
        return 0
    filled_counts, extents = np.zeros((2, len(grid.field_counts)), np.int16)
    for j, column in enumerate(grid.columns):
        filled_counts += (has_text := is_filled(column))
        extents[has_text] = j
    is_record = filled_counts > 1
    if not is_record.any() or np.ptp(filled_counts[is_record]) or not np.ptp(extents[is_record]):
        return 0
    return int(filled_counts.max())


def _parse(
    content: bytes,
    encoding: str,
    delimiter: str,
    width: int,
    *,
    line_length: int = 0,
    is_aligned: bool = False,
) -> Grid:
    """Split every line into text cells. Lines of another width are padded."""
    irregular_lines: dict[int, str] = {}

    def defer_line(row: pyarrow.csv.InvalidRow) -> str:
        irregular_lines[row.number - 1] = row.text
        return "skip"

    names = [str(j) for j in range(width)]
    stream = pa.transcoding_input_stream(pa.BufferReader(content), encoding, "utf-8")
    try:
        batches = pyarrow.csv.open_csv(
            _collapse_alignment(stream, delimiter) if is_aligned else stream,
            pyarrow.csv.ReadOptions(
                column_names=names,
                use_threads=False,  # with threads, irregular lines have no number
                block_size=max(_MIN_BLOCK_BYTES, width << 13, _MIN_BLOCK_LINES * line_length),
            ),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                escape_char="\\" if delimiter == SPACE and b'\\"' in content else False,
                newlines_in_values=b'"' in content,
                ignore_empty_lines=False,
                invalid_row_handler=defer_line,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
        columns = _collect_columns(batches, width)
    except (pa.ArrowInvalid, UnicodeError) as error:
        raise ValueError(
            f"The file cannot be split into cells ({error}). Check that every quotation mark is "
            "closed, that the encoding is right, and that no line is longer than 250 kB."
        ) from error
    pa.default_memory_pool().release_unused()
    field_counts = np.full(len(columns[0]) + len(irregular_lines), width, np.int16)
    if irregular_lines:
        rows = []
        for row, line in irregular_lines.items():
            if "\n" in line and line.count('"') % 2:
                raise _make_quote_error(f"line {row + 1:,}")
            rows.append(split_line(line, delimiter) if '"' in line else line.split(delimiter))
        positions = np.fromiter(irregular_lines, int)
        limits.check_shape(len(field_counts) - 1, max(map(len, rows)))
        field_counts[positions] = list(map(len, rows))
        columns += [pa.chunked_array([pa.repeat("", len(columns[0]))])] * (
            field_counts.max() - width
        )
        for j, column in enumerate(columns):
            cells = pa.array([row[j] if j < len(row) else "" for row in rows], pa.string())
            columns[j] = _insert_cells(column, positions, cells)
    return Grid(columns, delimiter, field_counts)


def _collect_columns(batches: Iterable[pa.RecordBatch], width: int) -> list[pa.ChunkedArray]:
    """Each column in one allocation, so that releasing it returns the memory to the system."""
    buffers = [(bytearray(4), bytearray()) for _ in range(width)]
    row_count = 0
    for batch in batches:
        row_count += len(batch)
        for (offsets, text), cells in zip(buffers, batch.columns, strict=True):
            offsets += (get_offsets(cells)[1:] + len(text)).data.cast("B")
            text += get_bytes(cells)
    starts = range(0, max(row_count, 1), _CHUNK_ROWS)
    arrays = (pa.StringArray.from_buffers(row_count, *map(pa.py_buffer, pair)) for pair in buffers)
    return [pa.chunked_array([array[i : i + _CHUNK_ROWS] for i in starts]) for array in arrays]


def _insert_cells(column: pa.ChunkedArray, positions: Array, cells: pa.Array) -> pa.ChunkedArray:
    """The column with `cells` inserted so that they have the ascending `positions`."""
    offsets = positions - np.arange(len(positions))
    starts, first_cells = np.unique(offsets, return_index=True)
    if len(starts) > _MAX_SLICES:
        order = np.insert(np.arange(len(column)), offsets, len(column) + np.arange(len(cells)))
        return pa.chunked_array([*column.chunks, cells]).take(order)
    chunks = column[: starts[0]].chunks  # slices copy nothing
    ends, last_cells = [*starts[1:], len(column)], [*first_cells[1:], len(cells)]
    for start, end, first, last in zip(starts, ends, first_cells, last_cells, strict=True):
        chunks += [cells[first:last], *column[start:end].chunks]
    return pa.chunked_array([chunk for chunk in chunks if len(chunk)], pa.string())


def _check_quotes(grid: Grid) -> None:
    """Raise a ValueError if a quoted cell spans lines that are records."""
    delimiter, is_multiline = grid.delimiter or "", np.zeros(len(grid.columns[0]), bool)
    for column in grid.columns:
        if any(b"\n" in text or b"\r" in text for text in map(get_bytes, column.chunks)):
            is_multiline |= match_cells(column, f"(?s)[\r\n].*[{delimiter}]|[{delimiter}].*[\r\n]")
    for row in np.flatnonzero(is_multiline).tolist():
        assert grid.field_counts is not None
        cells = grid.get_row(row)[: grid.field_counts[row]]
        lines = [line.split(delimiter) for line in delimiter.join(cells).splitlines()]
        if len(lines := [line for line in lines if len(line) == len(cells)]) > 1:
            flags = parse_numerals(pa.array(chain(*lines))).flags.reshape(len(lines), -1)
            if ((flags != WORD).sum(axis=0)[flags.any(axis=0)] > 1).any():
                raise _make_quote_error(grid.format_location(row))


def _make_quote_error(location: str) -> ValueError:
    return ValueError(
        f"A quotation mark near {location} is not closed on its line, so the following records "
        "would be read as one cell. Close it or remove it."
    )
