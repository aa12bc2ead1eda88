"""Per-row diagnostics: the certainty of each assignment, and the explanation of one row."""

import math
from collections.abc import Hashable
from functools import reduce
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from .._utils.typing import Array
from .._utils.validation import check_fraction, check_integer
from ..data import Data
from ..fit import NO_CLUSTER, TRIMMED, Fit
from ..inputs import check_training_rows, get_row_index
from ..reporting.profiles import has_named_levels, to_user_values
from .distances import compute_squared_distances

# Trimmed k-means can give a level the probability 0. It then counts as this many rows of the table.
_MIN_LEVEL_ROWS = 0.01


def discriminant_factors(model: Any, X: Any, *, threshold: float = 0.1) -> pd.DataFrame:
    """The certainty of each row's assignment or trimming (García-Escudero et al. 2011).

    `model` is a fitted estimator or a `Fit`, and `X` its training rows. The result has the index
    of `X`, and the columns `cluster` (−1 if trimmed), `factor`, `doubtful` and `alternative`, the
    next best cluster. A kept row's factor is log(second-best π f / best), and a trimmed row's is
    log(its density / the lowest kept density). Both are at most 0, and a row is doubtful above
    log(`threshold`). A row with no observed cell has the cluster −2 and no factor.

    >>> from trimwidget import TClust, datasets
    >>> X = datasets.geyser2()
    >>> model = TClust(3, alpha=0.05, c=4, random_state=0).fit(X)
    >>> int(discriminant_factors(model, X)["doubtful"].sum())
    6
    """
    if not check_fraction("threshold", threshold):
        raise ValueError("threshold=0 is not valid: use a density ratio with 0 < threshold < 1.")
    fit, data = check_training_rows(model, X)
    log_densities, rows = fit.log_components(data), np.arange(data.n)
    best = log_densities[rows, fit.nearest]
    log_densities[rows, fit.nearest] = -np.inf
    second_best, is_trimmed = reduce(np.maximum, log_densities.T), fit.labels == TRIMMED
    # A far outlier has log density −inf in every cluster.
    with np.errstate(invalid="ignore", over="ignore"):
        margins = fit.scores - fit.threshold
        if not fit.family.has_density:  # from minus distances to spherical normal log densities
            margins *= -(fit.scores + fit.threshold) / (2 * fit._variance)
        factors = np.where(is_trimmed, margins, second_best - best)
    alternatives = np.where(second_best > -np.inf, log_densities.argmax(axis=1), TRIMMED)
    alternatives[data.empty_rows] = NO_CLUSTER
    columns = {
        "cluster": fit.labels,
        "factor": factors.clip(max=0),
        "doubtful": factors > math.log(threshold),
        "alternative": np.where(is_trimmed, fit.nearest, alternatives),
    }
    return pd.DataFrame(columns, get_row_index(data))


def explain_row(
    model: Any,
    X: Any,
    row: Hashable = None,
    *,
    label: Hashable = None,
    position: int | None = None,
) -> pd.DataFrame:
    """One row's relation to each non-empty cluster.

    `row` is an index label or a position in `X`; an integer that names one row as a label and
    another as a position is refused. Pass `label`, or `position` among the fitted rows, to be
    explicit. `attrs["row"]` is the label of the explained row.

    Indexed by cluster: `posterior`, `distance` (Mahalanobis) and `assigned`. `margin` is the same
    for all clusters: the row's score minus the trimming threshold, negative for a trimmed row. It
    is a log density ratio, or for trimmed k-means a distance in the fitted units. The distance is
    over the numeric cells that are neither missing nor trimmed, and `attrs["cell_count"]` is their
    number; with none it is NaN. Levels and zeros count in the posterior and the margin only.

    >>> from trimwidget import TClust, datasets
    >>> X = datasets.geyser2()
    >>> explain_row(TClust(3, random_state=0).fit(X), X, 0)["assigned"].tolist()
    [False, False, True]
    """
    fit, data = check_training_rows(model, X)
    position = _locate_row(X, data, row, label, position)
    clusters, values = np.flatnonzero(fit.weights > 0), data.values[[position]]
    used = _get_numbers(fit, np.where(fit.cell_mask[position], np.nan, values))
    cell_count = int(np.count_nonzero(~np.isnan(used)))
    distances = np.full((len(clusters), 1), np.nan)
    if cell_count:
        means, covariances = fit.numeric_moments
        distances = compute_squared_distances(used, means[clusters], covariances[clusters])
    has_used_cell = (~np.isnan(values[0]) & ~fit.cell_mask[position]).any()
    columns = {
        "posterior": fit.posteriors(values)[0, clusters],
        "distance": np.sqrt(distances[:, 0]),
        "assigned": clusters == fit.labels[position],
        "margin": fit.scores[position] - fit.threshold if has_used_cell else np.nan,
    }
    table = pd.DataFrame(columns, pd.Index(clusters, name="cluster"))
    table.attrs = {"row": get_row_index(data)[position], "cell_count": cell_count}
    return table


def standout_columns(
    model: Any,
    X: Any,
    row: Hashable = None,
    *,
    label: Hashable = None,
    position: int | None = None,
) -> pd.DataFrame:
    """The columns in which one row deviates from its best cluster, largest deviation first.

    The row is selected as in `explain_row`. `value`, `centre` and `expected` are in the original
    units. `z` is the deviation of `value` from the cluster's `centre`, in standard deviations.
    `expected` is the conditional mean given the row's other columns, and `surprise` is the
    standardized deviation from it. Its square is the column's contribution to the squared
    distance, so it also detects a value that is unusual only jointly with the others.

    `trimmed` marks the cells that the fit trimmed. Neither these nor missing cells are
    conditioned on. A missing cell has an `expected` value but no deviation, and comes last.

    With categorical or zero-inflated columns, `probability` is that of the row's level in the
    cluster, or of its being zero or not. A categorical column's `centre` and `expected` are the
    most probable level. Its `surprise` is the normal deviate whose two tails are as probable as
    all levels that are no more probable than the row's: 0 for the expected level, and 1.96 for a
    rarest level of 5%. A zero-inflated column has the larger of its two surprises. Ordered
    categories are given as the nearest level.

    >>> from trimwidget import TClust, datasets
    >>> notes = datasets.swissbank()
    >>> model = TClust(2, alpha=0.1, c=50, random_state=0).fit(notes)
    >>> standout_columns(model, notes, 166).index[0]
    'Diagonal'
    """
    fit, data = check_training_rows(model, X)
    position = _locate_row(X, data, row, label, position)
    encoding, preprocessor = fit.standardizer.encoding, data.preprocessor
    if encoding is not None and preprocessor is None:
        raise ValueError("A Fit does not name its levels. Pass the fitted estimator as model.")
    values, cluster = data.values[position], fit.nearest[position]
    numeric = np.arange(fit.p) if encoding is None else encoding.numeric_columns
    numbers, is_trimmed = _get_numbers(fit, values[None])[0], fit.cell_mask[position]
    mean, covariance = (moment[cluster] for moment in fit.numeric_moments)
    if is_empty := fit.labels[position] == NO_CLUSTER:
        mean = np.full(len(numeric), np.nan)
    is_used = ~(np.isnan(numbers) | is_trimmed[numeric])
    std = np.sqrt(covariance.diagonal())
    centre, z, expected, surprise, probability = np.full((5, fit.p), np.nan)
    centre[numeric], z[numeric] = mean, (numbers - mean) / std
    means, variances = _predict_cells(z[numeric], covariance / std / std[:, None], is_used)
    expected[numeric] = mean + means * std
    surprise[numeric] = (z[numeric] - means) / np.sqrt(variances)

    if encoding is not None and not is_empty:
        codes = encoding.get_codes(values[None])[0] - [s.start for s in encoding.level_slices]
        for code, (j, by_cluster) in zip(codes, fit.level_probabilities.items(), strict=True):
            probabilities, level_surprise = by_cluster[cluster], np.nan
            if code < len(probabilities):
                probability[j] = probabilities[code]
                tail = probabilities[probabilities <= probability[j]].sum()
                level_surprise = abs(ndtri(np.clip(tail, _MIN_LEVEL_ROWS / data.n, 1) / 2))
            if np.isnan(encoding.zeros[j]):
                centre[j] = expected[j] = probabilities.argmax()
                surprise[j] = level_surprise
            elif not abs(surprise[j]) >= level_surprise:  # also for a zero or a missing cell
                surprise[j] = level_surprise if code else 0.0 - level_surprise
                if probabilities.argmax() == 0:
                    centre[j] = expected[j] = encoding.zeros[j]

    scaled = np.array([values, centre, expected])
    original = np.array([to_user_values(preprocessor, j, scaled[:, j]) for j in range(fit.p)], "O")
    if not any(has_named_levels(preprocessor, j) for j in range(fit.p)):
        original = original.astype(float)
    columns = {
        "value": original[:, 0],
        "centre": original[:, 1],
        "z": z,
        "expected": original[:, 2],
        "surprise": surprise,
        "trimmed": is_trimmed,
    }
    if fit.level_probabilities:
        columns["probability"] = probability
    table = pd.DataFrame(columns, None if data.names is None else pd.Index(data.names))
    table.attrs["row"] = get_row_index(data)[position]
    return table.sort_values("surprise", key=abs, ascending=False, kind="stable")


def _get_numbers(fit: Fit, values: Array) -> Array:
    encoding = fit.standardizer.encoding
    return values if encoding is None else encoding.get_numbers(values)


def _predict_cells(z: Array, correlation: Array, is_used: Array) -> tuple[Array, Array]:
    """Each z-score's conditional mean and variance, given the other used cells."""
    precision = np.linalg.inv(correlation[np.ix_(is_used, is_used)])
    coefficients = correlation[:, is_used] @ precision
    means = coefficients @ z[is_used]
    variances = 1 - (coefficients * correlation[:, is_used]).sum(axis=1)
    variances[is_used] = 1 / precision.diagonal()
    means[is_used] = (np.diag(precision.diagonal()) - precision) @ z[is_used] * variances[is_used]
    return means, variances


def _locate_row(X: Any, data: Data, row: Hashable, label: Hashable, position: int | None) -> int:
    """The position in `data` of the row that one of `row`, `label` and `position` selects."""
    if sum(selector is not None for selector in (row, label, position)) != 1:
        raise ValueError("Pass exactly one of row, label and position.")
    if position is not None:
        return check_integer("position", position, 0, data.n - 1)
    index = get_row_index(data)
    if label is None and isinstance(row, Integral):
        # `X` can have more rows than `data`, and a position counts the rows of `X`.
        table_index = X.index if isinstance(X, pd.DataFrame | pd.Series) else index
        is_numeric = pd.api.types.is_numeric_dtype(table_index)
        is_position = 0 <= int(row) < len(table_index)
        if not (is_numeric and table_index.min() <= row <= table_index.max()):
            if isinstance(X, np.ndarray) and 0 <= int(row) < len(X):
                return _locate_label(index, row)
            row = check_integer("row", row, 0, len(table_index) - 1)
            return row if len(table_index) == data.n else _locate_label(index, table_index[row])
        if table_index is not index and is_position and table_index[row] != row:
            raise ValueError(
                f"row={row} is ambiguous: the row at that position has the index label "
                f"{table_index[row]}. Pass label={row} or position={row}."
            )
    return _locate_label(index, row if label is None else label)


def _locate_label(index: pd.Index, label: Hashable) -> int:
    positions = np.arange(len(index))[index.get_loc(label)] if label in index else ()
    if np.size(positions) == 0:
        raise ValueError(
            f"No fitted row has the index label {label!r}: it is not in the table, or the row was "
            "left out of the fit."
        )
    if np.size(positions) > 1:
        raise ValueError(
            f"{np.size(positions):,} rows have the index label {label!r}. Pass position instead."
        )
    return int(np.ravel(positions)[0])
