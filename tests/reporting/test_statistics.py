import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import trimwidget as tw


@st.composite
def labelled_tables(draw):
    """A table with missing cells, its labels, and integer weights or None."""
    row_count = draw(st.integers(1, 40))

    def draw_cells(*strategies):
        return draw(st.lists(st.one_of(*strategies), min_size=row_count, max_size=row_count))

    table = pd.DataFrame(
        {
            "real": pd.array(draw_cells(st.floats(-1e6, 1e6), st.none()), float),
            "count": pd.array(draw_cells(st.integers(0, 9), st.none()), "Int64"),
            "flag": pd.array(draw_cells(st.booleans(), st.none()), "boolean"),
            "text": pd.array(draw_cells(st.sampled_from(["a", "=b", "", "mean", None])), "str"),
            "grade": pd.Categorical(draw_cells(st.sampled_from(["lo", "hi", None])), ["lo", "hi"]),
        }
    )
    labels = np.array([0, *draw_cells(st.sampled_from([-2, -1, 0, 1, 4]))[1:]])
    weights = np.array([1, *draw_cells(st.integers(0, 4))[1:]]) if draw(st.booleans()) else None
    return table, labels, weights


def describe_with_pandas(rows):
    expected = {}
    for name, cells in rows.items():
        expected[name, "missing"] = cells.isna().mean()
        if name in ("real", "count"):
            cells = cells.astype(float)
            expected[name, "mean"], expected[name, "sd"] = cells.mean(), cells.std()
            for statistic, level in {"q1": 0.25, "median": 0.5, "q3": 0.75}.items():
                expected[name, statistic] = cells.quantile(level)
        else:
            fractions = cells.dropna().astype(str).value_counts(normalize=True)
            expected |= {(name, level): fraction for level, fraction in fractions.items()}
    return expected


@settings(max_examples=60, derandomize=True, database=None, deadline=None)
@given(labelled_tables())
def test_statistics_equal_those_of_pandas_on_the_repeated_rows(case):
    table, labels, weights = case
    result = tw.describe_clusters(table, labels, sample_weight=weights)
    rows = np.repeat(np.arange(len(table)), 1 if weights is None else weights)
    table, labels = table.iloc[rows], labels[rows]
    masks = {j: labels == j for j in np.unique(labels[labels >= 0]).tolist()}
    masks |= {"trimmed": labels == -1, "all": labels >= -1}
    assert list(result.columns) == list(masks)
    for key, mask in masks.items():
        if not mask.any():
            assert result[key].isna().all()
            continue
        actual = dict(result[key].items())
        for index, value in describe_with_pandas(table[mask]).items():
            assert actual[index] == pytest.approx(value, rel=1e-9, abs=1e-8, nan_ok=True), index


def test_fractional_weights_have_no_unit():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=200), "w": rng.random(200)})
    labels = np.arange(200) % 2
    small = tw.describe_clusters(table, labels, sample_weight=table["w"] / 1000).loc["x"]
    pd.testing.assert_frame_equal(small, tw.describe_clusters(table, labels, weight="w").loc["x"])
    assert small.loc["mean", "all"] == pytest.approx(np.average(table["x"], weights=table["w"]))
    equal = tw.describe_clusters(table, labels, sample_weight=np.full(200, 0.3))
    pd.testing.assert_frame_equal(equal, tw.describe_clusters(table, labels))


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_the_standard_deviation_neither_overflows_nor_underflows(unit):
    result = tw.describe_clusters(unit * np.array([1.0, 2, 3]), [0, 0, 0])
    assert result.loc[("x1", "sd"), 0] / unit == pytest.approx(1)


def test_labels_may_be_a_column_or_a_reordered_series():
    table = pd.DataFrame({"x": [1.0, 2, 3, 40], "cluster": pd.array([0, 0, None, 1], "Int64")})
    by_name = tw.describe_clusters(table, "cluster")
    assert by_name.loc["x", "mean"].dropna().to_dict() == {0: 1.5, 1: 40, "all": 43 / 3}
    pd.testing.assert_frame_equal(by_name, tw.describe_clusters(table[["x"]], table.cluster[::-1]))


def test_every_kind_of_column_is_described():
    table = pd.DataFrame(
        {
            "id": [f"customer {i}" for i in range(300)],
            "joined": pd.date_range("2020-01-01", periods=300, freq="4D"),
            "wait": pd.to_timedelta(np.arange(300), "s"),
            "state": ["missing", "sent", None] * 100,
            "district": [10, 70, 30] * 100,
            "age": [-999, 20, 50] * 50 + list(range(20, 70)) * 3,
            "tags": [["a"], ["b"], ["a"]] * 100,
        }
    )
    options = {"column_types": {"district": "categorical"}, "missing_codes": {"age": [-999]}}
    result = tw.describe_clusters(table, np.arange(300) % 3, **options)[0]
    assert result["id"].to_dict() == {"other levels": 1, "missing": 0}
    assert list(result["joined"].index) == ["2020", "2021", "2022", "2023", "missing"]
    assert result["wait"].to_dict() == {"missing": 0}
    assert result["state"].to_dict() == {"missing (2)": 1, "sent": 0, "missing": 0}
    assert result["district"].to_dict() == {"10": 1, "30": 0, "70": 0, "missing": 0}
    assert result["age", "missing"] == 0.5 and result["tags", "['a']"] == 1


def test_date_objects_and_periods_are_described_as_timestamps_are():
    dates = pd.Series(pd.to_datetime(["2020-05-01", None, "2021-01-01", "2022-12-31"]))
    table = pd.DataFrame({"stamp": dates, "date": dates.dt.date, "period": dates.dt.to_period("D")})
    result = tw.describe_clusters(table, [0, 0, 1, 1])
    assert result.loc["stamp", 0].to_dict() == {"2020": 1, "2021": 0, "2022": 0, "missing": 0.5}
    for name in ("date", "period"):
        pd.testing.assert_frame_equal(result.loc[name], result.loc["stamp"])


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        ([0, 1], {}, r"labels has shape \(2,\), but the table has 3 rows"),
        (["a", "b", "a"], {}, "labels holds 'a'"),
        ([0, 0.5, 1], {}, "labels holds 0.5"),
        ([0, -3, 1], {}, "labels holds -3"),
        ([-2, None, -2], {}, "No row has both a label"),
        (pd.Series([0, 1, 1], [7, 8, 9]), {}, "index of labels differs"),
        ("group", {}, "no column 'group'"),
        ([0, 1, 1], {"sample_weight": [1, -1, 1]}, "not negative"),
        ([0, 1, 1], {"sample_weight": [1, 1, 1], "weight": "x"}, "only one"),
        ([0, 1, 1], {"column_types": {"text": "continuous"}}, "'text' holds text"),
        ([0, 1, 1], {"missing_codes": "yes"}, "missing_codes"),
    ],
)
def test_invalid_arguments_are_named(labels, options, message):
    with pytest.raises(ValueError, match=message):
        tw.describe_clusters(pd.DataFrame({"x": [1, 2, 3], "text": list("aab")}), labels, **options)
