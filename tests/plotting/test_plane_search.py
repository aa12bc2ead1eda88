import numpy as np
import pytest
from scipy.stats import special_ortho_group

from trimwidget import TClust, TrimmedKMeans
from trimwidget.plotting.fitted_rows import ModelRows
from trimwidget.plotting.plane_search import choose_plane
from trimwidget.plotting.planes import KeptSample, make_column_plane

LABELS = np.repeat([0, 1, 2], 100)


def make_rows(X, model=None):
    return ModelRows.from_model((model or TClust(3, random_state=0)).fit(X), X)


@pytest.fixture
def X():
    """Three groups that differ in columns 7 and 11 only."""
    values = np.random.default_rng(0).normal(size=(300, 16))
    values[:, [7, 11]] += np.array([[0, 0], [8, 0], [4, 7]])[LABELS]
    return values


def test_a_pair_that_separates_the_clusters_is_chosen(X):
    X[np.random.default_rng(1).random(X.shape) < 0.03] = np.nan
    assert choose_plane(make_rows(X), "auto").columns == (7, 11)


def test_a_column_that_is_mostly_imputed_is_not_chosen(X):
    X[:, 3] = X[:, 7] + np.random.default_rng(1).normal(size=300)
    X[np.arange(300) % 3 > 0, 7] = np.nan
    assert 7 not in (choose_plane(make_rows(X), "auto").columns or ())


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("constant", [0.1, -0.3, 1 / 3, 7.7])
def test_a_column_that_varies_only_in_trimmed_rows_is_not_chosen(X, constant):
    X[:, 0] = constant
    X[:5, 0] = 1000
    rows = make_rows(X, TrimmedKMeans(3, alpha=0.05, random_state=0))
    assert np.isinf(KeptSample(rows).deviations[0])
    previous = make_column_plane(rows.data, rows.names, (0, 1))
    assert choose_plane(rows, "auto", previous).columns == (7, 11)


@pytest.mark.parametrize("estimator", [TClust, TrimmedKMeans])
def test_rotated_clusters_get_centred_discriminant_coordinates(X, estimator):
    X = X @ special_ortho_group.rvs(16, random_state=0) + 100
    rows = make_rows(X, estimator(3, random_state=0))
    plane = choose_plane(rows, "auto")
    points, is_kept = plane.scaling.undo(plane.project_rows(rows)), rows.fit.labels >= 0
    assert plane.columns is None
    np.testing.assert_allclose(points[is_kept].mean(axis=0), 0, atol=1e-9)
    centres = np.array([points[j == LABELS].mean(axis=0) for j in range(3)])
    assert (np.linalg.norm(points[:, None] - centres, axis=2).argmin(axis=1) == LABELS).all()
    assert 3 <= len(plane.arrows) <= 6
    for name, *correlations in plane.arrows:
        column = X[is_kept, rows.names.index(name)]
        assert np.corrcoef(column, points[is_kept].T)[0, 1:] == pytest.approx(correlations)


def test_a_distant_cluster_does_not_hide_the_others():
    centres = np.array([[0, 0, 0], [9, 0, 0], [0, 0, 9], [0, 300, 0], [0, -300, 0], [9, 0, 9.0]])
    X = centres.repeat(60, axis=0) + np.random.default_rng(0).normal(size=(360, 3))
    rows = make_rows(X, TrimmedKMeans(6, alpha=0, init=centres))
    near = centres[[0, 1, 2, 5]] @ choose_plane(rows, "discriminant").basis
    assert np.ptp(near, axis=0).max() > 8


def test_an_adequate_plane_is_kept_for_the_next_fit(X):
    X = X @ special_ortho_group.rvs(16, random_state=0)
    plane = choose_plane(make_rows(X), "auto")
    assert choose_plane(make_rows(X, TClust(3, alpha=0.2, random_state=0)), "auto", plane) is plane


@pytest.mark.filterwarnings("ignore::trimwidget.FitWarning")
@pytest.mark.parametrize("projection", ["auto", "principal", "discriminant"])
@pytest.mark.parametrize("k", [1, 2])
def test_degenerate_tables_have_a_plane(projection, k):
    X = np.random.default_rng(0).normal(size=(12, 20))
    X[:, 0], X[:, 1] = 5.0, X[:, 2]
    for values in (X, X[:, :3]):
        rows = make_rows(values, TClust(k, random_state=0))
        assert np.isfinite(choose_plane(rows, projection).project_rows(rows)).all()
