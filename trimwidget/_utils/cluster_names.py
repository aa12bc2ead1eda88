"""The names that a user gives to clusters."""

import unicodedata
from collections.abc import Mapping
from typing import Any

from .validation import check_integer

MAX_NAME_LENGTH = 80

type ClusterNames = Mapping[int, str]


def check_cluster_names(names: Any, k: int) -> ClusterNames:
    """An immutable copy in cluster order, with whitespace collapsed and blank names removed."""
    if not isinstance(names, Mapping):
        raise ValueError(f'cluster_names={names!r} must be a dictionary, such as {{0: "Small"}}.')
    checked = {}
    for key, name in names.items():
        cluster = check_integer("cluster_names key", key, 0, k - 1)
        if not isinstance(name, str):
            raise ValueError(f"cluster_names[{cluster}]={name!r} must be a string.")
        checked[cluster] = text = " ".join(name.split())
        if text == format_cluster(-1):
            raise ValueError(f"{text!r} is the name of the trimmed rows. Choose another name.")
        if len(text) > MAX_NAME_LENGTH or {"Cc", "Cs"} & {*map(unicodedata.category, text)}:
            raise ValueError(
                f"cluster_names[{cluster}]={text!r:.100} must have at most {MAX_NAME_LENGTH} "
                "characters, and no control character."
            )
    return frozendict(sorted(item for item in checked.items() if item[1]))


def mention_cluster(cluster: int, names: ClusterNames) -> str:
    """`format_cluster` for the middle of a sentence."""
    return names.get(cluster, f"cluster {cluster}")


def format_cluster(label: int, names: ClusterNames = frozendict()) -> str:
    """The cluster's name, "Cluster 2" if it has none, or "Trimmed" for the label −1."""
    return "Trimmed" if label < 0 else names.get(label, f"Cluster {label}")
