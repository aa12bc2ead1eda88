import numpy as np
import pytest

import trimwidget as tw
from trimwidget.univariate.column import find_rounding_step

STAMPS = tw.datasets.hidalgo_stamps()["thickness"].to_numpy()


def test_find_rounding_step():
    rng = np.random.default_rng(0)
    assert find_rounding_step(np.unique(STAMPS)) == pytest.approx(0.001)
    assert find_rounding_step(np.unique(STAMPS.astype("f4")).astype(float)) == pytest.approx(0.001)
    assert find_rounding_step(np.unique([*STAMPS, 0.07123, 1e150])) == pytest.approx(0.001)
    assert not any(find_rounding_step(np.sort(rng.normal(size=n))) for n in (8, 30, 1000, 100_000))
