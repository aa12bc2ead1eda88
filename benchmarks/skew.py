"""Skew-normal mixtures against our Gaussian mixture and R's sn: fits, dragging and compiling."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from trimwidget import Data, TrimmedSkewNormalMixture, datasets

from . import browser
from .common import generate_clusters, measure_time, print_table, run_r

ROWS, DRAWS, RUNS = 1000, 5, 5
FIT_TARGETS = {1: 10, 2: 50, 3: None}
PAINT_TARGETS = {1: 1.25, 2: 2}

SN = """
fit <- sn::msn.mle(y = x)
seconds <- replicate(9, { start <- Sys.time(); sn::msn.mle(y = x); as.numeric(Sys.time() - start) })
c(median(seconds), fit$logL)
"""
FIRST_FIT = """
import time, trimwidget
model = trimwidget.TrimmedSkewNormalMixture(1, q={q}, effort="quick")
X = trimwidget.datasets.faithful()
start = time.perf_counter()
model.solve(trimwidget.Data(X)).posteriors(X)
print(time.perf_counter() - start)
"""


def generate_skewed_clusters(n: int, k: int, seed: int, outliers: float = 0.05) -> np.ndarray:
    """Unit normals about 9 apart, each with a skew direction of length 3, and scattered rows."""
    rng = np.random.default_rng(seed)
    mean_angles, angles = np.arange(k) * 2 * np.pi / k, rng.uniform(0, 2 * np.pi, k)
    planar = 5 * np.exp(1j * mean_angles)[np.arange(n) % k]
    planar += 3 * np.exp(1j * angles)[np.arange(n) % k] * np.abs(rng.standard_normal(n))
    X = np.column_stack([planar.real, planar.imag]) + rng.standard_normal((n, 2))
    X[: int(n * outliers)] = rng.uniform(-16, 16, (int(n * outliers), 2))
    return rng.permutation(X)


def time_fits(model: Any, X: np.ndarray, runs: int = RUNS) -> tuple[float, float]:
    """The median seconds and objective of whole fits, from the raw array."""
    seconds, fits = measure_time(
        lambda run: model.set_params(random_state=run).solve(Data(X)), runs
    )
    return seconds, float(np.median([fit.objective for fit in fits]))


def measure_fits(seed: int) -> list[dict[str, Any]]:
    shapes = {
        "skewed": lambda draw: generate_skewed_clusters(ROWS, 3, draw),
        "Gaussian, separated": lambda draw: generate_clusters(ROWS, 2, 3, "separated", draw),
        "Gaussian, overlapping": lambda draw: generate_clusters(ROWS, 2, 3, "overlapping", draw),
    }
    records = []
    for q, target in FIT_TARGETS.items():
        model = TrimmedSkewNormalMixture(3, q=q, n_jobs=1)
        model.solve(Data(datasets.geyser2()[:30]))  # loads the kernels
        for shape, make in shapes.items():
            draws = [make(seed + draw) for draw in range(DRAWS if target else 1)]
            pairs = np.array(
                [(time_fits(model.gaussian(), X), time_fits(model, X, 3)) for X in draws]
            )
            (gaussian_seconds, gaussian_value), (seconds, value) = pairs.transpose(1, 2, 0)
            records.append(
                {"q": q, "data": shape, "Gaussian ms": 1e3 * np.median(gaussian_seconds)}
                | {
                    "skew ms": 1e3 * np.median(seconds),
                    "ratio": np.median(seconds / gaussian_seconds),
                }
                | {"target": target, "log-likelihood gain": np.median(value - gaussian_value)}
            )
    return records


def compare_with_sn(seed: int) -> list[dict[str, Any]]:
    tables = {"AIS (BMI, LBM)": datasets.ais()[["BMI", "LBM"]].to_numpy()}
    tables |= {
        f"n={n:,}": generate_skewed_clusters(n, 1, seed, outliers=0) for n in (ROWS, 100 * ROWS)
    }
    model, records = TrimmedSkewNormalMixture(1, alpha=0, c=1e10, n_jobs=1), []
    for name, X in tables.items():
        (seconds, value), (peer_seconds, peer_value) = time_fits(model, X), run_r(SN, X)
        records.append(
            {
                "data": name,
                "ours ms": 1e3 * seconds,
                "sn ms": 1e3 * peer_seconds,
                "speed-up": peer_seconds / seconds,
            }
            | {"log-likelihood, ours − sn": value - peer_value}
        )
    return records


def measure_paint_latency(seed: int) -> list[dict[str, Any]]:
    def measure_latency(method: str, q: int) -> float:
        code = f"import trimwidget\nex = trimwidget.explore(X, method={method!r}, q={q})\nex"
        with browser.instrumented(server, chromium, browser.DATA + code, ".tw-settled") as app:
            moves = [browser.STEPS, ROWS, browser.PAUSE_MILLISECONDS]
            return float(np.median(app.page.evaluate(browser.LATENCIES, moves)))

    with browser.hosts.launch_chromium() as chromium, tempfile.TemporaryDirectory() as directory:
        np.save(Path(directory, "rows.npy"), generate_skewed_clusters(ROWS, 3, seed))
        server = browser.hosts.Server("voila", directory)
        try:
            gaussian_ms = measure_latency("gaussian_mixture", 1)
            skew_ms = {q: measure_latency("skew_normal", q) for q in PAINT_TARGETS}
        finally:
            server.stop()
    return [
        {
            "q": q,
            "Gaussian ms": gaussian_ms,
            "skew ms": skew_ms[q],
            "ratio": skew_ms[q] / gaussian_ms,
        }
        | {"target": target}
        for q, target in PAINT_TARGETS.items()
    ]


def measure_compilation() -> list[dict[str, Any]]:
    """With nothing cached, so the Gaussian mixture's kernels are compiled too."""
    records = []
    for q in FIT_TARGETS:
        with tempfile.TemporaryDirectory() as directory:
            command = [sys.executable, "-c", FIRST_FIT.format(q=q)]
            seconds = subprocess.check_output(
                command, env=os.environ | {"NUMBA_CACHE_DIR": directory}
            )
        records.append({"q": q, "seconds": float(seconds), "target": 30})
    return records


_DESIGN = f"n={ROWS:,}, p=2, k=3"
PARTS = {
    "fits": lambda seed: print_table(f"Cold fits on one thread, {_DESIGN}", measure_fits(seed)),
    "paint": lambda seed: print_table(
        f"Slider to paint in Voila, {_DESIGN}", measure_paint_latency(seed)
    ),
    "compilation": lambda seed: print_table("First fit on an empty cache", measure_compilation()),
    "sn": lambda seed: print_table(
        "One skew normal, against R's sn::msn.mle", compare_with_sn(seed)
    ),
}
