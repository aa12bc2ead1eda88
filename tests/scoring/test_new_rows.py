"""New rows, as people save them, get the right labels or an error that names the cause."""

from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from mixed_support import get_arguments, make_table

import trimwidget as tw
from trimwidget.tables.writing import ENCODERS

pytestmark = pytest.mark.filterwarnings("error::trimwidget.FitWarning")
TABLE = make_table().round(3)


@pytest.fixture(scope="module")
def explorer():
    arguments = get_arguments(TABLE) | {"missing_codes": {"y": [-999]}}
    with closing(tw.explore(TABLE, **arguments)) as explorer:
        yield explorer


def get_results(table):
    return table.loc[:, "cluster":].reset_index(drop=True)


def assert_same_results(actual, expected):
    pd.testing.assert_frame_equal(get_results(actual), get_results(expected))


@pytest.mark.parametrize("row_count", [1, 2, 240])
@pytest.mark.parametrize("dialect", [{}, {"sep": ";", "decimal": ","}, {"sep": "\t"}], ids=str)
@pytest.mark.filterwarnings("ignore:Every cell of")
def test_file_with_other_order_extra_column_and_codes(explorer, tmp_path, dialect, row_count):
    rows = TABLE.fillna({"y": -999}).iloc[:row_count, ::-1].assign(note="extra")
    rows.to_csv(tmp_path / "new.csv", index=False, **dialect)
    assert_same_results(explorer.label_rows(tmp_path / "new.csv"), explorer.to_frame()[:row_count])


def test_names_match_in_another_case_unless_ambiguous(explorer):
    rows = TABLE.rename(columns=lambda name: f" {name.upper()}")
    assert_same_results(explorer.label_rows(rows), explorer.to_frame())
    with pytest.raises(ValueError, match="lacks 1 of the model's 9 columns: 'x'"):
        explorer.label_rows(rows.assign(X=0))


def test_level_matches_with_decomposed_accents():
    table = TABLE[["x", "colour"]].dropna()
    model = tw.TClust(3, random_state=0).fit(table.replace({"green": "gr\u00fcn"}))
    result = tw.label_rows(model, table.replace({"green": "gru\u0308n"}))
    assert result["cluster"].tolist() == model.labels_.tolist()


def test_index_and_cells_are_kept(explorer):
    rows = TABLE.iloc[[5, 5, 2]].assign(extra=[[1], None, "=a"])
    pd.testing.assert_frame_equal(explorer.label_rows(rows)[list(rows)], rows)


@pytest.mark.parametrize(
    ("name", "value", "notice"),
    [("colour", "mauve", "not a level.* 3 cells, such as 'mauve'"), ("x", "lost", "'lost'")],
)
def test_unusable_value_counts_as_missing(explorer, name, value, notice):
    rows = TABLE.astype({name: object})
    rows.loc[:2, name] = value
    with pytest.warns(tw.FitWarning, match=notice) as records:
        result = explorer.label_rows(rows)
    assert records[0].filename == __file__
    rows.loc[:2, name] = None
    assert_same_results(result, explorer.label_rows(rows))


def test_empty_row_has_no_cluster(explorer):
    with pytest.warns(tw.FitWarning, match="No cluster for 1 row"):
        result = explorer.label_rows(TABLE.reindex(range(241)))
    assert result["cluster"].isna().tolist() == [False] * 240 + [True]


def test_earlier_labels_are_kept(explorer):
    with pytest.warns(tw.FitWarning, match=r"new labels are in 'cluster \(2\)'"):
        result = explorer.label_rows(explorer.to_frame().assign(cluster=9))
    assert (result["cluster"] == 9).all()
    assert result["cluster (2)"].tolist() == explorer.to_frame()["cluster"].tolist()


def test_excess_trimming_is_reported_unless_it_may_be_chance(explorer):
    rows = TABLE.assign(x=TABLE["x"] + 100 * (TABLE.index % 4 == 0))
    with pytest.warns(tw.FitWarning, match=r"of 240 rows are trimmed \(2\d%\).*alpha=0.05"):
        explorer.label_rows(rows)
    assert explorer.label_rows(rows[:4])["trimmed"].any()


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (TABLE.drop(columns=["x", "size"]), "lacks 2 of the model's 9 columns: 'x', 'size'"),
        (TABLE.assign(x="high"), "'x' holds text, such as 'high'"),
        (TABLE[:0], "no rows"),
        (TABLE.reindex([-1]), "No row can be labelled"),
    ],
)
def test_unusable_table_is_refused(explorer, rows, cause):
    with pytest.raises(ValueError, match=cause):
        explorer.label_rows(rows)


def test_value_without_logarithm_trims_its_row():
    table = tw.datasets.faithful()
    model = tw.TClust(2, scale="log", random_state=0).fit(table)
    table.iloc[0, 0] = 0
    with pytest.warns(tw.FitWarning, match="Trimmed 1 row with a value that has no logarithm"):
        result = tw.label_rows(model, table)
    assert result["cluster"].tolist() == [-1, *model.labels_[1:]]


@pytest.mark.parametrize("convert", [np.asarray, pd.DataFrame])
def test_estimator_without_preprocessing(convert):
    rows = convert(tw.datasets.swissbank())
    model = tw.TClust(2, random_state=0).fit(rows)
    assert tw.label_rows(model, rows)["cluster"].tolist() == model.labels_.tolist()


def test_result_columns_do_not_depend_on_cell_trimming(explorer):
    with closing(tw.explore(TABLE, cell_alpha=0.05, **get_arguments(TABLE))) as other:
        assert other.to_frame().dtypes.equals(explorer.to_frame().dtypes)


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize("levels", [("none", "-"), ("1.1", "1.10"), ("5%", "$5"), ("NA", "EU")])
def test_level_does_not_depend_on_the_other_rows_of_its_file(tmp_path, levels, suffix):
    """A file of one such level alone is read as numbers, or as missing cells."""
    answers = np.resize([*levels, levels[0], "other"], len(TABLE))
    table = TABLE[["x"]].fillna(0).assign(answer=answers)
    model = tw.TClust(3, random_state=0).fit(table)
    path = tmp_path / f"new.{suffix}"
    for level in levels:
        rows = table[table["answer"] == level][:2].reset_index(drop=True)
        path.write_bytes(ENCODERS[suffix](rows))
        assert_same_results(tw.label_rows(model, path), tw.label_rows(model, rows))


def test_model_must_be_an_estimator(explorer):
    with pytest.raises(TypeError, match=r"^model has the type DataFrame.*load_model"):
        tw.label_rows(TABLE, explorer.model)
