"""The panels and controls on mixed and on wholly categorical tables."""

import re

import numpy as np
import pandas as pd
import pytest
from mixed_support import COLOURS, GRADES, KINDS, get_arguments, make_table

from trimwidget.explorer.panels.tabs import SECTIONS
from trimwidget.explorer.plots.scatter import PointerEvent
from trimwidget.explorer.state.methods import METHODS
from trimwidget.explorer.widgets.helpers import iter_subwidgets
from trimwidget.explorer.widgets.job import Job


@pytest.fixture
def explore_table(explore_settled):
    def create_explorer(table, **settings):
        return explore_settled(table, **get_arguments(table), effort="quick", **settings)

    return create_explorer


def get_rows(html):
    """The text of each table cell, by row."""
    return [
        [re.sub("<.*?>", "", cell) for cell in re.findall("<td>(.*?)</td>", row)]
        for row in re.findall("<tr>(<td>.*?)</tr>", html)
    ]


def open_every_section(explorer):
    explorer.state.picked_row, explorer.state.selection = 0, [0, 1]
    for section in SECTIONS:
        if section.is_applicable(explorer.state):
            panel = explorer.tabs.select(section.tab, section.title)
            if section.title == "Stability":
                panel.replicates.value = 20
                panel.job.start()
            if section.title == "Pin":
                panel.pin_fit()
            for job in iter_subwidgets(panel):
                if isinstance(job, Job):
                    job.wait()
            if linked_state := getattr(panel, "linked_state", None):
                assert not linked_state.error, section.title
            assert not explorer.wait().state.error, section.title


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", KINDS)
def test_every_section_opens_without_an_error(explore_table, kind, method):
    open_every_section(explore_table(make_table(kind, n=90), method=method))


@pytest.mark.parametrize("column", ["colour", "grade", "rating", "amount"])
def test_every_section_opens_for_one_column(explore_table, column):
    explorer = explore_table(make_table(n=90)[[column]], k=2)
    open_every_section(explorer)
    if levels := {"colour": sorted(COLOURS), "grade": GRADES}.get(column):
        rows = get_rows(explorer.tabs.select("Views", "Posteriors").table.value)
        assert [row[0] for row in rows] == levels


def test_a_rare_level_explains_a_row(explore_table):
    table = make_table("categorical")
    table.loc[0, "colour"] = "pink"
    explorer = explore_table(table)
    explorer.state.picked_row = 0
    html = explorer.tabs.select("Trust", "Why this row?").table.value
    assert "colour is rarely pink" in html and "Distance" not in html
    assert get_rows(html)[3][:3] == ["colour", "pink\N{NO-BREAK SPACE}(&lt;1%)", "red"]


def test_a_trimmed_amount_is_compared_with_those_that_are_not_zero(explore_table):
    table = make_table(missing_fraction=0)
    table.loc[(table.index % 3 == 0) & (table.index > 90), "amount"] = 0.0
    table.loc[0, "amount"] = 900.0
    explorer = explore_table(table, cell_alpha=0.05, alpha=0)
    cell = explorer.list_trimmed_cells().iloc[0]
    assert (cell["column"], cell["expected"]) == ("amount", pytest.approx(80, abs=15))
    view = explorer.tabs.select("Trust", "Trimmed cells")
    assert get_rows(view.table.value)[0][1:] == ["amount", "900", f"{cell['expected']:.4g}"]
    view.display_mode.value = "Map"
    assert get_rows(view.table.value)[0][1] == table["colour"][0]


def test_skewness_lists_the_numeric_columns(explore_table):
    explorer = explore_table(make_table(), method="skew_normal")
    rows = get_rows(explorer.tabs.select("Views", "Skewness").table.value)
    assert [row[1] for row in rows] == ["x", "rating", "y", "amount (if not zero)", "grade"] * 3
    assert float(rows[5][2]) == pytest.approx(
        explorer.prepared.to_original(explorer.picture.fit.centres)[1, 1], rel=1e-3
    )


@pytest.mark.parametrize(("method", "labels"), [("tclust", ["Equal weights"]), ("skew_normal", [])])
def test_controls_without_an_effect_are_hidden(explore_table, method, labels):
    explorer = explore_table(make_table(), method=method)
    controls, mixed_labels = explorer.controls, list(explorer.controls.methods.option_controls)
    explorer.columns = ["colour", "flag", "size"]
    assert list(controls.methods.option_controls) == labels
    assert controls.sliders.c.slider.disabled
    assert controls.methods.comparison_button.layout.display == "none"
    assert "c=" not in explorer.summary() and "bind" not in explorer.summary()
    explorer.columns = list(make_table())
    assert list(controls.methods.option_controls) == mixed_labels
    assert not controls.sliders.c.slider.disabled


def test_criteria_of_categorical_columns_do_not_vary_c(explore_table):
    panel = explore_table(make_table("categorical")).tabs.select("Choose", "Criteria")
    assert panel.job.wait()["c"].nunique() == 1
    assert "c =" not in panel.table.value and panel.structures.layout.display == "none"


def test_bootstrap_says_why_it_does_not_apply(explore_table):
    explorer = explore_table(make_table())
    panel = explorer.tabs.select("Choose", "Bootstrap")
    assert "continuous" in panel.note.value and panel.job.layout.display == "none"
    explorer.state.load(columns=["x", "y"], column_types={})
    assert panel.job.layout.display != "none"


def apply_tool(explorer, tool, row, point):
    explorer.tabs.select("Classroom", "Compare")
    _, handler = explorer.state.tools[tool]
    for phase in ("down", "drag", "up"):
        handler(PointerEvent(phase, row, np.array(point, dtype=float)))
    explorer.wait()


@pytest.mark.parametrize("axes", [None, (0, 1), (2, 3), (5, 6), (7, 8)])
def test_edits_write_only_valid_cells(explore_table, axes):
    explorer = explore_table(table := make_table())
    if axes:
        explorer.projection, explorer.axes = "columns", axes
    for row, point in enumerate([(0.7, 0.4), (-30, -30), (1.6, 9)]):
        apply_tool(explorer, "move", row, point)
        apply_tool(explorer, "add", None, point)
    edited = explorer.prepared.frame
    assert len(edited) == len(table) + 3 and edited[-3:].notna().all().all()
    assert not edited[:3].equals(table[:3]) and edited.dtypes.equals(table.dtypes)
    for name in ("colour", "flag", "rating", "size", "district", "grade"):
        assert set(edited[name].dropna()) == set(table[name].dropna())
    assert not ((edited["amount"] < 1) & (edited["amount"] != 0)).any()
    expected = explorer.prepared.transform(edited)[explorer.prepared.rows]
    np.testing.assert_allclose(explorer.prepared.values, expected)
    pd.testing.assert_frame_equal(table, make_table())


def test_a_categorical_row_moves_between_levels_on_column_axes_only(explore_table):
    explorer = explore_table(make_table("categorical"))
    explorer.projection = "principal"
    with pytest.raises(ValueError, match="Two columns"):
        apply_tool(explorer, "move", 0, (0, 0))
    explorer.projection, explorer.axes = "columns", (0, 3)
    apply_tool(explorer, "move", 0, (0.8, 2.2))
    assert explorer.prepared.frame.loc[0, ["colour", "district"]].tolist() == ["green", 70]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", KINDS)
def test_steps_run_from_a_random_start(explore_table, kind, method):
    explorer = explore_table(make_table(kind, n=90), method=method)
    panel = explorer.tabs.select("Classroom", "Steps")
    assert not panel.playback_state.tools and "cannot be placed" in panel.caption.value
    for _ in range(7):
        panel.step_forward()
    assert not panel.playback_state.error
