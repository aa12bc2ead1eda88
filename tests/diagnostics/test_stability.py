import gc
import tracemalloc

import numpy as np
import pytest
from support import ESTIMATORS, blobs

import trimwidget as tw
from trimwidget import TrimmedGaussianMixture, TrimmedKMeans


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_separated_clusters_are_stable(estimator):
    X = blobs(150)
    table = tw.bootstrap_stability(estimator(3, random_state=0).fit(X), X, replicates=10)
    assert table.index.tolist() == [-1, 0, 1, 2]
    assert (table.loc[0:, "jaccard"] > 0.9).all() and (table.loc[0:, "recovered"] == 1).all()


def test_halves_of_a_spherical_cluster_are_unstable():
    X = np.vstack([blobs(200, p=3, k=1), blobs(100, p=3, k=1, seed=1) + 20])
    model = TrimmedKMeans(3, alpha=0, random_state=0).fit(X)
    jaccard = tw.bootstrap_stability(model, X, replicates=40)["jaccard"]
    assert jaccard[2] == 1 and (jaccard[:2] < 0.75).all()


def test_resampling_uses_sample_weight():
    X, counts = blobs(60, k=1), np.full(60, 2000)
    model = TrimmedKMeans(2, alpha=0, random_state=0)
    unweighted = tw.bootstrap_stability(model.fit(X), X, replicates=20)
    model.fit(X, sample_weight=counts)
    weighted = tw.bootstrap_stability(model, X, replicates=20, sample_weight=counts)
    assert unweighted["jaccard"].max() < 0.9 < weighted["jaccard"].min()


def test_four_rows_can_be_resampled():
    X = np.array([[0.0], [1], [5], [9]])
    table = tw.bootstrap_stability(TrimmedKMeans(3, alpha=0).fit(X), X, replicates=30)
    assert table["replicates"].between(1, 29).all()


def test_memory_does_not_grow_with_replicates():
    X = blobs(400_000, p=4)
    model, sizes = TrimmedGaussianMixture(3, random_state=0).fit(X), []

    def record_size(fraction, table):
        if table is not None:
            sizes.append(tracemalloc.get_traced_memory()[0])

    gc.disable()
    tracemalloc.start()
    try:
        tw.bootstrap_stability(model, X, replicates=4, progress_callback=record_size)
    finally:
        tracemalloc.stop()
        gc.enable()
    assert sizes[-1] - sizes[0] < 0.1 * X.nbytes
