import datetime
import uuid
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from trimwidget.explorer.export.archive.container import ArchiveReader, ArchiveWriter
from trimwidget.explorer.export.archive.frames import read_frame, write_frame

DATES = pd.date_range("2024-03-30", periods=3, tz="Europe/Madrid")
COLUMNS = {
    "float": pd.Series([0.1, np.nan, -np.inf]),
    "float16": pd.Series([0.5, 1, 2], dtype="float16"),
    "uint64": pd.Series([2**64 - 1, 0, 1], dtype="uint64"),
    "nullable_int": pd.Series([2**62 + 1, None, 3], dtype="Int64"),
    "nullable_float": pd.Series([1.5, None, 3], dtype="Float32"),
    "boolean": pd.Series([True, None, False], dtype="boolean"),
    "str": pd.Series(["007", None, "=1"], dtype="str"),
    "string": pd.Series(["a", None, ""], dtype="string"),
    "object_text": pd.Series(["a", None, np.nan], dtype=object),
    "mixed": pd.Series([1, "1", 1.0], dtype=object),
    "objects": pd.Series([Decimal("1.10"), datetime.date(2020, 1, 2), b"\xff"]),
    "nested": pd.Series([[1, (2, pd.NA)], {1: {"a"}}, uuid.UUID(int=5)]),
    "times": pd.Series([datetime.time(1), datetime.timedelta(1, 2, 3), 10**30]),
    "categories": pd.Series(pd.Categorical([3, None, 1], [3, 1], ordered=True)),
    "bins": pd.cut(pd.Series([1.0, 2.0, 9.0]), 2),
    "zoned": pd.Series(DATES),
    "seconds": pd.Series(["2020-01-01", None, "1700-01-01"], dtype="datetime64[s]"),
    "nanoseconds": pd.Series([1, None, 3], dtype="timedelta64[ns]"),
    "period": pd.Series(pd.period_range("2020-01", periods=3, freq="M")),
    "interval": pd.Series(pd.interval_range(0, 3)),
    "sparse": pd.Series([0, 0, 1], dtype="Sparse[int]"),
    "complex": pd.Series([1j, 2, 3]),
    "arrow_int": pd.Series([1, None, 3], dtype="int32[pyarrow]"),
    "arrow_text": pd.Series(["a", None, "c"], dtype=pd.ArrowDtype(pa.string())),
    "arrow_decimal": pd.Series([Decimal("1.10")] * 3, dtype=pd.ArrowDtype(pa.decimal128(5, 2))),
    "arrow_dictionary": pd.Series(
        pd.arrays.ArrowExtensionArray(
            pa.DictionaryArray.from_arrays([1, None, 0], ["b", "a"], ordered=True)
        )
    ),
    "arrow_list": pd.Series([[1], [], None], dtype=pd.ArrowDtype(pa.list_(pa.int8()))),
}
LABELS = {
    "range": pd.RangeIndex(10, 4, -2, name="row"),
    "repeated": pd.Index(["a", "a", "b"]),
    "mixed": pd.Index([0, "0", (1, 2)], tupleize_cols=False, name=("a", 1)),
    "integers": pd.Index([5, 3, 1], name=0),
    "dates": DATES,
    "periods": pd.period_range("2020", periods=3, freq="Q"),
    "categories": pd.CategoricalIndex(["b", "a", "b"], ["b", "a"]),
    "levels": pd.MultiIndex.from_arrays([["a", "a", "b"], [1, 2, 1]], names=["x", None]),
}


def round_trip(frame):
    writer = ArchiveWriter()
    reader = ArchiveReader(writer.finish({"frame": write_frame(writer, "frame", frame)}))
    return read_frame(reader, reader.manifest["frame"])


@pytest.mark.parametrize("name", COLUMNS)
def test_column_keeps_dtype_and_cells(name):
    frame = pd.DataFrame({"x": [1.0, 2.0, 3.0], name: COLUMNS[name]})
    restored = round_trip(frame)
    pd.testing.assert_frame_equal(restored, frame, check_exact=True)
    assert [*map(repr, restored[name])] == [*map(repr, frame[name])]


@pytest.mark.parametrize("name", LABELS)
def test_index_and_column_labels_are_kept(name):
    frame = pd.DataFrame(np.eye(3), LABELS[name], LABELS[name])
    pd.testing.assert_frame_equal(
        round_trip(frame), frame, check_index_type=True, check_column_type=True
    )


def test_unknown_object_is_saved_as_text_with_warning():
    with pytest.warns(UserWarning, match="Fraction"):
        restored = round_trip(pd.DataFrame({"x": [Fraction(1, 3)]}))
    assert restored["x"].tolist() == ["1/3"]
