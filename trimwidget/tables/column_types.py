"""Typed columns from a grid's records. Every cell counts, and no type is chosen from a sample."""

import re
import string
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .._utils.text import format_names
from .._utils.typing import Array
from .grid import Grid, format_excerpt, get_bytes, get_first_bytes, match_cells, select_rows, trim
from .layout import Layout
from .numerals import (
    AMBIGUOUS,
    CURRENCY,
    HAS_FRACTION,
    IS_CODE,
    NUMBER,
    OTHER_MARK,
    POSSIBLE_ANSWERS,
    PROVES,
    WORD,
    is_missing,
    parse_numerals,
    try_cast,
)

_MAX_EXACT_INTEGER = 2**53
_PROBE_ROWS = 1_000
_MAX_SCALE_STEPS, _MAX_ANCHORS = 10, 3  # as from −5 to +5, with its ends and its middle labelled
# One integer and a word, which it does not touch, as 2A does.
_ANCHOR = re.compile(r"(?=.*[^\W\d]{2})\D*?(?<![\w<>≤≥+−-])([-+−]?\d{1,2})\b\D*")
_OFF_SCALE = re.compile(r"(?i)\b(applicable|apply|know|refused?|answer|missing|than|n/a)\b")
_MAY_START_NUMBER = ~np.isin(np.arange(256), [0, *string.ascii_letters.encode()])


class DecimalMarkError(ValueError):
    """The cells do not determine the decimal mark, so `decimal` must be given."""


@dataclass
class ColumnConverter:
    """Converts a grid's columns, and releases the text of each unless `keep_grid` is true."""

    grid: Grid
    layout: Layout
    decimal: str | None
    keep_grid: bool
    notes: list[str] = field(default_factory=list)
    proven_marks: set[str] = field(default_factory=set)  # by any column
    # Columns that are read as decimals without proof: the mark, a cell, whether integers occur.
    _unproven: list[tuple[str, str, bool]] = field(default_factory=list)
    _currency_marks: dict[int, str] = field(default_factory=dict)

    def convert_all(self) -> pd.DataFrame:
        self._currency_marks = self._find_currency_marks()
        series = {}
        for name, j in zip(self.layout.names, self.layout.columns, strict=True):
            cells = select_rows(self.grid.columns[j], self.layout.rows)
            if not self.keep_grid:
                self.grid.columns[j] = None
            series[name] = self._convert_column(name, cells, j)
            del cells
            pa.default_memory_pool().release_unused()
        self._check_unproven_marks()
        return pd.DataFrame(series, copy=False)

    @property
    def decimal_mark(self) -> str:
        """The file's decimal mark, once all columns are converted."""
        return self.decimal or ("," if self.proven_marks == {","} else ".")

    def _convert_column(self, name: str, cells: pa.ChunkedArray, j: int) -> pd.Series:
        levels = self.layout.levels.get(j)
        if levels and not _are_distinct_values(levels):
            return _convert_levels(cells, levels)
        column = self._convert_numbers(name, self._replace_anchors(name, cells), j)
        if column is None:
            column = self._convert_text(name, cells)
        return column if levels is None else column.astype("category")

    def _find_currency_marks(self) -> dict[int, str]:
        """The decimal mark of each column whose currency has an amount such as $1,234.50."""
        signs, marks = {}, defaultdict(set)
        for j in self.layout.columns:
            cells = select_rows(self.grid.columns[j], self.layout.rows[:_PROBE_ROWS])
            if sign := re.search(CURRENCY, get_bytes(cells.combine_chunks()).decode()):
                signs[j], cells = sign[0], select_rows(self.grid.columns[j], self.layout.rows)
                for mark, other in OTHER_MARK.items():
                    proof = rf"^\PL*\d[{other}]\d{{3}}([{other}]\d{{3}}|[{mark}]\d)\PL*$"
                    if match_cells(cells, proof).any():
                        marks[sign[0]].add(mark)
        return {j: min(marks[sign]) for j, sign in signs.items() if len(marks[sign]) == 1}

    def _replace_anchors(self, name: str, cells: pa.ChunkedArray) -> pa.ChunkedArray:
        """The cells, with a number for each labelled scale point such as "Superb +5"."""
        probe = cells[:_PROBE_ROWS].unique()
        if len(probe) > 2 * _MAX_SCALE_STEPS or not match_cells(probe, r"\d|^$").any():
            return cells
        if not any(re.search(rb"[A-\xff]", get_bytes(chunk)) for chunk in cells.chunks):  # no word
            return cells
        if not (anchors := _find_anchors(cells.unique())):
            return cells
        text, number = next(iter(anchors.items()))
        self.notes.append(f"Labelled scale points are numbers: {text!r} in {name!r} is {number}.")
        indices = pc.index_in(cells, pa.array(anchors.keys(), pa.string()))
        return pc.coalesce(pc.take(list(map(str, anchors.values())), indices), cells)

    def _convert_text(self, name: str, cells: pa.ChunkedArray) -> pd.Series:
        """Booleans, ISO dates, or else the trimmed text."""
        text = pa.chunked_array(map(_trim_to_nullable, cells.chunks), pa.large_string())
        missing = is_missing(text.fill_null(""))
        if missing.all():
            return pd.Series(np.full(len(text), np.nan))
        first = text[int(missing.argmin())].as_py()
        if re.fullmatch(r"(?i)true|false|\d{4}-\d\d-\d\d.*", first):
            target = pa.timestamp("us") if first[0].isdigit() else pa.bool_()
            if (typed := try_cast(pc.if_else(missing, None, text), target)) is not None:
                return typed.to_pandas(
                    types_mapper={pa.bool_(): pd.BooleanDtype()}.get if missing.any() else None
                )
        markers = set(text.filter(missing).drop_null().unique().to_pylist()) - POSSIBLE_ANSWERS
        if "NA" in markers:  # Namibia or North America, if the others are abbreviations too
            others = text.filter(~missing)
            if match_cells(others, "^[A-Z]{2,5}$").all() and not match_cells(others, "^YES$").any():
                markers.remove("NA")
        if markers:
            self.notes.append(f"In {name!r}, {format_names(sorted(markers))} counts as missing.")
            text = pc.if_else(pc.is_in(text, pa.array(markers, text.type)), None, text)
        return text.to_pandas()

    def _convert_numbers(self, name: str, cells: pa.ChunkedArray, j: int) -> pd.Series | None:
        """The numeric view of a column, or None if it holds text or codes."""
        if (parsed := self._parse(cells, j)) is None:
            return None
        values, flags = parsed
        summary = int(np.bitwise_or.reduce(flags))
        if np.count_nonzero(flags & NUMBER) <= np.count_nonzero(flags & WORD):
            return None
        has_fractions = summary & (HAS_FRACTION | sum(AMBIGUOUS.values()))
        if (summary & IS_CODE and not has_fractions) or _mixes_currencies(cells):
            return None
        has_fractions = self._apply_decimal_mark(name, cells, j, values, flags, summary)
        is_number, word_rows = (flags & NUMBER) > 0, np.flatnonzero(flags & WORD)
        if has_fractions or np.isinf(values).any() or (np.floor(values) < values).any():
            series = pd.Series(values, copy=False)
        elif (series := _convert_integers(cells, values, is_number)) is None:
            return None
        if word_rows.size:
            series = series.astype(object)
            series.iloc[word_rows] = trim(select_rows(cells, word_rows)).to_pylist()
            self.notes.append(
                f"{name!r} has cells that are not numbers and count as missing: "
                f"{word_rows.size:,}, the first being {self._format_cell(cells, word_rows[0])}."
            )
        return series

    def _parse(self, cells: pa.ChunkedArray, j: int) -> tuple[Array, Array] | None:
        """Values and flags, or None if no cell is a number or half of them are words."""
        if not any(_MAY_START_NUMBER[get_first_bytes(chunk)].any() for chunk in cells.chunks):
            return None
        values, flags = np.empty(len(cells)), np.empty(len(cells), np.uint8)
        start = word_count = 0
        proven_mark = None
        for chunk in filter(len, cells.chunks):
            part = slice(start, start := start + len(chunk))
            values[part], flags[part] = parse_numerals(chunk, proven_mark)
            for mark in self.decimal or OTHER_MARK:
                proof = HAS_FRACTION | PROVES[mark]
                if proven_mark is None and (flags[part] & proof == proof).any():
                    proven_mark = mark
            word_count += int(np.count_nonzero(flags[part] & WORD))
            if 2 * word_count >= len(cells):
                return None
        if self.grid.values is not None:  # a sheet's number cells are never reinterpreted
            is_native = np.array([type(cell) in (float, int) for cell in self.grid.values[j]])
            flags[is_native[self.layout.rows]] = NUMBER
        return values, flags

    def _apply_decimal_mark(
        self, name: str, cells: pa.ChunkedArray, j: int, values: Array, flags: Array, summary: int
    ) -> bool:
        """Correct `values` and `flags` for the column's mark. Returns whether it has fractions."""

        def format_first(flag: int) -> str:
            return self._format_cell(cells, int(((flags & flag) > 0).argmax()))

        proven = [mark for mark in OTHER_MARK if summary & PROVES[mark]]
        ambiguous = [mark for mark in OTHER_MARK if summary & AMBIGUOUS[mark]]
        if self.decimal is None and len(proven) == 2:
            raise DecimalMarkError(
                f"{name!r} mixes decimal points and decimal commas: {format_first(PROVES['.'])}, "
                f"but {format_first(PROVES[','])}. Write them all one way."
            )
        mark = self.decimal or next(iter(proven), self._currency_marks.get(j))
        if mark is None:
            for candidate in ambiguous:
                location = f"In {name!r}, {format_first(AMBIGUOUS[candidate])}"
                if len(ambiguous) == 2:
                    raise _make_ambiguity_error(location)
                has_integers = bool((np.abs(values[flags == NUMBER]) >= 10).any())
                self._unproven.append((candidate, location, has_integers))
            return bool(ambiguous)
        self.proven_marks.add(mark)
        other = OTHER_MARK[mark]
        if other in ambiguous:
            is_grouped = (flags & AMBIGUOUS[other]) > 0
            # Either of 5,2 and 5.101 may be a typing error. Only a cell such as 1.234,5 or
            # 1.234.567 proves that the other mark separates thousands.
            proofs = select_rows(cells, np.flatnonzero(flags & PROVES[mark]))
            is_known = mark in (self.decimal, self._currency_marks.get(j))
            if not is_known and not match_cells(proofs, f"[{other}]").any():
                raise _make_ambiguity_error(f"In {name!r}, {format_first(AMBIGUOUS[other])}")
            values[is_grouped] = np.round(values[is_grouped] * 1000, 6)
        if other in proven:
            is_invalid = (flags & PROVES[other]) > 0
            values[is_invalid], flags[is_invalid] = np.nan, WORD
        return bool(summary & (HAS_FRACTION | AMBIGUOUS[mark]))

    def _check_unproven_marks(self) -> None:
        """Raise a ValueError unless the rest of the file agrees that those marks are decimal."""
        delimiter = self.grid.delimiter
        for mark, location, has_integers in self._unproven:
            if mark == "." and delimiter == ",":
                continue
            if self.proven_marks:
                is_decimal = self.proven_marks == {mark}
            else:
                is_decimal = mark == "." and delimiter != ";" and not has_integers
            if not is_decimal:
                raise _make_ambiguity_error(location)

    def _format_cell(self, cells: pa.ChunkedArray, position: int) -> str:
        location = self.grid.format_location(self.layout.rows[position])
        return f"{format_excerpt(cells[position].as_py().strip())} in {location}"


def _make_ambiguity_error(location: str) -> DecimalMarkError:
    return DecimalMarkError(
        f"{location} may have a decimal mark or a thousands separator. Choose the decimal mark in "
        'the Data tab, or pass decimal="." or decimal="," to read_table.'
    )


def _mixes_currencies(cells: pa.ChunkedArray) -> bool:
    if all(get_bytes(chunk).isascii() for chunk in cells.chunks):  # ASCII has one currency sign
        return False
    signs = pc.struct_field(pc.extract_regex(cells, f"(?P<sign>{CURRENCY})"), "sign")
    return len(signs.drop_null().unique()) > 1


def _convert_integers(cells: pa.ChunkedArray, values: Array, is_number: Array) -> pd.Series | None:
    """Exact integers, or None for keys that overflow 64 bits."""
    values[~is_number] = 0.0
    if max(values.max(), -values.min()) < _MAX_EXACT_INTEGER:
        integers = values.view(np.int64)
        np.copyto(integers, values, casting="unsafe")
    else:
        digits = trim(cells.filter(is_number))
        if not match_cells(digits, r"^-?\d+$").all():  # such as 1e20
            return pd.Series(np.where(is_number, values, np.nan))
        if (exact := try_cast(digits, pa.int64())) is None:
            return None
        integers = np.zeros(len(values), np.int64)
        integers[is_number] = exact
    if is_number.all():
        return pd.Series(integers, copy=False)
    return pd.Series(pd.arrays.IntegerArray(integers, ~is_number))


def _find_anchors(distinct_cells: pa.Array) -> dict[str, int]:
    """The number in each labelled point, if all the other cells are integers of a short scale."""
    values, flags = parse_numerals(distinct_cells)
    numbers, anchors = set(values[(flags & NUMBER) > 0]), {}
    if not numbers or any(number % 1 for number in numbers):
        return {}
    for text in distinct_cells.filter(flags == WORD).to_pylist():
        if (match := _ANCHOR.fullmatch(text)) and not _OFF_SCALE.search(text):
            anchors[text] = int(match[1].replace("−", "-"))
    points = numbers | set(anchors.values())
    is_scale = len(points) == len(numbers) + len(anchors) and len(anchors) <= _MAX_ANCHORS
    return anchors if is_scale and max(points) - min(points) <= _MAX_SCALE_STEPS else {}


def _are_distinct_values(levels: Sequence[str]) -> bool:
    """Whether declared levels are Booleans or numbers that stay distinct, unlike 1.1 and 1.10."""
    is_value = re.compile(r"(?i)true|false|-?\d*\.?\d+").fullmatch
    values = {text.lower() if text.isalpha() else float(text) for text in filter(is_value, levels)}
    return len(values) == len(levels)


def _convert_levels(cells: pa.ChunkedArray, levels: Sequence[str]) -> pd.Series:
    """Categories in their declared order, followed by any that the declaration omits."""
    text = trim(cells).to_pandas()
    text = text.mask(text.isin(["", "?"]))
    return text.astype(pd.CategoricalDtype(list(dict.fromkeys([*levels, *text.dropna().unique()]))))


def _trim_to_nullable(cells: pa.Array) -> pa.Array:
    """Trimmed cells, with null for an empty one, in the type that pandas uses without a copy."""
    cells = trim(cells).cast(pa.large_string())
    is_empty = pc.equal(cells, "")
    return pc.if_else(is_empty, None, cells) if is_empty.true_count else cells
