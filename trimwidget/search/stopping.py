"""The rule that ends a local search."""

from dataclasses import dataclass


@dataclass(slots=True)
class StoppingRule:
    """Stop after too many rounds without an improvement, or when proposals keep finding the best.

    `rediscovery_weight` is the sum of `config.REDISCOVERY_WEIGHTS` over the proposals that have
    converged to the current best fit.
    """

    max_stalled_rounds: float
    rediscovery_threshold: float
    rediscovery_weight: float = 0.0
    round_count: int = 0
    stalled_round_count: int = 0

    def record_round(self, is_improved: bool, rediscovery_weight: float) -> None:
        self.round_count += 1
        if is_improved:
            self.rediscovery_weight, self.stalled_round_count = 0.0, 0
        else:
            self.stalled_round_count += 1
        self.rediscovery_weight += rediscovery_weight

    @property
    def is_met(self) -> bool:
        """Never before a round of moves from the best fit has failed."""
        return self.stalled_round_count > 0 and (
            self.stalled_round_count >= self.max_stalled_rounds
            or self.rediscovery_weight >= self.rediscovery_threshold
        )
