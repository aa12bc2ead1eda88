import numpy as np
import pandas as pd
import pytest
from selection_support import STAMPS_CRITICAL_BANDWIDTHS, count_modes_directly

import trimwidget as tw

STAMPS = tw.datasets.hidalgo_stamps()["thickness"].to_numpy()


@pytest.mark.parametrize("far", [1e3, 1e150])
def test_far_outlier_adds_one_mode(far):
    table = tw.silverman_test(np.append(STAMPS, far), replicates=50, random_state=0)
    np.testing.assert_allclose(table["bandwidth"][1:], STAMPS_CRITICAL_BANDWIDTHS[:-1], atol=1.5e-6)
    assert table["p_value"].between(0, 1).all()


def test_p_values_of_stamps():
    p = tw.silverman_test(STAMPS, replicates=2000, random_state=0).set_index("modes")["p_value"]
    assert (p[[1, 3, 4, 5, 6]] < 0.1).all()
    assert p[[2, 7]].tolist() == pytest.approx([0.4, 0.5], abs=0.1)


def test_p_values_match_reference_smoothed_bootstrap():
    rng = np.random.default_rng(0)
    x = np.append(rng.normal(0, 1, 30), rng.normal(3, 1, 20))
    table = tw.silverman_test(x, max_modes=2, replicates=10_000, random_state=0)
    for modes, bandwidth, p_value in table.itertuples(index=False):
        resamples = rng.choice(x, (2500, len(x))) + bandwidth * rng.standard_normal((2500, len(x)))
        shrunk = resamples / np.sqrt(1 + bandwidth**2 / x.var())
        expected = np.mean([count_modes_directly(item, bandwidth, 200) > modes for item in shrunk])
        assert abs(p_value - expected) < 3 * np.sqrt(
            expected * (1 - expected) * (1 / 2500 + 1 / 10_000)
        )


def test_integer_weights_equal_repeated_rows():
    values, counts = np.unique(STAMPS, return_counts=True)
    pd.testing.assert_frame_equal(
        tw.silverman_test([*values, 9.0], sample_weight=[*counts, 0], random_state=1),
        tw.silverman_test(STAMPS, random_state=1),
    )


def test_table_is_limited_by_distinct_value_count():
    assert tw.silverman_test([1, 1, 2, 5], random_state=0)["modes"].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tw.silverman_test([3.0] * 9), "All values of x are equal"),
        (lambda: tw.silverman_test(tw.datasets.faithful()), "one column"),
        (lambda: tw.silverman_test([1, np.inf, 2]), "infinity in row 1"),
        (lambda: tw.silverman_test([1, 2], sample_weight=[0.5, 0.5]), "not integer"),
        (lambda: tw.silverman_test(STAMPS, max_modes=0), "max_modes=0"),
        (lambda: tw.silverman_test(STAMPS, replicates=0), "replicates=0"),
        (lambda: tw.kernel_density(STAMPS, 0), "bandwidth=0"),
        (lambda: tw.kernel_density(np.arange(1e5), 1e-3), "too small"),
    ],
)
def test_invalid_arguments_raise(call, message):
    with pytest.raises(ValueError, match=message):
        call()
