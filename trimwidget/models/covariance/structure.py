"""The 14 covariance structures of Celeux and Govaert (1995): Σ_j = volume · D · shape · D'."""

from dataclasses import dataclass
from typing import Any

from . import eigenvalues, orientations
from .constraint import Constraint

# Beyond this ratio of eigenvalues, a matrix is singular in double precision.
_MAX_EIGENVALUE_RATIO = 1e14
# The bound on a cluster's eigenvalue ratio under the determinant constraint without `c_shape`.
_DEFAULT_SHAPE_RATIO = 1e10
# In standardized units. It only binds when the kept rows have no more than k distinct values.
_MIN_VARIANCE = 1e-26

CODES = (
    *("EII", "VII", "EEI", "VEI", "EVI", "VVI"),
    *("EEE", "VEE", "EVE", "VVE", "EEV", "VEV", "EVV", "VVV"),
)
CODE_BY_NAME = {"full": "VVV", "tied": "EEE", "diag": "VVI", "spherical": "VII"}
COVARIANCE_TYPES = (*CODE_BY_NAME, *CODES)


@dataclass(frozen=True)
class CovarianceStructure:
    """A structure and its constraint.

    `code` is mclust's: the volume, shape and orientation are each Equal, Variable or the Identity.
    """

    code: str = "VVV"
    c: float = 12.0
    bounds_determinants: bool = False
    c_shape: float | None = None

    @property
    def has_equal_volumes(self) -> bool:
        return self.code[0] == "E"

    @property
    def is_diagonal(self) -> bool:
        return self.code[2] == "I"

    @property
    def is_tied(self) -> bool:
        return self.code == "EEE"

    @property
    def has_constraint(self) -> bool:
        """Whether the structure leaves anything for c to bound."""
        return not (self.has_equal_volumes and (self.bounds_determinants or self.code == "EII"))

    @property
    def has_iterative_m_step(self) -> bool:
        """Whether an M-step only improves the common orientation, from the previous one."""
        return self.code[2] == "E" and not self.is_tied

    @property
    def is_scale_equivariant(self) -> bool:
        is_equivariant = self.code[1:] in ("EI", "VI", "EE", "VV")
        return is_equivariant and self.bounds_determinants and self.c_shape is None

    def count_parameters(self, k: int, p: int) -> float:
        """A parameter that is bounded by a ratio counts in part (Cerioli et al. 2018)."""
        volumes, shapes, rotations = ({"I": 0, "E": 1, "V": k}[letter] for letter in self.code)
        if self.bounds_determinants:
            bounded = (volumes - 1) * (1 - self.c ** (-1 / p))
            bounded += shapes * (p - 1) * (1 - 1 / (self.c_shape or float("inf")))
        else:
            bounded = (volumes - 1 + shapes * (p - 1)) * (1 - 1 / self.c)
        return 1 + bounded + rotations * p * (p - 1) / 2

    def make_estimator(self, p: int, min_variance: float = 0.0) -> orientations.ScatterEstimator:
        max_volume_ratio = max_shape_ratio = self.c
        if self.bounds_determinants:
            max_volume_ratio = self.c ** (1 / p)
            max_shape_ratio = self.c_shape or _DEFAULT_SHAPE_RATIO
        if self.has_equal_volumes:
            max_volume_ratio = 1.0
        constraint = Constraint(
            bounds_determinants=self.bounds_determinants,
            has_equal_volumes=self.has_equal_volumes,
            has_equal_shapes=self.code[1] != "V",
            max_volume_ratio=min(max_volume_ratio, _MAX_EIGENVALUE_RATIO),
            max_shape_ratio=min(max_shape_ratio, _MAX_EIGENVALUE_RATIO),
            min_variance=max(min_variance, _MIN_VARIANCE),
        )
        return orientations.ScatterEstimator(
            constraint=constraint, fit_eigenvalues=self._fit_eigenvalues
        )

    @property
    def _fit_eigenvalues(self) -> Any:
        """The kernel for the volumes and shapes."""
        if self.code[1] == "I":
            return eigenvalues.fit_spheres
        if self.code[1] == "E":
            return eigenvalues.fit_equal_shapes
        if self.bounds_determinants:
            return eigenvalues.fit_shapes_then_volumes
        return eigenvalues.fit_equal_volumes if self.has_equal_volumes else eigenvalues.fit_jointly

    @property
    def constrain(self) -> Any:
        """The kernel for the whole constrained M-step."""
        if self.is_diagonal:
            return orientations.constrain_diagonals
        if self.code[2] == "V":
            return orientations.constrain_free_axes
        if self.code[1] == "E":
            return orientations.constrain_proportional
        return orientations.constrain_common_axes
