"""Row trimming against sorting."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from support import naive_kept, quick, seeds

from trimwidget._native.simd import WIDTH
from trimwidget._native.trimming import trim_rows
from trimwidget._native.workspace import Rows, WorkspaceSizes, allocate_workspace


@quick
@given(seeds, st.integers(1, 12), st.sampled_from(["ones", "counts", "reals"]), st.booleans())
def test_trimming_matches_sorting(seed, tiles, kind, ties):
    rng, n = np.random.default_rng(seed), tiles * WIDTH
    options = {"ones": np.ones(n), "counts": rng.integers(0, 4, n) * 1.0, "reals": rng.random(n)}
    weights = options[kind]
    trimmed_weight = rng.uniform(0.01, 0.9) * weights.sum()
    trimmed_weight = np.ceil(trimmed_weight) if kind != "reals" and seed % 2 else trimmed_weight
    rows = Rows(np.zeros((tiles, 1, WIDTH)), weights)
    workspace = allocate_workspace(rows, 1, WorkspaceSizes(1, 1, 1, scratch_size=3))
    workspace.kept_weights[:], scores = weights / 2, np.zeros(n)
    for change in (1.0, 0.3, 0.0):  # later passes start from the earlier trimming
        scores = np.round(scores + change * rng.standard_normal(n), 0 if ties else 12)
        workspace.scores[:] = scores
        trim_rows(workspace, trimmed_weight)
        expected = naive_kept(scores, weights, trimmed_weight)
        np.testing.assert_allclose(workspace.kept_weights, expected, atol=1e-9)
