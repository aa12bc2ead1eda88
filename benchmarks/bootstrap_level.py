"""How often the bootstrap test rejects a true number of clusters, and a false one.

Each data set gets 39 replicates, so an exact test has p <= 0.05 in 5% of them. Sampling stops at
the second replicate that reaches the observed statistic, which saves time and changes no decision.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
from numpy.random import Generator

from trimwidget import TrimmedGaussianMixture, TrimmedSkewNormalMixture, bootstrap_test
from trimwidget._utils.parallel import map_tasks, spawn_seeds
from trimwidget.model_selection import bootstrap

from .common import print_table

ROWS = 200


class Design(NamedTuple):
    name: str
    draw: Callable[[Generator], np.ndarray]
    k: int
    alpha: float
    model: Callable[..., Any] = TrimmedGaussianMixture


def draw_normal_clusters(
    rng: Generator,
    cluster_count: int = 1,
    p: int = 1,
    separation: float = 4.0,
    outliers: float = 0.0,
    outlier_range: tuple[float, float] = (4.0, 12.0),
    step: float = 0.0,
    n: int = ROWS,
) -> np.ndarray:
    """Unit normal clusters along the first column; outliers lie `between` two distances."""
    rows = rng.standard_normal((n, p))
    count, half = round(outliers * n), separation * (cluster_count - 1) / 2
    rows[count:, 0] += separation * rng.integers(cluster_count, size=n - count) - half
    lengths = np.linalg.norm(rows[:count], axis=1, keepdims=True)
    rows[:count] *= (half + rng.uniform(*outlier_range, (count, 1))) / lengths
    return np.round(rows / step) * step if step else rows


def draw_skewed(rng: Generator) -> np.ndarray:
    return rng.standard_normal(ROWS) + 2 * np.abs(rng.standard_normal(ROWS))


def draw_incomplete(rng: Generator, cluster_count: int) -> np.ndarray:
    rows = draw_normal_clusters(rng, cluster_count, p=3)
    rows[rng.random(rows.shape) < 0.1] = np.nan
    return rows


def draw_corrupt(rng: Generator) -> np.ndarray:
    """12 rows have one wrong cell. A row with two of three could only be trimmed whole."""
    rows = draw_normal_clusters(rng, p=3)
    rows[np.arange(12), rng.integers(3, size=12)] += rng.choice([-10, 10], 12)
    return rows


DESIGNS = [
    Design("1 cluster", draw_normal_clusters, 1, 0.0),
    Design("1 cluster, rounded to 0.5", partial(draw_normal_clusters, step=0.5), 1, 0.0),
    Design("2 clusters, p = 2", partial(draw_normal_clusters, cluster_count=2, p=2), 2, 0.0),
    Design(
        "2 clusters, 3,000 rows rounded to 1",
        partial(draw_normal_clusters, cluster_count=2, step=1, n=3000),
        2,
        0.0,
    ),
    Design("1 cluster", draw_normal_clusters, 1, 0.1),
    Design("1 cluster", draw_normal_clusters, 1, 0.25),
    Design("1 cluster, rounded to 0.5", partial(draw_normal_clusters, step=0.5), 1, 0.1),
    Design("1 cluster, 5% outliers", partial(draw_normal_clusters, outliers=0.05), 1, 0.1),
    Design("1 cluster, 10% outliers", partial(draw_normal_clusters, outliers=0.1), 1, 0.1),
    Design(
        "1 cluster, 8% in two clumps",
        partial(draw_normal_clusters, outliers=0.08, outlier_range=(6, 6.3)),
        1,
        0.1,
    ),
    Design(
        "1 cluster, 3,000 rows, 5% outliers",
        partial(draw_normal_clusters, outliers=0.05, n=3000),
        1,
        0.1,
    ),
    Design("2 clusters", partial(draw_normal_clusters, cluster_count=2), 2, 0.1),
    Design("2 clusters", partial(draw_normal_clusters, cluster_count=2), 2, 0.25),
    Design("2 clusters, p = 2", partial(draw_normal_clusters, cluster_count=2, p=2), 2, 0.1),
    Design(
        "2 clusters, p = 2, 5% outliers",
        partial(draw_normal_clusters, cluster_count=2, p=2, outliers=0.05),
        2,
        0.1,
    ),
    Design(
        "1 cluster, p = 5, 5% outliers", partial(draw_normal_clusters, p=5, outliers=0.05), 1, 0.1
    ),
    Design("1 skewed cluster, skew-normal model", draw_skewed, 1, 0.0, TrimmedSkewNormalMixture),
    Design("1 skewed cluster, skew-normal model", draw_skewed, 1, 0.1, TrimmedSkewNormalMixture),
    Design(
        "1 cluster, tied",
        draw_normal_clusters,
        1,
        0.0,
        partial(TrimmedGaussianMixture, covariance_type="tied"),
    ),
    Design(
        "2 clusters, p = 3, 10% of cells missing", partial(draw_incomplete, cluster_count=2), 2, 0.0
    ),
    Design(
        "1 cluster, p = 3, 10% of cells missing", partial(draw_incomplete, cluster_count=1), 1, 0.1
    ),
    Design(
        "1 cluster, p = 3, 2% of cells moved by 10, cell_alpha = 0.05",
        draw_corrupt,
        1,
        0.0,
        partial(TrimmedGaussianMixture, cell_alpha=0.05),
    ),
    Design("1 cluster, 10% outliers", partial(draw_normal_clusters, outliers=0.1), 1, 0.05),
    Design(
        "2 clusters 3 apart", partial(draw_normal_clusters, cluster_count=2, separation=3), 1, 0.0
    ),
    Design(
        "2 clusters 3 apart, 5% outliers",
        partial(draw_normal_clusters, cluster_count=2, separation=3, outliers=0.05),
        1,
        0.1,
    ),
]


def is_rejected(seed: int, design: Design) -> bool:
    rng = np.random.default_rng(seed)
    with patch.multiple(bootstrap, _STOPPING_P_VALUE=0.05, _MIN_EXCEEDANCE_COUNT=2):
        table = bootstrap_test(
            design.draw(rng),
            ks=design.k,
            model=design.model(alpha=design.alpha, n_jobs=1),
            replicates=39,
            random_state=rng,
        )
    return bool(table["p_value"].item() <= 0.05)


def compute_rejection_rate(design: Design, dataset_count: int, seed: int = 0) -> float:
    return float(np.mean(list(map_tasks(is_rejected, spawn_seeds(seed, dataset_count), design))))


def run_designs(designs: list[Design], seed: int, dataset_count: int = 100) -> None:
    records = [
        {"data": design.name, "tested k": design.k, "alpha": design.alpha}
        | {"rejected": compute_rejection_rate(design, dataset_count, seed)}
        for design in designs
    ]
    title = f"Bootstrap test at the 5% level, {dataset_count} data sets (default {ROWS} rows)"
    print_table(title, records)


PARTS = {
    str(number): partial(run_designs, DESIGNS[start : start + 3])
    for number, start in enumerate(range(0, len(DESIGNS), 3), 1)
}
