"""The tables of Basford and McLachlan (1992)."""

import numpy as np
import pytest

import trimwidget as tw

STAMPS = tw.datasets.hidalgo_stamps()
EQUAL = [1350.338, 1442.625, 1475.687, 1487.457, 1489.581, 1512.947, 1525.358]
UNRESTRICTED = [1350.3, 1484.8, 1518.8, 1521.9, 1527.4, 1529.3, 1531.3]

# Thickness in thousandths of a millimetre: the posteriors.
TABLE_2 = {
    **dict.fromkeys((60, 64, 65, 88, 100, 131), (0, 0, 1)),
    **{66: (0.03, 0, 0.97), 68: (0.73, 0, 0.27), 69: (0.92, 0, 0.08), 70: (0.96, 0, 0.04)},
    **{71: (0.96, 0.01, 0.03), 72: (0.94, 0.02, 0.04), 73: (0.8, 0.12, 0.08)},
    **{74: (0.36, 0.5, 0.14), 75: (0.05, 0.83, 0.12), 76: (0, 0.91, 0.09), 77: (0, 0.93, 0.07)},
    **{78: (0, 0.94, 0.06), 79: (0, 0.93, 0.07), 80: (0, 0.91, 0.09), 81: (0, 0.87, 0.13)},
    **{82: (0, 0.79, 0.21), 83: (0, 0.63, 0.37), 84: (0, 0.4, 0.6), 85: (0, 0.18, 0.82)},
    **{86: (0, 0.06, 0.94), 87: (0, 0.01, 0.99)},
}
# For each of the first six components, its posterior where the next one takes the rest.
TABLE_3 = [
    {60: 1, 71: 1, 72: 0.98, 73: 0.94, 74: 0.81, 75: 0.54, 76: 0.24, 77: 0.08, 78: 0.02, 79: 0.01},
    {80: 1, 83: 1, 84: 0.97, 85: 0.8, 86: 0.36, 87: 0.07, 88: 0.01},
    {89: 1, 92: 1, 93: 0.98, 94: 0.9, 95: 0.61, 96: 0.23, 97: 0.05, 98: 0.01},
    {99: 1, 102: 0.99, 103: 0.97, 104: 0.86, 105: 0.56, 106: 0.21, 107: 0.05, 108: 0.01},
    {109: 1, 112: 1, 114: 0.95, 115: 0.73, 117: 0.07},
    {119: 1, 121: 1, 122: 0.98, 123: 0.93, 125: 0.46, 128: 0.01, 131: 0},
]


def make_mixture(k, c, seed=0):
    return tw.TrimmedGaussianMixture(k, alpha=0, c=c, random_state=seed, n_jobs=1)


def get_posteriors(model):
    table = tw.posterior_table(model, STAMPS)
    assert table["count"].sum() == 485 and len(table) == 62
    return table.set_index((1000 * table["value"]).round()).filter(like="posterior")


@pytest.mark.parametrize("k", range(1, 8))
def test_default_search_reaches_table_1(k):
    data = tw.Data(STAMPS)
    equal = np.array([make_mixture(k, 1, seed).solve(data).objective for seed in range(100)])
    assert (np.abs(equal - EQUAL[k - 1]) < 0.002).sum() >= 99
    free = [make_mixture(k, 128, seed).solve(data).objective for seed in range(20)]
    assert round(min(free), 1) >= UNRESTRICTED[k - 1]


def test_three_free_components_and_table_2():
    model = make_mixture(3, 128).fit(STAMPS)
    np.testing.assert_allclose(model.weights_, [0.194, 0.369, 0.437], atol=2e-3)
    np.testing.assert_allclose(
        get_posteriors(model).loc[[*TABLE_2]], [*TABLE_2.values()], atol=0.035
    )
    check = tw.allocation_check(model, STAMPS)
    assert check.iloc[0].tolist() == [2, 0.06, 0.066, 5, True]
    assert check["disconnected"].tolist() == [True, False, False, True]


def test_seven_equal_components_and_table_3():
    model = make_mixture(7, 1).fit(STAMPS)
    means = [0.0716, 0.0792, 0.0907, 0.1003, 0.1096, 0.1202, 0.1285]
    np.testing.assert_allclose(model.means_[:, 0], means, atol=6e-5)
    np.testing.assert_allclose(model.covariances_, 5.879e-6, rtol=1e-3)
    table = get_posteriors(model)
    for j, column in enumerate(TABLE_3):
        expected = [(fraction, 1 - fraction) for fraction in column.values()]
        printed = table.loc[[*column]].iloc[:, j : j + 2].round(2)
        np.testing.assert_allclose(printed, expected, atol=0.0101)
    check = tw.allocation_check(model, STAMPS)
    assert check["cluster"].tolist() == [*range(7)] and not check["disconnected"].any()
    printed_weights = [0.272, 0.363, 0.089, 0.136, 0.097, 0.027, 0.016]
    np.testing.assert_allclose(check["count"] / 485, printed_weights, atol=6e-4)


def test_trimmed_intervals_do_not_disconnect_a_cluster():
    model = tw.TClust(5, alpha=0.1, c=1, random_state=0).fit(STAMPS)
    check = tw.allocation_check(model, STAMPS)
    assert check["cluster"].tolist() == [*range(5)] and check["high"].max() < 0.12


def test_likelihood_by_k():
    fractions = []
    table = tw.likelihood_by_k(
        STAMPS,
        ks=range(1, 8),
        random_state=0,
        progress_callback=lambda fraction, _: fractions.append(fraction),
    )
    assert fractions == sorted(fractions) and 0.9 < fractions[-1] <= 1
    equal, free = (part.set_index("k") for _, part in table.groupby("variances"))
    np.testing.assert_allclose(equal["log_likelihood"], EQUAL, atol=2e-3)
    assert (free["log_likelihood"].round(1) >= UNRESTRICTED).all()
    assert equal["tukey"][7] == pytest.approx(1525.358 - 14, abs=2e-3)
    model = make_mixture(3, 128).fit(STAMPS)
    assert free.loc[3, ["aic", "bic"]].tolist() == pytest.approx(
        [model.aic(STAMPS), model.bic(STAMPS)]
    )
    assert set(equal["wolfe_df"][:6]) == {2} and set(free["wolfe_df"][:6]) == {4}
    # With two degrees of freedom, the chi-squared tail is the likelihood ratio itself.
    assert equal["wolfe_p_approximate"][4] == pytest.approx(np.exp(EQUAL[3] - EQUAL[4]), rel=5e-3)
    assert free["disconnected"][3] and not equal["disconnected"].any()


def test_wolfe_test_is_omitted_with_trimming_or_a_gap_in_k():
    for settings in ({"ks": [1, 2], "alpha": 0.1}, {"ks": [1, 3]}):
        table = tw.likelihood_by_k(STAMPS, **settings, random_state=0)
        assert len(table) == 4 and table["wolfe_p_approximate"].isna().all()
