import datetime
import zipfile
from pathlib import Path
from types import SimpleNamespace

import openpyxl
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from trimwidget import datasets
from trimwidget.tables import as_frame, prepare, read_table
from trimwidget.tables.provenance import get_origin
from trimwidget.tables.writing import encode_xlsx

CLEAN = datasets.faithful()


@pytest.fixture
def workbook(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as writer:
        cover = pd.DataFrame([["Survey", None], ["Version", 2]])
        cover.to_excel(writer, sheet_name="About", header=False, index=False)
        CLEAN.to_excel(writer, sheet_name="Geyser", index=False, startrow=3, startcol=2)
        writer.sheets["Geyser"].write("A1", "Old Faithful")
        writer.sheets["Geyser"].write_row("B277", ["Mean", 3.49, 70.9])
        datasets.swissbank().to_excel(writer, sheet_name="Notes", index=False)
    return path


def test_the_first_sheet_with_a_table_is_read_without_its_title_and_totals(workbook):
    frame = read_table(workbook)
    pd.testing.assert_frame_equal(frame, CLEAN, check_exact=True)
    assert frame.attrs["notes"][0] == "Read sheet 'Geyser', not 'About', 'Notes'."


@pytest.mark.parametrize("sheet", ["Notes", 2])
def test_a_sheet_is_chosen_by_name_or_position(workbook, sheet):
    pd.testing.assert_frame_equal(read_table(workbook, sheet=sheet), datasets.swissbank())


def test_an_unknown_sheet_lists_the_available_sheets(workbook):
    with pytest.raises(ValueError, match=r"no sheet 'Data'. Choose among 'About', 'Geyser'"):
        read_table(workbook, sheet="Data")


def test_cells_keep_their_types(tmp_path):
    frame = pd.DataFrame(
        {
            "x": [1.234, 2.345, 3.456],
            "typed": ["1,5", "2,25", "3"],
            "big": [123456789012345, 2, 3],
            "day": [datetime.date(2024, 1, day) for day in (1, 2, 3)],
            "flag": [True, False, True],
            "name": ["a", "b", "c"],
        }
    )
    frame.to_excel(tmp_path / "types.xlsx", index=False)
    read = read_table(tmp_path / "types.xlsx")
    expected = frame.assign(typed=[1.5, 2.25, 3], day=pd.to_datetime(frame.day))
    assert read.to_dict("list") == expected.to_dict("list")
    assert read.big.dtype == "int64"
    assert prepare(read).names == ("x", "typed", "big")


def test_formatting_far_from_the_table_is_ignored(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "styled.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["x", 1.5, 2.5])
        sheet.write_blank("XFD1048576", None, book.add_format({"bold": True}))
    assert read_table(tmp_path / "styled.xlsx").x.tolist() == [1.5, 2.5]


@pytest.mark.parametrize("names", [["Data", "Scratch"], ["Scratch", "Data"]])
def test_a_far_cell_in_an_unused_sheet_is_ignored(tmp_path, names):
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        sheets = {name: book.add_worksheet(name) for name in names}
        sheets["Data"].write_column("A1", ["x", *range(10)])
        sheets["Scratch"].write("XFD1000000", "checked")
    assert len(read_table(tmp_path / "far.xlsx")) == 10


def test_a_currency_proves_its_thousands_separator_for_every_column(tmp_path):
    amounts = pd.DataFrame({"fee": ["$2,834", "$950"], "total": ["$1,234,567", "$80"]})
    amounts.to_excel(path := tmp_path / "a.xlsx", index=False)
    assert read_table(path).fee.tolist() == [2834, 950]
    amounts.assign(fee=["2,834 €", "950 €"]).to_excel(path, index=False)
    with pytest.raises(ValueError, match="decimal mark or a thousands separator"):
        read_table(path)


def test_strict_open_xml_is_saved_with_its_number_formats(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("B2", ["x", 1.5, 2.5], book.add_format({"num_format": "0.000"}))
    with (
        zipfile.ZipFile(tmp_path / "a.xlsx") as source,
        zipfile.ZipFile(path := tmp_path / "strict.xlsx", "w") as strict,
    ):
        for name in source.namelist():
            xml = source.read(name).decode()
            for part in ("spreadsheetml", "officeDocument"):
                xml = xml.replace(
                    f"schemas.openxmlformats.org/{part}/2006", f"purl.oclc.org/ooxml/{part}"
                )
            strict.writestr(name, xml)
    frame = read_table(path)
    path.write_bytes(encode_xlsx(frame, get_origin(frame)))
    cell = openpyxl.load_workbook(path).active["A3"]
    assert (cell.value, cell.number_format) == (2.5, "0.000")


@pytest.mark.parametrize("dtype", [pl.Int128, pl.UInt128])
def test_polars_128_bit_integers(dtype):
    data = pl.DataFrame({"n": [1, None], "key": [2**100, 3]}, dict.fromkeys(["n", "key"], dtype))
    frame = as_frame(data.with_columns(x=0.5))
    assert frame.to_dict("list") == {"n": [1, None], "key": [2**100, 3], "x": [0.5, 0.5]}
    assert as_frame(data["n"]).n.dtype == "Int64"


def test_text_may_begin_like_parquet(tmp_path):
    (path := tmp_path / "a.csv").write_text("PAR1,PAR2\n1.5,2\n3,4\n")
    assert list(read_table(path)) == ["PAR1", "PAR2"]


def test_xls_is_read():
    frame = read_table(Path(__file__).parent / "cases" / "legacy.xls")
    assert frame.to_dict("list") == {"code": ["007", "008", "009"], "x": [1.5, 2.25, 3.125]}


def test_a_rust_panic_becomes_a_value_error(workbook, monkeypatch):
    def raise_panic(file):
        raise type("PanicException", (BaseException,), {})("index out of bounds")

    monkeypatch.setattr(
        "trimwidget.tables.workbook.CalamineWorkbook", SimpleNamespace(from_filelike=raise_panic)
    )
    with pytest.raises(ValueError, match=r"damaged.*index out of bounds"):
        read_table(workbook)


def test_parquet_keeps_types_and_index(tmp_path):
    frame = datasets.ais().set_index("sport")
    frame.to_parquet(tmp_path / "athletes.parquet")
    pd.testing.assert_frame_equal(read_table(tmp_path / "athletes.parquet"), frame)


def test_the_content_decides_the_format_not_the_name(workbook):
    assert read_table(workbook.rename(workbook.with_suffix(".csv"))).shape == CLEAN.shape


def test_corrupt_files_raise_specific_errors(workbook):
    for content, message in [
        (workbook.read_bytes()[:2000], "workbook is damaged"),
        (CLEAN.to_parquet()[:500], "Parquet file is damaged"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "has a password"),
    ]:
        workbook.write_bytes(content)
        with pytest.raises(ValueError, match=message):
            read_table(workbook)
