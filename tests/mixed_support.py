"""Tables with every column type, for the tests of reports, panels and exports."""

import numpy as np
import pandas as pd

COLOURS, GRADES = ["red", "green", "blue"], ["poor", "fair", "good", "superb"]
TYPES = {
    "rating": "ordinal",
    "amount": "zero_inflated",
    "district": "categorical",
    "flag": "categorical",
}
CATEGORICAL = ["colour", "flag", "size", "district"]
KINDS = ("mixed", "categorical")


def make_table(kind="mixed", n=240, missing_fraction=0.03):
    """Three classes. Class 1 is mostly green, and its amounts are all zero."""
    rng = np.random.default_rng(0)
    classes = np.arange(n) % 3

    def draw(levels):
        is_typical = rng.random(n) < 0.88
        indices = np.where(is_typical, classes % len(levels), rng.integers(len(levels), size=n))
        return [levels[i] for i in indices]

    table = pd.DataFrame(
        {
            "colour": draw(COLOURS),
            "x": rng.normal(5.0 * classes),
            "flag": pd.array(draw([True, False]), "boolean"),
            "rating": np.round(rng.normal(2 + classes, 0.7)).clip(1, 5),
            "y": rng.normal(5.0 * (classes % 2)),
            "amount": rng.normal(80 + 10 * classes, 9) * (rng.random(n) < 0.8) * (classes != 1),
            "size": pd.Categorical(draw(["S", "M", "L"]), ["S", "M", "L"]),
            "district": draw([10, 70, 30]),
            "grade": pd.Categorical(draw(GRADES), GRADES, ordered=True),
        }
    )
    table = table.mask(rng.random(table.shape) < missing_fraction)
    return table if kind == "mixed" else table[CATEGORICAL]


def get_arguments(table):
    """The arguments with which `explore` or an estimator fits every column of `make_table`."""
    types = {name: TYPES[name] for name in table if name in TYPES}
    return {"columns": list(table), "column_types": types, "scale": "robust"}
