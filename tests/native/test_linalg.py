"""Dense linear algebra against NumPy's."""

import numpy as np
import pytest

from trimwidget._native import eigen, linalg

each_size = pytest.mark.parametrize("p", [1, 2, 7, 16, 17, 50, 64, 100])


def make_scatter(p, rank):
    root = np.random.default_rng(p).standard_normal((p, rank))
    return root @ root.T


@each_size
def test_inverse_and_determinant(p):
    matrix, inverse = make_scatter(p, p + 3), np.empty((p, p))
    half_log_det = linalg.invert(matrix, p, inverse, np.full(p * p, np.nan))
    np.testing.assert_allclose(inverse @ matrix, np.eye(p), atol=1e-9)
    assert 2 * half_log_det == pytest.approx(np.linalg.slogdet(matrix)[1])


@each_size
@pytest.mark.parametrize("rank", [1, 200])
def test_decomposition_and_its_inverse(p, rank):
    matrix, result = make_scatter(p, rank), np.empty((p, p))
    decomposition = np.empty((p + 2, eigen.pad_size.py_func(p)))
    scratch = np.full(eigen.get_eigen_scratch_size(p), np.nan)
    eigen.decompose(matrix, p, decomposition, scratch)
    eigen.sort_decomposition(decomposition, p)
    np.testing.assert_allclose(decomposition[0, :p], np.linalg.eigvalsh(matrix), atol=1e-9)
    eigen.compose(decomposition[0], decomposition[1:], p, result, scratch)
    np.testing.assert_allclose(result, matrix, atol=1e-9)
