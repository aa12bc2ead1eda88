"""Trimmed k-means: k balls of one radius, under any penalty."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._native.abi import Struct
from ..._native.em import Steps
from ..._native.simd import WIDTH
from ..._native.workspace import WorkspaceSizes
from ..._utils.typing import Array
from ...data import Standardizer
from ..family import Family, IterationCost, Parameters
from ..layout import ParameterLayout
from ..regions import PROJECTION_CAPTION, Region, trace_ellipses
from . import irls, k_center, squared
from .penalties import Penalty


@dataclass(frozen=True)
class KMeans(Family):
    """A row's score is minus its distance to the nearest centre."""

    penalty: Penalty

    higher_is_better = False
    has_density = False
    is_spherical = True
    posterior_note = (
        "Trimmed k-means has no density: these are the posteriors of equal, spherical normal "
        "clusters at its centres."
    )

    @property
    def objective_name(self) -> str:  # type: ignore[override]
        return self.penalty.objective_name

    @property
    def has_soft_assignment(self) -> bool:
        return self.penalty.uses_irls

    @property
    def is_determined_by_partition(self) -> bool:
        return self.penalty.is_convex and self.penalty.is_additive

    @property
    def has_additive_objective(self) -> bool:
        return self.penalty.is_additive

    @property
    def search_budget_factor(self) -> float:
        """A maximum depends on few rows, and so has many more local optima than a sum."""
        return 1.0 if self.penalty.is_additive else 2.0

    @property
    def steps(self) -> Steps:
        return self.penalty.steps

    def make_hyperparameters(self, standardizer: Standardizer) -> Struct:
        return self.penalty.make_hyperparameters(standardizer.unit)

    def get_layout(self, p: int) -> ParameterLayout:
        return ParameterLayout(p)

    def get_workspace_sizes(self, k: int, p: int) -> WorkspaceSizes:
        if self.penalty.uses_irls:
            return WorkspaceSizes(
                parameter_width=1 + p,
                factor_width=1 + p,
                statistics_width=irls.SCALAR_STATISTICS_COUNT + p,
                scratch_size=max(irls.SCRATCH_SIZE, p * WIDTH),
                latent_count=irls.LATENT_COUNT,
            )
        ball_size = 0 if self.penalty.is_additive else k_center.get_scratch_size(p)
        return WorkspaceSizes(1 + p, 1 + p, 1 + p, max(squared.SCRATCH_SIZE, ball_size))

    def estimate_iteration_cost(self, k: int, p: int) -> IterationCost:
        return IterationCost(per_row=1.5 + k * (0.15 + 0.1 * p), fixed=300 + 10 * k * p)

    def raise_callback_error(self) -> None:
        self.penalty.raise_callback_error()

    def pack(self, parameters: Mapping[str, Array], standardizer: Standardizer) -> Array:
        return self.get_layout(standardizer.p).pack(
            weight=parameters["weights"], location=standardizer.transform(parameters["centres"])
        )

    def unpack(self, params: Array, standardizer: Standardizer) -> Parameters:
        centres = standardizer.inverse_transform(params[:, 1:])
        return {"weights": params[:, 0].copy(), "centres": centres}

    def from_moments(self, weights: Array, means: Array, covariances: Array) -> Parameters:
        return {"weights": weights, "centres": means}

    def compute_moments(self, parameters: Parameters, variance: float) -> tuple[Array, Array]:
        k, p = parameters["centres"].shape
        return parameters["centres"], np.tile(variance * np.eye(p), (k, 1, 1))

    def estimate_variance(self, scores: Array, kept: Array, standardizer: Standardizer) -> float:
        mean_square = -np.einsum("i,i", scores, kept) / kept.sum()
        return float(max(mean_square, 1e-26) * standardizer.unit**2 / standardizer.column_count)

    def get_log_density_map(
        self, standardizer: Standardizer, variance: float
    ) -> tuple[float, Array]:
        offsets = np.full(standardizer.p, -np.log(2 * np.pi * variance) / 2)
        return standardizer.unit**2 / (2 * variance), offsets

    def to_row_scores(self, scores: Any, standardizer: Standardizer) -> Any:
        return np.sqrt(-scores) * -standardizer.unit

    def to_objective(
        self, objective: float, kept_weight: float, standardizer: Standardizer
    ) -> float:
        return self.penalty.to_objective(objective, kept_weight, standardizer.unit)

    def compute_region(self, parameters: Parameters, threshold: float, basis: Array) -> Region:
        radii_sq = np.where(parameters["weights"] > 0, threshold**2, -1)
        shapes = np.tile(basis.T @ basis, (len(radii_sq), 1, 1))
        outlines = trace_ellipses(parameters["centres"] @ basis, shapes, radii_sq)
        return Region(outlines, PROJECTION_CAPTION if len(basis) > 2 else None)
