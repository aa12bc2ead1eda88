"""The statistics of the evidence: how much better k groups describe a table than one does.

All reference tables are fitted as one batch, in a fifth of the time of separate estimators.
"""

import numpy as np

from ..._utils.typing import Array

_START_COUNT, _ITERATION_COUNT = 5, 10
# The ridge is this fraction of the mean variance. It keeps a covariance from becoming singular.
_RIDGE = 1e-3


def measure_separation(tables: Array, k: int, rng: np.random.Generator) -> Array:
    """(m, 2) gains over one normal group in log-likelihood per row, for (m, n, p) `tables`.

    The first is half the decrease of the covariance's log determinant by k-means. The second is
    the gain of a tied mixture, from k-means on the table or on its whitened rows.
    """
    tables = tables - tables.mean(axis=1, keepdims=True)
    total = tables.mT @ tables / tables.shape[1]
    total += (_RIDGE * np.square(tables).mean() + 1e-9) * np.eye(tables.shape[2])
    variances, axes = np.linalg.eigh(total)
    # The mixture's gain is affine invariant, so `total` can be the identity from here on.
    whitened = tables @ (axes / np.sqrt(variances)[:, None])
    starts = [_run_k_means(points, k, rng) for points in (tables, whitened)]
    within = _estimate_moments(whitened, starts[0])[2]
    gains = np.maximum(*(_run_tied_em(whitened, members) for members in starts))
    return np.column_stack([-np.linalg.slogdet(within)[1] / 2, gains])


def _run_k_means(tables: Array, k: int, rng: np.random.Generator) -> Array:
    """(m, k, n) cluster indicators, from the best of several k-means++ starts."""
    points = tables[:, None].astype(np.float32)
    columns, norms = np.ascontiguousarray(points.mT), np.square(points).sum(axis=-1)
    table_indices = np.arange(len(tables))[:, None]
    distances, seeds = np.ones((len(tables), _START_COUNT, tables.shape[1])), []
    for index in range(k):
        ends = distances.cumsum(axis=-1)
        rows = (ends < rng.random((_START_COUNT, 1)) * ends[..., -1:]).sum(axis=-1)
        seeds.append(points[table_indices, 0, rows])
        new = norms + norms[table_indices, 0, rows, None] - 2 * seeds[-1] @ columns[:, 0]
        distances = (np.minimum(distances, new) if index else new).clip(min=0)
    centres = np.stack(seeds, axis=2)
    for _ in range(_ITERATION_COUNT):
        scores = centres @ columns - np.square(centres).sum(axis=-1, keepdims=True) / 2
        members = (scores == scores.max(axis=2, keepdims=True)).astype(np.float32)
        members /= members.sum(axis=2, keepdims=True)  # identical centres share their rows
        sizes = members.sum(axis=-1, keepdims=True)
        centres = members @ points / sizes.clip(min=1e-6)
    best = (sizes * np.square(centres)).sum(axis=(2, 3)).argmax(axis=1)
    return members[table_indices[:, 0], best].astype(float)


def _estimate_moments(whitened: Array, members: Array) -> tuple[Array, Array, Array]:
    """(m, k, 1) weights, (m, k, p) means and the (m, p, p) pooled covariance."""
    sizes = members.sum(axis=-1, keepdims=True).clip(min=1e-9)
    weights, means = sizes / whitened.shape[1], members @ whitened / sizes
    return weights, means, np.eye(whitened.shape[2]) - means.mT @ (weights * means)


def _run_tied_em(whitened: Array, members: Array) -> Array:
    """(m,) gains over the standard normal distribution, from (m, k, n) responsibilities."""
    for _ in range(_ITERATION_COUNT):
        weights, means, within = _estimate_moments(whitened, members)
        precision = np.linalg.inv(within)
        slopes = means @ precision
        offsets = np.log(weights) - (slopes * means).sum(axis=-1, keepdims=True) / 2
        scores = slopes @ whitened.mT + offsets
        maxima = scores.max(axis=1, keepdims=True)
        members = np.exp(scores - maxima)
        sums = members.sum(axis=1, keepdims=True)
        members /= sums
    shared = whitened.shape[2] - np.linalg.trace(precision) - np.linalg.slogdet(within)[1]
    return (maxima + np.log(sums)).mean(axis=(1, 2)) + shared / 2
