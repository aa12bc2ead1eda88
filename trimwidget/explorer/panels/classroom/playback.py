"""The solver's iterations, each split into assignment, trimming and update."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from ....fit import Fit


class PlaybackFrame(NamedTuple):
    phase: Literal["assign", "trim", "update", "end"]
    iteration: int  # from 1
    fit: Fit  # to draw
    objectives: tuple[float, ...]  # after each trimming so far


def iter_playback_frames(fits: Iterator[Fit]) -> Iterator[PlaybackFrame]:
    """Three frames for each fit of an estimator's `steps`; the last frame has phase "end"."""
    fit, iteration = next(fits), 1
    objectives: tuple[float, ...] = ()
    while True:
        yield PlaybackFrame("assign", iteration, _replace_labels(fit, fit.nearest), objectives)
        objectives = (*objectives, fit.objective)
        yield PlaybackFrame("trim", iteration, fit, objectives)
        next_fit = next(fits, None)
        if next_fit is None:
            yield PlaybackFrame("end", iteration, fit, objectives)
            return
        yield PlaybackFrame("update", iteration, _replace_labels(next_fit, fit.labels), objectives)
        fit, iteration = next_fit, iteration + 1


def _replace_labels(fit: Fit, labels: np.ndarray) -> Fit:
    return replace(fit, labels=labels, sizes=np.bincount(labels + 1, minlength=fit.k + 1)[1:])
