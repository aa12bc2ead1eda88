"""Small files with invented values, each with its right result in cases/expected.json."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from sklearn.metrics import adjusted_rand_score

import trimwidget as tw

DIRECTORY = Path(__file__).parent / "cases"
CASES = json.loads((DIRECTORY / "expected.json").read_text())


def read_sheet_cells(content):
    rows = openpyxl.load_workbook(io.BytesIO(content)).active.iter_rows()
    return [[(cell.value, cell.data_type, cell.number_format) for cell in row] for row in rows]


def read_csv_cells(content, delimiter):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig")), delimiter=delimiter))


def assert_leading_columns_equal(saved, source):
    assert [row[: len(source[0])] for row in saved] == source


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_case(case, tmp_path):
    path = DIRECTORY / case["file"]
    try:
        explorer = tw.explore(path, k=2, columns=case.get("columns"))
    except ValueError as error:
        assert case.get("may_refuse") and " line " in str(error)
        return
    prepared, table = explorer.prepared, explorer.to_frame()
    for name in ("saved.csv", "saved.xlsx"):
        explorer.save(tmp_path / name)
    explorer.close()
    assert len(table) == case["rows"]
    assert list(prepared.names) == (case.get("clustered") or list(prepared.names))
    assert set(case.get("includes", ())) <= set(prepared.names)
    for name, values in case.get("values", {}).items():
        assert table[name][: len(values)].tolist() == values
    for name, count in case.get("distinct", {}).items():
        assert table[name].nunique() == count
    if delimiter := case.get("verbatim_delimiter"):
        saved = read_csv_cells((tmp_path / "saved.csv").read_bytes(), delimiter)
        assert_leading_columns_equal(saved, read_csv_cells(path.read_bytes(), delimiter))
    if case.get("verbatim_workbook"):
        saved = read_sheet_cells((tmp_path / "saved.xlsx").read_bytes())
        assert_leading_columns_equal(saved, read_sheet_cells(path.read_bytes()))
    if "groups" in case:
        labels = table["cluster"].to_numpy(int, na_value=-1)[prepared.rows]
        is_scored = labels >= 0
        if "sentinel_step" in case:
            is_scored &= prepared.rows % case["sentinel_step"] > 0
        groups = np.array(case["groups"])[prepared.rows]
        assert adjusted_rand_score(groups[is_scored], labels[is_scored]) >= 0.9
