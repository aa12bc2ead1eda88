"""SPSS, Stata and SAS files: value labels, user-defined missing values, saving and limits."""

import datetime
import gzip
import io
import re
from functools import partial

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import trimwidget as tw
from trimwidget.tables import limits, read_table, statistical
from trimwidget.tables.provenance import get_origin
from trimwidget.tables.writing import encode_csv

PLAIN = pd.DataFrame(
    {
        "X": [1.5, np.nan, 2.25, 8],
        "N": [1, 2, 3, 4],
        "TEXT": ["a", None, "None", "007"],
        "DAY": [datetime.date(2024, 1, day) for day in (1, 2, 3, 4)],
    }
)
WRITERS = {
    "sav": pyreadstat.write_sav,
    "zsav": lambda frame, path: pyreadstat.write_sav(frame, path, compress=True),
    "por": pyreadstat.write_por,
    "dta 8": lambda frame, path: pyreadstat.write_dta(frame, path, version=8),
    "dta 15": pyreadstat.write_dta,
    "sas7bdat": pyreadstat.write_sas7bdat,
    "xpt 5": lambda frame, path: pyreadstat.write_xport(frame, path, file_format_version=5),
    "xpt 8": pyreadstat.write_xport,
}
AGREEMENT = {3: "Agree", 1: "Disagree", 2: "Neutral", 4: "Agree fully", 9: "Refused"}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.csv"  # the content decides the format


@pytest.fixture
def survey(tmp_path):
    frame = pd.DataFrame(
        {
            "height": np.random.default_rng(0).normal(170, 9, 40).round(1),
            "age": [31, 999, 45, 998, np.nan] * 8,
            "agree": [3, 1, 9, 2, np.nan] * 8,
            "rating": [1, 4, 7, 2, 9] * 8,
            "party": [2, 1, 3, 2, 1] * 8,
            "region": ["n", "s", "x", "n", ""] * 8,
        }
    )
    pyreadstat.write_sav(
        frame,
        path := tmp_path / "survey.sav",
        variable_value_labels={
            "age": {999: "Refused"},
            "agree": AGREEMENT,
            "rating": {1: "Poor", 7: "Superb", 9: "Refused"},
            "party": {1: "Other", 2: "Grün", 3: "Other"},
            "region": {"s": "South", "n": "North"},
        },
        missing_ranges={
            "age": [{"lo": 990, "hi": 999}],
            "agree": [9],
            "rating": [9],
            "region": ["x"],
        },
        variable_measure={"agree": "ordinal", "rating": "ordinal", "party": "nominal"},
    )
    return path


def get_cells(column):
    return column.astype(object).where(column.notna(), None).tolist()[:5]


def get_saved_lines(frame):
    return encode_csv(frame, get_origin(frame)).decode("utf-8-sig").splitlines()


@pytest.mark.parametrize("batch_bytes", [30, 10**6])
@pytest.mark.parametrize("name", WRITERS)
def test_each_format_gives_the_same_frame(path, monkeypatch, name, batch_bytes):
    monkeypatch.setattr(statistical, "_BATCH_BYTES", batch_bytes)
    WRITERS[name](PLAIN, path)
    expected = PLAIN.astype({"DAY": "datetime64[us]"})
    pd.testing.assert_frame_equal(frame := read_table(path), expected)
    assert get_saved_lines(frame)[1:3] == ["1.5,1,a,2024-01-01", ",2,,2024-01-02"]
    path.write_bytes(gzip.compress(path.read_bytes()))
    pd.testing.assert_frame_equal(read_table(path), expected)


def test_fully_labelled_columns_are_categories_in_the_order_of_their_codes(survey):
    frame = read_table(survey)
    assert frame.agree.dtype == pd.CategoricalDtype(
        ["Disagree", "Neutral", "Agree", "Agree fully"], ordered=True
    )
    assert get_cells(frame.agree) == ["Agree", "Disagree", None, "Neutral", None]
    assert list(frame.party.cat.categories) == ["Other (1)", "Grün", "Other (3)"]
    assert not frame.party.cat.ordered
    assert get_cells(frame.region) == ["North", "South", None, "North", None]


def test_partly_labelled_columns_stay_numbers_without_their_missing_values(survey):
    frame = read_table(survey)
    assert get_cells(frame.rating) == [1, 4, 7, 2, None]
    assert get_cells(frame.age) == [31, None, 45, None, None]
    missing_note, label_note = frame.attrs["notes"]
    assert "'age', 'agree', 'rating', 'region'" in missing_note
    assert label_note.endswith("codes: 'rating'.")


@pytest.mark.parametrize("rows", [slice(None), slice(30)])
def test_saved_tables_keep_missing_values_even_after_reopening(survey, tmp_path, rows):
    explorer = tw.explore(read_table(survey)[rows], columns=["height"], k=1)
    reopened = tw.load(explorer.save(tmp_path / "a.trimwidget"))
    pd.testing.assert_frame_equal(
        reopened.to_frame(), explorer.to_frame(), check_categorical=False, check_dtype=False
    )
    for each in (explorer, reopened):
        for suffix, read in (
            ("csv", pd.read_csv),
            ("xlsx", partial(pd.read_excel, engine="calamine")),
        ):
            saved = read(each.save(tmp_path / f"a.{suffix}"))
            assert get_cells(saved.age) == [31, 999, 45, 998, None]
            assert get_cells(saved.agree) == ["Agree", "Disagree", "Refused", "Neutral", None]
            assert get_cells(saved.region) == ["North", "South", "x", "North", None]
        each.close()


def test_stata_tags_are_missing_and_saved(path):
    pyreadstat.write_dta(
        pd.DataFrame({"x": [1.5, "a", 2.0], "agree": [1, "b", 3]}),
        path,
        variable_value_labels={"agree": {1: "No", 3: "Yes", "b": "Refused"}},
        missing_user_values={"x": ["a"], "agree": ["b"]},
    )
    frame = read_table(path)
    assert get_cells(frame.x) == [1.5, None, 2]
    assert list(frame.agree.cat.categories) == ["No", "Yes"]
    assert get_saved_lines(frame) == ["x,agree", "1.5,No", ".a,Refused", "2,Yes"]


def test_missing_values_of_a_portable_file_are_saved(path):
    pyreadstat.write_por(pd.DataFrame({"AGE": [31, 9]}), path)
    # The writer omits missing values, so add the record: tag 8, and 9 in base 30.
    text = re.sub(r"AGE(\w+/){6}", r"\g<0>89/", path.read_text().replace("\n", ""))
    path.write_text("\n".join(re.findall(".{1,80}", text)))
    frame = read_table(path)
    assert get_cells(frame.AGE) == [31, None]
    assert get_saved_lines(frame) == ["AGE", "31", "9"]


def test_single_precision_gains_no_digits(path):
    pd.DataFrame({"x": np.float32([1.1, 2.7])}).to_stata(path, write_index=False)
    assert read_table(path).x.tolist() == [1.1, 2.7]


def test_encoding_overrules_the_file(path):
    pd.DataFrame({"town": ["Łódź".encode("cp1250").decode("latin-1")]}).to_stata(path)
    assert read_table(path, encoding="cp1250").town[0] == "Łódź"


@pytest.mark.parametrize("name", WRITERS)
def test_row_limit(path, monkeypatch, name):
    WRITERS[name](PLAIN, path)
    monkeypatch.setattr(limits, "ROWS", 3)
    with pytest.raises(ValueError, match="4 rows, and the limit is 3"):
        read_table(path)


def test_truncated_files_name_the_cause(survey):
    PLAIN[["X"]].to_stata(stata := io.BytesIO(), version=118)
    for content in (survey.read_bytes()[:-100], stata.getvalue()[:300]):
        survey.write_bytes(content)
        with pytest.raises(ValueError, match="SPSS, Stata or SAS file cannot be read"):
            read_table(survey)
