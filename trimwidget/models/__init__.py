"""The models. Each package holds a `Family`, its kernels, its options and its initialization."""

from .family import Family
from .regions import Region

__all__ = ["Family", "Region"]
