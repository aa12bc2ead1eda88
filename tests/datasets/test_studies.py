"""The paper's Monte Carlo claim, on few replicates."""

import joblib
import pandas as pd
import pytest

from trimwidget import skew_study


@pytest.fixture(scope="module")
def study():
    """Bias and MSE over those of unprotected fits to the clean rows."""
    table = skew_study(12).set_index(["contamination", "protection"])[["bias", "mse"]]
    return table / table.loc["none", "neither"]


@pytest.mark.parametrize("kind", ["scattered", "point mass", "one-sided"])
def test_errors_are_large_unless_trimming_and_constraint_are_combined(study, kind):
    assert study.mse[kind, "neither"] > 100 and study.bias[kind, "neither"] > 20
    assert study.mse[kind, "both"] < 2 and study.bias[kind, "both"] < 2
    assert study.mse[kind, "both, alpha doubled"] < 6
    assert study.mse[kind, "constraint"] > 20


def test_trimming_alone_handles_scattered_outliers_but_not_a_thin_clump(study):
    assert study.mse["scattered", "trimming"] < 2 and study.mse["one-sided", "trimming"] < 2
    assert study.mse["thin clump", "trimming"] > 20 and study.mse["thin clump", "both"] < 4


def test_trimming_clean_rows_costs_accuracy(study):
    assert 1 < study.mse["none", "both"] < study.mse["none", "both, alpha doubled"]


def test_result_does_not_depend_on_worker_count():
    baseline = skew_study(3, contaminations=["scattered"])
    with joblib.parallel_config(backend="threading", n_jobs=2):
        pd.testing.assert_frame_equal(skew_study(3, contaminations=["scattered"]), baseline)
