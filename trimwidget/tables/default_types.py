"""The column types that numbers suggest: ratings, category codes and amounts with many zeros."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from .._utils.typing import Array
from ..preprocessing.schema import CATEGORICAL, CONTINUOUS, ORDINAL, ZERO_INFLATED

MAX_CODE, _MAX_RATING_RANGE = 5, 10
MIN_PATTERN_ROWS = 20  # in fewer rows, measurements are distinct or few by chance
_MIN_ZERO_FRACTION, _MIN_ZERO_COUNT, _MIN_ZERO_EXCESS = 0.05, 5, 3


def _is_rating_scale(levels: Array) -> bool:
    """Whether sorted, distinct numbers are integers within a short range near 0."""
    is_short = np.ptp(levels) <= _MAX_RATING_RANGE and abs(levels[0]) <= _MAX_RATING_RANGE
    return bool(is_short and not (levels % 1).any())


def infer_numeric_type(levels: Array, counts: Array) -> str:
    """The type that one column gives alone, from its sorted distinct values and their counts."""
    row_count = counts.sum()
    if len(levels) == 2 < row_count:
        return CATEGORICAL
    if row_count >= MIN_PATTERN_ROWS and _is_rating_scale(levels):
        return CATEGORICAL if levels[0] >= 0 and levels[-1] <= MAX_CODE else ORDINAL
    # In a plain count, 0 is about as frequent as the small values. A point mass exceeds them.
    max_small_count = counts[1 : len(counts) // 2 + 1].max()
    min_zero_count = max(
        _MIN_ZERO_FRACTION * row_count, _MIN_ZERO_COUNT, _MIN_ZERO_EXCESS * max_small_count
    )
    return ZERO_INFLATED if levels[0] == 0 and counts[0] >= min_zero_count else CONTINUOUS


def find_rating_items(scales: Mapping[int, Array]) -> set[int]:
    """The keys of the columns that share a rating scale. `scales` has each one's sorted levels."""
    scales = {j: s for j, s in scales.items() if s.dtype == float and _is_rating_scale(s)}
    items = set()
    for top, count in Counter(s[-1] for s in scales.values() if len(s) > 2).items():
        # An item may lack either end of its scale, but a 0/1 or 1/2 code is not an item.
        members = {
            j for j, s in scales.items() if top / 2 < s[-1] <= top and (len(s) > 2 or s[-1] > 2)
        }
        # Category codes often end at 2 or 3, so a short scale needs more columns.
        if count >= 2 and len(members) >= (3 if top > 3 else 5):
            items |= members
    return items


def find_clipped_columns(scales: Mapping[int, Array]) -> set[int]:
    """The keys of the integer columns within a maximum that several share, as pixels are.

    `scales` has the sorted values of columns with many zeros. On a bounded scale, 0 is the lowest
    reading and not an absent amount.
    """
    maxima = {j: s[-1] for j, s in scales.items() if not (s % 1).any()}
    bound = max((top for top, count in Counter(maxima.values()).items() if count >= 3), default=0)
    return {j for j, top in maxima.items() if top <= bound}
