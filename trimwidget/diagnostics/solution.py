"""A compact record of a fit, for result tables."""

from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from .._utils.typing import Array
from ..data import Data
from ..fit import Fit
from ..inputs import clone_with, get_covariance_code
from ..models.gaussian.family import Gaussian
from ..models.likelihood import compute_bic, compute_trimmed_log_likelihood, convert_units
from ..preprocessing.preprocessor import Preprocessor

_RELATIVE_TOLERANCE = 1e-9  # of the objective


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """A fit's parameters and labels, without its per-row scores.

    `solution.estimator.fit(X)` restores the full fit without a search.
    """

    model: Any  # unfitted, with this fit's settings for the scaled values
    preprocessor: Preprocessor | None
    parameters: dict[str, Array]
    weights: Array  # (k,), 0 for an empty cluster
    objective: float
    signed_objective: float  # see `Fit.compute_signed_objective`
    log_likelihood: float  # that value in the original units, for a model with a density
    binds: bool | None
    labels: Array  # (n,), in the smallest integer type
    index: Any  # the rows' labels, or None
    kept_weight: float
    n_parameters: float | None
    has_small_cluster: bool  # a cluster has too few rows to estimate a scatter matrix
    classification_objective: float | None  # a mixture's log-likelihood under hard assignment

    @classmethod
    def from_fit(cls, model: Any, fit: Fit, data: Data) -> Solution:
        min_cluster_size = fit.weights.min() * fit.kept_weight * data.rows_per_weight
        # Without an orientation of its own, a cluster estimates each variance separately.
        dimension = fit.standardizer.p if get_covariance_code(fit.family)[2] == "V" else 1
        signed_objective = fit.compute_signed_objective(data)
        return cls(
            model=model,
            preprocessor=data.preprocessor,
            parameters=fit.parameters,
            weights=fit.weights,
            objective=fit.objective,
            signed_objective=signed_objective,
            log_likelihood=signed_objective
            + convert_units(data, fit.kept) * fit.family.has_density,
            binds=fit.binds,
            labels=fit.labels.astype(np.min_scalar_type(-fit.k)),
            index=fit.index,
            kept_weight=fit.kept_weight,
            n_parameters=fit.n_parameters,
            has_small_cluster=bool(min_cluster_size < 2 * (dimension + 1)),
            classification_objective=(
                _compute_classification_objective(fit, data) if fit.family.is_mixture else None
            ),
        )

    @property
    def estimator(self) -> Any:
        """An unfitted estimator that is initialized at this solution, and so converges to it."""
        columns = self.preprocessor.estimator_parameters if self.preprocessor else {}
        return clone_with(self.model, init=self.parameters, **columns)

    def restore_fit(self, data: Data) -> Fit:
        """The full fit of `data`, the rows that were fitted."""
        return clone_with(self.model, init=self.parameters).solve(data)

    @property
    def nonempty_cluster_count(self) -> int:
        return int(np.count_nonzero(self.weights))

    def compute_criterion(self, data: Data, is_classified: bool = False) -> float:
        """The BIC of a fit of `data` (CLA for TCLUST), or with `is_classified` a mixture's ICL."""
        log_likelihood = self.classification_objective if is_classified else self.log_likelihood
        assert log_likelihood is not None and self.n_parameters is not None
        return compute_bic(
            log_likelihood, self.n_parameters, self.kept_weight, data.rows_per_weight
        )

    def is_better_than(self, other: Solution) -> bool:
        """Whether the objective is better than that of `other` by more than rounding error."""
        return is_improvement(self.signed_objective, other.signed_objective)

    def __repr__(self) -> str:
        return f"<{type(self.model).__name__} fit>"


def is_improvement(signed_objective: float, previous: float) -> bool:
    return signed_objective - previous > _RELATIVE_TOLERANCE * abs(previous)


def _compute_classification_objective(fit: Fit, data: Data) -> float:
    """The TCLUST log-likelihood at a fit's parameters, trimming by the TCLUST scores."""
    if isinstance(fit.family, Gaussian):  # its hard E-step includes the scores of trimmed cells
        scores = replace(fit, family=replace(fit.family, is_mixture=False)).score_observed(data)
    else:
        scores = reduce(np.maximum, fit.log_components(data).T)
    offsets = fit.compute_score_offsets(data)
    return compute_trimmed_log_likelihood(data, scores, offsets, fit.kept_weight)
