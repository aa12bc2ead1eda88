import asyncio
import gc
import threading
import time
import tracemalloc
from dataclasses import replace

import ipywidgets as w
import numba
import numpy as np
import pandas as pd
import pytest
import traitlets
from numpy.testing import assert_array_equal

import trimwidget
from trimwidget import TClust, datasets
from trimwidget.explorer import METHODS
from trimwidget.explorer.panels.tabs import SECTIONS
from trimwidget.explorer.state import warmup
from trimwidget.explorer.state.methods import Method


def get_row_colours(picture):
    return np.array([*picture.colours, "trimmed"])[picture.fit.labels]


@pytest.mark.parametrize("method", METHODS)
def test_the_settled_fit_is_the_estimators_after_any_sequence_of_settings(explore, method):
    explorer = explore(datasets.geyser2(), method=method, k=2)
    for explorer.k, explorer.alpha in [(4, 0.2), (1, 0.0), (3, 0.07)]:
        explorer.wait()
    expected = METHODS[method].estimator(3, alpha=0.07, random_state=0)
    expected.fit(explorer.prepared.values)
    assert_array_equal(explorer.model.labels_, expected.labels_)
    assert explorer.model.objective_ == expected.objective_
    assert_array_equal(explorer.to_frame()["cluster"], expected.labels_)


def test_options_reach_the_methods_that_have_them(explore, blobs):
    explorer = explore(blobs, equal_weights=True, constraint="determinant", penalty="absolute")
    assert explorer.model.equal_weights and explorer.model.constraint == "determinant"
    explorer.method = "trimmed_kmeans"
    assert explorer.model.penalty == "absolute"
    with pytest.raises(TypeError, match="no setting 'alfa'"):
        explore(blobs, alfa=0.1)


@pytest.mark.parametrize(
    ("name", "value"),
    [("k", 0), ("k", 2.5), ("k", 10**6), ("alpha", 1), ("alpha", 5), ("c", 0.5), ("c", np.nan)],
)
def test_an_invalid_setting_raises_and_changes_nothing(explore, blobs, name, value):
    explorer = explore(blobs)
    picture = explorer.state.wait()
    with pytest.raises(ValueError, match=f"{name}=.* is not valid"):
        setattr(explorer, name, value)
    with pytest.raises(ValueError, match=f"{name}=.* is not valid"):
        explorer.state.update(**{"k": 2, "alpha": 0.2, name: value})
    assert (explorer.k, explorer.alpha, explorer.c) == (3, 0.05, 12)
    assert explorer.state.wait() is picture


def test_traits_link_and_notify(explore, blobs):
    explorer, box, notified = explore(blobs), w.IntText(), []
    traitlets.link((explorer, "k"), (box, "value"))
    explorer.observe(lambda change: notified.append(change.new), "k")
    box.value = 2
    explorer.controls.sliders.k.slider.value = 4
    assert (notified, box.value, explorer.model.n_clusters) == ([2, 4], 4, 4)


def test_the_first_picture_returns_after_its_small_cluster_was_trimmed_away(explore, blobs):
    explorer = explore(blobs, alpha=0.0)
    first = explorer.state.wait()
    explorer.alpha = 0.3
    assert (explorer.state.wait().fit.labels[220:] == -1).all()
    explorer.alpha = 0.0
    assert_array_equal(get_row_colours(explorer.state.wait()), get_row_colours(first))


def test_clusters_keep_their_colours(explore, blobs):
    explorer = explore(blobs)
    before = get_row_colours(explorer.state.wait())
    for change in [{"alpha": 0.02}, {"method": "trimmed_kmeans"}, {"k": 2, "alpha": 0.1}, {"k": 3}]:
        explorer.state.update(**change)
        after = get_row_colours(explorer.state.wait())
        kept = (before != "trimmed") & (after != "trimmed")
        assert np.mean(before[kept] == after[kept]) > 0.7


def test_a_preview_does_not_recolour_an_unchanged_cluster(explore):
    """The preview for k=3 merges the smallest cluster with another; the settled fit restores it."""

    async def lower_k():
        explorer = explore(datasets.hawks(), method="gaussian_mixture", k=4, alpha=0.14, c=1000)
        pictures = [explorer.state.wait()]
        explorer.observe(lambda change: pictures.append(change.new), "picture")
        explorer.k = 3
        while explorer.state.busy:
            await asyncio.sleep(0.01)
        return pictures

    before, preview, after = asyncio.run(lower_k())
    assert preview.fit.sizes.min() > 100 > before.fit.sizes.min() == after.fit.sizes.min()
    assert after.colours[after.fit.sizes.argmin()] == before.colours[before.fit.sizes.argmin()]


def test_a_cached_fit_is_matched_to_the_displayed_colours(explore, blobs):
    explorer = explore(blobs, k=3, alpha=0)
    cached = explorer.state.wait()
    explorer.k = 2
    picture = replace(explorer.state.wait(), colour_indices=(5, 6))
    explorer.state.set_table(explorer.state.table, picture.settings, picture)
    explorer.k = 3
    assert explorer.state.wait().fit is cached.fit
    assert_array_equal(get_row_colours(explorer.picture)[:220], get_row_colours(picture)[:220])


def test_a_drag_over_slow_fits_gives_feedback_and_drops_stale_requests(explore, blobs, monkeypatch):
    searches, previews = [], []

    class SlowTClust(TClust):
        def preview(self, data, previous):
            previews.append(self.alpha)
            time.sleep(0.05)
            return super().preview(data, previous)

        def solve(self, data, starts=(), progress_callback=None):
            for step in range(10):
                time.sleep(0.03)
                progress_callback(step / 10)
            searches.append(self.alpha)
            return super().solve(data, starts, progress_callback)

    monkeypatch.setitem(METHODS, "tclust", Method("Slow", SlowTClust))

    async def drag():
        state, pictures = explore(blobs).wait().state, []
        state.observe(lambda change: pictures.append(change.new), "picture")
        for step in range(1, 51):
            state.alpha = 0.1 + step / 500
            await asyncio.sleep(0.01)
        during = list(pictures)
        while state.busy:
            await asyncio.sleep(0.01)
        return during, pictures

    during, pictures = asyncio.run(drag())
    assert len(during) >= 2 and not any(picture.settled for picture in during)
    assert len(previews) < 45 and searches == [0.05, 0.2]
    alphas = [picture.fit.alpha for picture in pictures]
    assert alphas == sorted(alphas) and alphas[-1] == 0.2 and pictures[-1].settled


def test_compilation_is_reported_and_starts_the_warmup(explore, blobs, monkeypatch):
    was_reported, warmups = threading.Event(), []
    monkeypatch.setattr("trimwidget.explorer.state.scheduler.start_warmup", warmups.append)

    class CompilingTClust(TClust):
        def solve(self, data, starts=(), progress_callback=None):
            numba.njit(lambda: 0)()
            was_reported.wait(10)
            return super().solve(data, starts, progress_callback)

    monkeypatch.setitem(METHODS, "tclust", Method("Compiling", CompilingTClust))

    async def run_first_fit():
        explorer = explore(blobs)
        html = explorer.view.summary.html
        while explorer.state.busy and "Compiling" not in html.value:
            await asyncio.sleep(0.01)
        html_during = html.value
        was_reported.set()
        explorer.wait()
        return html_during, html.value

    html_during, html_after = asyncio.run(run_first_fit())
    assert "Compiling" in html_during and "Compiling" not in html_after
    assert warmups == [False]


def test_the_warmup_fits_every_method_once(monkeypatch):
    families = []
    monkeypatch.setattr(warmup, "_thread", None)
    monkeypatch.setattr(
        trimwidget.Fit, "compute_certainty", lambda fit, data: families.append(fit.family)
    )
    for _ in range(2):
        warmup.start_warmup(has_missing_cells=False)
        warmup._thread.join()
    expected = {type(method.estimator().check_settings()) for method in METHODS.values()}
    assert set(map(type, families)) == expected and len(families) == len(warmup._VARIANTS)


def test_a_failed_fit_shows_its_error_and_keeps_the_last_picture(explore):
    explorer = explore(np.random.default_rng(0).normal(size=(8, 2)), k=2)
    picture = explorer.state.wait()
    explorer.k = 20
    with pytest.raises(ValueError, match="20"):
        explorer.wait()
    assert not explorer.state.busy and explorer.state.picture is picture
    assert "tw-error" in explorer.view.summary.html.value
    explorer.k = 2
    assert explorer.wait().state.error == ""


@pytest.mark.filterwarnings("ignore:.*ended empty")
def test_show_settles_on_a_given_fit_that_the_model_reproduces(explore, blobs):
    state = explore(blobs).wait().state
    poor_fit = TClust(2, alpha=0.1, init=blobs[[0, 230]]).solve(state.data)
    state.show_fit(poor_fit, k=2, alpha=0.1)
    assert state.wait().fit is poor_fit and (state.k, state.alpha) == (2, 0.1)
    assert_array_equal(state.model.fit(blobs).labels_, poor_fit.labels)
    state.refit()
    assert state.wait().fit.objective > poor_fit.objective


def test_the_best_fit_found_for_given_settings_stays(explore, blobs, monkeypatch):
    class PoorTClust(TClust):
        def solve(self, data, starts=(), progress_callback=None):
            if self.init is None:
                return TClust(self.n_clusters, alpha=self.alpha, init=data.values[:2]).solve(data)
            return super().solve(data, starts, progress_callback)

    monkeypatch.setitem(METHODS, "tclust", Method("Poor", PoorTClust))
    blobs[:2] = [[-1, 0], [4, 12]]
    state = explore(blobs, k=2, alpha=0.1, scale="none").state
    poor_fit, best_fit = state.wait().fit, TClust(2, alpha=0.1, random_state=0).solve(state.data)
    assert best_fit.objective > poor_fit.objective + 1
    state.show_fit(best_fit)
    for name, detour in [("alpha", 0.105), ("scale", "robust"), ("method", "trimmed_kmeans")]:
        state.show_fit(poor_fit)
        value = getattr(state, name)
        setattr(state, name, detour)
        state.wait()
        setattr(state, name, value)
        assert state.wait().fit.objective == pytest.approx(best_fit.objective, rel=1e-12)
        assert_array_equal(state.model.fit(blobs).labels_, best_fit.labels)


def test_loading_a_table_without_measurements_changes_nothing(explore, blobs):
    explorer = explore(blobs)
    explorer.selection = [3]
    picture = explorer.state.wait()
    with pytest.raises(ValueError, match="No column holds measurements"):
        explorer.state.load(pd.DataFrame({"name": ["a", "b", "c"]}))
    assert explorer.state.wait() is picture and explorer.selection == [3]
    explorer.state.load(datasets.swissbank())
    assert explorer.state.wait().fit.p == 6 and explorer.selection == []


@pytest.mark.parametrize("rows", [[[1.0, 2.0], [3.0, 5.0]], [[1.0], [2.0]] * 20])
def test_loading_a_table_that_cannot_be_fitted_changes_nothing(explore, blobs, rows):
    explorer = explore(blobs)
    explorer.selection = [3]
    picture, table = explorer.state.wait(), explorer.table
    with pytest.raises(ValueError, match="3 distinct rows"):
        explorer.state.load(np.array(rows), columns=[0])
    assert explorer.state.settled_picture is picture and explorer.table is table
    assert explorer.selection == [3] and not explorer.state.error


def test_selection_takes_positions_or_a_mask(explore, blobs):
    explorer = explore(blobs)
    explorer.selection = np.array([5, 2, 2])
    assert explorer.state.selection == [2, 5]
    explorer.selection = blobs[:, 1] > 6
    assert explorer.selection == list(range(220, 240))
    with pytest.raises(ValueError, match="from 0 to 239"):
        explorer.selection = [240]


def test_one_column_and_back(explore, blobs):
    explorer = explore(blobs[:, 0], k=2)
    assert explorer.state.wait().fit.p == 1 and explorer.state.error == ""
    explorer.state.load(blobs)
    assert explorer.wait().view.plot.canvas.frame["settled"]


def count_open_widgets():
    return len(w.widgets.widget._instances)


def test_slider_moves_and_closed_explorers_leak_nothing(explore, blobs):
    def open_and_close():
        explorer = trimwidget.explore(blobs).wait()
        explorer.tabs.select("Views", "Profiles")
        explorer.close()

    open_and_close()
    explorer = explore(blobs).wait()
    widgets, threads = count_open_widgets(), threading.active_count()
    for step in range(200):
        explorer.controls.sliders.alpha.slider.value = step % 40
        explorer.wait()
    gc.collect()
    states = sum(type(instance) is type(explorer.state) for instance in gc.get_objects())
    for _ in range(50):
        open_and_close()
    time.sleep(0.1)
    gc.collect()
    assert count_open_widgets() == widgets and threading.active_count() <= threads
    assert sum(type(instance) is type(explorer.state) for instance in gc.get_objects()) <= states


def test_every_section_closes_with_the_explorer():
    before = count_open_widgets()
    explorer = trimwidget.explore(datasets.swissbank(), k=2).wait()
    for section in SECTIONS:
        if section.is_applicable(explorer.state):
            explorer.tabs.select(section.tab, section.title)
    assert explorer.state.error == ""
    explorer.close()
    assert count_open_widgets() == before


def test_cached_pictures_stay_within_their_memory_bound(explore, monkeypatch):
    monkeypatch.setattr("trimwidget.explorer.state.picture._MAX_CACHE_BYTES", 2_000_000)
    explorer = explore(np.random.default_rng(0).normal(size=(10_000, 2)), k=1).wait()
    tracemalloc.start()
    for explorer.alpha in np.linspace(0.1, 0.3, 30):
        explorer.wait()
    gc.collect()
    retained_bytes = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert retained_bytes < 4_000_000
