import numpy as np
from playwright.sync_api import expect

STAMPS = """
import trimwidget as tw
ex = tw.explore(tw.datasets.hidalgo_stamps(), method="gaussian_mixture", k=3, alpha=0, c=128)
ex
"""


def get_value_position(app, value):
    """The page coordinates of a value of the column in the histogram."""
    area = app.page.locator(".tw-histogram .plotarea_background")
    area.scroll_into_view_if_needed()
    box, limits = area.bounding_box(), app.evaluate_in_kernel("ex.view.plot.histogram.limits")
    return box["x"] + np.interp(value, limits, [0, box["width"]]), box["y"] + box["height"] / 2


def test_the_stamps_lesson(open_cell):
    app = open_cell(STAMPS)
    page = app.page
    app.wait_until_painted()
    expect(page.locator(".tw-allocation")).to_contain_text("0.06 to 0.066 (5 rows)")

    app.drag(get_value_position(app, 0.1145), get_value_position(app, 0.1265))
    app.wait_until_painted()
    expected_source = "ex.prepared.frame.iloc[:, 0].between(0.1145, 0.1265).to_numpy().nonzero()[0]"
    assert app.evaluate_in_kernel("ex.selection") == app.evaluate_in_kernel(expected_source) != []

    page.get_by_text("Equal variances").click()
    app.set_slider("k", 7)
    app.wait_until_painted()
    expect(page.locator(".tw-status")).to_contain_text("1,525.4")
    expect(page.locator(".tw-allocation .tw-warning")).to_have_count(0)

    page.get_by_text("Kernel density").click()
    app.select_option("critical", "7 modes: 0.001483")
    expect(page.locator(".tw-modes")).to_have_text("bandwidth 0.00148: 7 modes")

    app.open_tab("Choose", "By k")
    expect(page.locator(".tw-by-k tbody tr")).to_have_count(16)
    # For k = 1, equal and free variances have the same likelihood.
    for index, expected in [(0, [1, "tied"]), (8, [1, "full"]), (9, [2, "full"])]:
        page.locator(".tw-by-k .dot").nth(index).click()
        app.wait_until_painted()
        assert app.evaluate_in_kernel("ex.k, ex.covariance_type") == expected
    assert app.evaluate_in_kernel("ex.c") == 128

    app.open_tab("Choose", "Bootstrap")
    page.get_by_role("button", name="Run the test").click()
    expect(page.locator(".tw-bootstrap tbody tr")).to_have_count(5)
    app.open_tab("Choose", "Modes")
    expect(page.locator(".tw-silverman tbody tr")).to_have_count(9)
    app.open_tab("Views", "Posteriors")
    expect(page.locator(".tw-posterior-table tbody tr").first).to_contain_text("0.06")
    assert app.evaluate_in_kernel("ex.state.error") == ""


def test_the_brush_agrees_with_the_ticks_of_an_asinh_axis(open_cell):
    app = open_cell(
        "import numpy as np, pandas as pd, trimwidget as tw\n"
        "x = np.repeat([-150, -50, -5, 5, 50, 150, 600, 2000], 20)\n"
        "scaling = tw.tables.Scaling('custom', [0], [1], asinh_cofactors=[20])\n"
        "ex = tw.explore(pd.DataFrame({'x': x}), scale=scaling, k=2)\nex"
    )
    app.wait_until_painted()
    app.page.wait_for_timeout(500)
    _, y = get_value_position(app, 0)
    ticks = app.page.locator(".tw-one-column .tw-figure").last
    boxes = [ticks.get_by_text(text, exact=True).bounding_box() for text in ("−100", "1000")]
    app.drag(*[(box["x"] + box["width"] / 2, y) for box in boxes])
    app.wait_until_painted()
    assert app.evaluate_in_kernel("ex.selection") == list(range(20, 140))
