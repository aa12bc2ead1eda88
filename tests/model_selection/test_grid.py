import numpy as np
import pytest
from selection_support import (
    assert_refits_to_solution,
)
from support import blobs

import trimwidget as tw
from trimwidget import TClust, TrimmedKMeans, datasets

GEYSER = datasets.geyser2()


def test_equal_weights_objective_may_decrease_with_k():
    X = blobs(200, k=1)
    curves = tw.likelihood_curves(X, ks=[1, 2], alphas=0, model=TClust(equal_weights=True))
    assert curves["gain"][1] < 0
    assert_refits_to_solution(curves["solution"][1], X)


def test_known_solution_is_a_lower_bound():
    X = np.random.default_rng(0).uniform(size=(300, 5))
    thorough = tw.likelihood_curves(
        X, ks=6, alphas=0.1, model=TClust(effort="thorough", random_state=0)
    )
    baseline = tw.likelihood_curves(X, ks=6, alphas=0.1)
    warm_started = tw.likelihood_curves(X, ks=6, alphas=0.1, known=list(thorough["solution"]))
    assert (
        baseline["objective"][0] < thorough["objective"][0] <= warm_started["objective"][0] + 1e-9
    )


def test_progress_callback_receives_partial_tables_and_can_cancel():
    seen = []
    curves = tw.likelihood_curves(
        GEYSER, progress_callback=lambda fraction, table: seen.append((fraction, table))
    )
    fractions = [fraction for fraction, _ in seen]
    sizes = [len(table) for _, table in seen if table is not None]
    assert fractions == sorted(fractions) and 0.8 <= fractions[-1] <= 1
    assert sizes[:45] == list(range(1, 46))
    assert curves["objective"].equals(tw.likelihood_curves(GEYSER)["objective"])

    def stop(fraction, table):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        tw.criterion_map(GEYSER, progress_callback=stop)


def test_one_column_and_fitted_model_are_accepted_and_not_modified():
    x = blobs(80, p=1, k=2)[:, 0]
    model = TClust(2, c=3, random_state=0).fit(x[:, None])
    before = model.get_params()
    curves = tw.likelihood_curves(x, ks=[2, 1, 2], alphas=0.05, model=model)
    assert curves["k"].tolist() == [1, 2]
    assert curves["objective"][1] == pytest.approx(model.objective_)
    assert model.get_params() == before


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: tw.likelihood_curves(GEYSER.assign(day=np.datetime64("2020-01-01"))),
            "holds dates",
        ),
        (lambda: tw.likelihood_curves(GEYSER, ks=[]), "ks must contain"),
        (lambda: tw.likelihood_curves(GEYSER, ks=range(1, 10**9)), "ks must contain"),
        (lambda: tw.likelihood_curves(GEYSER, ks=[2.5]), "integer"),
        (lambda: tw.likelihood_curves(GEYSER, alphas=[5]), "use 0.05"),
        (lambda: tw.likelihood_curves(GEYSER, c=4, model=TrimmedKMeans()), "has no parameter c"),
        (lambda: tw.likelihood_curves(GEYSER, model="tclust"), "use an estimator"),
        (lambda: tw.likelihood_curves(GEYSER[:3], ks=[4, 5]), "Lower"),
        (lambda: tw.criterion_map(GEYSER, cs=[0.5]), "c >= 1"),
        (lambda: tw.criterion_map(GEYSER, model=TrimmedKMeans()), "no likelihood"),
        (lambda: tw.distinct_solutions(tw.criterion_map(GEYSER, ks=1), "aic"), "use 'bic'"),
    ],
)
def test_invalid_arguments_raise(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    ("function", "options", "column", "expected"),
    [
        (tw.likelihood_curves, {"ks": [1, 2, 30], "alphas": 0.1}, "k", [1, 2]),
        (tw.likelihood_curves, {"ks": 3, "alphas": [0, 0.95]}, "alpha", [0]),
        (tw.criterion_map, {"ks": [1, 2, 30], "cs": 4}, "k", [1, 2]),
        (tw.monitor_alpha, {"k": 3, "alphas": [0, 0.1, 0.95]}, "alpha", [0, 0.1]),
        (tw.likelihood_by_k, {"ks": [2, 30]}, "k", [2, 2]),
        (tw.bootstrap_test, {"ks": [1, 30], "replicates": 3}, "k", [1]),
    ],
)
def test_infeasible_cells_are_omitted(function, options, column, expected):
    table = function(blobs(20, p=1), random_state=0, **options)
    assert table[column].tolist() == expected
    assert "n_clusters" in table.attrs["skipped"][0]
