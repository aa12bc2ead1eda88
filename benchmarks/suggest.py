"""How often `suggest` finds the true k and contamination, on seeded simulations.

The "development" design is for work on the method. The "held-out" design, which is the one
reported, has its own seeds, cluster geometry, cluster sizes and kinds of outliers. The "beyond"
designs each break one of its assumptions.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import chi2
from sklearn.metrics import adjusted_rand_score

from trimwidget import suggest
from trimwidget._utils.parallel import map_tasks

from .common import print_table

type Rng = np.random.Generator
type Noise = Callable[[Rng, np.ndarray, int], np.ndarray]


def _draw_box(rng: Rng, inliers: np.ndarray, count: int) -> np.ndarray:
    """Uniform over the clusters' range, widened by half of it on each side."""
    low, span = inliers.min(axis=0), np.ptp(inliers, axis=0)
    return low + span * rng.uniform(-0.5, 1.5, (count, inliers.shape[1]))


def _draw_slab(rng: Rng, inliers: np.ndarray, count: int) -> np.ndarray:
    """Uniform in a box of the clusters' size that lies beside them."""
    rows = inliers.min(axis=0) + np.ptp(inliers, axis=0) * rng.random((count, inliers.shape[1]))
    rows[:, 0] += np.ptp(inliers[:, 0])
    return rows


def _draw_halo(rng: Rng, inliers: np.ndarray, count: int) -> np.ndarray:
    """Heavy-tailed, all around the clusters."""
    directions = rng.standard_normal((count, inliers.shape[1]))
    scale = 2 / np.sqrt(rng.chisquare(3, (count, 1)) / 3)
    return inliers.mean(axis=0) + inliers.std(axis=0) * directions * scale


def _draw_shifted(rng: Rng, inliers: np.ndarray, count: int) -> np.ndarray:
    """Inliers with a positive, exponential error in every column."""
    errors = rng.exponential(0.6 * np.ptp(inliers, axis=0), (count, inliers.shape[1]))
    return inliers[rng.integers(len(inliers), size=count)] + errors


def _draw_clump(rng: Rng, inliers: np.ndarray, count: int) -> np.ndarray:
    """As tight as a cluster, to one side."""
    return inliers.max(axis=0) + 5 + rng.standard_normal((count, inliers.shape[1]))


class Design(NamedTuple):
    seed_offset: int  # makes the designs' random numbers independent
    noises: dict[str, Noise]
    gaps: tuple[float, float]  # between neighbours, in the sum of their deviations along the line
    axes: tuple[float, float]  # the range of a cluster's standard deviations
    size_ratio: float  # of the largest cluster to the smallest, at most
    chained: bool  # each cluster beside the last one, or beside any
    degrees_of_freedom: float = np.inf
    column_counts: tuple[int, int] = (2, 7)  # the upper end is excluded
    clearance: float = (
        0.99  # outliers are drawn again within a cluster's ellipsoid of this probability
    )


_HELD_OUT = Design(
    2, {"scattered": _draw_halo, "one-sided": _draw_shifted}, (3.0, 5.0), (0.4, 2.0), 4.0, True
)
DESIGNS = {
    "development": Design(
        1, {"scattered": _draw_box, "one-sided": _draw_slab}, (3.0, 4.5), (0.5, 1.6), 3.0, False
    ),
    "held-out": _HELD_OUT,
    "beyond: 7 to 50 columns": _HELD_OUT._replace(seed_offset=8, column_counts=(7, 51)),
    "beyond: overlapping": _HELD_OUT._replace(seed_offset=3, gaps=(1.5, 2.0)),
    "beyond: t clusters, 5 d.f.": _HELD_OUT._replace(seed_offset=4, degrees_of_freedom=5.0),
    "beyond: a clump of outliers": _HELD_OUT._replace(seed_offset=5, noises={"clump": _draw_clump}),
    "beyond: spreads up to 1:20": _HELD_OUT._replace(seed_offset=6, axes=(0.2, 4.0)),
    "beyond: outliers inside clusters": _HELD_OUT._replace(seed_offset=7, clearance=0.0),
}


def _draw_clusters(rng: Rng, design: Design, k: int, p: int) -> tuple[list[Any], list[Any]]:
    """Means, and square roots of the covariances."""
    roots = [
        np.linalg.qr(rng.standard_normal((p, p)))[0] * np.exp(rng.uniform(*np.log(design.axes), p))
        for _ in range(k)
    ]

    def compute_separation(gap: np.ndarray, i: int, j: int) -> float:
        return gap @ gap / (np.linalg.norm(gap @ roots[i]) + np.linalg.norm(gap @ roots[j]))

    means, attempt_count = [np.zeros(p)], 0
    while (new := len(means)) < k:
        attempt_count += 1
        neighbour = new - 1 if design.chained and attempt_count < 1000 else int(rng.integers(new))
        step = rng.standard_normal(p)
        mean = means[neighbour] + step * rng.uniform(*design.gaps) / compute_separation(
            step, neighbour, new
        )
        if all(
            compute_separation(mean - other, j, new) >= design.gaps[0]
            for j, other in enumerate(means)
        ):
            means.append(mean)
    return means, roots


def simulate(design: Design, seed: int, case: int) -> tuple[np.ndarray, np.ndarray, str]:
    """Rows, their true labels (−1 for outliers) and the kind of outliers. One case in ten has none.

    Outliers that would fall within a cluster's 99% ellipsoid are drawn again: nothing could tell
    them from its rows.
    """
    rng = np.random.default_rng([design.seed_offset, seed, case])
    k, p = int(rng.integers(2, 6)), int(rng.integers(*design.column_counts))
    n = round(500 * 10 ** rng.random())
    outlier_count = 0 if rng.random() < 0.1 else round(n * rng.uniform(0, 0.2))
    means, roots = _draw_clusters(rng, design, k, p)
    fractions = design.size_ratio ** rng.random(k)
    labels = rng.choice(k, n - outlier_count, p=fractions / fractions.sum())
    units = rng.standard_normal((len(labels), p))
    if design.degrees_of_freedom < np.inf:
        units /= np.sqrt(
            rng.chisquare(design.degrees_of_freedom, (len(labels), 1)) / design.degrees_of_freedom
        )
    inliers = np.array(means)[labels] + np.einsum("nij,nj->ni", np.array(roots)[labels], units)
    kind = list(design.noises)[case % len(design.noises)]
    outliers, cutoff = np.empty((0, p)), chi2.ppf(design.clearance, p)
    while len(outliers) < outlier_count:
        candidates = design.noises[kind](rng, inliers, outlier_count)
        for mean, root in zip(means, roots, strict=True):
            candidates = candidates[
                (np.linalg.solve(root, (candidates - mean).T) ** 2).sum(0) > cutoff
            ]
        outliers = np.vstack([outliers, candidates])[:outlier_count]
    return (
        np.vstack([inliers, outliers]),
        np.append(labels, [-1] * outlier_count),
        kind if outlier_count else "none",
    )


def _run_trial(case: int, design: Design, seed: int) -> dict[str, Any]:
    X, truth, kind = simulate(design, seed, case)
    start_time = time.perf_counter()
    proposal = suggest(X).iloc[0]
    seconds = time.perf_counter() - start_time
    fraction = float((truth < 0).mean())
    return {
        "case": case,
        "outliers": kind,
        "n": len(X),
        "p": X.shape[1],
        "k": int(truth.max() + 1),
        "contamination": fraction,
        "estimated k": proposal["k"],
        "estimated contamination": proposal["contamination"],
        "right k": proposal["k"] == truth.max() + 1,
        "contamination ±3": abs(proposal["contamination"] - fraction) <= 0.03,
        "alpha ±3": abs(proposal["alpha"] - fraction) <= 0.03,
        "k error": proposal["k"] - truth.max() - 1,
        "contamination error": proposal["contamination"] - fraction,
        "ARI of its fit": adjusted_rand_score(truth, proposal["proposal"].fit.labels),
        "seconds": seconds,
    }


def run_trials(name: str, cases: int, seed: int = 0) -> pd.DataFrame:
    return pd.DataFrame(map_tasks(_run_trial, range(cases), DESIGNS[name], seed))


def _summarize(name: str, table: pd.DataFrame) -> dict[str, Any]:
    measures = table.loc[:, "right k":]
    return {"design": name, "cases": len(table), **measures.mean()}


def run_design(name: str, seed: int) -> None:
    """Print the rates by kind of outliers, and for the held-out design the failed cases."""
    table = run_trials(name, 100 if name == "held-out" else 30, seed)
    records = [_summarize(name, table)]
    if name == "held-out":
        records += [_summarize(f"{name}, {kind}", part) for kind, part in table.groupby("outliers")]
        failed = table[~(table["right k"] & table["contamination ±3"])]
        print_table("Suggest: failed held-out cases", failed.iloc[:, :8].to_dict("records"))
    print_table("Suggest: means over the cases", records)


PARTS = {
    "held_out" if name == "held-out" else f"beyond_{number - 1}": partial(run_design, name)
    for number, name in enumerate(DESIGNS)
    if name != "development"
}
