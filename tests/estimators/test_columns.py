"""An estimator holds its columns and their scaling, and gives likelihoods in the original units."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import trapezoid
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator
from support import DENSITY_ESTIMATORS, ESTIMATORS, blobs, same_partition

import trimwidget as tw

SPENDING = tw.datasets.wholesale().select_dtypes("number")


def make_awkward_table():
    """An identifier, text, weights, a missing-value code, and rows that a fit leaves out."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(np.exp(blobs(150, 3, spacing=4.0) / 3), columns=["a", "b", "c"])
    table = table.assign(id=range(150), name="x", count=rng.integers(1, 4, 150).astype(float))
    table.loc[[3, 40], ["a", "b", "c"]] = np.nan
    table.loc[[7, 8, 9], "b"] = -999
    table.loc[11, "count"] = np.nan
    return table.set_axis(table.index + 1000)


def explore_model(table, **options):
    explorer = tw.explore(table, **options)
    model = explorer.model
    explorer.close()
    return model


MODELS = {
    "selected": lambda: (tw.select_model(X := tw.datasets.swissbank()), X),
    "selected_with_gaps": lambda: (tw.select_model(X := tw.datasets.hawks()), X),
    "selected_in_logs": lambda: (tw.select_model(X := tw.datasets.wholesale()), X),
    "selected_pair": lambda: (tw.select_model(X := tw.datasets.geyser2()), X),
    "explored": lambda: (explore_model(X := tw.datasets.ais()), X),
    "explored_array": lambda: (explore_model(X := blobs(p=4), columns=[0, 2, 3]), X),
    "weighted": lambda: (explore_model(X := make_awkward_table(), weight="count"), X),
    "dropped": lambda: (
        explore_model(X := make_awkward_table(), missing="drop", scale={"a": "log", "b": "asinh"}),
        X,
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_clone_reproduces_a_delivered_model(name):
    model, X = MODELS[name]()
    assert len(model.labels_) == len(X)
    for copy in (clone(model), clone(pickle.loads(pickle.dumps(model)))):
        np.testing.assert_array_equal(copy.fit_predict(X), model.labels_)
        assert copy.objective_ == pytest.approx(model.objective_)
        np.testing.assert_array_equal(copy.predict(X), model.predict(X))
        assert copy.bic(X) == pytest.approx(model.bic(X))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "name", ["selected_pair", "selected_in_logs", "explored", "weighted", "scaled"]
)
def test_a_model_with_columns_passes_the_checks_of_scikit_learn(name):
    model = tw.TrimmedKMeans(scale="robust") if name == "scaled" else MODELS[name]()[0]
    results = check_estimator(model, on_fail=None)
    assert sum(result["status"] == "passed" for result in results) > 40
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


def test_a_selected_model_works_in_cross_validation_and_pipelines():
    notes = tw.datasets.swissbank()
    model, folds = tw.select_model(notes), KFold(4, shuffle=True, random_state=0)
    scores = cross_val_score(model, notes, cv=folds)
    assert scores.mean() == pytest.approx(model.score(notes), abs=1)
    search = GridSearchCV(model, {"n_clusters": [1, 2]}, cv=folds, error_score="raise").fit(notes)
    assert search.best_params_ == {"n_clusters": 2}
    labels = make_pipeline(SimpleImputer(), clone(model)).fit_predict(notes)
    np.testing.assert_array_equal(labels, model.labels_)


def test_a_selected_model_searches_anew_under_another_scale():
    notes = tw.datasets.swissbank()
    model = clone(tw.select_model(notes)).set_params(scale="none").fit(notes)
    assert min(np.bincount(model.labels_[model.labels_ >= 0])) > 80


def test_an_array_that_cannot_hold_the_columns_is_fitted_whole_with_a_warning():
    with pytest.warns(tw.FitWarning, match="4 unnamed columns.*'Length'"):
        model = clone(tw.select_model(tw.datasets.swissbank())).fit(blobs(p=4, k=2))
    assert model.means_.shape == (2, 4)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_scale_equals_scaling_by_hand(estimator):
    logs = np.log(SPENDING)
    scaled = estimator(2, scale="log", random_state=0).fit(SPENDING)
    by_hand = estimator(2, random_state=0).fit(logs)
    np.testing.assert_array_equal(scaled.labels_, by_hand.labels_)
    np.testing.assert_allclose(scaled.fit_.centres, by_hand.fit_.centres)
    log_jacobians = -logs.sum(axis=1).to_numpy()
    assert scaled.score(SPENDING) == pytest.approx(by_hand.score(logs) + log_jacobians.mean())
    total = log_jacobians[scaled.labels_ >= 0].sum()
    if estimator is tw.TrimmedKMeans:  # distances have no Jacobian
        log_jacobians = total = 0
    else:
        assert scaled.bic(SPENDING) == pytest.approx(by_hand.bic(logs) - 2 * total)
        assert scaled.aic(SPENDING) == pytest.approx(by_hand.aic(logs) - 2 * total)
    assert scaled.objective_ == pytest.approx(by_hand.objective_ + total)
    np.testing.assert_allclose(
        scaled.score_samples(SPENDING), by_hand.score_samples(logs) + log_jacobians
    )


@pytest.mark.parametrize("missing_fraction", [0, 0.1])
def test_an_equivariant_model_has_one_likelihood_under_every_linear_scale(missing_fraction):
    X = blobs(p=3) * [1, 50, 0.01]
    X[np.random.default_rng(0).random(X.shape) < missing_fraction] = np.nan
    first, *others = (
        tw.TClust(constraint="determinant", scale=scale, random_state=0).fit(X)
        for scale in ("none", "robust", "standard")
    )
    for model in others:
        assert same_partition(model.labels_, first.labels_)
        for value, expected in [
            (model.objective_, first.objective_),
            (model.bic(X), first.bic(X)),
            (model.score(X), first.score(X)),
        ]:
            assert value == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("transform", ["none", "log", "asinh"])
@pytest.mark.parametrize("estimator", DENSITY_ESTIMATORS[1:])
def test_the_density_integrates_to_one_in_the_original_units(estimator, transform):
    x = np.exp(blobs(p=1, k=2, spacing=5.0) / 3)
    model = estimator(2, scale={"x1": transform}, random_state=0).fit(x)
    grid = np.sinh(np.linspace(-6, 6, 100_001))
    assert trapezoid(np.exp(model.score_samples(grid[:, None])), grid) == pytest.approx(1, abs=1e-3)


def test_the_stamps_have_the_likelihood_of_the_paper_under_any_linear_scale():
    options = {"method": "gaussian_mixture", "k": 7, "alpha": 0, "c": 1, "scale": "robust"}
    assert round(explore_model(tw.datasets.hidalgo_stamps(), **options).objective_, 1) == 1525.4


def test_grids_apply_the_columns_of_their_model_and_agree_with_it():
    table = tw.datasets.wholesale()
    model = explore_model(table, scale="log", method="gaussian_mixture")
    cell = tw.criterion_map(table, ks=[2], cs=[12], model=model).iloc[0]
    for name, criterion in [("mixture", "bic"), ("partition", "cla")]:
        refit = cell[name].estimator.fit(table)
        np.testing.assert_array_equal(refit.labels_, cell[name].labels)
        assert refit.bic(table) == pytest.approx(cell[criterion])
    curves = tw.likelihood_curves(table, ks=[1, 2], alphas=[0.1], model=model)
    assert curves["gain"][1] == pytest.approx(curves["objective"].diff()[1])


def test_solve_applies_scale_to_a_data():
    model = tw.TClust(2, scale="log", random_state=0)
    assert model.solve(tw.Data(SPENDING)).objective == pytest.approx(model.fit(SPENDING).objective_)
    np.testing.assert_array_equal(model.predict(tw.Data(SPENDING)), model.predict(SPENDING))


def test_predict_warns_about_rows_in_other_units():
    explorer = tw.explore(tw.datasets.swissbank(), k=2, scale="robust")
    for predict in (explorer.predict, explorer.model.predict):
        with pytest.warns(tw.FitWarning, match="200 of 200 rows.*original units"):
            predict(explorer.prepared.values)
        with warnings.catch_warnings(action="error"):
            predict(explorer.prepared.original)
    explorer.close()


def test_asinh_keeps_noise_around_zero_in_one_cluster():
    rng = np.random.default_rng(0)
    is_bright = np.arange(600) < 200
    readings = rng.normal(0, 80, 600) + is_bright * rng.lognormal(9, 0.5, 600)
    table = pd.DataFrame({"CD3": readings, "size": rng.normal(size=600)})
    model = tw.select_model(table, scale={"CD3": "asinh"})
    assert model.scale == {"CD3": "asinh"}
    assert same_partition(model.predict_proba(table).argmax(axis=1), is_bright.astype(int))
    assert f"asinh(CD3 / {model.preprocessor_.scaling.asinh_cofactors[0]:.6g})" in model.summary()


@pytest.mark.parametrize(
    ("scale", "message"),
    [
        ("minmax", "scale='minmax' is not known"),
        ({"Milk": "sqrt"}, r"scale\['Milk'\]='sqrt' is not valid"),
        ({"Mlik": "log"}, "no column 'Mlik'"),
        ({"Milk": "log"}, "'Milk' is 0 in data row 3.*asinh"),
    ],
)
def test_an_invalid_scale_names_the_cause(scale, message):
    table = SPENDING.copy()
    table.loc[2, "Milk"] = 0
    with pytest.raises(ValueError, match=message):
        tw.TClust(scale=scale).fit(table)


def test_predict_warns_about_scaled_rows_that_fall_inside_one_cluster():
    model = tw.TClust(2, scale="robust", random_state=0).fit(SPENDING)
    with pytest.warns(tw.FitWarning, match="vary far less"):
        model.predict(model.to_data(SPENDING).values)


def test_weight_given_by_position_is_not_fitted():
    table = SPENDING.iloc[:, -3:].assign(count=np.arange(len(SPENDING)) % 3 + 1)
    for rows in table, table.to_numpy():
        assert tw.TClust(2, weight=3, random_state=0).fit(rows).means_.shape == (2, 3)


def test_integer_labels_take_precedence_over_positions():
    table = SPENDING.iloc[:, -3:].set_axis([1, 2, 2020], axis="columns")
    model = tw.TClust(2, scale={1: "log", 2020: "log"}, random_state=0).fit(table)
    assert model.preprocessor_.scaling.is_linear.tolist() == [False, True, False]
    assert (model.predict(table) == model.labels_).all()


def test_positions_select_from_an_array_of_equal_width():
    rows = SPENDING.iloc[:, -3:].to_numpy(float)
    model = tw.TClust(2, columns=[2, 0, 1], random_state=0).fit(rows)
    assert (model.predict(rows) == model.labels_).all()


@pytest.mark.parametrize(("key", "columns"), [(slice(-3, None), [2, 0, 1]), (-1, None)])
def test_clone_reproduces_an_explored_array(key, columns):
    rows = SPENDING.to_numpy(float)[:, key]
    explorer = tw.explore(rows, k=2, columns=columns)
    model = explorer.model
    explorer.close()
    assert (clone(model).fit_predict(rows) == model.labels_).all()
