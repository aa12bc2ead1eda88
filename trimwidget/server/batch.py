"""`trimwidget FILE --output OUT`: labels a file with no server and no browser."""

import sys
import time
import warnings
from pathlib import Path
from typing import Any

import pandas as pd

from .._utils.files import write_atomically
from ..scoring.model_file import load_model
from ..scoring.new_rows import (
    LabelledRows,
    compute_labelled_rows,
    describe_name_conflict,
    summarize_labels,
)
from ..tables import prepare, read_table
from ..tables.provenance import get_origin, get_reading_notes
from ..tables.results import tabulate_fit
from ..tables.writing import ENCODERS
lazy from ..model_selection import find_proposals

_TERMINAL_INTERVAL_SECONDS, _LOG_INTERVAL_SECONDS = 0.2, 5.0


class Progress:
    """Reports on standard error: on one line of a terminal, and in a log only for long work."""

    def __init__(self) -> None:
        self._is_terminal = sys.stderr.isatty()
        self._last_report_time = time.monotonic()

    def report(self, stage: str, fraction: float | None = None) -> None:
        interval = _TERMINAL_INTERVAL_SECONDS if self._is_terminal else _LOG_INTERVAL_SECONDS
        is_due = time.monotonic() - self._last_report_time >= interval
        if is_due or (self._is_terminal and fraction is None):
            self._last_report_time = time.monotonic()
            text = f"{stage}…" if fraction is None else f"{stage}… {fraction:.0%}"
            sys.stderr.write(f"\r\x1b[K{text}" if self._is_terminal else f"{text}\n")
            sys.stderr.flush()

    def print_message(self, message: str) -> None:
        """Replace the progress line by a permanent line."""
        self.clear()
        print(message, file=sys.stderr)

    def clear(self) -> None:
        if self._is_terminal:
            sys.stderr.write("\r\x1b[K")


def label_file(
    file: Path, read_options: dict[str, Any], output: Path, model_file: Path | None, overwrite: bool
) -> None:
    """Write `file` with the result columns to `output`, by `model_file` or else by Suggest."""
    _check_output(output, [file] if model_file is None else [file, model_file], overwrite)
    progress = Progress()
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda text, *_: progress.print_message(f"Warning: {text}")
            model = model_file and load_model(model_file)
            progress.report(f"Reading {file.name}")
            try:
                frame = read_table(file, **read_options)
                table, summary, notices = (
                    _label_by_model(frame, model, progress)
                    if model
                    else _label_by_suggest(frame, progress)
                )
            except ValueError as error:
                raise ValueError(f"{file}: {error}") from error
            for notice in notices:
                progress.print_message(f"Warning: {notice}")
            progress.report(f"Writing {output.name}")
            content = ENCODERS[_get_format(output)](table, get_origin(frame))
        _check_output(output, [file], overwrite)  # it may have been created meanwhile
        write_atomically(output.resolve(), content)
    finally:
        progress.clear()
    print(f"{output}: {summary}", file=sys.stderr)


def _get_format(output: Path) -> str:
    return output.suffix.lower().removeprefix(".")


def _check_output(output: Path, inputs: list[Path], overwrite: bool) -> None:
    if _get_format(output) not in ENCODERS:
        raise ValueError(f"--output {output} must end in .{' or .'.join(ENCODERS)}.")
    if not output.parent.is_dir():
        raise ValueError(f"--output {output}: the directory {output.parent} does not exist.")
    if not output.exists():
        return
    if any(map(output.samefile, inputs)):
        raise ValueError(f"--output {output} is an input file. Choose another path.")
    if not output.is_file():
        raise ValueError(f"--output {output} is not a regular file. Choose another path.")
    if not overwrite:
        raise ValueError(f"--output {output} exists. Choose another path, or add --overwrite.")


def _label_by_model(frame: pd.DataFrame, model: Any, progress: Progress) -> LabelledRows:
    for note in get_reading_notes(frame):
        progress.print_message(note)
    progress.report(f"Labelling {len(frame):,} rows")
    return compute_labelled_rows(model, frame)


def _label_by_suggest(frame: pd.DataFrame, progress: Progress) -> LabelledRows:
    """The labels of `explore(frame, k="auto")`."""
    prepared = prepare(frame, scale="none", missing="keep", missing_codes="auto", infer_types=True)
    for note in (f"{prepared.describe_columns()}.", *prepared.notes):
        progress.print_message(note)
    suggestion = find_proposals(
        prepared,
        progress_callback=lambda fraction, _: progress.report("Choosing a model", fraction),
    )
    proposal = suggestion.proposals[0]
    fit = proposal.converge(lambda fraction: progress.report("Fitting all rows", fraction))
    for note in (suggestion.verdict, proposal.description, *fit.notes):
        progress.print_message(note)
    table = tabulate_fit(proposal.prepared, fit, {})
    return LabelledRows(
        table, summarize_labels(fit.labels, fit.k, {}), describe_name_conflict(frame, table)
    )
