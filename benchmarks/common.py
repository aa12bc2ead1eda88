"""Shared benchmark utilities: data generation, timing, R and result tables."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Memory

r_cache = Memory(None)  # `--r-cache` replaces it


def generate_clusters(
    n: int, p: int, k: int, shape: str, seed: int, outliers: float = 0.05
) -> np.ndarray:
    return generate_labelled_clusters(n, p, k, shape, seed, outliers)[0]


def generate_labelled_clusters(
    n: int, p: int, k: int, shape: str, seed: int, outliers: float = 0.05
) -> tuple[np.ndarray, np.ndarray]:
    """Shuffled Gaussian clusters and uniform outliers, with their labels (k for outliers).

    `shape` is "separated", "overlapping" or "unbalanced".
    Neighbouring means lie 8 typical standard deviations apart, or 3 when overlapping. The smallest
    unbalanced cluster has 1% of the rows.
    """
    rng = np.random.default_rng([seed, n, p, k])
    spacing = 3.0 if shape == "overlapping" else 8.0
    means = [np.zeros(p)]
    while len(means) < k:
        direction = rng.standard_normal(p)
        mean = means[rng.integers(len(means))] + spacing * direction / np.linalg.norm(direction)
        if np.linalg.norm(np.array(means) - mean, axis=1).min() > 0.99 * spacing:
            means.append(mean)
    fractions = np.full(k, 1 / k)
    if shape == "unbalanced":
        fractions = np.append(0.01, 0.99 * np.arange(1, k) / np.arange(1, k).sum())
    outlier_count = int(n * outliers)
    parts = []
    for mean, size in zip(means, rng.multinomial(n - outlier_count, fractions), strict=True):
        axes = np.linalg.qr(rng.standard_normal((p, p)))[0] * rng.uniform(0.6, 1.4, p)
        parts.append(mean + rng.standard_normal((size, p)) @ axes.T)
    parts.append(
        rng.uniform(np.min(means, axis=0) - 10, np.max(means, axis=0) + 10, (outlier_count, p))
    )
    order, labels = rng.permutation(n), np.repeat(range(k + 1), [len(part) for part in parts])
    return np.concatenate(parts)[order], labels[order]


def measure_time(call: Callable[[int], Any], runs: int) -> tuple[float, list[Any]]:
    """The median seconds of `call(run)`, and its results."""
    seconds, results = [], []
    for run in range(runs):
        start_time = time.perf_counter()
        results.append(call(run))
        seconds.append(time.perf_counter() - start_time)
    return float(np.median(seconds)), results


def run_r(code: str, X: Any = None) -> Any:
    """Run R on one thread, with the rows as the matrix `x`; return its last value through JSON."""
    return r_cache.cache(_execute_r)(code, X)


def _execute_r(code: str, X: Any) -> Any:
    rscript = os.environ.get("RSCRIPT") or shutil.which("Rscript")
    if not rscript:
        raise SystemExit("R is missing: put Rscript on PATH, or its path in RSCRIPT.")
    with tempfile.TemporaryDirectory() as directory:
        lines = [f"result <- {{\n{code}\n}}", "jsonlite::write_json(result, 'out', digits=NA)"]
        if X is not None:
            rows = np.asarray(X, dtype=float).reshape(len(X), -1)
            rows.T.tofile(Path(directory, "x"))
            lines.insert(0, f"x <- matrix(readBin('x', 'double', {rows.size}), {len(rows)})")
        Path(directory, "run.R").write_text("\n".join(lines))
        environment = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        process = subprocess.run(
            [rscript, "run.R"],
            cwd=directory,
            env=os.environ | environment,
            capture_output=True,
            text=True,
        )
        if process.returncode:
            raise RuntimeError(f"R failed:\n{process.stderr}")
        return json.loads(Path(directory, "out").read_text())


def compute_geometric_mean(values: Any) -> float:
    return float(np.exp(np.mean(np.log(values))))


def print_table(title: str, rows: list[dict[str, Any]]) -> pd.DataFrame:
    table = pd.DataFrame(rows)
    print(
        f"\n## {title}\n\n{table.to_string(index=False, float_format='{:.4g}'.format)}", flush=True
    )
    return table
