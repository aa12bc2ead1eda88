"""Small data sets, each of which demonstrates one failure of a non-robust fit."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from .contaminated import make_labelled_frame

PLAIN_KMEANS: dict[str, Any] = {"method": "trimmed_kmeans", "alpha": 0.0, "penalty": "squared"}


@dataclass(frozen=True)
class Scene:
    """`explore(scene.data(), scale="none", **scene.settings)` shows the robust fit; `contrast`
    changes those settings to the ones that fail."""

    title: str
    sentence: str
    generate: Callable[[Generator], pd.DataFrame]
    settings: dict[str, Any]
    contrast: dict[str, Any] = field(default_factory=PLAIN_KMEANS.copy)
    contrast_name: str = "Plain k-means"

    def data(self, random_state: Any = 0) -> pd.DataFrame:
        """Columns `x`, `y` and the true `group`, which is −1 for contamination."""
        frame = self.generate(np.random.default_rng(random_state))
        frame.attrs |= {"scene": self.title, "credit": "Simulated."}
        return frame


def _draw_normal(rng: Generator, size: int, x: float, y: float, std: float = 1.0) -> np.ndarray:
    return rng.normal((x, y), std, (size, 2))


def _generate_two_outliers(rng: Generator) -> pd.DataFrame:
    return make_labelled_frame(
        [_draw_normal(rng, 10, x, -x / 3, 0.25) for x in (-0.85, 0.85)], [[0, 3.6], [0, -3.6]]
    )


def _generate_scattered_noise(rng: Generator) -> pd.DataFrame:
    clusters = [_draw_normal(rng, 60, *centre) for centre in ((-4, -2), (0, 5), (4, -2))]
    angles, radii = rng.uniform(0, 2 * np.pi, (30, 1)), rng.uniform(12, 36, (30, 1))
    return make_labelled_frame(clusters, radii * np.hstack([np.cos(angles), np.sin(angles)]))


def _generate_bridge(rng: Generator) -> pd.DataFrame:
    bridge = np.column_stack([np.linspace(-4.5, 4.5, 40), rng.normal(0, 0.3, 40)])
    return make_labelled_frame([_draw_normal(rng, 80, -8, 0), _draw_normal(rng, 80, 8, 0)], bridge)


def _generate_point_mass(rng: Generator) -> pd.DataFrame:
    return make_labelled_frame(
        [_draw_normal(rng, 90, -4, 0), _draw_normal(rng, 90, 4, 0)], np.tile([0.0, 18.0], (20, 1))
    )


def _generate_unequal_variances(rng: Generator) -> pd.DataFrame:
    return make_labelled_frame(
        [_draw_normal(rng, 80, -7, 0, 0.5), _draw_normal(rng, 160, 2, 0, 3.0)]
    )


def _generate_thin_cluster(rng: Generator) -> pd.DataFrame:
    offsets = np.linspace(-1, 1, 12)
    line = np.column_stack([1.5 * offsets, 5.5 + 0.5 * offsets])
    return make_labelled_frame([_draw_normal(rng, 44, -3, 0), _draw_normal(rng, 44, 3, 0)], line)


def _generate_skewed_groups(rng: Generator) -> pd.DataFrame:
    def draw_skewed(size: int, x: float, y: float, direction: tuple[float, float]) -> np.ndarray:
        return (
            _draw_normal(rng, size, x, y, 0.4) + np.abs(rng.standard_normal((size, 1))) * direction
        )

    return make_labelled_frame(
        [draw_skewed(300, 0, 0, (5.0, 1.5)), draw_skewed(200, 0, 4, (3.0, 4.0))]
    )


_ALL_SCENES = (
    Scene(
        "Drag an outlier",
        "Drag one of the two lone points into a corner: plain k-means gives it a centre and merges "
        "the clusters, while the trimmed fit does not move.",
        _generate_two_outliers,
        {"method": "trimmed_kmeans", "k": 2, "alpha": 0.09},
    ),
    Scene(
        "Scattered noise",
        "Plain k-means spends centres on the noise and merges clusters; trimming sets the noise "
        "aside and finds all three.",
        _generate_scattered_noise,
        {"method": "trimmed_kmeans", "k": 3, "alpha": 0.15},
    ),
    Scene(
        "A bridge",
        "Outliers can lie in the middle: the bridge pulls plain k-means' centres towards each "
        "other, and trimming removes it.",
        _generate_bridge,
        {"method": "trimmed_kmeans", "k": 2, "alpha": 0.2},
    ),
    Scene(
        "A point mass",
        "Twenty copies of one far point take a centre of plain k-means, which then merges the two "
        "real clusters; trimming drops all twenty.",
        _generate_point_mass,
        {"method": "trimmed_kmeans", "k": 2, "alpha": 0.1},
    ),
    Scene(
        "Unequal spreads",
        "Plain k-means cuts halfway between its centres and hands part of the wide cluster to the "
        "tight one; TCLUST gives each its own spread.",
        _generate_unequal_variances,
        {"method": "tclust", "k": 2, "alpha": 0.02, "c": 50.0},
    ),
    Scene(
        "A spurious thin cluster",
        "With next to no constraint, twelve points in a line pass for a cluster and the real two "
        "are merged; at c = 12 the line is trimmed instead.",
        _generate_thin_cluster,
        {"method": "tclust", "k": 2, "alpha": 0.12, "c": 12.0},
        {"c": 1e10},
        "TCLUST with c = 10¹⁰",
    ),
    Scene(
        "Skewed groups",
        "The Gaussian mixture's symmetric region spills over the groups' sharp ends and trims "
        "their long tails; skew-normal components follow both.",
        _generate_skewed_groups,
        {"method": "skew_normal", "k": 2, "alpha": 0.02, "c": 50.0},
        {"method": "gaussian_mixture"},
        "Gaussian mixture",
    ),
)
SCENES = {scene.title: scene for scene in _ALL_SCENES}
