"""How certain the assignment of the kept rows is."""

import numpy as np
from scipy.special import entr

from .._utils.typing import Array
from .groups import Groups


def compute_certainty(posteriors: Array, groups: Groups) -> tuple[float, Array]:
    """The relative entropy, and the mean posteriors (assigned cluster, cluster).

    `posteriors` has a column for each cluster number. The relative entropy is 1 less the kept rows'
    mean entropy over log k: 1 if every row is certain, and 0 if all clusters are equally probable.
    """
    count = groups.cluster_count
    if count < 2:
        raise ValueError(f"The relative entropy needs two clusters, but there are {count}.")
    means = [
        np.average(posteriors[rows], axis=0, weights=groups.weights[rows])[groups.labels[:count]]
        for rows in groups.rows[:count]
    ]
    kept = np.concatenate(groups.rows[:count])
    entropy = np.average(entr(posteriors[kept]).sum(axis=1), weights=groups.weights[kept])
    return float(max(0.0, 1 - entropy / np.log(count))), np.array(means)
