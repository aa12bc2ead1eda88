"""Proposals: the best candidates as estimators with settings, and the verdict on them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import clone

from ..._utils.text import list_names
from ...data import Data
from ...diagnostics.reweighting import DEFAULT_LEVEL, estimate_contamination, reweight_fit
from ...estimators import TrimmedGaussianMixture
from ...estimators.base import FitCallback
from ...estimators.restoration import make_fitted_model
from ...fit import Fit
from ...inputs import sample_rows
from ...models.covariance.structure import CODE_BY_NAME
from ...preprocessing.schema import CONTINUOUS, ZERO_INFLATED
from ...tables import Prepared
from ...tables.preparation import NOT_CHOSEN
from .agreement import CLOSE_DIFFERENCE, MIN_SAME_INDEX, compute_rand_indices
from .candidates import Candidate
from .columns import MIN_CLUSTER_ROWS
from .description import (
    describe_groups,
    describe_transforms,
    describe_trimming,
    find_separating_columns,
)
from .sample import Sample

# An alternative's score is lowered by this multiple of its Rand index with an earlier proposal.
_SIMILARITY_PENALTY = 0.2
# Reweighting starts from this much more trimming than the isolated rows need, and alpha is no more.
_MAX_EXTRA_ALPHA = 0.1
_MAX_REWEIGHTED_ROWS = 20_000
_ALPHA_STEP = 0.005
_ROUND_MANTISSAS = (1, 1.5, 2, 3, 5, 7, 10)


@dataclass(frozen=True, eq=False)
class Proposal:
    prepared: Prepared  # the table under the proposal's scaling
    estimator: Any  # unfitted, with the settings
    parameters: dict[str, Any]  # of the mixture that was ranked
    contamination: float
    separating_columns: list[str]
    description: str
    criterion: float = math.nan  # minus its score
    _fits: list[Fit] = field(default_factory=list, repr=False)

    def converge(self, progress_callback: FitCallback = None) -> Fit:
        """The ranked mixture, converged on all rows of `prepared.to_data()`. It is cached."""
        if not self._fits:
            estimator = clone(self.estimator).set_params(init=self.parameters)
            self._fits.append(estimator.solve(self.prepared.to_data(), (), progress_callback))
        return self._fits[0]

    @property
    def fit(self) -> Fit:
        return self.converge()

    def to_model(self) -> Any:
        """The fitted estimator, which takes rows in the original units."""
        estimator = clone(self.estimator).set_params(init=self.parameters)
        data, parameters = self.prepared.to_data(), self.prepared.estimator_parameters
        return make_fitted_model(estimator, self.fit, data, parameters)


@dataclass(frozen=True, eq=False)
class Suggestion:
    proposals: list[Proposal]  # the best, and up to two that differ from it and from each other
    evidence: str  # "strong", "weak" or "none": whether the table has groups
    is_restricted: bool  # whether the user limited the numbers of clusters

    @property
    def has_groups(self) -> bool:
        return self.evidence != "none"

    @property
    def is_close_call(self) -> bool:
        first, *others = self.proposals
        gaps = (other.criterion - first.criterion for other in others)
        return self.has_groups and min(gaps, default=math.inf) < CLOSE_DIFFERENCE

    @property
    def is_doubtful(self) -> bool:
        return self.evidence != "strong" or self.is_close_call

    @property
    def excluded_columns(self) -> dict[str, str]:
        """The reason for each column that is not clustered."""
        return dict(self.proposals[0].prepared.skipped)

    @property
    def verdict(self) -> str:
        first, *others = self.proposals
        k = first.estimator.n_clusters
        if not self.has_groups:
            text = "The table shows no clear evidence of groups."
            if split := next((one for one in self.proposals if one.estimator.n_clusters > 1), None):
                text += f" The split into {split.estimator.n_clusters} may be only a segmentation."
        else:
            text = "The table shows groups."
            if self.evidence == "weak":
                text = "The table may have groups, but the evidence is weak."
            if k > 1:
                scope = "Of the given values of k, the" if self.is_restricted else "The"
                text += f" {scope} best split is into {k}."
            elif self.is_restricted:
                text += " No given value of k gave a split."
            else:
                text += f" No split gave clusters of at least {MIN_CLUSTER_ROWS} rows."
        if self.is_close_call:
            rival = min(others, key=lambda other: other.criterion)
            text += f" It is a close call with {rival.estimator.n_clusters}."
        excluded = [
            f"{name} ({reason})"
            for name, reason in self.excluded_columns.items()
            if reason != NOT_CHOSEN and name != first.prepared.weight
        ]
        return f"{text} Left out: {list_names(excluded, 6)}." if excluded else text


def select_distinct(ranking: Sequence[tuple[Candidate, float]]) -> list[int]:
    """The indices of the first candidate, and of a finer and a coarser one where there are any.

    After a first candidate with one cluster, the best split comes next.
    """
    ks = np.array([candidate.fit.k for candidate, _ in ranking])
    scores = np.array([score for _, score in ranking])
    indices = compute_rand_indices([candidate.fit.nearest for candidate, _ in ranking])
    np.fill_diagonal(indices, 1.0)
    chosen = [0]
    for is_preferred in (ks > ks[0], ks < ks[0]):
        similarities = indices[chosen].max(axis=0)
        is_eligible = (similarities <= MIN_SAME_INDEX) & (ks > 1)
        if (is_eligible & is_preferred).any():
            is_eligible &= is_preferred
        if is_eligible.any():
            values = np.where(is_eligible, scores - _SIMILARITY_PENALTY * similarities, -np.inf)
            chosen.append(int(values.argmax()))
    return sorted(chosen)


def make_proposal(
    candidate: Candidate,
    sample: Sample,
    prepared: Prepared,
    constraint: str,
    seed: int,
    check_cancelled: Callable[..., None],
) -> Proposal:
    fit, names = candidate.fit, {code: name for name, code in CODE_BY_NAME.items()}
    estimator = TrimmedGaussianMixture(
        fit.k,
        covariance_type=names.get(candidate.structure, candidate.structure),
        cell_alpha=_round_up_fraction(2 * sample.wrong_fraction),
        random_state=seed,
        **_choose_bounds(candidate, constraint),
    )
    max_alpha = _round_up_fraction(sample.isolated_fraction + _MAX_EXTRA_ALPHA)
    contamination = margin = 0.0
    if prepared.schema.has_type(CONTINUOUS, ZERO_INFLATED).any():
        data = prepared.to_data()
        data = data.take(sample_rows(data.n, _MAX_REWEIGHTED_ROWS))
        start = clone(estimator).set_params(alpha=max_alpha, init=fit.parameters).evaluate(data)
        contamination = _estimate_contamination(start, data, check_cancelled)
        if contamination > max_alpha:  # then `reweight` starts from a fit under `max_alpha`
            start = clone(estimator).set_params(alpha=max_alpha).preview(data, start)
            contamination = _estimate_contamination(start, data, check_cancelled)
        if data.n < len(prepared.rows):  # the other rows may hold more outliers than the sample
            margin = 2 * math.sqrt(contamination / data.n)
    estimator.set_params(alpha=min(_round_up_fraction(contamination + margin), max_alpha))
    columns = find_separating_columns(prepared, sample.data.values, fit.nearest) * (fit.k > 1)
    sentences = (
        describe_groups(fit.k, candidate.structure * (sample.data.numeric_count > 1), columns),
        describe_transforms(prepared),
        describe_trimming(
            estimator.alpha, estimator.cell_alpha, round(contamination, 6), sample.isolated_fraction
        ),
    )
    description = " ".join(filter(None, sentences))
    return Proposal(prepared, estimator, fit.parameters, contamination, columns, description)


def _estimate_contamination(fit: Fit, data: Data, check_cancelled: Callable[..., None]) -> float:
    result = reweight_fit(fit, data, DEFAULT_LEVEL, check_cancelled)
    return estimate_contamination(result.trimmed_fraction, DEFAULT_LEVEL)


def _choose_bounds(candidate: Candidate, constraint: str) -> dict[str, Any]:
    """Round values of `c` and `c_shape` that the fit's covariances satisfy."""
    covariances = candidate.fit.parameters["covariances"]
    if candidate.structure.endswith("I"):  # a decomposition takes seconds at 2,000 columns
        eigenvalues = np.sort(covariances.diagonal(axis1=1, axis2=2))
    else:
        eigenvalues = np.linalg.eigvalsh(covariances)
    if not eigenvalues.size:
        return {"constraint": constraint}
    if constraint == "eigen":
        return {"c": _round_up_ratio(float(eigenvalues.max() / eigenvalues.min()))}
    return {
        "constraint": constraint,
        "c": _round_up_ratio(math.exp(min(np.ptp(np.log(eigenvalues).sum(axis=1)), 700))),
        "c_shape": _round_up_ratio((eigenvalues[:, -1] / eigenvalues[:, 0]).max()),
    }


def _round_up_fraction(fraction: float) -> float:
    return min(round(math.ceil(round(fraction / _ALPHA_STEP, 6)) * _ALPHA_STEP, 3), 0.5)


def _round_up_ratio(ratio: float) -> float:
    power = 10.0 ** math.floor(math.log10(ratio))
    return next(
        power * mantissa for mantissa in _ROUND_MANTISSAS if power * mantissa >= ratio * (1 - 1e-6)
    )
