"""The candidates: Gaussian mixtures of several structures, and their ranking."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from operator import attrgetter
from typing import Any

import numpy as np

from ..._utils.typing import Array
from ...data import Data
from ...estimators import TrimmedGaussianMixture, TrimmedKMeans
from ...fit import Fit
from ...models.likelihood import compute_aic, compute_bic
from .agreement import (
    MIN_SAME_INDEX,
    MODULARITY_WEIGHT,
    build_graphs,
    compute_modularities,
    compute_rand_indices,
    score_partitions,
)
from .columns import MIN_CLUSTER_ROWS
from .sample import Sample

STRUCTURES = ("EII", "VII", "VVI", "EEE", "VEE", "VVV")
# Large values are spaced out, because partitions for neighbouring ones agree in any table.
_USUAL_KS = (2, 3, 4, 5, 6, 7, 8, 10, 12, 15)
_MAX_K = 30
# The search ends after this many values of k above the bound of ICL.
_MAX_UNSUPPORTED_KS = 2
# More components must lower ICL by this much: very strong evidence on Kass and Raftery's scale.
_MIN_ICL_GAIN = 10.0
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
    icl: float  # see `_compute_icl`


class CandidateSearch:
    """Ward's tree and spectral clustering choose the values of k, give starts, and vote."""

    def __init__(
        self,
        sample: Sample,
        ks: Sequence[int] | None,
        check_cancelled: Callable[[], None],
    ) -> None:
        self._sample, self._check_cancelled = sample, check_cancelled
        self._graphs, self._points = build_graphs(sample.points), Data(sample.points)
        self._is_restricted, graph = ks is not None, self._graphs[-1]
        self._candidates: list[Candidate] = []
        # For a k whose fits all have a tiny cluster. They neither give nor get agreement.
        self._fallbacks: dict[int, Candidate] = {}
        self._votes: list[dict[int, Array]] = []
        max_k = min(sample.data.n // MIN_CLUSTER_ROWS, graph.distinct_count)
        self.ks = [k for k in ks or range(_MAX_K + 1) if 1 < k <= max_k]  # most promising first
        if self.ks:
            self._votes = graph.cut(self.ks, check_cancelled)
            self.ks = self._sort_ks() if ks else self._select_ks()

    def _sort_ks(self) -> list[int]:
        scores = self._score([])[0].reshape(len(self._votes), -1).max(axis=0)
        return [k for _, k in sorted(zip(-scores, self._votes[0], strict=True))]

    def _select_ks(self) -> list[int]:
        """`_USUAL_KS`, and the values around a k with one clear partition."""
        leader = self._sort_ks()[0]
        is_clear = compute_rand_indices([v[leader] for v in self._votes])[0, 1] > MIN_SAME_INDEX
        ks = [k for k in self.ks if k in _USUAL_KS or (is_clear and abs(k - leader) <= 1)]
        self._votes = [{k: votes[k] for k in ks} for votes in self._votes]
        return self._sort_ks()

    def iter_ks(self) -> Iterator[int]:
        """The most promising k, then the others in ascending order. Fit each before the next."""
        yield from self.ks[:1]
        ks = sorted(self.ks)
        for index, k in enumerate(ks):
            max_k = self._find_max_k()
            unsupported_count = sum(previous > max_k for previous in ks[:index])
            if k != self.ks[0] and (self._is_restricted or unsupported_count < _MAX_UNSUPPORTED_KS):
                yield k

    def _find_max_k(self) -> int:
        """ICL's number of components. A group takes at least one, so it bounds their number."""
        splits = [one for one in self._candidates if one.fit.k > 1]
        max_icl = min((one.icl for one in splits), default=0.0) + _MIN_ICL_GAIN
        return min((one.fit.k for one in splits if one.icl <= max_icl), default=_MAX_K)

    def fit(self, k: int) -> None:
        """Add a candidate for each structure that the rows support, from the best of the starts."""
        data = self._sample.data
        options: dict[str, Any] = {"alpha": 0.0, "random_state": self._sample.seed, "n_jobs": 1}
        partitions = [np.zeros(data.n, int)]
        if k > 1:
            partitions = [TrimmedKMeans(k, **options).preview(self._points).nearest]
            partitions += [votes[k] for votes in self._votes]
        is_repeated = np.tril(compute_rand_indices(partitions) > _MIN_EQUIVALENT_INDEX, -1).any(1)
        starts = [_make_start(data, labels) for labels in compress(partitions, ~is_repeated)]
        options["c"] = _MAX_EIGENVALUE_RATIO
        start_fits: list[Fit] = []
        has_zeros = data.encoding is not None and not np.isnan(data.encoding.zeros).all()
        structures = _select_structures(data.n, data.numeric_count, k)
        for structure in structures:
            self._check_cancelled()
            estimator = TrimmedGaussianMixture(k, covariance_type=structure, **options)
            if structure.endswith("I") and not data.has_missing_numbers:
                fit = estimator.refine(data, starts, lambda _: self._check_cancelled())
            else:  # with correlations or missing cells, convergence is slow and changes few labels
                start_fits = start_fits or [_evaluate(data, one, structures) for one in starts]
                fits = (estimator.preview(data, start) for start in start_fits)
                fit = max(fits, key=attrgetter("objective"))
                if has_zeros and _is_nearly_singular(fit):
                    continue  # imputing nearly collinear amounts hardly converges
            bic = compute_bic(fit.objective, fit.n_parameters or 0, data.n)
            candidate = Candidate(structure, fit, bic, _compute_icl(fit, bic, self._sample))
            # The neighbour graph cannot separate fewer than log₂(n) rows from the others.
            if k == 1 or fit.sizes.min() >= int(math.log2(data.n)):
                self._candidates.append(candidate)
            elif fit.sizes.min() >= MIN_CLUSTER_ROWS:
                self._fallbacks.setdefault(k, candidate)

    def rank(self, has_groups: bool) -> list[tuple[Candidate, float]]:
        """The best candidate for each k that has any, with its score; the highest first.

        Scores lie between 0 and 1, and are lowered by 1 for a k that the rows do not support. One
        cluster scores 1, or −1 if the table `has_groups`.
        """
        splits = [one for one in self._candidates if one.fit.k > 1]
        ranking = []
        if singles := [one for one in self._candidates if one.fit.k == 1]:
            ranking = [(min(singles, key=attrgetter("bic")), -1.0 if has_groups else 1.0)]
        if splits:
            scores, indices = self._score(splits)
            max_k = self._find_max_k()
            for k in {one.fit.k for one in splits}:
                members = [i for i, one in enumerate(splits) if one.fit.k == k]
                best = max(members, key=scores.__getitem__)
                same = (splits[i] for i in members if indices[i, best] >= _MIN_EQUIVALENT_INDEX)
                score = float(scores[best]) - (k > max_k)
                ranking.append((min(same, key=attrgetter("bic")), score))
        for k in self._fallbacks.keys() - {one.fit.k for one in splits}:
            modularity = float(
                compute_modularities([self._fallbacks[k].fit.nearest], self._graphs)[0]
            )
            ranking.append((self._fallbacks[k], MODULARITY_WEIGHT * modularity))
        return sorted(ranking, key=lambda pair: -pair[1])

    def _score(self, candidates: Sequence[Candidate]) -> tuple[Array, Array]:
        """For the candidates, and then the votes."""
        partitions = [one.fit.nearest for one in candidates]
        methods = [one.structure for one in candidates]
        for index, votes in enumerate(self._votes):
            partitions += votes.values()
            methods += [f"vote {index}"] * len(votes)
        return score_partitions(partitions, methods, self._graphs)


def _compute_icl(fit: Fit, bic: float, sample: Sample) -> float:
    """BIC plus a penalty for uncertain labels (Biernacki, Celeux and Govaert 2000).

    The irrelevant columns' share of the parameters has only AIC's penalty, because BIC's would
    outweigh a group in the other columns.
    """
    aic = compute_aic(fit.objective, fit.n_parameters or 0)
    entropy = -np.log(fit.compute_certainty(sample.data)).sum()
    return float(aic + sample.is_relevant.mean() * (bic - aic) + 2 * entropy)


def _select_structures(n: int, p: int, k: int) -> Sequence[str]:
    """For n rows with p numbers each."""
    if p < 2:
        return STRUCTURES[: p + 1]
    if p > min(n / 2, _MAX_CORRELATED_COLUMNS):
        return [code for code in STRUCTURES if code.endswith("I")]
    return [code for code in STRUCTURES if code != "VVV" or k * (p + 2) <= n]


def _is_nearly_singular(fit: Fit) -> bool:
    """Whether a cluster's correlations take its eigenvalues to half the maximum ratio."""
    covariances = fit.parameters["covariances"]
    spreads = np.sqrt(covariances.diagonal(axis1=1, axis2=2))
    eigenvalues = np.linalg.eigvalsh(covariances / spreads[:, :, None] / spreads[:, None])
    return bool(np.any(2 * eigenvalues[:, -1] > _MAX_EIGENVALUE_RATIO * eigenvalues[:, 0]))


def _evaluate(data: Data, start: dict[str, Array], structures: Sequence[str]) -> Fit:
    """A start as a `Fit`, with correlations only if one of the `structures` has them."""
    estimator = TrimmedGaussianMixture(len(start["weights"]), alpha=0.0, init=start, n_jobs=1)
    covariance_type = "EEE" if "EEE" in structures else "EEI"
    return estimator.set_params(covariance_type=covariance_type, c=_MAX_EIGENVALUE_RATIO).evaluate(
        data
    )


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
        tallies = [
            np.bincount(codes[row > 0].ravel(), None, len(frequencies) + 1) for row in members
        ]
        counts = (
            np.array(tallies, float)[:, :-1] + frequencies
        )  # one more row keeps every level possible
        for levels in encoding.level_slices:
            counts[:, levels] /= counts[:, levels].sum(axis=1, keepdims=True)
        start["category_probabilities"] = counts
    return start
