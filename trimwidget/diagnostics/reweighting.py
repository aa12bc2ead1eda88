"""Reweighting, which restores the inliers that a large alpha trimmed (Dotto et al. 2018)."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import chdtr, chdtrc, chdtri

from .._utils.typing import Array
from .._utils.validation import check_fraction
from ..data import Data
from ..fit import NO_CLUSTER, TRIMMED, Fit
from ..inputs import (
    ProgressCallback,
    check_training_data,
    get_covariance_code,
    get_row_index,
    sample_rows,
)
from ..models.covariance.structure import CovarianceStructure
from .distances import complete_residuals, compute_squared_distances
from .structure import impose_structure

DEFAULT_LEVEL = 0.01
_STEP_COUNT = 10
_MAX_SAMPLE_SIZE = 20_000  # for all steps but the last


class ReweightingResult(NamedTuple):
    """Normal clusters and their assignment of the rows."""

    centres: Array  # (k, p)
    covariances: Array  # (k, p, p), corrected for truncation
    squared_distances: Array  # (n,), to each row's cluster
    labels: Array  # (n,), `TRIMMED` beyond the cutoff, `NO_CLUSTER` with no observed cell
    sizes: Array  # (k,), in rows
    trimmed_fraction: float  # of the total weight


def reweight(
    model: Any,
    X: Any,
    *,
    level: float = DEFAULT_LEVEL,
    sample_weight: ArrayLike | None = None,
    progress_callback: ProgressCallback = None,
) -> pd.DataFrame:
    """Enlarge a heavily trimmed fit's clusters in steps, restoring the rows that fit them.

    `model` is a fitted estimator or a `Fit`, and `X` its training rows. Clusters are assumed to be
    normal, and each is bounded by its ellipsoid of probability 1 − `level`. They keep the fit's
    covariance structure. Trimmed cells count as missing, and a row is judged on its other cells.
    Categorical and ordinal columns are not judged: with any, each row stays in its fitted cluster,
    and `means` and `covariances` cover the other columns.

    The result has the index of `X`, and the columns `cluster` (−1 if still trimmed), `distance`
    (Mahalanobis, to the nearest cluster) and `restored`. Its `attrs` hold `alpha`, the fraction
    still trimmed; `contamination`, which excludes the inliers among those; and the clusters'
    `weights`, `means` and `covariances` in the original units. Under a log scale, `means` are
    geometric means and `covariances` are first-order approximations.

    >>> from trimwidget import TClust, datasets
    >>> notes = datasets.swissbank()
    >>> rows = reweight(TClust(2, alpha=0.3, c=50, random_state=0).fit(notes), notes)
    >>> round(float(rows.attrs["alpha"]), 1)
    0.1
    """
    if not 0 < check_fraction("level", level) <= 0.5:
        raise ValueError(f"level={level!r} is not valid: use a fraction with 0 < level <= 0.5.")
    fit, data = check_training_data(model, X, sample_weight)
    columns = _select_judged_columns(data)
    check_full_rank(_take_columns(data, data.numbers, columns), get_covariance_code(fit.family))
    result = reweight_fit(fit, data, level, progress_callback)
    table = pd.DataFrame(
        {
            "cluster": result.labels,
            "distance": np.sqrt(result.squared_distances),
            "restored": (fit.labels == TRIMMED) & (result.labels >= 0),
        },
        get_row_index(data),
    )
    scaling = data.scaling.take(data.numeric_columns[columns].tolist())
    slopes = np.exp(-scaling.compute_log_jacobian(result.centres))  # for the delta method
    table.attrs = {
        "alpha": result.trimmed_fraction,
        "contamination": estimate_contamination(result.trimmed_fraction, level),
        # Lists, because pandas compares attrs with == when it joins tables.
        "weights": (result.sizes / result.sizes.sum()).tolist(),
        "means": scaling.undo(result.centres).tolist(),
        "covariances": (result.covariances * slopes[:, :, None] * slopes[:, None, :]).tolist(),
    }
    return table


def _select_judged_columns(data: Data) -> Array:
    """The indices, among the numeric columns, of those that are not ordinal."""
    if data.encoding is None:
        return np.arange(data.p)
    columns = np.flatnonzero(data.encoding.rounding_steps[data.numeric_columns] == 0)
    if not len(columns):
        raise ValueError(
            "Reweighting needs a continuous column: every level of a categorical or ordinal "
            "column is a valid value."
        )
    return columns


def _take_columns(data: Data, numbers: Array, columns: Array) -> Data:
    """The `columns` of (n, numeric_count) `numbers`, with the weights and names of `data`."""
    if numbers is data.values:
        return data
    names = None if data.names is None else [data.names[j] for j in data.numeric_columns[columns]]
    return Data(numbers[:, columns], data.weights, names)


def reweight_fit(
    fit: Fit, data: Data, level: float, progress_callback: ProgressCallback
) -> ReweightingResult:
    """`reweight` for a fit of `data`, in scaled units and with no validation."""
    columns, numbers = _select_judged_columns(data), data.numbers
    if fit.cell_mask.any():
        numbers = np.where(fit.cell_mask[:, data.numeric_columns], np.nan, numbers)
    judged, clusters = _take_columns(data, numbers, columns), np.flatnonzero(fit.weights)
    centres, covariances = fit.numeric_moments
    centres, covariances = centres[:, columns], covariances[:, columns[:, None], columns]
    # Distances ignore the levels, so the fit's assignment stands where there are any.
    assignments = None
    if data.encoding is not None:
        assignments = clusters.searchsorted(fit.nearest).clip(max=len(clusters) - 1)
    result = _run_reweighting(
        judged,
        fit.kept_weight / data.total_weight,
        centres[clusters],
        covariances[clusters],
        assignments,
        level,
        progress_callback,
        get_covariance_code(fit.family),
    )
    centres[clusters], covariances[clusters] = result.centres, result.covariances
    labels = np.where(result.labels < 0, result.labels, clusters[result.labels.clip(min=0)])
    labels[judged.empty_rows] = fit.nearest[judged.empty_rows]
    sizes = np.bincount(labels + 1, data.row_weights * data.rows_per_weight, fit.k + 1)
    labels[data.empty_rows] = NO_CLUSTER
    return ReweightingResult(
        centres, covariances, result.squared_distances, labels, sizes[1:], sizes[0] / sizes.sum()
    )


def estimate_contamination(trimmed_fraction: float, level: float) -> float:
    """The fraction of outliers, given that the fraction `level` of the inliers is trimmed too."""
    return max(0.0, 1 - (1 - trimmed_fraction) / (1 - level))


def check_full_rank(data: Data, covariance_code: str) -> None:
    is_diagonal = CovarianceStructure(covariance_code).is_diagonal
    if data.notes and not (is_diagonal and data.standardize().standardizer.spread.all()):
        raise ValueError(f"Reweighting needs linearly independent columns. {data.notes[0]}")


def _run_reweighting(
    data: Data,
    kept_fraction: float,
    centres: Array,
    covariances: Array,
    assignments: Array | None,
    level: float,
    progress_callback: ProgressCallback,
    covariance_code: str,
) -> ReweightingResult:
    """Reweight from a fit's kept fraction, (k, p) centres and (k, p, p) covariances.

    Each row belongs to its nearest cluster, unless (n,) `assignments` are given.
    """

    def assign(rows: Array | slice) -> tuple[Array, Array]:
        distances = compute_squared_distances(all_values[rows], centres, covariances)
        if assignments is None:
            return _find_nearest(distances)
        return assignments[rows], np.take_along_axis(distances, assignments[None, rows], 0)[0]

    all_values = np.ascontiguousarray(data.values)
    all_weights = data.row_weights * data.rows_per_weight
    all_cell_counts = data.p - np.isnan(all_values).sum(axis=1)
    sample = sample_rows(data.n, _MAX_SAMPLE_SIZE)
    values, weights = all_values[sample], all_weights[sample]
    cell_counts, prior = all_cell_counts[sample], covariances
    # A squared distance has as many degrees of freedom as its row has observed cells.
    degrees = np.arange(data.p + 1)
    cutoffs = chdtri(degrees, level)
    rounding_covariance = _estimate_rounding_covariance(values)
    for step, fraction in enumerate([*np.linspace(kept_fraction, 1.0, _STEP_COUNT), 1.0, 1.0]):
        if step == _STEP_COUNT + 1:
            values, weights, cell_counts = all_values, all_weights, all_cell_counts
            sample = slice(None)
        nearest, distances = assign(sample)
        is_inlier = is_kept = distances <= cutoffs[cell_counts]
        if fraction < 1:
            ranks = distances
            if data.has_missing_cells:
                ranks = np.nan_to_num(-chdtrc(cell_counts, distances))
            quantile = np.quantile(ranks, fraction, weights=weights, method="inverted_cdf")
            is_kept = is_inlier & (ranks <= quantile)
        # The kept rows are a truncated normal sample, whose covariance is too small by this factor.
        coverage = (1 - level) * (weights @ is_kept) / max(weights @ is_inlier, 1e-300)
        shrinkages = chdtr(degrees + 2, chdtri(degrees, 1 - coverage)) / max(coverage, 1e-300)
        centres, covariances, sizes = centres.copy(), covariances.copy(), np.ones(len(centres))
        for j in range(len(centres)):
            members = np.flatnonzero(is_kept & (nearest == j))
            if size := weights[members].sum():
                rows = (values[members] - centres[j]).T
                scatter = prior[j]  # with the weight of one row, for a nonsingular small cluster
                if data.has_missing_cells:
                    moments = centres[j], covariances[j], weights[members]
                    residuals, total = complete_residuals(values[members], *moments)
                    rows, scatter = residuals.T, scatter + total
                shift = rows @ weights[members] / size
                rows -= shift[:, None]
                weighted_rows = rows * (weights[members] / shrinkages[cell_counts[members]])
                sizes[j] += size
                centres[j] += shift
                covariances[j] = (scatter + weighted_rows @ rows.T) / sizes[j] + rounding_covariance
        covariances = impose_structure(covariance_code, data, sizes, covariances)
        if progress_callback is not None:
            progress_callback((step + 1) / (_STEP_COUNT + 2), None)
    nearest, distances = assign(sample)
    labels = np.where(distances <= cutoffs[cell_counts], nearest, TRIMMED)
    sizes = np.bincount(labels + 1, weights, len(centres) + 1)
    return ReweightingResult(
        centres, covariances, distances, labels, sizes[1:], sizes[0] / sizes.sum()
    )


def _estimate_rounding_covariance(values: Array) -> Array:
    """A variance floor that keeps a cluster of rounded values from collapsing onto one value."""
    gaps_by_column = [np.diff(np.unique(column[~np.isnan(column)])) for column in values.T]
    steps = [np.sort(gaps)[len(gaps) // 4] if len(gaps) else 0.0 for gaps in gaps_by_column]
    return np.diag(np.square(steps) / 6)


def _find_nearest(distances: Array) -> tuple[Array, Array]:
    """The argmin and min of (k, n) distances over k, faster than NumPy's strided argmin."""
    nearest, minimum = np.zeros(distances.shape[1], np.intp), distances[0]
    for j in range(1, len(distances)):
        nearest[distances[j] < minimum] = j
        minimum = np.minimum(minimum, distances[j])
    return nearest, minimum
