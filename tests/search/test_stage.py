"""A stage's separation test, survivors and local search."""

import numpy as np
import pytest
from support import blobs

from trimwidget import TClust, TrimmedGaussianMixture, TrimmedKMeans
from trimwidget.search import config
from trimwidget.search.elite_set import Optimum
from trimwidget.search.local_search import (
    get_iteration_budget,
    relocate_to_outliers,
    run_local_search,
)


def get_centres(spacing, indices, p=4):
    return spacing * np.array(indices)[:, None] * np.linspace(1, 0.5, p)


@pytest.mark.parametrize("estimator", [TrimmedKMeans, TClust, TrimmedGaussianMixture])
@pytest.mark.parametrize(
    ("group_count", "spacing", "indices", "expected"),
    [(3, 12, [0, 1, 2], True), (3, 1.5, [0, 1, 2], False), (4, 12, [0, 1, 2.5], False)],
    ids=["separated", "overlapping", "more groups than clusters"],
)
def test_separation(make_stage, estimator, group_count, spacing, indices, expected):
    X = blobs(3000, 4, group_count, spacing=spacing)
    stage = make_stage(estimator(3, alpha=0), X, get_centres(spacing, indices))
    stage.update_separation()
    assert stage.is_well_separated is expected


def test_only_a_rival_with_other_clusters_survives(make_stage):
    corners = np.array([[0, 0], [0, 20], [20, 0], [20, 20]])
    X = blobs(400, k=1) + corners[np.arange(400) % 4]
    stage = make_stage(TrimmedKMeans(2, alpha=0), X)
    starts = np.full((3, 2, 3), 0.5)
    centres = [[[0, 10], [20, 10]], [[10, 0], [10, 20]], [[0, 10.5], [20, 10.5]]]
    starts[..., 1:] = stage.runner.standardizer.transform(np.array(centres))
    results = stage.runner.run(starts, max_iter=0)
    stage.elite_set.update(
        Optimum(params, result._replace(converged=True))
        for params, result in zip(starts, results, strict=True)
    )
    assert len(stage.elite_set.optima) == 3
    first, second = stage.select_survivors(4000)
    assert np.abs(first.params - second.params).max() > 0.2


@pytest.mark.parametrize("estimator", [TrimmedKMeans, TClust])
def test_local_search_leaves_a_poor_optimum_and_stops_within_its_budget(make_stage, estimator):
    X, model = blobs(), estimator(3, alpha=0)
    stage = make_stage(model, X, [[-1, 0], [1, 0], [18, 9]])
    expected = make_stage(model, X, [[0, 0], [12, 6], [24, 12]]).elite_set.best_log_likelihood
    assert stage.elite_set.best_log_likelihood < expected - 50
    run_local_search(stage, 6, 100_000, config.ALL_KINDS)
    assert stage.elite_set.best_log_likelihood == pytest.approx(expected)
    assert stage.runner.iteration_count < 1000


def test_the_budget_ends_a_search_that_never_stalls(make_stage):
    stage = make_stage(TClust(3), blobs(k=1), [[-1, 0], [1, 0], [0, 1]])
    run_local_search(stage, 1e6, 300, config.ALL_KINDS)
    assert 285 < stage.runner.iteration_count < 1000


def test_the_budget_falls_with_the_cost_of_an_iteration(make_stage):
    narrow, wide, diagonal = (
        get_iteration_budget(make_stage(TClust(3, covariance_type=name), blobs(600, p)), 900)
        for p, name in [(2, "full"), (60, "full"), (60, "diag")]
    )
    assert narrow == 900 and wide < 90 and diagonal > 3 * wide


def test_relocation_costs_no_iteration_without_an_outlier(make_stage):
    stage = make_stage(TClust(3, alpha=0), blobs(), [[0, 0], [12, 6], [24, 12]])
    iteration_count = stage.runner.iteration_count
    relocate_to_outliers(stage)
    assert stage.runner.iteration_count == iteration_count
