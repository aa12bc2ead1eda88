"""A flexible pilot fit, which finds wrong cells and outlying rows, and chooses the scaling."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..._utils.typing import Array
from ...data import Data
from ...estimators import TClust
from ...tables import Scaling
from .columns import choose_log_columns, find_log_offsets, make_scaling
from .mixtures import Mixture, MixtureFitter, compute_background, get_constraint_options

_MAX_CLUSTERS, _ROWS_PER_CLUSTER = 6, 25
# The contamination that the pilot withstands.
MAX_ALPHA, _CELL_ALPHA = 0.25, 0.1
# No cluster of the pilot is wide enough to absorb the outliers.
_MAX_VOLUME_RATIO = 9.0
# Starts are searched on cells that are clipped to this many standard deviations.
_START_CLIP = 3.0
# Normal clusters lose a third of this fraction of their cells by chance.
_MIN_WRONG_FRACTION = 0.003
# Beyond this, the correlations cost too much time to estimate.
_MAX_CORRELATED_COLUMNS = 100


@dataclass(frozen=True, eq=False)
class Pilot:
    mixture: Mixture
    is_wrong: Array  # (n, p)
    completed: Array  # (n, p) in scaled units, with missing and wrong cells imputed


def can_estimate_correlations(n: int, p: int) -> bool:
    return p <= min(n / 2, _MAX_CORRELATED_COLUMNS)


def _fit_under_scaling(values: Array, scaling: Scaling, background: Array, seed: int) -> Pilot:
    data, (n, p) = Data(scaling.apply(values)), values.shape
    clipped = Data(np.nan_to_num(data.values).clip(-_START_CLIP, _START_CLIP))
    k = int(
        np.clip(n // _ROWS_PER_CLUSTER, 1, min(_MAX_CLUSTERS, clipped.standardize().distinct.n))
    )
    options = get_constraint_options(p, _MAX_VOLUME_RATIO)
    options |= {"random_state": seed, "n_jobs": 1}
    start = TClust(k, alpha=MAX_ALPHA, covariance_type="EEI", effort="quick", **options).solve(
        clipped
    )
    model = "VEE" if can_estimate_correlations(n, p) else "VEI"
    estimator = TClust(k, alpha=MAX_ALPHA, covariance_type=model, cell_alpha=_CELL_ALPHA, **options)
    fit = estimator.preview(data, start)
    parameters, contamination = fit.parameters, MAX_ALPHA
    for _ in range(2):
        mixture = MixtureFitter(values, scaling, fit.cell_mask, background).fit(
            model, parameters, contamination, 3
        )
        parameters, contamination = mixture.parameters, mixture.contamination
        estimator.set_params(n_clusters=mixture.k, alpha=0.0, init=parameters)
        fit = estimator.evaluate(data)
    mixture = MixtureFitter(values, scaling, fit.cell_mask, background).fit(
        model, parameters, contamination, 1
    )
    is_wrong = fit.cell_mask & (mixture.inlier_probabilities > 0.5)[:, None]
    return Pilot(mixture, is_wrong & (is_wrong.mean() >= _MIN_WRONG_FRACTION), fit.impute(data))


def fit_pilot(
    values: Array,
    given: Array,
    scaling: Scaling | None,
    seed: int,
    check_cancelled: Callable[[], None],
) -> Pilot:
    """`values` are the `given` ones after `dequantize`. Without `scaling`, one is chosen."""
    background, offsets = compute_background(values, values[:0]), find_log_offsets(given)
    if scaling is not None:
        return _fit_under_scaling(values, scaling, background, seed)

    def fit_with_logs(is_log: Array) -> Pilot:
        check_cancelled()
        scaling = make_scaling(values, np.where(is_log, offsets, np.nan))
        return _fit_under_scaling(values, scaling, background, seed)

    def choose_better(*pilots: Pilot) -> Pilot:
        return min(pilots, key=lambda pilot: pilot.mixture.bic)

    pilot = fit_with_logs(np.zeros(len(offsets), bool))
    if np.isnan(offsets).all():
        return pilot
    pilot = choose_better(pilot, fit_with_logs(~np.isnan(offsets)))
    mixture, scaling = pilot.mixture, pilot.mixture.scaling
    rows = mixture.inlier_probabilities >= min(0.5, mixture.inlier_probabilities.max())
    is_log = choose_log_columns(
        scaling.undo(pilot.completed[rows]), mixture.labels[rows], offsets, scaling.is_log
    )
    return (
        pilot if (is_log == scaling.is_log).all() else choose_better(pilot, fit_with_logs(is_log))
    )
