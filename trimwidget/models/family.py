"""The protocol through which the search, the diagnostics and the views use a model."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from copy import replace
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np

from .._native.abi import Struct
from .._native.em import Steps
from .._native.workspace import Workspace, WorkspaceSizes
from .._utils.typing import Array
from ..data import Data, Standardizer, TiledData
from .layout import ParameterLayout
from .regions import Region

type Parameters = dict[str, Array]


class IterationCost(NamedTuple):
    """Estimated nanoseconds of one EM iteration. They size batches and budgets."""

    per_row: float
    fixed: float


@dataclass(frozen=True)
class Family(ABC):
    """A model with its hyperparameters, other than k and alpha.

    `params` is the kernels' form of the parameters: a `ParameterLayout` in standardized units.
    `parameters` is the users' form: named arrays in the data's units. Scores and objectives are in
    the kernels' units unless a method says otherwise.
    """

    has_missing_cells: bool = field(default=False, kw_only=True)  # selects the kernels

    objective_name = "log-likelihood"
    higher_is_better = True
    posterior_note: ClassVar[str | None] = None

    def adapt_to(self, data: Data) -> Family:
        """The model for these rows."""
        return replace(self, has_missing_cells=data.has_missing_numbers)

    @property
    def continuous(self) -> Any:
        """The model of the numbers alone, as if every column were continuous."""
        return self

    # Capabilities.

    @property
    def has_density(self) -> bool:
        """Whether the objective is a log-likelihood, and the weights are parameters."""
        return True

    @property
    def has_constraint(self) -> bool:
        """Whether c affects the fit."""
        return self.has_density

    @property
    def has_skewness(self) -> bool:
        return False

    @property
    def trims_cells(self) -> bool:
        return False

    @property
    def is_spherical(self) -> bool:
        """Whether the kept region consists of balls of one radius."""
        return False

    @property
    def is_mixture(self) -> bool:
        """Whether a row's score is a mixture density."""
        return False

    @property
    def has_soft_assignment(self) -> bool:
        """Whether rows enter the M-step with weights that vary continuously."""
        return self.is_mixture

    @property
    def converges_linearly(self) -> bool:
        """Whether EM only approaches its limit, and so needs a tolerance and gains from SQUAREM."""
        return self.has_soft_assignment or self.has_missing_cells or self.trims_cells

    @property
    def has_free_weights(self) -> bool:
        """Whether a cluster can be empty at no cost, so that a larger k never fits worse."""
        return True

    @property
    def is_scale_equivariant(self) -> bool:
        """Whether rescaling one column leaves the partition unchanged."""
        return False

    @property
    def is_determined_by_partition(self) -> bool:
        """Whether a partition has one best fit, so that well-separated clusters end the search."""
        return False

    @property
    def has_additive_objective(self) -> bool:
        """Whether the objectives of ranges of rows add up. Otherwise their minimum counts."""
        return True

    @property
    def search_budget_factor(self) -> float:
        return 1.0

    # Kernels.

    @property
    @abstractmethod
    def steps(self) -> Steps: ...

    @abstractmethod
    def make_hyperparameters(self, standardizer: Standardizer) -> Struct:
        """The first argument of the `steps`."""

    @abstractmethod
    def get_layout(self, p: int) -> ParameterLayout: ...

    @abstractmethod
    def get_workspace_sizes(self, k: int, p: int) -> WorkspaceSizes: ...

    @abstractmethod
    def estimate_iteration_cost(self, k: int, p: int) -> IterationCost: ...

    def raise_callback_error(self) -> None:  # noqa: B027
        """Raise the exception, if any, that a user's function raised while a kernel ran."""

    # Parameters.

    @abstractmethod
    def pack(self, parameters: Mapping[str, Array], standardizer: Standardizer) -> Array: ...

    @abstractmethod
    def unpack(self, params: Array, standardizer: Standardizer) -> Parameters: ...

    @abstractmethod
    def compute_moments(self, parameters: Parameters, variance: float) -> tuple[Array, Array]:
        """Means and covariances. `variance` is the result of `estimate_variance`."""

    def get_trimmed_cell_scores(self) -> Array:
        """If `trims_cells`: the (p,) log densities of trimmed cells, in the data's units."""
        raise NotImplementedError

    def compute_code_offsets(self, parameters: Parameters) -> Array:
        """Each coded column's mean score, which stands in for a missing cell in trimming."""
        return np.empty(0)

    def count_parameters(self, k: int, p: int) -> float | None:
        return None

    def describe_problems(self, params: Array, standardizer: Standardizer) -> list[str]:
        """Warnings about fitted parameters."""
        return []

    # Initialization.

    @abstractmethod
    def from_moments(self, weights: Array, means: Array, covariances: Array) -> Parameters:
        """Initial parameters from another model's fit."""

    def complete_start(self, params: Array, data: TiledData) -> Array:
        """Initialize the fields that `from_moments` could not."""
        return params

    def randomize_proposals(  # noqa: B027
        self, candidates: Array, kinds: Array, rng: np.random.Generator, data: TiledData
    ) -> None:
        """Randomize the model's own fields in a batch of proposals (see `proposal_kinds`)."""

    # Results.

    def estimate_variance(self, scores: Array, kept: Array, standardizer: Standardizer) -> float:
        """For a model without a density: the variance of the normal clusters that stand in."""
        return 0.0

    def get_log_density_map(
        self, standardizer: Standardizer, variance: float
    ) -> tuple[float, Array]:
        """The scale and the observed columns' offsets that map a score to a log density."""
        return 1.0, -np.log(standardizer.scale)

    def to_row_scores(self, scores: Any, standardizer: Standardizer) -> Any:
        """The kernels' scores in the data's units."""
        return scores - standardizer.log_volume

    def to_objective(
        self, objective: float, kept_weight: float, standardizer: Standardizer
    ) -> float:
        """The kernels' objective in the data's units."""
        return objective - kept_weight * standardizer.log_volume

    def impute_from_cluster(
        self, standardizer: Standardizer, workspace: Workspace, params: Array, j: int
    ) -> Array:
        """The tiles after an E-step, with missing cells replaced by their means in cluster j.

        By default the columns are independent within a cluster.
        """
        location = params[j, 1 : 1 + workspace.p, None]
        return np.where(np.isnan(workspace.tiles), location, workspace.tiles)

    @abstractmethod
    def compute_region(self, parameters: Parameters, threshold: float, basis: Array) -> Region:
        """The region whose row scores reach `threshold`, in the coordinates `values @ basis`."""

    def sample_cluster(
        self, parameters: Parameters, j: int, count: int, rng: np.random.Generator
    ) -> Array:
        """(count, p) rows from cluster j."""
        raise ValueError("This model has no density to sample from.")
