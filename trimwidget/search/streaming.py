"""A mixture's steps on very many rows, without storing every row's responsibilities."""

from collections.abc import Callable
from copy import replace
from typing import Any

import numpy as np

from .._native.abi import Struct
from .._native.simd import WIDTH
from .._native.workspace import Workspace, WorkspaceSizes
from .._utils.threads import parallel_map
from .._utils.typing import Array
from ..models import Family
from . import config
from .row_parallel import RowParallelKernels


def needs_streaming(sizes: WorkspaceSizes, n: int, p: int, k: int) -> bool:
    channel_count = k + sizes.latent_count
    is_large = channel_count >= p and n * channel_count > config.MAX_STORED_RESPONSIBILITIES
    return sizes.has_responsibilities and is_large and not sizes.trims_cells


class StreamingKernels(RowParallelKernels):
    """For a `workspace` without responsibilities: repeats the E-step before each accumulation."""

    def __init__(
        self, family: Family, workspace: Workspace, *arguments: Any, latent_count: int
    ) -> None:
        super().__init__(family, workspace, *arguments)
        self._workspace, self._latent_count = workspace, latent_count
        self._buffers: dict[int, dict[str, Any]] = {}

    def _map_blocks(self, function: Callable[[Workspace, slice], Any]) -> list[Any]:
        workspace, size = self._workspace, config.STREAMED_BLOCK_TILES

        def run_block(index: int, thread: int) -> Any:
            if thread == 0:
                self._check_cancelled()
            if thread not in self._buffers:
                self._buffers[thread] = {
                    "responsibilities": np.empty((size, workspace.k, WIDTH)),
                    "latents": np.empty((size, self._latent_count, WIDTH)),
                    "scratch": np.empty_like(workspace.scratch),
                    "cluster_scores": np.empty_like(workspace.cluster_scores),
                }
            tiles = workspace.tiles[index * size : (index + 1) * size]
            rows = slice(index * size * WIDTH, (index + 1) * size * WIDTH)
            row_fields = (
                "codes",
                "weights",
                "score_offsets",
                "scores",
                "assignments",
                "kept_weights",
            )
            block = replace(
                workspace,
                tiles=tiles,
                tile_count=len(tiles),
                latent_count=self._latent_count,
                statistics=np.empty_like(workspace.statistics),
                **{name: getattr(workspace, name)[rows] for name in row_fields},
                **self._buffers[thread],
            )
            return function(block, rows)

        return parallel_map(run_block, -(-workspace.tile_count // size), self._thread_count)

    def e_step(self, hyperparameters: Struct, *_: Any) -> None:
        self._map_blocks(
            lambda block, _: self._steps.e_step(hyperparameters, block, 0, block.tile_count)
        )

    def accumulate_statistics(
        self, hyperparameters: Struct, workspace: Workspace, weights: Array, params: Array, *_: int
    ) -> None:
        def accumulate(block: Workspace, rows: slice) -> Array:
            self._steps.e_step(hyperparameters, block, 0, block.tile_count)
            self._steps.accumulate_statistics(
                hyperparameters, block, weights[rows], params, 0, block.tile_count
            )
            return block.statistics

        np.sum(self._map_blocks(accumulate), axis=0, out=workspace.statistics)
