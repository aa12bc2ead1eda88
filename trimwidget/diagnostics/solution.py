"""A compact record of a fit, for result tables."""

import math
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from .._utils.typing import Array
from ..data import Data
from ..fit import Fit
from ..inputs import clone_with, get_covariance_code
from ..models.gaussian.family import Gaussian
from ..models.likelihood import compute_bic, compute_trimming_correction

_RELATIVE_TOLERANCE = 1e-9  # of the objective


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """A fit's parameters and labels, without its per-row scores.

    `solution.estimator.fit(X)` restores the full fit without a search. `X` is in the fitted units.
    """

    model: Any  # unfitted, with this fit's parameters
    parameters: dict[str, Array]
    weights: Array  # (k,), 0 for an empty cluster
    objective: float
    merit: float  # see `compute_merit`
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
        dimension = fit.p if get_covariance_code(fit.family)[2] == "V" else 1
        return cls(
            model=model,
            parameters=fit.parameters,
            weights=fit.weights,
            objective=fit.objective,
            merit=compute_merit(fit, data),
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
        return clone_with(self.model, init=self.parameters)

    @property
    def nonempty_cluster_count(self) -> int:
        return int(np.count_nonzero(self.weights))

    def compute_criterion(self, data: Data, is_classified: bool = False) -> float:
        """The BIC of a fit of `data` (CLA for TCLUST), or with `is_classified` a mixture's ICL."""
        log_likelihood = self.classification_objective if is_classified else self.merit
        assert log_likelihood is not None and self.n_parameters is not None
        return compute_bic(
            log_likelihood, self.n_parameters, self.kept_weight, data.rows_per_weight
        )

    def is_better_than(self, other: Solution) -> bool:
        """Whether the objective is better than that of `other` by more than rounding error."""
        return self.merit - other.merit > _RELATIVE_TOLERANCE * abs(other.merit)

    def __repr__(self) -> str:
        return f"<{type(self.model).__name__} fit>"


def compute_merit(fit: Fit, data: Data) -> float:
    """The objective in a form that compares fits of `data`. Higher is better."""
    if not fit.family.has_density:
        return fit.objective if fit.higher_is_better else -fit.objective
    if not (data.has_missing_cells and fit.alpha):
        return fit.objective
    offsets = _get_score_offsets(fit, data)
    return fit.objective + compute_trimming_correction(fit.kept, data.row_weights, offsets)


def _get_score_offsets(fit: Fit, data: Data) -> Array:
    """(n,): the log density that stands in for each row's missing cells in trimming."""
    with np.errstate(invalid="ignore"):
        return np.nan_to_num(fit.scores - fit.score_observed(data))


def _compute_classification_objective(fit: Fit, data: Data) -> float:
    """The TCLUST merit at a fit's parameters, trimming by the TCLUST scores."""
    if isinstance(fit.family, Gaussian):  # its hard E-step includes the prices of trimmed cells
        scores = replace(fit, family=replace(fit.family, is_mixture=False)).score_observed(data)
    else:
        scores = reduce(np.maximum, fit.log_components(data).T)
    if data.weights is None and not data.has_missing_cells:
        boundary = data.n - math.ceil(fit.kept_weight)  # no other rank matters, so do not sort
        scores.partition(boundary)
        excess_weight = data.n - boundary - fit.kept_weight
        return float(scores[boundary:].sum() - excess_weight * scores[boundary])
    offsets = _get_score_offsets(fit, data) if data.has_missing_cells else np.zeros(data.n)
    order, kept = np.argsort(-(scores + offsets)), np.empty(data.n)
    kept[order] = np.diff(data.row_weights[order].cumsum().clip(max=fit.kept_weight), prepend=0.0)
    is_kept = kept > 1e-12 * fit.kept_weight  # a rounding error must not admit a far outlier
    correction = compute_trimming_correction(kept, data.row_weights, offsets)
    return float(scores[is_kept] @ kept[is_kept]) + correction
