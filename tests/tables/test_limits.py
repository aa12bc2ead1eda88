"""Input past a limit is refused by a process that has too little memory to hold it."""

import gzip
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from trimwidget.tables import limits

READ_WITH_MEMORY_LIMIT = """
import resource, sys
from trimwidget.tables import read_table
resource.setrlimit(resource.RLIMIT_DATA, (2_000_000_000, 2_000_000_000))
for path in sys.argv[1:]:
    try:
        print(read_table(path).shape)
    except ValueError as error:
        print(error)
"""


def write_huge_file(path):
    with path.open("wb") as file:
        file.truncate(5 * limits.FILE_BYTES)


def write_long_csv(path):
    path.write_text("x\n" + "1\n" * (limits.ROWS + 1))


def write_wide_csv(path):
    path.write_text(("1.5," * 300_000 + "1\n") * 3)


def write_csv_with_one_wide_line(path):
    path.write_text("x,y\n" + "1,2\n" * 1_000_000 + "1," * 900 + "\n")


def write_sheet_with_a_far_cell(path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["x", 1, 2])
        sheet.write("ZZ1000000", "checked")


def write_workbook_bomb(path):
    write_sheet_with_a_far_cell(path)
    with (
        zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/worksheets/sheet2.xml", "w") as member,
    ):
        for _ in range(limits.UNPACKED_BYTES // limits.MEGABYTE + 1):
            member.write(bytes(limits.MEGABYTE))


def write_long_parquet(path):
    pq.write_table(pa.table({"x": np.zeros(limits.ROWS + 1, np.int8)}), path)


def write_parquet_bomb(path):
    text = pa.DictionaryArray.from_arrays(np.zeros(1_000_000, np.int8), ["long " * 600])
    pq.write_table(pa.table({"text": text}), path, store_schema=False)


def write_workbook_that_repeats_a_long_text(path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", range(30_000))
        sheet.write_column("B1", ["long " * 6_000] * 30_000)


def write_stata_file_that_repeats_a_long_text(path):
    text = pd.Series(["long " * 20_000] * 6_000, dtype=object)
    text.to_frame("text").to_stata(path, version=118, convert_strl=["text"])


def write_gzip_bomb(path):
    path.write_bytes(gzip.compress(b"1,2\n" * limits.MEGABYTE) * 500)


def write_million_rows(path):
    path.write_text("x,y\n" + "1.25,2.5\n3.5,4.75\n" * 500_000)


CASES = {
    write_huge_file: "The file is 5,000.0 MB, and the limit is 1,000 MB",
    write_long_csv: "5,000,001 rows, and the limit is 5,000,000",
    write_wide_csv: "columns, and the limit is 1,000",
    write_csv_with_one_wide_line: "cells, and the limit is 50,000,000",
    write_sheet_with_a_far_cell: "702,000,000 cells, and the limit is 10,000,000",
    write_workbook_bomb: "The unpacked workbook is 501.0 MB, and the limit is 500 MB",
    write_long_parquet: "5,000,001 rows, and the limit is 5,000,000",
    write_parquet_bomb: "and the limit is 500 MB",
    write_workbook_that_repeats_a_long_text: "text so far is",
    write_stata_file_that_repeats_a_long_text: "unpacked so far",
    write_gzip_bomb: "unpacked so far",
    write_million_rows: "(1000000, 2)",
}


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is Linux's")
def test_limits_are_enforced_under_rlimit_data(tmp_path):
    paths = [tmp_path / write.__name__ for write in CASES]
    for write, path in zip(CASES, paths, strict=True):
        write(path)
    run = subprocess.run(
        [sys.executable, "-c", READ_WITH_MEMORY_LIMIT, *paths], capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    for expected, line in zip(CASES.values(), run.stdout.splitlines(), strict=True):
        assert expected in line
