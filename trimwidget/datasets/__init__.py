"""Example data: published measurements, with credits, and generators.

>>> from trimwidget import datasets
>>> datasets.faithful().shape
(272, 2)
"""

from .bundled import (
    BUNDLED,
    ais,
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
