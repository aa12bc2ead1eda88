"""Tables out, as CSV or xlsx. Source cells are written as typed, and users' text stays text."""

import codecs
import datetime
import io
import math
import re
import warnings
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import xlsxwriter
from python_calamine import CellError

from .._utils.typing import Array
from ..preprocessing.columns import column_names, make_unique_names
from . import limits
from .grid import match_cells
from .numerals import CURRENCY, GROUP_SEPARATORS, OTHER_MARK, WORD, parse_numerals
from .provenance import Source
from .source_cells import SourceCells, SourceColumn

_MAX_SHEET_ROWS, _MAX_SHEET_COLUMNS, _MAX_CELL_LENGTH = 1_048_575, 16_384, 32_767
_MAX_SHEET_CELLS = 2 * limits.WORKBOOK_CELLS  # the workbook is built in memory
_MAX_SHEET_INTEGER = 10**15  # a spreadsheet keeps 15 digits
_MAX_FLOAT_DIGITS = 17
_CSV_BATCH_CELLS = 1 << 20
_FORMULA = r"^\s*[-+=@].|^[\t\r]"


class _Column(NamedTuple):
    name: str
    values: pd.Series
    source: SourceColumn | None


def encode_csv(frame: pd.DataFrame, source: Source | None = None) -> bytes:
    """CSV in the encoding, delimiter and decimal mark of `source`. UTF-8 gets a byte-order mark.

    Text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    cells = None if source is None else SourceCells(source)
    delimiter, decimal = (",", ".") if cells is None else (cells.delimiter, cells.decimal)
    columns = _flatten(frame, cells)
    is_sheet = cells is not None and cells.grid is not None and cells.grid.values is not None
    if is_sheet:  # its numbers were typed with no particular mark
        delimiter, decimal = ",", "."
    file = io.BytesIO()
    names = [_escape_formulas(pa.array([column.name], pa.string())) for column in columns]
    file.write(_join_lines(names, delimiter))
    batch_rows = 1 + _CSV_BATCH_CELLS // len(columns)
    for start in range(0, len(frame), batch_rows):
        rows = slice(start, start + batch_rows)
        file.write(_join_lines([_format_cells(c, rows, decimal) for c in columns], delimiter))
    encoding = codecs.lookup((source and source.options.get("encoding")) or "utf-8").name
    try:
        if encoding != "utf-8":
            return file.getvalue().decode().encode(encoding)
    except UnicodeEncodeError as error:
        character = error.object[error.start]
        warnings.warn(f"{encoding} lacks {character!r}, so the table is UTF-8.", stacklevel=2)
    return codecs.BOM_UTF8 + file.getvalue()


def encode_xlsx(frame: pd.DataFrame, source: Source | None = None) -> bytes:
    """A one-sheet workbook with no formulas and no links, built without temporary files."""
    width = frame.shape[1] + (frame.index.nlevels if _has_own_index(frame) else 0)
    for count, limit, unit in (
        (len(frame), _MAX_SHEET_ROWS, "rows"),
        (width, _MAX_SHEET_COLUMNS, "columns"),
        (len(frame) * width, _MAX_SHEET_CELLS, "cells"),
    ):
        if count > limit:
            raise ValueError(
                f"The table has {count:,} {unit}, and the limit for xlsx is {limit:,}. "
                "Save it as CSV."
            )
    cells = None if source is None else SourceCells(source)
    source_formats = None if cells is None else cells.read_number_formats()
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        sheet = book.add_worksheet(worksheet_class=_ExactWorksheet)
        sheet.freeze_panes(1, 0)
        styles: dict[str | None, Any] = {None: None, "General": None}
        for j, column in enumerate(_flatten(frame, cells)):
            name, name_format = _get_header_cell(column, cells, source_formats)
            sheet.write_cell(0, j, name, book.add_format({"bold": True, "num_format": name_format}))
            values, formats = _get_sheet_cells(column, cells, source_formats)
            has_dates = any(isinstance(value, datetime.date) for value in values[:100])
            sheet.set_column(j, j, min(max(18 if has_dates else 10, len(column.name) + 2), 40))
            for i, (value, number_format) in enumerate(zip(values, formats, strict=True), start=1):
                if value is None:
                    continue
                if (number_format := number_format or _get_default_format(value)) not in styles:
                    styles[number_format] = book.add_format({"num_format": number_format})
                if sheet.write_cell(i, j, value, styles[number_format]):
                    raise ValueError(
                        f"The text in data row {i:,} of {column.name!r} is longer than "
                        f"{_MAX_CELL_LENGTH:,} characters. Save the table as CSV."
                    )
    return file.getvalue()


ENCODERS = {"csv": encode_csv, "xlsx": encode_xlsx}  # by file suffix


def _has_own_index(frame: pd.DataFrame) -> bool:
    return frame.index.names != [None] or not frame.index.equals(pd.RangeIndex(len(frame)))


def _flatten(frame: pd.DataFrame, cells: SourceCells | None) -> list[_Column]:
    """The index's levels, unless it only counts the rows, and then the columns."""
    names, columns = column_names(frame), {}
    if _has_own_index(frame):
        level_names = ["index" if name is None else str(name) for name in frame.index.names]
        for level, name in enumerate(make_unique_names([*names, *level_names])[len(names) :]):
            columns[name] = pd.Series(frame.index.get_level_values(level))
    for name, (_, values) in zip(names, frame.items(), strict=True):
        is_sparse = isinstance(values.dtype, pd.SparseDtype)
        columns[name] = values.sparse.to_dense() if is_sparse else values
    if cells is None:
        return [_Column(name, values, None) for name, values in columns.items()]
    records = cells.match_records(frame.index, columns)
    sources = (cells.match_column(name, values, records) for name, values in columns.items())
    return [
        _Column(name if source is None else source.name, values, source)
        for (name, values), source in zip(columns.items(), sources, strict=True)
    ]


def _format_cells(column: _Column, rows: slice, decimal: str) -> pa.Array:
    """CSV cells, before quoting."""
    typed = None
    if column.source is not None:
        typed = _escape_formulas(pa.concat_arrays(column.source.text[rows].chunks))
        if column.source.is_unchanged[rows].all():
            return typed
    values = column.values.iloc[rows]
    is_numeric = values.dtype.kind in "biuf"
    if values.dtype == object:  # `astype` would decode bytes
        values = values.map(lambda cell: _format_object(cell, decimal), na_action="ignore")
    array = pa.array(
        values if is_numeric else values.astype(str).where(values.notna()), from_pandas=True
    )
    text = pa.concat_arrays(getattr(array, "chunks", [array])).cast(pa.string())
    if not is_numeric:
        text = _escape_formulas(text)
    elif decimal != ".":
        text = pc.replace_substring(text, ".", decimal)
    text = text.fill_null("")
    return (
        text if column.source is None else pc.if_else(column.source.is_unchanged[rows], typed, text)
    )


def _format_object(cell: object, decimal: str) -> str:
    return str(cell).replace(".", decimal) if isinstance(cell, float) else str(cell)


def _escape_formulas(text: pa.Array) -> pa.Array:
    is_formula = match_cells(text, _FORMULA).copy()
    if not is_formula.any():
        return text
    candidates = text.filter(is_formula)
    is_signed_number = match_cells(candidates, r"^ *[-+]") & (
        parse_numerals(candidates).flags != WORD
    )
    is_formula[is_formula] = ~is_signed_number
    return pc.if_else(is_formula, pc.utf8_replace_slice(text, 0, 0, "'"), text)


def _join_lines(columns: list[pa.Array], delimiter: str) -> pa.Buffer:
    # Any usual delimiter is quoted, as a spreadsheet may split at its locale's and find a formula.
    needs_quotes = f'["\r\n{delimiter}]|[,;\t]\\s*[-+=@]' + ("|^$|\t" if delimiter == " " else "")
    quoted = []
    for text in columns:
        if (is_quoted := match_cells(text, needs_quotes)).any():
            doubled = pc.replace_substring(text, '"', '""')
            text = pc.if_else(is_quoted, pc.binary_join_element_wise('"', doubled, '"', ""), text)
        quoted.append(text)
    lines = pc.binary_join_element_wise(pc.binary_join_element_wise(*quoted, delimiter), "\n", "")
    return pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "")[0].as_buffer()


def _get_sheet_cells(
    column: _Column, cells: SourceCells | None, source_formats: Array | None
) -> tuple[list[Any], list[str | None]]:
    """Each row's value, None for an empty cell, and its number format."""
    values = column.values.astype(object).where(column.values.notna(), None).tolist()
    formats: list[str | None] = [None] * len(values)
    source = column.source
    if source is None or cells is None or cells.grid is None:
        return values, formats
    unchanged = np.flatnonzero(source.is_unchanged).tolist()
    if cells.grid.values is not None:
        originals = cells.grid.values[source.position]
        for i, row in zip(unchanged, source.rows[unchanged].tolist(), strict=True):
            values[i] = None if originals[row] == "" else originals[row]
            formats[i] = None if source_formats is None else source_formats[row, source.position]
        return values, formats
    texts, pattern = source.text.to_pylist(), _compile_numeral_pattern(cells.decimal)
    is_word = parse_numerals(source.text.combine_chunks()).flags == WORD
    for i in unchanged:
        if type(values[i]) in (type(None), str) or (type(values[i]) is int and is_word[i]):
            values[i] = texts[i] or None
        elif type(values[i]) in (float, int) and (match := pattern.fullmatch(texts[i].strip())):
            if len(re.sub(r"\D", "", match[0]).strip("0")) > _MAX_FLOAT_DIGITS:
                values[i] = texts[i]
            else:
                formats[i] = _make_number_format(values[i], **match.groupdict(""))
    return values, formats


def _get_header_cell(
    column: _Column, cells: SourceCells | None, source_formats: Array | None
) -> tuple[object, str]:
    """A name and its number format. A sheet's name may be a number or a date."""
    if cells and cells.grid and cells.grid.values and column.source and len(cells.header_rows) == 1:
        assert source_formats is not None
        row, j = cells.header_rows[0], column.source.position
        name = cells.grid.values[j][row]
        return name, source_formats[row, j] or _get_default_format(name) or "General"
    return column.name, "General"


def _compile_numeral_pattern(decimal: str) -> re.Pattern[str]:
    group = rf"[{OTHER_MARK[decimal]}{GROUP_SEPARATORS}]\d{{3}}"
    return re.compile(
        rf"[-−(]?(?P<prefix>\+|{CURRENCY}\s?)?-?(?P<integer>\d+({group})*)"
        rf"([{decimal}](?P<fraction>\d+))?(?P<suffix>\s?(%|{CURRENCY}))?\)?"
    )


def _make_number_format(
    value: float, prefix: str, integer: str, fraction: str, suffix: str
) -> str | None:
    """The format that displays a number as it was typed, such as 1.10, 008.5, 12% or $1,200."""
    is_padded = fraction.endswith("0") or (integer.startswith("0") and len(integer) > 1)
    if integer.isdigit():
        if not (prefix or suffix or is_padded):
            return None
        digits = "0" * (len(integer) if integer.startswith("0") else 1)
    elif fraction or value == round(value):
        digits = "#,##0"
    else:  # the column's decimal mark is not the file's
        return None
    digits += f".{'0' * len(fraction)}" if fraction else ""
    prefix, suffix = (re.sub(r"[^%]+", r'"\g<0>"', affix) for affix in (prefix, suffix))
    return prefix + digits + suffix


def _get_default_format(value: object) -> str | None:
    if type(value) is float or not _is_sheet_time(value):
        return None
    if isinstance(value, datetime.date):
        has_time = isinstance(value, datetime.datetime) and value.time() != datetime.time()
        return "yyyy-mm-dd hh:mm:ss" if has_time else "yyyy-mm-dd"
    return "hh:mm:ss" if isinstance(value, datetime.time) else "[h]:mm:ss"


def _is_sheet_time(value: object) -> bool:
    """A sheet has no time zones, no negative durations and no dates before 1900."""
    if getattr(value, "tzinfo", None) is not None:
        return False
    if isinstance(value, datetime.date):
        return value.year >= 1900
    if isinstance(value, datetime.timedelta):
        return value >= datetime.timedelta(0)
    return isinstance(value, datetime.time)


def _is_sheet_number(value: object) -> bool:
    """Whether a sheet stores the value without losing a digit."""
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, int | Integral):
        return abs(int(value)) < _MAX_SHEET_INTEGER
    if isinstance(value, Decimal):
        return value.is_finite() and Decimal(f"{float(value):.15g}") == value
    return isinstance(value, Real) and math.isfinite(value)


class _ExactWorksheet(xlsxwriter.worksheet.Worksheet):
    """XlsxWriter rounds numbers to 16 digits, and can write an error only as a formula."""

    def write_cell(self, row: int, column: int, value: Any, style: Any) -> int:
        """Write a value in its own type, or as text if a sheet has none. Returns 0 on success."""
        if isinstance(value, bool | np.bool_):
            return int(self.write_boolean(row, column, bool(value), style))
        if _is_sheet_number(value):
            return int(self.write_number(row, column, float(value), style))
        if _is_sheet_time(value):
            return int(self.write_datetime(row, column, value, style))
        if isinstance(value, CellError):
            return int(self.write_formula(row, column, value.value, style, value.value))
        return int(self.write_string(row, column, str(value), style))

    def _xml_number_element(self, number: float, attributes: Any = ()) -> None:
        self._write_value(repr(number).removesuffix(".0"), attributes)

    def _xml_formula_element(self, formula: str, result: str, attributes: Any = ()) -> None:
        self._write_value(result, attributes)

    def _write_value(self, text: str, attributes: Any) -> None:
        pairs = "".join([f' {key}="{value}"' for key, value in attributes])
        self.fh.write(f"<c{pairs}><v>{text}</v></c>")
