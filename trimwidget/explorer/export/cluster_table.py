"""The fitted parameters as a table."""

import pandas as pd

from ...reporting.profiles import list_parameters
from ..state.picture import Picture


def make_cluster_table(picture: Picture) -> pd.DataFrame:
    """A row for each cluster that is not empty, with its size and `list_parameters`."""
    fit, prepared, clusters = picture.fit, picture.prepared, picture.clusters
    sizes = {"cluster": clusters, "rows": fit.sizes[clusters], "weight": fit.weights[clusters]}
    columns = [pd.Series(values, name=name) for name, values in sizes.items()]
    for label, _, values in list_parameters(fit, prepared.names, prepared.preprocessor):
        columns.append(pd.Series(values, name=label))
    if picture.cluster_names:
        columns.append(pd.Series([*map(picture.format_cluster, clusters)], name="cluster_name"))
    return pd.concat(columns, axis=1)
