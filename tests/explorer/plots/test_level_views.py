"""The explorer's views of a table with categorical, ordinal and zero-inflated columns."""

import base64
import gzip
import re

import numpy as np
import pandas as pd
import pytest

import trimwidget
from trimwidget.explorer.export.page import stops
from trimwidget.explorer.export.page.document import encode_page
from trimwidget.explorer.panels.clusters.matrix import ScatterMatrix
from trimwidget.explorer.plots.scatter import ScatterView
from trimwidget.explorer.plots.tooltip import get_tooltip_lines


@pytest.fixture
def table():
    rng, groups = np.random.default_rng(0), np.arange(300) % 2
    answers = np.where(rng.random((300, 5)) < 0.85, groups[:, None], rng.integers(3, size=(300, 5)))
    table = pd.DataFrame(np.array(["never", "often", "unsure"])[answers]).add_prefix("q")
    table["rating"] = pd.Categorical.from_codes(answers[:, 0], ["low", "mid", "high"], True)
    table["spend"] = rng.lognormal(3, 0.3, 300) * groups
    table.loc[0] = ["never", np.nan, "never", "never", "never", np.nan, np.nan]
    return table


@pytest.fixture
def explore_columns(explore_settled, table):
    def create_explorer(*columns):
        columns = [*(columns or table)]
        types = {"spend": "zero_inflated"} if "spend" in columns else None
        return explore_settled(table, columns=columns, column_types=types, k=2, alpha=0.02)

    return create_explorer


def read_payload(explorer, monkeypatch):
    monkeypatch.setattr(stops, "_ALPHAS", (0.0,))
    monkeypatch.setattr(stops, "_CS", (1.0,))
    monkeypatch.setattr(stops, "_MIN_LAST_K", 1)
    page = encode_page(explorer.state)
    return gzip.decompress(base64.b64decode(re.search(rb'octet-stream">(.*?)<', page)[1]))


def test_a_tooltip_names_the_levels_of_imputed_cells(explore_columns):
    state = explore_columns().state
    lines = get_tooltip_lines(state.prepared, 0, state.picture, state.plane)
    values = {name: value for name, value, _ in lines}
    assert values["q0"] == "never"
    assert values["q1"] == "missing, most likely never"
    assert values["rating"] == "missing, expected low"
    assert values["spend"] == "missing, expected 0"


def test_a_lasso_around_a_pair_of_levels_selects_its_rows(explore_columns, table):
    state = explore_columns("q0", "q2").state
    view = ScatterView(state)
    square = np.array([[0.5, -0.5], [1.5, -0.5], [1.5, 0.5], [0.5, 0.5]])
    message = {"type": "lasso", "polygon": view._framing.to_canvas(square), "add": False}
    view._on_message(view.canvas, message, [])
    assert state.selection == table.query("q0 == 'often' and q2 == 'never'").index.tolist()
    view.close()


@pytest.mark.parametrize("columns", [(), ("q0", "q1", "q2"), ("q0", "spend"), ("q0",)])
def test_an_analysis_file_restores_the_plane(explore_columns, tmp_path, columns):
    explorer = explore_columns(*columns)
    restored = trimwidget.load(explorer.save(tmp_path / "work.trimwidget")).wait()
    assert restored.state.view_state.get_view() == explorer.state.view_state.get_view()
    if (plane := explorer.state.plane) is not None:
        expected = plane.project_rows(explorer.picture)
        assert restored.state.plane.project_rows(restored.picture) == pytest.approx(expected)
    restored.close()


def test_the_scatter_matrix_keeps_distinct_rows_inside_their_panels(explore_columns):
    state = explore_columns("q0", "q1", "rating", "spend").state
    matrix = ScatterMatrix(state)
    for points in np.frombuffer(matrix.canvas.points, np.float32).reshape(12, 300, 2):
        assert len(np.unique(points, axis=0)) == 300
        assert len(np.unique(np.floor(points), axis=0)) == 1
    matrix.close()


def test_the_page_holds_only_the_level_names_that_it_draws(explore_columns, monkeypatch):
    explorer = explore_columns()
    explorer.state.axes = (5, 6)
    payload = read_payload(explorer, monkeypatch)
    assert b"high" in payload and b"never" not in payload
    explorer.state.projection = "discriminant"
    payload = read_payload(explorer, monkeypatch)
    assert payload.count(b"never") == sum("never" in a.name for a in explorer.state.plane.arrows)


@pytest.mark.parametrize("column", ["q0", "rating", "spend"])
def test_one_column_has_a_figure_and_a_page(explore_columns, monkeypatch, column):
    explorer = explore_columns(column)
    explorer.to_figure().draw_without_rendering()
    assert b'"levels"' in read_payload(explorer, monkeypatch)
