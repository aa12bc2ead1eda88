"""Proposals: the best candidates as estimators with settings, and their descriptions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import clone

from ...diagnostics.partitions import compute_adjusted_rand_index, compute_contingency_matrix
from ...estimators import TrimmedGaussianMixture, TrimmedSkewNormalMixture
from ...estimators.restoration import make_fitted_model
from ...fit import Fit
from ...models.covariance.structure import CODE_BY_NAME
from ...tables import Prepared
from .mixtures import SKEW_NORMAL, Mixture
from .pilot import Pilot

MAX_PROPOSALS = 3
# Partitions with a higher adjusted Rand index are the same proposal.
_MAX_AGREEMENT = 0.9
# A difference of the criterion below the first, or below the second per row, is a close call.
_CLOSE_DIFFERENCE, _CLOSE_DIFFERENCE_PER_ROW = 6.0, 0.05
_ALPHA_STEP = 0.005
_ROUND_MANTISSAS = (1, 1.5, 2, 3, 5, 7, 10)
_SHAPES_BY_MODEL = {
    "EEE": "of the same size and shape",
    "VEE": "of the same shape",
    "VVV": "each of its own shape",
    "EEI": "of the same size and shape, with uncorrelated columns",
    "VVI": "with uncorrelated columns",
}


@dataclass(frozen=True, eq=False)
class Proposal:
    prepared: Prepared  # the table under the proposal's scaling
    estimator: Any  # unfitted, with the settings
    parameters: dict[str, Any]  # of the scored mixture
    criterion: float
    contamination: float
    description: str

    @cached_property
    def fit(self) -> Fit:
        """The scored mixture, converged on all rows of `prepared.to_data()`."""
        return clone(self.estimator).set_params(init=self.parameters).solve(self.prepared.to_data())

    def to_model(self) -> Any:
        """The fitted estimator, which takes rows in the original units."""
        estimator = clone(self.estimator).set_params(init=self.parameters)
        data, parameters = self.prepared.to_data(), self.prepared.estimator_parameters
        return make_fitted_model(estimator, self.fit, data, parameters)


@dataclass(frozen=True, eq=False)
class Suggestion:
    proposals: list[Proposal]  # the best, and up to two that differ from it and from each other
    best_by_k: list[Proposal]  # best first
    is_close_call: bool

    @property
    def has_groups(self) -> bool:
        return self.proposals[0].estimator.n_clusters > 1

    @property
    def verdict(self) -> str:
        counts = [proposal.estimator.n_clusters for proposal in self.proposals]
        verdict = (
            f"The table shows {counts[0]} groups."
            if self.has_groups
            else "The table shows no groups."
        )
        return (
            f"{verdict} It is a close call: {counts[1]} fit almost as well."
            if self.is_close_call
            else verdict
        )


def make_suggestion(
    mixtures: Sequence[Mixture], pilot: Pilot, prepared: Prepared, constraint: str, seed: int
) -> Suggestion:
    """From candidates in the order of their criterion."""
    best_by_k: dict[int, Mixture] = {}
    for mixture in mixtures:
        best_by_k.setdefault(mixture.k, mixture)
    distinct: list[Mixture] = []
    for mixture in best_by_k.values():
        tables = (compute_contingency_matrix(mixture.labels, other.labels) for other in distinct)
        if len(distinct) < MAX_PROPOSALS and all(
            compute_adjusted_rand_index(table) <= _MAX_AGREEMENT for table in tables
        ):
            distinct.append(mixture)
    proposals = {
        k: _make_proposal(mixture, pilot, prepared, constraint, seed)
        for k, mixture in best_by_k.items()
    }
    margin = max(_CLOSE_DIFFERENCE, _CLOSE_DIFFERENCE_PER_ROW * len(pilot.completed))
    return Suggestion(
        proposals=[proposals[mixture.k] for mixture in distinct],
        best_by_k=list(proposals.values()),
        is_close_call=len(distinct) > 1 and distinct[1].criterion - distinct[0].criterion < margin,
    )


def _make_proposal(
    mixture: Mixture, pilot: Pilot, prepared: Prepared, constraint: str, seed: int
) -> Proposal:
    n, contamination = len(pilot.completed), mixture.contamination
    alpha = contamination
    if n < len(prepared.rows):  # the other rows may hold more outliers than the sample
        alpha += 2 * math.sqrt((contamination + 1 / n) / n)
    settings: dict[str, Any] = {"random_state": seed}
    if mixture.model == SKEW_NORMAL:
        estimator_class: Any = TrimmedSkewNormalMixture
        eigenvalues = np.linalg.eigvalsh(mixture.parameters["scales"])
        alpha += pilot.is_wrong.any(axis=1).mean()  # it cannot trim cells
    else:
        estimator_class = TrimmedGaussianMixture
        eigenvalues = np.linalg.eigvalsh(mixture.parameters["covariances"])
        names = {code: name for name, code in CODE_BY_NAME.items()}
        settings["covariance_type"] = names.get(mixture.model, mixture.model)
        settings["cell_alpha"] = _round_up_fraction(2 * pilot.is_wrong.mean(axis=0).max())
        settings["constraint"] = constraint
    settings["c"] = _round_up_ratio(float(eigenvalues.max() / eigenvalues.min()))
    if settings.get("constraint") == "determinant":
        settings["c"] = _round_up_ratio(math.exp(np.ptp(np.log(eigenvalues).sum(axis=1))))
        settings["c_shape"] = _round_up_ratio((eigenvalues[:, -1] / eigenvalues[:, 0]).max())
    estimator = estimator_class(mixture.k, alpha=_round_up_fraction(alpha), **settings)
    return Proposal(
        prepared=prepared.rescale(mixture.scaling),
        estimator=estimator,
        parameters=mixture.parameters,
        criterion=mixture.criterion,
        contamination=contamination,
        description=_describe(
            mixture, estimator.alpha, bool(settings.get("cell_alpha")), prepared.names
        ),
    )


def _round_up_fraction(fraction: float) -> float:
    return min(round(math.ceil(round(fraction / _ALPHA_STEP, 6)) * _ALPHA_STEP, 3), 0.5)


def _round_up_ratio(ratio: float) -> float:
    power = 10.0 ** math.floor(math.log10(ratio))
    return next(
        power * mantissa for mantissa in _ROUND_MANTISSAS if power * mantissa >= ratio * (1 - 1e-6)
    )


def _describe(mixture: Mixture, alpha: float, trims_cells: bool, names: Sequence[str]) -> str:
    if mixture.k == 1:
        text = "One skewed group" if mixture.family.has_skewness else "One group"
    else:
        text = f"{mixture.k} groups {_SHAPES_BY_MODEL[mixture.model]}"
    formulas = mixture.scaling.format_transforms(names)
    transformed = [formulas[j] for j in np.flatnonzero(~mixture.scaling.is_linear).tolist()]
    kind = "an asinh or log" if mixture.scaling.is_asinh.any() else "a log"
    if len(transformed) > 2:
        count = "" if len(transformed) == len(names) else f"with {len(transformed)} columns "
        text += f", {count}on {kind} scale"
    elif transformed:
        text += f", in {' and '.join(transformed)}"
    trimmed = [f"{100 * alpha:g}% of the rows"] * (alpha > 0) + ["suspect cells"] * trims_cells
    return f"{text}; {' and '.join(trimmed)} are trimmed." if trimmed else f"{text}."
