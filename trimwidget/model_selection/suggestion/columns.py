"""Column-wise preparation: spreading tied values, and choosing logarithms."""

import math

import numpy as np
from scipy.special import ndtri

from ..._utils.typing import Array
from ...preprocessing.spreads import DECILE_RANGE_TO_SD, compute_median_and_decile_range
from ...tables import Scaling
from ...univariate.column import find_rounding_step

# A column with more negative cells is not a size. Fewer are taken for errors.
_MAX_NEGATIVE_FRACTION = 0.1
# A value that fills this fraction of a column is a point mass, such as a detection limit.
_MIN_POINT_MASS, _MIN_POINT_MASS_ROWS = 0.2, 5
# Distances from a logarithm's origin to the smallest value, in standard deviations.
_OFFSET_GRID = np.geomspace(0.01, 10, 13)


def get_observed(column: Array) -> Array:
    return column[~np.isnan(column)]


def compute_centres_and_spreads(values: Array) -> tuple[Array, Array]:
    """Medians, and standard deviations from the deciles, which one large cluster cannot shrink."""
    medians, ranges = np.transpose(
        [compute_median_and_decile_range(get_observed(c)) for c in values.T]
    )
    ranges = np.where(ranges > 0, ranges, np.nanmax(values, axis=0) - np.nanmin(values, axis=0))
    return medians, np.where(ranges > 0, ranges * DECILE_RANGE_TO_SD, 1.0)


def dequantize(values: Array, rng: np.random.Generator) -> Array:
    """Spread tied values, on which a cluster could otherwise have an unbounded likelihood."""
    result = values.copy()
    for column, log_offset in zip(result.T, find_log_offsets(values), strict=True):
        is_observed = ~np.isnan(column)
        column[is_observed] = _dequantize_column(column[is_observed], log_offset, rng)
    return result


def _dequantize_column(cells: Array, log_offset: float, rng: np.random.Generator) -> Array:
    """Spread each value over the rounding step. A point mass at either end counts as censored."""
    distinct, counts = np.unique(cells, return_counts=True)
    if len(distinct) == 1:
        return cells + max(abs(distinct[0]), 1.0) * rng.standard_normal(len(cells))
    step = distinct[1] - distinct[0] if len(distinct) == 2 else find_rounding_step(distinct)
    result = cells + step * (rng.random(len(cells)) - 0.5)
    mode, fraction = distinct[counts.argmax()], counts.max() / len(cells)
    if fraction < _MIN_POINT_MASS or counts.max() < _MIN_POINT_MASS_ROWS:
        return result
    is_mode, origin = cells == mode, mode + log_offset
    others = cells[~is_mode]
    if origin > 0:  # the values stay in the logarithm's domain
        deviations = np.log(np.maximum((others + log_offset) / origin, 1e-9))
        factors = np.exp(_draw_point_mass(deviations, int(counts.max()), rng))
        result[is_mode] = (result[is_mode] + log_offset) * factors - log_offset
    else:
        result[is_mode] += _draw_point_mass(others - mode, int(counts.max()), rng)
    return result


def _draw_point_mass(deviations: Array, count: int, rng: np.random.Generator) -> Array:
    """Deviations from a point mass, as if its rows filled their quantiles of a normal column."""
    n = len(deviations) + count
    below, above = np.count_nonzero(deviations < 0) / n, np.count_nonzero(deviations > 0) / n
    sign, near, far = (1, below, above) if above >= below else (-1, above, below)
    edge = ndtri(1 - far)
    scale = np.median(np.abs(deviations[sign * deviations > 0])) / (ndtri(1 - far / 2) - edge)
    draws = ndtri(rng.uniform(near, 1 - far, count).clip(min=0.5 / n)) - edge
    if near > _MAX_NEGATIVE_FRACTION:  # it lies inside the column, and stays centred
        draws -= np.median(draws)
    return sign * scale * draws


def find_log_offsets(values: Array) -> Array:
    """For each column the a of log(x + a), or NaN if a logarithm does not suit it.

    Zeros are moved as far from the positive values as an equal number of those lie from each other.
    """
    offsets = np.full(values.shape[1], np.nan)
    for j, column in enumerate(map(get_observed, values.T)):
        if np.mean(column < 0) <= _MAX_NEGATIVE_FRACTION and len(np.unique(column)) > 2:
            zero_fraction = np.mean(column == 0)
            offsets[j] = np.quantile(column[column > 0], zero_fraction) if zero_fraction else 0.0
    return offsets


def make_scaling(values: Array, log_offsets: Array) -> Scaling:
    """Take the logarithm where `log_offsets` is not NaN, and then standardize robustly."""
    shifted = values + log_offsets
    smallest = np.fmin.reduce(np.where(shifted > 0, shifted, np.nan))
    logs = np.log(np.where(shifted <= 0, smallest, shifted))
    centres, spreads = compute_centres_and_spreads(np.where(np.isnan(log_offsets), values, logs))
    return Scaling("deciles", centres, spreads, log_offsets=log_offsets)


def choose_log_columns(values: Array, labels: Array, log_offsets: Array, is_log: Array) -> Array:
    """Switch single columns to or from the logarithm, while BIC with a tied covariance improves.

    `values` are complete rows in the original units, with their cluster `labels`.
    """
    n, p = values.shape
    scalings = make_scaling(values, np.full(p, np.nan)), make_scaling(values, log_offsets)
    scaled = np.hstack([scaling.apply(values) for scaling in scalings])
    log_jacobians = np.concatenate(
        [scaling.compute_log_jacobian(scaling.apply(values)).sum(axis=0) for scaling in scalings]
    )
    memberships = labels == np.unique(labels)[:, None]
    means = memberships @ scaled / memberships.sum(axis=1, keepdims=True)
    residuals = scaled - means[np.unique(labels, return_inverse=True)[1]]
    covariance = residuals.T @ residuals / n + 1e-6 * np.eye(2 * p)

    def compute_log_likelihood(choice: Array) -> float:
        columns = np.arange(p) + p * choice
        log_det = np.linalg.slogdet(covariance[np.ix_(columns, columns)])[1]
        return log_jacobians[columns].sum() - n * log_det / 2

    is_log, best = is_log.copy(), compute_log_likelihood(is_log)
    for j in np.flatnonzero(~np.isnan(log_offsets)):
        switched = is_log ^ (np.arange(p) == j)
        if (log_likelihood := compute_log_likelihood(switched)) > best + math.log(n):
            is_log, best = switched, log_likelihood
    return is_log


def find_symmetrizing_offsets(values: Array) -> Array:
    """For each column the a that makes log(x + a) most normal, or NaN if x itself is more so."""
    offsets = np.full(values.shape[1], np.nan)
    for j, column in enumerate(map(get_observed, values.T)):
        if len(column) < 2 or not column.std() > 0:
            continue
        candidates = column.std() * _OFFSET_GRID - column.min()
        logs = np.log(column - column.min() + column.std() * _OFFSET_GRID[:, None])
        log_likelihoods = -np.log(logs.std(axis=1)) - logs.mean(axis=1)
        if len(column) * (log_likelihoods.max() + math.log(column.std())) > math.log(len(column)):
            offsets[j] = candidates[log_likelihoods.argmax()]
    return offsets
