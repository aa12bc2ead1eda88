"""User options of trimmed k-means."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

from ..options import Choice, ChoiceOption, NumberOption


def _has_power_penalty(parameters: Mapping[str, Any]) -> bool:
    return isinstance(parameters["penalty"], Real)


OPTIONS = (
    ChoiceOption(
        name="penalty",
        label="Penalty",
        choices=(
            Choice("Squared", {"penalty": "squared"}),
            Choice("Absolute", {"penalty": "absolute"}),
            Choice("Huber", {"penalty": "huber"}),
            Choice("Max", {"penalty": "max"}),
            Choice("Power", {"penalty": 1.5}, _has_power_penalty),
            Choice("Your function", {}, lambda parameters: callable(parameters["penalty"])),
        ),
    ),
    NumberOption(name="penalty", label="Power", is_applicable=_has_power_penalty),
    NumberOption(
        name="huber_scale",
        label="Scale",
        is_applicable=lambda parameters: parameters["penalty"] == "huber",
    ),
)
