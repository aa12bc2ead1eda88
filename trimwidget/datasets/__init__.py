"""Example data: published tables, with credits, and generators.

>>> from trimwidget import datasets
>>> datasets.faithful().shape
(272, 2)
"""

from .bundled import (
    BUNDLED,
    ais,
    anes96,
    faithful,
    find_bundled_title,
    geyser2,
    hawks,
    hidalgo_stamps,
    swissbank,
    wholesale,
)
from .contaminated import detection_case, estimation_sample, toy_set
from .scenes import SCENES
from .skewed import skewed_groups

__all__ = [
    "BUNDLED",
    "SCENES",
    "ais",
    "anes96",
    "detection_case",
    "estimation_sample",
    "faithful",
    "find_bundled_title",
    "geyser2",
    "hawks",
    "hidalgo_stamps",
    "skewed_groups",
    "swissbank",
    "toy_set",
    "wholesale",
]
