"""Declarations of a model's user options, from which the explorer generates its controls.

`parameters` is always the estimator's `get_params()`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

type Predicate = Callable[[Mapping[str, Any]], bool]

NUMERIC_TYPES = ("continuous", "ordinal", "zero_inflated")


@dataclass(frozen=True, kw_only=True)
class Option:
    name: str  # identifies the control; for flags and numbers it is the estimator parameter
    label: str
    is_applicable: Predicate = lambda parameters: True
    column_types: tuple[str, ...] = ()  # if any, it has no effect without a column of these types


@dataclass(frozen=True, kw_only=True)
class FlagOption(Option):
    """A Boolean parameter."""


@dataclass(frozen=True, kw_only=True)
class NumberOption(Option):
    """A real parameter, entered in a text box."""


@dataclass(frozen=True, kw_only=True)
class FractionOption(Option):
    """A parameter in [0, 1), moved with a slider from 0 to `slider_max`."""

    slider_max: float


@dataclass(frozen=True)
class Choice:
    label: str
    updates: Mapping[str, Any]  # the parameters that selecting it sets; empty if code alone can
    predicate: Predicate | None = None  # by default, whether all updates are in effect

    def is_selected(self, parameters: Mapping[str, Any]) -> bool:
        if self.predicate is not None:
            return self.predicate(parameters)
        return all(parameters[name] == value for name, value in self.updates.items())


@dataclass(frozen=True, kw_only=True)
class ChoiceOption(Option):
    """One of several choices. The first one that `is_selected` is the current one."""

    choices: tuple[Choice, ...]
