"""The one search for every model."""

from .config import EFFORTS
from .driver import Search
from .problem import Problem

__all__ = ["EFFORTS", "Problem", "Search"]
