"""The candidates: Gaussian mixtures of several structures, and their ranking."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..._utils.typing import Array
from ...data import Data
from ...estimators import TrimmedGaussianMixture, TrimmedKMeans
from ...fit import Fit
from ...models.likelihood import compute_bic
from .agreement import MODULARITY_WEIGHT, RESOLUTION, NeighbourGraph, score_partitions
from .columns import MIN_CLUSTER_ROWS
from .sample import Sample

STRUCTURES = ("EII", "VII", "VVI", "EEE", "VEE", "VVV")
_MAX_K, _SHORTLIST_LENGTH = 30, 6
# It only keeps a covariance from becoming singular.
_MAX_EIGENVALUE_RATIO = 1000.0
# Beyond this, correlations cost too much time to estimate.
_MAX_CORRELATED_COLUMNS = 50
# Of partitions with a higher Rand index, the structure with the best BIC is proposed.
_MIN_EQUIVALENT_INDEX = 0.97


@dataclass(frozen=True, eq=False)
class Candidate:
    structure: str
    fit: Fit  # of the sample
    bic: float


class CandidateSearch:
    """Ward's tree and spectral clustering choose the values of k, give starts, and vote."""

    def __init__(
        self,
        sample: Sample,
        ks: Sequence[int] | None,
        seed: int,
        check_cancelled: Callable[[], None],
    ) -> None:
        self._sample, self._seed, self._check_cancelled = sample, seed, check_cancelled
        self._graph, self._points = NeighbourGraph(sample.points), Data(sample.points)
        self._candidates: list[Candidate] = []
        self._votes: list[dict[int, Array]] = []
        max_k = min(sample.effective_size // MIN_CLUSTER_ROWS, self._graph.distinct_count)
        self.ks = [k for k in ks or range(_MAX_K + 1) if 1 < k <= max_k]  # most promising first
        if self.ks:
            self._votes = self._graph.cut(sorted({*self.ks, 2}), check_cancelled)
            scores = self._score([])[0].reshape(len(self._votes), -1).max(axis=0)
            self.ks.sort(key=dict(zip(self._votes[0], -scores, strict=True)).__getitem__)
            self.ks = self.ks if ks else self.ks[:_SHORTLIST_LENGTH]

    def fit(self, k: int) -> None:
        """Add a candidate for each structure that the rows support, from the best of the starts."""
        data, size = self._sample.data, self._sample.effective_size
        partitions = [np.zeros(data.n, int)]
        if k > 1:
            kmeans = TrimmedKMeans(k, alpha=0.0, random_state=self._seed, n_jobs=1)
            partitions = [kmeans.preview(self._points).nearest, *(v[k] for v in self._votes)]
        starts = [_make_start(data, labels) for labels in partitions]
        for structure in _select_structures(size, data.numeric_count, k):
            estimator = TrimmedGaussianMixture(k, alpha=0.0, covariance_type=structure)
            estimator.set_params(c=_MAX_EIGENVALUE_RATIO, random_state=self._seed, n_jobs=1)
            self._check_cancelled()
            fit = estimator.refine(data, starts, lambda _: self._check_cancelled())
            if k == 1 or fit.sizes.min() * size >= (MIN_CLUSTER_ROWS - 1) * data.n:
                bic = compute_bic(fit.objective, fit.n_parameters or 0, data.n, size / data.n)
                self._candidates.append(Candidate(structure, fit, bic))

    def rank(self) -> list[tuple[Candidate, float]]:
        """The best candidate for each k that has any, with its score; the highest first."""
        splits = [one for one in self._candidates if one.fit.k > 1]
        ranking = []
        if singles := [one for one in self._candidates if one.fit.k == 1]:
            ranking = [(min(singles, key=_get_bic), MODULARITY_WEIGHT * (1 - RESOLUTION))]
        if splits:
            scores, indices = self._score(splits)
            for k in {one.fit.k for one in splits}:
                members = [i for i, one in enumerate(splits) if one.fit.k == k]
                best = max(members, key=scores.__getitem__)
                same = (splits[i] for i in members if indices[i, best] >= _MIN_EQUIVALENT_INDEX)
                ranking.append((min(same, key=_get_bic), float(scores[best])))
        return sorted(ranking, key=lambda pair: -pair[1])

    def _score(self, candidates: Sequence[Candidate]) -> tuple[Array, Array]:
        """For the candidates, and then the votes."""
        partitions = [one.fit.nearest for one in candidates]
        methods = [one.structure for one in candidates]
        for index, votes in enumerate(self._votes):
            partitions += votes.values()
            methods += [f"vote {index}"] * len(votes)
        return score_partitions(partitions, methods, self._graph)


def _get_bic(candidate: Candidate) -> float:
    return candidate.bic


def _select_structures(n: int, p: int, k: int) -> Sequence[str]:
    """For n rows with p numbers each."""
    if p < 2:
        return STRUCTURES[: p + 1]
    if p > min(n / 2, _MAX_CORRELATED_COLUMNS):
        return [code for code in STRUCTURES if code.endswith("I")]
    return [code for code in STRUCTURES if code != "VVV" or k * (p + 2) <= n]


def _make_start(data: Data, labels: Array) -> dict[str, Array]:
    """The clusters' means, pooled covariance and level frequencies, as an estimator's `init`."""
    clusters, labels = np.unique(labels, return_inverse=True)
    members = np.eye(len(clusters))[labels].T
    numbers = data.numbers
    means = members @ np.nan_to_num(numbers) / (members @ ~np.isnan(numbers)).clip(min=1)
    residuals = np.nan_to_num(numbers - means[labels])
    covariance = residuals.T @ residuals / data.n + 1e-6 * np.eye(data.numeric_count)
    start = {"weights": members.mean(axis=1), "means": means}
    start["covariances"] = np.tile(covariance, (len(clusters), 1, 1))
    if (encoding := data.encoding) is not None:
        codes, frequencies = encoding.get_codes(data.values), data.level_frequencies
        counts = members @ (codes[:, :, None] == np.arange(len(frequencies))).any(axis=1)
        counts += frequencies  # one more row keeps every level possible
        for levels in encoding.level_slices:
            counts[:, levels] /= counts[:, levels].sum(axis=1, keepdims=True)
        start["category_probabilities"] = counts
    return start
