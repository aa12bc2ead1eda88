"""The rows' scores in ascending order: the data of the trimming plot."""

from typing import NamedTuple

import numpy as np

from .._utils.typing import Array
from ..inputs import sample_rows
from .fitted_rows import FittedRows

# The x axis is the square root of a fraction of the rows, which enlarges the trimmed tail.
FRACTION_TICKS = (0.0, 0.01, 0.05, 0.1, 0.25, 0.5, 1.0)
FRACTION_LABEL = "Rows, worst first"
_MAX_SORTED_ROWS = 50_000
_MAX_POINTS = 600
_MAX_RANGE_FACTOR = 3.0  # of the kept rows' range of scores; lower scores are off screen


class ScoreCurve(NamedTuple):
    rows: Array  # (m,) indices into the fit's arrays
    fractions: Array  # (m,) of the total weight, up to the middle of each row
    scores: Array  # (m,) ascending
    threshold: float  # in the units of `scores`
    limits: tuple[float, float]  # of the score axis
    label: str  # of the score axis


def rank_rows(fitted: FittedRows, rows: Array | slice = slice(None)) -> tuple[Array, Array]:
    """Those `rows` that have weight, by ascending score, and their `ScoreCurve.fractions`."""
    indices, weights = np.arange(fitted.data.n)[rows], fitted.data.weights
    if weights is not None:
        indices = indices[weights[indices] > 0]
    indices = indices[np.argsort(fitted.fit.scores[indices])]
    ordered_weights = np.ones(len(indices)) if weights is None else weights[indices]
    cumulative = ordered_weights.cumsum()
    return indices, (cumulative - ordered_weights / 2) / cumulative[-1]


def compute_score_curve(fitted: FittedRows) -> ScoreCurve:
    """At most 600 rows, evenly spaced along the x axis; from a sample of a large table."""
    fit, scaling = fitted.fit, fitted.scaling
    rows, fractions = rank_rows(fitted, sample_rows(fitted.data.n, _MAX_SORTED_ROWS))
    if len(rows) > _MAX_POINTS:
        ranks = fractions.searchsorted(np.linspace(0, 1, _MAX_POINTS) ** 2)
        ranks = np.unique(ranks.clip(max=len(rows) - 1))
        rows, fractions = rows[ranks], fractions[ranks]
    shift, label = 0.0, "Negative distance"
    if fit.family.has_density:
        shift = -float(np.log(scaling.spreads).sum())  # the log Jacobian of the standardization
        label = "Log density" if scaling.is_linear.all() else "Log density (transformed)"
    scores, threshold = fit.scores[rows] + shift, fit.threshold + shift
    high, reference = scores[-1], np.interp(0.05, fractions, scores)
    low = max(scores[0], high - _MAX_RANGE_FACTOR * (high - min(reference, threshold)))
    margin = 0.05 * (high - low) or 1.0
    return ScoreCurve(rows, fractions, scores, threshold, (low - margin, high + margin), label)
