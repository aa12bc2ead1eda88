"""The score of a partition: its agreement with unlike methods, plus its modularity."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.linalg import eigh, qr
from scipy.spatial.distance import pdist, squareform

from ..._utils.typing import Array
from .sample import compute_neighbour_radii, find_distinct_rows

# Reichardt and Bornholdt's resolution. Newman's value, 1, cuts any large cloud into many parts.
RESOLUTION = 0.3
# The modularity's share of the score. The agreement has the rest.
MODULARITY_WEIGHT = 0.85
# Two partitions with a higher Rand index count as the same.
MIN_SAME_INDEX = 0.9
CLOSE_DIFFERENCE = 0.01  # of two scores
# The ridge is a fraction of the mean local variance. It bounds the stretch of a discrete column.
_WHITENING_STEPS, _WHITENING_RIDGE = 3, 0.05


def _encode_partitions(partitions: Sequence[Array]) -> tuple[Array, Array]:
    """An indicator column for each cluster, and the index of each partition's first column."""
    blocks = [labels[:, None] == np.unique(labels) for labels in partitions]
    starts = np.cumsum([0, *(block.shape[1] for block in blocks[:-1])])
    return np.hstack(blocks, dtype=np.float32), starts


def compute_rand_indices(partitions: Sequence[Array]) -> Array:
    """The (m, m) adjusted Rand indices of m labellings of the same rows."""
    indicators, starts = _encode_partitions(partitions)
    counts, n = (indicators.T @ indicators).astype(float), len(indicators)
    pairs = np.add.reduceat(np.add.reduceat(counts * (counts - 1), starts), starts, axis=1)
    totals = pairs.diagonal()
    expected = np.outer(totals, totals) / (n * (n - 1))
    return (pairs - expected) / ((totals[:, None] + totals) / 2 - expected).clip(min=1e-9)


class NeighbourGraph:
    """Joins each of n points to its log₂(n) nearest distinct points."""

    def __init__(self, points: Array) -> None:
        self._condensed = pdist(points)
        distances, distinct = squareform(self._condensed), find_distinct_rows(points)
        self.distinct_count = len(distinct)
        radii = compute_neighbour_radii(distances[:, distinct], int(math.log2(len(distinct))))
        is_edge = (distances <= radii[:, None] + 1e-9) & ~np.eye(len(points), dtype=bool)
        self._adjacency = is_edge.astype(np.float32) + is_edge.T
        self._degrees = self._adjacency.sum(axis=1)

    def compute_local_covariance(self, points: Array) -> Array:
        """The covariance of `points`' differences along the edges, with a mean variance of 1."""
        scatter = (points.T * self._degrees) @ points - points.T @ (self._adjacency @ points)
        return scatter / max(scatter.diagonal().mean(), 1e-300)

    def compute_modularities(self, indicators: Array, starts: Array) -> Array:
        """(m,), for m partitions in the form that `_encode_partitions` returns."""
        total = self._degrees.sum()
        inside = (self._adjacency @ indicators * indicators).sum(axis=0) / total
        volumes = self._degrees @ indicators / total
        return np.add.reduceat(inside - RESOLUTION * volumes**2, starts).astype(float)

    def cut(self, ks: Sequence[int], check_cancelled: Callable[[], None]) -> list[dict[int, Array]]:
        """The partitions of Ward's tree and of spectral clustering, each by k."""
        tree = linkage(self._condensed, "ward")
        check_cancelled()
        n, roots = len(self._degrees), np.sqrt(self._degrees)
        subset = n - max(ks), n - 1
        vectors = eigh(self._adjacency / roots / roots[:, None], subset_by_index=subset)[1][:, ::-1]
        return [
            {k: fcluster(tree, k, "maxclust") - 1 for k in ks},
            {k: _assign_by_pivots(vectors[:, :k]) for k in ks},
        ]


def build_graphs(points: Array) -> tuple[NeighbourGraph, NeighbourGraph]:
    """The graph of `points`, and that of coordinates in which its edges have no main direction.

    Neighbours mostly share a group, so their differences estimate the covariance within groups
    with no labels (Art, Gnanadesikan and Kettenring 1982). A common factor then hides no gap.
    """
    whitened_graph = graph = NeighbourGraph(points)
    for _ in range(_WHITENING_STEPS):
        variances, axes = np.linalg.eigh(whitened_graph.compute_local_covariance(points))
        whitened_graph = NeighbourGraph(points @ axes / np.sqrt(variances + _WHITENING_RIDGE))
    return graph, whitened_graph


def _assign_by_pivots(vectors: Array) -> Array:
    """Labels from (n, k) eigenvectors, with no random start (Damle, Minden and Ying 2019)."""
    pivots = qr(vectors.T, mode="r", pivoting=True)[1][: vectors.shape[1]]
    left, _, right = np.linalg.svd(vectors[pivots].T)
    return np.abs(vectors @ left @ right).argmax(axis=1)


def compute_modularities(partitions: Sequence[Array], graphs: Sequence[NeighbourGraph]) -> Array:
    """Each partition's mean modularity in the `graphs`."""
    indicators, starts = _encode_partitions(partitions)
    return np.mean([graph.compute_modularities(indicators, starts) for graph in graphs], axis=0)


def score_partitions(
    partitions: Sequence[Array], methods: Sequence[str], graphs: Sequence[NeighbourGraph]
) -> tuple[Array, Array]:
    """Each partition's score, and the Rand indices of all pairs.

    Its agreement is the mean, over the other methods, of its highest index with any of theirs.
    """
    indices, names = compute_rand_indices(partitions), np.array(methods)
    agreements = [
        np.where(names == name, 0.0, indices[:, names == name].max(axis=1))
        for name in dict.fromkeys(methods)
    ]
    modularities = compute_modularities(partitions, graphs)
    agreement = np.sum(agreements, axis=0) / (len(agreements) - 1)
    return (1 - MODULARITY_WEIGHT) * agreement + MODULARITY_WEIGHT * modularities, indices
