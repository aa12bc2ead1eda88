"""Generated files of each kind in cases/, in other languages, sizes, widths and dialects."""

import csv
import io
from dataclasses import dataclass
from itertools import product

import numpy as np
import openpyxl
import pytest

import trimwidget as tw


@dataclass(frozen=True)
class Locale:
    delimiter: str
    decimal: str
    encoding: str
    row_count: int
    names: tuple[str, ...]  # of the label column, and then of the measurements
    prefix: str  # of a label
    word: str  # in place of a measurement
    title: str
    total: str


LOCALES = {
    "de": Locale(
        ";",
        ",",
        "cp1252",
        23,
        ("Probe", "Länge", "Maß", "Höhe"),
        "P-",
        "fehlt",
        "Meßreihe",
        "Summe",
    ),
    "fi": Locale(
        "\t", ",", "utf-16", 61, ("näyte", "pituus"), "N", "ei mitattu", "Mittaus", "Yhteensä"
    ),
    "ru": Locale(
        ";", ",", "cp1251", 37, ("проба", "длина", "масса тела"), "обр", "нет", "Отчёт", "Итого"
    ),
    "ja": Locale(
        ",", ".", "utf-8-sig", 130, ("試料", *"長重幅高深温圧"), "試", "不明", "測定結果", "合計"
    ),
    "hi": Locale(
        "|", ".", "utf-8", 48, ("नमूना", "लंबाई", "भार"), "नमूना ", "(अज्ञात)", "रिपोर्ट", "कुल"
    ),
}
KINDS = {}


def register(edit):
    """`edit` changes the rows, and may return the lines to write above and below them."""
    KINDS[edit.__name__] = edit
    return edit


def insert_column(rows, position, name, make_cell):
    for i, row in enumerate(rows):
        row.insert(position, make_cell(i) if i else name)


def format_aggregate(rows, locale, aggregate):
    values = [[float(cell.replace(",", ".")) for cell in row[1:]] for row in rows[1:]]
    return [f"{value:.2f}".replace(".", locale.decimal) for value in aggregate(values, axis=0)]


@register
def put_words_in_first_rows(rows, locale):
    for row in rows[1:4]:
        row[1:] = [locale.word] * len(row[1:])
    rows[4][1] = "<0" + locale.decimal + "5"


@register
def put_words_in_one_row(rows, locale):
    rows[9][1:] = [f"{locale.word} {name}" for name in locale.names[1:]]


@register
def clear_first_and_last_rows(rows, locale):
    for row in (rows[1], *rows[-3:]):
        row[1:] = [""] * len(row[1:])
    rows[-1][0] = "#" + locale.prefix


@register
def prefix_labels_with_hashes(rows, locale):
    for row in rows[::3]:
        row[0] = "# " + row[0]
    rows[3][1], rows[6][1:] = locale.word, [""] * len(rows[6][1:])


@register
def name_last_rows_like_totals(rows, locale):
    rows[-3][0], rows[-2][0], rows[-1][0] = "Max", "Mean", locale.total


@register
def add_totals(rows, locale):
    return [], [[locale.total, *format_aggregate(rows, locale, np.sum)]]


@register
def add_statistics_and_footnote(rows, locale):
    aggregates = {"Mean": np.mean, "SD": np.std, "Min": np.min, "Max": np.max}
    below = [[name, *format_aggregate(rows, locale, f)] for name, f in aggregates.items()]
    return [], [*below, [], [f"{locale.title}: 2024"]]


@register
def add_long_preamble(rows, locale):
    return [[f"{locale.title} {i}: {i * 37}"] for i in range(450)], []


@register
def add_long_comment_block(rows, locale):
    return [[f"# {locale.title} {i} {i}.5"] for i in range(700)], []


@register
def use_numbers_as_names(rows, locale):
    rows[0][1:] = [str(1100 - 15 * j) for j in range(len(rows[0]) - 1)]


@register
def add_codes(rows, locale):
    insert_column(rows, 0, "a", lambda i: f"{i * 7 % 90:03d}" if i != 2 else "2B")
    insert_column(rows, 0, "b", lambda i: f"+358{401234567 + i * 7919 % 1000}")
    insert_column(rows, 0, "c", lambda i: str(3 * 10**18 + i * i) + "00" * (i == 17))
    insert_column(rows, 0, "d", lambda i: f"{1234 if i == 19 else 10000 + i * 7919 % 80000:05d}")


@register
def add_record_number_class_and_year(rows, locale):
    insert_column(rows, 1, "id", lambda i: str(1000000 + i * 2654435761 % 8999999))
    insert_column(rows, 2, "b", lambda i: str(2 + 2 * (i % 2)))
    insert_column(rows, 3, "year", lambda i: str(1998 + i % 9))


def make_rows(locale):
    shape = locale.row_count, len(locale.names) - 1
    values = np.random.default_rng(0).normal(20, 1, shape) + np.arange(shape[0])[:, None] % 2 * 9
    cells = [[f"{value:.2f}".replace(".", locale.decimal) for value in row] for row in values]
    return [list(locale.names), *([f"{locale.prefix}{i}", *row] for i, row in enumerate(cells))]


def read_csv_rows(path, locale):
    text = path.read_text(locale.encoding).removeprefix("\ufeff")
    return list(csv.reader(io.StringIO(text), delimiter=locale.delimiter))


def get_displayed_text(cell, decimal):
    if isinstance(cell.value, int | float):
        return f"{cell.value:.{2 if '.' in cell.number_format + str(cell.value) else 0}f}".replace(
            ".", decimal
        )
    return cell.value or ""


@pytest.mark.parametrize(("kind", "language"), list(product(KINDS, LOCALES))[::2])
def test_every_record_and_cell_is_saved(tmp_path, language, kind):
    locale = LOCALES[language]
    rows = make_rows(locale)
    above, below = KINDS[kind](rows, locale) or ([], [])
    with (tmp_path / "in.txt").open("w", encoding=locale.encoding, newline="") as file:
        csv.writer(file, delimiter=locale.delimiter).writerows([*above, *rows, *below])

    explorer = tw.explore(tmp_path / "in.txt", k=2)
    assert list(explorer.prepared.names) == rows[0][1 - len(locale.names) :]
    assert len(explorer.to_frame()) == locale.row_count
    explorer.save(tmp_path / "out.csv")
    explorer.save(tmp_path / "out.xlsx")
    explorer.close()
    width = len(rows[0])
    assert [row[:width] for row in read_csv_rows(tmp_path / "out.csv", locale)] == rows
    sheet_rows = openpyxl.load_workbook(tmp_path / "out.xlsx").active.iter_rows(max_col=width)
    assert [[get_displayed_text(c, locale.decimal) for c in row] for row in sheet_rows] == rows
