"""The candidates: a mixture for each number of clusters and each model that stays competitive."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence

import numpy as np

from ..._utils.typing import Array
from ...data import Data
from ...estimators import TClust
from ...fit import Fit
from ...tables import Scaling
from .columns import dequantize, find_symmetrizing_offsets, make_scaling
from .mixtures import (
    MIN_CLUSTER_ROWS,
    SKEW_NORMAL,
    Mixture,
    MixtureFitter,
    compute_background,
    get_constraint_options,
)
from .pilot import MAX_ALPHA, Pilot, can_estimate_correlations, fit_pilot

# The structure whose search gives a start, and the models that are fitted from that start. A tied
# search sees past correlations, and a spherical one with free volumes finds diffuse groups.
_MODELS_BY_START = {"EEE": ("EEE", "VEE", "VVV"), "VII": ("EEI", "VVI", "VEE", "VVV")}
_MODELS = sorted({model for models in _MODELS_BY_START.values() for model in models})
# The second search hardly trims, since the pilot may take a diffuse group for outliers.
_MAX_ALPHA_BY_START = {"EEE": MAX_ALPHA, "VII": 0.02}
_START_CLIP = 6.0
# All models are fitted up to the first k. A rate of improvement is extrapolated this many steps.
_MIN_LAST_K, _LOOKAHEAD_STEPS = 4, 5
_MAX_K = 30
_TYPICAL_COUNT = 30  # of candidates, for the progress bar


def fit_candidates(
    given: Array,
    scaling: Scaling | None,
    ks: Sequence[int] | None,
    seed: int,
    report_progress: Callable[[float], None],
) -> tuple[list[Mixture], Pilot]:
    """The candidates for rows in the original units, best first, and the pilot behind them."""
    values = dequantize(given, np.random.default_rng(seed))
    pilot = fit_pilot(values, given, scaling, seed, lambda: report_progress(0.0))
    is_outlier = pilot.mixture.inlier_probabilities < 0.5
    background = compute_background(values, values[is_outlier])
    fitter = MixtureFitter(values, pilot.mixture.scaling, pilot.is_wrong, background)
    path = _MixturePath(fitter, pilot, seed, report_progress)
    max_k = min(len(given) // (2 * MIN_CLUSTER_ROWS), Data(given).standardize().distinct.n)
    if ks is None:
        path.extend(min(max_k, _MAX_K))
    for k in (k for k in ks or () if k <= max_k):
        path.fit(k)
    mixtures = path.mixtures
    if (ks is None or 1 in ks) and not is_outlier.all():
        skewed = _fit_skewed_groups(values, pilot, background, fitter)
        mixtures += [one for one in skewed if scaling is None or one.scaling is scaling]
    mixtures = [mixture for mixture in mixtures if ks is None or mixture.k in ks]
    return sorted(mixtures, key=lambda mixture: mixture.criterion), pilot


class _MixturePath:
    """Gaussian mixtures for increasing k. Each search also starts from the one before it."""

    def __init__(
        self,
        fitter: MixtureFitter,
        pilot: Pilot,
        seed: int,
        report_progress: Callable[[float], None],
    ) -> None:
        self.mixtures: list[Mixture] = []
        self._fitter, self._report_progress = fitter, report_progress
        self._contamination = pilot.mixture.contamination
        self._data = Data(pilot.completed.clip(-_START_CLIP, _START_CLIP))
        self._options = get_constraint_options(self._data.p)
        self._options |= {"effort": "quick", "random_state": seed, "n_jobs": 1}
        self._starts: dict[str, list[Fit]] = defaultdict(list)
        self._criteria: dict[str, dict[int, float]] = defaultdict(dict)  # by model and k

    @property
    def _best_criterion(self) -> float:
        return min(mixture.criterion for mixture in self.mixtures)

    def fit(self, k: int, selected: Collection[str] = _MODELS) -> bool:
        """Fit the selected models that the rows can support. Returns whether there were any."""
        n, p, count = self._data.n, self._data.p, len(self.mixtures)
        for structure, all_models in _MODELS_BY_START.items():
            models = [
                model
                for model in all_models
                if model in selected
                and (model.endswith("I") or can_estimate_correlations(n, p))
                and (model != "VVV" or k * (p + 2) <= n)
            ]
            if not models:
                continue
            self._report_progress(len(self.mixtures) / (len(self.mixtures) + _TYPICAL_COUNT))
            alpha = min(self._contamination, _MAX_ALPHA_BY_START[structure])
            estimator = TClust(k, alpha=alpha, covariance_type=structure, **self._options)
            start = estimator.solve(self._data, self._starts[structure])
            self._starts[structure] = [start]
            for model in models:
                self.mixtures.append(self._fitter.fit(model, start.parameters, alpha))
                criteria = self._criteria[model]
                criteria[k] = min(criteria.get(k, np.inf), self.mixtures[-1].criterion)
        return len(self.mixtures) > count

    def _is_competitive(self, model: str, k: int) -> bool:
        """Whether it led at k − 1 or k − 2, or would soon lead at its recent rate."""
        first, second, last = (self._criteria[model].get(k - steps, np.inf) for steps in (3, 2, 1))
        if not np.isfinite([first, second, last]).all():
            return min(second, last) <= self._best_criterion
        improvement = max((first - last) / 2, second - last, 0)
        return min(second, last - _LOOKAHEAD_STEPS * improvement) <= self._best_criterion

    def extend(self, max_k: int) -> None:
        """Raise k while any model is competitive."""
        k, min_last_k = 1, _MIN_LAST_K
        while k <= max_k:
            models = [
                model for model in _MODELS if k <= min_last_k or self._is_competitive(model, k)
            ]
            if self.fit(k, models):
                k += 1
                continue
            # With many groups the criterion can stall until nearly all have a cluster.
            min_last_k = min(2 * k, max_k)
            if min_last_k == k or not self._is_competitive_at(min_last_k):
                return

    def _is_competitive_at(self, k: int) -> bool:
        """Whether the tied model leads at this larger k, or would after gaining as much again."""
        model = "EEE" if can_estimate_correlations(self._data.n, self._data.p) else "EEI"
        previous, starts = min(self._criteria[model].values()), self._starts.copy()
        self.fit(k, [model])
        self._starts = starts
        criterion = self._criteria[model][k]
        return criterion < previous and 2 * criterion - previous <= self._best_criterion


def _fit_skewed_groups(
    values: Array, pilot: Pilot, background: Array, fitter: MixtureFitter
) -> list[Mixture]:
    """Single groups that several normal clusters could otherwise imitate.

    One is normal after the most symmetrizing shifted logarithms, and the other is skew-normal.
    """
    mixture, (n, p) = pilot.mixture, values.shape
    is_inlier = mixture.inlier_probabilities >= 0.5
    offsets = find_symmetrizing_offsets(np.where(pilot.is_wrong, np.nan, values)[is_inlier])
    log_fitter = MixtureFitter(values, make_scaling(values, offsets), pilot.is_wrong, background)
    start = {"weights": np.ones(1), "means": np.zeros((1, p)), "covariances": np.eye(p)[None]}
    if not can_estimate_correlations(n, p):
        return [log_fitter.fit("EEI", start, mixture.contamination)]
    normal = fitter.fit("EEE", start, mixture.contamination)
    return [
        log_fitter.fit("EEE", start, mixture.contamination),
        fitter.fit(SKEW_NORMAL, normal.parameters, normal.contamination),
    ]
