"""The sheets of an xlsx or xls workbook as grids, through calamine."""

import io
import re
import string
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import Any
from xml.etree import ElementTree

import numpy as np
from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)
lazy from openpyxl import load_workbook
lazy from openpyxl.styles.numbers import BUILTIN_FORMATS

from .._utils.typing import Array
from . import limits
from .grid import Grid, format_cells

_FILLED_CELL = re.compile(rb""" r=["']([A-Z]+)(\d+)["'][^>/]*><[^/]""")
_SHARED_STRING_START = re.compile(rb"<(?:\w+:)?si[ />]")
_SHARED_STRING_CELL = re.compile(rb""" t=["']s["'][^>]*>\s*<(?:\w+:)?v>(\d+)""")
_BLOCK_BYTES, _BLOCK_OVERLAP = 1 << 22, 256


class Workbook:
    """An open workbook. `sheets` names its worksheets, hidden ones last."""

    def __init__(self, content: bytes) -> None:
        self._content, self._archive = content, None
        with _translate_errors():
            if content.startswith(b"PK"):
                self._archive = zipfile.ZipFile(io.BytesIO(content))
                size = sum(member.file_size for member in self._archive.infolist())
                limits.check_size("The unpacked workbook", size, limits.UNPACKED_BYTES)
                self._members = _find_sheet_members(self._archive)
            self._book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = [s for s in self._book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        sheets.sort(key=lambda sheet: sheet.visible != SheetVisibleEnum.Visible)
        self.sheets = [sheet.name for sheet in sheets]

    def read_grid(self, sheet: str) -> Grid:
        with _translate_errors():
            if self._archive is not None:
                _check_sheet_size(self._archive, self._members[sheet])
            cells = self._book.get_sheet_by_name(sheet, load_merged_cells=False)
            rows = cells.to_python(skip_empty_area=False, preserve_errors=True)
        values = list(zip(*rows, strict=True))
        return Grid(list(map(format_cells, values)), values=values)

    def read_number_formats(self, sheet: str, shape: tuple[int, int]) -> Array:
        """Each cell's number format, or None. calamine does not report them, so xls has none."""
        formats = np.full(shape, None, object)
        if self._archive is None:
            return formats
        # openpyxl's reader rejects Strict Open XML, and styles that calamine accepts.
        codes, row, column = _read_style_formats(self._archive), 0, 0
        with _translate_errors(), self._archive.open(self._members[sheet]) as file:
            for _, element in ElementTree.iterparse(file):
                if not element.tag.endswith("}row"):
                    continue
                row, column = int(element.get("r", row + 1)), 0
                for cell in element:
                    letters = cell.get("r", "").rstrip(string.digits).encode()
                    column = _parse_column_letters(letters) or column + 1
                    if row <= shape[0] and column <= shape[1]:
                        formats[row - 1, column - 1] = codes.get(cell.get("s", "0"))
                element.clear()
        return formats

    def stream_sheet(self, sheet: str) -> Any:
        """An openpyxl worksheet, which parses only the rows that are requested."""
        return load_workbook(io.BytesIO(self._content), read_only=True, data_only=True)[sheet]


@contextmanager
def _translate_errors() -> Iterator[None]:
    expected = (zipfile.BadZipFile, zlib.error, KeyError, ElementTree.ParseError, CalamineError)
    try:
        yield
    except BaseException as error:
        # A Rust panic derives from BaseException, and its class cannot be imported.
        if not isinstance(error, expected) and type(error).__name__ != "PanicException":
            raise
        raise ValueError(
            f"The workbook is damaged, has a password, or is not an Excel file ({error}). "
            "Save it again as xlsx."
        ) from error


def _find_sheet_members(archive: zipfile.ZipFile) -> dict[str, str]:
    """The archive member of each sheet, by name."""
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    relationships = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    members = {
        r.get("Id"): str(PurePosixPath("/xl", r.attrib["Target"]))[1:] for r in relationships
    }
    return {
        sheet.attrib["name"]: members[value]
        for sheet in sheets
        for key, value in sheet.attrib.items()
        if key.endswith("}id") and value in members
    }


def _read_style_formats(archive: zipfile.ZipFile) -> dict[str, str | None]:
    """The number format of each cell style, by the value of a cell's `s` attribute."""
    styles = ElementTree.fromstring(_read_optional_member(archive, "xl/styles.xml") or b"<none/>")
    codes = {str(key): code for key, code in BUILTIN_FORMATS.items()} | {
        element.get("numFmtId"): element.get("formatCode")
        for element in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    cell_styles = styles.iterfind("{*}cellXfs/{*}xf")
    return {str(i): codes.get(style.get("numFmtId")) for i, style in enumerate(cell_styles)}


def _read_optional_member(archive: zipfile.ZipFile, name: str) -> bytes:
    return b"".join(archive.read(n) for n in archive.namelist() if n.lower() == name)


def _check_sheet_size(archive: zipfile.ZipFile, member: str) -> None:
    """calamine allocates a sheet's whole rectangle, and copies a shared string into each cell."""
    strings = _read_optional_member(archive, "xl/sharedstrings.xml")
    starts = np.fromiter((match.start() for match in _SHARED_STRING_START.finditer(strings)), int)
    string_sizes = np.diff(starts, append=len(strings))
    row_count = column_count = text_size = 0
    with archive.open(member) as file:
        overlap = b""
        while block := file.read(_BLOCK_BYTES):
            xml, overlap = overlap + block, block[-_BLOCK_OVERLAP:]
            if references := _FILLED_CELL.findall(xml):
                letters, numbers = map(set, zip(*references, strict=True))
                row_count = max(row_count, *map(int, numbers))
                column_count = max(column_count, *map(_parse_column_letters, letters))
            if string_sizes.size:
                indices = np.array(list(map(int, _SHARED_STRING_CELL.findall(xml))), int)
                text_size += int(string_sizes.take(indices, mode="clip").sum())
            limits.check_shape(row_count, column_count, limits.WORKBOOK_CELLS)
            limits.check_size("The sheet's text so far", text_size, limits.UNPACKED_BYTES)


def _parse_column_letters(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**power for power, letter in enumerate(reversed(letters)))
