import pytest

from trimwidget.plotting.ticks import compute_linear_ticks, compute_log_ticks


@pytest.mark.parametrize(
    ("low", "high", "offset", "expected"),
    [
        (11.2, 14.6, 0, [11.5, 12, 12.5, 13, 13.5, 14, 14.5]),
        (0.9, 120, 0, [1, 2, 5, 10, 20, 50, 100]),
        (-0.5, 120, 1, [0, 1, 2, 5, 10, 20, 50, 100]),
        (1, 1e12, 0, [1, 1e2, 1e4, 1e6, 1e8, 1e10, 1e12]),
    ],
)
def test_log_ticks_are_round_values_in_range(low, high, offset, expected):
    assert compute_log_ticks(low, high, offset).tolist() == expected


def test_linear_ticks_have_no_rounding_error():
    assert compute_linear_ticks(0.05, 0.72).tolist() == [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7]
