"""Trimmed k-means."""

from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from .._utils.typing import Array
from .._utils.validation import check_positive
from ..data import Data
from ..fit import Fit
from ..models.kmeans.family import KMeans
from ..models.kmeans.options import OPTIONS
from ..models.kmeans.penalties import make_penalty
from .base import TrimmedClustering


class TrimmedKMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, TrimmedClustering):
    """k centres that minimise the mean penalty Φ(distance) of the kept rows.

    After Cuesta-Albertos, Gordaliza and Matrán (1997). `TrimmedClustering` describes the settings
    and attributes that all models share. `predict_proba` treats the clusters as equal, spherical
    normal distributions.

    Parameters
    ----------
    penalty : "squared", "absolute", "huber", "max", a power from 1 to 64, or a function
        With "max" (trimmed k-nets) the objective is the common radius. A function of distance
        must be continuous and non-decreasing; it is fastest if it accepts arrays.
    huber_scale : float
        The distance, in the data's units, at which "huber" turns from d²/2 to a straight line.

    Attributes
    ----------
    cluster_centers_ : (k, p)
    radius_ : the largest distance of a kept row

    Examples
    --------
    >>> from trimwidget import TrimmedKMeans
    >>> rows = [[-3], [-2], [-1], [1], [2], [3], [20], [23], [26]]
    >>> TrimmedKMeans(2, alpha=1 / 3, random_state=0).fit(rows).labels_.tolist()
    [0, 0, 0, 1, 1, 1, -1, -1, -1]
    """

    options = OPTIONS

    def __init__(
        self,
        n_clusters: int = 3,
        *,
        alpha: float = 0.05,
        penalty: str | float | Callable[[Any], Any] = "squared",
        huber_scale: float = 1.0,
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
        self.penalty, self.huber_scale = penalty, huber_scale
        self.columns, self.scale, self.weight = columns, scale, weight
        self.column_types, self.missing, self.missing_codes = column_types, missing, missing_codes
        self.effort, self.init, self.random_state, self.n_jobs = effort, init, random_state, n_jobs

    def _make_family(self) -> KMeans:
        scale = check_positive("huber_scale", self.huber_scale)
        return KMeans(make_penalty(self.penalty, scale))

    def _set_fitted_parameters(self, fit: Fit, data: Data) -> None:
        self.cluster_centers_, self.radius_ = fit.parameters["centres"], abs(fit.threshold)
        self._n_features_out = fit.k

    def transform(self, X: ArrayLike) -> Array:
        """(m, k) distances to the centres, over each row's observed cells."""
        data = self.to_data(X)
        return -self.fit_.compute_cluster_scores(data)

    def score_samples(self, X: ArrayLike) -> Array:
        """(m,): minus the penalty of the distance to the nearest centre."""
        data = self.to_data(X)
        distances = -self.fit_.score_observed(data)
        return -self._make_family().penalty(distances)
