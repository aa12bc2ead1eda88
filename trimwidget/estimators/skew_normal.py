"""The trimmed, constrained mixture of skew normals."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._utils.validation import check_integer, check_option, check_ratio
from ..data import Data
from ..fit import Fit
from ..models.skew_normal.family import SkewNormal
from ..models.skew_normal.initialization import compute_covariances
from ..models.skew_normal.options import MAX_SKEW_DIRECTIONS, OPTIONS
from ..search import config
from ..search.problem import Start
from .base import DensityClustering, FitCallback
from .gaussian import TrimmedGaussianMixture

_GAUSSIAN_TIME_FRACTION = 0.1


class TrimmedSkewNormalMixture(DensityClustering):
    """A mixture of skew normals fitted to all but the least likely rows.

    Cluster j is μ_j + Δ_j·|N_q(0, I)| + N_p(0, Σ_j), the canonical fundamental skew normal, with
    trimming and a constraint as proposed at CLADAG 2015. The fit is never less likely than the
    `TrimmedGaussianMixture` with the same settings. `TrimmedClustering` describes the settings and
    attributes that all models share.

    Parameters
    ----------
    c : float
        At least 1: the largest ratio allowed between eigenvalues of the Σ's.
    q : int
        Skew directions for each cluster, from 1 (the restricted model) to 3.
    skewness : {"full", "diagonal"}
        "diagonal" is the unrestricted model, in which each column has its own skewness. It takes
        q = p, and so at most three columns.

    Attributes
    ----------
    weights_ : (k,), 0 for an empty cluster
    locations_ : (k, p), the μ's
    scales_ : (k, p, p), the Σ's
    skewness_ : (k, p, q), the Δ's; a full one has its longest column first
    means_ : (k, p), which lie √(2/π)·Δ·1 from the locations
    covariances_ : (k, p, p), Σ + (1 − 2/π)·ΔΔ'

    Examples
    --------
    >>> from trimwidget import TrimmedSkewNormalMixture, datasets
    >>> athletes = datasets.ais()[["BMI", "Bfat"]]
    >>> model = TrimmedSkewNormalMixture(2, alpha=0, random_state=0).fit(athletes)
    >>> round(model.objective_, 1), model.skewness_.shape
    (-1086.2, (2, 2, 1))
    """

    options = OPTIONS

    def __init__(
        self,
        n_clusters: int = 3,
        *,
        alpha: float = 0.05,
        c: float = 12.0,
        q: int = 1,
        skewness: str = "full",
        columns: Any = None,
        column_types: Any = None,
        scale: Any = "none",
        weight: Any = None,
        missing: str = "keep",
        missing_codes: Any = None,
        fractional: bool = False,
        effort: str = "normal",
        init: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters, self.alpha, self.fractional = n_clusters, alpha, fractional
        self.c, self.q, self.skewness = c, q, skewness
        self.columns, self.scale, self.weight = columns, scale, weight
        self.column_types, self.missing, self.missing_codes = column_types, missing, missing_codes
        self.effort, self.init, self.random_state, self.n_jobs = effort, init, random_state, n_jobs

    def _make_family(self) -> SkewNormal:
        return SkewNormal(
            c=check_ratio("c", self.c),
            q=check_integer("q", self.q, 1, MAX_SKEW_DIRECTIONS),
            is_diagonal=check_option("skewness", self.skewness, ("full", "diagonal")) != "full",
        )

    def _make_family_for(self, data: Data, starts: Sequence[Start]) -> Any:
        self.check_settings()
        if not (p := data.numeric_count):  # nothing can be skewed
            return self.gaussian().check_settings()
        family = self._make_family()
        if family.is_diagonal and p > MAX_SKEW_DIRECTIONS:
            raise ValueError(
                f"skewness='diagonal' needs a skew direction for each of the {p} columns, and "
                f"q is at most {MAX_SKEW_DIRECTIONS}. Use fewer columns, or skewness='full'."
            )
        if family.is_diagonal and family.q not in (1, p):
            raise ValueError(
                f"skewness='diagonal' takes q={p}, one for each column, not q={family.q}. "
                "Leave q out, or use skewness='full'."
            )
        rows = data.standardize()
        default_floor = family.get_floor(rows.standardizer)
        lowest, highest = config.SKEW_BUDGET_RANGE
        budget_factor = min(
            highest, max(lowest, (config.SKEW_BUDGET_ROWS / rows.distinct.n) ** 1.5)
        )
        return replace(
            family,
            q=p if family.is_diagonal else family.q,
            max_floor=min(
                (_get_floor_for_start(start, default_floor) for start in starts), default=math.inf
            ),
            search_budget_factor=1.0 if self.effort == "thorough" else budget_factor,
        )

    def gaussian(self) -> TrimmedGaussianMixture:
        """The unfitted Gaussian mixture with the same settings."""
        parameters = self.get_params()
        for name in ("q", "skewness", "init"):
            del parameters[name]
        return TrimmedGaussianMixture(**parameters)

    def _search(self, data: Data, starts: Sequence[Start], callback: FitCallback) -> Fit:
        if not data.numeric_count:
            return super()._search(data, starts, callback)
        family = self._make_family_for(data, ())
        gaussian_fit = self.gaussian()._search(
            data, (), _scale_progress(callback, 0.0, _GAUSSIAN_TIME_FRACTION)
        )
        callback = _scale_progress(callback, _GAUSSIAN_TIME_FRACTION, 1.0)
        if (
            _get_floor_for_start(gaussian_fit, family.get_floor(gaussian_fit.standardizer))
            < math.inf
        ):
            # Lower the floor to admit the Gaussian fit only if no fit above it is as likely.
            fit = super()._search(data, starts, _scale_progress(callback, 0.0, 0.5))
            if fit.objective >= gaussian_fit.objective:
                return fit
            callback = _scale_progress(callback, 0.5, 1.0)
        unskewed = gaussian_fit.parameters | family.from_moments(
            gaussian_fit.weights, *gaussian_fit.numeric_moments
        )
        del unskewed["means"], unskewed["covariances"]
        return super()._search(data, [gaussian_fit, unskewed, *starts], callback)

    def _set_fitted_parameters(self, fit: Fit, data: Data) -> None:
        super()._set_fitted_parameters(fit, data)
        parameters = fit.parameters
        if not fit.family.has_skewness:
            parameters = self._make_family().from_moments(fit.weights, *fit.numeric_moments)
        self.locations_, self.scales_ = parameters["locations"], parameters["scales"]
        self.skewness_ = parameters["skewness"]


def _scale_progress(progress_callback: FitCallback, begin: float, end: float) -> FitCallback:
    return (
        None
        if progress_callback is None
        else lambda fraction: progress_callback(begin + fraction * (end - begin))
    )


def _get_floor_for_start(start: Start, default_floor: float) -> float:
    """For a start below `default_floor`, a floor that admits it with room for skewness."""
    parameters = start.parameters if isinstance(start, Fit) else start
    try:
        if isinstance(parameters, Mapping) and "scales" in parameters:
            scales = np.array(parameters["scales"], dtype=float)
            covariances = compute_covariances(scales, np.array(parameters["skewness"], dtype=float))
        elif isinstance(start, Fit):
            scales = covariances = start.numeric_moments[1]
        else:
            return math.inf
        min_scale, min_variance = np.linalg.eigvalsh([scales, covariances]).min(axis=(1, 2))
    except KeyError, TypeError, ValueError:  # the search explains what is malformed
        return math.inf
    is_valid = min_scale > 0 or isinstance(start, Fit)  # a fit's eigenvalue may round to 0
    return (
        float(min(min_scale, min_variance / 10))
        if is_valid and min_scale < default_floor * (1 - 1e-5)
        else math.inf
    )
