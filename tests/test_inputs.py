import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from support import blobs

import trimwidget as tw
from trimwidget import TClust, datasets
from trimwidget.tables import prepare

GEYSER = datasets.geyser2()


@pytest.fixture(scope="module")
def geyser_model():
    return TClust(3, alpha=0.05, c=4, random_state=0).fit(GEYSER)


def test_other_rows_or_weights_raise(geyser_model):
    for other in (GEYSER[:100], GEYSER[::-1], GEYSER * 2):
        with pytest.raises(ValueError, match="not hold the 271 rows"):
            tw.discriminant_factors(geyser_model, other)
    with pytest.raises(ValueError, match="other weights"):
        tw.bootstrap_stability(geyser_model, GEYSER, sample_weight=np.full(271, 2))
    with pytest.raises(ValueError, match="from 0 to 270"):
        tw.explain_row(geyser_model, GEYSER, position=271)
    with pytest.raises(ValueError, match="parameters have changed"):
        tw.local_optima(TClust(3).fit(GEYSER).set_params(c=2), GEYSER)
    with pytest.raises(NotFittedError):
        tw.local_optima(TClust(), GEYSER)


@pytest.mark.parametrize(
    "change", [{"covariance_type": "tied"}, {"cell_alpha": 0.1}, {"equal_weights": True}]
)
def test_any_changed_model_setting_raises(change):
    with pytest.raises(ValueError, match="parameters have changed"):
        tw.local_optima(TClust(3).fit(GEYSER).set_params(**change), GEYSER)


@pytest.mark.parametrize(
    ("model", "X"),
    [
        (TClust(2, covariance_type="tied"), GEYSER.iloc[:, :1]),
        (tw.TrimmedSkewNormalMixture(2, skewness="diagonal", effort="quick"), GEYSER),
        (tw.TrimmedKMeans(2, penalty=lambda distances: distances, effort="quick"), GEYSER),
    ],
    ids=["one column", "diagonal skewness", "custom penalty"],
)
def test_a_family_that_was_adapted_to_the_data_counts_as_unchanged(model, X):
    assert tw.local_optima(model.fit(X), X, searches=0)["own"].sum() == 1


@pytest.fixture(scope="module")
def table():
    """A table whose columns need scaling, with a text column and two rows that are left out."""
    table = pd.DataFrame(blobs(120, k=2) * [1, 1000] + [50, 9000], columns=["length", "mass"])
    table.loc[[3, 40]] = np.nan
    return table.assign(site=["north", "south"] * 60)


def fit_prepared(prepared, k=2, alpha=0.1):
    model = TClust(k, alpha=alpha, random_state=0)
    return model.adopt(model.solve(data := prepared.to_data()), data)


@pytest.mark.parametrize("scale", ["auto", "log"])
@pytest.mark.parametrize("is_original", [True, False], ids=["table", "data"])
def test_results_have_original_index_names_and_units(table, scale, is_original):
    prepared = prepare(table, scale=scale)
    model, X = fit_prepared(prepared), table if is_original else prepared.to_data()
    index = table.dropna().index
    factors, reweighted = tw.discriminant_factors(model, X), tw.reweight(model, X)
    assert factors.index.equals(index) and reweighted.index.equals(index)
    assert np.array_equal(factors["cluster"], model.predict(table.loc[index]))

    groups = table[["length", "mass"]].groupby(reweighted["cluster"])
    assert reweighted.attrs["means"][0] == pytest.approx(groups.mean().loc[0].tolist(), rel=0.01)
    variances = np.diag(reweighted.attrs["covariances"][0])
    assert variances == pytest.approx(groups.var().loc[0].to_numpy(), rel=0.25)

    columns = tw.standout_columns(model, X, 50)
    assert columns["value"].to_dict() == pytest.approx(table.loc[50, ["length", "mass"]].to_dict())
    assert columns.loc["mass", ["centre", "expected"]].between(8000, 10_000).all()
    posteriors = tw.explain_row(model, X, 119)["posterior"]
    assert posteriors.tolist() == pytest.approx(model.predict_proba(table.loc[[119]])[0])
    with pytest.raises(ValueError, match="left out"):
        tw.explain_row(model, X, 40)

    changes = tw.compare_fits(model, fit_prepared(prepared, alpha=0), X)
    assert changes.equals(tw.compare_fits(model, fit_prepared(prepared, alpha=0)))
    assert changes.index[changes["change"] == "restored"].equals(table.index[model.labels_ == -1])
    assert tw.bootstrap_stability(model, X, replicates=2)["rows"].sum() == 118
    assert tw.local_optima(model, X, searches=1)["own"].sum() == 1


def test_first_trimmed_has_the_index_of_the_monitored_data(table):
    path = tw.monitor_alpha(prepare(table).to_data(), k=2, alphas=[0, 0.1])
    for rows in (tw.first_trimmed(path), tw.first_trimmed(path, table)):
        assert rows.index.equals(table.dropna().index)


@pytest.mark.parametrize("scale", ["standard", "log"])
def test_one_column_results_are_in_original_units(scale):
    stamps = datasets.hidalgo_stamps()
    prepared = prepare(stamps, scale=scale)
    model, data = fit_prepared(prepared), prepared.to_data()
    for x in (stamps, data, prepared.original):
        posteriors = tw.posterior_table(model, x)
        assert posteriors["value"].tolist() == pytest.approx(np.unique(stamps))
        assert np.array_equal(posteriors["cluster"], model.predict(np.unique(stamps)[:, None]))
        assert 0.06 <= tw.allocation_check(model, x)["low"].min() < 0.075
    pd.testing.assert_frame_equal(tw.critical_bandwidths(data), tw.critical_bandwidths(stamps))


def test_weight_column_applies_to_the_original_table(table):
    table = table.assign(count=np.arange(120) % 3 + 1.0)
    table.loc[7, "count"] = np.nan
    prepared = prepare(table, columns=["length", "mass"], weight="count")
    model = fit_prepared(prepared)
    pd.testing.assert_frame_equal(tw.reweight(model, table), tw.reweight(model, prepared.to_data()))
