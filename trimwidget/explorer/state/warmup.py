"""Compilation of the other methods' kernels in the background, where none are cached."""

import threading
from contextlib import suppress
from typing import Any

import numpy as np

from ...data import Data
from .compilation import observe_compilation
from .methods import METHODS
from .settings import make_estimator

# Each has separate kernels. The most commonly used come first.
_VARIANTS: tuple[dict[str, Any], ...] = (
    *({"method": method} for method in METHODS),
    {"method": "tclust", "covariance_type": "tied"},
    {"method": "tclust", "covariance_type": "diag"},
    {"method": "tclust", "cell_alpha": 0.05},
)
_ROW_COUNT = 40

_thread: threading.Thread | None = None


def start_warmup(has_missing_cells: bool) -> None:
    """Fit each variant to a small table on a background thread, once for each process."""
    global _thread
    if _thread is None:
        _thread = threading.Thread(
            target=_fit_variants, args=[has_missing_cells], name="trimwidget-warmup", daemon=True
        )
        _thread.start()


def _fit_variants(has_missing_cells: bool) -> None:
    values = np.random.default_rng(0).normal(size=(_ROW_COUNT, 2))
    if has_missing_cells:
        values[0, 0] = np.nan
    data = Data(values)
    for variant in _VARIANTS:
        settings = {"k": 2, "effort": "quick", "random_state": 0, "n_jobs": 1} | variant
        # The user's own fit with that method would report the same error.
        with observe_compilation(lambda: None), suppress(Exception):
            make_estimator(settings).solve(data).compute_certainty(data)
