"""Simulated annealing of a partition."""

import numpy as np
import pytest
from support import blobs

from trimwidget import TClust, TrimmedGaussianMixture, datasets
from trimwidget.search.runner import Noise


def anneal(stage, candidates, temperature, iteration_count, max_iter):
    count = len(candidates)
    noise = Noise(
        977 * np.arange(count), np.full(count, temperature), np.full(count, iteration_count)
    )
    return stage.runner.run(candidates, max_iter=max_iter, noise=noise, project=True)


@pytest.mark.parametrize("estimator", [TClust, TrimmedGaussianMixture])
def test_a_first_iteration_at_temperature_zero_is_a_hard_em_step(make_stage, estimator):
    X = blobs(spacing=2.0)
    stage = make_stage(estimator(3), X)
    annealed = stage.make_proposals(np.zeros(4, np.int64))
    expected = annealed.copy()
    make_stage(TClust(3), X).runner.run(expected, max_iter=1, project=True)
    anneal(stage, annealed, 0.0, 1, max_iter=0)
    np.testing.assert_allclose(annealed, expected, rtol=1e-9, atol=1e-12)


def test_annealing_ends_in_better_optima_than_em(make_stage):
    stage = make_stage(TClust(3, c=50), datasets.swissbank().to_numpy())
    starts = stage.make_proposals(np.arange(20) % 2)
    plain = stage.runner.run(starts.copy(), max_iter=200, project=True)
    annealed = anneal(stage, starts, 1.4, 40, max_iter=200)
    assert np.median(annealed, axis=0)[0] > np.quantile(plain, 0.75, axis=0)[0]
