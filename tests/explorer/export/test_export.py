"""Results out, for every method in the explorer's table."""

import json
import sys
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import trimwidget as tw
from trimwidget import datasets
from trimwidget.explorer import METHODS
from trimwidget.tables import Scaling, prepare

every_method = pytest.mark.parametrize("method", METHODS)
AWKWARD_NAMES = ["$x^{$", "<img src=x>\n'''\"); raise SystemExit #"]


@pytest.fixture
def explore():
    opened = []

    def explore(data=None, **settings):
        data = datasets.faithful() if data is None else data
        opened.append(tw.explore(data, **{"k": 2} | settings))
        return opened[-1]

    yield explore
    for explorer in opened:
        explorer.close()


def run(code, **variables):
    exec(code, variables)
    return variables


def assert_reproduced(explorer, code=None, **variables):
    result = run(code or explorer.to_code(), **variables)["result"]
    assert result["cluster"].tolist() == explorer.to_frame()["cluster"].tolist()
    np.testing.assert_allclose(result["posterior_0"], explorer.to_frame()["posterior_0"], atol=1e-4)


@every_method
def test_code_reproduces_columns_scaling_weights_and_missing_rows(explore, method, tmp_path):
    frame = datasets.ais().assign(n=np.arange(202) % 3 + 1)
    frame.loc[5, "n"] = frame.loc[8, "Fe"] = np.nan
    frame.to_csv(tmp_path / "it's.csv", sep=";", decimal=",", index=False)
    choices = {"columns": ["Fe", "BMI", "LBM"], "weight": "n", "random_state": 4}
    explorer = explore(tmp_path / "it's.csv", method=method, k=3, alpha=0.11, c=3.3, **choices)
    assert explorer.to_frame()["cluster"].isna().tolist() == (frame.index == 5).tolist()
    assert len(explorer.to_code().splitlines()) < 25
    assert_reproduced(explorer)


@every_method
def test_code_reproduces_a_fit_that_the_search_would_not_find(explore, method):
    corners = np.repeat([[0, 0], [0, 20], [30, 0], [30, 20]], 50, axis=0)
    explorer = explore(corners + np.random.default_rng(0).normal(size=(200, 2)), method=method, c=1)
    state, searched = explorer.state, explorer.model.objective_
    state.show_fit(state.make_estimator(init=[[15, 0], [15, 20]]).solve(state.data))
    assert explorer.model.objective_ != pytest.approx(searched)
    assert_reproduced(explorer)


@pytest.mark.parametrize(
    "options",
    [
        {"constraint": "determinant", "equal_weights": True, "effort": "thorough"},
        {"method": "trimmed_kmeans", "penalty": "huber", "scale": "log"},
    ],
)
def test_code_keeps_options(explore, options):
    explorer = explore(**options)
    assert "tw.datasets.faithful()" in explorer.to_code()
    assert run(explorer.to_code())["model"].get_params() == explorer.model.get_params()
    assert_reproduced(explorer)


def test_code_names_a_users_own_penalty(explore):
    def gentle(distances):
        return np.log1p(distances)

    assert_reproduced(explore(method="trimmed_kmeans", penalty=gentle), gentle=gentle)


def test_code_reads_the_same_sheet(explore, tmp_path):
    with pd.ExcelWriter(tmp_path / "two.xlsx") as writer:
        datasets.faithful().to_excel(writer, sheet_name="a")
        datasets.swissbank().to_excel(writer, sheet_name="b")
    assert_reproduced(explore(tw.read_table(tmp_path / "two.xlsx", sheet="b")))


def test_code_does_not_read_a_file_that_the_frame_no_longer_equals(explore, tmp_path):
    datasets.faithful().to_csv(tmp_path / "a.csv", index=False)
    for frame in (tw.read_table(tmp_path / "a.csv"), datasets.faithful()):
        frame["waiting"] = frame["waiting"].to_numpy()[::-1]
        assert_reproduced(explore(frame))


def test_code_does_not_restore_names_that_were_removed(explore, tmp_path):
    datasets.faithful().assign(name="Ann").to_csv(tmp_path / "a.csv", index=False)
    code = explore(tw.read_table(tmp_path / "a.csv").assign(name="***")).to_code()
    assert "read_table" not in code and "Ann" not in code


def test_code_and_json_carry_a_log_scaling_and_missing_value_codes(explore, tmp_path):
    frame = datasets.faithful() - [0, 43]
    frame.loc[:4, "eruptions"] = -99
    explorer = explore(frame, scale=Scaling("custom", [3, 3], [1, 0.5], log_offsets=[None, 2]))
    assert_reproduced(explorer)
    np.testing.assert_array_equal(
        run(explorer.to_code())["model"].to_data(frame).values, explorer.prepared.values
    )
    saved = json.loads(explorer.save(tmp_path / "a.json").read_text())
    assert saved["scaling"]["log_offsets"] == [None, 2]
    again = prepare(
        frame,
        scale=Scaling(**saved["scaling"]),
        missing="keep",
        missing_codes=saved["missing_codes"],
    )
    np.testing.assert_array_equal(again.values, explorer.prepared.values)


def test_code_uses_the_notebooks_variable_or_asks_for_one(explore, monkeypatch):
    points = np.random.default_rng(0).normal(size=(3000, 2)) + np.arange(3000)[:, None] % 2 * 6
    explorer = explore(points)
    assert_reproduced(explorer, data=points)
    assert_reproduced(explorer, explorer.to_code("both[0]"), both=[points])
    monkeypatch.setattr(sys.modules["__main__"], "my_points", points, raising=False)
    assert_reproduced(explorer, my_points=points)


def test_code_keeps_the_scaling_of_a_table_whose_rows_were_moved(explore):
    explorer = explore()
    prepared = explorer.prepared
    moved = prepared.original * np.where(np.arange(272) < 100, 1.3, 1.0)[:, None]
    frame = pd.DataFrame(moved, columns=prepared.names)
    explorer.state.edit(
        replace(prepared, frame=frame, original=moved, values=prepared.to_scaled(moved))
    )
    script = run(explorer.to_code())
    np.testing.assert_array_equal(script["model"].to_data(frame).values, explorer.prepared.values)
    assert_reproduced(explorer)


def test_awkward_names_stay_text_in_code_and_figures(explore, tmp_path):
    frame = datasets.faithful().set_axis(AWKWARD_NAMES, axis=1)
    explorer = explore(frame.assign(**{"$a^{$": "$b^{$"}))
    assert_reproduced(explorer)
    explorer.state.colour_column = "$a^{$"
    svg = explorer.save(tmp_path / "a.svg").read_text()
    assert all(text in svg for text in ("$x^{$", "$a^{$", "$b^{$", "&lt;img src=x&gt;"))
    assert ElementTree.fromstring(svg).tag.endswith("svg")


@every_method
def test_predict_prepares_new_rows_like_the_fitted_ones(explore, method):
    frame = datasets.faithful()
    explorer = explore(frame, method=method)
    assert explorer.prepared.scale == "robust"
    assert explorer.predict(frame.iloc[:, ::-1]).tolist() == explorer.model.labels_.tolist()
    new = pd.DataFrame(
        {"eruptions": [3.6, 30, None, None], "waiting": [79, 79, None, 79]}, index=list("abcd")
    )
    first = explorer.model.labels_[0]
    assert explorer.predict(new).to_dict() == {"a": first, "b": -1, "c": None, "d": first}


@every_method
def test_saved_tables_and_parameters(explore, method, tmp_path):
    explorer = explore(method=method)
    expected = explorer.to_frame()
    for saved in (
        pd.read_csv(explorer.save(tmp_path / "a.csv")),
        pd.read_excel(explorer.save(tmp_path / "a.xlsx"), engine="openpyxl"),
    ):
        saved["trimmed_columns"] = saved["trimmed_columns"].astype(str).fillna("")
        pd.testing.assert_frame_equal(saved, expected, check_dtype=False)

    clusters = pd.read_csv(explorer.save(tmp_path / "b.csv", "parameters"))
    groups = expected[expected.cluster >= 0].groupby("cluster")["waiting"]
    assert clusters["rows"].tolist() == groups.size().tolist()
    np.testing.assert_allclose(clusters["centre: waiting"], groups.mean(), rtol=0.01)
    np.testing.assert_allclose(clusters["sd: waiting"], groups.std(), rtol=0.3)

    saved = json.loads(explorer.save(tmp_path / "a.json").read_text())
    values = (datasets.faithful() - saved["scaling"]["centres"]) / saved["scaling"]["spreads"]
    model = getattr(tw, saved["estimator"])(**saved["settings"], init=saved["parameters"])
    np.testing.assert_array_equal(model.fit(values).labels_, explorer.model.labels_)


def test_imputed_columns_are_saved_on_request_and_trimmed_cells_are_named(explore, tmp_path):
    frame = datasets.swissbank()
    frame.loc[3, "Length"], frame.loc[7, "Diagonal"] = np.nan, 1410.0
    explorer = explore(frame, cell_alpha=0.02)
    plain = pd.read_csv(explorer.save(tmp_path / "a.csv"))
    assert "imputed: Length" not in plain and plain.cluster[[3, 7]].min() >= 0
    assert plain.trimmed_columns[7] == "Diagonal"
    saved = pd.read_csv(explorer.save(tmp_path / "b.csv", "imputed"))
    assert np.isnan(saved.Length[3]) and saved.Diagonal[7] == 1410
    assert saved["imputed: Length"][3] == pytest.approx(215, abs=1)
    assert saved["imputed: Diagonal"][7] == pytest.approx(141.5, abs=1)
    assert run(explorer.to_code())["result"].trimmed_columns[7] == "Diagonal"
    np.testing.assert_allclose(explorer.model.impute(frame).Length, saved["imputed: Length"])


def test_save_refuses_an_unknown_format_and_the_datas_own_file(explore, tmp_path):
    datasets.faithful().to_csv(path := tmp_path / "mine.csv")
    before = path.read_bytes()
    explorer = explore(path)
    with pytest.raises(ValueError, match=r"'a\.doc'.*'figure' as \.png, \.svg"):
        explorer.save(tmp_path / "a.doc")
    frame = tw.read_table(path)
    (link := tmp_path / "link.csv").hardlink_to(path)
    for source in (explorer, explore(frame[frame.waiting > 50])):
        for target in (path, link):
            with pytest.raises(ValueError, match="overwrite=True"):
                source.save(target)
    assert path.read_bytes() == before


@pytest.mark.parametrize("cell_alpha", [0, 0.02])
def test_dropna_keeps_the_complete_rows_of_a_labelled_table(explore, cell_alpha):
    assert len(explore(datasets.swissbank(), cell_alpha=cell_alpha).to_frame().dropna()) == 200
