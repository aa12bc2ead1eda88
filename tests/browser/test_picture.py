"""The picture of a table with many columns, missing cells or far rows, in a real browser."""

import numpy as np
import pytest
from playwright.sync_api import expect

from browser.test_explorer import GEYSER, assert_rows_align_with_axes, read_canvas
from trimwidget import datasets

WINE = """
import numpy as np, trimwidget as tw
from sklearn.datasets import load_wine
wine = load_wine(as_frame=True).data
"""


def get_centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def wait_until_synchronized(app):
    """Wait for the frontend's debounced report of its viewport, and for the kernel's reply."""
    app.wait_until_painted()
    app.page.wait_for_timeout(400)
    app.wait_until_painted()


def test_the_picture_is_still_during_a_drag_and_keeps_the_zoom(open_cell):
    app = open_cell(f"{WINE}ex = tw.explore(wine, k=2)\nex")
    page, y_label = app.page, app.page.locator(".tw-scatter .axislabel").last
    wait_until_synchronized(app)
    before = read_canvas(app)[0]
    x, y = get_centre(page.locator(".tw-k .noUi-handle"))
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + page.locator(".tw-k .noUi-target").bounding_box()["width"] / 9, y)
    wait_until_synchronized(app)
    assert app.evaluate_in_kernel("ex.picture.settled and ex.picture.fit.k") == 3
    assert read_canvas(app)[0] == pytest.approx(before, abs=0.5)
    page.mouse.up()
    expect(y_label).to_have_text("Discriminant coordinate 2")

    wait_until_synchronized(app)
    page.get_by_role("button", name="+", exact=True).click()
    wait_until_synchronized(app)
    zoomed = read_canvas(app)[0]
    limits = page.locator(".tw-canvas").evaluate("({plot}) => plot.scales.map(s => s.get('max'))")
    app.enter_number("k", 2)
    wait_until_synchronized(app)
    assert read_canvas(app)[0] == pytest.approx(zoomed, abs=0.5)
    figure_limits = app.evaluate_in_kernel(
        "[axes] = ex.to_figure().axes\naxes.get_xlim(), axes.get_ylim()"
    )
    assert np.array(figure_limits)[:, 1] == pytest.approx(limits, rel=1e-4)
    page.get_by_role("button", name="Reset").click()
    expect(y_label).not_to_have_text("Discriminant coordinate 2")
    wait_until_synchronized(app)
    expect(page.locator(".tw-caption")).to_have_text("")

    app.evaluate_in_kernel("ex.axes = (0, 1)\nex.viewport = (-1, 1, -1, 1)\n0")
    expect(page.locator(".tw-caption")).to_contain_text("off screen")


def test_the_trimming_plot_sets_alpha_and_selects_rows(open_cell):
    app = open_cell(f"{WINE}ex = tw.explore(wine)\nex")
    app.wait_until_painted()
    area = app.page.locator(".tw-trimming-area canvas").bounding_box()
    y = area["y"] + area["height"] / 2

    def get_position(fraction):
        return area["x"] + area["width"] * fraction**0.5, y

    app.drag(get_position(0.05), get_position(0.25))
    app.wait_until_painted()
    assert app.evaluate_in_kernel("ex.alpha") == 0.25 and read_canvas(app)[1].sum() == 45
    expect(app.page.locator(".tw-alpha input")).to_have_value("0.25")
    app.drag(get_position(0.1), (area["x"] - 5, y))
    expect(app.page.locator(".tw-caption")).to_contain_text("18 rows selected")
    assert app.evaluate_in_kernel("ex.selection == sorted(ex.picture.fit.scores.argsort()[:18])")
    app.page.locator(".tw-threshold").press("ArrowLeft")
    expect(app.page.locator(".tw-alpha input")).to_have_value("0.245")

    app.wait_until_painted()
    x, y = app.page.locator(".tw-trimming-canvas").evaluate("e => e.painter.getMarkerPosition(1)")
    app.page.mouse.move(area["x"] + x, area["y"] + y)
    second_worst = app.evaluate_in_kernel("ex.picture.fit.scores.argsort()[1]")
    expect(app.page.locator(".tw-trimming .tw-tooltip")).to_contain_text(f"Row {second_worst}trim")


def test_c_of_one_draws_circles_and_the_posterior_map_has_a_key(open_cell):
    app = open_cell(GEYSER)
    app.enter_number("c", 1)
    app.page.get_by_label("Posterior map").check()
    wait_until_synchronized(app)
    _, is_trimmed, pixels, outlines = read_canvas(app)
    width, height = np.ptp(outlines[0], axis=0)
    assert width == pytest.approx(height, rel=0.01)
    assert np.median(pixels[is_trimmed, :3]) < 60 and np.median(pixels[is_trimmed, 3]) > 220
    expect(app.page.locator(".tw-colour-legend")).to_contain_text("largest posterior0.50.751")


def test_a_far_row_has_a_tooltip_and_reset_shows_it(open_cell):
    app = open_cell(
        "import numpy as np, trimwidget as tw\n"
        "ex = tw.explore(np.vstack([[[900, 3], [np.nan, 2]], tw.datasets.geyser2()]))\nex"
    )
    wait_until_synchronized(app)
    page, caption = app.page, app.page.locator(".tw-caption")
    tooltip, area = (
        page.locator(".tw-canvas .tw-tooltip"),
        page.locator(".tw-canvas canvas").bounding_box(),
    )
    page.mouse.move(area["x"] + area["width"] - 6, app.get_row_position(0)[1])
    expect(tooltip).to_contain_text("Row 0trimmedx1900")
    page.mouse.move(*app.get_row_position(1))
    expect(tooltip).to_contain_text("x1missing, expected 4.")
    page.get_by_role("button", name="Reset").click()
    expect(caption).to_have_text("")
    wait_until_synchronized(app)
    assert app.evaluate_in_kernel("ex.to_figure().axes[0].get_xlim()[1]") > 900
    page.get_by_role("button", name="Bulk").click()
    expect(caption).to_have_text("1 row off screen")


def test_one_axis_is_logarithmic_with_an_offset(open_cell):
    app = open_cell(
        "import trimwidget as tw\nfrom trimwidget.tables import Scaling\n"
        "scaling = Scaling('custom', [8, 900], [1.5, 4000], log_offsets=[30, None])\n"
        "ex = tw.explore(tw.datasets.wholesale()[['Fresh', 'Milk']], scale=scaling)\nex"
    )
    values = datasets.wholesale()[["Fresh", "Milk"]].to_numpy()
    for key in "0+":
        app.page.locator(".tw-canvas canvas").press(key)
        wait_until_synchronized(app)
        assert_rows_align_with_axes(app, values, [lambda x: np.log(x + 30), np.array])


def test_asinh_ticks_follow_a_zoom_and_a_change_of_columns(open_cell):
    app = open_cell(
        "import trimwidget as tw\ntable = tw.datasets.wholesale()[['Fresh', 'Milk', 'Frozen']]\n"
        "ex = tw.explore(table - [4000, 0, 0], scale={'Fresh': 'asinh', 'Milk': 'log'})\nex"
    )
    values = np.array(app.evaluate_in_kernel("ex.prepared.original"))
    cofactor = app.evaluate_in_kernel("ex.prepared.scaling.asinh_cofactors[0]")
    transforms = [lambda x: np.arcsinh(x / cofactor), np.log, np.array]
    for columns in ([0, 1], [2, 0]):
        app.evaluate_in_kernel(f"ex.axes = {tuple(columns)}\n0")
        for key in "0+-":
            wait_until_synchronized(app)
            app.page.locator(".tw-canvas canvas").press(key)
            assert_rows_align_with_axes(app, values[:, columns], [transforms[j] for j in columns])
    assert app.page.locator(".tw-scatter .tick", has_text="−").count()


def test_long_names_and_captions_are_whole(open_cell):
    app = open_cell(
        f"{WINE}ex = tw.explore(wine.add_suffix(', as measured in the laboratory'))\n"
        "ex.axes, ex.outline = (11, 3), 'region'\nex"
    )
    app.open_tab("Views", "Scatter matrix")
    wait_until_synchronized(app)
    truncated = app.page.locator(".tw-plot-caption *, .tw-matrix span").evaluate_all(
        "all => all.filter(e => e.scrollHeight > e.clientHeight + 1).map(e => e.textContent)"
    )
    assert not truncated
    figure = app.page.locator(".tw-scatter .tw-figure").bounding_box()
    for label, side in zip(
        app.page.locator(".tw-scatter .axislabel").all(), ("width", "height"), strict=True
    ):
        assert label.bounding_box()[side] < figure[side]


def test_the_bandwidth_slider_keeps_its_length(open_cell):
    app = open_cell(
        "import trimwidget as tw\nex = tw.explore(tw.datasets.hidalgo_stamps())\nex",
        size=(900, 768),
    )
    app.page.get_by_label("Kernel density").check()
    slider, boxes = app.page.locator(".tw-kernel-density .noUi-target"), []
    for step in (0, 77, 200):
        slider.evaluate("(slider, step) => slider.noUiSlider.set(step)", step)
        app.wait_until_painted()
        boxes.append(slider.bounding_box())
    assert boxes[0] == boxes[1] == boxes[2]


SURVEY = """
import numpy as np, pandas as pd, trimwidget as tw
rng, groups = np.random.default_rng(0), np.arange(300) % 2
codes = np.where(rng.random((300, 6)) < 0.8, groups[:, None], rng.integers(3, size=(300, 6)))
survey = pd.DataFrame(np.array(["<b>no</b>", "often", "unsure"])[codes]).add_prefix("q")
survey.loc[0] = [None, *["often"] * 5]
ex = tw.explore(survey, columns=list(survey), k=2)
ex
"""


def test_a_categorical_table_has_named_levels_and_visible_rows(open_cell):
    app = open_cell(SURVEY)
    page = app.page
    wait_until_synchronized(app)
    expect(page.locator(".tw-scatter .axislabel").first).to_have_text("Discriminant coordinate 1")
    expect(page.locator(".tw-plot-caption")).to_contain_text("for display only")

    app.select_option("projection", "Two columns")
    expect(page.locator(".tw-scatter .tick text")).to_have_text(
        ["<b>no</b>", "often", "unsure"] * 2
    )
    wait_until_synchronized(app)
    assert len(np.unique(np.round(read_canvas(app)[0]), axis=0)) == 300
    page.mouse.move(*app.get_row_position(0))
    expect(page.locator(".tw-scatter .tw-tooltip")).to_contain_text("missing, most likely often")
