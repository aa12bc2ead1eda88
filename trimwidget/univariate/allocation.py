"""The allocation of a single column's values to the components of a fit."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._utils.typing import Array
from ..inputs import get_fit, to_fitted_units
from ..reporting.profiles import to_user_values
from .column import check_one_column, count_distinct_values


def _count_values(
    model: Any, x: Any, weights: ArrayLike | None, allows_levels: bool
) -> tuple[Array, Array, Array]:
    """The distinct values as (m, 1) rows in the fitted units and in original units, with counts."""
    data = check_one_column(to_fitted_units(model, x, weights), allows_levels=allows_levels)
    values, counts = count_distinct_values(data.values[:, 0], data.weights)
    counts = counts.astype(int) if data.has_integer_weights else counts
    original = pd.Series(to_user_values(data.preprocessor, 0, values)).to_numpy()
    return values[:, None], original, counts


def posterior_table(model: Any, x: Any, *, sample_weight: ArrayLike | None = None) -> pd.DataFrame:
    """One row per distinct `value`: its `count`, `cluster` (−1 if trimmed) and posteriors.

    `model` is a fitted estimator or a `Fit`. The posteriors are `posterior_0`, `posterior_1`, ….
    `value` is in the original units, or is a level.

    >>> from trimwidget import TrimmedGaussianMixture, datasets
    >>> stamps = datasets.hidalgo_stamps()
    >>> model = TrimmedGaussianMixture(3, alpha=0, c=128, random_state=0).fit(stamps)
    >>> posterior_table(model, stamps).round(2).iloc[0].tolist()
    [0.06, 1.0, 2.0, 0.0, 0.0, 1.0]
    """
    fit, (rows, values, counts) = get_fit(model), _count_values(model, x, sample_weight, True)
    columns = {f"posterior_{j}": column for j, column in enumerate(fit.posteriors(rows).T)}
    return pd.DataFrame({"value": values, "count": counts, "cluster": fit.predict(rows), **columns})


def allocation_check(model: Any, x: Any, *, sample_weight: ArrayLike | None = None) -> pd.DataFrame:
    """The intervals of kept values assigned to one cluster, in ascending order.

    Columns: `cluster`, `low`, `high`, `count`, and `disconnected`, which is true where the cluster
    has more than one interval. Basford and McLachlan (1992) reject such a fit as a grouping.

    >>> from trimwidget import TrimmedGaussianMixture, datasets
    >>> stamps = datasets.hidalgo_stamps()
    >>> model = TrimmedGaussianMixture(3, alpha=0, c=128, random_state=0).fit(stamps)
    >>> allocation_check(model, stamps)["cluster"].tolist()
    [2, 0, 1, 2]
    """
    fit, (rows, values, counts) = get_fit(model), _count_values(model, x, sample_weight, False)
    return find_allocation_intervals(values, counts, fit.predict(rows))


def find_allocation_intervals(values: Array, counts: Array, labels: Array) -> pd.DataFrame:
    """`allocation_check` of sorted values with their labels."""
    is_kept = labels >= 0
    values, counts, labels = values[is_kept], counts[is_kept], labels[is_kept]
    starts = np.flatnonzero(np.diff(labels, prepend=-1))
    ends = np.flatnonzero(np.diff(labels, append=-1))
    clusters = labels[starts]
    return pd.DataFrame(
        {
            "cluster": clusters,
            "low": values[starts],
            "high": values[ends],
            "count": np.add.reduceat(counts, starts),
            "disconnected": np.bincount(clusters)[clusters] > 1,
        }
    )
