import numpy as np
import pytest
from selection_support import (
    assert_refits_to_solution,
    make_heavy_tailed_rows,
)
from support import DENSITY_ESTIMATORS, blobs, naive_kept, naive_log_components

import trimwidget as tw
from trimwidget import datasets

GEYSER = datasets.geyser2()


NOTES = datasets.swissbank()


@pytest.mark.parametrize("estimator", DENSITY_ESTIMATORS)
@pytest.mark.parametrize(
    "X", [make_heavy_tailed_rows(5), blobs(60, k=1)], ids=["heavy-tailed", "one cluster"]
)
def test_objective_is_monotonic_in_k_and_c(estimator, X):
    cells = tw.criterion_map(X, ks=[1, 2, 3, 4], cs=[1, 3, 9, 81], model=estimator(random_state=0))
    for column in cells[["mixture", "partition"]].dropna(axis=1):
        objectives = np.reshape([item.objective for item in cells[column]], (4, 4))
        assert (np.diff(objectives, axis=0) >= 0).all()
        assert (np.diff(objectives, axis=1) >= 0).all()
        for solution in cells[column]:
            assert_refits_to_solution(solution, X)


def test_criteria_match_definitions_and_r():
    cell = tw.criterion_map(GEYSER, ks=[2, 3], cs=[1, 4], alpha=0.05).iloc[-1]
    assert cell["partition"].objective == pytest.approx(-412.2808, abs=1e-4)
    assert cell["partition"].n_parameters == 15.75
    assert cell["cla"] == pytest.approx(911.9595, abs=1e-4)
    logs = naive_log_components(GEYSER.to_numpy(), *cell["mixture"].parameters.values())
    for name, scores in {"bic": np.logaddexp.reduce(logs, axis=1), "icl": logs.max(axis=1)}.items():
        likelihood = scores @ naive_kept(scores, np.ones(271), 14)
        assert cell[name] == pytest.approx(-2 * likelihood + 15.75 * np.log(257), rel=1e-9)


def test_binds_marks_active_constraint():
    cells = tw.criterion_map(NOTES, ks=2, cs=[12, 50], alpha=0.1)
    assert cells["partition_binds"].tolist() == [True, False]


def test_integer_weights_are_counts_and_fractional_weights_are_scale_invariant():
    X, counts = blobs(60), np.random.default_rng(0).integers(0, 4, 60)

    def criteria(rows, weights):
        cells = tw.criterion_map(rows, ks=[1, 3], cs=[1, 8], alpha=0.1, sample_weight=weights)
        return cells[["bic", "icl", "cla"]].to_numpy()

    assert criteria(X, counts) == pytest.approx(criteria(X.repeat(counts, axis=0), None))
    assert criteria(X, np.full(60, 1 / 60)) == pytest.approx(criteria(X, None))


def test_distinct_solutions_merges_cells_and_marks_spurious_ones():
    cells = tw.criterion_map(GEYSER, alpha=0.05)
    solutions = tw.distinct_solutions(cells, "cla", max_solutions=40)
    best = solutions.iloc[0]
    assert (best["k"], best["c"], best["gap"], best["spurious"]) == (3, 4, 0, False)
    assert {(3, 4), (3, 8), (3, 128)} <= set(best["cells"])
    assert solutions["cla"].is_monotonic_increasing
    assert sorted(cell for merged in solutions["cells"] for cell in merged) == sorted(
        zip(cells["k"], cells["c"], strict=True)
    )
    assert solutions["spurious"][solutions["k"] > 3].all()
    assert len(tw.distinct_solutions(cells, max_solutions=2)) == 2


@pytest.mark.parametrize("weight_scale", [None, 1, 0.37, 1 / 600])
def test_every_bic_agrees(weight_scale):
    x = blobs(200, p=1, k=2)
    weights = weight_scale and weight_scale * np.random.default_rng(0).integers(0, 6, 200)
    options = {"ks": 2, "alpha": 0.1, "sample_weight": weights, "random_state": 0}
    cell = tw.criterion_map(x, cs=4, **options).iloc[0]
    by_k = tw.likelihood_by_k(x, c=4, **options).set_index("variances").loc["free"]
    mixture, partition = (
        cell[name].estimator.fit(x, sample_weight=weights) for name in ("mixture", "partition")
    )
    assert [cell["bic"], by_k["bic"]] == pytest.approx([mixture.bic(x, weights)] * 2)
    assert by_k["aic"] == pytest.approx(mixture.aic(x, weights))
    assert cell["cla"] == pytest.approx(partition.bic(x, weights))
