"""Mahalanobis distances from rows to clusters, and conditional moments of missing cells."""

from collections.abc import Iterator

import numpy as np

from .._utils.typing import Array

_MAX_BATCH_ELEMENTS = 2**20  # in the conditional covariances of one batch of rows


def compute_squared_distances(values: Array, centres: Array, covariances: Array) -> Array:
    """The (k, n) squared distances of (n, p) rows, over their observed cells; NaN with none.

    Column-major rows are fastest.
    """
    whiteners = np.linalg.inv(np.linalg.cholesky(covariances))
    distances, is_missing = np.empty((len(centres), len(values))), np.isnan(values)
    has_missing_cells = is_missing.any()
    with np.errstate(over="ignore"):
        for out, centre, whitener in zip(distances, centres, whiteners, strict=True):
            residuals = values.T - centre[:, None]
            if has_missing_cells:  # conditional means add nothing to the distance
                impute_residuals(residuals.T, whitener.T @ whitener)
            whitened = whitener @ residuals
            np.einsum("ij,ij->j", whitened, whitened, out=out)
    if has_missing_cells:
        distances[:, is_missing.all(axis=1)] = np.nan
    return distances


def impute_residuals(residuals: Array, precision: Array, weights: Array | None = None) -> Array:
    """Replace NaN in (n, p) residuals from a normal cluster by conditional means, in place.

    Returns the (p, p) sum of the conditional covariances with `weights`, or zeros without them.
    """
    p, is_missing = len(precision), np.isnan(residuals)
    residuals[is_missing] = 0.0
    total = np.zeros(p * p)
    for rows, columns in _batch_incomplete_rows(is_missing):
        cells = columns[:, :, None] * p + columns[:, None, :]
        covariances = np.linalg.inv(precision.ravel()[cells])
        gradients = np.take_along_axis(residuals[rows] @ precision, columns, axis=1)
        residuals[rows[:, None], columns] = -np.matvec(covariances, gradients)
        if weights is not None:
            covariances *= weights[rows, None, None]
            total += np.bincount(cells.ravel(), covariances.ravel(), p * p)
    return total.reshape(p, p)


def _batch_incomplete_rows(is_missing: Array) -> Iterator[tuple[Array, Array]]:
    """Yield (r,) rows that each have m missing cells, and the (r, m) columns of those cells."""
    counts = is_missing.sum(axis=1)
    for count in np.unique(counts[counts > 0]).tolist():
        rows, size = np.flatnonzero(counts == count), 1 + _MAX_BATCH_ELEMENTS // count**2
        for start in range(0, len(rows), size):
            batch = rows[start : start + size]
            yield batch, is_missing[batch].nonzero()[1].reshape(-1, count)
