"""The integral and the moments of a truncated normal for q = 1 (see `hyperparameters`)."""

from ..._native.abi import Doubles
from ..._native.jit import kernel
from ..._native.simd import WIDTH, load, store
from .normal_integrals import integrate_univariate

TABLE_SIZE = 1
SCRATCH_SIZE = 0
NANOSECONDS_PER_ROW = 2.0


@kernel
def prepare_table(table: Doubles) -> None:
    """The correlations suffice."""


@kernel
def integrate(
    limits: Doubles, table: Doubles, log_probability: Doubles, moments: Doubles, scratch: Doubles
) -> None:
    log_cdf, mean, variance = integrate_univariate(load(limits, 0))
    store(log_probability, 0, log_cdf)
    store(moments, 0, mean)
    store(moments, WIDTH, variance)
