"""Any generated table, read and then saved, keeps every record and cell."""

import codecs
import csv
import datetime
import io

import numpy as np
import openpyxl
import pytest

from trimwidget.tables import labelled, prepare
from trimwidget.tables.provenance import get_origin
from trimwidget.tables.reading import read_content
from trimwidget.tables.writing import encode_csv, encode_xlsx

DIALECTS = [(",", "."), (";", ","), (";", "."), ("\t", "."), ("\t", ","), ("|", "."), (",", ",")]
WORDS = [
    "Ann",
    "Zoë",
    "SD",
    "Total",
    "Max",
    "#7",
    "a, b; c",
    'say "hi"',
    "two\nlines",
    " x ",
    "NA",
    "",
]
NON_NUMERIC_CELLS = ["", "n/a", "?", "<0.5", "lost"]


def make_records(random, make_columns):
    """A header and records with two incomplete measurements and other columns of random kinds."""
    row_count = int(random.integers(12, 150))
    measurement, *others = make_columns
    kinds = [measurement, measurement, *random.choice(others, random.integers(5))]
    random.shuffle(kinds)
    columns = [[make_cell(i) for i in range(row_count)] for make_cell in kinds]
    for column, kind in zip(columns, kinds, strict=True):
        for i in random.integers(row_count, size=2 * (kind is measurement)):
            column[i] = str(random.choice(NON_NUMERIC_CELLS))
    records = [
        list(row) for row in zip(*columns, strict=True) if any(map(str.strip, map(str, row)))
    ]
    return [[f"größe {'abcdefg'[j]}" for j in range(len(kinds))], *records]


def save_labelled(content, encode):
    frame = read_content(content, "table")
    prepared = prepare(frame)
    row_count = len(prepared.rows)
    table = labelled(prepared, np.zeros(row_count, int), np.ones((row_count, 1)))
    return encode(table, get_origin(frame))


@pytest.mark.parametrize("seed", range(70))
def test_delimited_text(seed):
    random = np.random.default_rng(seed)
    delimiter, decimal = DIALECTS[seed % len(DIALECTS)]
    rows = make_records(
        random,
        [
            lambda i: f"{random.normal(5, 9):.{random.choice([1, 2, 4])}f}".replace(".", decimal),
            lambda i: f"{i:04d}",
            lambda i: str(10**18 + 7 * i) + "0" * (i == 9),
            lambda i: f"+4420{random.integers(10**7, 10**8)}",
            lambda i: f"{i // 12}.{i % 12 + 1}",
            lambda i: f"{random.random():.1%}".replace(".", decimal),
            lambda i: f"2024-01-{i % 28 + 1:02d}",
            lambda i: str(random.choice(WORDS)),
        ],
    )
    quoting, newline = (
        random.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        random.choice(["\n", "\r\n"]),
    )
    file = io.StringIO(newline="")
    file.write(random.choice(["", f"A title{newline}{newline}"]))
    csv.writer(
        file, delimiter=delimiter, quoting=int(quoting), lineterminator=str(newline)
    ).writerows(rows)
    content = file.getvalue().encode(
        encoding := random.choice(["utf-8", "utf-8-sig", "cp1252", "utf-16"])
    )
    saved = save_labelled(content, encode_csv).removeprefix(codecs.BOM_UTF8).decode(encoding)
    saved_rows = csv.reader(io.StringIO(saved, newline=""), delimiter=delimiter)
    assert [row[:-4] for row in saved_rows] == rows


@pytest.mark.parametrize("seed", range(15))
def test_workbook(seed):
    def read_cells(content):
        rows = openpyxl.load_workbook(io.BytesIO(content)).active.iter_rows()
        return [
            [(c.value, c.data_type, c.number_format) if c.value is not None else None for c in row]
            for row in rows
        ]

    random = np.random.default_rng(seed)
    rows = make_records(
        random,
        [
            lambda i: random.normal(5, 9),
            lambda i: f"{i:04d}",
            lambda i: i % 3 == 0,
            lambda i: datetime.datetime(2024, 1, i % 28 + 1, i % 24),
            lambda i: datetime.time(8, i % 60),
            lambda i: datetime.timedelta(hours=i),
            lambda i: str(random.choice([*WORDS, "#N/A"])),
        ],
    )
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append([None if cell == "" else cell for cell in row])
    for row in book.active.iter_rows():
        for cell in row:
            if isinstance(cell.value, float):
                cell.number_format = str(random.choice(["General", "0.00%", '#,##0.0 "kg"']))
    book.save(file := io.BytesIO())
    saved = read_cells(save_labelled(file.getvalue(), encode_xlsx))
    assert [row[:-4] for row in saved] == read_cells(file.getvalue())
