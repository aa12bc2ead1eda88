"""A rule of at most three conditions that selects one group's rows."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .._utils.typing import Array
from ..preprocessing.schema import ORDINAL
from .columns import OTHER_LEVELS, Column
from .contrasts import Distribution
from .formatting import format_decimal, format_fraction, join_words, shorten_level
from .groups import Groups, Sample

MAX_CONDITIONS = 3
_MAX_CONDITION_LEVELS = 3
_MIN_F1_GAIN = 0.01  # for a further condition
_ROUNDING_F1_TOLERANCE = 0.002  # what a threshold with fewer digits may cost


class Condition(NamedTuple):
    """A comparison, which is false for a missing cell."""

    column: Column
    operator: str  # ">" or "≤" with a `threshold`; "is" or "is not" with `levels`
    threshold: float = math.nan
    levels: tuple[int, ...] = ()  # indices into the column's levels

    def test_rows(self, rows: Array) -> Array:
        values = self.column.values[rows]
        if not self.levels:
            return values > self.threshold if self.operator == ">" else values <= self.threshold
        is_listed = np.isin(self.column.codes[rows], self.levels)
        return is_listed if self.operator == "is" else ~is_listed & ~np.isnan(values)

    def __str__(self) -> str:
        if self.column.has_numbers and not self.levels:
            return f"{self.column.name} {self.operator} {format_decimal(self.threshold)}"
        indices = self.levels or [int(self.threshold)]
        levels = [shorten_level(self.column.levels[i]) for i in indices]
        operand = levels[0] if len(levels) == 1 else f"({join_words(levels, 'or')})"
        return f"{self.column.name} {self.operator} {operand}"


class Rule(NamedTuple):
    conditions: tuple[Condition, ...]
    connective: str  # "and" or "or"
    precision: float  # the group's fraction of the selected weight
    recall: float  # the selected fraction of the group's weight

    def __str__(self) -> str:
        return f" {self.connective} ".join(map(str, self.conditions))

    def format_accuracy(self) -> str:
        return f"precision {format_fraction(self.precision)}, recall {format_fraction(self.recall)}"


def find_rule(
    distributions: Sequence[Distribution], sample: Sample, groups: Groups, group: int
) -> Rule | None:
    """The rule with the best F1 score that a greedy search of `sample` finds.

    Its precision and recall are those of all rows. The trimmed rows may lie on several sides of the
    clusters, so their conditions may be joined by "or".
    """
    connectives = ("and", "or") if group == groups.cluster_count else ("and",)
    searches = [_RuleSearch(distributions, sample, group, one) for one in connectives]
    search, conditions = max(
        ((search, search.run()) for search in searches), key=lambda one: one[0].score(one[1])
    )
    if not conditions:
        return None
    rows = groups.all_rows[search.select_rows(conditions, groups.all_rows)]
    weights = groups.weights[rows]
    true_weight = weights[groups.row_labels[rows] == groups.labels[group]].sum()
    precision, recall = true_weight / weights.sum(), true_weight / groups.total_weights[group]
    names = [condition.column.name for condition in conditions]
    conditions.sort(key=lambda one: (names.index(one.column.name), one.operator))
    return Rule(tuple(conditions), search.connective, float(precision), float(recall))


class _RuleSearch:
    def __init__(
        self, distributions: Sequence[Distribution], sample: Sample, group: int, connective: str
    ) -> None:
        self.distributions, self.rows, self.connective = distributions, sample.rows, connective
        # Each row's contributions to the numerator and the denominator of F1.
        self.terms = np.array([2 * sample.weights * (sample.groups == group), sample.weights])
        self.group_weight = self.terms[0].sum() / 2

    def select_rows(self, conditions: Sequence[Condition], rows: Array) -> Array:
        results = np.reshape([one.test_rows(rows) for one in conditions], (-1, len(rows)))
        return results.all(axis=0) if self.connective == "and" else results.any(axis=0)

    def score(self, conditions: Sequence[Condition]) -> float:
        """F1, less a penalty for each condition."""
        numerator, weight = self.terms @ self.select_rows(conditions, self.rows)
        return float(numerator / (weight + self.group_weight) - _MIN_F1_GAIN * len(conditions))

    def run(self) -> list[Condition]:
        """Add the best condition, refit each earlier one given the others, and repeat."""
        best: list[Condition] = []
        conditions: list[Condition] = []
        for count in range(MAX_CONDITIONS):
            conditions = self._extend(conditions)
            for _ in range(count):
                refitted = self._extend(conditions[1:])
                conditions = max(refitted, conditions[1:] + conditions[:1], key=self.score)
            best = max(best, conditions, key=self.score)
        return best

    def _extend(self, conditions: list[Condition]) -> list[Condition]:
        is_selected = self.select_rows(conditions, self.rows)
        is_undecided = is_selected if self.connective == "and" else ~is_selected
        offsets = self.terms @ (is_selected & ~is_undecided) + [0, self.group_weight]
        terms = self.terms[:, is_undecided]
        candidates: list[tuple[float, Condition]] = []
        for distribution in self.distributions:
            codes, count = distribution.codes[is_undecided], len(distribution.values)
            totals = np.array([np.bincount(codes, row, count + 1)[:-1] for row in terms])
            candidates += _list_conditions(distribution, totals, offsets[:, None])
        if not candidates:
            return conditions
        return [*conditions, max(candidates, key=lambda candidate: candidate[0])[1]]


def _list_conditions(
    distribution: Distribution, totals: Array, offsets: Array
) -> Iterator[tuple[float, Condition]]:
    """The best condition for each operator, with its F1. `totals` are the terms by value."""
    column, order = distribution.column, np.flatnonzero(totals[1])
    if len(order) < 2:
        return
    # Sets of levels are easier to read, and can express every split of a few ordered levels.
    uses_threshold = column.is_quantity or (
        column.type == ORDINAL
        and len(column.levels) > 2 * _MAX_CONDITION_LEVELS + 1
        and OTHER_LEVELS not in column.levels
    )
    if not uses_threshold:
        order = order[np.argsort(-totals[0, order] / totals[1, order], kind="stable")]
    cumulative = totals[:, order].cumsum(axis=1)
    heads = np.divide(*(cumulative[:, :-1] + offsets))
    if uses_threshold:
        values = distribution.values[order]
        tails = np.divide(*(cumulative[:, -1:] - cumulative[:, :-1] + offsets))
        for operator, scores in (("≤", heads), (">", tails)):
            best = scores.argmax()
            worse = np.flatnonzero(scores < scores[best] - _ROUNDING_F1_TOLERANCE)
            first = worse[worse < best].max(initial=-1) + 1
            last = worse[worse > best].min(initial=len(scores))
            threshold = _round_between(float(values[first]), float(values[last]))
            threshold = threshold if column.has_numbers else values[best]
            yield scores[best], Condition(column, operator, threshold)
        return
    for count, score in enumerate(heads, start=1):
        operator, levels = "is", order[:count]
        if count > len(order) - count:
            operator, levels = "is not", order[count:]
        if len(levels) <= _MAX_CONDITION_LEVELS and OTHER_LEVELS not in (
            column.levels[i] for i in levels
        ):
            yield score, Condition(column, operator, levels=tuple(sorted(levels.tolist())))


def _round_between(low: float, high: float) -> float:
    """A number in [low, high) with few digits, near the middle."""
    middle, margin = low / 2 + high / 2, high / 4 - low / 4
    if high - low == 1 and low.is_integer():
        return low
    for digits in range(1, 16):
        if abs((rounded := float(f"{middle:.{digits}g}")) - middle) <= margin and rounded < high:
            return rounded
    return low
