"""The fitted parameters as a table."""

from typing import Any

import numpy as np
import pandas as pd

from ...reporting.profiles import compute_profiles, has_named_levels, to_user_values
from ..state.picture import Picture


def make_cluster_table(picture: Picture) -> pd.DataFrame:
    """A row for each cluster that is not empty, with centres in the original units.

    A standard deviation is that of the transformed column, whose formula is in its name. Ordered
    categories have the level nearest to the centre, and no standard deviation. Each level of a
    categorical column has its probability, as has the zero of a zero-inflated one.
    """
    fit, prepared, clusters = picture.fit, picture.prepared, picture.clusters
    preprocessor, names = prepared.preprocessor, prepared.names
    numbers, levels = compute_profiles(fit, preprocessor)
    formulas = prepared.scaling.format_transforms(names)
    columns: list[tuple[str, Any]] = [("cluster", clusters)]
    columns += [("rows", fit.sizes[clusters]), ("weight", fit.weights[clusters])]
    for profile in numbers:
        centres = to_user_values(preprocessor, profile.column, profile.means)
        columns.append((f"centre: {names[profile.column]}{profile.suffix}", centres))
    for profile in numbers:
        if not has_named_levels(preprocessor, j := profile.column):
            variances = np.where(np.isnan(profile.means), np.nan, profile.variances)
            spreads = np.sqrt(variances) * prepared.scaling.spreads[j]
            columns.append((f"sd: {formulas[j]}{profile.suffix}", spreads))
    columns += [
        (f"probability: {names[profile.column]} = {level}", probabilities)
        for profile in levels
        for level, probabilities in zip(profile.levels, profile.probabilities.T, strict=True)
    ]
    return pd.concat([pd.Series(values, name=name) for name, values in columns], axis=1)
