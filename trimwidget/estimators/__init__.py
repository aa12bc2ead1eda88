"""The scikit-learn estimators."""

from .base import TrimmedClustering
from .columns import FitWarning
from .gaussian import TClust, TrimmedGaussianMixture
from .kmeans import TrimmedKMeans
from .skew_normal import TrimmedSkewNormalMixture

__all__ = [
    "FitWarning",
    "TClust",
    "TrimmedClustering",
    "TrimmedGaussianMixture",
    "TrimmedKMeans",
    "TrimmedSkewNormalMixture",
]
