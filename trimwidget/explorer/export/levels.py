"""The levels that a saved file may name."""

from dataclasses import replace

import numpy as np

from ...preprocessing.schema import Schema
from ...tables import Prepared


def redact_removed_levels(prepared: Prepared) -> Schema:
    """The schema without the levels that no row of the frame has, as after a row's deletion.

    A placeholder keeps the other levels' indices, so the fitted parameters stay valid. A number of
    an ordinal column is dropped instead, unless that would change the column's rounding step.
    """
    schema = prepared.schema
    for j, levels in enumerate(schema.levels):
        if not levels:
            continue
        cells = prepared.original[:, j]
        if len(prepared.rows) < len(prepared.frame):
            cells = schema.encode(j, prepared.frame.iloc[:, prepared.positions[j]])
        is_present = np.isin(schema.get_level_values(j), cells)
        if is_present.all():
            continue
        redacted = tuple(
            level if is_present[i] else f"(removed level {i})"
            for i, level in enumerate(levels)
            if is_present[i] or schema.is_indexed(j)
        )
        candidate = replace(schema, levels=(*schema.levels[:j], redacted, *schema.levels[j + 1 :]))
        if np.isclose(candidate.rounding_steps[j], schema.rounding_steps[j]):
            schema = candidate
    return schema
