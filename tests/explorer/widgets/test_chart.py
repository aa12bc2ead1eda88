import numpy as np
from numpy import nan
from numpy.testing import assert_array_equal

from trimwidget.explorer.widgets.chart import Chart
from trimwidget.explorer.widgets.helpers import close_widgets


def test_every_line_is_sent_with_a_finite_last_point():
    chart = Chart()
    y = [[nan, 4], [5, nan], [nan, nan]]
    lines = chart.add_lines(x=[1.0, 2.0], y=y)
    sent = {name: np.asarray(array["value"]) for name, array in lines.get_state(["x", "y"]).items()}
    assert_array_equal(sent["x"], [1, 2, 2, 2])
    assert_array_equal(sent["y"], [[nan, 4, 4, 4], [5, nan, nan, 4], [nan, nan, nan, 4]])
    assert_array_equal(lines.y, y)
    close_widgets(chart)
