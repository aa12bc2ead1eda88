"""Vector functions against NumPy's."""

import numpy as np

from trimwidget._native.abi import Doubles
from trimwidget._native.jit import kernel
from trimwidget._native.simd import WIDTH, exp, load, log, store


@kernel
def compute_exp_and_log(x: Doubles, size: int, exps: Doubles, logs: Doubles) -> None:
    for offset in range(0, size, WIDTH):
        store(exps, offset, exp(load(x, offset)))
        store(logs, offset, log(load(exps, offset)))


def test_vector_exp_and_log_are_accurate():
    x = np.concatenate([np.linspace(-299, 700, 3200), np.linspace(-1, 1, 1600)])
    exps, logs = np.empty_like(x), np.empty_like(x)
    compute_exp_and_log(x, len(x), exps, logs)
    np.testing.assert_allclose(exps, np.exp(x), rtol=1e-13)
    np.testing.assert_allclose(logs, np.log(exps), rtol=2e-15)
    compute_exp_and_log(np.full(WIDTH, -np.inf), WIDTH, exps, logs)
    assert not exps[:WIDTH].any()
