"""How often the default search reaches the best known fit on the real data sets."""

import json
from pathlib import Path

import numpy as np

from trimwidget import TClust, TrimmedGaussianMixture, TrimmedKMeans, datasets

from .common import measure_time, print_table

REFERENCE = Path(__file__).parents[1] / "tests" / "reference" / "fits.json"
MODELS = {
    "trimmed_kmeans": TrimmedKMeans,
    "tclust": TClust,
    "gaussian_mixture": TrimmedGaussianMixture,
}
RUNS = 100


def _measure_case(case: dict, seed: int) -> dict:
    X = getattr(datasets, case["data"])()[case["columns"]].to_numpy(float)
    parameters = {name: case[name] for name in ("alpha", "c", "equal_weights") if name in case}
    model = MODELS[case["method"]](case["k"], n_jobs=1, **parameters)
    seconds, fits = measure_time(
        lambda run: model.set_params(random_state=seed + run).fit(X).fit_, RUNS
    )
    sign, best = 1 if fits[0].higher_is_better else -1, case["best_known"]
    reached = np.mean([sign * (fit.objective - best) >= -1e-9 * abs(best) for fit in fits])
    record = {name: case[name] for name in ("data", "method", "k", "alpha")}
    return record | {"ms": 1e3 * seconds, "best known, %": 100 * reached}


def main(seed: int = 0) -> None:
    cases = json.loads(REFERENCE.read_text())["cases"]
    table = print_table(
        f"Best known fit, of {RUNS} seeds", [_measure_case(case, seed) for case in cases]
    )
    print(f"Over all cases: {table['best known, %'].mean():.0f}%.")
