"""The delimiter of a text file: the one that gives regular rows of words, or the most numbers."""

import csv
import re
from collections import defaultdict
from itertools import filterfalse, islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from .._utils.typing import Array
from .numerals import NUMBER, parse_numerals

SPACE = " "  # stands for any run of spaces and tabs
NO_DELIMITER = "\x1f"
_DELIMITERS = ("\t", ";", "|", ",", SPACE)  # a tie goes to the earlier one
_LINE_WEIGHT_DECAY = 0.92  # per line from the end, so that no preamble outweighs the table
_MAX_SAMPLE_LINES, _MAX_SAMPLE_CHARACTERS = 60, 20_000


class Dialect(NamedTuple):
    delimiter: str
    width: int  # cells in a typical record
    score: float  # digits in number cells, or lines of this width, weighted by line


def detect_dialect(lines: list[str], decimal: str | None) -> tuple[Dialect, list[str]]:
    """The dialect of a file's leading non-blank `lines`, and a note if it is ambiguous."""
    wordy_lines = list(filterfalse(re.compile(r"\b\d").search, lines[:100]))

    def has_names(dialect: Dialect) -> bool:
        return any(
            len(split_line(line, dialect.delimiter)) == dialect.width for line in wordy_lines
        )

    if (text_dialect := _detect_text_dialect(lines)) and has_names(text_dialect):
        return text_dialect, []
    sample = _sample_lines(lines, r"\d")
    dialects = [
        _score_delimiter(sample, d) for d in _DELIMITERS[:-1] if any(d in line for line in sample)
    ]
    # A column of lists such as 1,2,3 may hold most digits, but no row of names fits its commas.
    named = [dialect for dialect in dialects if dialect.score and has_names(dialect)]
    best = max(named or dialects, key=lambda dialect: dialect.score, default=Dialect(",", 1, 0))
    spaced = _score_delimiter(sample, SPACE)
    # Between tabs, spaces belong to the cells, unless only they separate the numbers.
    if not named and spaced.score > best.score * (4 if best.delimiter == "\t" else 1):
        best = spaced
    single = _score_delimiter(sample, NO_DELIMITER)
    if single.score < best.score or best.width == 1 or not single.score:
        return (best if best.score or not single.score else single), []

    # Lines such as 1,5 or 1 200 are one number or two.
    is_number = parse_numerals(pa.array(lines[:1000])).flags & NUMBER
    is_tie = single.score == best.score
    if first := int(is_number.argmax()):
        is_single = len(split_line(lines[first - 1], best.delimiter)) != best.width
        note = "Lines such as 1,5 are read as one number. If they are two, name both columns."
        is_noted = is_single and best.width == 2
    else:
        has_leading_zero = any(re.search(r"[ ,]0\d", line) for line in sample)  # as in 1,06
        is_single = not is_tie or decimal == best.delimiter or has_leading_zero
        note = (
            "Lines such as 1,5 are read as two numbers. If they are one, choose the decimal comma."
        )
        is_noted = not is_single
    notes = [note] if is_noted and is_tie and best.delimiter == "," else []
    return (single if is_single else best), notes


def split_line(line: str, delimiter: str) -> list[str]:
    if delimiter == SPACE:
        line = " ".join(line.split())
    try:
        return next(csv.reader([line], delimiter=delimiter), [])
    except csv.Error as error:
        raise ValueError(f"The file is not a table ({error}). Check its quotes.") from error


def _sample_lines(lines: list[str], pattern: str) -> list[str]:
    """The last lines that contain `pattern`, since the table follows any titles and comments."""
    matches = filter(re.compile(pattern).search, reversed(lines))
    sample = list(islice(matches, _MAX_SAMPLE_LINES))[::-1] or lines
    count = _MAX_SAMPLE_CHARACTERS * len(sample) // sum(map(len, sample))
    return sample[-min(max(count, 5), _MAX_SAMPLE_LINES) :]


def _get_line_weights(line_count: int) -> Array:
    return _LINE_WEIGHT_DECAY ** np.arange(line_count)[::-1]


def _detect_text_dialect(lines: list[str]) -> Dialect | None:
    """The delimiter that splits the most lines into one width, if most cells then have letters."""
    sample = _sample_lines(lines, r"^[^#]")
    weights, best = _get_line_weights(len(sample)), Dialect(NO_DELIMITER, 1, 0.5)
    for delimiter in _DELIMITERS:
        widths = [len(split_line(line, delimiter)) for line in sample]
        fractions = np.bincount(widths, weights / weights.sum())
        width, fraction = int(fractions.argmax()), round(fractions.max(), 6)
        # Many phrases have the same number of words by chance.
        is_chance = delimiter == SPACE and (fraction <= 0.9 or width < 3)
        if width > 1 and fraction > best.score and not is_chance:
            best = Dialect(delimiter, width, fraction)
    cells = [cell for line in sample for cell in split_line(line, best.delimiter) if cell]
    word_count = sum(any(map(str.isalpha, cell)) for cell in cells)
    return best if best.width > 1 and 2 * word_count > len(cells) else None


def _score_delimiter(lines: list[str], delimiter: str) -> Dialect:
    rows = [split_line(line, delimiter) for line in lines]
    cells = [cell.strip() for row in rows for cell in row]
    is_number = (parse_numerals(pa.array(cells, pa.string())).flags & NUMBER) > 0
    row_ends = np.cumsum([len(row) for row in rows])[:-1]
    scores: dict[int, float] = defaultdict(float)
    weights = _get_line_weights(len(rows))
    for row, row_is_number, weight in zip(
        rows, np.split(is_number, row_ends), weights, strict=True
    ):
        numbers = [cell for cell, flag in zip(row, row_is_number, strict=True) if flag]
        words = [cell for cell, flag in zip(row, row_is_number, strict=True) if not flag]
        has_other_delimiter = re.search(r"[;|]|,\d|\d,", " ".join(words)) or any(
            cell.endswith(",") for cell in row
        )
        if delimiter == SPACE and (has_other_delimiter or row[:1] == ["#"]):
            continue
        if len(row) > 1 or delimiter == NO_DELIMITER:
            scores[len(row)] += weight * len(re.findall(r"\d", "".join(numbers)))
    width = max(scores, key=scores.__getitem__, default=1)
    return Dialect(delimiter, width, scores[width])
