"""The stops of the page's sliders, and a fit for each combination of them."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from ....diagnostics import Solution
from ....estimators.restoration import restore_fit
from ....model_selection.grid import get_neighbours
from ....model_selection.subsampled_grid import make_grid_solver
from ...state.naming import NameMatcher
from ...state.picture import Picture, match_colour_indices
from ...state.settings import MAX_CLUSTERS, make_estimator

_ALPHAS = (0.0, 0.025, 0.05, 0.1, 0.15, 0.2, 0.3)
_CS = (1.0, 4.0, 12.0, 100.0)
_MIN_LAST_K, _MAX_K_STOPS = 5, 7
# The page's size is about proportional to the number of clusters in all of its fits.
_MAX_TOTAL_CLUSTERS = 800
_GRID_TIME_FRACTION = 0.8

type Stops = dict[str, list[float]]  # the ascending values of alpha, k and c
type StopIndex = tuple[int, ...]


def choose_stops(picture: Picture) -> Stops:
    """Stops that include the picture's settings. A setting without effect has that one stop."""
    settings = picture.settings
    last_k = min(MAX_CLUSTERS, max(_MIN_LAST_K, settings["k"] + 1))
    stops = {
        "alpha": _insert_stop(_ALPHAS, settings["alpha"]),
        "k": [*range(1, last_k + 1)][-_MAX_K_STOPS:],
        "c": _insert_stop(_CS if picture.fit.family.has_constraint else (), settings["c"]),
    }
    while len(stops["alpha"]) * sum(stops["k"]) * len(stops["c"]) > _MAX_TOTAL_CLUSTERS:
        name, values = max(stops.items(), key=lambda item: len(item[1]))
        values.pop(0 if values.index(settings[name]) >= len(values) / 2 else -1)
    return stops


def get_stop_index(stops: Stops, picture: Picture) -> StopIndex:
    return tuple(values.index(picture.settings[name]) for name, values in stops.items())


def fit_stops(
    picture: Picture, stops: Stops, report_progress: Callable[[float], None]
) -> Iterator[tuple[StopIndex, Picture | str]]:
    """Yield each stop's picture, or the reason that it cannot be fitted.

    The stop of `picture` keeps it. Every other stop takes its colours from the neighbour that is
    one step closer to that stop.
    """
    settings = {
        index: picture.settings
        | {name: values[i] for i, (name, values) in zip(index, stops.items(), strict=True)}
        for index in itertools.product(*(range(len(values)) for values in stops.values()))
    }
    # The exchange between neighbours makes up for the short searches.
    models = {index: make_estimator(settings[index] | {"effort": "quick"}) for index in settings}
    data, origin = picture.data, get_stop_index(stops, picture)
    solver = make_grid_solver(
        models,
        data,
        lambda fraction, _: report_progress(_GRID_TIME_FRACTION * fraction),
        known=[Solution.from_fit(picture.estimator, picture.fit, data)],
    )
    solutions, finished = solver.solve(), itertools.count(1)
    name_matcher = NameMatcher(picture)

    # Depth first, so that only the fits on one path are in memory.
    def visit_stop(
        index: StopIndex, previous: Picture
    ) -> Iterator[tuple[StopIndex, Picture | str]]:
        current = previous
        if index != origin and index in solutions:
            solution = solutions.pop(index)
            estimator = solution.model
            fit = restore_fit(estimator, data, solution.parameters, binds=solution.binds)
            current = replace(
                picture,
                settings=settings[index],
                estimator=estimator,
                fit=fit,
                max_posteriors=fit.compute_certainty(data),
                colour_indices=match_colour_indices(previous, fit, data),
            )
            current = name_matcher.assign_names(current)
        is_infeasible = current is previous and index != origin
        yield index, str(solver.errors[index]) if is_infeasible else current
        fraction = next(finished) / len(settings)
        report_progress(_GRID_TIME_FRACTION + (1 - _GRID_TIME_FRACTION) * fraction)
        for other in get_neighbours(index):
            if other in settings and other != origin and _step_towards(other, origin) == index:
                yield from visit_stop(other, current)

    yield from visit_stop(origin, picture)


def _step_towards(index: StopIndex, origin: StopIndex) -> StopIndex:
    """Alpha returns first, then c and then k, so colours are most stable along alpha."""
    axis = next(axis for axis in (0, 2, 1) if index[axis] != origin[axis])
    step = 1 if index[axis] < origin[axis] else -1
    return (*index[:axis], index[axis] + step, *index[axis + 1 :])


def _insert_stop(values: Sequence[float], value: float) -> list[float]:
    """The values with `value`, which replaces any within a fifth of it, except the first."""
    others = [other for other in values[1:] if not math.isclose(other, value, rel_tol=0.2)]
    return sorted({*values[:1], *others, value})
