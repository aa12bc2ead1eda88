import numpy as np
from playwright.sync_api import expect

OUTLIER_SCENE = """
import trimwidget as tw
frame = tw.datasets.SCENES["Drag an outlier"].data()
before = frame.copy()
ex = tw.explore(frame, method="trimmed_kmeans", k=2, alpha=0.09, scale="none")
ex
"""
MAIN_CANVAS, PLAYBACK_CANVAS = ".tw-main .tw-canvas", ".tw-steps .tw-canvas"


def get_canvas_position(app, canvas, x_fraction, y_fraction):
    box = app.page.locator(f"{canvas} canvas").bounding_box()
    return box["x"] + x_fraction * box["width"], box["y"] + y_fraction * box["height"]


def wait_for_layout(app):
    """Wait for bqplot, which resizes a figure asynchronously after a panel has opened."""
    app.wait_until_painted()
    app.page.wait_for_function(
        """() => [...document.querySelectorAll('.tw-canvas')].every(
            (el) => !el.offsetParent || ['right', 'bottom'].every((side) =>
                el.plot.canvas.getBoundingClientRect()[side] < el.getBoundingClientRect()[side]))"""
    )
    app.page.wait_for_timeout(500)


def test_dragging_an_outlier_breaks_only_plain_kmeans(open_cell):
    app = open_cell(OUTLIER_SCENE)
    page = app.page
    app.wait_until_painted()
    app.open_tab("Classroom")
    expect(page.locator(".tw-compare .tw-legend")).to_contain_text("Cluster 1")
    wait_for_layout(app)
    centres = app.evaluate_in_kernel("ex.model.cluster_centers_")
    kmeans_sizes_source = (
        "sorted(ex.tabs.select('Classroom', 'Compare').linked_state.wait().fit.sizes)"
    )
    assert app.evaluate_in_kernel(kmeans_sizes_source)[0] >= 10

    app.drag(
        app.get_row_position(20, MAIN_CANVAS),
        get_canvas_position(app, MAIN_CANVAS, 0.8, 0.1),
        get_canvas_position(app, MAIN_CANVAS, 0.98, 0.02),
    )
    app.wait_until_painted()
    assert app.evaluate_in_kernel("ex.prepared.frame.x[20]") > 3
    assert app.evaluate_in_kernel(kmeans_sizes_source) == [1, 21]
    np.testing.assert_allclose(app.evaluate_in_kernel("ex.model.cluster_centers_"), centres)

    tools = page.locator(f"{MAIN_CANVAS} .tw-tools")
    tools.get_by_role("button", name="Add").click()
    page.mouse.click(*get_canvas_position(app, MAIN_CANVAS, 0.2, 0.2))
    expect(page.locator(".tw-main .tw-status")).to_contain_text("of 23 rows")
    tools.get_by_role("button", name="Delete").click()
    page.mouse.click(*app.get_row_position(21, ".tw-compare .tw-canvas"))
    expect(page.locator(".tw-main .tw-status")).to_contain_text("of 22 rows")

    undo = page.get_by_role("button", name="Undo", exact=True)
    for _ in range(3):
        undo.click()
    expect(undo).to_be_disabled()
    assert app.evaluate_in_kernel("ex.prepared.frame.equals(before) and frame.equals(before)")
    assert app.evaluate_in_kernel("ex.state.error") == ""


def test_a_scene_is_stepped_from_placed_centres(open_cell):
    app = open_cell(OUTLIER_SCENE)
    page = app.page
    app.wait_until_painted()
    app.open_tab("Classroom")
    app.select_option("scene", "Scattered noise")
    expect(page.locator(".tw-main .tw-status")).to_contain_text("of 210 rows")
    app.open_tab("Classroom", "Steps")
    caption = page.locator(".tw-steps .tw-sentence")
    expect(caption).to_contain_text("1. Assign.")
    wait_for_layout(app)

    for row in (0, 60, 120):
        page.mouse.click(*app.get_row_position(row, PLAYBACK_CANVAS))
    page.get_by_role("button", name="Step", exact=True).click()
    expect(caption).to_contain_text("1. Trim. The 32 rows")
    centres = np.array(
        app.evaluate_in_kernel("ex.tabs.select('Classroom', 'Steps').frame.fit.centres")
    )
    rows = np.array(app.evaluate_in_kernel("ex.prepared.values[[0, 60, 120]]"))
    assert np.linalg.norm(centres - rows[:, None], axis=2).min(axis=1).max() < 0.5

    page.get_by_role("button", name="Play", exact=True).click()
    expect(caption).to_contain_text("as good as the main picture's fit")
    page.get_by_role("button", name="Random start").click()
    expect(caption).to_contain_text("1. Assign.")
    page.get_by_role("button", name="End", exact=True).click()
    expect(caption).to_contain_text("Converged.")
    assert app.evaluate_in_kernel("ex.state.error") == ""
