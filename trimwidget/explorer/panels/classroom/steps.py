"""Stepping and playing through the solver's iterations."""

import time
from dataclasses import replace
from itertools import islice
from typing import Any

import ipywidgets as w
import numpy as np
import traitlets as t

from ....plotting.ticks import compute_linear_ticks
from ...formatting import format_error, format_value
from ...palette import PALETTE, TEXT_COLOUR
from ...plots.scatter import PointerEvent, ScatterView
from ...state import State
from ...state.executor import LatestTaskExecutor
from ...state.fit import FitState
from ...state.linked import synchronize_state
from ...state.picture import Picture
from ...state.settings import make_estimator
from ...widgets.chart import Chart, make_scale
from ...widgets.helpers import make_row, set_traits_silently
from ...widgets.markup import render_note, render_text
from ...widgets.view import View
from .playback import PlaybackFrame, iter_playback_frames

# Playback accelerates, as late iterations change little.
_INITIAL_DELAY_SECONDS, _MIN_DELAY_SECONDS = 0.6, 0.06
_SKIP_BATCH_SECONDS = 0.25  # between redraws while skipping, so that the kernel stays responsive
_HIT_RADIUS = 0.05  # around a centre, as a fraction of the plot's extent
_MAX_RANGE_RATIO = 2.0  # by which the start may widen the trace's range
_OBJECTIVE_TOLERANCE = 2e-3  # a smaller relative difference is not visible in the plot


class Steps(View):
    """One run of the explorer's method, from a random start or from user-placed centres."""

    playing = t.Bool(False)
    frame: PlaybackFrame

    def __init__(self, state: State) -> None:
        super().__init__(state, "tw-classroom", "tw-steps")
        self.playback_state = State(
            state.table, fit_state=FitState(auto_refit=False, postprocess=self._style_picture)
        )
        self.scatter = ScatterView(self.playback_state)
        self.back_button = self.make_button("Back", lambda: self._seek_frame(self._frame_index - 1))
        self.step_button = self.make_button("Step", self.step_forward)
        self.play_button = self.make_button(
            "Play", lambda: setattr(self, "playing", not self.playing)
        )
        self.skip_button = self.make_button("End", self.skip_to_end, "Skip to the last iteration")
        self.caption = w.HTML().add_class("tw-sentence")
        self.chart = Chart(make_scale(min=0.5), height=124)
        self.reference_line = self.chart.add_lines(
            colors=[TEXT_COLOUR], line_style="dashed", stroke_width=1
        )
        self.objective_line = self.chart.add_lines(
            colors=[PALETTE[0]], marker="circle", marker_size=30
        )
        self.chart.x_axis.tick_format, self.chart.y_axis.tick_format = "d", ",.12~r"
        self._main_picture: Picture | None = None
        self._centres: np.ndarray | None = None
        self._unplaced_centres: list[int] = []  # in the order in which clicks place them
        self._press_point = np.zeros(2)
        self._pressed_centre: int | None = None
        self._dragged_centre: int | None = None
        self._restart_count = self._frame_index = 0
        self._is_skipping = False
        self._timer = LatestTaskExecutor(lambda error: setattr(state, "error", format_error(error)))
        buttons = make_row(
            self.make_button("Random start", self.restart_randomly),
            self.back_button,
            self.step_button,
            self.play_button,
            self.skip_button,
        )
        self.children = [buttons, self.caption, self.scatter, self.chart]
        self.playback_state.observe(lambda change: setattr(state, "error", change.new), "error")
        self.watch_settled(self._on_settled_picture, "plane")

    def restart_randomly(self) -> None:
        """Restart from another random initialization."""
        self._centres, self._restart_count = None, self._restart_count + 1
        self._seek_frame(0)

    def move_centre(self, pointer: PointerEvent) -> None:
        """Restart with a centre at the pointer: a dragged one, or for clicks each one in turn."""
        if self._main_picture is None or self.playback_state.plane is None:
            return
        basis = self.playback_state.plane.basis
        if pointer.phase == "down":
            if self._centres is None or self._frame_index or not self._unplaced_centres:
                self._unplaced_centres = list(range(self.frame.fit.k))
            self._centres = self.frame.fit.centres.copy()
            fit = self._main_picture.fit
            extent = np.ptp(fit.impute(self._main_picture.data)[fit.labels >= 0] @ basis, axis=0)
            gaps = (np.abs(self._centres @ basis - pointer.point) - _HIT_RADIUS * extent).max(1)
            self._pressed_centre = int(gaps.argmin()) if gaps.min() <= 0 else None
            self._press_point, self._dragged_centre = pointer.point, None
        elif self._centres is not None:
            if self._dragged_centre is None:
                is_drag = (pointer.point != self._press_point).any()
                self._dragged_centre = self._choose_centre(is_drag)
            centre = self._centres[self._dragged_centre]
            centre += (pointer.point - centre @ basis) @ np.linalg.pinv(basis)
            self._seek_frame(0)

    def step_forward(self, duration_seconds: float = 0.0) -> None:
        """Advance by as many frames as take `duration_seconds` to compute, and at least one."""
        if self._main_picture is not None and self.frame.phase != "end":
            deadline = time.monotonic() + duration_seconds
            for frame in self._frames:
                self._frame_index += 1
                if frame.phase == "end" or time.monotonic() >= deadline:
                    self._show_frame(self._main_picture, frame)
                    break

    def skip_to_end(self) -> None:
        """Play the remaining frames without delays. Setting `playing` to False interrupts it."""
        if self._main_picture is not None and self.frame.phase != "end":
            self.playing = False
            self._is_skipping = self.playing = True

    def close(self) -> None:
        if self.comm is not None:
            self.playing = False
            self.playback_state.close()
        super().close()

    def _choose_centre(self, is_drag: bool) -> int:
        """The index of the centre to move. A click never moves one that has been placed."""
        pressed, unplaced = self._pressed_centre, self._unplaced_centres
        index = pressed if pressed is not None and (is_drag or pressed in unplaced) else unplaced[0]
        if index in unplaced:
            unplaced.remove(index)
        return index

    def _style_picture(self, picture: Picture) -> Picture:
        """Fix each cluster's colour, and draw the kept region only after trimming."""
        return replace(
            picture,
            colour_indices=tuple(range(picture.fit.k)),
            shows_region=self.frame.phase in ("trim", "end") and picture.fit.alpha > 0,
        )

    def _on_settled_picture(self, picture: Picture) -> None:
        previous = self._main_picture
        if picture.fit.p == 1 or picture.prepared is not self.state.prepared:
            self._main_picture, self.playing = None, False
            return
        self._main_picture = picture
        synchronize_state(self.playback_state, self.state, picture.settings)
        if picture.fit.level_probabilities:  # a position does not determine the levels' shares
            self.playback_state.tools = {}
        elif not self.playback_state.tools:
            self.playback_state.tools = {"centres": ("Place centres", self.move_centre)}
            self.playback_state.tool = "centres"
        if (
            previous is None
            or previous.prepared is not picture.prepared
            or previous.fit.k != picture.fit.k
        ):
            self._centres = None
        if picture is not previous:
            self._seek_frame(0)

    def _seek_frame(self, frame_index: int) -> None:
        """Replay from the start, which costs less than storing the labels of every frame."""
        self.playing = False
        if (main_picture := self._main_picture) is not None:
            seed = main_picture.settings["random_state"] + self._restart_count
            estimator = make_estimator(main_picture.settings | {"random_state": seed})
            self._frame_index = max(0, frame_index)
            steps = iter_playback_frames(estimator.steps(main_picture.data, self._centres))
            self._frames = islice(steps, self._frame_index, None)
            self._show_frame(main_picture, next(self._frames))

    def _show_frame(self, main_picture: Picture, frame: PlaybackFrame) -> None:
        self.frame = frame
        self.playback_state.show_fit(frame.fit)
        self.back_button.disabled = not self._frame_index
        self.step_button.disabled = self.skip_button.disabled = frame.phase == "end"
        heading, sentence = _describe_frame(frame, main_picture)
        hint = "Click to place each centre in turn, or drag one."
        if main_picture.fit.level_probabilities:
            hint = "With categorical or zero-inflated columns, centres cannot be placed by hand."
        hint *= self._frame_index == 0
        self.caption.value = f"<b>{heading}</b> {render_text(sentence)}{render_note(hint)}"
        iteration_count = max(5, len(frame.objectives))
        self.objective_line.scales["x"].max = iteration_count + 0.5
        x_axis = self.chart.x_axis
        x_axis.tick_values = compute_linear_ticks(0, iteration_count, min(iteration_count, 10))[1:]
        main_fit, objectives = main_picture.fit, np.array(frame.objectives)
        x_axis.label = f"{main_fit.objective_name.capitalize()} by iteration; dashed: best fit"
        low, high = _compute_trace_range(frame.objectives, main_fit.objective)
        set_traits_silently(self.chart.y_axis.scale, min=low, max=high)
        self.chart.y_axis.tick_values = compute_linear_ticks(low, high, 5)
        set_traits_silently(self.objective_line, x=np.arange(len(objectives)) + 1.0, y=objectives)
        set_traits_silently(
            self.reference_line, x=[0.5, iteration_count + 0.5], y=[main_fit.objective] * 2
        )
        if frame.phase == "end":
            self.playing = False

    def _advance_playback(self) -> None:
        self.step_forward(_SKIP_BATCH_SECONDS if self._is_skipping else 0.0)
        if self.playing:
            factor = 0.0 if self._is_skipping else 0.8 ** (self.frame.iteration - 1)
            delay = max(_MIN_DELAY_SECONDS, _INITIAL_DELAY_SECONDS * factor)
            self._timer.submit(lambda check: self._timer.post(self._advance_playback), delay)

    @t.observe("playing")
    def _on_playing_change(self, change: Any) -> None:
        self.play_button.description = "Pause" if self.playing else "Play"
        self._is_skipping &= self.playing
        self._timer.cancel()
        if self.playing and self._main_picture is not None:
            if self.frame.phase == "end":
                self._seek_frame(0)
                self.playing = True
            else:
                self._advance_playback()

    @t.observe("visible")
    def _pause_while_hidden(self, change: Any) -> None:
        self.playing = False


def _compute_trace_range(objectives: tuple[float, ...], best: float) -> tuple[float, float]:
    """The y range of the trace. It omits the start if that would flatten the later iterations."""
    low, high = min([best, *objectives[1:]]), max([best, *objectives[1:]])
    full_low, full_high = min([best, *objectives]), max([best, *objectives])
    if len(objectives) < 3 or full_high - full_low <= _MAX_RANGE_RATIO * (high - low):
        low, high = full_low, full_high
    padding = 0.08 * (high - low) or 0.01 * abs(best) or 1.0
    return low - padding, high + padding


def _describe_frame(frame: PlaybackFrame, main_picture: Picture) -> tuple[str, str]:
    fit = frame.fit
    objective = f"{fit.objective_name} {format_value(fit.objective, 5)}"
    if frame.phase == "end":
        gain = (fit.scaled_objective - main_picture.fit.scaled_objective) * (
            1 if fit.higher_is_better else -1
        )
        verdict = "This is about as good as the main picture's fit."
        scale = fit.kept_weight if fit.family.has_density else abs(fit.objective)
        if gain < -_OBJECTIVE_TOLERANCE * scale:
            verdict = (
                "This is only a local optimum: the main picture has "
                f"{format_value(main_picture.fit.objective, 5)}."
                " That is why the solver tries many starts."
            )
        return "Converged." if fit.converged else "Stopped.", f"It ends at {objective}. {verdict}"
    soft_assignment = (
        "Every row is shared among the clusters by its posteriors, "
        "and takes the likeliest one's colour."
    )
    hard_assignment = "Every row goes to its best cluster."
    sentences = {
        "assign": soft_assignment if fit.family.is_mixture else hard_assignment,
        "trim": f"The {fit.n_trimmed:,} rows that fit worst are set aside: {objective}.",
        "update": "Each cluster is fitted again to its kept rows, so its centre moves.",
    }
    return f"{frame.iteration}. {frame.phase.capitalize()}.", sentences[frame.phase]
