"""BIC and AIC of a trimmed fit. Lower is better.

`rows_per_weight` is `Data.rows_per_weight`: it converts weights to row counts, so that weights
which are not frequencies give the same criterion at any scale.
"""

import math

from .._utils.typing import Array


def compute_trimming_correction(kept: Array, weights: Array, offsets: Array) -> float:
    """The term that makes log-likelihoods of incomplete rows comparable, whatever the units.

    Fits that trim different rows cover different numbers of cells. The term is the kept rows' total
    score offset, minus its expectation if rows were trimmed at random.
    """
    return float((kept - weights * (kept.sum() / weights.sum())) @ offsets)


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
