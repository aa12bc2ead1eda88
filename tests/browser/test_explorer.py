"""The explorer in real JupyterLab and Voila, with real mouse and keyboard input."""

import numpy as np
import pytest
from matplotlib.path import Path
from playwright.sync_api import expect

from trimwidget import datasets
from trimwidget.explorer import METHODS

GEYSER = "import trimwidget as tw\nex = tw.explore(tw.datasets.geyser2())\nex"

# For each row its position, whether it is drawn as trimmed, and its pixel; and the outlines.
READ_CANVAS_SCRIPT = """({plot}) => {
    const {painter, canvas} = plot;
    const rows = Array.from(painter.codes, (code, row) => {
        const [x, y] = painter.getRowPosition(row);
        const pixel = [x * canvas.width / painter.width, y * canvas.height / painter.height];
        return [x, y, code >= 128, ...canvas.getContext('2d').getImageData(...pixel, 1, 1).data];
    });
    const frame = plot.model.get('frame');
    const {buffer, byteOffset, byteLength} = frame.vertices;
    const xy = [...new Float32Array(buffer.slice(byteOffset, byteOffset + byteLength))];
    const outlines = frame.outlines.map(([count]) =>
        Array.from({length: count}, () => painter.toScreen(...xy.splice(0, 2))));
    return {rows, outlines};
}"""

# Each tick's value and page coordinate, for x and then y.
READ_TICKS_SCRIPT = """() => [...document.querySelectorAll('.tw-scatter .axis')].map((axis, j) =>
    [...axis.querySelectorAll('.tick')].filter(tick => tick.textContent).map(tick => {
        const {e, f} = tick.getScreenCTM();
        return [Number(tick.textContent.replace('−', '-').replaceAll(',', '')), j ? f : e];
    }))"""


def read_canvas(app):
    page = app.page.locator(".tw-canvas").evaluate(READ_CANVAS_SCRIPT)
    rows = np.array(page["rows"], dtype=float)
    return rows[:, :2], rows[:, 2] > 0, rows[:, 3:], [np.array(o) for o in page["outlines"]]


def assert_shows_the_estimators_fit(app, method, **settings):
    app.wait_until_painted()
    model = METHODS[method].estimator(random_state=0, **settings).fit(datasets.geyser2())
    positions, is_trimmed, pixels, outlines = read_canvas(app)
    kept = model.labels_ >= 0
    assert (is_trimmed == ~kept).all()
    inside = np.any([Path(line).contains_points(positions) for line in outlines], axis=0)
    assert (inside == kept).all()
    for j in np.unique(model.labels_[kept]):
        entry = app.page.locator(".tw-entry", has_text=f"Cluster {j}")
        expect(entry.locator("b")).to_have_text(str(np.sum(model.labels_ == j)))
        css = entry.locator(".tw-swatch").evaluate("e => getComputedStyle(e).backgroundColor")
        colour = [int(channel) for channel in css[4:-1].split(",")]
        assert np.abs(np.median(pixels[model.labels_ == j, :3], axis=0) - colour).max() < 12
    expect(app.page.locator(".tw-status")).to_contain_text(f"Trimmed {np.sum(~kept)} of 271 rows")


def assert_rows_align_with_axes(app, values, transforms=(np.array, np.array)):
    app.page.wait_for_timeout(400)
    for row in (0, 1, 2):
        position = app.get_row_position(row)
        for axis, ticks in enumerate(app.page.evaluate(READ_TICKS_SCRIPT)):
            (tick_values, pixels), transform = np.array(ticks).T, transforms[axis]
            line = np.polyfit(transform(tick_values), pixels, 1)
            assert np.polyval(line, transform(values[row, axis])) == pytest.approx(
                position[axis], abs=1.5
            )


def test_each_control_draws_the_estimators_fit(open_cell):
    app = open_cell(GEYSER, isolated=True)
    assert_shows_the_estimators_fit(app, "tclust", n_clusters=3)
    app.set_slider("alpha", 0.1)
    assert_shows_the_estimators_fit(app, "tclust", n_clusters=3, alpha=0.1)
    app.page.locator(".tw-k .noUi-handle").press("ArrowRight")
    assert_shows_the_estimators_fit(app, "tclust", n_clusters=4, alpha=0.1)
    app.set_slider("c", 100)
    assert_shows_the_estimators_fit(app, "tclust", n_clusters=4, alpha=0.1, c=100)
    app.enter_number("alpha", 0.033)
    app.enter_number("k", 3)
    app.select_option("method", "Gaussian mixture")
    assert_shows_the_estimators_fit(app, "gaussian_mixture", n_clusters=3, alpha=0.033, c=100)

    app.select_option("method", "Trimmed k-means")
    assert_shows_the_estimators_fit(app, "trimmed_kmeans", n_clusters=3, alpha=0.033)
    expect(app.page.locator(".tw-c input")).to_be_disabled()
    for size in (1366, 700):
        app.page.set_viewport_size({"width": size, "height": 768})
        app.page.wait_for_timeout(500)
        width, height = np.ptp(read_canvas(app)[3][0], axis=0)
        assert width == pytest.approx(height, rel=0.01)

    app.evaluate_in_kernel("ex.method, ex.k, ex.c, ex.alpha = 'tclust', 12, 54321.0, 0.0123\n0")
    app.wait_until_painted()
    assert app.evaluate_in_kernel("ex.k, ex.c, ex.alpha") == [12, 54321, 0.0123]
    expect(app.page.locator(".tw-c input")).to_have_value("54321")


def test_the_page_never_changes_a_setting_by_itself(open_cell):
    app = open_cell(GEYSER)
    app.wait_until_painted()
    app.evaluate_in_kernel(
        "import numpy as np\nchanges = []\nex.observe(changes.append, ['alpha', 'k', 'c'])\n"
        "for ex.alpha in np.arange(0.001, 0.9, 0.005): pass\n"
        "for ex.c in np.geomspace(1.01, 1e5, 100): pass\n"
        "for ex.k in range(14, 1, -1): pass\n0"
    )
    app.wait_until_painted()
    assert app.evaluate_in_kernel("len(changes), ex.k, ex.c") == [180 + 100 + 13, 2, 1e5]


def test_posteriors_colour_the_rows_and_the_background(open_cell):
    app = open_cell(GEYSER)
    app.wait_until_painted()
    labels = np.array(app.evaluate_in_kernel("ex.model.labels_"))
    app.select_option("colour", "Posterior of cluster 1")
    expect(app.page.locator(".tw-colour-legend")).to_contain_text("Posterior of cluster 1")
    saturation = np.ptp(read_canvas(app)[2][:, :3], axis=1)
    assert np.median(saturation[labels == 1]) > 100 and np.median(saturation[labels == 0]) < 10

    canvas = app.page.locator(".tw-canvas")
    read_corners = """({plot: {canvas}}) => [3, canvas.width - 4].flatMap(x =>
        [canvas.height - 4, 3].map(y => [...canvas.getContext('2d').getImageData(x, y, 1, 1).data])
    )"""
    assert not np.any(canvas.evaluate(read_corners))
    app.page.get_by_label("Posterior map").check()
    app.wait_until_painted()
    xs, ys = canvas.evaluate("({plot}) => plot.scales.map(s => [s.get('min'), s.get('max')])")
    corners = [[x, y] for x in xs for y in ys]
    posteriors = np.array(app.evaluate_in_kernel(f"ex.model.predict_proba({corners})"))
    # A corner that lies near a boundary between clusters has a mixed colour.
    corner, cluster = np.unravel_index(posteriors.argmax(), posteriors.shape)
    expected = list(bytes.fromhex(app.evaluate_in_kernel("ex.picture.colours")[cluster][1:]))
    assert canvas.evaluate(read_corners)[corner][:3] == pytest.approx(expected, abs=8)


def test_a_mouse_drag_previews_and_settles(open_cell):
    app = open_cell(GEYSER)
    app.wait_until_painted()
    app.page.locator(".tw-canvas").evaluate(
        """element => {
            window.settledFlags = [];
            element.addEventListener('tw-painted', ({detail}) => settledFlags.push(detail.settled));
        }"""
    )
    handle = app.page.locator(".tw-alpha .noUi-handle").bounding_box()
    x, y = handle["x"] + handle["width"] / 2, handle["y"] + handle["height"] / 2
    app.drag(*[(x + 15 * step, y) for step in range(10)])
    app.wait_until_painted()
    alpha = float(app.page.locator(".tw-alpha input").input_value())
    assert alpha > 0.15 and False in app.page.evaluate("settledFlags")
    assert_shows_the_estimators_fit(app, "tclust", n_clusters=3, alpha=alpha)


def test_rows_follow_the_axes_through_pan_zoom_and_new_data(open_cell):
    app = open_cell(GEYSER)
    app.wait_until_painted()
    values, start = datasets.geyser2().to_numpy(), app.get_row_position(0)
    assert_rows_align_with_axes(app, values)
    app.drag(start, (start[0] - 60, start[1] - 30))
    assert_rows_align_with_axes(app, values)
    assert app.get_row_position(0) == pytest.approx([start[0] - 60, start[1] - 30], abs=1)
    app.page.locator(".tw-canvas canvas").press("+")
    assert_rows_align_with_axes(app, values)
    expect(app.page.locator(".tw-caption")).to_contain_text("off screen")
    app.page.get_by_role("button", name="Reset").click()
    assert_rows_align_with_axes(app, values)
    assert app.get_row_position(0) == pytest.approx(start, abs=1)

    for scale, transform in [("robust", np.array), ("log", np.log)]:
        app.evaluate_in_kernel(f"ex.state.load(tw.datasets.faithful(), scale={scale!r})")
        app.wait_until_painted()
        assert_rows_align_with_axes(app, datasets.faithful().to_numpy(), [transform] * 2)
    app.select_option("x", datasets.faithful().columns[1])
    app.wait_until_painted()
    assert_rows_align_with_axes(app, datasets.faithful().to_numpy()[:, ::-1], [np.log] * 2)


def test_lasso_pick_and_tooltip(open_cell):
    app = open_cell(
        "import trimwidget as tw\ndf = tw.datasets.geyser2()\n"
        "df['<img src=x>'] = '$x$ <b>'\nex = tw.explore(df)\nex"
    )
    app.wait_until_painted()
    app.open_tab("Views", "Selected rows")
    app.page.wait_for_timeout(500)
    values = datasets.geyser2().to_numpy()
    isolated_row = int(values.sum(axis=1).argmin())
    app.page.mouse.click(*app.get_row_position(isolated_row))
    app.page.mouse.move(*np.add(app.get_row_position(isolated_row), 1))
    tooltip = app.page.locator(".tw-canvas .tw-tooltip")
    for text in (f"Row {isolated_row}", "<img src=x>$x$ <b>", "Posterior of cluster"):
        expect(tooltip).to_contain_text(text)
    assert app.evaluate_in_kernel("ex.state.picked_row") == isolated_row

    app.page.get_by_role("button", name="Lasso").click()
    positions = read_canvas(app)[0]
    positions += np.subtract(app.get_row_position(0), positions[0])
    x, y = positions[values[:, 0] < 2.5].mean(axis=0).round()
    corners = [(x - 35, y + 60), (x + 70, y + 40), (x + 10, y - 70)]
    app.drag(*corners)
    inside = np.flatnonzero(Path(corners).contains_points(positions)).tolist()
    assert len(inside) > 10
    rows = app.page.locator(".tw-selected-rows tbody tr")
    expect(rows).to_have_count(len(inside))
    assert app.evaluate_in_kernel("ex.selection") == inside

    app.evaluate_in_kernel(f"ex.selection = [{isolated_row}]\n0")
    expect(rows).to_have_count(1)
    app.page.wait_for_timeout(200)
    opacity = read_canvas(app)[2][:, 3]
    assert opacity[isolated_row] > 240 and np.median(opacity) < 160
    assert app.page.locator(".tw-explorer img").count() == 0


def test_errors_show_and_the_picture_stays(open_cell):
    app = open_cell("import trimwidget as tw\nex = tw.explore(tw.datasets.geyser2()[:12], k=2)\nex")
    app.wait_until_painted()
    before = read_canvas(app)[2]
    app.enter_number("k", 30)
    expect(app.page.locator(".tw-error")).to_contain_text("30")
    expect(app.page.locator(".tw-status.tw-busy")).to_have_count(0)
    assert (read_canvas(app)[2] == before).all()
    app.enter_number("k", 2)
    expect(app.page.locator(".tw-error")).to_have_count(0)
    app.enter_number("alpha", 5)
    expect(app.page.locator(".tw-error")).to_contain_text("For 5%, use 0.05")
    expect(app.page.locator(".tw-alpha input")).to_have_value("0.05")


def test_views_of_many_columns(open_cell):
    app = open_cell("import trimwidget as tw\nex = tw.explore(tw.datasets.swissbank(), k=2)\nex")
    app.wait_until_painted()
    expect(app.page.locator(".tw-plot-caption")).to_contain_text("95% contours")
    app.select_option("projection", "Principal components")
    expect(app.page.locator(".tw-scatter .axislabel").first).to_contain_text("Principal")
    app.open_tab("Views", "Scatter matrix")
    names = app.evaluate_in_kernel("ex.prepared.names")
    app.page.get_by_title(f"{names[5]} against {names[3]}").click()
    expect(app.page.locator(".tw-scatter .axislabel")).to_have_text([names[3], names[5]])
    app.open_tab("Views", "Profiles")
    expect(app.page.locator(".tw-profiles thead")).to_have_text("Cluster 0Cluster 1Trimmed")
    app.open_tab("Views", "Cross-table")
    app.evaluate_in_kernel("ex.state.load(tw.datasets.ais())")
    expect(app.page.locator(".tw-cross-table")).to_contain_text("Adjusted Rand index")
    app.evaluate_in_kernel("ex.close()")
    expect(app.page.locator(".tw-explorer")).to_have_count(0)


@pytest.mark.parametrize("size", [(1366, 768), (520, 900)])
def test_nothing_overflows_in_the_dark_theme(open_cell, size):
    app = open_cell(GEYSER, size=size, dark=True)
    app.wait_until_painted()
    _, is_trimmed, pixels, _ = read_canvas(app)
    assert np.median(pixels[is_trimmed, :3]) > 200
    explorer = app.page.locator(".tw-explorer")
    if size == (1366, 768):  # a projector shows all of it at once; a narrow column may scroll
        assert explorer.bounding_box()["height"] < size[1]
    app.open_tab("Views", "Profiles")
    expect(app.page.locator(".tw-profiles .tw-group")).to_have_count(4)
    app.page.wait_for_timeout(500)
    assert explorer.evaluate("e => e.scrollWidth <= e.clientWidth")


def test_a_dashboard_of_two_components(open_cell):
    app = open_cell(
        "import ipywidgets as w\nfrom trimwidget.explorer import ScatterView, Sliders, State\n"
        "state = State(k=2)\nw.VBox([Sliders(state), ScatterView(state)])"
    )
    app.set_slider("alpha", 0.25)
    app.page.wait_for_function(
        "document.querySelector('.tw-canvas')?.plot.painter.codes"
        "?.filter(code => code >= 128).length == 68"
    )


def test_a_million_rows(open_cell):
    app = open_cell(
        "import numpy as np, trimwidget as tw\n"
        "X = np.random.default_rng(0).normal(size=(1_000_000, 2))\n"
        "X[::2] += 8\nX[7] = 10, -2\nex = tw.explore(X, k=2, alpha=1e-5)\nex"
    )
    app.wait_until_painted()
    expect(app.page.locator(".tw-status")).to_contain_text("Trimmed 10 of 1,000,000 rows")
    opaque_pixel_count = app.page.locator(".tw-canvas").evaluate(
        """({plot}) => {
            const [x, y] = plot.painter.getRowPosition(7);
            const {data} = plot.canvas.getContext('2d').getImageData(x - 4, y - 4, 9, 9);
            return data.filter((value, j) => j % 4 == 3 && value > 128).length;
        }"""
    )
    assert opaque_pixel_count >= 9
    x, y = app.get_row_position(7)
    app.page.mouse.move(x, y)
    expect(app.page.locator(".tw-canvas .tw-tooltip")).to_contain_text("Row 7trimmed")
    app.page.get_by_role("button", name="Lasso").click()
    app.drag((x - 15, y - 15), (x + 15, y - 15), (x, y + 15))
    app.wait_until_painted()
    assert app.evaluate_in_kernel("ex.selection") == [7]
    app.page.evaluate(
        """statuses = [], painted = [];
        const canvas = document.querySelector('.tw-canvas');
        canvas.addEventListener('tw-painted', ({detail, target}) => painted.push([
            target.parentNode.plot.painter.codes.filter(code => code >= 128).length,
            detail.trimmedCount,
            !detail.codes,
        ]));
        const getStatus = () => document.querySelector('.tw-status')?.textContent;
        new MutationObserver(() => statuses.push(getStatus()))
            .observe(document.querySelector('.tw-summary'), {subtree: true, childList: true})"""
    )
    app.set_slider("alpha", 0.05)
    app.wait_until_painted()
    statuses = app.page.evaluate("statuses")
    assert any("sampled rows" in status for status in statuses) and "preview" not in statuses[-1]
    crosses, trimmed, is_delta = app.page.evaluate("painted[0]")
    assert crosses == trimmed == 50_000 and is_delta
    assert "Trimmed 50,000 of" in statuses[-1]


def test_a_drag_does_not_wait_for_each_reply_and_leaves_no_backlog(open_cell):
    app = open_cell(GEYSER)
    app.wait_until_painted()
    app.evaluate_in_kernel(
        "steps = []\nex.observe(lambda change: steps.append(200 * change.new), 'alpha')"
    )
    app.page.locator(".tw-alpha .noUi-target").evaluate(
        "slider => { for (let step = 11; step <= 40; step++) slider.noUiSlider.set(step) }"
    )
    assert_shows_the_estimators_fit(app, "tclust", n_clusters=3, alpha=0.2)
    assert app.evaluate_in_kernel("steps") == pytest.approx([11, 12, 13, 14, 40])
    expect(app.page.locator(".tw-alpha input")).to_have_value("0.2")


def test_a_late_reply_of_the_kernel_does_not_undo_a_pan(open_cell):
    app = open_cell(GEYSER)
    app.wait_until_painted()
    app.page.wait_for_timeout(400)
    x, y = app.get_row_position(0)
    app.page.locator(".tw-canvas").evaluate(
        """({plot}) => {
            plot.pan(10, 0);
            for (const scale of plot.scales) scale.save_changes();
            plot.pan(10, 0);
            clearTimeout(plot.syncTimer);  // as if the drag were continuing
        }"""
    )
    app.wait_until_painted()
    assert app.get_row_position(0) == pytest.approx([x + 20, y], abs=1)
