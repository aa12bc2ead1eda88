import numpy as np
import pytest

from trimwidget.tables import Scaling, prepare

RANDOM = np.random.default_rng(0)
VALUES = np.c_[RANDOM.poisson(2, 50) * 0.5, RANDOM.normal(size=50), RANDOM.lognormal(size=50)]
VALUES[0] = -3  # outside the logarithm's domain
LOG_SCALING = Scaling("custom", [0.2, 1, 0], [0.1, 2, 0.3], log_offsets=[0.5, None, 0])


@pytest.mark.parametrize("zero_fraction", [0.3, 0.45, 0.49, 0.5, 0.6])
def test_auto_scaling_does_not_magnify_a_column_of_many_zeros(zero_fraction):
    random = np.random.default_rng(1)
    amounts = np.where(np.arange(600) < 600 * zero_fraction, 0, random.exponential(500, 600))
    prepared = prepare(np.c_[random.normal(size=600), amounts])
    assert prepared.scale == "robust"
    assert prepared.values[:, 1].std() < 2


def test_a_log_scaling_accepts_zeros_and_negative_values_and_is_invertible():
    scaled = prepare(VALUES).rescale(LOG_SCALING).values
    np.testing.assert_array_equal(scaled, prepare(VALUES, scale=LOG_SCALING).values)
    np.testing.assert_allclose(scaled[1:, 0], (np.log(VALUES[1:, 0] + 0.5) - 0.2) / 0.1)
    np.testing.assert_allclose(LOG_SCALING.undo(scaled), VALUES, atol=1e-12)


def test_the_log_jacobian_matches_finite_differences():
    step = 1e-6
    slopes = (LOG_SCALING.apply(VALUES + step) - LOG_SCALING.apply(VALUES - step)) / (2 * step)
    np.testing.assert_allclose(
        LOG_SCALING.compute_log_jacobian(LOG_SCALING.apply(VALUES)), np.log(slopes), atol=1e-6
    )
    assert not LOG_SCALING.compute_log_jacobian(np.full((1, 3), np.nan)).any()
