import csv
import io
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pytest

from trimwidget import datasets
from trimwidget.tables.provenance import get_origin
from trimwidget.tables.reading import read_content
from trimwidget.tables.writing import encode_csv, encode_xlsx

TEXTS = ["=1+1", "+A1", "-A1", "@SUM(A1)", "{=1+1}", "<img src=x>", "$x$", "http://a.b", 'é,"\n']


def read_csv_rows(frame):
    return list(csv.reader(io.StringIO(encode_csv(frame).decode("utf-8-sig"))))


def read_sheet_rows(frame, source=None):
    return list(openpyxl.load_workbook(io.BytesIO(encode_xlsx(frame, source))).active.iter_rows())


@pytest.mark.parametrize("write", [encode_csv, encode_xlsx])
def test_a_written_table_reads_back(write):
    frame = datasets.ais().astype({"sex": str, "sport": str})
    frame = frame.assign(
        day=pd.date_range("2024-01-01", periods=202).as_unit("us"),
        cluster=pd.array([None, -1] * 101, "Int64"),
        trimmed=pd.array([None, True] * 101, "boolean"),
    )
    pd.testing.assert_frame_equal(read_content(write(frame), "table"), frame, check_exact=True)


@pytest.mark.parametrize("dtype", [str, object, "category"])
def test_text_is_never_a_formula_in_csv(dtype):
    frame = pd.DataFrame({"=name": pd.Series(TEXTS, dtype=dtype), "x": -1.5})
    header, *rows = read_csv_rows(frame)
    assert header == ["'=name", "x"]
    assert [row[0] for row in rows] == ["'" + text for text in TEXTS[:4]] + TEXTS[4:]
    assert rows[0][1] == "-1.5"


def test_text_is_never_a_formula_or_a_link_in_xlsx():
    cells = [row[0] for row in read_sheet_rows(pd.DataFrame({"=name": TEXTS}))]
    assert [cell.value for cell in cells] == ["=name", *TEXTS]
    assert {(cell.data_type, cell.hyperlink) for cell in cells} == {("s", None)}


def test_the_index_is_written_unless_it_only_counts_rows():
    index = pd.MultiIndex.from_tuples([("=b", 2), ("a", 1)], names=["x", None])
    frame = pd.DataFrame([[1, 2], [3, 4]], index, ["x", "x"])
    assert read_csv_rows(frame)[:2] == [["x (3)", "index", "x", "x (2)"], ["'=b", "2", "1", "2"]]
    assert [cell.value for cell in read_sheet_rows(frame)[1]] == ["=b", 2, 1, 2]
    assert read_csv_rows(frame.reset_index(drop=True))[0] == ["x", "x (2)"]


def test_values_that_a_sheet_cannot_hold_become_text():
    frame = pd.DataFrame({"key": [2**60 + 1], "x": [np.inf], "stray": pd.Series([[1]])})
    assert [cell.value for cell in read_sheet_rows(frame)[1]] == [str(2**60 + 1), "inf", "[1]"]


def test_xlsx_keeps_time_zones_and_digits():
    frame = pd.DataFrame(
        {
            "at": [pd.Timestamp("2024-01-01 12:00+02:00")],
            "exact": [Decimal("0.12345678901234567890")],
            "x": [0.1 + 0.2],
        }
    )
    assert [cell.value for cell in read_sheet_rows(frame)[1]] == [
        "2024-01-01 12:00:00+02:00",
        "0.12345678901234567890",
        0.30000000000000004,
    ]


def test_xlsx_refuses_too_many_columns_and_uses_no_temporary_file(monkeypatch):
    with pytest.raises(ValueError, match="16,385 columns"):
        encode_xlsx(pd.DataFrame(np.zeros((1, 16_385))))
    monkeypatch.delattr("tempfile.mkstemp")
    assert len(read_sheet_rows(pd.DataFrame({"x": [1.5]}))) == 2


def test_sparse_columns_are_written():
    frame = pd.DataFrame(
        {"x": pd.arrays.SparseArray([0, 2]), "y": pd.arrays.SparseArray([np.nan, 1.5])}
    )
    assert read_csv_rows(frame) == [["x", "y"], ["0", ""], ["2", "1.5"]]


def test_a_derived_frame_keeps_unchanged_cells_as_typed():
    frame = read_content(b"name;x\nAnn;1,50\nBob;n/a\nSue;3,10\nJo;4,0\n", "a.csv")
    derived = frame.iloc[[2, 1, 0]].assign(name="anonymous")
    derived.loc[0, "x"] = 9.25
    assert encode_csv(derived, get_origin(derived)).decode("utf-8-sig").splitlines() == [
        "index;name;x",
        "2;anonymous;3,10",
        "1;anonymous;n/a",
        "0;anonymous;9,25",
    ]


@pytest.mark.parametrize("cells", [np.zeros(1_048_576), ["x" * 40_000]])
def test_xlsx_raises_instead_of_truncating(cells):
    with pytest.raises(ValueError, match="as CSV"):
        encode_xlsx(pd.DataFrame({"x": cells}))


@pytest.mark.parametrize(
    ("text", "value", "number_format"),
    [
        ("2.5", 2.5, "General"),
        ("1.10", 1.1, "0.00"),
        ("008.45", 8.45, "000.00"),
        ("20.6%", 0.206, "0.0%"),
        ("$1,200.50", 1200.5, '"$"#,##0.00'),
        ("9.5 €", 9.5, '0.0" €"'),
        ("0.12345678901234567891", "0.12345678901234567891", "General"),
    ],
)
def test_xlsx_displays_a_text_files_numbers_as_typed(text, value, number_format):
    frame = read_content(f"x;y\n{text};1.5\n3.25;2.5\n".encode(), "a.csv")
    cell = read_sheet_rows(frame, get_origin(frame))[1][0]
    assert (cell.value, cell.number_format) == (value, number_format)


def test_xlsx_keeps_the_type_of_a_numeric_name():
    file = io.BytesIO()
    pd.DataFrame({"land": ["a", "b"], 2019: [5.5, 7], 2020: [3, 8.5]}).to_excel(file, index=False)
    frame = read_content(file.getvalue(), "a.xlsx")
    header = read_sheet_rows(frame, get_origin(frame))[0]
    assert [cell.value for cell in header] == ["land", 2019, 2020]


@pytest.mark.parametrize(
    "reindex", [lambda frame: frame.reset_index(drop=True), lambda frame: frame.set_index("item")]
)
def test_a_reindexed_frame_keeps_the_cells_of_each_record(reindex):
    frame = read_content(b"item,x\n1.1,5.0\n1.10,6.0\n1.1,7.0\n", "a.csv")
    saved = encode_csv(reindex(frame[1:]), get_origin(frame))
    assert saved.decode("utf-8-sig").split() == ["item,x", "1.10,6.0", "1.1,7.0"]


def test_a_binary_column_is_written():
    assert read_csv_rows(pd.DataFrame({"x": [b"\xff"]})) == [["x"], [r"b'\xff'"]]
