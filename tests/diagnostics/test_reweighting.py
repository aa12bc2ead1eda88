import numpy as np
import pytest
from selection_support import (
    make_contaminated_blobs,
)
from support import ESTIMATORS

import trimwidget as tw
from trimwidget import TClust


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_reweight_restores_only_inliers(estimator):
    X = make_contaminated_blobs(2000, 3, 2, 0.1, seed=0)
    model = estimator(2, alpha=0.3, random_state=0).fit(X)
    rows = tw.reweight(model, X)
    assert (rows["cluster"][1800:] == -1).all()
    assert (rows["cluster"][:1800] == -1).mean() == pytest.approx(0.01, abs=0.008)
    assert rows["restored"].equals((rows["cluster"] >= 0) & (model.labels_ < 0))
    assert rows.attrs["contamination"] == pytest.approx(0.1, abs=0.008)


@pytest.mark.parametrize("level", [0.01, 0.1])
def test_reweighted_covariances_are_consistent(level):
    covariance = np.array([[4.0, 1.0], [1.0, 1.0]])
    X = np.random.default_rng(0).multivariate_normal([0, 0], covariance, 60_000)
    model = TClust(1, alpha=0.4, random_state=0).fit(X)
    found = tw.reweight(model, X, level=level).attrs
    assert model.covariances_[0, 0, 0] < 2
    assert np.array(found["covariances"][0]) == pytest.approx(covariance, rel=0.04)
    assert found["alpha"] == pytest.approx(level, rel=0.15)


def test_integer_weights_equal_repeated_rows():
    X, counts = (
        make_contaminated_blobs(300, 2, 2, 0.1, seed=1),
        np.random.default_rng(1).integers(1, 4, 300),
    )
    model, repeated = TClust(2, alpha=0.3, random_state=0), X.repeat(counts, axis=0)
    weighted = tw.reweight(model.fit(X, sample_weight=counts), X, sample_weight=counts)
    unweighted = tw.reweight(model.fit(repeated), repeated)
    assert weighted["distance"].to_numpy().repeat(counts) == pytest.approx(unweighted["distance"])
