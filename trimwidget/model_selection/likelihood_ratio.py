"""The likelihood-ratio statistic of k + 1 against k components, by a search or by a short one."""

from typing import Any

import numpy as np

from .._utils.typing import Array
from ..data import Data, TiledData
from ..fit import Fit
from ..inputs import clone_with
from ..models.proposal_kinds import RELOCATE, RELOCATE_TO_WORST, SPLIT
from ..search import config
from ..search.runner import EMRunner
from ..search.stage import SearchStage

# The moves that add a component: a fixed set, and more for each existing component.
_MOVE_KINDS, _KINDS_PER_COMPONENT = (RELOCATE_TO_WORST, RELOCATE, SPLIT), (RELOCATE, SPLIT)
_TOLERANCE = 0.005  # in the log-likelihood
_MAX_ITERATIONS, _BRIEF_ITERATIONS = 100, 3
_LOOKAHEAD_ITERATIONS = config.LOOKAHEAD_ITERATIONS * config.SOFT_LOOKAHEAD_FACTOR


class LikelihoodRatio:
    """Twice the gain in log-likelihood from k to k + 1 components, given a warm start for k."""

    def __init__(self, estimator: Any, warm_start: Fit, rng: np.random.Generator) -> None:
        self._null, self._alternative = (
            clone_with(estimator, n_clusters=k, effort="quick", random_state=rng)
            for k in (warm_start.k, warm_start.k + 1)
        )
        self._warm_start, self._rng = warm_start, rng
        self._calibration = warm_start.calibrate() if warm_start.family.has_missing_cells else None

    def compute_statistic(self, data: Data) -> float:
        """The data and the replicates get this same search. A longer one for the data alone
        would reject too often."""
        null_fit = self._null.refine(data, [self._warm_start])
        alternative_fit = self._alternative.solve(data, [null_fit])
        gain = alternative_fit.compute_signed_objective(data)
        gain -= null_fit.compute_signed_objective(data)
        return max(0.0, 2 * gain)

    def screen_statistic(self, data: Data, target: float, is_brief: bool = False) -> float:
        """The statistic from one batch of moves, of which those that cannot reach `target` stop.

        `is_brief` is for a target far above the typical statistic: fewer moves and iterations.
        It works in the warm start's coordinates and builds no `Fit`: on small data, those steps
        take longer than the iterations.
        """
        fit, k = self._warm_start, self._warm_start.k
        rows = TiledData.from_values(
            data.values, fit.standardizer, data.weights, data.has_missing_cells
        )
        if self._calibration is not None:
            rows = self._calibration.apply(rows)
        trimmed_weight = data.get_trimmed_weight(fit.alpha, self._null.fractional)
        options: dict[str, Any] = {
            "max_iter": _BRIEF_ITERATIONS if is_brief else _MAX_ITERATIONS,
            "tol": _TOLERANCE / fit.kept_weight,
            "accelerate": True,
        }
        runner = EMRunner(fit.family, fit.standardizer, rows, k + 1, trimmed_weight)
        params: Array = np.vstack([fit.params, fit.params[0]])[None]
        params[0, k, 0] = 0.0
        if fit.family.has_free_weights:  # then an empty component changes nothing
            [null] = runner.run(params, **options)
        else:
            null_runner = EMRunner(fit.family, fit.standardizer, rows, k, trimmed_weight)
            [null] = null_runner.run(params[:, :k], **options)
        kinds = np.array(_MOVE_KINDS + _KINDS_PER_COMPONENT * (0 if is_brief else k))
        results = runner.run(
            SearchStage(runner, self._rng, False).make_proposals(kinds, params[0]),
            pruning_threshold=null.log_likelihood + target / 2 - config.PRUNING_MARGIN,
            lookahead_iterations=_LOOKAHEAD_ITERATIONS,
            project=True,
            **options,
        )
        gain = max(result.log_likelihood for result in results) - null.log_likelihood
        return max(0.0, 2 * gain)
