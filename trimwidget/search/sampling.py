"""Subsamples that let most of the search run on few rows."""

from collections.abc import Iterator

import numpy as np

from .._utils.typing import Array
from ..data import TiledData
from . import config


def _draw_jittered_grid(count: int, total: float, rng: np.random.Generator) -> Array:
    """One random point in each of `count` equal intervals of [0, total)."""
    return (np.arange(count) + rng.random(count)) * (total / count * (1 - 1e-12))


def _draw_by_weight(weights: Array, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Ascending indices, drawn in proportion to their weights, and the multiplicity of each."""
    cumulative = weights.cumsum()
    indices = cumulative.searchsorted(_draw_jittered_grid(count, cumulative[-1], rng), side="right")
    return np.unique(indices, return_counts=True)


def _draw_rows(data: TiledData, count: int, rng: np.random.Generator) -> tuple[Array, Array | None]:
    if data.is_weighted:
        return _draw_by_weight(data.rows.weights, count, rng)
    return _draw_jittered_grid(count, data.n, rng).astype(np.intp), None


def draw_uniform_sample(data: TiledData, count: int, rng: np.random.Generator) -> TiledData:
    return data.take(*_draw_rows(data, count, rng))


def draw_stratified_samples(
    data: TiledData,
    kept: Array,
    scores: Array,
    alpha: float,
    counts: list[int],
    rng: np.random.Generator,
) -> Iterator[TiledData]:
    """Subsamples that oversample the tail, the weight outside `kept`, with compensating weights.

    Small clusters that a fit missed are in the tail. Its total weight is exact, so that a subsample
    never holds more outliers than alpha covers. The worst rows that alpha keeps are always drawn.
    """
    weights, total_weight = data.rows.weights, data.total_weight
    tail = np.flatnonzero(kept < weights)
    tail = tail[scores[tail].argsort()]
    trimmed = (weights[tail] - kept[tail]) / total_weight
    first_kept = trimmed.cumsum().searchsorted(alpha)
    worst = np.arange(first_kept, min(first_kept + config.WORST_ROW_COUNT, len(tail) - 1))
    worst_fractions, tail_fraction = trimmed[worst], trimmed.sum()
    trimmed[worst] = 0.0
    for count in counts:
        tail_count = int(count * max(config.MIN_TAIL_FRACTION, tail_fraction))
        drawn_tail, tail_multiplicities = _draw_by_weight(trimmed, tail_count, rng)
        body, multiplicities = _draw_rows(data, count, rng)
        body_weights = (
            kept[body] / weights[body] * (1 if multiplicities is None else multiplicities)
        )
        body, body_weights = body[body_weights > 0], body_weights[body_weights > 0]
        fractions = [
            body_weights * ((1 - tail_fraction) / max(body_weights.sum(), 1e-300)),
            tail_multiplicities * (trimmed.sum() / tail_count),
            worst_fractions,
        ]
        indices = np.concatenate([body, tail[drawn_tail], tail[worst]])
        order = indices.argsort(kind="stable")
        sample = data.take(indices[order], count * np.concatenate(fractions)[order])
        sample.sampling_indices = np.arange(sample.n)  # proposals oversample the tail too
        yield sample
