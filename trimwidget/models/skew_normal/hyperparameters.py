"""The hyperparameters of the skew-normal kernels."""

import math
from collections.abc import Callable

from ..._native.abi import Doubles, Struct
from ..gaussian.hyperparameters import GaussianHyperparameters
from ..missing.kernels import Completion

HALF_NORMAL_MEAN = math.sqrt(2 / math.pi)
HALF_NORMAL_VARIANCE = 1 - 2 / math.pi


class SkewNormalHyperparameters(Struct):
    gaussian: GaussianHyperparameters  # its constraint applies to Σ
    q: int
    is_diagonal: bool
    completion: Completion  # null unless cells are missing
    table_size: int
    # (table): append to the q × q correlations whatever `integrate` needs of them.
    prepare_table: Callable[[Doubles], None]
    # (limits, table, log_probability, moments, scratch), for one tile. Writes log P(Z < limits),
    # and the q means and the lower triangle of the covariance of limits − Z given that event. On
    # entry, `log_probability` holds a value below which the results need not be accurate.
    integrate: Callable[[Doubles, Doubles, Doubles, Doubles, Doubles], None]
