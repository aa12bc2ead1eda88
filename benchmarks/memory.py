"""Extra peak resident memory, each case in a new process. Linux only.

The targets are 3 times the data for a fit, and no growth with the number of bootstrap replicates.
"""

import re
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import trimwidget as tw

from .common import generate_clusters, print_table

ESTIMATORS = [tw.TrimmedKMeans, tw.TClust, tw.TrimmedGaussianMixture]
SHAPES = [(2_000_000, 4), (200_000, 30)]
_K = 4


def read_peak_rss() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def measure_extra_memory(estimator: Any, n: int, p: int, seed: int, replicates: int) -> float:
    """The peak RSS increase over the data's size, for a fit or else for `replicates` refits."""
    X, model = generate_clusters(n, p, _K, "separated", seed), estimator(_K, random_state=seed)
    model.fit(X if replicates else X[:2000])  # also loads the kernels
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak to the current RSS
    baseline = read_peak_rss()
    if replicates:
        tw.bootstrap_stability(model, X, replicates=replicates, progress_callback=lambda *_: None)
    else:
        model.fit(X)
    return (read_peak_rss() - baseline) / X.nbytes


def measure_in_subprocess(estimator: Any, n: int, p: int, seed: int, replicates: int = 0) -> float:
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        return executor.submit(measure_extra_memory, estimator, n, p, seed, replicates).result()


def run_fits(seed: int) -> None:
    records = [
        {"model": estimator.__name__, "n": n, "p": p}
        | {"extra peak RSS / data": measure_in_subprocess(estimator, n, p, seed)}
        for n, p in SHAPES
        for estimator in ESTIMATORS
    ]
    print_table(f"Memory of a fit (k = {_K})", records)


def run_stability(seed: int, n: int = 1_000_000) -> None:
    records = [
        {"replicates": count}
        | {"extra peak RSS / data": measure_in_subprocess(tw.TClust, n, 4, seed, count)}
        for count in (3, 30)
    ]
    print_table(f"Memory of bootstrap_stability at {n:,} × 4", records)


PARTS = {"fits": run_fits, "stability": run_stability}
