"""How well Suggest finds the known classes of real tables, beside R's `Mclust(x)`.

`python -m benchmarks.recovery DIRECTORY ...` scores other CSV files with a column `label`, without
a peer. In a directory named "mixed", Suggest chooses the columns.
"""

import argparse
import time
import zlib
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits

from trimwidget.model_selection import find_proposals
from trimwidget.model_selection.suggestion import sample
from trimwidget.tables import prepare

from . import common

DATA_DIRECTORY = Path(__file__).parent / "data" / "labelled"
CONDITIONS = ("clean", "outlier_rows", "corrupt_cells", "missing_cells")
# The default models, but for two that take minutes at 30 columns.
_MCLUST = """
suppressMessages(library(mclust))
models <- setdiff(mclust.options("emModelNames"), if (ncol(x) >= 30) c("EVE", "VVE"))
seconds <- system.time(fit <- Mclust(x, modelNames=models, verbose=FALSE))[["user.self"]]
list(seconds=seconds, labels=fit$classification)
"""


def contaminate(values: np.ndarray, condition: str, rng: np.random.Generator) -> np.ndarray:
    """Add 8% of uniform rows, move the decimal point in 3% of cells, or remove 10% of cells."""
    values = values.copy()
    if condition == "outlier_rows":
        low, high = np.nanquantile(values, [0.01, 0.99], axis=0)
        shape = round(0.08 * len(values)), values.shape[1]
        return np.vstack([values, rng.uniform(1.5 * low - high / 2, 1.5 * high - low / 2, shape)])
    if condition == "corrupt_cells":
        is_corrupt = rng.random(values.shape) < 0.03
        values[is_corrupt] *= rng.choice([0.1, 10.0], is_corrupt.sum())
    if condition == "missing_cells":
        is_missing = rng.random(values.shape) < 0.1
        is_missing[is_missing.all(axis=1), 0] = False
        values[is_missing] = np.nan
    return values


def iter_tables(
    condition: str, seed: int, directory: Path = DATA_DIRECTORY
) -> Iterator[tuple[str, pd.DataFrame, pd.Series]]:
    for path in sorted(directory.glob("*.csv")):
        table = pd.read_csv(path)
        features = table.drop(columns="label").dropna(how="all")
        classes = table["label"][features.index]
        if condition != "clean":
            rng = np.random.default_rng(zlib.crc32(f"{path.stem} {condition} {seed}".encode()))
            values = contaminate(features.to_numpy(float), condition, rng)
            features = pd.DataFrame(values, columns=features.columns)
        yield path.stem, features, classes


def measure_suggestion(
    values: pd.DataFrame | np.ndarray, classes: pd.Series, uses_all_columns: bool = True
) -> dict[str, float]:
    """Each of the first rows goes to its most probable cluster, trimmed or not."""
    start_time = time.process_time()
    columns = range(values.shape[1]) if uses_all_columns else None
    prepared = prepare(values, columns, missing="keep", missing_codes="auto", infer_types=True)
    proposals = find_proposals(prepared).proposals
    k, seconds = proposals[0].fit.k, time.process_time() - start_time
    scores = []
    for proposal in proposals:
        labels = np.full(len(values), -1)
        labels[proposal.prepared.rows] = proposal.fit.nearest
        scores.append(adjusted_rand_score(classes, labels[: len(classes)]))
    return {"k": k, "ARI": scores[0], "best of three": max(scores), "CPU s": seconds}


def run_condition(condition: str, seed: int) -> None:
    records = []
    for name, values, classes in iter_tables(condition, seed):
        if not records:
            measure_suggestion(values, classes)  # loads the kernels
        peer = common.run_r(_MCLUST, values.fillna(values.median()).to_numpy(float))
        peer_score = adjusted_rand_score(classes, peer["labels"][: len(classes)])
        records.append(
            {"data": name}
            | measure_suggestion(values, classes)
            | {"Mclust ARI": peer_score, "Mclust CPU s": peer["seconds"][0]}
        )
    means = pd.DataFrame(records).mean(numeric_only=True)
    common.print_table(
        f"Recovery of known classes: {condition}", [*records, {"data": "mean", **means}]
    )


def run_digits(seed: int) -> None:
    digits = load_digits()
    common.print_table("Recovery of the digits", [measure_suggestion(digits.data, digits.target)])


def run_directories() -> None:
    """Every third table of a directory, by name, is held out from the choice of the ranking."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.recovery", description=__doc__)
    parser.add_argument("directories", nargs="+", type=Path, metavar="DIRECTORY")
    parser.add_argument("--conditions", nargs="+", choices=CONDITIONS, default=["clean"])
    parser.add_argument("--seed", type=int, default=0, help="of the contamination")
    parser.add_argument("--search-seed", type=int, default=sample.SEARCH_SEED, help="of Suggest")
    options, records = parser.parse_args(), []
    sample.SEARCH_SEED = options.search_seed
    for condition, directory in product(options.conditions, options.directories):
        tables = iter_tables(condition, options.seed, directory)
        for index, (name, features, classes) in enumerate(tables):
            with threadpool_limits(1):
                scores = measure_suggestion(features, classes, directory.name != "mixed")
            part = "held out" if index % 3 == 2 else "development"
            records.append({"data": name, "condition": condition, "part": part} | scores)
    table = common.print_table("Recovery of known classes", records).drop(columns=["data", "k"])
    print(table.groupby(["condition", "part"]).mean().round(3))
    print(table.drop(columns="part").groupby("condition").mean().round(3))


PARTS = {condition: partial(run_condition, condition) for condition in CONDITIONS}
PARTS["digits"] = partial(run_digits)

if __name__ == "__main__":
    run_directories()
