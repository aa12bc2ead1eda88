"""The EM steps of the skew-normal mixture for rows with missing cells.

Before truncation, a row and its latent vector are jointly normal, so the latent vector is treated
as q more missing cells of a Gaussian cluster with p + q columns, whose factors a cluster has here.
Truncation then changes the moments of the latent vector, and those of the missing cells linearly.
"""

import math

from ..._native.abi import Doubles
from ..._native.jit import inline, kernel
from ..._native.linalg import dot, fill
from ..._native.simd import (
    WIDTH,
    clip,
    count_trailing_zeros,
    load,
    splat,
    sqrt,
    store,
    to_bitmask,
    where,
)
from ..._native.workspace import Workspace
from ..gaussian.full import compute_log_density
from ..gaussian.incomplete import factorize_for_conditioning, get_conditional
from ..gaussian.incomplete import get_scratch_size as get_gaussian_scratch_size
from ..missing.conditioning import (
    condition_tile,
    get_conditioning_scratch_size,
    invert_cholesky_in_lanes,
    load_element,
    multiply_transposed_in_lanes,
)
from ..missing.kernels import accumulate_incomplete_rows, score_incomplete_rows
from .e_step import count_moments
from .hyperparameters import HALF_NORMAL_MEAN, SkewNormalHyperparameters
from .normal_integrals import MAX_CORRELATION

# Vectors of scratch for q ≤ 3: enough for the limits, moments and matrices, apart from the table.
_SMALL_VECTOR_COUNT = 64


def get_scratch_size(p: int, q: int, integral_size: int) -> int:
    size = p + q
    return (
        get_gaussian_scratch_size(size) + (size * q + _SMALL_VECTOR_COUNT) * WIDTH + integral_size
    )


@kernel
def precompute_factors(
    hyperparameters: SkewNormalHyperparameters, workspace: Workspace, params: Doubles
) -> None:
    p, q, joint = workspace.p, hyperparameters.q, workspace.scratch
    size = p + q
    covariance = joint + (1 + size)
    for j in range(workspace.k):
        cluster = params + j * workspace.parameter_width
        scale, skewness = cluster + (1 + p), cluster + (1 + p + p * p)
        fill(joint, 0.0, 1 + size + size * size)
        joint[0] = cluster[0] * 2.0**q
        for a in range(p):
            joint[1 + a] = cluster[1 + a]
            for i in range(q):
                joint[1 + a] -= HALF_NORMAL_MEAN * skewness[a * q + i]
                covariance[(p + i) * size + a] = skewness[a * q + i]
                covariance[(p + i) * (size + 1)] = 1.0
            for b in range(a + 1):
                outer = dot(skewness + a * q, 1, skewness + b * q, 1, q)
                covariance[a * size + b] = scale[a * p + b] + outer
        factorize_for_conditioning(joint, size, workspace.factors + j * workspace.factor_width)


@kernel
def _integrate_latents(
    hyperparameters: SkewNormalHyperparameters,
    means: Doubles,
    stride: int,
    covariance: Doubles,
    slot_count: int,
    out: Doubles,
) -> None:
    """Write the log probability and then the standardized moments, as `integrate` gives them.

    Lanes with different missing cells have different correlations, and are integrated separately.
    `out` is followed by scratch.
    """
    q, result_size = hyperparameters.q, (1 + count_moments(hyperparameters.q)) * WIDTH
    latent = covariance + (slot_count - q) * (slot_count + 1) * WIDTH
    result, limits = out + result_size, out + 2 * result_size
    correlations = limits + q * WIDTH
    table = correlations + q * q * WIDTH
    for i in range(q):
        deviation = sqrt(load_element(latent, slot_count, i, i))
        store(limits, i * WIDTH, load(means, i * stride) / deviation)
        for m in range(q):
            r = load_element(latent, slot_count, i, m) / sqrt(
                load_element(latent, slot_count, m, m)
            )
            r = clip(r / deviation, -MAX_CORRELATION, MAX_CORRELATION) if i != m else splat(1.0)
            store(correlations, (i * q + m) * WIDTH, r)
    pending = (1 << WIDTH) - 1
    while pending:
        lane, mismatch = count_trailing_zeros(pending), splat(0.0)
        for index in range(q * q):
            table[index] = correlations[index * WIDTH + lane]
            mismatch += where(load(correlations, index * WIDTH) == table[index], 0.0, 1.0)
        hyperparameters.prepare_table(table)
        store(result, 0, where(mismatch == 0.0, -math.inf, math.inf))
        scratch = table + hyperparameters.table_size
        hyperparameters.integrate(limits, table, result, result + WIDTH, scratch)
        for offset in range(0, result_size, WIDTH):
            store(out, offset, where(mismatch == 0.0, load(result, offset), load(out, offset)))
        pending &= ~(to_bitmask(mismatch == 0.0) | 1 << lane)


@inline
def _get_integral_scratch(covariance: Doubles, size: int, q: int) -> Doubles:
    return covariance + (get_conditioning_scratch_size(size) + size * q * WIDTH)


@kernel
def score_tile(
    hyperparameters: SkewNormalHyperparameters,
    factors: Doubles,
    p: int,
    columns: Doubles,
    slots: Doubles,
    slot_count: int,
    log_density: Doubles,
    scratch: Doubles,
) -> None:
    """See `Completion`."""
    size = p + hyperparameters.q
    conditional = get_conditional(factors, size)
    integral = _get_integral_scratch(scratch, size, size - p)
    condition_tile(conditional, size, columns, WIDTH, slots, slot_count, log_density, scratch)
    multiply_transposed_in_lanes(scratch, slot_count)
    _integrate_latents(hyperparameters, columns + p * WIDTH, WIDTH, scratch, slot_count, integral)
    envelope = load(log_density, 0) + compute_log_density(columns, size, factors)
    store(log_density, 0, envelope + load(integral, 0))


@kernel
def complete_tile(
    hyperparameters: SkewNormalHyperparameters,
    factors: Doubles,
    p: int,
    columns: Doubles,
    stride: int,
    slots: Doubles,
    slot_count: int,
    covariance: Doubles,
) -> None:
    """See `Completion`.

    With K the regression of all slots on the latent vector, truncation adds K·δ to their means and
    K·D·K' to their covariance, where δ and D are the changes of the latent mean and covariance.
    """
    q = hyperparameters.q
    size, first_latent = p + q, slot_count - q
    integral, latent_means = _get_integral_scratch(covariance, size, q), columns + p * stride
    slopes = integral + -size * q * WIDTH
    conditional = get_conditional(factors, size)
    condition_tile(conditional, size, columns, stride, slots, slot_count, integral, covariance)
    multiply_transposed_in_lanes(covariance, slot_count)
    _integrate_latents(hyperparameters, latent_means, stride, covariance, slot_count, integral)

    latent, moments = covariance + first_latent * (slot_count + 1) * WIDTH, integral + WIDTH
    precision = moments + count_moments(q) * WIDTH
    covariance_change, mean_change = precision + q * q * WIDTH, precision + 2 * q * q * WIDTH
    for i in range(q):
        deviation = sqrt(load_element(latent, slot_count, i, i))
        store(
            mean_change,
            i * WIDTH,
            deviation * load(moments, i * WIDTH) - load(latent_means, i * stride),
        )
        for m in range(i + 1):
            scale = deviation * sqrt(load_element(latent, slot_count, m, m))
            change = scale * load(moments, (q + i * (i + 1) // 2 + m) * WIDTH)
            change -= load_element(latent, slot_count, i, m)
            store(covariance_change, (i * q + m) * WIDTH, change)
            store(covariance_change, (m * q + i) * WIDTH, change)
            store(precision, (i * q + m) * WIDTH, load_element(latent, slot_count, i, m))
    invert_cholesky_in_lanes(precision, q)
    multiply_transposed_in_lanes(precision, q)
    for s in range(slot_count):
        shift = splat(0.0)
        for i in range(q):
            slope = splat(0.0)
            for m in range(q):
                cross = load_element(covariance, slot_count, s, first_latent + m)
                slope += cross * load_element(precision, q, m, i)
            store(slopes, (s * q + i) * WIDTH, slope)
            shift += slope * load(mean_change, i * WIDTH)
        store(integral, 0, shift)
        for lane in range(WIDTH):
            a = int(slots[s * WIDTH + lane])
            if a < size:
                columns[a * stride + lane] += integral[lane]
    for s in range(slot_count):
        for t in range(s + 1):
            value = load_element(covariance, slot_count, s, t)
            for index in range(q * q):
                outer = load_element(slopes, q, s, index // q) * load_element(
                    slopes, q, t, index % q
                )
                value += outer * load(covariance_change, index * WIDTH)
            store(covariance, (s * slot_count + t) * WIDTH, value)


@kernel
def e_step(
    hyperparameters: SkewNormalHyperparameters, workspace: Workspace, first: int, last: int
) -> None:
    score_incomplete_rows(hyperparameters.completion, hyperparameters, workspace, first, last)


@kernel
def accumulate_statistics(
    hyperparameters: SkewNormalHyperparameters,
    workspace: Workspace,
    row_weights: Doubles,
    params: Doubles,
    first: int,
    last: int,
) -> None:
    completion = hyperparameters.completion
    accumulate_incomplete_rows(
        completion, hyperparameters, workspace, row_weights, params, first, last
    )
