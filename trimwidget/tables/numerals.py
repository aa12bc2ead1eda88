"""The numeric value of text cells, and what each spelling proves about the decimal mark."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._utils.typing import Array
from .grid import get_bytes, get_offsets, match_cells, trim

# Bit flags of a cell. A missing cell has none.
NUMBER, WORD = 1, 2
HAS_FRACTION = 4
IS_CODE = 8  # a leading zero or an international dialling prefix
PROVES = {".": 16, ",": 32}  # the cell is a number only with this decimal mark
AMBIGUOUS = {".": 64, ",": 128}  # such as 1.234: this mark may separate thousands

OTHER_MARK = {".": ",", ",": "."}
CURRENCY = "[$€£¥₹]"


def _vary_case(*words: str) -> set[str]:
    return {case(word) for word in words for case in (str.lower, str.upper, str.title)}


# These are missing among numbers, but among text they may be an answer, a sign or a symbol.
POSSIBLE_ANSWERS = {*"-–—", "--", "Na", "na", "Nan"} | _vary_case("none", "nil", "missing", "nd")
_MISSING = pa.array(
    [
        *("", "?", ".", "..", "...", "NaN", "<NA>", "\\N"),
        *("#N/A", "#NV", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!"),
        *_vary_case("na", "n/a", "n.a.", "nan", "null", "n.d."),
        *POSSIBLE_ANSWERS,
    ]
)
GROUP_SEPARATORS = " '’\u00a0\u202f\u2009"
# A necessary condition, which spares text columns the slower patterns.
_AFFIX = rf'(?:[-+−–()=".,%\s{GROUP_SEPARATORS}]|{CURRENCY})*'
_MAYBE_NUMBER = rf"^{_AFFIX}(\d[\d.,{GROUP_SEPARATORS}]*([eE][-+]?\d+)?|(?i:inf|infinity)){_AFFIX}$"
_DECORATIONS = (
    (r'^="(.*)"$|^\'(.*?)\'?$|^"(.*)"$', r"\1\2\3"),  # a spreadsheet's text markers
    (rf"[\s\pZ]*{CURRENCY}[\s\pZ]*", ""),
    (r"^[−–]", "-"),
    (r"^\(([\d.,]+)\)$|^([\d.,]+)-$", r"-\1\2"),  # accountants' negative numbers
    (r"(\d)[\s\pZ]*%$", r"\1e-2"),
)
_CODE = r"^(0\d+|\+\d{8,})$"
_PROBE_SIZE = 32


class Numerals(NamedTuple):
    values: Array  # NaN unless the cell is a number; an ambiguous mark is read as decimal
    flags: Array


def parse_numerals(cells: pa.Array, proven_mark: str | None = None) -> Numerals:
    """Read each cell alone, with whichever decimal mark makes it a number.

    If the column is known to have fractions with `proven_mark`, flags that agree may be omitted.
    """
    if (numerals := _parse_plain(cells, proven_mark)) is not None:
        return numerals
    cells = trim(cells)
    cells = pc.if_else(is_missing(cells), None, cells)
    if (numerals := _parse_plain(cells, proven_mark)) is not None:
        return numerals
    values = np.full(len(cells), np.nan)
    flags = np.asarray(cells.is_valid()) * np.uint8(WORD)
    if (is_candidate := match_cells(cells, _MAYBE_NUMBER)).any():
        cells = cells.filter(is_candidate)
        if (numerals := _parse_plain(cells)) is None:
            for pattern, replacement in _DECORATIONS:
                cells = pc.replace_substring_regex(cells, pattern, replacement)
            numerals = _parse_grouped(cells)
        values[is_candidate], flags[is_candidate] = numerals
    return Numerals(values, flags)


def is_missing(cells: pa.Array | pa.ChunkedArray) -> Array:
    return np.asarray(pc.is_in(cells, _MISSING))


def try_cast(cells: pa.Array | pa.ChunkedArray, target: pa.DataType) -> pa.Array | None:
    try:
        cells[:_PROBE_SIZE].cast(target)  # Arrow does not stop at the first invalid cell
        return cells.cast(target)
    except pa.ArrowInvalid:
        return None


def _parse_plain(cells: pa.Array, proven_mark: str | None = None) -> Numerals | None:
    """The fast path, for empty cells and numbers with one decimal mark and no decoration."""
    offsets, text = get_offsets(cells), get_bytes(cells)
    mark, lengths = "," if b"," in text else ".", np.diff(offsets)
    if mark == ",":
        if b"." in text:
            return None
        text = text.replace(b",", b".")
    is_filled = lengths > 0
    if cells.null_count:
        is_filled &= np.asarray(cells.is_valid())
    offsets = offsets - offsets[0]
    buffers = np.packbits(is_filled, bitorder="little"), offsets, text
    cells = pa.Array.from_buffers(pa.string(), len(cells), list(map(pa.py_buffer, buffers)))
    if (parsed := try_cast(cells, pa.float64())) is None:
        return None
    values = parsed.to_numpy(zero_copy_only=False)
    is_number, has_mark = ~np.isnan(values), np.zeros(len(cells), bool)
    flags = is_number * np.uint8(NUMBER)
    if mark == proven_mark:
        return Numerals(values, flags)
    codes = np.frombuffer(text or b" ", np.uint8)
    if b"." in text:
        if b"e" not in text and b"E" not in text:  # then a fraction implies a mark
            has_mark = is_number & (values != np.rint(values))
        has_mark[~has_mark] = pc.match_substring(cells.filter(~has_mark), ".").fill_null(False)
        magnitudes = np.abs(values)
        is_ambiguous = codes.take(offsets[1:] - 4, mode="clip") == ord(".")
        is_ambiguous &= (lengths > 4) & (magnitudes >= 1) & (magnitudes < 1000)
        flags |= (has_mark & ~is_ambiguous) * np.uint8(HAS_FRACTION | PROVES[mark])
        flags |= is_ambiguous * np.uint8(AMBIGUOUS[mark])
    first = codes.take(offsets[:-1], mode="clip")
    may_be_code = (
        is_number & ~has_mark & (lengths > 1) & ((first == ord("0")) | (first == ord("+")))
    )
    if may_be_code.any():
        flags[may_be_code] |= match_cells(cells.filter(may_be_code), _CODE) * np.uint8(IS_CODE)
    return Numerals(values, flags)


def _make_pattern(decimal: str) -> str:
    integer = rf"\d+|[1-9]\d{{0,2}}([{OTHER_MARK[decimal]}{GROUP_SEPARATORS}]\d{{3}})+"
    if decimal == ".":
        integer += r"|[1-9]\d?(,\d\d)+,\d{3}"  # lakhs and crores
    mantissa = rf"({integer})([{decimal}]\d*)?|[{decimal}]\d+"
    return rf"^[-+]?(({mantissa})([eE][-+]?\d+)?|(?i:inf|infinity))$"


def _parse_grouped(cells: pa.Array) -> Numerals:
    values, flags = np.full(len(cells), np.nan), np.full(len(cells), WORD, np.uint8)
    is_valid = {mark: match_cells(cells, _make_pattern(mark)) for mark in OTHER_MARK}
    has = {mark: np.asarray(pc.match_substring(cells, mark)) for mark in OTHER_MARK}
    for mark, other in OTHER_MARK.items():
        is_proof = is_valid[mark] & ~is_valid[other]
        is_ambiguous = is_valid[mark] & is_valid[other] & has[mark]
        is_read = is_proof | (is_valid[mark] & ~has[other])
        digits = pc.replace_substring_regex(
            cells.filter(is_read), f"[{other}{GROUP_SEPARATORS}]", ""
        )
        values[is_read] = pc.replace_substring(digits, mark, ".").cast(pa.float64())
        flags[is_read] = NUMBER
        flags[is_proof] |= PROVES[mark]
        flags[is_proof & has[mark]] |= HAS_FRACTION
        flags[is_ambiguous] |= AMBIGUOUS[mark]
    flags[match_cells(cells, _CODE)] |= IS_CODE
    return Numerals(values, flags)
