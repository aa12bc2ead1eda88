import numpy as np
import pytest
from scipy import stats

from trimwidget.preprocessing.spreads import MAD_TO_SD, compute_median, compute_median_and_mad


@pytest.mark.parametrize("seed", range(20))
def test_integer_weights_equal_repeated_values(seed):
    random = np.random.default_rng(seed)
    values = random.normal(size=seed + 6)
    counts = random.integers(3, size=len(values)) + (np.arange(len(values)) < 5)
    repeated = values.repeat(counts)
    expected = np.median(repeated), stats.median_abs_deviation(repeated, scale="normal")
    assert compute_median(repeated) == pytest.approx(expected[0])
    assert compute_median_and_mad(values, counts) == pytest.approx(expected)


def test_the_mad_is_zero_only_for_a_constant():
    assert compute_median_and_mad(np.array([0.0, 0, 0, 0, 2, 4])) == (0, 3 * MAD_TO_SD)
    assert compute_median_and_mad(np.array([1.0, 1, 5]), np.array([1, 1, 0])) == (1, 0)
