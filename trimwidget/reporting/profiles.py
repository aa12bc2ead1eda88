"""The clusters' fitted parameters by column, with levels instead of their codes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._utils.typing import Array
from ..fit import Fit
from ..preprocessing.scaling import Scaling
lazy from ..preprocessing.preprocessor import Preprocessor

ZERO_LEVELS = ("zero", "not zero")
# A cluster that expects fewer non-zero cells than this has no estimate of their mean.
_MIN_NONZERO_ROWS = 0.5
_MIN_LEVEL_FREQUENCY = 1e-100  # a level below this occurs in no fitted row


@dataclass(frozen=True, eq=False)
class NumberProfile:
    """The moments of a numeric column, without its zeros if it is zero-inflated."""

    column: int
    weights: Array  # (clusters,), which sum to 1
    means: Array  # (clusters,), scaled; NaN for a cluster that has only zeros
    variances: Array
    suffix: str  # follows the column's name in a label

    @property
    def separation(self) -> float:
        """The fraction of the fitted mixture's variance that lies between the clusters."""
        squares = (self.means - np.nansum(self.weights * self.means)) ** 2
        total = np.nansum(self.weights * (squares + self.variances))
        return float(np.nansum(self.weights * squares) / (total or 1.0))


@dataclass(frozen=True, eq=False)
class LevelProfile:
    """The probabilities of a categorical column's levels, or of `ZERO_LEVELS`."""

    column: int
    weights: Array  # (clusters,), which sum to 1
    levels: tuple[Any, ...]
    probabilities: Array  # (clusters, levels)

    @property
    def separation(self) -> float:
        """As for numbers, summed over the levels' indicators: Goodman and Kruskal's tau."""
        overall = self.weights @ self.probabilities
        between = self.weights @ (self.probabilities - overall) ** 2
        return float(between.sum() / max(1 - overall @ overall, 1e-12))


def compute_profiles(
    fit: Fit, preprocessor: Preprocessor | None
) -> tuple[list[NumberProfile], list[LevelProfile]]:
    """The profiles of the non-empty clusters, by column. A zero-inflated column has both kinds."""
    clusters, encoding = np.flatnonzero(fit.weights > 0), fit.standardizer.encoding
    weights = fit.weights[clusters] / fit.weights[clusters].sum()
    probabilities = {j: values[clusters] for j, values in fit.level_probabilities.items()}
    means, covariances = (moment[clusters] for moment in fit.numeric_moments)
    numbers, levels = [], []
    for a, j in enumerate(range(fit.p) if encoding is None else encoding.numeric_columns.tolist()):
        profile = NumberProfile(j, weights, means[:, a], covariances[:, a, a], "")
        if j in probabilities:
            fractions = probabilities[j][:, 1]
            row_counts = np.maximum(fit.sizes[clusters], 1) * fractions
            estimates = np.where(row_counts < _MIN_NONZERO_ROWS, np.nan, profile.means)
            nonzero_weights = weights * fractions * ~np.isnan(estimates)
            nonzero_weights /= nonzero_weights.sum() or 1.0
            profile = NumberProfile(
                j, nonzero_weights, estimates, profile.variances, " (if not zero)"
            )
        numbers.append(profile)
    if encoding is not None and probabilities:
        assert preprocessor is not None
        family: Any = fit.family
        for (j, values), indices in zip(probabilities.items(), encoding.level_slices, strict=True):
            labels = preprocessor.schema.levels[j]
            is_observed = np.array(family.frequencies[indices]) > _MIN_LEVEL_FREQUENCY
            listed = np.flatnonzero(is_observed | (not labels))
            labels = tuple((labels or ZERO_LEVELS)[i] for i in listed)
            levels.append(LevelProfile(j, weights, labels, values[:, listed]))
    return numbers, levels


def has_named_levels(preprocessor: Preprocessor | None, column: int) -> bool:
    """Whether the column's values are level indices, which mean nothing to the user."""
    return preprocessor is not None and preprocessor.schema.is_indexed(column)


def to_user_values(preprocessor: Preprocessor | None, column: int, scaled: Array) -> list[Any]:
    """Scaled values of one column in its original units, or as the nearest named levels."""
    if preprocessor is None:
        return list(scaled.tolist())
    values = preprocessor.scaling.undo(scaled, column)
    if has_named_levels(preprocessor, column):
        return list(preprocessor.schema.decode(column, values).tolist())
    if preprocessor.encoding is not None:  # undoing the scaling of 0 leaves a rounding error
        zero = preprocessor.encoding.zeros[column]
        values = np.where(np.isclose(scaled, zero, rtol=1e-12, atol=0), 0.0, values)
    return list(values.tolist())


class Parameter(NamedTuple):
    label: str
    profile: NumberProfile | LevelProfile
    values: Sequence[Any] | Array  # for each cluster that is not empty


def list_parameters(
    fit: Fit, names: Sequence[str], preprocessor: Preprocessor | None
) -> list[Parameter]:
    """Centres in the original units, standard deviations, and the probabilities of levels.

    A standard deviation is that of the transformed column, whose formula is in its label. Ordered
    categories have the level nearest to the centre, and no standard deviation.
    """
    numbers, levels = compute_profiles(fit, preprocessor)
    scaling = preprocessor.scaling if preprocessor else Scaling.make_identity(fit.p)
    formulas, parameters = scaling.format_transforms(names), []
    for profile in numbers:
        centres = to_user_values(preprocessor, j := profile.column, profile.means)
        parameters.append(Parameter(f"centre: {names[j]}{profile.suffix}", profile, centres))
    for profile in numbers:
        if not has_named_levels(preprocessor, j := profile.column):
            variances = np.where(np.isnan(profile.means), np.nan, profile.variances)
            spreads = np.sqrt(variances) * scaling.spreads[j]
            parameters.append(Parameter(f"sd: {formulas[j]}{profile.suffix}", profile, spreads))
    return parameters + [
        Parameter(f"probability: {names[profile.column]} = {level}", profile, probabilities)
        for profile in levels
        for level, probabilities in zip(profile.levels, profile.probabilities.T, strict=True)
    ]
