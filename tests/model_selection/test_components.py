import pytest

import trimwidget as tw


def test_each_row_has_the_solution_that_it_reports():
    stamps = tw.datasets.hidalgo_stamps()
    for row in tw.likelihood_by_k(stamps, random_state=0).itertuples():
        fit = row.solution.estimator.solve(tw.Data(stamps))
        assert (fit.k, fit.objective) == (row.k, pytest.approx(row.log_likelihood, abs=1e-3))
