"""Scripts and saved files of mixed and of wholly categorical tables."""

import json

import numpy as np
import pandas as pd
import pytest
from mixed_support import COLOURS, GRADES, KINDS, get_arguments, make_table

import trimwidget as tw
from trimwidget.explorer.panels.classroom.editor import drop_row
from trimwidget.explorer.state.methods import METHODS


def assert_script_reproduces(explorer):
    exec(explorer.to_code(), namespace := {})
    assert namespace["model"].objective_ == pytest.approx(explorer.model.objective_)
    np.testing.assert_array_equal(namespace["model"].labels_, explorer.model.labels_)
    return namespace["model"]


def reopen(path, **arguments):
    explorer = tw.load(path, **arguments).wait()
    explorer.close()
    return explorer


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", KINDS)
def test_the_script_and_the_files_reproduce_the_fit(explore_settled, tmp_path, kind, method):
    table = make_table(kind)
    explorer = explore_settled(table, **get_arguments(table), method=method, effort="quick")
    schema = explorer.prepared.schema
    assert assert_script_reproduces(explorer).preprocessor_.schema == schema
    for name, arguments in [("a.trimwidget", {}), ("a.json", {"data": table})]:
        reopened = reopen(explorer.save(tmp_path / name), **arguments)
        assert reopened.prepared.schema == schema
        assert reopened.model.objective_ == pytest.approx(explorer.model.objective_)
        pd.testing.assert_series_equal(
            reopened.to_frame()["cluster"], explorer.to_frame()["cluster"]
        )
        assert_script_reproduces(reopened)
    for suffix in ("csv", "xlsx"):
        for what in ("table", "imputed", "parameters", "parameters"):  # replaces its own file
            explorer.save(tmp_path / f"{what}.{suffix}", what)


def test_the_script_of_a_file_keeps_the_types(explore_settled, tmp_path):
    (table := make_table()).to_csv(path := tmp_path / "a.csv", index=False)
    explorer = explore_settled(path, **get_arguments(table))
    assert "read_table" in explorer.to_code()
    assert assert_script_reproduces(explorer).preprocessor_.schema == explorer.prepared.schema


def test_parameters_name_the_levels(explore_settled, tmp_path):
    table = make_table()
    explorer = explore_settled(table, **get_arguments(table))
    expected = explorer.model.category_probabilities_
    clusters = pd.read_csv(explorer.save(tmp_path / "a.csv", "parameters"))
    np.testing.assert_allclose(clusters["probability: district = 70"], expected["district"][70])
    np.testing.assert_allclose(clusters["probability: amount = zero"], expected["amount"]["zero"])
    assert not {"centre: colour", "sd: district", "sd: grade"} & set(clusters)
    assert set(clusters["centre: grade"]) < set(GRADES)
    stored = json.loads(explorer.save(tmp_path / "a.json").read_text())
    assert stored["level_probabilities"]["colour"] == expected["colour"].to_dict("list")
    centres = pd.DataFrame(stored["centres_in_original_units"], columns=stored["columns"])
    assert centres[["colour", "district"]].isna().all().all()
    assert centres["grade"].tolist() == clusters["centre: grade"].tolist()


def test_imputed_cells_are_levels_and_exact_zeros(explore_settled):
    table = make_table(missing_fraction=0.1)
    arguments = get_arguments(table) | {"scale": {"amount": "asinh"}}
    frame = explore_settled(table, **arguments).to_frame(imputed=True)
    assert set(frame["imputed: colour"]) == set(COLOURS)
    amounts = frame["imputed: amount"][table["amount"].isna()]
    assert (amounts == 0).any() and ((amounts == 0) | (amounts > 30)).all()


def make_table_with_secret_row():
    table = make_table()
    table["grade"] = table["grade"].cat.set_categories(["poor", "secret grade", *GRADES[1:]])
    table["size"] = table["size"].cat.add_categories("secret size")
    table.loc[0, ["colour", "size", "grade"]] = "secret", "secret size", "secret grade"
    return table


@pytest.mark.parametrize("removal", ["slice", "classroom", "parameters"])
def test_levels_of_removed_rows_are_not_saved(explore_settled, tmp_path, removal):
    table = make_table_with_secret_row()
    explorer = explore_settled(table[1:] if removal == "slice" else table, **get_arguments(table))
    if removal == "classroom":
        explorer.state.edit(drop_row(explorer.prepared, 0), np.zeros(len(table) - 1, np.int8))
    elif removal == "parameters":
        explorer = reopen(explorer.save(tmp_path / "all.json"), data=table[1:])
    assert "secret" not in explorer.to_code() + explorer.summary()
    assert_script_reproduces(explorer)
    for name, what in [("a.json", None), ("a.csv", "parameters"), ("b.csv", "imputed")]:
        assert "secret" not in explorer.save(tmp_path / name, what).read_text()
    reopened = reopen(tmp_path / "a.json", data=table[1:])
    np.testing.assert_array_equal(reopened.model.labels_, explorer.model.labels_)
    reopened = reopen(explorer.save(tmp_path / "a.trimwidget"))
    np.testing.assert_array_equal(reopened.model.labels_, explorer.model.labels_)
    if removal != "classroom":  # an analysis file keeps the undo history
        assert "secret" not in repr(reopened.prepared.schema)
