import pytest
from scipy.spatial.distance import cdist

from trimwidget import datasets
from trimwidget.datasets.contaminated import MEANS


def test_anomalies_avoid_the_clusters_ellipses():
    for frame, variance, quantile in [
        (datasets.detection_case(3, 0), 2.0, 2.7726),
        (datasets.estimation_sample(2000, 0), 1.5, 4.6052),
    ]:
        anomalies = frame.loc[frame["group"] == -1, ["x", "y"]]
        assert quantile < cdist(anomalies, MEANS, "sqeuclidean").min() / variance < 1.5 * quantile
    with pytest.raises(ValueError, match="use 1, 2, 3 or 4"):
        datasets.detection_case(5)
