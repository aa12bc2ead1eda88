"""How fits scale with rows and threads, and what each penalty and other call costs."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from trimwidget import TClust, TrimmedGaussianMixture, TrimmedKMeans

from .common import generate_clusters, measure_time, print_table

MODELS = [TrimmedKMeans, TClust, TrimmedGaussianMixture]


def _time_fits(
    model: Any, X: np.ndarray, k: int, runs: int = 5, **settings: Any
) -> tuple[float, list]:
    settings = {"n_jobs": 1} | settings
    return measure_time(lambda run: model(k, random_state=run, **settings).fit(X), runs)


def run_rows(seed: int) -> None:
    small, large = (generate_clusters(n, 4, 4, "separated", seed) for n in (200_000, 2_000_000))
    table = []
    for model in MODELS:
        small_seconds, large_seconds = (
            _time_fits(model, small, 4)[0],
            _time_fits(model, large, 4, runs=3)[0],
        )
        table.append(
            {
                "model": model.__name__,
                "200,000 rows, ms": 1e3 * small_seconds,
                "2,000,000, ms": 1e3 * large_seconds,
            }
            | {"ratio": large_seconds / small_seconds}
        )
    print_table("Ten times the rows (p = k = 4)", table)


def run_threads(seed: int) -> None:
    table = []
    for model, n, p, k, shape in [
        (TClust, 1000, 20, 6, "overlapping"),
        (TClust, 5000, 30, 3, "overlapping"),
        (TClust, 100_000, 10, 5, "overlapping"),
        (TClust, 1_000_000, 2, 3, "overlapping"),
        (TrimmedGaussianMixture, 20_000, 5, 10, "overlapping"),
        (TrimmedGaussianMixture, 1_000_000, 4, 4, "separated"),
        (TrimmedKMeans, 1_000_000, 10, 10, "overlapping"),
    ]:
        X = generate_clusters(n, p, k, shape, seed)
        (one_thread, one_thread_fits), (two_threads, two_thread_fits) = (
            _time_fits(model, X, k, 3, n_jobs=jobs) for jobs in (1, 2)
        )
        with ThreadPoolExecutor(2) as pool:  # the upper bound: two independent fits
            futures = [pool.submit(_time_fits, model, X, k, 3) for _ in range(2)]
        concurrent_seconds = np.mean([future.result()[0] for future in futures])
        pairs = zip(one_thread_fits, two_thread_fits, strict=True)
        table.append(
            {"model": model.__name__, "n": n, "p": p, "k": k, "one thread, ms": 1e3 * one_thread}
            | {
                "speed-up": one_thread / two_threads,
                "two fits at once": 2 * one_thread / concurrent_seconds,
            }
            | {"identical": all((a.fit_.params == b.fit_.params).all() for a, b in pairs)}
        )
    print_table("Two threads", table)


def run_penalties(seed: int) -> None:
    options = {name: name for name in ("absolute", "huber", 1.5, 4, "max")}
    table = []
    for n, p, shape in [
        (300, 1, "separated"),
        (300, 2, "overlapping"),
        (5000, 5, "separated"),
        (100_000, 2, "overlapping"),
    ]:
        X = generate_clusters(n, p, 3, shape, seed)
        squared = _time_fits(TrimmedKMeans, X, 3, 9)[0]
        row: dict[str, Any] = {"n": n, "p": p, "squared, ms": 1e3 * squared}
        for name, penalty in (options | {"function": np.log1p}).items():
            row[f"{name}"] = _time_fits(TrimmedKMeans, X, 3, penalty=penalty)[0] / squared
        table.append(row)
    print_table("Penalties, as multiples of the squared one's time", table)


def run_calls(seed: int) -> None:
    table = []
    for n in (1000, 1_000_000):
        X, weights = (
            generate_clusters(n, 4, 4, "separated", seed),
            np.random.default_rng(seed).random(n),
        )
        for model in MODELS:
            fit_seconds, (fitted, *_) = _time_fits(model, X, 4, 3)
            methods: dict[str, Callable[..., Any]] = {
                "predict": fitted.predict,
                "predict_proba": fitted.predict_proba,
                "score_samples": fitted.score_samples,
                "weighted fit": lambda X, model=fitted, w=weights: model.fit(X, sample_weight=w),
            }
            row = {"model": model.__name__, "n": n, "fit": 1e3 * fit_seconds}
            for name, method in methods.items():
                row[name] = 1e3 * measure_time(lambda _, call=method, X=X: call(X), 3)[0]
            table.append(row)
    print_table("Other calls, ms (p = k = 4)", table)


PARTS = {"rows": run_rows, "threads": run_threads, "penalties": run_penalties, "calls": run_calls}
