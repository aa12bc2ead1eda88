import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

from trimwidget import datasets
from trimwidget.tables import SCALES, as_frame, labelled, prepare

VALUES = np.random.default_rng(0).lognormal(size=(60, 2))


@pytest.fixture
def frame():
    return pd.DataFrame(VALUES.copy(), columns=["a", "b"])


def make_labelled_table(prepared):
    labels = np.arange(len(prepared.rows)) % 3 - 1
    return labelled(prepared, labels, np.tile([0.25, 0.75], (len(labels), 1)))


@pytest.mark.parametrize(
    ("data", "names"),
    [
        (VALUES, ("x1", "x2")),
        (VALUES.tolist(), ("x1", "x2")),
        (VALUES[:, 0], ("x1",)),
        (pd.Series(VALUES[:, 0], name="a"), ("a",)),
        (pl.Series("a", VALUES[:, 0]), ("a",)),
        (pl.DataFrame(VALUES, schema=["a", "b"]), ("a", "b")),
    ],
)
def test_every_kind_of_input_gives_the_same_numbers(data, names):
    prepared = prepare(as_frame(data))
    assert prepared.names == names
    np.testing.assert_array_equal(prepared.values, VALUES[:, : len(names)])


def test_polars_integers_with_nulls_stay_exact():
    frame = as_frame(pl.DataFrame({"key": [2**60 + 1, None]}))
    assert frame.key.tolist() == [2**60 + 1, pd.NA]


@pytest.mark.parametrize("scale", SCALES)
def test_the_preprocessor_scales_original_rows_also_after_pickling(frame, scale):
    prepared = prepare(frame.assign(b=frame.b * 1000), scale=scale)
    stored = pickle.dumps(prepared.preprocessor)
    assert len(stored) < prepared.values.nbytes
    preprocessor = pickle.loads(stored)
    for rows in (prepared.frame, prepared.original):
        scaled = preprocessor.transform(preprocessor.to_frame(rows))
        np.testing.assert_array_equal(scaled, prepared.values)


def test_data_has_the_index_and_weights_of_the_usable_rows(frame):
    frame = frame.assign(n=np.arange(60) % 3 + 1.0).set_axis(range(100, 160))
    frame.loc[101, ["a", "b"]], frame.loc[105, "n"] = np.nan, np.nan
    prepared = prepare(frame, weight="n", scale="robust")
    for data in (prepared.to_data(), prepare(frame, **prepared.estimator_parameters).to_data()):
        assert data.index.equals(frame.index.drop([101, 105]))
        np.testing.assert_array_equal(data.weights, frame.n.drop([101, 105]))
        np.testing.assert_array_equal(data.values, prepared.values)


def test_incomplete_rows_are_kept_and_scaled_by_their_observed_cells(frame):
    frame.iloc[0], frame.iloc[1, 0], frame.iloc[2, 1] = np.nan, np.nan, np.inf
    prepared = prepare(frame, scale="standard", missing="keep")
    assert prepared.rows.tolist() == list(range(1, 60))
    assert np.argwhere(np.isnan(prepared.values)).tolist() == [[0, 0], [1, 1]]
    np.testing.assert_allclose(np.nanstd(prepared.values, axis=0), 1)


def test_a_path_is_read(frame, tmp_path):
    frame.to_csv(tmp_path / "a.csv", index=False)
    pd.testing.assert_frame_equal(as_frame(str(tmp_path / "a.csv")), frame)


def test_the_users_frame_is_never_changed(frame):
    before = frame.copy()
    copy = as_frame(frame)
    copy.iloc[0, 0] = 99
    make_labelled_table(prepare(frame, scale="standard"))
    pd.testing.assert_frame_equal(frame, before)


def test_only_measurements_are_clustered_by_default(frame):
    random = np.random.default_rng(1)
    frame = frame.assign(
        name=[f"person {i}" for i in range(60)],
        day=pd.date_range("2024-01-01", periods=60),
        date=45_000 + random.integers(300, size=60),
        flag=frame.a > 1,
        group=pd.Categorical(random.integers(30, size=60)),
        row=random.permutation(60) + 1,
        customer_id=random.integers(10**6, size=60),
        one=2.5,
        nothing=np.nan,
        sparse=frame.a.where(frame.index < 5),
        humid=random.integers(100, size=60),
    )
    prepared = prepare(frame)
    assert prepared.names == ("a", "b", "humid")
    assert prepared.skipped == {
        "name": "too many different values",
        "day": "dates or times",
        "date": "dates or times",
        "flag": "categories",
        "group": "class labels",
        "row": "a running number",
        "customer_id": "an identifier",
        "one": "constant",
        "nothing": "empty",
        "sparse": "mostly missing",
    }
    requested_columns = ["flag", "group", "row", "one"]
    np.testing.assert_array_equal(
        prepare(frame, requested_columns).original, frame[requested_columns].astype(float)
    )


def test_a_table_of_ratings_is_clustered():
    assert len(prepare(np.random.default_rng(0).integers(1, 6, size=(100, 3))).names) == 3


def test_rows_with_missing_cells_are_counted_and_exported_without_a_cluster(frame):
    frame.iloc[[0, 7], 0] = [np.nan, np.inf]
    frame["unused"] = None
    prepared = prepare(frame, missing="drop")
    assert prepared.notes == ("Left out 2 of 60 rows with missing or infinite cells in 'a'.",)
    np.testing.assert_array_equal(prepared.values, np.delete(VALUES, [0, 7], axis=0))
    table = make_labelled_table(prepared)
    assert table.loc[[0, 7], ["cluster", "posterior_0"]].isna().all(axis=None)
    assert not table["trimmed"].to_numpy(bool)[[0, 7]].any()
    assert table.cluster[1:4].tolist() == [-1, 0, 1]
    assert table.trimmed[1:4].tolist() == [True, False, False]


@pytest.mark.parametrize(
    "index", [pd.Index(["r"] * 60), pd.MultiIndex.from_product([range(30, 0, -1), ["a", "b"]])]
)
@pytest.mark.parametrize(
    "columns", [["x", "x"], [7, None], pd.MultiIndex.from_tuples([("m", "a"), ("m", "b")])]
)
def test_duplicate_labels_and_nullable_types_are_preserved(index, columns):
    frame = pd.DataFrame(VALUES.copy(), index=index, dtype="Float64").set_axis(columns, axis=1)
    frame.iloc[3, 1] = pd.NA
    frame.iloc[3, 0] = pd.NA
    prepared = prepare(frame)
    assert len(set(prepared.names)) == 2
    np.testing.assert_array_equal(prepared.values, np.delete(VALUES, 3, axis=0))
    np.testing.assert_array_equal(prepare(frame, prepared.names).values, prepared.values)
    table = make_labelled_table(prepared)
    assert table.index.equals(index)
    assert table.iloc[:, :2].set_axis([0, 1], axis=1).equals(frame.set_axis([0, 1], axis=1))
    assert table.iloc[:5, 2].tolist() == [-1, 0, 1, pd.NA, -1]


def test_an_existing_cluster_column_is_not_overwritten(frame):
    table = make_labelled_table(
        prepare(frame.assign(**{"cluster": "mine", "cluster (2)": "also mine"}))
    )
    assert table.iloc[0, 2:5].to_dict() == {
        "cluster": "mine",
        "cluster (2)": "also mine",
        "cluster (3)": -1,
    }


@pytest.mark.parametrize(("factor", "scale"), [(9.9, "none"), (10.1, "robust"), (1e-6, "robust")])
def test_auto_scales_when_spreads_differ_more_than_tenfold(factor, scale):
    prepared = prepare(np.outer(VALUES[:, 0], [1, factor]))
    assert prepared.scale == scale
    assert any("scaled robustly" in note for note in prepared.notes) == (scale == "robust")


def test_one_outlier_does_not_enable_scaling():
    assert prepare(np.r_[VALUES, [[1e150, 0]]]).scale == "none"


@pytest.mark.parametrize("rows", [59, 60])
def test_scalings_match_scipy(rows):
    values = VALUES[:rows]
    robust = (values - np.median(values, 0)) / stats.median_abs_deviation(values, scale="normal")
    np.testing.assert_allclose(prepare(values, scale="robust").values, robust)
    np.testing.assert_allclose(prepare(values, scale="standard").values, stats.zscore(values))
    np.testing.assert_allclose(prepare(values, scale="log").values, np.log(values))


def test_a_mostly_tied_column_is_scaled_whatever_its_unit():
    values = np.c_[VALUES[:, 0], np.where(np.arange(60) < 45, 0, VALUES[:, 1])]
    np.testing.assert_allclose(
        prepare(values * [1, 1e8], scale="robust").values, prepare(values, scale="robust").values
    )


@pytest.mark.parametrize("scale", SCALES)
def test_scaled_points_map_back_to_original_units(scale):
    prepared = prepare(datasets.wholesale(), scale=scale)
    np.testing.assert_allclose(prepared.to_original(prepared.values), prepared.original)
    pair = prepared.to_scaled(prepared.original[:, [4, 1]], [4, 1])
    np.testing.assert_array_equal(pair, prepared.values[:, [4, 1]])


@pytest.mark.parametrize("scale", ["robust", "standard"])
def test_weights_scale_like_repeated_rows(frame, scale):
    counts = np.arange(60) % 4
    weighted = prepare(frame.assign(n=counts), scale=scale, weight="n")
    assert weighted.names == ("a", "b")
    np.testing.assert_array_equal(weighted.weights, counts)
    repeated = prepare(VALUES.repeat(counts, axis=0), scale=scale)
    np.testing.assert_allclose(weighted.values.repeat(counts, axis=0), repeated.values)


def test_new_rows_get_the_same_preparation(frame):
    prepared = prepare(frame.assign(name="x"), scale="robust")
    for new_rows in (frame[["b", "a"]][:2], VALUES[:2], pl.from_pandas(frame[:2])):
        np.testing.assert_array_equal(prepared.transform(new_rows), prepared.values[:2])
    for one_row in (VALUES[0], prepared.frame.iloc[0]):
        np.testing.assert_array_equal(prepared.transform(one_row), prepared.values[:1])
    with pytest.raises(ValueError, match="no column 'b'"):
        prepared.transform(frame[["a"]])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": ["z"]}, "no column 'z'. Choose among 'a', 'b'"),
        ({"columns": []}, "at least one"),
        ({"weight": "name"}, "'name' holds text"),
        ({"scale": "minmax"}, "scale='minmax'.*robust"),
        ({"scale": "log"}, "'signed' is -1 in data row 1"),
        ({"weight": "signed"}, "negative, but 'signed' is -1 in data row 1"),
        ({"weight": "zero"}, "Every weight in 'zero' is zero"),
        ({"columns": ["a", "nothing"]}, "Every row has a missing cell in 'nothing'"),
    ],
)
def test_invalid_options_raise_specific_errors(frame, options, message):
    frame = frame.assign(name="x", signed=np.linspace(-1, 1, 60), zero=0, nothing=np.nan)
    with pytest.raises(ValueError, match=message):
        prepare(frame, **options)


def test_a_table_without_measurements_reports_column_roles():
    with pytest.raises(ValueError, match="'x1': constant; 'x2': constant"):
        prepare(np.ones((9, 2)))


def test_defaults_select_the_rows_that_released_scripts_clustered(frame):
    frame.iloc[0, 0], frame.iloc[1:6, 1] = np.nan, -999
    prepared = prepare(frame)
    assert prepared.rows.tolist() == list(range(1, 60))
    assert (prepared.original[:5, 1] == -999).all()
