"""The simulations of Cuesta-Albertos, Gordaliza and Matrán (1997), Section 4."""

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from trimwidget import Data, TrimmedKMeans, datasets
from trimwidget.datasets.contaminated import MEANS

# Rightly trimmed and mistakes at 35, 40 and 45 trimmed: the paper's one draw, and the means of 100
# draws by an independent program.
TABLE_1 = {
    1: ([33, 9, 35, 10, 35, 15], [30.7, 13.9, 33.0, 14.2, 34.8, 15.9]),
    2: ([30, 19, 34, 16, 37, 15], [27.1, 21.2, 29.7, 21.0, 31.8, 21.8]),
    3: ([26, 23, 30, 21, 33, 20], [29.7, 16.7, 31.9, 17.0, 33.7, 18.2]),
    4: ([27, 24, 32, 19, 35, 18], [28.4, 19.2, 30.8, 19.4, 32.9, 19.9]),
}
# Anomalies and trimmed rows: the paper's distance, and the mean of 8 independent experiments.
TABLE_2 = {
    (0, 0): (0.074, 0.092),
    (10, 0): (0.262, 0.258),
    (50, 0): (0.988, 0.950),
    (50, 40): (0.299, 0.229),
    (50, 50): (0.216, 0.162),
    (50, 60): (0.156, 0.133),
    (50, 70): (0.141, 0.133),
    (50, 80): (0.154, 0.132),
    (50, 90): (0.178, 0.140),
    (50, 100): (0.146, 0.145),
}


def fit_and_match_labels(frame, trimmed):
    """Labels and centres, numbered as the true clusters."""
    model = TrimmedKMeans(3, alpha=trimmed / len(frame), random_state=0, n_jobs=1)
    fit = model.solve(Data(frame[["x", "y"]]))
    assert fit.n_trimmed == trimmed
    _, truth = linear_sum_assignment(cdist(fit.centres, MEANS, "sqeuclidean"))
    return np.append(truth, -1)[fit.labels], fit.centres[truth.argsort()]


@pytest.mark.parametrize("case", TABLE_1)
def test_table_1(case):
    samples = []
    for seed in range(100):
        frame = datasets.detection_case(case, seed)
        groups = frame["group"].to_numpy(int)
        labellings = [fit_and_match_labels(frame, trimmed)[0] for trimmed in (35, 40, 45)]
        samples.append(
            [[(item[groups < 0] < 0).sum(), (item != groups).sum()] for item in labellings]
        )
    cells = np.reshape(samples, (100, 6))
    paper, reference = TABLE_1[case]
    mean, deviation = cells.mean(axis=0), cells.std(axis=0, ddof=1)
    assert (np.abs(mean - paper) < 3 * deviation).all()
    assert (np.abs(mean - reference) < 3 * deviation * np.sqrt(2 / 100)).all()


def test_table_2():
    frames = [datasets.estimation_sample(50, seed) for seed in range(8 * 25)]
    for (anomalies, trimmed), (paper, reference) in TABLE_2.items():
        centres = [fit_and_match_labels(frame[: 150 + anomalies], trimmed)[1] for frame in frames]
        averaged = np.reshape(centres, (8, 25, 6)).mean(axis=1)
        distances = np.linalg.norm(averaged - MEANS.ravel(), axis=1)
        # One experiment's standard deviation, from that of a data set's coordinates.
        deviation = np.std(centres, axis=0).mean() / 5
        assert abs(distances.mean() - paper) < 3 * deviation
        assert abs(distances.mean() - reference) < 3 * deviation * np.sqrt(2 / 8)
