import pytest

from trimwidget import datasets


def test_contamination_only_adds_rows():
    inliers, contaminated = (datasets.skewed_groups(kind, 0) for kind in ("none", "one-sided"))
    assert (contaminated[["x", "y"]][:475] == inliers[["x", "y"]]).all(axis=None)
    assert (contaminated.group[475:] == -1).all() and len(contaminated) == 500
    with pytest.raises(ValueError, match="use 'none' or 'scattered'"):
        datasets.skewed_groups("noise")
