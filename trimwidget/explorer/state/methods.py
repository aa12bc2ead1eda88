"""The methods that the explorer offers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ... import estimators
from ...estimators.columns import COLUMN_DEFAULTS


@dataclass(frozen=True)
class Method:
    label: str
    estimator: Any  # the class

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """The estimator's parameters with their defaults, but for those that read the table."""
        parameters = self.estimator(1).get_params()
        return {name: parameters[name] for name in parameters if name not in COLUMN_DEFAULTS}


METHODS = {
    "trimmed_kmeans": Method("Trimmed k-means", estimators.TrimmedKMeans),
    "tclust": Method("TCLUST", estimators.TClust),
    "gaussian_mixture": Method("Gaussian mixture", estimators.TrimmedGaussianMixture),
    "skew_normal": Method("Skew-normal mixture", estimators.TrimmedSkewNormalMixture),
}
