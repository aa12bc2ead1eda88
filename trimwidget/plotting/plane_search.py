"""The choice of the plane that shows a fit's clusters best."""

import numpy as np
from scipy.special import softmax

from .._utils.typing import Array
from ..inputs import sample_rows
from .fitted_rows import FittedRows
from .planes import KeptSample, Plane, compute_fitted_plane, make_column_plane

_MAX_SCORED_ROWS = 1_000
_MAX_SCORED_PAIRS = 45
# Columns are easier to read than a projection, and a plane that stays is easier to follow than
# one that changes. Either is preferred unless its overlap is larger by this much.
_OVERLAP_TOLERANCE = 0.025
_MIN_DISTINCT_FRACTION = 0.5  # in a pair of ratings, most rows would hide behind others
_MAX_EXCESS_MISSING_FRACTION = 0.2  # imputed cells exaggerate a column's separation
_VARIANCE_INFLATION = 2.0  # makes a gap between clusters score better than a shared border


def choose_plane(rows: FittedRows, projection: str, previous: Plane | None = None) -> Plane:
    """The plane for "auto", "principal" or "discriminant".

    "auto" is the best pair of columns if it separates the clusters about as well as discriminant
    coordinates do. It is `previous` itself while that is about as good.
    """
    sample = KeptSample(rows)
    if projection != "auto":
        return compute_fitted_plane(projection, sample, previous)
    if len(sample.membership) == 1:
        return previous or compute_fitted_plane("principal", sample)
    discriminant = compute_fitted_plane("discriminant", sample, previous)
    max_overlap = _measure_plane_overlap(sample, discriminant) + _OVERLAP_TOLERANCE
    is_comparable = previous and (previous.columns or previous.labels == discriminant.labels)
    if previous and is_comparable and _measure_plane_overlap(sample, previous) <= max_overlap:
        return previous
    scored = sample.values[sample_rows(len(sample.values), _MAX_SCORED_ROWS)]
    pairs = _rank_pairs(sample)
    if not len(pairs):
        return discriminant
    overlaps = _measure_overlaps(sample, scored.T[pairs])
    for index in np.argsort(overlaps, kind="stable")[: np.count_nonzero(overlaps <= max_overlap)]:
        x, y = pairs[index].tolist()
        if len(np.unique(scored[:, x] + 1j * scored[:, y])) >= _MIN_DISTINCT_FRACTION * len(scored):
            return make_column_plane(rows.data, rows.names, (x, y))
    return discriminant


def choose_opening_plane(rows: FittedRows) -> Plane:
    """The columns themselves if there are two, and otherwise the plane for "auto"."""
    if rows.data.p == 2:
        return make_column_plane(rows.data, rows.names, (0, 1))
    return choose_plane(rows, "auto")


def _rank_pairs(sample: KeptSample) -> Array:
    """(m, 2): the pairs of continuous or ordinal columns with the smallest Wilks' lambda."""
    data, columns = sample.rows.data, sample.rows.data.numeric_columns
    missing_fractions = np.isnan(data.values[sample.indices]).mean(axis=0)
    is_usable = missing_fractions <= np.median(missing_fractions) + _MAX_EXCESS_MISSING_FRACTION
    is_usable[[*sample.rows.fit.level_probabilities]] = False
    is_usable = is_usable[columns] & np.isfinite(sample.deviations[: len(columns)])
    x, y = np.nonzero(np.triu(np.outer(is_usable, is_usable), 1))

    def compute_determinants(covariance: Array) -> Array:
        scaled = covariance / sample.deviations / sample.deviations[:, None]
        return scaled[x, x] * scaled[y, y] - scaled[x, y] ** 2 + 1e-9

    ratios = compute_determinants(sample.total - sample.between) / compute_determinants(
        sample.total
    )
    return columns[np.column_stack([x, y])][np.argsort(ratios, kind="stable")[:_MAX_SCORED_PAIRS]]


def _measure_plane_overlap(sample: KeptSample, plane: Plane) -> float:
    points = sample.project(plane, sample_rows(len(sample.values), _MAX_SCORED_ROWS))
    return float(_measure_overlaps(sample, points.T[None])[0])


def _measure_overlaps(sample: KeptSample, points: Array) -> Array:
    """For (planes, 2, rows) points: the mean posterior of clusters other than a row's own.

    Posteriors are those of a normal density for each cluster's points. A cluster counts by the
    square root of its size, so that small clusters matter too.
    """
    membership = sample.membership[:, sample_rows(len(sample.values), _MAX_SCORED_ROWS)]
    membership = membership[membership.any(axis=1)]
    sizes = membership.sum(axis=1)
    membership = membership / sizes[:, None]
    points = points - points[..., :1]  # unlike the mean, this leaves a constant axis exactly 0
    points /= points.std(axis=2, keepdims=True).clip(1e-300)
    x, y = ((axis[:, None] - (axis @ membership.T)[..., None]) for axis in points.swapaxes(0, 1))
    xx, xy, yy = (
        _VARIANCE_INFLATION * np.einsum("pki,pki,ki->pk", a, b, membership)[..., None]
        for a, b in ((x, x), (x, y), (y, y))
    )
    resolution = 1e-3  # a variance, relative to the total, that is too small to see
    xx, yy = xx + resolution, yy + resolution
    determinants = xx * yy - xy**2
    distances_sq = (yy * x * x - 2 * xy * x * y + xx * y * y) / determinants
    priors = np.sqrt(sizes) / np.sqrt(sizes).sum()
    posteriors = softmax(
        np.log(priors)[:, None] - (np.log(determinants) + distances_sq) / 2, axis=1
    )
    return 1 - np.einsum("pki,ki->p", posteriors, membership * priors[:, None])
