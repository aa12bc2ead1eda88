"""`trimwidget FILE --model JSON --output OUT`, beside reading and writing FILE with pandas.

The times are CPU seconds on all threads, after imports. pandas is told the dialect, and writes
only the input's columns.
"""

import io
import tempfile
import time
from collections.abc import Callable
from contextlib import closing, redirect_stderr
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import trimwidget as tw
from trimwidget.server.batch import label_file

from .common import generate_labelled_clusters, print_table

TRAINING_ROW_COUNT = 5_000
TARGET_RATIO = 3
# Each case: whether the table is mixed, the arguments of `explore`, and the file's dialect.
CASES: dict[str, tuple[bool, dict[str, Any], dict[str, str]]] = {
    "TCLUST": (False, {}, {}),
    "TCLUST, decimal commas": (False, {}, {"sep": ";", "decimal": ","}),
    "skew-normal": (False, {"method": "skew_normal"}, {}),
    "mixture, mixed, trimmed cells": (True, {"method": "gaussian_mixture", "cell_alpha": 0.02}, {}),
}


def make_table(row_count: int, is_mixed: bool, seed: int) -> pd.DataFrame:
    """Six measurements. A mixed table adds two text columns, and has 3% missing cells."""
    values, labels = generate_labelled_clusters(row_count, 6, 3, "separated", seed)
    table = pd.DataFrame(values.round(3), columns=list("abcdef"))
    if not is_mixed:
        return table
    rng = np.random.default_rng(seed)
    table["region"] = np.array(["north", "south", "east", "west"])[labels]
    table["plan"] = rng.choice(["basic", "plus"], row_count)
    return table.mask(rng.random(table.shape) < 0.03)


def measure_cpu_seconds(job: Callable[[], object]) -> float:
    start_time = time.process_time()
    job()
    return time.process_time() - start_time


def run_case(directory: Path, name: str, row_count: int, seed: int) -> dict[str, Any]:
    is_mixed, arguments, dialect = CASES[name]
    source, output, model = (directory / file for file in ("new.csv", "out.csv", "model.json"))
    table = make_table(row_count, is_mixed, seed)
    table.to_csv(source, index=False, **dialect)
    training = table[:TRAINING_ROW_COUNT]
    with closing(tw.explore(training, columns=list(table), **arguments)) as explorer:
        explorer.save(model)
        expected = explorer.label_rows(table)["cluster"]
    with redirect_stderr(io.StringIO()):
        seconds = measure_cpu_seconds(lambda: label_file(source, {}, output, model, True))
    assert pd.read_csv(output, usecols=["cluster"], **dialect)["cluster"].tolist() == list(expected)
    pandas_seconds = measure_cpu_seconds(
        lambda: pd.read_csv(source, **dialect).to_csv(output, index=False, **dialect)
    )
    return {
        "case": name,
        "seconds": seconds,
        "pandas": pandas_seconds,
        "ratio": seconds / pandas_seconds,
    }


def main(seed: int = 0, row_count: int = 1_000_000) -> None:
    with tempfile.TemporaryDirectory() as directory:
        results = [run_case(Path(directory), name, row_count, seed) for name in CASES]
    print_table(f"Labelling {row_count:,} new rows (target ratio {TARGET_RATIO})", results)
