"""The E-step of the skew-normal mixture.

A cluster's factors are those of its envelope, each limit's intercept and p slopes, and the table of
correlations. Its latents are the moments of the latent vector, as `integrate` writes them, with
each coordinate in units of its standard deviation before truncation.
"""

import math

from ..._native.abi import Doubles
from ..._native.jit import inline, kernel
from ..._native.linalg import dot, invert
from ..._native.posterior import get_cluster_scores, store_row_scores
from ..._native.simd import WIDTH, load, maximum, minimum, splat, store, to_bitmask, where
from ..._native.workspace import Workspace
from ..gaussian.full import compute_log_density, factorize_cluster
from .hyperparameters import HALF_NORMAL_MEAN, SkewNormalHyperparameters
from .normal_integrals import MAX_CORRELATION

# A cluster whose log density is this far below a row's best one contributes nothing.
_NEGLIGIBLE_LOG_RATIO = 30.0


@inline
def count_moments(q: int) -> int:
    return q * (q + 3) // 2


@kernel
def _factorize_skew_cluster(
    cluster: Doubles, p: int, q: int, factors: Doubles, scratch: Doubles
) -> None:
    scale, skewness = cluster + (1 + p), cluster + (1 + p + p * p)
    envelope, precision = scratch, scratch + (1 + p + p * p)
    whitened_skewness = precision + p * p  # Σ⁻¹Δ
    latent_precision = whitened_skewness + p * q
    latent_covariance = latent_precision + q * q
    invert(scale, p, precision, latent_covariance)
    envelope[0] = cluster[0] * 2.0**q
    for a in range(p):
        envelope[1 + a] = cluster[1 + a]
        for i in range(q):
            envelope[1 + a] -= HALF_NORMAL_MEAN * skewness[a * q + i]
            whitened_skewness[a * q + i] = dot(precision + a * p, 1, skewness + i, q, p)
        for b in range(p):
            outer = dot(skewness + a * q, 1, skewness + b * q, 1, q)
            envelope[1 + p + a * p + b] = scale[a * p + b] + outer
    factorize_cluster(envelope, p, factors)

    for i in range(q):
        for m in range(q):
            information = dot(skewness + i, q, whitened_skewness + m, q, p)
            latent_precision[i * q + m] = information + (i == m)
    invert(latent_precision, q, latent_covariance, latent_covariance + q * q)
    limits = factors + (1 + p + p * p)
    correlations = limits + q * (p + 1)
    for i in range(q):
        limit, deviation = limits + i * (p + 1), math.sqrt(latent_covariance[i * q + i])
        for a in range(p):
            slope = dot(latent_covariance + i * q, 1, whitened_skewness + a * q, 1, q)
            limit[1 + a] = slope / deviation
        limit[0] = -dot(limit + 1, 1, envelope + 1, 1, p)
        for m in range(q):
            r = latent_covariance[i * q + m] / math.sqrt(latent_covariance[m * q + m])
            correlations[i * q + m] = max(-MAX_CORRELATION, min(r / deviation, MAX_CORRELATION))


@kernel
def precompute_factors(
    hyperparameters: SkewNormalHyperparameters, workspace: Workspace, params: Doubles
) -> None:
    p, q = workspace.p, hyperparameters.q
    for j in range(workspace.k):
        cluster = params + j * workspace.parameter_width
        factors = workspace.factors + j * workspace.factor_width
        if cluster[0] > 0.0:
            _factorize_skew_cluster(cluster, p, q, factors, workspace.scratch)
            hyperparameters.prepare_table(factors + (1 + p + p * p + q * (p + 1)))
        else:
            factors[0] = -math.inf


@kernel
def e_step(
    hyperparameters: SkewNormalHyperparameters, workspace: Workspace, first: int, last: int
) -> None:
    p, k, q = workspace.p, workspace.k, hyperparameters.q
    margin = math.inf if workspace.stores_cluster_scores else _NEGLIGIBLE_LOG_RATIO
    moments_size, limits_offset = count_moments(q) * WIDTH, 1 + p + p * p
    upper_bounds, envelopes = workspace.scratch, workspace.scratch + k * WIDTH
    limits = envelopes + k * WIDTH
    log_probability = limits + k * q * WIDTH
    unused_moments = log_probability + WIDTH
    scratch = unused_moments + moments_size
    for tile in range(first, last):
        columns = workspace.tiles + tile * p * WIDTH
        log_densities = get_cluster_scores(workspace, tile)
        largest_bound = splat(-math.inf)
        for j in range(k):
            factors, lowest_limit = workspace.factors + j * workspace.factor_width, splat(0.0)
            for i in range(q if factors[0] > -math.inf else 0):
                coefficients = factors + (limits_offset + i * (p + 1))
                limit = splat(coefficients[0])
                for a in range(p):
                    limit += coefficients[1 + a] * load(columns, a * WIDTH)
                store(limits, (j * q + i) * WIDTH, limit)
                lowest_limit = minimum(limit, lowest_limit)
            envelope = compute_log_density(columns, p, factors)
            bound = envelope - 0.5 * lowest_limit * lowest_limit
            store(upper_bounds, j * WIDTH, bound)
            store(envelopes, j * WIDTH, envelope)
            store(log_densities, j * WIDTH, splat(-math.inf))
            largest_bound = maximum(bound, largest_bound)

        # The first pass takes the clusters with the largest bounds, and the second pass takes those
        # of the others that are not negligible beside them.
        best, assignment = splat(-math.inf), splat(0.0)
        for index in range(2 * k):
            j = index if index < k else index - k
            bound = load(upper_bounds, j * WIDTH)
            cutoff = largest_bound if index < k else best - margin
            if not to_bitmask((bound >= cutoff) & (bound > -math.inf)):
                continue
            store(upper_bounds, j * WIDTH, splat(-math.inf))
            envelope = load(envelopes, j * WIDTH)
            store(log_probability, 0, best - margin - envelope)
            table = workspace.factors + (j * workspace.factor_width + limits_offset + q * (p + 1))
            moments = workspace.latents + (tile * k + j) * moments_size
            if workspace.stores_cluster_scores:
                moments = unused_moments
            hyperparameters.integrate(
                limits + j * q * WIDTH, table, log_probability, moments, scratch
            )
            density = envelope + load(log_probability, 0)
            store(log_densities, j * WIDTH, density)
            is_better = (density > best) | ((density == best) & (assignment > j))
            best, assignment = where(is_better, density, best), where(is_better, j, assignment)

        # Drop negligible terms row by row, so that a score does not depend on the tile's other
        # rows.
        for j in range(0 if workspace.stores_cluster_scores else k):
            density = load(log_densities, j * WIDTH)
            store(
                log_densities, j * WIDTH, where(density - best > 1.0 - margin, density, -math.inf)
            )
        store_row_scores(workspace, tile, best, assignment, True)
