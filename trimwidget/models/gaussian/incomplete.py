"""The EM steps of Gaussian clusters with full covariances, for rows with missing or trimmed cells.

A cluster's factors are those of `full`, then those of `conditioning`, and then each column's
conditional log density at its conditional mean.
"""

import math

from ..._native.abi import Doubles, Opaque
from ..._native.jit import inline, kernel
from ..._native.linalg import copy
from ..._native.simd import WIDTH, gather, load, log, maximum, splat, store, where
from ..._native.workspace import Workspace
from ..missing.conditioning import (
    condition_tile,
    find_missing_slots,
    get_conditional_width,
    get_conditioning_scratch_size,
    load_element,
    multiply_transposed_in_lanes,
    precompute_conditional,
)
from ..missing.kernels import (
    accumulate_incomplete_rows,
    get_tile_scratch_size,
    score_incomplete_rows,
)
from .full import LOG_2_PI, compute_log_density, factorize_cluster
from .hyperparameters import GaussianHyperparameters


def get_factor_width(p: int) -> int:
    return 1 + 2 * p + p * p + get_conditional_width.py_func(p)


def get_scratch_size(p: int) -> int:
    return get_tile_scratch_size(p) + get_conditioning_scratch_size.py_func(p) + (3 * p + 8) * WIDTH


@inline
def get_conditional(factors: Doubles, p: int) -> Doubles:
    return factors + (1 + p + p * p)


@kernel
def factorize_for_conditioning(cluster: Doubles, p: int, factors: Doubles) -> None:
    factorize_cluster(cluster, p, factors)
    if cluster[0] > 0.0:
        conditional = get_conditional(factors, p)
        precompute_conditional(cluster + 1, factors + (1 + p), p, conditional)
        log_peaks = conditional + get_conditional_width(p)
        for a in range(p):
            log_peaks[a] = 0.5 * (math.log(conditional[p + a * (p + 2)]) - LOG_2_PI)


@kernel
def precompute_factors(
    hyperparameters: GaussianHyperparameters, workspace: Workspace, params: Doubles
) -> None:
    for j in range(workspace.k):
        factors = workspace.factors + j * workspace.factor_width
        factorize_for_conditioning(params + j * workspace.parameter_width, workspace.p, factors)


@kernel
def score_tile(
    hyperparameters: Opaque,
    factors: Doubles,
    p: int,
    columns: Doubles,
    slots: Doubles,
    slot_count: int,
    log_density: Doubles,
    scratch: Doubles,
) -> None:
    """See `Completion`."""
    store(log_density, 0, splat(0.0))
    if slot_count:
        condition_tile(
            get_conditional(factors, p), p, columns, WIDTH, slots, slot_count, log_density, scratch
        )
    store(log_density, 0, load(log_density, 0) + compute_log_density(columns, p, factors))


@kernel
def complete_tile(
    hyperparameters: Opaque,
    factors: Doubles,
    p: int,
    columns: Doubles,
    stride: int,
    slots: Doubles,
    slot_count: int,
    covariance: Doubles,
) -> None:
    """See `Completion`."""
    conditional, unused = get_conditional(factors, p), covariance + get_conditioning_scratch_size(p)
    condition_tile(conditional, p, columns, stride, slots, slot_count, unused, covariance)
    multiply_transposed_in_lanes(covariance, slot_count)


@kernel
def e_step(
    hyperparameters: GaussianHyperparameters, workspace: Workspace, first: int, last: int
) -> None:
    score_incomplete_rows(hyperparameters.completion, hyperparameters, workspace, first, last)


@kernel
def accumulate_statistics(
    hyperparameters: GaussianHyperparameters,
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


@kernel
def find_worst_cell(
    factors: Doubles,
    p: int,
    columns: Doubles,
    trimmed_scores: Doubles,
    out: Doubles,
    scratch: Doubles,
) -> None:
    """See `CellTrimming`.

    Given the other observed cells, cell a has the precision h = Λ_aa − Λ_am Λ_mm⁻¹ Λ_ma and the
    residual g_a/h, where g = Λ(x − μ) for the completed row.
    """
    mean = get_conditional(factors, p)
    precision, log_peaks = mean + p, mean + get_conditional_width(p)
    slots, residuals = scratch, scratch + (p + 1) * WIDTH
    couplings, inverse_root = residuals + p * WIDTH, residuals + 2 * p * WIDTH
    slot_count = find_missing_slots(columns, WIDTH, p, p, slots)
    copy(columns, residuals, p * WIDTH)
    store(out, 0, splat(0.0))
    if slot_count:
        condition_tile(mean, p, residuals, WIDTH, slots, slot_count, out, inverse_root)
    store(out, 0, load(out, 0) + compute_log_density(residuals, p, factors))
    for a in range(p):
        store(residuals, a * WIDTH, load(residuals, a * WIDTH) - mean[a])
    largest, worst, worst_ratio = splat(-math.inf), splat(0.0), splat(1.0)
    for a in range(p):
        row, gradient = precision + a * (p + 1), splat(0.0)
        for b in range(p):
            gradient += row[b] * load(residuals, b * WIDTH)
        curvature = splat(row[a])
        for s in range(slot_count):
            store(couplings, s * WIDTH, gather(row, load(slots, s * WIDTH)))
            whitened = splat(0.0)
            for t in range(s + 1):
                whitened += load_element(inverse_root, slot_count, s, t) * load(
                    couplings, t * WIDTH
                )
            curvature -= whitened * whitened
        ratio = row[a] / maximum(curvature, 1e-12 * row[a])
        # The term log(ratio)/2 is costly, so it is added for the worst cell only.
        gain = gradient * gradient * ratio * (0.5 / row[a]) + (trimmed_scores[a] - log_peaks[a])
        cell = load(columns, a * WIDTH)
        is_worse = (gain > largest) & (cell == cell)
        largest, worst = where(is_worse, gain, largest), where(is_worse, a, worst)
        worst_ratio = where(is_worse, ratio, worst_ratio)
    store(out, WIDTH, largest + 0.5 * log(worst_ratio) if slot_count else largest)
    store(out, 2 * WIDTH, worst)
