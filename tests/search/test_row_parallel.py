"""Steps whose rows are divided among threads."""

import numpy as np
import pytest
from support import naive_kept

from trimwidget import Data, TClust
from trimwidget.search.row_parallel import PILOT_ROWS


@pytest.mark.parametrize("alpha", [0.0005, 0.1, 0.5])
@pytest.mark.parametrize("kind", ["plain", "sorted", "ties", "heavy rows", "periodic"])
def test_trimming_of_very_many_rows_matches_sorting(kind, alpha):
    """A pilot of evenly spaced rows guides it, and the last two kinds mislead that pilot."""
    rng, n = np.random.default_rng(0), 2**20
    X, weights = rng.standard_normal((n, 2)), None
    if kind == "sorted":
        X = X[np.hypot(*X.T).argsort()]
    elif kind == "ties":
        X = X.round(2)
    elif kind == "heavy rows":
        weights = np.where(np.arange(n) % 5000 == 1, 1e4, 1.0)
        X[weights > 1] *= 0.01
    elif kind == "periodic":
        X[:: n // PILOT_ROWS | 1] *= 5
    data = Data(X, weights)
    fit = next(TClust(2, alpha=alpha).steps(data, [[-1.0, 0.0], [1.0, 0.0]]))
    expected = naive_kept(
        fit.scores, np.ones(n) if weights is None else weights, data.get_trimmed_weight(alpha)
    )
    np.testing.assert_array_equal(fit.kept, expected)
