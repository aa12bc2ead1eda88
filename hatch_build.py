"""The build hook that compiles every kernel and ships numba's cache in the wheel.

The cache is valid for the CPU and the numba version of the build. Elsewhere, numba compiles as
usual.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

COMPILE_KERNELS = """
import importlib, pkgutil
for package in ("_native", "models", "search"):
    for module in pkgutil.walk_packages([f"trimwidget/{package}"], f"trimwidget.{package}."):
        importlib.import_module(module.name)
from trimwidget._native.jit import Kernel
for kernel in Kernel.instances:
    kernel.address
"""


class KernelCacheHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return
        # A copy of the sources, so that no stale cache file is shipped.
        self._directory = Path(tempfile.mkdtemp())
        ignored = shutil.ignore_patterns("__pycache__")
        shutil.copytree(
            Path(self.root, "trimwidget"), self._directory / "trimwidget", ignore=ignored
        )
        environment = {
            name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"
        }
        command = [sys.executable, "-c", COMPILE_KERNELS]
        subprocess.run(command, cwd=self._directory, env=environment, check=True)
        for path in self._directory.rglob("*.nb[ic]"):
            build_data["force_include"][str(path)] = path.relative_to(self._directory).as_posix()

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        if version != "editable":
            shutil.rmtree(self._directory)
