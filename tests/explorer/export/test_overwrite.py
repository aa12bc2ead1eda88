"""Without `overwrite=True`, `save` replaces only an earlier result, and only by as much data."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

FRAME = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=["x", "y"]).assign(
    name="Dvořák"
)
every_table_suffix = pytest.mark.parametrize("suffix", ["csv", "xlsx"])


@pytest.mark.parametrize(
    ("delimiter", "encoding"), [(";", "cp1250"), ("\t", "utf-16"), (" ", "utf-8")]
)
def test_any_dialect_is_saved_twice(explore_frame, tmp_path, delimiter, encoding):
    frame = FRAME.rename(columns={"name": "příjmení"}).assign(cluster="a")
    frame.to_csv(path := tmp_path / "a.csv", sep=delimiter, encoding=encoding, index=False)
    explorer = explore_frame(path)
    explorer.save(explorer.save(tmp_path / "b.csv"))


def test_additions_to_a_result_are_kept(explore_frame, tmp_path):
    explorer = explore_frame()
    explorer.to_frame().assign(remark="seen").to_csv(path := tmp_path / "a.csv", index=False)
    assert_refused(explorer, path)
    book = openpyxl.load_workbook(path := explorer.save(tmp_path / "a.xlsx"))
    book.create_sheet("remarks")
    book.save(path)
    assert_refused(explorer, path)
