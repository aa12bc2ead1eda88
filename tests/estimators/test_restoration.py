import numpy as np
import pytest

import trimwidget as tw
from trimwidget.estimators.restoration import restore_fit


@pytest.mark.parametrize("missing_fraction", [0, 0.1])
@pytest.mark.parametrize(
    "estimator",
    [
        tw.TrimmedKMeans(3),
        tw.TClust(3, cell_alpha=0.05),
        tw.TrimmedGaussianMixture(3, covariance_type="tied"),
        tw.TrimmedSkewNormalMixture(2),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_restored_fit_equals_original(estimator, missing_fraction):
    values = tw.datasets.ais()[["BMI", "Bfat", "LBM", "Ht"]].to_numpy(copy=True)
    values[np.random.default_rng(0).random(values.shape) < missing_fraction] = np.nan
    data = tw.Data(values)
    fit = estimator.set_params(alpha=0.1, effort="quick", random_state=0).solve(data)
    restored = restore_fit(estimator, data, fit.parameters, rivals=fit.rivals)
    np.testing.assert_array_equal(restored.labels, fit.labels)
    np.testing.assert_array_equal(restored.cell_mask, fit.cell_mask)
    np.testing.assert_allclose(restored.posteriors(data), fit.posteriors(data), atol=1e-9)
    assert restored.objective == pytest.approx(fit.objective, rel=1e-10)
    assert len(restored.rivals) == len(fit.rivals)
