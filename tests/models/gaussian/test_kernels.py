"""The Gaussian EM steps against a reference implementation."""

from itertools import islice, pairwise

import numpy as np
import pytest
from support import blobs, naive_gaussian_step

from trimwidget import Data, TClust, TrimmedGaussianMixture


@pytest.mark.parametrize("p", [1, 2, 3, 6, 11])
@pytest.mark.parametrize("model", [TClust, TrimmedGaussianMixture])
def test_gaussian_steps_match_the_reference_implementation(model, p):
    X = blobs(700, p, spacing=2.5) * np.linspace(1, 3, p) + 50
    fits = list(islice(model(3, alpha=0.1, c=3).steps(Data(X), X[:3]), 4))
    assert len(fits) == 4
    for before, after in pairwise(fits):
        expected = naive_gaussian_step(X, before.parameters, 0.1, 3, before.family.is_mixture)
        for name, value in expected.items():
            np.testing.assert_allclose(after.parameters[name], value, rtol=1e-9, atol=1e-9)
        assert after.objective >= before.objective
