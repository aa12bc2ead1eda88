import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import mahalanobis
from support import ESTIMATORS, blobs, naive_log_components

import trimwidget as tw
from trimwidget import TClust, TrimmedGaussianMixture, datasets

GEYSER = datasets.geyser2()


@pytest.fixture(scope="module")
def geyser_model():
    return TClust(3, alpha=0.05, c=4, random_state=0).fit(GEYSER)


def test_six_geyser_rows_are_doubtful(geyser_model):
    assert tw.discriminant_factors(geyser_model, GEYSER)["doubtful"].sum() == 6


@pytest.mark.parametrize("estimator", [TClust, TrimmedGaussianMixture])
def test_discriminant_factors_match_definition(estimator):
    model = estimator(3, random_state=0).fit(GEYSER)
    logs = naive_log_components(GEYSER.to_numpy(), *model.fit_.parameters.values())
    ranked, kept = np.sort(logs, axis=1), model.labels_ >= 0
    scores = ranked[:, -1] if estimator is TClust else np.logaddexp.reduce(logs, axis=1)
    table = tw.discriminant_factors(model, GEYSER)
    expected = np.where(kept, ranked[:, -2] - ranked[:, -1], scores - scores[kept].min())
    assert table["factor"].to_numpy() == pytest.approx(expected, abs=1e-7)
    order = logs.argsort(axis=1)
    assert np.array_equal(table["alternative"], np.where(kept, order[:, -2], order[:, -1]))


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("k", [1, 3])
def test_row_diagnostics_support_every_estimator(estimator, k):
    X = np.vstack([blobs(90), [[1e9, -1e9]]])
    model = estimator(k, random_state=0).fit(X)
    factors = tw.discriminant_factors(model, X)
    assert (factors["factor"] <= 0).all()
    assert not factors["doubtful"][90]
    for row in (0, 90):
        clusters = tw.explain_row(model, X, row)
        assert clusters["posterior"].sum() == pytest.approx(1)
        assert (
            (clusters["margin"] < 0).all() == (model.labels_[row] < 0) != clusters["assigned"].any()
        )
        assert np.isfinite(tw.standout_columns(model, X, row)).all(axis=None)


def test_explain_row_matches_distances_and_margin(geyser_model):
    model, values = geyser_model, GEYSER.to_numpy()
    table = tw.explain_row(model, GEYSER, 10)
    precisions = np.linalg.inv(model.covariances_)
    distances = [
        mahalanobis(values[10], *expected_parameters)
        for expected_parameters in zip(model.means_, precisions, strict=True)
    ]
    assert table["distance"].tolist() == pytest.approx(distances)
    scores = model.score_samples(GEYSER)
    assert table["margin"].iloc[0] == pytest.approx(scores[10] - scores[model.labels_ >= 0].min())


def test_standout_columns_detects_a_conditional_outlier():
    rng = np.random.default_rng(0)
    size = rng.standard_normal((400, 1))
    X = pd.DataFrame(size + 0.1 * rng.standard_normal((400, 4)), columns=list("abcd"))
    X.iloc[0] = [1.0, 1.0, 0.0, 1.0]
    model = TClust(1, c=1e4, random_state=0).fit(X)
    table = tw.standout_columns(model, X, 0)
    assert table.index[0] == "c"
    assert abs(table["z"]["c"]) < 0.5 < 5 < -table["surprise"]["c"]
    others, gap, covariance = (
        [0, 1, 3],
        X.iloc[0].to_numpy() - model.means_[0],
        model.covariances_[0],
    )
    whitened = np.linalg.solve(covariance[np.ix_(others, others)], gap[others])
    assert table["expected"]["c"] == pytest.approx(
        model.means_[0, 2] + covariance[2, others] @ whitened
    )
    lost = gap @ np.linalg.solve(covariance, gap) - gap[others] @ whitened
    assert table["surprise"]["c"] ** 2 == pytest.approx(lost)


@pytest.mark.parametrize(
    ("index", "selector", "expected"),
    [
        (range(30), {"row": 7}, 7),
        ([f"r{i}" for i in range(30)], {"row": 7}, 7),
        ([f"r{i}" for i in range(30)], {"row": "r7"}, 7),
        (range(1000, 1030), {"row": 7}, 7),
        (range(1000, 1030), {"row": 1007}, 7),
        (range(0, 60, 2), {"row": 40}, 20),
        (range(0, 60, 2), {"label": 8}, 4),
        (range(0, 60, 2), {"position": 8}, 8),
        (range(0, 60, 2), {"row": 8}, "ambiguous"),
        (range(0, 60, 2), {"row": 7}, "ambiguous"),
        (range(30), {"row": 30}, "from 0 to 29"),
        (["a", "b"] * 15, {"row": "a"}, "15 rows have the index label"),
        (range(30), {}, "exactly one"),
    ],
)
def test_row_is_selected_by_label_or_position(index, selector, expected):
    X = pd.DataFrame(blobs(30), index=index)
    model = TClust(3, random_state=0).fit(X)
    if isinstance(expected, str):
        with pytest.raises(ValueError, match=expected):
            tw.standout_columns(model, X, **selector)
    else:
        columns = tw.standout_columns(model, X, **selector)
        assert columns["value"].sort_index().tolist() == X.iloc[expected].tolist()
        assert columns.attrs["row"] == X.index[expected]
