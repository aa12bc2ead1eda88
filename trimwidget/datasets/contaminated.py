"""The examples of Cuesta-Albertos, Gordaliza and Matrán (1997), Section 4."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

MEANS = np.array([[0.0, 0.0], [0.0, 10.0], [6.0, 0.0]])
_ANOMALY_VARIANCE = 20.0
_IDENTITY = np.eye(2)
_CASES: dict[int, tuple[tuple[int, ...], list[np.ndarray]]] = {
    1: ((15, 30, 30), [1.5 * _IDENTITY] * 3),
    2: ((30, 30, 30), [1.5 * _IDENTITY, 4 * _IDENTITY, 1.5 * _IDENTITY]),
    3: ((30, 30, 30), [2 * _IDENTITY] * 3),
    4: ((30, 30, 30), [2 * _IDENTITY, np.array([[3.0, 2.0], [2.0, 2.0]]), 2 * _IDENTITY]),
}


def make_labelled_frame(clusters: Sequence[ArrayLike], outliers: ArrayLike = ()) -> pd.DataFrame:
    """Columns `x`, `y` and the category `group`, which is −1 for the outliers. They come last."""
    parts = [np.reshape(part, (-1, 2)) for part in (*clusters, outliers)]
    groups = np.repeat([*range(len(clusters)), -1], [len(part) for part in parts])
    frame = pd.DataFrame(np.concatenate(parts), columns=["x", "y"])
    return frame.assign(group=pd.Categorical(groups))


def toy_set(outlier: float = -3.0) -> pd.DataFrame:
    """The paper's nine points, (9, 1). It replaces the first by −100 to show a breakdown."""
    return pd.DataFrame({"x": [outlier, -2.0, -1.0, 1.0, 2.0, 3.0, 20.0, 23.0, 26.0]})


def detection_case(case: int = 1, random_state: Any = None) -> pd.DataFrame:
    """A sample of one of Table 1's cases: three clusters and 40 anomalies, whose `group` is −1.

    Case 1 has a small cluster, 2 a wide one, 3 clusters that touch, and 4 an oblong one.

    >>> detection_case(1, random_state=0).shape
    (115, 3)
    """
    if case not in _CASES:
        raise ValueError(f"case={case!r} is not valid: use 1, 2, 3 or 4.")
    return _draw_sample(*_CASES[case], 40, 0.75, np.random.default_rng(random_state))


def estimation_sample(anomalies: int = 50, random_state: Any = None) -> pd.DataFrame:
    """A sample of Table 2's design: 50 rows around each of `MEANS`, and then the anomalies.

    >>> estimation_sample(10, random_state=0).shape
    (160, 3)
    """
    if anomalies < 0:
        raise ValueError(f"anomalies={anomalies!r} is not valid: use a non-negative integer.")
    rng = np.random.default_rng(random_state)
    return _draw_sample((50, 50, 50), [1.5 * _IDENTITY] * 3, anomalies, 0.9, rng)


def _draw_sample(
    sizes: Sequence[int],
    covariances: Sequence[np.ndarray],
    anomalies: int,
    level: float,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """Anomalies inside any cluster's ellipse of probability `level` are rejected."""
    clusters = [
        rng.multivariate_normal(mean, covariance, size, method="cholesky")
        for mean, covariance, size in zip(MEANS, covariances, sizes, strict=True)
    ]
    outliers = np.empty((0, 2))
    while len(outliers) < anomalies:
        candidates = rng.normal(MEANS.mean(axis=0), np.sqrt(_ANOMALY_VARIANCE), (anomalies, 2))
        deviations = candidates[:, None] - MEANS
        distances = np.einsum("nki,kij,nkj->nk", deviations, np.linalg.inv(covariances), deviations)
        outliers = np.concatenate(
            [outliers, candidates[distances.min(axis=1) > -2 * np.log1p(-level)]]
        )
    return make_labelled_frame(clusters, outliers[:anomalies])
