import pytest

from trimwidget.plotting.ticks import ColumnAxis, compute_linear_ticks
from trimwidget.tables import Scaling

LOG, ASINH = {"log_offsets": [0]}, {"asinh_cofactors": [150]}


@pytest.mark.parametrize(
    ("low", "high", "transform", "expected"),
    [
        (11.2, 14.6, LOG, [11.5, 12, 12.5, 13, 13.5, 14, 14.5]),
        (0.9, 120, LOG, [1, 2, 5, 10, 20, 50, 100]),
        (-0.3, 120, {"log_offsets": [1]}, [0, 1, 5, 10, 20, 50, 100]),
        (1, 1e12, LOG, [1, 1e2, 1e4, 1e6, 1e8, 1e10, 1e12]),
        (-400, 30_000, ASINH, [-300, -100, 0, 100, 300, 1000, 3000, 10_000, 30_000]),
        (-250, 2e5, {"asinh_cofactors": [120]}, [-100, 0, 100, 1000, 10_000, 100_000]),
        (-2e4, 2e4, ASINH, [-10_000, -1000, -100, 0, 100, 1000, 10_000]),
        (-120, 160, ASINH, [-100, -50, 0, 50, 100, 150]),
        (-9000, -800, ASINH, [-7000, -5000, -3000, -2000, -1500, -1000]),
    ],
)
def test_ticks_are_round_values_in_range(low, high, transform, expected):
    axis = ColumnAxis(Scaling("robust", [2], [3], **transform))
    assert axis.compute_ticks(low, high).tolist() == expected


def test_linear_ticks_have_no_rounding_error():
    assert compute_linear_ticks(0.05, 0.72).tolist() == [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7]
