import asyncio
import threading

import ipywidgets as w
import numpy as np
import pandas as pd
import pytest

import trimwidget as tw
from trimwidget.explorer import METHODS
from trimwidget.explorer.panels.model_selection import bootstrap as bootstrap_panel
from trimwidget.plotting.histogram import Histogram
from trimwidget.tables import prepare

STAMPS = tw.datasets.hidalgo_stamps()
X = STAMPS["thickness"].to_numpy()


def make_histogram(prepared):
    return Histogram(prepared.original[:, 0], prepared.scaling, prepared.weights)


@pytest.mark.parametrize("scale", ["none", "robust", "log"])
@pytest.mark.parametrize("values", [20, 72, 333, 1000])
def test_evenly_spread_rounded_values_give_even_bars(scale, values):
    histogram = make_histogram(prepare(np.repeat(5 + 0.1 * np.arange(values), 7), scale=scale))
    bin_centres = np.sqrt(histogram.edges[1:] * histogram.edges[:-1])
    heights = histogram.get_heights() / (bin_centres if scale == "log" else 1)
    np.testing.assert_allclose(heights[:-1], heights[0], rtol=2e-3)
    assert histogram.off_screen_count == 0


def test_signed_integers_give_bars_of_their_density_in_asinh():
    table = pd.DataFrame({"x": np.repeat(np.arange(-300.0, 900), 2)})
    histogram = make_histogram(prepare(table, scale={"x": "asinh"}))
    [cofactor], edges = histogram.scaling.asinh_cofactors, histogram.edges
    np.testing.assert_allclose(edges % 1, 0.5)
    expected = 2 * histogram.width * np.hypot(cofactor, (edges[1:] + edges[:-1]) / 2)
    np.testing.assert_allclose(histogram.get_heights()[:-1], expected[:-1], rtol=2e-3)
    assert histogram.off_screen_count == 0


def test_the_stamps_get_a_bin_for_each_thickness():
    histogram = make_histogram(prepare(STAMPS))
    np.testing.assert_allclose(histogram.edges, np.arange(59.5, 132) / 1000)
    assert histogram.get_heights().sum() == pytest.approx(485)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("scale", ["robust", "log", {"x": "asinh"}])
def test_the_picture_shows_the_fit(explore_settled, method, scale):
    x = np.random.default_rng(0).normal([[20], [30]], [[1], [2]], (2, 300)).ravel()
    explorer = explore_settled(pd.DataFrame({"x": x}), method=method, k=2, alpha=0.1, scale=scale)
    view, fit = explorer.view.plot, explorer.state.picture.fit
    bars = view.histogram.get_heights_by_label(fit)
    np.testing.assert_allclose(bars.sum(axis=1), [*fit.sizes, 60])
    to_values = view.histogram.axis.to_values
    low, high = to_values(view.trimmed.x[::2]).reshape(-1, 2).T
    shaded = ((x[:, None] > low) & (x[:, None] < high)).any(axis=1)
    assert (shaded != (fit.labels < 0)).sum() <= 2  # the rows on the boundary
    np.testing.assert_allclose(view.posteriors.y.sum(axis=0), 1, rtol=1e-5)
    np.testing.assert_allclose(np.sort(to_values(view.centres.x)), [20, 30], atol=0.4)
    if not fit.family.has_density:
        assert not view.components.y.size and "no density" in view.caption.value
    else:
        area = np.trapezoid(view.components.y[-1], view.components.x)
        assert area / view.histogram.width == pytest.approx(540, rel=0.01)


@pytest.mark.parametrize(
    "x",
    [
        [*X, 1e150],
        X * 1000 + 1e9,
        X * 1e-8,
        [0, 0, 0, 0, 1, 1, 5],
        [*X, np.nan],
        [1.0] * 50 + [2, 3],
    ],
)
def test_degenerate_columns(explore_settled, x):
    explorer = explore_settled(np.array(x), k=2, alpha=0.01, column_types={"x1": "continuous"})
    view = explorer.view.plot
    view.density.switch.value = True
    total = view.histogram.get_heights().sum() + view.histogram.off_screen_count
    assert total == pytest.approx(np.isfinite(x).sum())
    levels = view.histogram.levels  # the posteriors have gaps between levels
    is_drawn = levels.is_in_band(view.posteriors.x) if levels else slice(None)
    assert np.isfinite(view.posteriors.y[..., is_drawn]).all()
    assert np.isfinite(view.density.curve.y).all()
    for section in ("By k", "Modes"):
        assert len(explorer.tabs.select("Choose", section).job.wait())
    assert "<td>" in explorer.tabs.select("Views", "Posteriors").table.value


def test_weights_give_the_bars_of_repeated_rows():
    counted = STAMPS.value_counts().reset_index()
    weighted = make_histogram(prepare(counted, weight="count"))
    np.testing.assert_allclose(
        weighted.get_heights(), make_histogram(prepare(STAMPS)).get_heights()
    )


def test_equal_variances_switch_and_allocation_warning(explore_settled):
    explorer = explore_settled(STAMPS, method="gaussian_mixture", k=3, alpha=0, c=128)
    view = explorer.view.plot
    assert "Cluster 2 owns a disconnected range: 0.06 to 0.066 (5 rows)" in view.allocation.value
    view.equal_variances.value = True
    assert explorer.wait().c == 1 and view.allocation.value == ""
    view.equal_variances.value = False
    assert explorer.c == 128
    explorer.c = 1
    assert view.equal_variances.value


def test_selection_and_brush_are_synchronized(explore_settled):
    x = np.append(np.nan, X)
    explorer = explore_settled(x)
    view = explorer.view.plot
    view.brush.selected = [0.1145, 0.1265]
    assert explorer.selection == np.flatnonzero((x > 0.1145) & (x < 0.1265)).tolist()
    explorer.selection = x == 0.079
    assert view.brush.selected is None and len(explorer.selection) == 42
    assert view.selected.y.max() == pytest.approx(42)


def test_each_critical_bandwidth_shows_its_modes(explore_settled):
    density = explore_settled(STAMPS, scale="robust").view.plot.density
    density.switch.value = True
    for modes in range(1, 10):
        density.critical_dropdown.index = modes
        assert len(density.modes.x) == modes
    density.slider.value = density.slider.max
    assert density.readout.value.endswith(": 1 mode")


def test_panels(explore_settled):
    explorer = explore_settled(STAMPS.set_axis(["<img src=x>"], axis=1), alpha=0)
    by_k = explorer.tabs.select("Choose", "By k")
    table = by_k.job.wait()
    by_k.open_fit(6)
    assert explorer.model.objective_ == pytest.approx(table["log_likelihood"][6])
    assert by_k.job.result is table and (explorer.k, explorer.covariance_type) == (7, "tied")

    html = explorer.tabs.select("Views", "Posteriors").table.value
    assert "<td>0.089 to 0.092</td>" in html and "<img" not in html

    modes = explorer.tabs.select("Choose", "Modes").job.wait()
    pd.testing.assert_frame_equal(modes, tw.silverman_test(STAMPS, random_state=0))

    bootstrap = explorer.tabs.select("Choose", "Bootstrap")
    bootstrap.replicates.value = 99
    bootstrap.job.start()
    expected = tw.bootstrap_test(STAMPS, ks=range(1, 6), c=1, replicates=99, random_state=0)
    pd.testing.assert_frame_equal(bootstrap.job.wait(), expected)
    assert "Rejected at 5%: k = 1, 2, 3, 5. Not rejected at 5%: k = 4.<" in bootstrap.table.value


def test_a_cancelled_bootstrap_names_the_untested_ks(explore_settled, monkeypatch):
    is_cancelled = threading.Event()

    def report_first_k(*args, progress_callback, **kwargs):
        progress_callback(0.2, pd.DataFrame({"k": [1], "statistic": [90.0], "p_value": [0.01]}))
        is_cancelled.wait(30)

    monkeypatch.setattr(bootstrap_panel, "bootstrap_test", report_first_k)
    view = explore_settled(STAMPS).tabs.select("Choose", "Bootstrap")

    async def start_and_cancel():
        view.job.start()
        while view.job.running and view.job.result is None:
            await asyncio.sleep(0.01)
        view.job.cancel()
        is_cancelled.set()

    asyncio.run(start_and_cancel())
    assert ">Rejected at 5%: k = 1. Not tested: k = 2, 3, 4, 5.<" in view.table.value


def test_the_dots_by_k_lie_apart_and_on_their_lines(explore_settled):
    by_k = explore_settled(STAMPS, alpha=0).tabs.select("Choose", "By k")
    table = by_k.job.wait()
    assert by_k.points.x.round().tolist() == table["k"].tolist()
    assert np.diff(np.sort(by_k.points.x)).min() > 0.29
    np.testing.assert_allclose(by_k.lines.x.ravel(), by_k.points.x)
    np.testing.assert_allclose(by_k.lines.y.ravel(), by_k.points.y)


def test_a_click_by_k_displays_the_fit_that_was_reported(explore_settled):
    explorer = explore_settled(STAMPS, alpha=0, equal_weights=True)
    by_k = explorer.tabs.select("Choose", "By k")
    table = by_k.job.wait()
    by_k.open_fit(len(table) - 1)
    assert explorer.model.objective_ == pytest.approx(table["log_likelihood"].iloc[-1])
    assert not explorer.equal_weights


def test_other_tables_and_closing_leave_no_widgets():
    before = len(w.widget._instances)
    explorer = tw.explore(STAMPS).wait()
    explorer.view.plot.density.switch.value = True
    for tab, section in [("Choose", "By k"), ("Choose", "Modes"), ("Views", "Posteriors")]:
        explorer.tabs.select(tab, section)
        for table in (X[:100], tw.datasets.faithful(), STAMPS):
            explorer.state.load(table)
            assert not explorer.state.error
            explorer.wait()
            assert not explorer.state.error
    explorer.close()
    assert len(w.widget._instances) == before
