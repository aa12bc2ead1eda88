"""The set of the best optima."""

import numpy as np

from trimwidget._native.em import EMResult
from trimwidget.search.elite_set import EliteSet, Optimum


def make_optimum(value, converged=True):
    return Optimum(np.array([value]), EMResult(value, value, 1, converged, False), start_count=1)


def test_keeps_the_best_distinct_optima_and_counts_their_starts():
    elite_set = EliteSet(capacity=2, resolution=0.1)
    elite_set.update(map(make_optimum, [1.0, 5.0, 3.0, 5.05, 2.0]))
    assert [(one.log_likelihood, one.start_count) for one in elite_set.optima] == [
        (5.05, 2),
        (3, 1),
    ]


def test_an_unconverged_candidate_is_admitted_only_as_the_best():
    elite_set = EliteSet(capacity=5, resolution=0.1)
    elite_set.update([make_optimum(2.0), make_optimum(1.0, False), make_optimum(3.0, False)])
    assert [one.log_likelihood for one in elite_set.optima] == [3.0, 2.0]
