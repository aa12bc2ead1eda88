"""Planes, offsets and figures for categorical, ordinal and zero-inflated columns."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.neighbors import KNeighborsClassifier

import trimwidget
from trimwidget import plotting
from trimwidget.plotting.features import LinearMap
from trimwidget.plotting.fitted_rows import ModelRows
from trimwidget.plotting.histogram import Histogram
from trimwidget.plotting.levels import compute_disc_offsets
from trimwidget.plotting.plane_search import choose_opening_plane, choose_plane
from trimwidget.plotting.planes import make_column_plane

ESTIMATORS = [trimwidget.TClust, trimwidget.TrimmedKMeans, trimwidget.TrimmedSkewNormalMixture]
COLOURS = ["$blue$", "<b>green</b>", "red"]
RATINGS = ["poor", "fair", "good", "superb"]
QUESTIONS = [f"q{j}" for j in range(8)]
TYPES = {"spend": "zero_inflated"}


def make_survey(row_count=600):
    """Three groups whose answers differ, although their mean codes in a question do not."""
    rng = np.random.default_rng(0)
    groups = np.arange(row_count) % 3
    table = pd.DataFrame({"noise": rng.normal(size=row_count)})
    for name in QUESTIONS:
        codes = np.where(rng.random(row_count) < 0.5, groups, 5 - groups)
        codes = np.where(rng.random(row_count) < 0.8, codes, rng.integers(6, size=row_count))
        table[name] = np.array([*"abcdef"])[codes]
    table["colour"] = np.array(COLOURS)[np.where(rng.random(row_count) < 0.9, groups, 0)]
    ratings = groups + rng.integers(2, size=row_count)
    table["rating"] = pd.Categorical.from_codes(ratings, RATINGS, ordered=True)
    table["spend"] = rng.lognormal(3 + groups, 0.3) * (rng.random(row_count) < 0.3 + 0.3 * groups)
    return table


def fit_model(table, estimator=trimwidget.TClust, k=3, **parameters):
    types = {name: TYPES[name] for name in table if name in TYPES} or None
    parameters = {"scale": "robust", "column_types": types} | parameters
    return estimator(k, random_state=0, **parameters).fit(table)


def fit_rows(table, *args, **parameters):
    return ModelRows.from_model(fit_model(table, *args, **parameters), table)


def get_tick_labels(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("columns", [QUESTIONS, ["noise", *QUESTIONS, "spend"]])
def test_the_opening_plane_separates_clusters_that_differ_in_levels(estimator, columns):
    rows = fit_rows(make_survey()[columns], estimator)
    plane, is_kept = choose_opening_plane(rows), rows.fit.labels >= 0
    points, labels = plane.project_rows(rows)[is_kept], rows.fit.labels[is_kept]
    assert KNeighborsClassifier(15).fit(points, labels).score(points, labels) > 0.97
    assert any(" = " in arrow.name for arrow in plane.arrows)
    centres = [points[labels == j].mean(axis=0) for j in range(3)]
    assert plane.project_centres(rows.fit) == pytest.approx(np.array(centres), abs=0.4)
    assert len(plane.get_region(rows).outlines) == 3


def test_the_plane_does_not_depend_on_the_order_of_levels():
    table = make_survey()[QUESTIONS]
    distances = []
    for answers in (table, table.replace({"a": "z", "d": "0"})):
        rows = fit_rows(answers)
        points = choose_plane(rows, "discriminant").linear_map.apply(
            rows.data.values, rows.data.encoding
        )
        distances.append(np.linalg.norm(points - points[0], axis=1))
    assert distances[0] == pytest.approx(distances[1], abs=0.02)


def test_principal_components_match_those_of_dense_indicators():
    table = make_survey()[["noise", *QUESTIONS]]
    rows = fit_rows(table, k=1, alpha=0)
    blocks = [pd.get_dummies(table[name]).to_numpy(float) for name in QUESTIONS]
    dense = np.hstack([rows.data.values[:, :1], *(b / b.var(axis=0).sum() ** 0.5 for b in blocks)])
    variances = np.linalg.eigvalsh(np.cov(dense.T, bias=True))[::-1]
    plane = choose_plane(rows, "principal")
    points = plane.linear_map.apply(rows.data.values, rows.data.encoding)
    assert points.var(axis=0) == pytest.approx(variances[:2], rel=1e-3)
    assert plane.labels[0] == f"Principal component 1 ({variances[0] / variances.sum():.0%})"


def test_the_moments_of_a_linear_map_match_those_of_simulated_rows():
    rows = fit_rows(make_survey()[["noise", "q0", "colour", "spend"]])
    rng, encoding = np.random.default_rng(0), rows.data.encoding
    basis = rng.normal(size=(4, 2)) * np.array([1, 0, 0, 1])[:, None]
    linear_map = LinearMap(basis, rng.normal(size=(encoding.level_counts.sum(), 2)))
    values, clusters = rows.fit.sample(300_000, rng)
    points = linear_map.apply(values, encoding)
    for j, (mean, covariance) in enumerate(zip(*linear_map.compute_moments(rows.fit), strict=True)):
        assert points[clusters == j].mean(axis=0) == pytest.approx(mean, abs=0.03)
        assert np.cov(points[clusters == j].T) == pytest.approx(covariance, rel=0.03, abs=0.03)


def test_a_projection_needs_no_array_of_rows_by_levels():
    codes = np.random.default_rng(0).integers(100, size=(20_000, 10))
    rows = fit_rows(pd.DataFrame(codes).astype("category").add_prefix("q"), k=1)
    tracemalloc.start()
    choose_plane(rows, "principal").project_rows(rows)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 20_000 * 1_000  # a byte for each indicator


def test_equal_points_become_discs_with_areas_in_proportion_to_their_counts():
    points = np.repeat([[0.0, 1.0], [1.0, 0.0], [2.0, 2.0]], [400, 100, 1], axis=0)
    radii = np.hypot(*compute_disc_offsets(points).T)
    assert [radii[:400].max(), radii[400:500].max(), radii[500]] == pytest.approx(
        [1, 0.5, 0], abs=0.01
    )


@pytest.mark.parametrize(
    "columns", [["colour", "q0"], ["colour", "noise"], ["rating", "spend"], ["spend", "colour"]]
)
def test_rows_on_column_axes_are_distinct_and_stay_in_their_bands(columns):
    rows = fit_rows(make_survey()[columns])
    values, plane = rows.data.values.copy(), choose_opening_plane(rows)
    points = plane.project_rows(rows)
    assert len(np.unique(points, axis=0)) == len(points)
    assert (points == plane.project_rows(rows)).all() and (rows.data.values == values).all()
    for column, positions, axis in zip(values.T, points.T, plane.level_axes, strict=True):
        if axis is not None:
            is_on_level = np.isin(column, axis.values)
            assert (np.abs(positions - axis.to_positions(column)) <= 0.4 * axis.step).all()
            assert (axis.is_in_band(positions, 0.5) == is_on_level).all()
        else:
            assert (positions == column).all()
    low, high = plane.make_framing(points, 2).box
    assert ((points > low) & (points < high)).all()
    assert "for display only" in " ".join(plane.captions)


def test_a_centre_lies_on_its_most_probable_level_and_has_no_outline():
    rows = fit_rows(make_survey())
    plane = make_column_plane(rows.data, rows.names, (1, 0))
    modes = rows.fit.level_probabilities[1].argmax(axis=1)
    assert (plane.project_centres(rows.fit)[:, 0] == modes).all()
    assert not plane.get_region(rows).outlines


@pytest.mark.parametrize("projection", ["auto", "principal", "discriminant"])
@pytest.mark.parametrize("k", [1, 2, 4])
@pytest.mark.filterwarnings("ignore:.*ended empty")
def test_degenerate_tables_give_finite_planes(projection, k):
    table = pd.DataFrame({"a": [*"xy"] * 20, "copy": [*"xy"] * 20, "b": [*"uuuuv"] * 8})
    for columns in (table, table.assign(b="u")):
        rows = fit_rows(columns, k=min(k, len(columns.drop_duplicates())), alpha=0)
        plane = choose_plane(rows, projection)
        points = plane.project_rows(rows)
        assert np.isfinite(points).all() and np.abs(points).max() < 100
        assert len(np.unique(points, axis=0)) == len(points)


def test_figures_name_levels_literally():
    table = make_survey()[["colour", "rating"]]
    figure = Figure()
    ax = plotting.plot_fit(fit_model(table), table, ax=figure.add_subplot(), posterior_map=True)
    figure.draw_without_rendering()
    assert (get_tick_labels(ax.xaxis), get_tick_labels(ax.yaxis)) == (COLOURS, RATINGS)
    assert not ax.get_xticklabels()[0].get_parse_math()
    with pytest.raises(ValueError, match="needs column axes"):
        plotting.plot_fit(fit_model(table), table, projection="principal", posterior_map=True)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize(
    ("name", "first_labels"), [("colour", COLOURS), ("rating", RATINGS), ("spend", ["0"])]
)
@pytest.mark.filterwarnings("ignore:.*ended empty")
def test_one_column_has_a_bar_for_each_level(estimator, name, first_labels):
    table = make_survey()[[name]]
    model = fit_model(table, estimator, k=2)
    histogram = Histogram.from_data(ModelRows.from_model(model, table).data)
    counts = table[name].value_counts().sort_index().to_numpy()[: len(first_labels)]
    assert (histogram.get_heights()[::2][: len(counts)] == counts).all()
    assert histogram.off_screen_count == 0
    ax = plotting.plot_fit(model, table, ax=Figure().add_subplot())
    assert get_tick_labels(ax.xaxis)[: len(first_labels)] == first_labels


def test_the_curve_over_a_level_is_its_expected_count():
    table = make_survey()[["spend"]]
    rows = fit_rows(table, k=1, alpha=0, scale={"spend": "log"})
    histogram = Histogram.from_data(rows.data)
    curves = histogram.compute_curves(rows.fit)
    is_over_zero = (curves.x > histogram.edges[0]) & (curves.x < histogram.edges[1])
    assert curves.components[0, is_over_zero] == pytest.approx((table["spend"] == 0).sum(), 1e-3)


def test_profiles_show_the_shares_of_levels():
    table = make_survey()[["colour", "q0"]]
    model = fit_model(table)
    ax = plotting.plot_profiles(model, table, ax=Figure().add_subplot())
    assert get_tick_labels(ax.yaxis)[:3] == [f"colour = {colour}" for colour in COLOURS]
    shares = [line.get_xdata()[:3] for line in ax.lines if len(line.get_xdata())]
    expected = ModelRows.from_model(model, table).fit.level_probabilities[0]
    assert np.array(shares) == pytest.approx(expected)


@pytest.mark.parametrize("name", ["fit", "trimming", "profiles", "trimmed_cells"])
def test_every_figure_draws_a_mixed_table_with_missing_and_trimmed_cells(name):
    table = make_survey().assign(other=np.random.default_rng(1).normal(size=600))
    table.loc[:20, ["colour", "rating", "spend"]] = np.nan
    table.loc[50, "noise"] = 40.0
    figure = Figure()
    model = fit_model(table, cell_alpha=0.02)
    ax = getattr(plotting, f"plot_{name}")(model, table, ax=figure.add_subplot())
    figure.draw_without_rendering()
    assert any(len(line.get_xdata()) for line in ax.lines)
