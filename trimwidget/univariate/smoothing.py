"""Binned Gaussian kernel density estimates of one column, and critical bandwidths."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.ndimage import convolve1d

from .._utils.typing import Array
from .._utils.validation import MAX_CLUSTERS, check_integer, check_positive
from .column import check_one_column, count_original_values

_KERNEL_RADIUS = 7  # in bandwidths; there the kernel is 2e-11 of its peak
_BINS_PER_BANDWIDTH = 32  # binning then widens the kernel by less than 1e-4
_MAX_BINS = 4_000_000
_RELATIVE_TOLERANCE = 1e-5  # of a critical bandwidth


class LinearBinning:
    """Sorted values whose weights are split between the two nearest of equal bins.

    A gap wider than the kernel's support is shortened to it. That changes no density and no mode,
    and a far outlier then costs only a few bins.
    """

    def __init__(
        self, values: Array, weights: Array, bandwidth: float, bins_per_bandwidth: int
    ) -> None:
        radius, bin_width = _KERNEL_RADIUS * bandwidth, bandwidth / bins_per_bandwidth
        self.values, self.bin_width = values, bin_width
        gaps = np.minimum(np.diff(values), 2 * radius + 4 * bin_width)
        self._positions = np.append(0.0, gaps.cumsum()) / bin_width + (radius / bin_width + 2)
        bin_count = self._positions[-1] + radius / bin_width + 4
        if not bin_count < _MAX_BINS:
            raise ValueError(
                f"bandwidth={bandwidth:g} is too small for these values: it needs more than "
                f"{_MAX_BINS:,} bins. Use a larger one."
            )
        lower_bins = self._positions.astype(np.intp)
        upper_weights = weights * (self._positions - lower_bins)
        self.weights = np.bincount(lower_bins, weights - upper_weights, int(bin_count))
        self.weights += np.bincount(lower_bins + 1, upper_weights, int(bin_count))

    def to_values(self, bins: Array) -> Array:
        """Convert bin indices to the values' units."""
        nearest = np.searchsorted((self._positions[1:] + self._positions[:-1]) / 2, bins)
        return self.values[nearest] + (bins - self._positions[nearest]) * self.bin_width


def _make_kernel(width: float) -> tuple[Array, Array]:
    offsets = np.arange(-int(_KERNEL_RADIUS * width), int(_KERNEL_RADIUS * width) + 1)
    return offsets, np.exp(-0.5 * (offsets / width) ** 2)


def smooth_bins(weights: Array, width: float) -> Array:
    """Bin weights after smoothing with a kernel whose standard deviation is `width` bins."""
    kernel = _make_kernel(width)[1]
    return convolve1d(weights, kernel / kernel.sum(), mode="constant")


def _compute_slopes(weights: Array, width: float) -> Array:
    # Direct convolution: the rounding errors of an FFT would count as modes in the tails.
    offsets, kernel = _make_kernel(width)
    return convolve1d(weights, -offsets * kernel, output=float, mode="constant")


def count_modes(weights: Array, width: float) -> Array:
    """The number of modes along the last axis, after smoothing with a kernel of `width` bins."""
    is_rising = _compute_slopes(weights, width) > 0
    return (is_rising[..., :-1] > is_rising[..., 1:]).sum(axis=-1)


def compute_density_curve(values: Array, weights: Array, bandwidth: float) -> pd.DataFrame:
    """`kernel_density` of sorted, distinct values."""
    binning = LinearBinning(values, weights, bandwidth, _BINS_PER_BANDWIDTH)
    smoothed = smooth_bins(binning.weights, _BINS_PER_BANDWIDTH)
    density = smoothed / (weights.sum() * binning.bin_width)
    is_rising = _compute_slopes(binning.weights, _BINS_PER_BANDWIDTH) > 0
    peaks = np.flatnonzero(is_rising[:-1] > is_rising[1:])
    is_mode = np.zeros(len(density), bool)
    is_mode[peaks + (density[peaks + 1] > density[peaks])] = True
    x = binning.to_values(np.arange(len(density)))
    return pd.DataFrame({"x": x, "density": density, "mode": is_mode})


def _count_density_modes(values: Array, weights: Array, bandwidth: float) -> int:
    binning = LinearBinning(values, weights, bandwidth, _BINS_PER_BANDWIDTH)
    return int(count_modes(binning.weights, _BINS_PER_BANDWIDTH))


def compute_critical_bandwidths(values: Array, weights: Array, max_modes: int) -> list[float]:
    """`critical_bandwidths` of sorted, distinct values."""
    if len(values) < 2:
        raise ValueError("All values of x are equal, so every bandwidth gives one mode.")
    bandwidths: list[float] = []
    max_modes = min(max_modes, len(values) - 1)
    upper_bound = float(values[-1] - values[0])
    # The mode count is non-increasing in the bandwidth (Silverman 1981). Each halving of the upper
    # bound bins the values once, and bisects on the bins.
    while len(bandwidths) < max_modes:
        binning = LinearBinning(values, weights, upper_bound, 4 * _BINS_PER_BANDWIDTH)
        bins = np.flatnonzero(binning.weights)
        binned = bins * binning.bin_width, binning.weights[bins]
        points, counts = binned if len(bins) < len(values) else (values, weights)
        high, mode_limit = upper_bound, _count_density_modes(points, counts, upper_bound / 2)
        for mode_count in range(len(bandwidths) + 1, min(mode_limit, max_modes + 1)):
            low = upper_bound / 2
            while high - low > _RELATIVE_TOLERANCE * high:
                middle = (low + high) / 2
                if _count_density_modes(points, counts, middle) > mode_count:
                    low = middle
                else:
                    high = middle
            bandwidths.append(high)
        # Each well-separated group has one mode until the bandwidth is below the group's range.
        ends = np.flatnonzero(np.diff(values) > 2 * _KERNEL_RADIUS * upper_bound)
        ranges = values[np.append(ends, -1)] - values[np.append(0, ends + 1)]
        upper_bound = min(upper_bound / 2, float(ranges.max()))
    return bandwidths


def kernel_density(
    x: Any, bandwidth: float, *, sample_weight: ArrayLike | None = None
) -> pd.DataFrame:
    """A Gaussian kernel density on a fine grid: columns `x`, `density` and `mode` (true at peaks).

    `bandwidth` is the kernel's standard deviation, in the original units.

    >>> from trimwidget import datasets
    >>> int(kernel_density(datasets.hidalgo_stamps(), 0.002)["mode"].sum())
    7
    """
    values, weights = count_original_values(check_one_column(x, sample_weight))
    return compute_density_curve(values, weights, check_positive("bandwidth", bandwidth))


def critical_bandwidths(
    x: Any, *, max_modes: int = 9, sample_weight: ArrayLike | None = None
) -> pd.DataFrame:
    """The smallest `bandwidth` at which the kernel density has at most each number of `modes`.

    The table ends early if there are no more than `max_modes` distinct values.

    >>> critical_bandwidths([0.0, 4.0]).round(2).to_dict("records")
    [{'modes': 1, 'bandwidth': 2.0}]
    """
    values, weights = count_original_values(check_one_column(x, sample_weight))
    max_modes = check_integer("max_modes", max_modes, 1, MAX_CLUSTERS)
    bandwidths = compute_critical_bandwidths(values, weights, max_modes)
    return pd.DataFrame({"modes": np.arange(1, len(bandwidths) + 1), "bandwidth": bandwidths})
