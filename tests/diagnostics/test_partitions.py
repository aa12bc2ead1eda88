import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score
from support import blobs

import trimwidget as tw
from trimwidget import TClust
from trimwidget.diagnostics.partitions import (
    compute_adjusted_rand_index,
    compute_contingency_matrix,
)


def test_adjusted_rand_index_matches_scikit_learn():
    rng = np.random.default_rng(0)
    for groups in [(1, 1), (1, 3), (4, 2), (5, 5)]:
        first, second = (rng.integers(count, size=50) for count in groups)
        counts = rng.integers(1, 4, 50)
        expected = adjusted_rand_score(first.repeat(counts), second.repeat(counts))
        assert compute_adjusted_rand_index(
            compute_contingency_matrix(first, second, counts)
        ) == pytest.approx(expected)


def test_compare_fits_ignores_label_permutation():
    X = pd.DataFrame(blobs(90), index=[f"r{i}" for i in range(90)])
    before, mirrored = (TClust(3, alpha=0.1, random_state=0).fit(rows) for rows in (X, -X))
    assert not np.array_equal(before.labels_, mirrored.labels_)
    assert tw.compare_fits(before, mirrored).empty

    after = TClust(2, alpha=0, random_state=0).fit(X)
    changes = tw.compare_fits(before, after, X)
    assert changes.index[changes["change"] == "restored"].equals(X.index[before.labels_ < 0])
    moved = changes[changes["change"] == "moved"]
    assert moved["before"].nunique() == 1
    assert len(moved) == (before.labels_ == moved["before"].iloc[0]).sum()
    assert (tw.compare_fits(after, before)["change"] == "trimmed").sum() == 9
    with pytest.raises(ValueError, match="same rows"):
        tw.compare_fits(before, TClust(2).fit(X[:50]))
