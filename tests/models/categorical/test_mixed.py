"""Categorical, ordinal and zero-inflated columns, against NumPy references."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_normal
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score
from support import DENSITY_ESTIMATORS, ESTIMATORS, naive_kept, trim_count

import trimwidget as tw
from trimwidget.models.categorical.kernels import normalize_counts
from trimwidget.models.covariance.structure import CODES
from trimwidget.search import config

TYPES = {"rating": "ordinal", "amount": "zero_inflated"}
NUMERIC, CATEGORICAL = ["x", "y", "rating", "amount"], ["colour", "flag", "size"]


def make_table(n=400, missing_fraction=0.0, seed=0, k=3):
    """Each column separates the classes a little, and all together separate them well."""
    rng = np.random.default_rng(seed)
    classes = rng.integers(k, size=n)

    def draw(levels, shift=0):
        is_typical = rng.random(n) < 0.75
        indices = np.where(
            is_typical, (classes + shift) % len(levels), rng.integers(len(levels), size=n)
        )
        return np.array(levels, object)[indices]

    table = pd.DataFrame(
        {
            "colour": draw(["red", "green", "blue"]),
            "x": rng.normal(2.5 * classes),
            "flag": pd.array(draw([True, False]), "boolean"),
            "rating": np.round(rng.normal(2 + classes, 0.7)).clip(1, 5),
            "y": rng.normal(2.5 * (classes % 2)),
            "amount": rng.normal(8 + classes) * (rng.random(n) < 0.9 - 0.6 * (classes == 1)),
            "size": pd.Categorical(draw(["S", "M", "L", "XL"], 1)),
        }
    )
    return table.mask(rng.random(table.shape) < missing_fraction), classes


def get_indicators(table, model):
    """For each coded column, (n, levels) indicators that are all 0 for a missing cell."""
    indicators = {}
    for name, probabilities in model.category_probabilities_.items():
        column = table[name]
        if name == "amount":
            column = column.map(lambda x: "not zero" if x else "zero", na_action="ignore")
        cells = column.astype(object).where(column.notna(), None)
        indicators[name] = np.array([[cell == level for level in probabilities] for cell in cells])
    return indicators


def get_numbers(table):
    numbers = table[[name for name in table if name in NUMERIC]].copy()
    if "amount" in numbers:
        numbers["amount"] = numbers["amount"].replace(0, np.nan)
    return numbers


def compute_log_components(table, model):
    numbers, logs = get_numbers(table), np.tile(np.log(model.weights_), (len(table), 1))
    rounding = np.diag((numbers.columns == "rating") / 12)
    for j, (mean, covariance) in enumerate(zip(model.means_, model.covariances_, strict=True)):
        logs[:, j] -= np.trace(np.linalg.solve(covariance, rounding)) / 2 if len(mean) else 0
        for i, row in enumerate(numbers.to_numpy()):
            if (seen := ~np.isnan(row)).any():
                normal = multivariate_normal(mean[seen], covariance[np.ix_(seen, seen)])
                logs[i, j] += normal.logpdf(row[seen])
    for name, indicators in get_indicators(table, model).items():
        logs += indicators @ np.log(model.category_probabilities_[name].to_numpy()).T
    return logs


def select(table, columns):
    return table[columns], {name: TYPES[name] for name in columns if name in TYPES}


@pytest.mark.parametrize("missing_fraction", [0, 0.1])
@pytest.mark.parametrize(
    "columns", [[*NUMERIC, *CATEGORICAL], CATEGORICAL, ["x", "size"], ["x", "rating"]]
)
@pytest.mark.parametrize("estimator", [tw.TClust, tw.TrimmedGaussianMixture])
def test_a_fit_is_a_fixed_point_of_the_reference(estimator, columns, missing_fraction):
    table, types = select(make_table(150, missing_fraction)[0], columns)
    table = table.dropna(how="all")
    weights = np.arange(len(table)) % 3 + 1.0
    model = estimator(2, c=1e6, column_types=types, random_state=0)
    model.fit(table, sample_weight=weights)
    logs, is_mixture = compute_log_components(table, model), estimator is not tw.TClust
    scores = logsumexp(logs, axis=1) if is_mixture else logs.max(axis=1)
    np.testing.assert_allclose(model.score_samples(table), scores, rtol=1e-9, atol=1e-9)
    posteriors = np.exp(logs - logsumexp(logs, axis=1, keepdims=True))
    np.testing.assert_allclose(model.predict_proba(table), posteriors, atol=1e-9)
    kept = model.fit_.kept
    assert model.objective_ == pytest.approx(kept @ scores)
    if not model.to_data(table).is_incomplete:
        expected = naive_kept(scores, weights, trim_count(weights.sum(), 0.05))
        assert model.objective_ == pytest.approx(expected @ scores)
        penalty = model.fit_.n_parameters * np.log(kept.sum())
        assert model.bic(table, weights) == pytest.approx(penalty - 2 * model.objective_)
    memberships = kept[:, None] * (posteriors if is_mixture else np.eye(2)[logs.argmax(axis=1)])
    for name, indicators in get_indicators(table, model).items():
        counts = memberships.T @ indicators
        fractions = counts / counts.sum(axis=1, keepdims=True)
        np.testing.assert_allclose(model.category_probabilities_[name], fractions, atol=2e-3)
    if columns == ["x", "rating"] and not missing_fraction:
        for j, row_weights in enumerate(memberships.T):
            scatter = np.cov(table.T, aweights=row_weights, bias=True) + np.diag([0, 1 / 12])
            np.testing.assert_allclose(model.covariances_[j], scatter, atol=2e-3)


@pytest.mark.parametrize("missing_fraction", [0, 0.1])
@pytest.mark.parametrize("columns", [["x", "y", *CATEGORICAL], CATEGORICAL])
def test_trimmed_kmeans_equals_that_of_weighted_indicators(columns, missing_fraction):
    table = make_table(200, missing_fraction)[0][columns].dropna(how="all")
    model = tw.TrimmedKMeans(random_state=0).fit(table)
    blocks, centres = [get_numbers(table).to_numpy()], [model.cluster_centers_]
    for name, indicators in get_indicators(table, model).items():
        indicators = np.where(indicators.any(axis=1, keepdims=True), indicators, np.nan)
        sd = np.sqrt(np.nanvar(indicators, axis=0).sum())
        blocks.append(indicators / sd)
        centres.append(model.category_probabilities_[name].to_numpy() / sd)
    rows, centres = np.hstack(blocks), np.hstack(centres)
    distances_sq = np.nansum((rows[:, None] - centres) ** 2, axis=2)
    np.testing.assert_allclose(model.transform(table) ** 2, distances_sq, atol=1e-9)
    assert model.objective_ == pytest.approx(distances_sq.min(axis=1)[model.labels_ >= 0].mean())
    for j, centre in enumerate(centres):
        np.testing.assert_allclose(centre, np.nanmean(rows[model.labels_ == j], axis=0), atol=1e-3)


@pytest.mark.parametrize(
    "model",
    [
        *(estimator() for estimator in ESTIMATORS),
        *(tw.TClust(covariance_type=code) for code in CODES[:-1]),
        *(tw.TrimmedKMeans(penalty=penalty) for penalty in ("absolute", "huber", 3, np.sqrt)),
        tw.TrimmedGaussianMixture(cell_alpha=0.05, constraint="determinant"),
    ],
    ids=repr,
)
def test_every_model_recovers_the_classes_of_a_mixed_table(model):
    table, classes = make_table(missing_fraction=0.05)
    model = clone(model).set_params(column_types=TYPES, scale="robust", random_state=0).fit(table)
    assert adjusted_rand_score(classes, model.predict_proba(table).argmax(axis=1)) > 0.8
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(table), model.labels_)
    assert np.isfinite(model.score(table))


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_every_model_fits_a_wholly_categorical_table(estimator):
    rng = np.random.default_rng(0)
    classes = rng.integers(3, size=300)
    is_yes = rng.random((300, 12)) < np.where(np.arange(12) // 4 == classes[:, None], 0.9, 0.1)
    answers = np.where(is_yes, "Yes", "No")
    for X in (pd.DataFrame(answers), answers):
        model = estimator(random_state=0).fit(X)
        assert adjusted_rand_score(classes, model.predict_proba(X).argmax(axis=1)) > 0.95


def test_the_skew_normal_density_is_that_of_the_numbers_times_the_probabilities():
    table = make_table()[0][["x", "y", *CATEGORICAL]]
    model = tw.TrimmedSkewNormalMixture(random_state=0).fit(table)
    init = {k: v for k, v in model.fit_.parameters.items() if k != "category_probabilities"}
    data = tw.Data(table[["x", "y"]])
    logs = tw.TrimmedSkewNormalMixture(init=init).evaluate(data).log_components(data)
    for name, indicators in get_indicators(table, model).items():
        logs += indicators @ np.log(model.category_probabilities_[name].to_numpy()).T
    np.testing.assert_allclose(model.score_samples(table), logsumexp(logs, axis=1), rtol=1e-6)
    assert model.objective_ >= model.gaussian().fit(table).objective_


def test_an_object_array_with_text_gives_the_fit_of_its_frame():
    table = make_table()[0][["colour", "x", "y"]]
    expected = tw.TClust(3, random_state=0).fit(table)
    model = tw.TClust(3, random_state=0).fit(table.to_numpy())
    assert (model.labels_ == expected.labels_).all()
    assert (model.predict(table.to_numpy()) == expected.predict(table)).all()


def test_an_object_array_of_numerals_is_numeric():
    X = make_table(60)[0][["x", "y"]].to_numpy()
    model = tw.TClust(3, random_state=0).fit(X.astype(str).astype(object))
    assert (model.labels_ == tw.TClust(3, random_state=0).fit_predict(X)).all()


def test_more_clusters_than_vector_lanes():
    table = make_table(600)[0][["x", *CATEGORICAL]]
    model = tw.TrimmedGaussianMixture(19, effort="quick", random_state=0).fit(table)
    with np.errstate(divide="ignore"):
        expected = logsumexp(compute_log_components(table, model), axis=1)
    np.testing.assert_allclose(model.score_samples(table), expected, rtol=1e-9)
    assert (
        model.objective_ > tw.TrimmedGaussianMixture(16, effort="quick").fit(table).objective_ - 20
    )


def test_threads_and_streaming_change_no_result(monkeypatch):
    table = make_table(20_000, 0.05)[0]
    model = tw.TrimmedGaussianMixture(column_types=TYPES, effort="quick", random_state=0)
    expected = clone(model).set_params(n_jobs=1).fit(table)
    model.set_params(init=expected.fit_.parameters, n_jobs=2)
    expected = clone(model).fit(table)
    for name in ("SLOW_ITERATION_TIME", "MAX_STORED_RESPONSIBILITIES"):
        monkeypatch.setattr(config, name, 1000)
        assert model.fit(table).objective_ == pytest.approx(expected.objective_, rel=1e-6)


@pytest.mark.parametrize("seed", range(20))
def test_floored_probabilities_maximize_the_likelihood(seed):
    rng = np.random.default_rng(seed)
    counts, floor, result = rng.exponential(size=6) ** 4 * (np.arange(6) > 0), 0.05, np.empty(6)
    assert normalize_counts(counts, 6, floor, result)
    assert result.sum() == pytest.approx(1) and result.min() >= floor
    others = floor + (1 - 6 * floor) * rng.dirichlet(np.full(6, 0.3), 5000)
    assert np.log(result) @ counts >= (np.log(others) @ counts).max()


def test_no_ordinal_cell_is_trimmed_and_no_cluster_collapses_onto_a_level():
    table = make_table()[0][["x", "y", "rating"]]
    table.loc[:4, "x"], table.loc[5:9, "rating"] = 60.0, 40
    options = {"cell_alpha": 0.1, "alpha": 0, "c": 1e9, "column_types": {"rating": "ordinal"}}
    model = tw.TrimmedGaussianMixture(5, random_state=0, **options).fit(table)
    assert not model.cell_mask_[:, 2].any()
    assert model.covariances_[:, 2, 2].min() >= 1 / 12 - 1e-9


def test_ratings_share_one_scale_and_are_never_transformed():
    table = make_table()[0].assign(
        other=lambda t: np.minimum(t["rating"] + 2, 5), x=lambda t: t.x + 9
    )
    types = TYPES | {"other": "ordinal"}
    model = tw.TClust(columns=["x", "rating", "other", "amount"], column_types=types, scale="log")
    assert model.fit(table).preprocessor_.scaling.is_log.tolist() == [True, False, False, True]
    spreads = model.set_params(scale="robust").fit(table).preprocessor_.scaling.spreads
    assert spreads[1] == spreads[2]


def test_a_zero_has_a_probability_and_no_jacobian():
    table = make_table()[0][["amount"]]
    options = {"alpha": 0, "column_types": {"amount": "zero_inflated"}, "scale": {"amount": "log"}}
    model = tw.TrimmedGaussianMixture(2, random_state=0, **options).fit(table)
    grid = np.linspace(0, 30, 30_001)
    zero_probability, *densities = np.exp(model.score_samples(pd.DataFrame({"amount": grid})))
    assert zero_probability == pytest.approx((table["amount"] == 0).mean(), abs=1e-3)
    assert zero_probability + np.trapezoid(densities, grid[1:]) == pytest.approx(1, abs=1e-3)


def test_rows_with_missing_levels_are_trimmed_as_often_as_others():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.choice(list("abc"), (4000, 20), p=[0.6, 0.3, 0.1])).add_prefix("q")
    table.iloc[:2000, :4] = None
    is_trimmed = tw.TrimmedGaussianMixture(1, alpha=0.2).fit(table).labels_ == -1
    assert is_trimmed[:2000].mean() == pytest.approx(0.2, abs=0.03)


def test_an_unseen_level_counts_as_missing():
    table = make_table()[0]
    model = tw.TClust(column_types=TYPES, random_state=0).fit(table)
    unseen, missing = (model.predict_proba(table.assign(colour=cell)) for cell in ("pink", None))
    np.testing.assert_array_equal(unseen, missing)
    assert min(frame.min().min() for frame in model.category_probabilities_.values()) > 0


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_impute_gives_legal_values_and_keeps_the_others(estimator):
    complete = make_table()[0]
    table = make_table(missing_fraction=0.1)[0]
    model = estimator(column_types=TYPES, scale={"amount": "log"}, random_state=0).fit(table)
    table.loc[0, "amount"] = -1.0
    imputed = model.impute(table)
    assert imputed.notna().all().all() and imputed.index.equals(table.index)
    assert ((imputed.astype(object) == table.astype(object).fillna(-1)) | table.isna()).all().all()
    assert set(imputed["rating"]) <= {1, 2, 3, 4, 5}
    is_missing = table["colour"].isna()
    assert (imputed["colour"][is_missing] == complete["colour"][is_missing]).mean() > 0.6
    assert (imputed["amount"][table["amount"].isna()] == 0).any()


@pytest.mark.parametrize("estimator", DENSITY_ESTIMATORS)
def test_samples_follow_the_probabilities(estimator):
    model = estimator(column_types=TYPES, scale="robust", random_state=0).fit(make_table()[0])
    rows, clusters = model.sample(20_000)
    expected = model.category_probabilities_
    fractions = pd.crosstab(clusters, rows["colour"], normalize="index")
    np.testing.assert_allclose(fractions, expected["colour"], atol=0.03)
    zero_fractions = (rows["amount"] == 0).groupby(clusters).mean()
    np.testing.assert_allclose(zero_fractions, expected["amount"]["zero"], atol=0.03)
    assert set(rows["rating"]) <= {1, 2, 3, 4, 5}


def test_ordered_categories_are_ordinal():
    table = make_table()[0][["x", "rating"]]
    words = pd.Categorical.from_codes(table["rating"].astype(int) - 1, list("vwxyz")[::-1], True)
    model = tw.TClust(random_state=0).fit(table.assign(rating=words))
    expected = tw.TClust(random_state=0, column_types={"rating": "ordinal"}).fit(table)
    assert model.objective_ == pytest.approx(expected.objective_)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"column_types": {"x": "categorical"}}, "'x' has 400 levels.*limit.*100"),
        ({"column_types": {"x": "nominal"}}, r"column_types\['x'\]='nominal' is not valid"),
        ({"column_types": {"colour": "ordinal"}}, "'colour' holds text with no order"),
        ({"column_types": {"colour": "continuous"}}, "'colour' holds text, not numbers"),
        ({"column_types": {"color": "categorical"}}, "no column 'color'"),
        ({"penalty": "max"}, "penalty='max' needs numeric columns, but 'colour'"),
    ],
)
def test_an_invalid_type_names_its_column(options, message):
    with pytest.raises(ValueError, match=message):
        tw.TrimmedKMeans(**options).fit(make_table()[0])


def test_grids_and_resampling_keep_the_types():
    table, _ = make_table()
    model = tw.TrimmedGaussianMixture(column_types=TYPES, random_state=0).fit(table)
    cells = tw.criterion_map(table, ks=[2, 3, 4], cs=[12], model=model)
    best = cells.loc[cells["bic"].idxmin()]
    assert best["k"] == 3 and best["mixture"].estimator.fit(table).bic(table) == pytest.approx(
        best["bic"]
    )
    assert tw.bootstrap_stability(model, table, replicates=5)["jaccard"][0] > 0.8
    assert tw.local_optima(model, table, searches=2)["own"].sum() == 1
