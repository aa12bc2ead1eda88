import numpy as np
import pytest
from matplotlib.path import Path

import trimwidget as tw
from trimwidget.models.contours import compute_contours


@pytest.mark.parametrize("estimator", [tw.TClust, tw.TrimmedSkewNormalMixture])
def test_a_contour_holds_95_percent_of_its_cluster(estimator):
    X = tw.datasets.ais()[["BMI", "Bfat", "LBM"]].to_numpy(copy=True)
    X[0, 1] = np.nan
    fit = estimator(2, effort="quick", random_state=0).fit(X).fit_
    basis = np.array([[1, 0.5], [0, 1], [0.3, -0.2]])
    rows, clusters = fit.sample(20_000, np.random.default_rng(0))
    outlines = compute_contours(fit.family, fit.parameters, fit.covariances, basis).outlines
    assert [j for j, _ in outlines] == [0, 1]
    for j, line in outlines:
        is_inside = Path(line).contains_points(rows[clusters == j] @ basis)
        assert is_inside.mean() == pytest.approx(0.95, abs=0.01)
