"""Subsamples."""

import numpy as np
import pytest
from support import naive_kept

from trimwidget.data import Standardizer, TiledData
from trimwidget.search import config
from trimwidget.search.sampling import draw_stratified_samples, draw_uniform_sample

N = 20_000
each_weighting = pytest.mark.parametrize(
    "weights", [None, 1.0 + np.arange(N) % 5], ids=["plain", "weighted"]
)


def make_rows(weights):
    """One column, which holds the row's index."""
    unit = Standardizer(np.zeros(1), np.ones(1), np.ones(1))
    return TiledData.from_values(np.arange(N, dtype=float)[:, None], unit, weights)


def get_indices_and_weights(sample):
    return sample.get_rows(np.arange(sample.n))[:, 0].astype(int), sample.rows.weights[: sample.n]


@each_weighting
def test_a_uniform_sample_follows_the_weights(weights):
    indices, drawn = get_indices_and_weights(
        draw_uniform_sample(make_rows(weights), 2000, np.random.default_rng(0))
    )
    assert drawn.sum() == 2000 and (np.diff(indices) >= 0).all()
    expected = np.average(np.arange(N) % 5, weights=weights)
    assert np.average(indices % 5, weights=drawn) == pytest.approx(expected, abs=0.1)


@each_weighting
def test_a_stratified_sample_has_the_exact_tail_weight_and_the_worst_kept_rows(weights):
    rows, scores = make_rows(weights), np.arange(N, dtype=float)
    kept = naive_kept(scores, rows.rows.weights, 0.05 * rows.total_weight)
    [sample] = draw_stratified_samples(rows, kept, scores, 0.01, [1000], np.random.default_rng(0))
    indices, drawn = get_indices_and_weights(sample)
    assert drawn[indices < 0.05 * N].sum() / drawn.sum() == pytest.approx(0.05)
    assert (indices < 0.05 * N).mean() > 0.15 and (np.diff(indices) >= 0).all()
    assert set(range(N // 100, N // 100 + config.WORST_ROW_COUNT - 1)) <= set(indices)
