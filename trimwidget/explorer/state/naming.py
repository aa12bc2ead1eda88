"""Carries cluster names from the fit on which they were given to later fits."""

from dataclasses import replace

import numpy as np

from ...inputs import sample_rows
from ...tables import Prepared
from .picture import MATCHING_SAMPLE_SIZE, Picture


class NameMatcher:
    """Gives each name of `reference`, with its colour, to the cluster that shares the most rows.

    The match must be mutual: a cluster with more rows from another one does not get the name.

    Every fit is compared with `reference` and not with its predecessor, so the result does not
    depend on the intermediate settings, and a name returns when its cluster does.
    """

    def __init__(self, reference: Picture) -> None:
        self._reference = reference
        self._cached_labels: tuple[Prepared, np.ndarray] | None = None

    def assign_names(self, picture: Picture) -> Picture:
        """`picture` with the names. Its table has the same source, with any columns and edits."""
        reference, fit = self._reference, picture.fit
        names = reference.cluster_names
        matches = {cluster: cluster for cluster in names}  # to the clusters of `reference`
        if fit is not reference.fit:
            rows = sample_rows(picture.data.n, MATCHING_SAMPLE_SIZE)
            old, new = self._get_reference_labels(picture.prepared, rows), fit.labels[rows]
            is_kept = (old >= 0) & (new >= 0)
            overlap = np.zeros((fit.k, reference.fit.k))
            np.add.at(
                overlap, (new[is_kept], old[is_kept]), picture.data.row_weights[rows][is_kept]
            )
            successors = overlap.argmax(axis=0)
            matches = {
                cluster: match
                for cluster, match in enumerate(overlap.argmax(axis=1).tolist())
                if match in names and overlap[cluster, match] and successors[match] == cluster
            }
        colour_indices = list(picture.colour_indices)
        for cluster, match in matches.items():
            old_index, new_index = colour_indices[cluster], reference.colour_indices[match]
            colour_indices = [old_index if j == new_index else j for j in colour_indices]
            colour_indices[cluster] = new_index
        return replace(
            picture,
            cluster_names=frozendict((cluster, names[match]) for cluster, match in matches.items()),
            colour_indices=tuple(colour_indices),
        )

    def _get_reference_labels(self, prepared: Prepared, rows: np.ndarray | slice) -> np.ndarray:
        """The reference fit's labels for `rows`, which index the fitted rows of `prepared`."""
        reference = self._reference
        if prepared is reference.prepared:
            return reference.fit.labels[rows]
        if self._cached_labels is None or self._cached_labels[0] is not prepared:
            frame = prepared.frame.iloc[prepared.rows[rows]]
            values = reference.scaling.apply(reference.prepared.preprocessor.select_columns(frame))
            labels = reference.fit.predict(np.where(np.isinf(values), np.nan, values))
            self._cached_labels = prepared, labels
        return self._cached_labels[1]
