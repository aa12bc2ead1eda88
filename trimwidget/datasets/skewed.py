"""Two skew-normal groups, clean or contaminated."""

from typing import Any

import numpy as np
import pandas as pd

from .._utils.validation import check_option
from .contaminated import make_labelled_frame

TRUE_PARAMETERS = {
    "weights": np.array([0.4, 0.6]),
    "locations": np.array([[0.0, 0.0], [10.0, 0.0]]),
    "scales": np.array([[[1.0, 0.3], [0.3, 1.0]], [[1.5, -0.4], [-0.4, 0.8]]]),
    "skewness": np.array([[[1.0], [4.0]], [[4.0], [-2.0]]]),
}
TRUE_MEANS = TRUE_PARAMETERS["locations"] + np.sqrt(2 / np.pi) * TRUE_PARAMETERS["skewness"][..., 0]
CONTAMINATIONS = ("none", "scattered", "point mass", "one-sided", "thin clump")

_INLIER_COUNT, _OUTLIER_COUNT, _CLUMP_SIZE = 475, 25, 80


def skewed_groups(contamination: str = "none", random_state: Any = None) -> pd.DataFrame:
    """475 rows from `TRUE_PARAMETERS`, fixed by the seed, and then outliers, whose `group` is −1.

    "scattered" adds 25 rows uniform on [−40, 50]², "point mass" 25 within about 0.001 of (−15, 25),
    and "one-sided" 25 uniform on [−40, −10] × [−10, 20]. "thin clump" adds the scattered rows and
    80 more within about 0.001 of (13, −1.5), inside the second group, so never trimmed.

    >>> skewed_groups("scattered", random_state=0).shape
    (500, 3)
    """
    check_option("contamination", contamination, CONTAMINATIONS)
    rng = np.random.default_rng(random_state)
    weights, *component_parameters = TRUE_PARAMETERS.values()
    groups = [
        rng.multivariate_normal(location, scale, size, method="cholesky")
        + np.abs(rng.standard_normal((size, 1))) @ skewness.T
        for size, location, scale, skewness in zip(
            rng.multinomial(_INLIER_COUNT, weights), *component_parameters, strict=True
        )
    ]
    scattered = rng.uniform(-40, 50, (_OUTLIER_COUNT, 2))
    outliers = {
        "none": np.empty((0, 2)),
        "scattered": scattered,
        "point mass": rng.normal([-15, 25], 0.001, (_OUTLIER_COUNT, 2)),
        "one-sided": rng.uniform([-40, -10], [-10, 20], (_OUTLIER_COUNT, 2)),
        "thin clump": np.vstack([scattered, rng.normal([13, -1.5], 0.001, (_CLUMP_SIZE, 2))]),
    }
    return make_labelled_frame(groups, outliers[contamination])
