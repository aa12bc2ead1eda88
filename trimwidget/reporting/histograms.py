"""A small histogram of one column for each group, on a common axis."""

from typing import NamedTuple

import numpy as np

from .._utils.typing import Array
from .columns import Column
from .groups import Sample
from .statistics import compute_quantiles

_MIN_BINS, _MAX_BINS = 10, 20
_TAIL_FRACTION = 0.02  # of each cluster, which the axis need not cover
# The axis is logarithmic if it is this many times as long as its part below the positives' median.
_MAX_RANGE_RATIO = 6


class Histograms(NamedTuple):
    heights: Array  # (groups + 1, bins), with all rows last; each one's tallest bin is 1
    is_logarithmic: bool


def compute_histograms(column: Column, sample: Sample, cluster_count: int) -> Histograms:
    """The axis covers the clusters. The first and last bin also hold the values beyond it."""
    values, group_count = column.values[sample.rows], sample.groups[-1] + 1
    is_observed = ~np.isnan(values)
    values, groups, weights = (one[is_observed] for one in (values, sample.groups, sample.weights))
    if not len(values):
        return Histograms(np.zeros((group_count + 1, 1)), False)
    clusters = [part for j in range(cluster_count) if len(part := values[groups == j])] or [values]
    limits = [compute_quantiles(part, [_TAIL_FRACTION, 1 - _TAIL_FRACTION]) for part in clusters]
    low, high, positives = np.min(limits), np.max(limits), values[values > 0]
    is_logarithmic = False
    if high - low < _MAX_BINS and not (values % 1).any():
        low, high = np.floor(low) - 1.5, np.ceil(high) + 1.5
        bin_count = int(high - low)
    else:
        bin_count = int(np.clip(np.sqrt(len(values)), _MIN_BINS, _MAX_BINS))
        if 0 <= low < high and high - low > _MAX_RANGE_RATIO * (np.median(positives) - low) > 0:
            is_logarithmic, cofactor = True, compute_quantiles(positives, [0.1])[0]
            values, low, high = (np.arcsinh(one / cofactor) for one in (values, low, high))
        margin = (high - low) / (bin_count - 2) or 1.0
        low, high = low - margin, high + margin
    positions = np.nan_to_num((values - low) / (high - low or 1.0)) * bin_count
    cells = groups * bin_count + positions.clip(0, bin_count - 1).astype(np.intp)
    counts = np.bincount(cells, weights, group_count * bin_count).reshape(-1, bin_count)
    counts = np.vstack([counts, counts.sum(axis=0)])
    return Histograms(counts / counts.max(axis=1, keepdims=True).clip(min=1e-300), is_logarithmic)
