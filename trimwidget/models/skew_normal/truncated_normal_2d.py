"""The integral and the moments of a truncated normal for q = 2 (see `hyperparameters`)."""

from ..._native.abi import Doubles
from ..._native.jit import kernel
from ..._native.simd import WIDTH, clip, load, store
from .normal_integrals import MAX_MEAN, integrate_bivariate
from .truncated_normal_1d import prepare_table

__all__ = ["integrate", "prepare_table"]

TABLE_SIZE = 4
SCRATCH_SIZE = 0
NANOSECONDS_PER_ROW = 10.0


@kernel
def integrate(
    limits: Doubles, table: Doubles, log_probability: Doubles, moments: Doubles, scratch: Doubles
) -> None:
    """The moments are clipped because rounding can take those of a distant row out of range."""
    a, b, r = load(limits, 0), load(limits, WIDTH), table[1]
    log_cdf, slope_a, slope_b, corner = integrate_bivariate(a, b, r)
    shift_a, shift_b = slope_a + r * slope_b, slope_b + r * slope_a
    edge_a, edge_b = a * slope_a, b * slope_b
    variance_a = 1.0 - edge_a - r * r * edge_b + r * corner - shift_a * shift_a
    variance_b = 1.0 - edge_b - r * r * edge_a + r * corner - shift_b * shift_b
    covariance = r * (1.0 - edge_a - edge_b) + corner - shift_a * shift_b
    store(log_probability, 0, log_cdf)
    store(moments, 0, clip(a + shift_a, 0.0, MAX_MEAN))
    store(moments, WIDTH, clip(b + shift_b, 0.0, MAX_MEAN))
    store(moments, 2 * WIDTH, clip(variance_a, 0.0, 1.0))
    store(moments, 3 * WIDTH, clip(covariance, -1.0, 1.0))
    store(moments, 4 * WIDTH, clip(variance_b, 0.0, 1.0))
