"""The model selection and diagnostics panels, without a browser."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist
from support import blobs

import trimwidget as tw
from trimwidget import TrimmedKMeans, datasets
from trimwidget.explorer.panels.tabs import SECTIONS
from trimwidget.explorer.state.methods import METHODS

PANELS = [
    s
    for s in SECTIONS
    if s.panel.startswith(("model_selection.", "diagnostics.")) and s.title != "Bootstrap"
]
PANELS_WITH_OPTIONAL_TABLE = ("Pin", "Doubtful rows", "Trimmed cells", "Suggest")


@pytest.fixture
def explorer():
    explorer = tw.explore(datasets.geyser2(), k=3, alpha=0.05, c=4)
    explorer.wait()
    yield explorer
    assert not explorer.state.error
    explorer.close()


def open_and_wait(explorer, tab, title):
    view = explorer.tabs.select(tab, title)
    if hasattr(view, "job"):
        if title == "Stability":
            view.replicates.value = 20
            view.job.start()
        view.job.wait()
    return view


def click_button(view, *key):
    assert f'data-key="{" ".join(map(str, key))}"' in view.table.value
    view.table._handle_custom_msg(" ".join(map(str, key)), [])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("p", [1, 3])
def test_every_panel_works_with_weights_missing_cells_and_markup_in_names(explorer, method, p):
    frame = pd.DataFrame(blobs(90, p, k=2), columns=[f"<i>{j}</i>" for j in range(p)])
    frame = frame.assign(count=np.arange(90) % 3).set_axis([f"<i>r{i}" for i in range(90)])
    frame.iloc[0, 0] = np.nan
    explorer.state.load(frame, weight="count")
    explorer.state.update(method=method, k=2, effort="quick")
    explorer.state.picked_row = 4
    explorer.wait()
    for section in PANELS:
        if section.is_applicable(explorer.state):
            view = open_and_wait(explorer, section.tab, section.title)
            assert "<table" in view.table.value or section.title in PANELS_WITH_OPTIONAL_TABLE
            assert "<i>" not in view.table.value and "nan" not in view.table.value
            assert not explorer.state.error, section.title


def test_a_click_on_the_curves_opens_the_fit_that_was_reported(explorer):
    view = open_and_wait(explorer, "Choose", "Curves")
    curves = view.job.result
    click_button(view, 5, 3)
    cell = curves.query("k == 5 and alpha == 0.075").iloc[0]
    assert (explorer.k, explorer.alpha, explorer.c) == (5, 0.075, 4)
    assert explorer.model.objective_ == pytest.approx(cell["objective"], rel=1e-12)
    assert np.array_equal(explorer.model.labels_, cell["solution"].labels)
    assert view.plot.marker.x == view.plot.points.x[cell.name] and view.job.result is curves
    explorer.c = 50
    assert view.job.wait()["solution"][0].model.c == 50


def test_no_two_points_of_the_curves_overlap(explorer):
    explorer.state.load(datasets.swissbank())
    points = open_and_wait(explorer, "Choose", "Curves").plot.points
    pixels = np.column_stack([points.x / 0.2 * 300, points.y / np.ptp(points.y) * 200])
    assert pdist(pixels).min() >= 2 * np.sqrt(points.default_size / np.pi) > 5


def test_a_click_on_the_map_opens_the_model_behind_the_criterion(explorer):
    view = open_and_wait(explorer, "Choose", "Criteria")
    cells, X = view.job.result, datasets.geyser2()
    cell = cells.query("k == 4 and c == 16").iloc[0]
    click_button(view, cell.name)
    assert (explorer.method, explorer.k, explorer.c) == ("tclust", 4, 16)
    assert explorer.model.bic(X) == pytest.approx(cell["cla"])
    current_button = f'data-key="{cell.name}" aria-pressed="true"'
    assert current_button in view.table.value
    view.criterion.value = "bic"
    assert 'aria-pressed="true"' not in view.table.value
    click_button(view, cell.name)
    assert current_button in view.table.value
    assert explorer.method == "gaussian_mixture"
    assert explorer.model.bic(X) == pytest.approx(cell["bic"])
    assert view.job.wait() is cells
    explorer.method = "skew_normal"
    assert view.job.wait()["cla"].isna().all() and view.criterion.value == "bic"


def test_the_map_ranges_over_covariance_structures(explorer):
    explorer.covariance_type = "EVV"
    view = open_and_wait(explorer, "Choose", "Criteria")
    view.max_k.value, view.structures.label = 3, "The common six"
    cells = view.job.wait()
    assert cells["covariance_type"].nunique() == 7 and "Round, one size" in view.table.value
    cell = cells.query("covariance_type == 'tied' and k == 3").sort_values("cla").iloc[0]
    click_button(view, cell.name)
    assert (explorer.covariance_type, explorer.k, explorer.c) == ("tied", 3, cell["c"])
    assert explorer.model.bic(datasets.geyser2()) == pytest.approx(cell["cla"])
    assert view.job.wait() is cells
    explorer.covariance_type = "EEV"
    assert "EEV" in view.job.wait()["covariance_type"].tolist()


def test_hidden_panels_compute_nothing_and_highlight_nothing(explorer):
    doubt = open_and_wait(explorer, "Trust", "Doubtful rows")
    highlighted = explorer.state.highlighted_rows
    assert len(highlighted) == 6
    curves = open_and_wait(explorer, "Choose", "Curves")
    assert explorer.state.highlighted_rows == []
    explorer.tabs.select("Trust", "Doubtful rows")
    assert explorer.state.highlighted_rows == highlighted
    explorer.tabs.select(None)
    before = curves.job.result, doubt.job.result
    explorer.c = 1
    explorer.wait()
    assert not curves.job.running and curves.job.result is before[0]
    assert not doubt.job.running and doubt.job.result is before[1]
    assert open_and_wait(explorer, "Choose", "Curves").job.result is not before[0]


def test_reweighting_highlights_restored_rows_and_sets_alpha(explorer):
    explorer.alpha = 0.3
    view = open_and_wait(explorer, "Choose", "Reweight")
    rows = view.job.result
    assert explorer.state.highlighted_rows == np.flatnonzero(rows["restored"]).tolist() != []
    view.apply_button.click()
    assert explorer.state.wait().fit.n_trimmed == (rows["cluster"] < 0).sum()


def test_monitoring_highlights_the_next_trimmed_rows(explorer):
    view = open_and_wait(explorer, "Choose", "Monitor")
    highlighted, before = explorer.state.highlighted_rows, explorer.model.labels_
    view.open_fit(6)
    assert explorer.alpha == 0.06
    assert (
        highlighted == np.flatnonzero((explorer.model.labels_ < 0) & (before >= 0)).tolist() != []
    )


def test_a_poor_fit_is_flagged_and_searching_harder_replaces_it(explorer):
    state = explorer.state
    state.load(blobs(150, spacing=30), scale="none")
    poor_fit = TrimmedKMeans(3, alpha=0, init=[[-1, 0], [1, 0], [45, 22]]).solve(state.data)
    state.show_fit(poor_fit, method="trimmed_kmeans", alpha=0)
    view = open_and_wait(explorer, "Trust", "Reliability")
    optima = view.job.result
    assert "A better fit exists" in view.verdict.value

    click_button(view, 0)
    assert view.job.wait() is optima
    assert len(state.highlighted_rows) == optima["rows_differ"][0] > 0
    assert "Reliable" in view.verdict.value
    assert "10 of 10 further searches ended at this rival" in view.verdict.value

    state.show_fit(poor_fit)
    view.thorough_job.start()
    view.thorough_job.wait()
    assert explorer.model.objective_ == pytest.approx(optima["objective"][0])
    assert "now shown" in view.outcome.value
    view.job.wait()
    assert "Reliable" in view.verdict.value
    state.show_fit(poor_fit)
    assert view.outcome.value == ""


def test_a_pinned_fit_shows_the_changed_rows_and_can_be_returned_to(explorer):
    view, before = explorer.tabs.select("Trust", "Pin"), explorer.model
    view.pin_fit()
    explorer.state.update(alpha=0.2, equal_weights=True)
    changes = tw.compare_fits(before, explorer.model)
    assert explorer.state.highlighted_rows == changes.index.tolist() != []
    explorer.scale = "log"
    assert "Changed, and ringed" in explorer.wait().tabs.select("Trust", "Pin").table.value
    view.restore_pinned_fit()
    assert explorer.scale == "auto"
    assert explorer.model.fit_ is before.fit_ and not explorer.model.equal_weights
    assert explorer.state.highlighted_rows == []
    explorer.state.load(blobs())
    explorer.wait()
    assert explorer.pinned_picture is None


def test_panels_point_at_the_right_rows_when_rows_were_left_out(explorer):
    frame = datasets.geyser2()
    frame = frame.set_axis(np.arange(len(frame))[::-1])  # labels that differ from positions
    frame.iloc[:40:4] = np.nan
    positions = np.flatnonzero(frame.notna().all(axis=1))
    explorer.state.load(frame, scale="none")
    model = explorer.model

    view = open_and_wait(explorer, "Trust", "Doubtful rows")
    is_doubtful = tw.discriminant_factors(model.fit_, frame.dropna().to_numpy())["doubtful"]
    assert explorer.highlighted_rows == positions[is_doubtful].tolist() != []
    position = explorer.highlighted_rows[0]
    assert f">{frame.index[position]}</button>" in view.table.value
    click_button(view, position)
    html = explorer.tabs.select("Trust", "Why this row?").table.value
    assert f"Row {frame.index[position]}:" in html
    assert all(f">{value:.6g}</span></td>" in html for value in frame.iloc[position])
    assert f"{model.predict_proba(frame.iloc[[position]]).max():.3f}" in html

    explorer.tabs.select("Trust", "Pin").pin_fit()
    explorer.alpha = 0.1
    is_newly_trimmed = (explorer.model.fit_.labels < 0) & (model.fit_.labels >= 0)
    assert set(positions[is_newly_trimmed]) <= set(explorer.highlighted_rows) <= set(positions)


def test_a_row_is_explained_in_the_original_units(explorer):
    frame = pd.DataFrame(blobs(200, p=3, k=1) * [1, 1, 1000] + 5000, columns=["a", "b", "cost"])
    frame.loc[7, "cost"], frame.loc[3, "a"] = 20_000, np.nan
    explorer.state.load(frame, scale="robust")
    explorer.k = 1
    view = explorer.tabs.select("Trust", "Why this row?")
    explorer.wait()
    click_button(view, 7)
    assert all(part in view.table.value for part in ("Row 7", "Trimmed", "cost is high", "20000"))
    explorer.state.picked_row = 3
    assert "Cluster 0" in view.table.value and "nan" not in view.table.value
    explorer.missing = "drop"
    explorer.wait().picked_row = 3
    assert "left out" in view.table.value


@pytest.mark.parametrize("data", [datasets.geyser2, datasets.hidalgo_stamps])
@pytest.mark.parametrize("k", [1, 3])
def test_panels_show_each_partial_result_from_the_first_cell_on(explorer, data, k):
    explorer.state.load(data())
    explorer.k = k
    picture, delivered_count = explorer.state.wait(), 0
    for section in SECTIONS:
        if not section.is_applicable(explorer.state) or section.title == "Bootstrap":
            continue
        view = explorer.tabs.select(section.tab, section.title)
        if job := getattr(view, "job", None):
            job.wait()
            partials = []
            job._compute(
                picture, lambda fraction, partial=None, seen=partials: seen.append(partial)
            )
            for partial in [partial for partial in partials if partial is not None][:4]:
                job._set_result(partial)
                delivered_count += 1
        assert not explorer.state.error, section.title
    assert delivered_count >= 12
