"""Fast solvers for robust clustering, and Jupyter widgets to explore their fits."""

from importlib import import_module
from typing import Any

# Names load on first use, so that fitting a model never imports the widget libraries.
_MODULE_BY_NAME = {
    "Data": "data",
    "Fit": "fit",
    "FitWarning": "estimators",
    "TClust": "estimators",
    "TrimmedGaussianMixture": "estimators",
    "TrimmedKMeans": "estimators",
    "TrimmedSkewNormalMixture": "estimators",
    "skew_study": "datasets.studies",
    "Explorer": "explorer",
    "explore": "explorer",
    "load": "explorer.loading",
    "load_model": "scoring.model_file",
    "label_rows": "scoring.new_rows",
    "describe_clusters": "reporting.statistics",
    "read_table": "tables",
    "bootstrap_stability": "diagnostics",
    "compare_fits": "diagnostics",
    "criterion_map": "model_selection",
    "discriminant_factors": "diagnostics",
    "distinct_solutions": "model_selection",
    "explain_row": "diagnostics",
    "first_trimmed": "model_selection",
    "likelihood_curves": "model_selection",
    "local_optima": "diagnostics",
    "monitor_alpha": "model_selection",
    "reweight": "diagnostics",
    "standout_columns": "diagnostics",
    "select_model": "model_selection",
    "suggest": "model_selection",
    "allocation_check": "univariate.allocation",
    "posterior_table": "univariate.allocation",
    "bootstrap_test": "model_selection.bootstrap",
    "likelihood_by_k": "model_selection.components",
    "silverman_test": "univariate.silverman",
    "critical_bandwidths": "univariate.smoothing",
    "kernel_density": "univariate.smoothing",
}

_SUBPACKAGES = ("datasets", "plotting")

__all__ = [*_SUBPACKAGES, *_MODULE_BY_NAME]


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return import_module(f".{name}", __name__)
    if name in _MODULE_BY_NAME:
        return getattr(import_module(f".{_MODULE_BY_NAME[name]}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
