"""Conversion between the explorer's pictures and the `Solution`s of grids and diagnostics."""

from ...model_selection import Solution
from ..state import State
from ..state.picture import Picture
from ..state.settings import merge_model_settings


def to_solution(picture: Picture) -> Solution:
    return Solution.from_fit(picture.estimator, picture.fit, picture.data)


def show_solution(state: State, solution: Solution) -> None:
    """Apply a solution's settings, and display its fit without a new search."""
    fit = solution.restore_fit(state.data)
    state.show_fit(fit, **merge_model_settings(state.settings, solution.model))
