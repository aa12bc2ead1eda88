"""The best distinct local optima found so far."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from .._native.em import EMResult
from .._utils.typing import Array


@dataclass(slots=True)
class Optimum:
    params: Array
    result: EMResult
    start_count: int = 0  # independent starts that converged to it

    @property
    def log_likelihood(self) -> float:
        return self.result.log_likelihood


class EliteSet:
    """Sorted, best first. Log-likelihoods within `resolution` of each other are one optimum."""

    def __init__(self, capacity: int, resolution: float) -> None:
        self.capacity, self.resolution = capacity, resolution
        self.optima: list[Optimum] = []

    @property
    def best(self) -> Optimum:
        return self.optima[0]

    @property
    def best_log_likelihood(self) -> float:
        return self.best.log_likelihood if self.optima else -math.inf

    def update(self, candidates: Iterable[Optimum]) -> None:
        """A candidate that has not converged is admitted only if it is the best."""
        for candidate in candidates:
            value = candidate.log_likelihood
            if self.optima and not candidate.result.converged and value <= self.best_log_likelihood:
                continue
            for known in self.optima:
                if abs(known.log_likelihood - value) <= self.resolution:
                    known.start_count += candidate.start_count
                    if value > known.log_likelihood + 1e-3 * self.resolution:
                        known.params, known.result = candidate.params, candidate.result
                    break
            else:
                self.optima.append(candidate)
                self.optima.sort(key=lambda optimum: -optimum.log_likelihood)
                del self.optima[self.capacity :]
