"""The bootstrap likelihood-ratio test and Silverman's test, against R's mclust and multimode.

Both sides get the same rows, hypotheses and number of replicates. mclust fits each replicate from
one start, while trimwidget searches for the larger model; compare the observed statistics.
Only trimwidget stops sampling early, when a P-value is known to exceed 0.1.
"""

from functools import partial
from typing import Any

import numpy as np

import trimwidget as tw

from .common import generate_clusters, measure_time, print_table, run_r

REPLICATES = 200
MODES = 7


def compare_bootstrap_test(
    name: str, X: Any, model: str, c: float, max_k: int, seed: int
) -> dict[str, Any]:
    peer = run_r(
        f"""suppressMessages(library(mclust)); set.seed({seed}); if (ncol(x) == 1) x <- x[, 1]
        seconds <- system.time(test <- mclustBootstrapLRT(
            x, "{model}", nboot={REPLICATES}, maxG={max_k}, level=1, verbose=FALSE))[["elapsed"]]
        list(seconds=seconds, statistics=test$obs)""",
        X,
    )
    ks = range(1, len(peer["statistics"]) + 1)
    estimator = tw.TrimmedGaussianMixture(alpha=0, c=c, n_jobs=1)
    seconds, tables = measure_time(
        lambda run: tw.bootstrap_test(
            X, ks=ks, model=estimator, replicates=REPLICATES, random_state=seed + run
        ),
        3,
    )
    return {
        "data": name,
        "mclust model": model,
        "R s": peer["seconds"][0],
        "ours s": seconds,
        "R / ours": peer["seconds"][0] / seconds,
        "R statistics": np.round(peer["statistics"], 1).tolist(),
        "our statistics": tables[0]["statistic"].round(1).tolist(),
        "our replicates": tables[0]["replicates"].tolist(),
    }


def compare_silverman_test(name: str, x: Any, seed: int) -> dict[str, Any]:
    peer = run_r(
        f"""suppressMessages(library(multimode)); set.seed({seed})
        seconds <- system.time(p <- sapply(1:{MODES}, function(modes)
            modetest(x[, 1], mod0=modes, method="SI", B={REPLICATES})$p.value))[["elapsed"]]
        list(seconds=seconds, p=p)""",
        x,
    )
    seconds, tables = measure_time(
        lambda run: tw.silverman_test(
            x, max_modes=MODES, replicates=REPLICATES, random_state=seed + run
        ),
        3,
    )
    return {
        "data": name,
        "R s": peer["seconds"][0],
        "ours s": seconds,
        "R / ours": peer["seconds"][0] / seconds,
        "R P-values": np.round(peer["p"], 2).tolist(),
        "our P-values": tables[0]["p_value"].round(2).tolist(),
    }


def run_bootstrap(size: str, seed: int) -> None:
    stamps = tw.datasets.hidalgo_stamps()
    column = generate_clusters(5000, 1, 3, "overlapping", seed, outliers=0)
    table = generate_clusters(10_000, 4, 3, "overlapping", seed, outliers=0)
    cases = {
        "small": [
            ("stamps", stamps, "E", 1, 6),
            ("stamps", stamps, "V", 128, 3),
            ("faithful", tw.datasets.faithful(), "VVV", 1e4, 3),
            ("1,000 × 4", table[:1000], "VVV", 128, 3),
        ],
        "medium": [
            ("5,000 × 1", column, "V", 128, 3),
            ("5,000 × 1, rounded", column.round(1), "V", 128, 3),
        ],
        "large": [("10,000 × 4", table, "VVV", 128, 3)],
    }
    records = [compare_bootstrap_test(*case, seed) for case in cases[size]]
    print_table(f"Bootstrap likelihood-ratio test, {REPLICATES} replicates (target 2×)", records)


def run_silverman(seed: int) -> None:
    column = generate_clusters(5000, 1, 3, "overlapping", seed, outliers=0)
    columns = {"stamps": tw.datasets.hidalgo_stamps(), "5,000 × 1": column}
    records = [compare_silverman_test(name, x, seed) for name, x in columns.items()]
    print_table(f"Silverman's test of 1 to {MODES} modes, {REPLICATES} replicates", records)


PARTS = {f"bootstrap_{size}": partial(run_bootstrap, size) for size in ("small", "medium", "large")}
PARTS["silverman"] = partial(run_silverman)
