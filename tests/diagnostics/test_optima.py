import numpy as np
import pytest
from support import ESTIMATORS, blobs

import trimwidget as tw
from trimwidget import Data, TrimmedKMeans


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_optima_are_distinct_and_refit(estimator):
    X = np.random.default_rng(1).uniform(size=(120, 2))
    model = estimator(4, random_state=0).fit(X)
    optima = tw.local_optima(model, X, searches=4)
    reference = optima[optima["own"]].iloc[0]
    assert (reference["objective"], reference["gap"], reference["rows_differ"]) == (
        model.objective_,
        0,
        0,
    )
    assert (reference["starts_reached"], reference["starts_run"]) == model.fit_.agreement
    assert len(optima) > 1 and optima["searches"].sum() == 4
    assert optima["gap"].is_monotonic_increasing
    for optimum in optima[~optima["own"]].itertuples():
        fit = optimum.solution.estimator.solve(Data(X))
        assert abs(fit.objective - model.objective_) == pytest.approx(abs(optimum.gap), abs=1e-4)
        assert len(tw.compare_fits(model, fit)) == optimum.rows_differ


def test_inferior_local_optimum_is_detected():
    X = blobs(150, spacing=30)
    model = TrimmedKMeans(3, alpha=0, init=[[-1, 0], [1, 0], [45, 22]]).fit(X)
    best = tw.local_optima(model, X).iloc[0]
    assert best["gap"] < -100 and best["searches"] == 10 and not best["own"]
