import numpy as np
import pytest
from scipy.stats import norm
from selection_support import STAMPS_CRITICAL_BANDWIDTHS, count_modes_directly

import trimwidget as tw

STAMPS = tw.datasets.hidalgo_stamps()["thickness"].to_numpy()


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-8, 0), (1e8, 0), (1e3, 1e9)])
def test_critical_bandwidths_of_stamps_match_r(scale, shift):
    found = tw.critical_bandwidths(STAMPS * scale + shift)["bandwidth"]
    np.testing.assert_allclose(found / scale, STAMPS_CRITICAL_BANDWIDTHS, atol=1.5e-6)


@pytest.mark.parametrize("seed", range(3))
def test_mode_count_changes_at_each_critical_bandwidth(seed):
    x = np.random.default_rng(seed).standard_t(4, 150)
    for modes, bandwidth in tw.critical_bandwidths(x, max_modes=5).itertuples(index=False):
        assert (
            count_modes_directly(x, 1.003 * bandwidth)
            <= modes
            < count_modes_directly(x, 0.997 * bandwidth)
        )


def test_kernel_density_equals_sum_of_kernels():
    x = np.append(STAMPS, 5.0)
    curve = tw.kernel_density(x, 0.0015)
    exact = norm.pdf(curve["x"].to_numpy()[:, None], x, 0.0015).mean(axis=1)
    np.testing.assert_allclose(curve["density"], exact, atol=2e-4 * exact.max())
    modes = [0.0715, 0.0793, 0.0899, 0.1005, 0.1094, 0.1199, 0.1292, 5.0]
    np.testing.assert_allclose(curve["x"][curve["mode"]], modes, atol=1.2e-4)
