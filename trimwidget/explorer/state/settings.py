"""The settings that determine a fit, and the estimator that they describe."""

from collections.abc import Hashable
from typing import Any

from ..._utils.validation import check_fraction, check_integer, check_option, check_ratio
from ...search import EFFORTS
from .methods import METHODS

MAX_CLUSTERS = 50
DEFAULT_SETTINGS: dict[str, Any] = {
    "method": "tclust",
    "k": 3,
    "alpha": 0.05,
    "c": 12.0,
    "effort": "normal",
    "random_state": 0,
}
# Every other parameter of any estimator is an option.
OPTION_DEFAULTS = {
    name: default
    for method in METHODS.values()
    for name, default in method.defaults.items()
    if name not in {*DEFAULT_SETTINGS, "n_clusters", "init"}
}
_MODEL_SETTINGS = {"alpha", "c", *OPTION_DEFAULTS} - {"n_jobs"}


def check_setting(name: str, value: Any) -> Any:
    """Return a setting or "options" as a plain Python value, or raise if it is invalid."""
    match name:
        case "method":
            return check_option(name, value, METHODS)
        case "k":
            return check_integer(name, value, 1, MAX_CLUSTERS)
        case "alpha":
            return check_fraction(name, value)
        case "c":
            return check_ratio(name, value)
        case "effort":
            return check_option(name, value, EFFORTS)
        case "random_state":
            return check_integer(name, value, 0, 2**32 - 1)
    return _check_options(value)


def _check_options(options: dict[str, Any]) -> dict[str, Any]:
    if unknown := sorted(options.keys() - OPTION_DEFAULTS.keys()):
        raise TypeError(
            f"There is no setting {unknown[0]!r}. "
            f"Choose among {', '.join([*DEFAULT_SETTINGS, *sorted(OPTION_DEFAULTS)])}."
        )
    for method in METHODS:
        make_estimator(options | {"method": method, "k": 1}).check_settings()
    return options


def get_estimator_parameters(settings: dict[str, Any]) -> dict[str, Any]:
    """The constructor arguments of the method's estimator, omitting settings that it lacks."""
    arguments = settings | {"n_clusters": settings["k"]}
    defaults = METHODS[settings["method"]].defaults
    return {name: arguments.get(name, default) for name, default in defaults.items()}


def make_estimator(settings: dict[str, Any]) -> Any:
    return METHODS[settings["method"]].estimator(**get_estimator_parameters(settings))


def merge_model_settings(settings: dict[str, Any], estimator: Any) -> dict[str, Any]:
    """`settings` with the model of `estimator`. Those that only steer the search are kept."""
    method = next(name for name, method in METHODS.items() if method.estimator is type(estimator))
    current = OPTION_DEFAULTS | settings
    changes = {
        name: value
        for name, value in estimator.get_params().items()
        if name in _MODEL_SETTINGS and value != current[name]
    }
    return settings | changes | {"method": method, "k": int(estimator.n_clusters)}


def make_cache_key(settings: dict[str, Any]) -> Hashable:
    """A key that is equal for settings that give the same fit."""
    return settings["method"], *get_estimator_parameters(settings).values()
