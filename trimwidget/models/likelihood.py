"""The trimmed log-likelihood, and BIC and AIC, for which lower is better.

`rows_per_weight` is `Data.rows_per_weight`: it converts weights to row counts, so that weights
which are not frequencies give the same criterion at any scale.
"""

import math

import numpy as np

from .._utils.typing import Array
from ..data import Data


def compute_trimmed_log_likelihood(
    data: Data, scores: Array, offsets: Array | None, kept_weight: float
) -> float:
    """The log-likelihood of the best rows, in the original units and comparable between fits.

    `scores` are log densities of the observed values. Rows are ranked with their `offsets` added.
    """
    ranked = scores if offsets is None else scores + offsets
    if data.weights is None:  # only the boundary's rank matters
        order = np.argpartition(-ranked, math.ceil(kept_weight) - 1)
    else:
        order = np.argsort(-ranked)
    kept = np.empty(data.n)
    kept[order] = np.diff(data.row_weights[order].cumsum().clip(max=kept_weight), prepend=0.0)
    kept[kept < 1e-12 * kept_weight] = 0.0  # a rounding error must not admit a far outlier
    total = np.einsum("i,i", kept, np.where(kept > 0, scores, 0.0))
    return float(total) + correct_trimming(data, kept, offsets) + convert_units(data, kept)


def correct_trimming(data: Data, kept: Array, offsets: Array | None) -> float:
    """The term that makes log-likelihoods of incomplete rows comparable, whatever the units.

    Fits that trim different rows cover different numbers of cells. The term is the kept rows' total
    score offset, minus its expectation if rows were trimmed at random.
    """
    if offsets is None:
        return 0.0
    return float((kept - data.row_weights * (kept.sum() / data.total_weight)) @ offsets)


def convert_units(data: Data, kept: Array) -> float:
    """The term that converts a corrected log-likelihood of scaled values to the original units."""
    offsets = data.missing_log_jacobians if data.has_missing_numbers and data.preprocessor else None
    return data.sum_log_jacobians(kept) + correct_trimming(data, kept, offsets)


def compute_bic(
    log_likelihood: float, parameter_count: float, kept_weight: float, rows_per_weight: float = 1.0
) -> float:
    """−2·L + v·log h, for the log-likelihood L of h kept rows (Cerioli et al. 2018)."""
    penalty = parameter_count * math.log(rows_per_weight * kept_weight)
    return penalty - 2 * rows_per_weight * log_likelihood


def compute_aic(
    log_likelihood: float, parameter_count: float, rows_per_weight: float = 1.0
) -> float:
    """−2·L + 2·v."""
    return 2 * parameter_count - 2 * rows_per_weight * log_likelihood
