import numpy as np
import pytest
from selection_support import assert_refits_to_solution, delete_cells
from support import blobs

import trimwidget as tw


def test_large_map_finds_a_small_far_cluster_and_matches_full_fits():
    X = blobs(45_000, k=2)
    X[:20] += [300, -300]
    cells = tw.criterion_map(X, ks=[2, 3], cs=[1, 16, 64], alpha=0)
    objectives = np.reshape([solution.objective for solution in cells["partition"]], (2, 3))
    assert (np.diff(objectives, axis=0) >= 0).all() and (np.diff(objectives, axis=1) >= 0).all()
    best = cells["partition"].iloc[-1]
    assert np.bincount(best.labels).min() == 20
    expected = tw.TClust(3, alpha=0, c=64, init=[[0, 0], [12, 6], [300, -300]]).fit(X)
    assert best.objective == pytest.approx(expected.objective_)
    assert_refits_to_solution(best, X)


@pytest.mark.parametrize("missing_fraction", [0, 0.1])
def test_cells_near_the_best_match_default_fits_of_overlapping_clusters(missing_fraction):
    X = blobs(41_000, k=3, spacing=2.5) * [1, 3]
    X = delete_cells(X, missing_fraction) if missing_fraction else X
    fractions = []
    cells = tw.criterion_map(
        X,
        ks=[2, 3, 4],
        cs=[1, 4, 16],
        model=tw.TClust(alpha=0, random_state=0, n_jobs=1),
        covariance_types=["tied", "full"],
        progress_callback=lambda fraction, _: fractions.append(fraction),
    )
    assert fractions == sorted(fractions) and 0.9 < fractions[-1] <= 1
    best = cells.loc[cells["bic"].idxmin()]
    assert (best["covariance_type"], best["k"], best["c"]) == ("tied", 3, 16)
    model = tw.TrimmedGaussianMixture(
        3, alpha=0, c=16, covariance_type="tied", random_state=0, n_jobs=1
    )
    assert best["bic"] == pytest.approx(model.fit(X).bic(X), abs=0.05)
    full = cells.iloc[-4]
    assert full["bic"] == pytest.approx(
        model.set_params(covariance_type="full").fit(X).bic(X), abs=5
    )
