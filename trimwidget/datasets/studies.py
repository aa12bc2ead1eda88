"""A Monte Carlo study of the effect of trimming and the constraint on skew-normal estimates."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from .._utils.parallel import get_task_n_jobs, map_tasks, spawn_seeds
from .._utils.typing import Array
from .._utils.validation import check_integer
from ..data import Data
from ..estimators import TrimmedSkewNormalMixture
from ..inputs import MAX_REPLICATES
from .skewed import CONTAMINATIONS, TRUE_MEANS, TRUE_PARAMETERS, skewed_groups

# (alpha, c). The 25 outliers are 5% of 500 rows.
PROTECTIONS = {
    "neither": (0.0, 1e10),
    "constraint": (0.0, 12.0),
    "trimming": (0.05, 1e10),
    "both": (0.05, 12.0),
    "both, alpha doubled": (0.10, 12.0),
}


def skew_study(
    replicates: int = 100,
    *,
    contaminations: Sequence[str] = CONTAMINATIONS,
    protections: Mapping[str, tuple[float, float]] = PROTECTIONS,
    random_state: Any = 0,
) -> pd.DataFrame:
    """Fit k=2, q=1 to samples of `skewed_groups`, for each contamination and named (alpha, c).

    Returns `contamination`, `protection`, `alpha`, `c`, `bias` (the norm of the mean error) and
    `mse` (summed over the weights, locations, skewness and distinct entries of the scales). All
    cells use the same inliers. Replicates run on the workers of `joblib.parallel_config`.

    >>> skew_study(2, contaminations=["scattered"]).shape
    (5, 6)
    """
    seeds = spawn_seeds(random_state, check_integer("replicates", replicates, 1, MAX_REPLICATES))
    shared = contaminations, list(protections.values()), get_task_n_jobs()
    errors = np.array(list(map_tasks(_compute_errors, seeds, *shared)))
    cells = [(kind, name, *pair) for kind in contaminations for name, pair in protections.items()]
    return pd.DataFrame(cells, columns=["contamination", "protection", "alpha", "c"]).assign(
        bias=np.linalg.norm(errors.mean(axis=0), axis=1), mse=(errors**2).sum(axis=2).mean(axis=0)
    )


def _compute_errors(
    seed: int,
    contaminations: Sequence[str],
    protections: Sequence[tuple[float, float]],
    n_jobs: int | None,
) -> list[Array]:
    errors, truth = [], _flatten_parameters(TRUE_PARAMETERS, [0, 1])
    for contamination in contaminations:
        data = Data(skewed_groups(contamination, seed)[["x", "y"]])
        for alpha, c in protections:
            model = TrimmedSkewNormalMixture(2, alpha=alpha, c=c, random_state=seed, n_jobs=n_jobs)
            fit = model.solve(data)
            order = min([0, 1], [1, 0], key=lambda o: ((fit.centres[o] - TRUE_MEANS) ** 2).sum())
            errors.append(_flatten_parameters(fit.parameters, order) - truth)
    return errors


def _flatten_parameters(parameters: dict[str, Array], order: list[int]) -> Array:
    distinct = parameters | {"scales": parameters["scales"][:, [0, 0, 1], [0, 1, 1]]}
    return np.concatenate([value[order].ravel() for value in distinct.values()])
