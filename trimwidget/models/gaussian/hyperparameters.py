"""The hyperparameters of the Gaussian kernels."""

from collections.abc import Callable

from ..._native.abi import Doubles, Struct
from ..._native.workspace import Workspace
from ..covariance.orientations import ScatterEstimator
from ..missing.kernels import Completion


class CellTrimming(Struct):
    max_fraction: float  # of the weight of a column's observed cells
    max_cells_per_row: int
    trimmed_scores: Doubles  # (p,): the log density that replaces a trimmed cell's
    # (factors, p, columns, trimmed_scores, out, scratch): for one cluster and one tile, write the
    # vectors log π φ of the observed cells, the largest gain from trimming one more, and that
    # cell's column.
    find_worst_cell: Callable[[Doubles, int, Doubles, Doubles, Doubles, Doubles], None]


class GaussianHyperparameters(Struct):
    is_mixture: bool
    has_equal_weights: bool
    scatter_estimator: ScatterEstimator
    constrain: Callable[[ScatterEstimator, Workspace, Doubles, Doubles, Doubles, int], bool]
    completion: Completion  # null unless cells are missing or trimmed
    cell_trimming: CellTrimming  # null unless cells are trimmed
