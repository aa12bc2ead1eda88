import numpy as np
import pandas as pd
import pytest
from selection_support import (
    assert_refits_to_solution,
    make_heavy_tailed_rows,
)
from sklearn.metrics import adjusted_rand_score
from support import ESTIMATORS

import trimwidget as tw
from trimwidget import TrimmedKMeans


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("seed", range(2))
def test_objective_is_monotonic_in_k_and_every_solution_refits(estimator, seed):
    X = make_heavy_tailed_rows(seed)
    curves = tw.likelihood_curves(X, alphas=[0, 0.1, 0.2], model=estimator(random_state=seed))
    sign = -1 if estimator is TrimmedKMeans else 1
    signed_objectives = (
        sign * curves.pivot(index="k", columns="alpha", values="objective").to_numpy()
    )
    assert signed_objectives.shape == (5, 3)
    assert (np.diff(signed_objectives, axis=0) >= 0).all()
    assert np.array_equal(curves["gain"].dropna(), np.diff(signed_objectives, axis=0).ravel())
    for solution in curves["solution"]:
        assert_refits_to_solution(solution, X)


def test_monitor_alpha_detects_loss_of_a_small_cluster():
    rng = np.random.default_rng(0)
    centres = np.repeat([[0, 0], [8, 0], [80, 0]], [92, 92, 16], axis=0)
    X = pd.DataFrame(centres + rng.standard_normal((200, 2)), index=range(1000, 1200))
    path = tw.monitor_alpha(
        X, k=2, alphas=[0, 0.04, 0.08, 0.12], model=TrimmedKMeans(random_state=0)
    )
    assert path["trimmed"].tolist() == [0, 8, 16, 24]
    assert (path["agreement"] < 0.5).tolist() == [False, False, True, False]
    assert path["restored"][2] > 0
    before, after = (path["solution"][step].labels for step in (1, 2))
    both = (before >= 0) & (after >= 0)
    assert path["agreement"][2] == pytest.approx(adjusted_rand_score(before[both], after[both]))

    rows = tw.first_trimmed(path, X)
    trimmed = np.array([item.labels < 0 for item in path["solution"]])
    expected = np.where(
        trimmed.any(axis=0), path["alpha"].to_numpy()[trimmed.argmax(axis=0)], np.nan
    )
    assert np.array_equal(rows["alpha"], expected, equal_nan=True)
    assert rows.index.equals(X.index)
    assert rows["stays_trimmed"].loc[1184:].all()
    assert not rows["stays_trimmed"][(before < 0) & (after >= 0)].any()
