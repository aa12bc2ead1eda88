"""Whether a table has groups: a comparison with tables of one group of the same shape.

The reference is a Gaussian copula with the table's correlations and with unimodal margins, after
UNPaC (Helgeson, Vock and Bair 2021).
"""

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import ndtr, ndtri

from ..._utils.typing import Array
from ...preprocessing.schema import CATEGORICAL, CONTINUOUS, Schema
from .columns import find_dependent_columns, find_nearly_constant_columns, get_observed, standardize
from .sample import Sample
from .separation import measure_separation

# The z-scores from which the evidence is weak and strong.
_WEAK_Z, _STRONG_Z = 2.5, 5.0
_REPLICATE_COUNT, _MAX_COLUMNS = 24, 10
# A margin of this many rows is shrunk halfway to the normal distribution. The shrinkage falls with
# the square of the row count, because even 8% of it makes a flat table look grouped.
_PRIOR_ROWS = 60
# In log-likelihood per row. No group is exactly a copula, so a tiny excess is no evidence.
_MIN_SPREAD = 0.04
_MODE_COUNT = 11


def assess_evidence(
    sample: Sample, schema: Schema, k: int, check_cancelled: Callable[[], None]
) -> str:
    """Return "strong", "weak" or "none". `k` is the most promising number of clusters."""
    z = compute_z_score(sample, schema, k, check_cancelled)
    if z > _WEAK_Z:
        return "strong" if z > _STRONG_Z else "weak"
    # Categorical columns are independent within a cluster, but a trait can also relate them.
    codes = sample.data.values[:, schema.has_type(CATEGORICAL)]
    if not codes.size:
        return "none"
    is_dependent = find_dependent_columns(codes, np.ones(codes.shape[1], bool), check_cancelled)
    return "weak" if is_dependent.any() else "none"


def compute_z_score(
    sample: Sample, schema: Schema, k: int, check_cancelled: Callable[[], None]
) -> float:
    """By how many standard deviations the sample splits better than the reference tables."""
    values, is_continuous = _select_columns(sample, schema)
    rng = np.random.default_rng(sample.seed)
    references = islice(_iter_reference_tables(values, is_continuous, rng), _REPLICATE_COUNT)
    tables = np.array(
        [np.nan_to_num(one - np.nanmean(one, axis=0)) for one in (values, *references)]
    )
    gains = []
    for cluster_count in (2, max(k, 4)):
        check_cancelled()
        gains.append(measure_separation(tables, cluster_count, rng))
    observed, *replicates = np.hstack(gains)
    spreads = np.std(replicates, axis=0, ddof=1).clip(min=_MIN_SPREAD)
    return float(np.max((observed - np.mean(replicates, axis=0)) / spreads))


def _select_columns(sample: Sample, schema: Schema) -> tuple[Array, Array]:
    """Standardized relevant columns, or principal components of many; and which are continuous."""
    points = sample.points - sample.points.mean(axis=0)
    components = points @ np.linalg.svd(points, full_matrices=False)[2][:_MAX_COLUMNS].T
    if sample.is_relevant.sum() > _MAX_COLUMNS:
        return components, np.ones(components.shape[1], bool)
    # Chance can make a column relevant, so a narrow table keeps all of them.
    values, is_used = (
        sample.data.values.copy(),
        sample.is_relevant | (sample.data.p <= _MAX_COLUMNS),
    )
    for j in np.flatnonzero(schema.has_type(CATEGORICAL)):  # the first component orders the levels
        is_observed = ~np.isnan(values[:, j])
        codes = values[is_observed, j].astype(int)
        means = np.bincount(codes, components[is_observed, 0]) / np.bincount(codes).clip(min=1)
        values[is_observed, j] = means[codes]
    # Splitting off a rare level gains so much in any table that it would mask the other columns.
    is_rare = schema.has_type(CATEGORICAL) & find_nearly_constant_columns(values)
    if (is_used & ~is_rare).any():
        is_used &= ~is_rare
    return standardize(values[:, is_used]), schema.has_type(CONTINUOUS)[is_used]


def _make_unimodal(cells: Array) -> Array:
    """The nearest sorted sample whose gaps first shrink and then grow, so that it has one mode.

    That of a few rows fits their noise, and so is shrunk to the normal distribution.
    """
    gaps, best, best_error = np.diff(cells), cells, np.inf
    for mode in np.linspace(0, len(gaps), _MODE_COUNT).astype(int):
        parts = [
            isotonic_regression(part, increasing=is_increasing).x
            for part, is_increasing in ((gaps[:mode], False), (gaps[mode:], True))
            if len(part)
        ]
        smoothed = np.concatenate([cells[:1], *parts]).cumsum()
        if (error := np.square(smoothed - cells).sum()) < best_error:
            best, best_error = smoothed, error
    normal = best.std() * ndtri((np.arange(len(cells)) + 0.5) / len(cells))
    return np.average([best, normal], axis=0, weights=[len(cells) ** 2, _PRIOR_ROWS**2])


def _iter_reference_tables(
    values: Array, is_continuous: Array, rng: np.random.Generator
) -> Iterator[Array]:
    """Tables with the variances, correlations and missing cells of `values`."""
    margins = [np.sort(get_observed(column)) for column in values.T]
    margins = [_make_unimodal(m) if is_continuous[j] else m for j, m in enumerate(margins)]
    spreads = np.nanstd(values, axis=0) / [margin.std() or 1.0 for margin in margins]
    is_missing, scores = np.isnan(values), np.nan_to_num(standardize(values))
    is_observed = (~is_missing).astype(float)
    correlations = scores.T @ scores / (is_observed.T @ is_observed).clip(min=1)
    np.fill_diagonal(correlations, 1.0)
    eigenvalues, vectors = np.linalg.eigh(correlations)
    root = vectors * np.sqrt(eigenvalues.clip(min=1e-9))
    root /= np.linalg.norm(root, axis=1, keepdims=True)
    while True:
        pairs = zip(margins, ndtr(root @ rng.standard_normal(values.T.shape)), strict=True)
        table = np.transpose([m[(u * len(m)).astype(int).clip(max=len(m) - 1)] for m, u in pairs])
        yield np.where(is_missing, np.nan, table * spreads)
