"""The M-step of the skew-normal mixture: regress the rows on the latent vector, then constrain Σ.

The latent vector's scale is estimated too and absorbed into Δ (parameter expansion; Liu, Rubin and
Wu 1998). That is still monotone, converges faster, and makes the units of the latents irrelevant.
"""

import math

from ..._native.abi import Doubles
from ..._native.jit import kernel
from ..._native.linalg import copy, dot, fill, invert
from ..._native.moments import (
    BLOCK_TILES,
    add_cross_products,
    buffer_column,
    select_tiles,
    sum_column,
)
from ..._native.simd import WIDTH
from ..._native.workspace import Workspace
from ..gaussian.full import constrain_update, update_weights
from ..gaussian.full import project_parameters as project_gaussian_parameters
from .e_step import count_moments
from .hyperparameters import HALF_NORMAL_MEAN, SkewNormalHyperparameters


@kernel
def project_parameters(
    hyperparameters: SkewNormalHyperparameters, workspace: Workspace, params: Doubles
) -> None:
    p = workspace.p
    for j in range(workspace.k if hyperparameters.is_diagonal else 0):
        skewness = params + (j * workspace.parameter_width + 1 + p + p * p)
        for index in range(p * p):
            if index % (p + 1):
                skewness[index] = 0.0
    project_gaussian_parameters(hyperparameters.gaussian, workspace, params)


@kernel
def accumulate_statistics(
    hyperparameters: SkewNormalHyperparameters,
    workspace: Workspace,
    row_weights: Doubles,
    params: Doubles,
    first: int,
    last: int,
) -> None:
    """Weight, sums and expected cross products of (row − mean, latent vector)."""
    p, q, block = workspace.p, hyperparameters.q, workspace.scratch
    size, latent_stride = p + q, workspace.latent_count * WIDTH
    fill(workspace.statistics, 0.0, workspace.k * workspace.statistics_width)
    for block_start in range(first, last, BLOCK_TILES):
        for j in range(workspace.k):
            count = select_tiles(workspace, row_weights, j, True, block_start, last, size)
            if not count:
                continue
            mean = params + (j * workspace.parameter_width + 1)
            sums = workspace.statistics + (j * workspace.statistics_width + 1)
            products, moment = sums + size, workspace.latents + j * count_moments(q) * WIDTH
            for a in range(p):
                column = workspace.tiles + a * WIDTH
                sums[a] += buffer_column(column, p * WIDTH, mean[a], block, size, a, count)
            for a in range(p, size):
                sums[a] += buffer_column(moment, latent_stride, 0.0, block, size, a, count)
                moment += WIDTH
            add_cross_products(block, size, count, products)
            for a in range(p, size):
                for b in range(p, a + 1):
                    products[a * size + b] += sum_column(moment, latent_stride, block, size, count)
                    moment += WIDTH


@kernel
def _solve_skewness(
    joint: Doubles, p: int, q: int, is_diagonal: bool, scale: Doubles, scratch: Doubles
) -> None:
    """Write Δ after `scale`, from the joint covariance. A diagonal Δ depends on the previous Σ."""
    size, skewness = p + q, scale + p * p
    system, inverse, right_side = scratch, scratch + q * q, scratch + 2 * q * q
    precision, scratch = right_side + q, right_side + (q + q * q)
    if is_diagonal:
        invert(scale, p, precision, scratch)
    for i in range(q):
        for m in range(q):
            factor = precision[i * q + m] if is_diagonal else 1.0
            system[i * q + m] = factor * joint[(p + i) * size + p + m]
    invert(system, q, inverse, scratch)
    if is_diagonal:
        for i in range(q):
            right_side[i] = dot(precision + i * q, 1, joint + (p + i), size, p)
        for i in range(q):
            skewness[i * q + i] = dot(right_side, 1, inverse + i, q, q)
    else:
        for a in range(p):
            for i in range(q):
                skewness[a * q + i] = dot(joint + (a * size + p), 1, inverse + i, q, q)


@kernel
def _update_cluster(
    statistics: Doubles, p: int, q: int, is_diagonal: bool, cluster: Doubles, scratch: Doubles
) -> None:
    size, inverse_size, joint = p + q, 1.0 / statistics[0], scratch
    sums, products = statistics + 1, statistics + (1 + size)
    scale, skewness = cluster + (1 + p), cluster + (1 + p + p * p)
    for a in range(size):
        for b in range(a + 1):
            value = products[a * size + b] - sums[a] * inverse_size * sums[b]
            if a == b:
                value = max(value, 1e-14 * products[a * size + a])
            joint[a * size + b] = joint[b * size + a] = value * inverse_size
    _solve_skewness(joint, p, q, is_diagonal, scale, joint + size * size)
    for a in range(p):
        for b in range(a + 1):
            value = joint[a * size + b]
            for i in range(q):
                fitted = dot(joint + ((p + i) * size + p), 1, skewness + b * q, 1, q)
                value += skewness[a * q + i] * (fitted - joint[b * size + p + i])
                value -= skewness[b * q + i] * joint[a * size + p + i]
            if a == b:  # rounding can make it negative when Δ is far larger than Σ
                value = max(value, 1e-15 * joint[a * size + a])
            scale[a * p + b] = scale[b * p + a] = value
    for a in range(p):
        shift = sums[a] * inverse_size
        for i in range(q):
            latent_scale = math.sqrt(products[(p + i) * (size + 1)] * inverse_size)
            slope = skewness[a * q + i]
            shift += slope * (HALF_NORMAL_MEAN * latent_scale - sums[p + i] * inverse_size)
            skewness[a * q + i] = slope * latent_scale
        cluster[1 + a] += shift


@kernel
def m_step(
    hyperparameters: SkewNormalHyperparameters,
    workspace: Workspace,
    params: Doubles,
    new_params: Doubles,
    is_perturbed: bool,
) -> bool:
    statistics, stride = workspace.statistics, workspace.statistics_width
    p, q, is_diagonal = workspace.p, hyperparameters.q, hyperparameters.is_diagonal
    copy(params, new_params, workspace.k * workspace.parameter_width)
    update_weights(workspace, False, new_params)
    for j in range(workspace.k):
        cluster = new_params + j * workspace.parameter_width
        if cluster[0] > 0.0:
            _update_cluster(statistics + j * stride, p, q, is_diagonal, cluster, workspace.scratch)
    return constrain_update(hyperparameters.gaussian, workspace, params, new_params)
