import ipywidgets as w
import numpy as np
import pandas as pd
import pytest

import trimwidget as tw
from trimwidget.datasets import SCENES
from trimwidget.explorer import METHODS
from trimwidget.explorer.panels.classroom import steps
from trimwidget.explorer.plots.scatter import PointerEvent
from trimwidget.tables import prepare


def apply_tool(state, tool, row, *points):
    _, handler = state.tools[tool]
    phases = [("down", points[0]), *(("drag", point) for point in points[1:]), ("up", points[-1])]
    for phase, point in phases:
        handler(PointerEvent(phase, row, np.array(point, dtype=float)))


def make_mixed_frame(index):
    frame = tw.datasets.wholesale()[:60].assign(count=2, flag=True, name="a")
    frame["Milk"] = frame["Milk"].astype("Int64").mask(np.arange(60) == 1)
    return frame.set_axis(index)


@pytest.mark.parametrize(
    ("index", "scale"),
    [
        (pd.RangeIndex(60), "robust"),
        (pd.Index(["same"] * 60), "log"),
        (pd.date_range("2020", periods=60), "standard"),
        (pd.MultiIndex.from_product([range(6), range(10)]), "none"),
    ],
)
def test_edits_keep_the_table_consistent_and_the_users_frame_unchanged(
    explore_settled, index, scale
):
    frame = make_mixed_frame(index)
    explorer = explore_settled(
        frame, columns=["Fresh", "Milk", "Frozen"], weight="count", scale=scale, k=2
    )
    state, first, explorer.axes = explorer.state, explorer.prepared, (0, 1)
    compare = explorer.tabs.select("Classroom", "Compare")

    apply_tool(state, "move", 5, (0, 0), (1, 1), (2, 3))
    np.testing.assert_allclose(state.prepared.values[5], [2, 3, first.values[5, 2]], atol=1e-3)
    apply_tool(state, "move", 6, (9, 9))  # a click moves nothing
    apply_tool(state, "move", None, (0, 0), (1, 1))
    apply_tool(state, "add", None, (1.5, 2.5))
    apply_tool(state, "delete", 3, (0, 0))
    edited = state.prepared
    np.testing.assert_allclose(edited.values[-1, :2], [1.5, 2.5], atol=1e-3)
    reprepared = prepare(edited.frame, edited.names, edited.scaling, "count", missing="keep")
    for name in ("rows", "original", "values", "weights"):
        np.testing.assert_array_equal(getattr(edited, name), getattr(reprepared, name))
    assert len(explorer.to_frame()) == 60 and compare.linked_state.wait().prepared is edited

    compare.restore_button.click()
    assert state.prepared is first and compare.restore_button.disabled
    compare.undo_button.click()
    assert state.prepared.frame is edited.frame
    for _ in range(3):
        assert not compare.undo_button.disabled
        compare.undo_button.click()
    assert state.prepared is first and compare.undo_button.disabled
    for untouched in (frame, first.frame):
        pd.testing.assert_frame_equal(untouched, make_mixed_frame(index))


@pytest.mark.parametrize("scale", ["none", "robust", "standard", "log"])
def test_an_added_row_has_no_floating_point_noise(explore_settled, scale):
    frame = tw.datasets.swissbank()[:199]
    explorer = explore_settled(frame, k=2, scale=scale)
    explorer.projection, explorer.axes = "columns", (0, 1)
    explorer.tabs.select("Classroom", "Compare")
    expected = [215.3, 130.7, *frame.iloc[:, 2:6].median()]
    apply_tool(explorer.state, "add", None, explorer.prepared.to_scaled(expected)[:2] + 1e-12)
    assert explorer.to_frame().iloc[-1, :6].tolist() == expected


def test_a_row_follows_the_pointer_in_a_projection(explore_settled):
    explorer = explore_settled(tw.datasets.swissbank(), k=2)
    explorer.state.projection = "discriminant"
    explorer.tabs.select("Classroom", "Compare")
    basis = explorer.state.plane.basis
    apply_tool(explorer.state, "move", 0, (0, 0), (3, 4))
    np.testing.assert_allclose(explorer.prepared.values[0] @ basis, [3, 4], atol=1e-3)


def test_the_comparison_is_plain_kmeans_with_the_same_k(explore_settled):
    explorer = explore_settled(method="trimmed_kmeans", penalty="max")
    compare = explorer.tabs.select("Classroom", "Compare")
    explorer.k = 4
    plain = tw.TrimmedKMeans(4, alpha=0, random_state=0).fit(explorer.prepared.values)
    np.testing.assert_array_equal(compare.linked_state.wait().fit.labels, plain.labels_)
    assert explorer.state.tool == "move"
    explorer.tabs.select(None)
    assert explorer.state.tools == {} and explorer.state.tool == "pan"


def test_edits_can_be_undone_after_visiting_a_scene(explore_settled):
    explorer = explore_settled()
    compare, unedited = explorer.tabs.select("Classroom", "Compare"), explorer.prepared
    apply_tool(explorer.state, "add", None, (3, 3))
    compare.scene.value = "A bridge"
    compare.scene.index = 0
    assert explorer.table.is_edited and not compare.undo_button.disabled
    compare.undo_button.click()
    assert explorer.state.wait().prepared is unedited


def test_the_whole_analysis_returns_after_a_scene(explore_settled):
    explorer = explore_settled(tw.datasets.swissbank(), k=2)
    state, compare = explorer.state, explorer.tabs.select("Classroom", "Compare")
    chosen = tw.TClust(2, init=state.data.values[:2]).preview(state.data)
    state.show_fit(chosen)
    state.projection, state.axes, state.pinned_picture = "columns", (3, 5), state.picture
    compare.scene.value = "A bridge"
    assert explorer.wait().pinned_picture is None
    compare.scene.index = 0
    assert state.wait().fit is chosen is state.pinned_picture.fit
    assert state.plane.columns == (3, 5)


def test_edits_and_their_history_survive_a_change_of_scaling_or_columns(explore_settled):
    explorer = explore_settled(tw.datasets.swissbank(), k=2, scale="none")
    state, compare = explorer.state, explorer.tabs.select("Classroom", "Compare")
    state.projection, state.axes = "columns", (0, 1)
    apply_tool(state, "move", 0, (0, 0), (216, 131))
    apply_tool(state, "delete", 1, (0, 0))
    explorer.scale = "log"
    explorer.columns = explorer.columns[:3]
    assert state.prepared.original[0, :2].tolist() == [216, 131] and state.data.n == 199
    assert "1 moved, 1 deleted" in explorer.wait().view.summary.html.value
    assert not compare.restore_button.disabled
    compare.undo_button.click()
    np.testing.assert_allclose(state.data.values[0, :2], np.log([216, 131]))
    assert (state.data.n, state.data.p) == (200, 3)
    compare.undo_button.click()
    assert not state.table.is_edited and state.prepared.frame.equals(tw.datasets.swissbank())


def test_the_labelled_table_marks_edited_rows(explore_settled):
    explorer = explore_settled()
    compare = explorer.tabs.select("Classroom", "Compare")
    assert "edited" not in explorer.to_frame()
    apply_tool(explorer.state, "move", 2, (0, 0), (1, 1))
    apply_tool(explorer.state, "delete", 0, (0, 0))
    apply_tool(explorer.state, "add", None, (3, 3))
    table = explorer.to_frame()
    marked = table["edited"][table["edited"] != ""]
    assert marked.to_dict() == {table.index[1]: "moved", table.index[-1]: "added"}
    assert "1 moved, 1 added, 1 deleted" in table.attrs["edits"]
    compare.restore_button.click()
    assert "edited" not in explorer.to_frame()


def test_an_incomplete_row_can_be_moved(explore_settled):
    frame = tw.datasets.swissbank()
    frame.iloc[0, [1, 4]] = np.nan
    explorer = explore_settled(frame, k=2, scale="none")
    explorer.projection, explorer.axes = "columns", (0, 1)
    explorer.tabs.select("Classroom", "Compare")
    apply_tool(explorer.state, "move", 0, (0, 0), (216, 131))
    expected = [216, 131, *frame.iloc[0, 2:6]]
    np.testing.assert_allclose(explorer.prepared.original[0], expected)


@pytest.mark.parametrize("spacing", [0.01, 1.0])
def test_k_clicks_place_k_centres(explore_settled, spacing):
    view = explore_settled(k=4).tabs.select("Classroom", "Steps")
    for _ in range(2):
        initial_centres = view.frame.fit.centres
        clicks = [initial_centres[2], *(initial_centres[0] + spacing * np.eye(3, 2) + 0.001)]
        for click in clicks:
            apply_tool(view.playback_state, "centres", None, click)
        np.testing.assert_allclose(np.sort(view.frame.fit.centres, 0), np.sort(clicks, 0))


def test_a_poor_start_does_not_flatten_the_trace(explore_settled):
    view = explore_settled().tabs.select("Classroom", "Steps")
    for click in [(30, 30), (-30, 20), (5, -30)]:
        apply_tool(view.playback_state, "centres", None, click)
    while not view.step_button.disabled:
        view.step_forward()
    scale, (first, *later) = view.chart.y_axis.scale, view.frame.objectives
    assert first < scale.min < min(later) and max(later) < scale.max


def test_undo_does_not_return_to_another_table(explore_settled):
    explorer = explore_settled()
    compare = explorer.tabs.select("Classroom", "Compare")
    apply_tool(explorer.state, "add", None, (3, 3))
    explorer.state.load(tw.datasets.swissbank())
    compare.editor.undo()
    assert explorer.wait().state.data.p == 6 and compare.undo_button.disabled


@pytest.mark.parametrize("user_table", [tw.datasets.hidalgo_stamps(), tw.datasets.wholesale()])
def test_scenes_load_and_the_users_table_returns(explore_settled, user_table):
    explorer = explore_settled(user_table, k=4, scale="log", equal_weights=True)
    before = explorer.to_frame()
    compare = explorer.tabs.select("Classroom", "Compare")
    for title, scene in SCENES.items():
        compare.scene.value = title
        assert explorer.state.wait().settings.items() >= scene.settings.items()
        assert compare.linked_state.wait().settings.items() >= scene.contrast.items()
        assert compare.title.value == scene.contrast_name and not explorer.state.options
    compare.scene.index = 0
    pd.testing.assert_frame_equal(explorer.to_frame(), before)


@pytest.mark.parametrize("method", METHODS)
def test_steps_are_the_solvers(explore_settled, method):
    explorer = explore_settled(method=method)
    settled = explorer.state.picture
    view = explorer.tabs.select("Classroom", "Steps")
    centres = [[1.5, 5], [4.5, 1.5], [4.4, 3.3]]
    for start, centre in zip([(99, 99), (-9, 9), (9, -9)], centres, strict=True):
        apply_tool(view.playback_state, "centres", None, start, centre)
    np.testing.assert_allclose(view.frame.fit.centres, centres)

    frames = [view.frame]
    while not view.step_button.disabled:
        view.step_button.click()
        frames.append(view.frame)
    solver_fits = list(explorer.state.make_estimator().steps(settled.data, centres))
    np.testing.assert_allclose(view.objective_line.y, [fit.objective for fit in solver_fits])
    assign, trim, update = frames[:3]
    np.testing.assert_array_equal(assign.fit.labels, solver_fits[0].nearest)
    np.testing.assert_array_equal(trim.fit.labels, solver_fits[0].labels)
    np.testing.assert_array_equal(update.fit.labels, solver_fits[0].labels)
    np.testing.assert_allclose(update.fit.centres, solver_fits[1].centres)

    view.back_button.click()
    assert (view.frame.phase, view.frame.objectives) == ("trim", frames[-1].objectives)
    assert explorer.state.picture is settled


@pytest.mark.parametrize("batch_seconds", [0.0, 60.0])
def test_skipping_reaches_the_last_frame(explore_settled, monkeypatch, batch_seconds):
    monkeypatch.setattr(steps, "_SKIP_BATCH_SECONDS", batch_seconds)
    explorer = explore_settled()
    view = explorer.tabs.select("Classroom", "Steps")
    fits = list(explorer.state.make_estimator().steps(explorer.state.data))
    view.skip_button.click()
    assert view.playing == (batch_seconds == 0)
    while view.playing:
        view._timer.wait()
    assert view.frame.phase == "end" and view.skip_button.disabled
    np.testing.assert_allclose(view.objective_line.y, [fit.objective for fit in fits])

    view.back_button.click()
    assert (view.frame.phase, view.frame.iteration) == ("trim", len(fits))
    view.restart_randomly()
    view.play_button.click()
    assert (view.frame.phase, view.frame.iteration) == ("trim", 1)


def test_random_starts_differ_and_follow_the_sliders(explore_settled):
    explorer = explore_settled()
    view = explorer.tabs.select("Classroom", "Steps")
    first = view.frame.fit.centres
    view.restart_randomly()
    assert not np.allclose(view.frame.fit.centres, first)
    apply_tool(view.playback_state, "centres", None, (3, 3))
    explorer.k = 2
    explorer.wait()
    assert view.playback_state.picture.fit.k == 2


def test_closing_leaves_no_widgets():
    before = len(w.widget._instances)
    explorer = tw.explore().wait()
    for section in ("Compare", "Steps"):
        explorer.tabs.select("Classroom", section)
        for table in (tw.datasets.hidalgo_stamps(), tw.datasets.swissbank()):
            explorer.state.load(table)
            assert not explorer.state.error
            assert not explorer.wait().state.error
    explorer.tabs.select("Classroom", "Steps").playing = True
    explorer.close()
    assert len(w.widget._instances) == before
