"""Categorical and mixed tables, beside StepMix (PyPI) and R's Rmixmod, in CPU time on one thread.

All three fit one model with no trimming: columns are independent within a cluster, and numbers are
normal. Rmixmod has its default strategy, and StepMix one start, its default, and ten.

`python -m benchmarks.categorical DIRECTORY` scores known classes at their true number instead. The
directory holds CSV files with the class in `label`.
"""

import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score
from stepmix import StepMix

import trimwidget as tw
from trimwidget.tables import prepare

from .common import compute_geometric_mean, print_table, run_r

# Rows, categorical columns, numeric columns and clusters.
CASES = (
    *((200, 10, 0, 2), (200, 5, 5, 3), (1_000, 20, 0, 4), (2_000, 15, 5, 3)),
    *((10_000, 30, 0, 5), (20_000, 10, 10, 4), (100_000, 50, 0, 4)),
)
_R = """
suppressMessages(library(Rmixmod))
table <- as.data.frame(x)
is_level <- c({flags})
table[is_level] <- lapply(table[is_level], factor)
models <- if (all(is_level)) {{
    mixmodMultinomialModel(listModels = "Binary_pk_Ekjh")
}} else if (any(is_level)) {{
    mixmodCompositeModel(listModels = "Heterogeneous_pk_Ekjh_Lk_Bk")
}} else mixmodGaussianModel(listModels = "Gaussian_pk_Lk_Bk")
seconds <- sum(system.time(
    found <- mixmodCluster(table, {k}, models = models, seed = {seed})@bestResult)[1:2])
list(seconds = seconds, log_likelihood = sum(found@likelihood), labels = found@partition)
"""
_TOLERANCE = 0.1  # in the log-likelihood


def generate_table(n: int, m: int, p: int, k: int, seed: int) -> pd.DataFrame:
    """Latent classes that overlap, with m columns of two to five levels and p numbers."""
    rng = np.random.default_rng([seed, n, m, p, k])
    classes, columns = rng.choice(k, n, p=rng.dirichlet(np.full(k, 8))), {}
    for j in range(m):
        bounds = rng.dirichlet(np.full(2 + j % 4, max(1, m / 10)), k).cumsum(axis=1)
        codes = (rng.random((n, 1)) > bounds[classes, :-1]).sum(axis=1)
        columns[f"q{j}"] = pd.Categorical(codes)
    for j in range(p):
        columns[f"x{j}"] = rng.normal(
            rng.normal(0, 0.6, k)[classes], rng.uniform(0.7, 1.3, k)[classes]
        )
    return pd.DataFrame(columns)


def _measure(fit: Callable[[], tuple[float, Any]]) -> dict[str, Any]:
    start_time = time.process_time()
    with warnings.catch_warnings(action="ignore"):
        log_likelihood, labels = fit()
    seconds = time.process_time() - start_time
    return {"seconds": seconds, "log_likelihood": log_likelihood, "labels": labels}


def _to_codes(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The values with levels as their indices, and which columns have levels."""
    is_level = np.array([isinstance(dtype, pd.CategoricalDtype) for dtype in table.dtypes])
    codes = table.apply(lambda c: c.cat.codes.where(c.notna()) if c.dtype == "category" else c)
    return codes.to_numpy(float), is_level


def fit_trimwidget(table: pd.DataFrame, k: int, seed: int) -> tuple[float, Any]:
    options = {"alpha": 0, "c": 1e4, "covariance_type": "diag", "scale": "robust", "n_jobs": 1}
    model = tw.TrimmedGaussianMixture(k, random_state=seed, **options).fit(table)
    return model.objective_, model.labels_


def fit_stepmix(
    values: np.ndarray, is_level: np.ndarray, k: int, seed: int, start_count: int
) -> tuple[float, Any]:
    suffix = "_nan" * bool(np.isnan(values).any())
    blocks = {"categorical": values[:, is_level], "gaussian_diag": values[:, ~is_level]}
    measurement = {
        name: {"model": name + suffix, "n_columns": block.shape[1]}
        for name, block in blocks.items()
        if block.size
    }
    X = np.hstack(list(blocks.values()))
    options = {"n_init": start_count, "random_state": seed, "verbose": 0, "progress_bar": 0}
    model = StepMix(k, measurement=measurement, **options).fit(X)
    return model.lower_bound_ * len(X), partial(model.predict, X)


def fit_rmixmod(values: np.ndarray, is_level: np.ndarray, k: int, seed: int) -> dict[str, Any]:
    """Rmixmod takes no missing cells, so it gets each column's mode or median."""
    frame = pd.DataFrame(values)
    filled = frame.fillna(frame.mode().iloc[0].where(is_level, frame.median()))
    flags = ", ".join(str(flag).upper() for flag in is_level)
    result = run_r(_R.format(flags=flags, k=k, seed=seed + 1), filled)
    return result | {name: result[name][0] for name in ("seconds", "log_likelihood")}


def main(seed: int) -> None:
    rows = []
    fit_trimwidget(generate_table(200, 2, 2, 2, seed), 2, seed)  # loads the kernels
    for n, m, p, k in CASES:
        table = generate_table(n, m, p, k, seed)
        arguments = *_to_codes(table), k, seed
        ours = _measure(partial(fit_trimwidget, table, k, seed))
        peers = {
            "Rmixmod": fit_rmixmod(*arguments),
            "StepMix, 1 start": _measure(partial(fit_stepmix, *arguments, 1)),
            "StepMix, 10 starts": _measure(partial(fit_stepmix, *arguments, 10)),
        }
        rows += [
            {"n": n, "levels": m, "numbers": p, "k": k, "peer": name, "seconds": ours["seconds"]}
            | {"speed-up": peer["seconds"] / ours["seconds"]}
            | {"gain": ours["log_likelihood"] - peer["log_likelihood"]}
            for name, peer in peers.items()
        ]
    for name, cases in print_table("Categorical and mixed tables", rows).groupby("peer"):
        print(
            f"{name}: {compute_geometric_mean(cases['speed-up']):.1f}× on geometric average, least "
            f"{cases['speed-up'].min():.1f}×; {(cases['gain'] < -_TOLERANCE).sum()} worse fits"
        )


def score_recovery(directory: Path, seed: int = 0) -> None:
    """Each side gets the columns, and which of them are categorical, that the explorer chooses."""
    rows = []
    for path in sorted(directory.glob("*.csv")):
        table = pd.read_csv(path)
        classes, k = pd.factorize(table["label"])[0], table["label"].nunique()
        prepared = prepare(table.drop(columns="label"), missing="keep", infer_types=True)
        classes, parameters = classes[prepared.rows], prepared.estimator_parameters
        arguments = prepared.original, prepared.schema.has_type("categorical"), k, seed
        labels = {}
        with warnings.catch_warnings(action="ignore"):
            for estimator in (tw.TrimmedGaussianMixture, tw.TClust):
                fit = estimator(k, random_state=seed, **parameters).fit(table).fit_
                labels[estimator.__name__] = fit.nearest
            labels["StepMix"] = fit_stepmix(*arguments, 10)[1]()
        labels["Rmixmod"] = fit_rmixmod(*arguments)["labels"] or np.zeros(len(classes))
        scores = {name: adjusted_rand_score(classes, found) for name, found in labels.items()}
        rows.append({"table": path.stem, "k": k} | scores)
    print(print_table("ARI at the true k", rows).iloc[:, 2:].mean().round(3))


if __name__ == "__main__":
    score_recovery(Path(sys.argv[1]))
