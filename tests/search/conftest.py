import numpy as np
import pytest

from trimwidget import Data
from trimwidget.search import Problem
from trimwidget.search.stage import SearchStage


@pytest.fixture
def make_stage():
    """A stage on all rows of X, whose elite set holds EM's result from `centres` if given."""

    def make(estimator, X, centres=None, seed=0):
        problem = Problem(
            estimator.check_settings(), Data(X), estimator.n_clusters, estimator.alpha
        )
        runner = problem.make_runner(problem.original)
        stage = SearchStage(runner, np.random.default_rng(seed), is_approximate=False)
        if centres is not None:
            stage.optimize_candidates(problem.to_params(np.array(centres, dtype=float))[None])
        return stage

    return make
