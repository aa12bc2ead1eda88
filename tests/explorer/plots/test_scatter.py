import numpy as np
import pandas as pd
import pytest
from matplotlib.path import Path
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from trimwidget import datasets
from trimwidget.explorer import METHODS
from trimwidget.explorer.plots.colouring import colour_by_column
from trimwidget.explorer.plots.tooltip import get_tooltip_lines
from trimwidget.plotting.colouring import TRIMMED_FLAG
from trimwidget.plotting.trimming import compute_score_curve


def get_sent_points(explorer):
    return np.frombuffer(explorer.view.plot.canvas.points, np.float32).reshape(-1, 2)


@pytest.mark.parametrize("method", METHODS)
def test_the_outlines_sent_hold_exactly_the_kept_rows(explore, blobs, method):
    explorer = explore(blobs * [1, 100], method=method, alpha=0.1).wait()
    frame, points = explorer.view.plot.canvas.frame, get_sent_points(explorer)
    vertices = np.frombuffer(frame["vertices"], np.float32).reshape(-1, 2)
    lines = np.split(vertices, np.cumsum([count for count, _ in frame["outlines"]])[:-1])
    inside = np.any([Path(line).contains_points(points) for line in lines], axis=0)
    assert_array_equal(inside, explorer.model.labels_ >= 0)
    assert_array_equal(np.frombuffer(frame["codes"], np.uint8) < TRIMMED_FLAG, inside)


@pytest.mark.parametrize(("factor", "shift"), [(1, 1e9), (1e-8, 0), (1e8, 0)])
def test_shifted_and_scaled_rows_stay_distinct(explore, blobs, factor, shift):
    plain, moved = explore(blobs).wait(), explore(blobs * factor + shift).wait()
    assert_allclose(get_sent_points(moved), get_sent_points(plain), atol=1e-5)


@pytest.mark.parametrize("outlier", [1e12, 1e150])
def test_the_initial_viewport_contains_the_bulk(explore, blobs, outlier):
    explorer = explore(np.vstack([blobs, [outlier, 0]])).wait()
    relative_positions = (
        np.abs(get_sent_points(explorer)) / explorer.view.plot.canvas.framing["box"][1::2]
    )
    assert 0.8 < relative_positions[:-1].max() < 1 < relative_positions[-1, 0] < np.inf


def test_fitted_planes_match_scikit_learn(explore):
    rng = np.random.default_rng(0)
    centres = rng.normal(0, 4, (3, 5)).repeat([60, 90, 120], axis=0)
    values = (centres + rng.normal(size=centres.shape)) @ rng.normal(size=(5, 5))
    state = explore(values, alpha=0.1, c=1e6).state  # c does not bind
    labels = state.wait().fit.labels
    kept, labels = state.data.values[labels >= 0], labels[labels >= 0]
    references = {
        "principal": PCA(2).fit_transform(kept),
        "discriminant": LinearDiscriminantAnalysis().fit_transform(kept, labels),
    }
    for state.projection, reference in references.items():
        actual = kept @ state.plane.basis
        assert_allclose(np.abs(np.diag(np.corrcoef(actual.T, reference.T), 2)), 1, atol=1e-6)


@pytest.mark.parametrize("projection", ["principal", "discriminant"])
def test_fitted_planes_do_not_flip(explore, projection):
    state = explore(datasets.swissbank(), k=2).wait().state
    state.projection = projection
    for state.alpha in np.arange(0, 0.3, 0.02):
        before = state.data.values @ state.plane.basis
        state.wait()
        after = state.data.values @ state.plane.basis
        assert (np.diag(np.corrcoef(before.T, after.T), 2) > 0).all()


def test_the_summary_reports_rows_left_out_and_of_split_ties(explore, blobs):
    rows = np.vstack([blobs, [[30, 30]] * 4, [np.nan, np.nan]])
    explorer = explore(rows, k=2, alpha=0.005, method="trimmed_kmeans").wait()
    assert "Left out 1 of 245 rows" in explorer.view.summary.html.value
    assert "Equal rows" in explorer.view.summary.html.value
    explorer.alpha = 0.05
    assert "Equal rows" not in explorer.wait().view.summary.html.value


def test_a_hidden_section_defers_its_redraw(explore, blobs):
    explorer = explore(blobs).wait()
    profiles = explorer.tabs.select("Views", "Profiles")
    explorer.tabs.select(None)
    explorer.k = 2
    explorer.wait()
    assert "Cluster 2" in profiles.table.value
    explorer.tabs.select("Views")
    assert "Cluster 2" not in profiles.table.value


def test_the_cross_table_counts_and_escapes(explore, blobs):
    frame = pd.DataFrame(blobs).assign(kind=np.repeat(["<img src=x>", "b", "c"], [120, 100, 20]))
    html = explore(frame, alpha=0).wait().tabs.select("Views", "Cross-table").table.value
    assert "<img" not in html and "Adjusted Rand index 1.000" in html
    assert "<td>120</td>" in html.split("&lt;img src=x&gt;")[1].split("</tr>")[0]


def test_selected_rows_that_were_left_out_are_not_called_trimmed(explore, blobs):
    blobs[1] = np.nan
    explorer = explore(blobs, alpha=0).wait()
    explorer.selection = [1, 2]
    html = explorer.tabs.select("Views", "Selected rows").table.value
    assert "2 selected, of which 0 trimmed" in html and html.count("left out") == 1
    assert np.frombuffer(explorer.view.plot.canvas.marks["selected"], np.int32).tolist() == [1]


@pytest.mark.parametrize(("column_count", "listed_row_count"), [(40, 200), (100, 100)])
def test_selected_rows_have_every_column(explore_settled, column_count, listed_row_count):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(240, column_count))).add_prefix("c")
    explorer = explore_settled(frame, columns=["c0", "c1"])
    explorer.selection = list(range(240))
    html = explorer.tabs.select("Views", "Selected rows").table.value
    assert f"<th>c{column_count - 1}</th>" in html
    assert html.count("<td>") == listed_row_count * (2 + column_count)
    assert f"The first {listed_row_count} are listed." in html


@pytest.mark.parametrize(
    ("column_count", "k", "expected"),
    [(12, 5, []), (13, 7, ["1 more column not shown", "2 less likely clusters not shown"])],
)
def test_the_tooltip_counts_what_it_omits(explore_settled, column_count, k, expected):
    values = np.random.default_rng(0).normal(size=(240, column_count))
    explorer = explore_settled(values, method="trimmed_kmeans", k=k)
    lines = get_tooltip_lines(explorer.prepared, 0, explorer.picture, explorer.plane)
    assert [name for name, _, _ in lines if "not shown" in name] == expected


@pytest.mark.parametrize(
    "column",
    [
        pd.date_range("2020", periods=240),
        pd.array([*range(239), None], dtype="Int64"),
        pd.Categorical(["a", "b", None] * 80),
        [True, False] * 120,
        [f"name {j}" for j in range(240)],
        [1, "a", None, [2]] * 60,
    ],
)
def test_any_column_can_colour_the_rows(explore, blobs, column):
    state = explore(pd.DataFrame(blobs).assign(extra=column), columns=[0, 1]).wait().state
    state.colour_column = "extra"
    colouring = colour_by_column(state.prepared, "extra")
    assert state.error == "" and 0 < colouring.codes.max() < len(colouring.palette)


@pytest.mark.parametrize("projection", ["auto", "columns", "principal", "discriminant"])
def test_incomplete_rows_are_drawn_at_their_expected_positions(explore_settled, projection):
    table = datasets.swissbank().astype(float)
    table = table.mask(np.random.default_rng(0).random(table.shape) < 0.1)
    explorer = explore_settled(table, k=2, scale="none")
    explorer.projection, explorer.alpha = projection, 0.1
    canvas, basis = explorer.wait().view.plot.canvas, explorer.plane.basis
    expected = np.asarray(explorer.model.impute(table)) @ basis
    expected += explorer.plane.scaling.centres
    drawn = get_sent_points(explorer) * canvas.framing["slopes"] + canvas.framing["offsets"]
    assert_allclose(drawn, expected, atol=1e-4)
    assert_array_equal(np.frombuffer(canvas.incomplete, bool), table.isna().any(axis=1))
    assert explorer.tabs.select("Views", "Scatter matrix").canvas.points
    assert np.isfinite(np.frombuffer(explorer.tabs.select("Views").canvas.points, "f4")).all()


def test_the_tooltip_describes_missing_and_trimmed_cells_of_a_wide_table(explore_settled):
    values = np.random.default_rng(0).normal(50, 1, size=(300, 20))
    values[0, 18], values[0, 19] = np.nan, 90
    explorer = explore_settled(values, k=1, alpha=0, cell_alpha=0.02, scale="robust")
    lines = get_tooltip_lines(explorer.prepared, 0, explorer.picture, explorer.plane)
    texts, expected = {name: text for name, text, _ in lines}, explorer.model.impute(values)[0]
    assert texts["x19"] == f"missing, expected {expected[18]:.4g}"
    assert texts["x20"] == f"90 trimmed, expected {expected[19]:.4g}"
    assert 0 in np.frombuffer(explorer.view.plot.canvas.frame["cellTrimmedRows"], np.int32)


@pytest.mark.parametrize("method", METHODS)
def test_contours_lie_inside_the_frame(explore_settled, method):
    explorer = explore_settled(load_iris().data, method=method, effort="quick")
    for explorer.k in (3, 1):
        frame = explorer.wait().view.plot.canvas.frame
        vertices = np.frombuffer(frame["vertices"], np.float32).reshape(-1, 2)
        low, high = np.reshape(frame["defaultBox"], (2, 2)).T
        assert len(frame["outlines"]) == explorer.k and ((vertices > low) & (vertices < high)).all()
    explorer.outline = "region"
    assert "trimmed rows can" in explorer.view.plot.caption.value


def test_trimming_scores_are_log_densities_before_standardization(explore_settled):
    table = datasets.faithful()
    for scale, values in [("robust", table), (dict.fromkeys(table, "log"), np.log(table))]:
        explorer = explore_settled(table, k=1, alpha=0, c=1e4, scale=scale)
        curve = compute_score_curve(explorer.picture)
        expected = multivariate_normal(values.mean(), values.cov(ddof=0)).logpdf(values)
        assert curve.scores == pytest.approx(np.sort(expected), abs=1e-4)
        assert curve.threshold == pytest.approx(expected.min(), abs=1e-4)
        assert ("transformed" in curve.label) == (scale != "robust")


def test_the_trimming_plot_counts_weights(explore_settled, blobs):
    table = pd.DataFrame(blobs).assign(count=np.arange(240) % 4)
    explorer = explore_settled(table, weight="count", alpha=0.2)
    explorer.trimming_plot = True
    frame = explorer.view.trimming.canvas.frame
    x, y = np.frombuffer(frame["points"], np.float32).reshape(-1, 2).T
    is_trimmed = np.frombuffer(frame["codes"], np.uint8) >= TRIMMED_FLAG
    assert len(x) == 180 and (np.diff(y) >= 0).all()
    assert x[is_trimmed].max() ** 2 == pytest.approx(0.2, abs=0.01)
    assert y[is_trimmed].max() < frame["threshold"] == pytest.approx(y[~is_trimmed].min())


def test_the_scatter_matrix_follows_selection_and_colour(explore_settled):
    explorer = explore_settled(datasets.ais(), columns=["BMI", "Bfat", "LBM"])
    canvas = explorer.tabs.select("Views", "Scatter matrix").canvas
    explorer.colour_column, explorer.selection = "Fe", [int(explorer.prepared.frame.BMI.argmax())]
    assert canvas.frame["palette"] == explorer.view.plot.canvas.frame["palette"]
    [selected] = np.frombuffer(canvas.frame["marks"]["selected"], np.int32)
    assert selected == np.frombuffer(canvas.points, np.float32)[: 2 * 202 : 2].argmax()
