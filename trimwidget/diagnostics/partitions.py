"""Comparison of two labellings of the same rows.

A row that has no observed cell in either labelling (`NO_CLUSTER`) is not compared.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from .._utils.typing import Array
from ..fit import NO_CLUSTER
from ..inputs import get_fit, select_row_index


def compute_contingency_matrix(first: Array, second: Array, weights: Array | None = None) -> Array:
    """The total weight of each pair of labels. Row 0 and column 0 are the trimmed rows."""
    height, width = int(first.max(initial=0)) + 2, int(second.max(initial=0)) + 2
    cells = (first.astype(np.intp) + 1) * width + second + 1
    cells[np.minimum(first, second) == NO_CLUSTER] = height * width
    return np.bincount(cells, weights, height * width + 1)[:-1].reshape(height, width)


def compute_adjusted_rand_index(contingency: Array) -> float:
    """Hubert and Arabie's (1985) index. Unlike scikit-learn's, it accepts weighted counts."""

    def count_pairs(counts: Array) -> float:
        return float((counts * (counts - 1.0)).sum() / 2)

    first, second = count_pairs(contingency.sum(axis=1)), count_pairs(contingency.sum(axis=0))
    expected = first * second / max(count_pairs(contingency.sum()), 1.0)
    max_excess = (first + second) / 2 - expected
    excess = count_pairs(contingency) - expected
    return excess / max_excess if max_excess > 1e-12 * expected else 1.0


def match_labels(contingency: Array) -> Array:
    """For each first label + 1, the matching second label, or −2 if it has no match."""
    rows, columns = linear_sum_assignment(contingency[1:, 1:], maximize=True)
    matches = np.full(len(contingency), -2)
    matches[0], matches[rows + 1] = -1, columns
    return matches


def find_changed_rows(first: Array, second: Array) -> Array:
    """An (n,) mask of the rows whose cluster or trimming differs, up to label permutation."""
    matches = match_labels(compute_contingency_matrix(first, second))
    is_compared = np.minimum(first, second) != NO_CLUSTER
    return is_compared & (matches[first.astype(np.intp) + 1] != second)


def compare_fits(before: Any, after: Any, X: Any = None) -> pd.DataFrame:
    """The rows whose cluster or trimming differs between two fitted models of the same rows.

    Clusters are matched by their common rows, so a label permutation is not a change. The columns
    are `before` and `after` (each model's label) and `change`: "moved", "trimmed" or "restored".
    The index holds the labels of the fitted rows. For fits of an array, `X` can supply them.

    >>> from trimwidget import TClust, datasets
    >>> X = datasets.geyser2()
    >>> fits = [TClust(3, alpha=alpha, random_state=0).fit(X) for alpha in (0.03, 0.05)]
    >>> compare_fits(*fits)["change"].value_counts().to_dict()
    {'trimmed': 5, 'moved': 1, 'restored': 0}
    """
    old, new = get_fit(before).labels, get_fit(after).labels
    if len(old) != len(new):
        raise ValueError(
            f"before has {len(old):,} rows and after has {len(new):,}. "
            "Compare fits of the same rows."
        )
    index = select_row_index(get_fit(before).index, X, len(old))
    rows = np.flatnonzero(find_changed_rows(old, new))
    codes = (new[rows] < 0) + 2 * (old[rows] < 0)
    change = pd.Categorical.from_codes(codes, pd.Index(["moved", "trimmed", "restored"]))
    return pd.DataFrame({"before": old[rows], "after": new[rows], "change": change}, index[rows])
