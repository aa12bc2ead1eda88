"""The stopping rule."""

import math

from trimwidget.search.stopping import StoppingRule


def count_rounds(rule, rounds):
    for count, (is_improved, rediscovery_weight) in enumerate(rounds):
        if rule.is_met:
            return count
        rule.record_round(is_improved, rediscovery_weight)
    raise AssertionError("The rule was never met.")


def test_stops_after_the_stalled_rounds():
    assert count_rounds(StoppingRule(3, math.inf), [(False, 0.0)] * 9) == 3


def test_an_improvement_resets_the_stalled_rounds():
    rounds = [(False, 0.0), (False, 0.0), (True, 0.0), *[(False, 0.0)] * 9]
    assert count_rounds(StoppingRule(3, math.inf), rounds) == 6


def test_rediscoveries_accumulate_until_an_improvement():
    assert count_rounds(StoppingRule(9, 2.5), [(False, 1.0)] * 12) == 3
    assert count_rounds(StoppingRule(9, 2.5), [(False, 2.0), (True, 0.5), *[(False, 1.0)] * 9]) == 4


def test_agreeing_starts_do_not_replace_a_failed_round():
    rule = StoppingRule(9, 1.0, rediscovery_weight=100.0)
    assert count_rounds(rule, [(True, 100.0), *[(False, 0.0)] * 9]) == 2
