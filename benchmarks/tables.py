"""Reading, preparing and exporting tables, beside plain pandas on the same clean files.

pandas is told the dialect; read_table finds it.
"""

import io
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from trimwidget.tables import prepare, read_table
from trimwidget.tables.writing import encode_csv, encode_xlsx

from .common import measure_time, print_table

WORKBOOK_ROW_DIVISOR = 20  # workbooks get this many times fewer rows


def measure_seconds(job: Callable[[], object]) -> float:
    return measure_time(lambda run: job(), 3)[0]


def scale_robustly(frame: pd.DataFrame) -> np.ndarray:
    numbers = frame.select_dtypes("number").dropna()
    deviations = numbers - numbers.median()
    return (deviations / deviations.abs().median()).to_numpy()


def main(seed: int = 0, rows: int = 1_000_000) -> None:
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 4)).round(6), columns=list("abcd"))
    frame["group"] = random.choice(["north", "south", "east"], rows)
    small = frame.head(rows // WORKBOOK_ROW_DIVISOR)
    with tempfile.TemporaryDirectory() as directory:
        plain, german, book, parquet = (
            Path(directory, name) for name in ("a.csv", "b.csv", "c.xlsx", "d.parquet")
        )
        frame.to_csv(plain, index=False)
        frame.to_csv(german, index=False, sep=";", decimal=",")
        small.to_excel(book, index=False)
        frame.to_parquet(parquet)
        readers = {
            "read CSV": (plain, frame, pd.read_csv),
            "read CSV, decimal commas": (german, frame, partial(pd.read_csv, sep=";", decimal=",")),
            "read xlsx": (book, small, partial(pd.read_excel, engine="calamine")),
            "read Parquet": (parquet, frame, pd.read_parquet),
        }
        jobs: list[tuple[str, int, Callable[[], object], Callable[[], object]]] = []
        for name, (path, written, peer) in readers.items():
            pd.testing.assert_frame_equal(read_table(path), written)
            jobs.append((name, len(written), partial(read_table, path), partial(peer, path)))
        jobs += [
            (
                "prepare",
                rows,
                lambda: prepare(frame, scale="robust"),
                lambda: scale_robustly(frame),
            ),
            ("write CSV", rows, lambda: encode_csv(frame), lambda: frame.to_csv(index=False)),
            (
                "write xlsx",
                len(small),
                lambda: encode_xlsx(small),
                lambda: small.to_excel(io.BytesIO(), index=False, engine="xlsxwriter"),
            ),
        ]
        results = []
        for name, n, ours, peer in jobs:
            seconds, pandas_seconds = measure_seconds(ours), measure_seconds(peer)
            times = {
                "seconds": seconds,
                "pandas": pandas_seconds,
                "ratio": seconds / pandas_seconds,
            }
            results.append({"job": name, "rows": n, **times})
    print_table("Tables in and out, beside pandas", results)
