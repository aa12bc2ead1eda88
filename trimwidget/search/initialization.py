"""The starts of a search: random ones, and partitions from trimmed k-means."""

import numpy as np

from .._utils.typing import Array
from ..data import Standardizer, TiledData
from ..models.kmeans.family import KMeans
from ..models.kmeans.penalties import SquaredPenalty
from . import config
from .local_search import get_iteration_budget, run_local_search
from .stage import SearchStage

_KMEANS = KMeans(SquaredPenalty())


def run_initial_starts(stage: SearchStage, max_iterations: float) -> None:
    """Fill the elite set, and set `stage.is_well_separated`."""
    has_scatter, count = stage.layout.scatter_size > 0, 2 + 2 * stage.k
    max_count = int(get_iteration_budget(stage, max_iterations) / config.ITERATIONS_PER_START)
    if has_scatter and stage.runner.iteration_time > config.KMEANS_START_TIME:
        _run_kmeans_start(stage, config.KMEANS_SEARCH_LIMITS[1] if max_iterations else 0)
        count = min(count, max_count)
    if count and not stage.is_well_separated:
        _run_random_starts(stage, count)
    is_settled = stage.is_well_separated or stage.is_overhead_bound
    if has_scatter and max_count and min(stage.k, stage.sample.p) > 1 and not is_settled:
        _run_invariant_start(stage)


def _make_random_starts(stage: SearchStage, count: int) -> Array:
    stage.start_count += count
    return stage.make_proposals(np.array(config.START_KINDS * count)[:count])


def _run_random_starts(stage: SearchStage, count: int) -> None:
    """Run `count` starts, or only the most promising one if it gives well-separated clusters."""
    starts = _make_random_starts(stage, count)
    if not stage.is_overhead_bound:
        starts = stage.sort_candidates(starts)
        stage.optimize_candidates(starts[:1], [1])
        starts = starts[1:]
        stage.update_separation()
    if len(starts) and not stage.is_well_separated:
        stage.optimize_candidates(starts, [1] * len(starts))


def _run_kmeans_start(stage: SearchStage, max_iterations: float) -> None:
    """Start from a search with k-means, whose iterations take O(p) a row instead of O(p²)."""
    sample = stage.sample
    if sample.rows.has_missing_cells:
        sample = _replace_values(sample, sample.get_rows(np.arange(sample.n)))
    kmeans = _make_kmeans_stage(stage, sample)
    kmeans.tests_separation = stage.tests_separation
    _run_random_starts(kmeans, 2 + 2 * stage.k)
    max_stalled_rounds = config.KMEANS_SEARCH_LIMITS[0]
    run_local_search(kmeans, max_stalled_rounds, max_iterations, config.APPROXIMATE_KINDS)
    kmeans.update_separation()
    # A subsample has nothing to add to a well-separated partition, which the next stage converges.
    is_deferred = kmeans.is_well_separated and stage.is_approximate
    _run_partition(stage, kmeans, 0 if is_deferred else config.MAX_ITER)
    # k-means has ruled out overfitting, which makes any partition of few rows look separated.
    stage.is_well_separated = kmeans.is_well_separated and stage.has_separated_clusters(0)


def _run_invariant_start(stage: SearchStage) -> None:
    """Start from k-means on independent components, which no affine map of the rows changes."""
    sample = stage.sample
    kept = stage.evaluate(stage.elite_set.best.params).kept_weights[: sample.n]
    components = find_independent_components(sample.get_rows(np.arange(sample.n)), kept, stage.rng)
    kmeans = _make_kmeans_stage(stage, _replace_values(sample, components))
    kmeans.optimize_candidates(_make_random_starts(kmeans, 2 + 2 * stage.k))
    _run_partition(stage, kmeans, config.MAX_ITER)


def find_independent_components(rows: Array, weights: Array, rng: np.random.Generator) -> Array:
    """FastICA (Hyvärinen 1999), with each component scaled by how much flatter than normal it is.

    A direction along which clusters differ has a larger mean absolute value than a normal one.
    """
    fractions = weights / weights.sum()
    mean, covariance = _compute_moments(rows, weights)
    deviations = np.sqrt(np.where(covariance.diagonal() > 0, covariance.diagonal(), 1.0))
    variances, axes = np.linalg.eigh(covariance / deviations / deviations[:, None])
    whitened = (rows - mean) / deviations @ (axes / np.sqrt(variances.clip(min=1e-10)))
    weighted, directions = whitened.T * fractions, rng.standard_normal(covariance.shape)
    for _ in range(config.ICA_ITERATIONS):
        left, _, right = np.linalg.svd(directions)
        rotation = left @ right
        components = whitened @ rotation
        clipped = components.clip(-1, 1)
        directions = weighted @ clipped - rotation * (fractions @ (clipped == components))
    excess = fractions @ np.abs(components) - np.sqrt(2 / np.pi)
    return components * (excess.clip(min=0) + config.MIN_COMPONENT_SCALE)


def _make_kmeans_stage(stage: SearchStage, sample: TiledData) -> SearchStage:
    runner = stage.runner.replace_model(_KMEANS, sample, stage.k)
    return SearchStage(runner, stage.rng, is_approximate=True)


def _replace_values(sample: TiledData, values: Array) -> TiledData:
    ones = np.ones(sample.p)
    weights = sample.rows.weights[: sample.n] if sample.is_weighted else None
    return TiledData.from_values(values, Standardizer(0 * ones, ones, ones), weights)


def _run_partition(stage: SearchStage, kmeans: SearchStage, max_iter: int) -> None:
    """Start from the moments of the clusters of the best k-means fit."""
    sample, family, standardizer = stage.sample, stage.family, stage.runner.standardizer
    workspace = kmeans.evaluate(kmeans.elite_set.best.params)
    labels, kept = workspace.assignments.astype(np.intp), workspace.kept_weights
    weights = np.bincount(labels, kept, stage.k) / kept.sum()
    means, covariances = np.zeros((stage.k, sample.p)), np.zeros((stage.k, sample.p, sample.p))
    for j in np.flatnonzero(weights):
        members = np.flatnonzero((labels == j) & (kept > 0))
        means[j], covariances[j] = _compute_moments(sample.get_rows(members), kept[members])
    covariances[weights == 0] = covariances[weights.argmax()]
    covariances *= standardizer.scale * standardizer.scale[:, None]
    parameters = family.from_moments(weights, standardizer.inverse_transform(means), covariances)
    params = family.complete_start(family.pack(parameters, standardizer), sample)
    stage.optimize_candidates(params[None], [1], max_iter=max_iter)
    stage.start_count += 1


def _compute_moments(rows: Array, weights: Array) -> tuple[Array, Array]:
    fractions = weights / weights.sum()
    mean = fractions @ rows
    residuals = (rows - mean) * np.sqrt(fractions)[:, None]
    return mean, residuals.T @ residuals
