"""The fitted parameters as a table."""

import numpy as np
import pandas as pd

from ..state.picture import Picture


def make_cluster_table(picture: Picture) -> pd.DataFrame:
    """A row for each cluster that is not empty, with centres in the original units.

    A standard deviation is that of the transformed column, whose formula is in its name.
    """
    fit, prepared = picture.fit, picture.prepared
    centres = prepared.to_original(fit.centres)
    spreads = np.sqrt(np.diagonal(fit.covariances, axis1=1, axis2=2)) * prepared.scaling.spreads
    columns = {"cluster": np.arange(fit.k), "rows": fit.sizes, "weight": fit.weights}
    columns |= {f"centre: {name}": centres[:, j] for j, name in enumerate(prepared.names)}
    formulas = prepared.scaling.format_transforms(prepared.names)
    columns |= {f"sd: {formula}": spreads[:, j] for j, formula in enumerate(formulas)}
    return pd.DataFrame(columns)[fit.weights > 0].reset_index(drop=True)
