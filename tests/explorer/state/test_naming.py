"""Cluster names stay with their rows, and reach every export as text."""

import io
import json
from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import pytest
from matplotlib.figure import Figure

import trimwidget as tw
from trimwidget.explorer.state.naming import NameMatcher

NAMES = {0: "Left", 1: "Middle", 2: "Right"}


@pytest.fixture
def table():
    """Three groups, whose order by x is the reverse of that by y."""
    rng = np.random.default_rng(0)
    groups = np.repeat([0, 1, 2], [100, 60, 40])
    centres = np.array([[0, 30, 0], [10, 10, 20], [30, 0, 5]])
    frame = pd.DataFrame(centres[groups] + rng.normal(size=(200, 3)), columns=["x", "y", "z"])
    return frame.assign(group=np.array([*NAMES.values()])[groups])


@pytest.fixture
def explorer(explore, table):
    explorer = explore(table, columns=["x", "y", "z"], k=3)
    explorer.cluster_names = NAMES
    return explorer


def assert_names_match_groups(explorer):
    kept = explorer.to_frame().query("not trimmed")
    assert kept["cluster_name"].tolist() == kept["group"].tolist()


def test_names_follow_rows_through_settings_and_columns(explorer):
    assert explorer.cluster_names == NAMES
    for name, value in [("k", 1), ("k", 5), ("alpha", 0.1), ("method", "trimmed_kmeans"), ("k", 3)]:
        setattr(explorer, name, value)
        explorer.wait()
    assert_names_match_groups(explorer)
    explorer.columns = ["y", "z"]
    assert explorer.wait().cluster_names == {0: "Right", 1: "Middle", 2: "Left"}
    assert_names_match_groups(explorer)
    explorer.scale = "robust"
    assert_names_match_groups(explorer)


def test_a_name_keeps_its_colour(explorer):
    expected = {name: explorer.picture.colours[j] for j, name in NAMES.items()}
    for name, value in [("k", 1), ("k", 5), ("k", 2), ("k", 3), ("columns", ["y", "z"])]:
        setattr(explorer, name, value)
        picture = explorer.state.wait()
        colours = {name: picture.colours[j] for j, name in picture.cluster_names.items()}
        assert colours.items() <= expected.items() and len(set(picture.colours)) == explorer.k
    explorer.cluster_names = {}
    explorer.alpha = 0.1
    assert explorer.state.wait().colours == picture.colours == [*expected.values()][::-1]


def test_names_are_observable_and_end_with_the_table(explorer):
    changes = []
    explorer.observe(lambda change: changes.append(change.new), "cluster_names")
    fit, plane = explorer.picture.fit, explorer.plane
    explorer.cluster_names = {1: "  Two \n words ", 2: " "}
    assert explorer.picture.fit is fit and explorer.plane is plane
    assert set(explorer.to_frame()["cluster_name"]) == {
        *("Cluster 0", "Two words", "Cluster 2", "Trimmed")
    }
    explorer.state.load(tw.datasets.swissbank())
    assert "cluster_name" not in explorer.to_frame()
    assert changes == [{1: "Two words"}, {}]


@pytest.mark.parametrize("names", [{3: "a"}, {-1: "a"}, {"0": "a"}, {0: 1}, ["a"], {0: "a" * 81}])
def test_invalid_names_change_nothing(explorer, names):
    with pytest.raises(ValueError, match="cluster_names"):
        explorer.cluster_names = names
    assert explorer.cluster_names == NAMES


def test_names_are_saved_and_reopened(explorer, table, tmp_path):
    analysis, parameters = (explorer.save(tmp_path / name) for name in ("a.trimwidget", "a.json"))
    assert json.loads(parameters.read_bytes())["cluster_names"]["2"] == "Right"
    assert tw.load_model(parameters).cluster_names_ == NAMES
    for reopened in tw.load(analysis), tw.load(parameters, table), tw.load(parameters, table[30:]):
        assert reopened.cluster_names == NAMES
        reopened.columns = ["y", "z"]
        assert_names_match_groups(reopened)
        reopened.close()


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_named_table_can_be_saved_again_and_is_not_clustered(explore, explorer, tmp_path, suffix):
    explorer.save(tmp_path / f"a.{suffix}")
    path = explorer.save(tmp_path / f"a.{suffix}")
    assert "earlier clustering" in explore(path).prepared.skipped["cluster_name"]


def test_names_stay_text_in_every_export(explorer, tmp_path):
    names = {0: '=HYPERLINK("x")', 1: r"$\bad{$ <img src=x>", 2: "\"\"\"''' \\"}
    explorer.cluster_names = names
    assert "<img" not in explorer.view.summary.html.value

    exec(explorer.to_code(), variables := {})
    assert variables["result"]["cluster_name"].equals(explorer.to_frame()["cluster_name"])

    for figure in (
        explorer.to_figure(),
        tw.plotting.plot_fit(explorer.model, explorer.to_frame(), ax=Figure().add_subplot()).figure,
    ):
        figure.savefig(io.BytesIO())  # mathtext would raise
        assert figure.axes[0].get_legend().get_texts()[1].get_text().startswith(names[1])

    assert f"'{names[0]}" in set(pd.read_csv(explorer.save(tmp_path / "a.csv"))["cluster_name"])
    sheet = openpyxl.load_workbook(explorer.save(tmp_path / "a.xlsx")).active
    cells = {(cell.value, cell.data_type) for cell in sheet["F"]}
    assert cells == {(name, "s") for name in (*names.values(), "cluster_name", "Trimmed")}


def test_axes_take_column_names(explorer):
    explorer.axes = ("z", "x")
    assert explorer.axes == (2, 0) and explorer.plane.columns == (2, 0)
    with pytest.raises(ValueError, match="'group', which is not a clustered column"):
        explorer.axes = ("x", "group")


def test_name_does_not_move_to_a_cluster_that_shares_a_few_rows(explorer):
    """Left splits in two, one half with a row of Right, while Middle and Right merge."""
    picture = explorer.state.wait()
    labels = np.repeat([0, 1, 2, 1], [60, 40, 99, 1])
    reference = replace(
        picture, fit=replace(picture.fit, labels=np.repeat([0, 1, 2], [100, 60, 40]))
    )
    refitted = replace(picture, fit=replace(picture.fit, labels=labels))
    assert NameMatcher(reference).assign_names(refitted).cluster_names == {0: "Left", 2: "Middle"}


def test_names_are_read_from_the_settled_fit(explorer):
    explorer.columns = ["y", "z"]
    explorer.cluster_names |= {1: "Centre"}
    assert explorer.cluster_names == {0: "Right", 1: "Centre", 2: "Left"}


def test_observer_reads_the_displayed_names_without_waiting(explorer):
    seen = []
    explorer.observe(lambda change: seen.append(explorer.cluster_names), "cluster_names")
    explorer.columns = ["y", "z"]
    assert explorer.busy and seen == [{}]


def test_a_cluster_cannot_take_the_name_of_the_trimmed_rows(explorer):
    with pytest.raises(ValueError, match="trimmed rows"):
        explorer.cluster_names = {0: "Trimmed"}
