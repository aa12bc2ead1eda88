"""The k-means steps against a reference implementation."""

from itertools import pairwise

import numpy as np
import pytest
from support import blobs, naive_kept

from trimwidget import Data, TrimmedKMeans


def test_kmeans_steps_match_the_reference_implementation():
    X = blobs(1500, 4, spacing=2)
    fits = list(TrimmedKMeans(3, alpha=0.2).steps(Data(X), X[:3]))
    assert fits[-1].converged and len(fits) > 3
    for before, after in pairwise(fits):
        squared = ((X[:, None] - before.centres) ** 2).sum(axis=2)
        kept = naive_kept(-squared.min(axis=1), np.ones(1500), 300) > 0
        means = [X[kept & (squared.argmin(axis=1) == j)].mean(axis=0) for j in range(3)]
        np.testing.assert_allclose(after.centres, means, atol=1e-12)
        assert before.objective == pytest.approx(squared.min(axis=1)[kept].mean())
