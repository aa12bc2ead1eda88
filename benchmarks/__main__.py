"""Run the benchmarks: `python -m benchmarks [NAME[.PART] ...] [--seed N] [--r-cache DIRECTORY]`."""

import argparse
import random
import time
from collections.abc import Callable
from importlib import import_module
from typing import Any

from joblib import Memory
from threadpoolctl import threadpool_limits

from . import common

NAMES = (
    *("tclust", "untrimmed", "wide", "sweep", "reliability", "scaling"),
    *("memory", "skew", "structures", "number_of_clusters", "grids", "tables"),
    *("browser", "suggest", "recovery", "bootstrap_level", "categorical", "labelling"),
)


def load_parts(name: str) -> dict[str, Callable[[int], Any]]:
    """A module defines either `PARTS`, which maps names to functions of the seed, or `main`."""
    module = import_module(f"benchmarks.{name}")
    if not hasattr(module, "PARTS"):
        return {name: module.main}
    return {f"{name}.{part}": function for part, function in module.PARTS.items()}


parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(NAMES)}; default all")
parser.add_argument("--list", action="store_true", help="print the parts without running them")
parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="default random")
parser.add_argument(
    "--r-cache",
    metavar="DIRECTORY",
    help="store R's results and timings here, and reuse them in later runs with the same seed",
)
options = parser.parse_args()

selected = {}
for name in options.names or NAMES:
    module_name = name.partition(".")[0]
    parts = load_parts(module_name) if module_name in NAMES else {}
    if not (matches := {part: run for part, run in parts.items() if name in (module_name, part)}):
        parser.error(f"no benchmark is named {name}; see --list")
    selected |= matches

if options.list:
    print(*selected, sep="\n")
    raise SystemExit
common.r_cache = Memory(options.r_cache, verbose=0)
print(f"Seed {options.seed}")
for name, run in selected.items():
    start_time = time.perf_counter()
    with threadpool_limits(1):  # the peers' BLAS and OpenMP; n_jobs controls trimwidget's threads
        run(options.seed)
    print(f"\n{name} took {time.perf_counter() - start_time:.0f} s.", flush=True)
