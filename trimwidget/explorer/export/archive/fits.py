"""A settled fit with its settings, colours and labels."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...._utils.validation import check_integer
from ....estimators.restoration import get_calibration_values, restore_fit
from ....fit import NO_CLUSTER, Fit
from ....models.family import Parameters
from ....scoring.model_file import read_cluster_names
from ...state.picture import Picture
from ...state.scheduler import make_picture
from ...state.settings import MAX_CLUSTERS, make_estimator
from ...state.table import TableState
from .container import ArchiveReader, ArchiveWriter, get_release
from .schema import describe_settings, read_settings


def write_fit(writer: ArchiveWriter, stem: str, picture: Picture) -> dict[str, Any]:
    fit = picture.fit

    def write_parameters(directory: str, parameters: Parameters) -> dict[str, str]:
        return {
            name: writer.write_array(f"{stem}/{directory}/{name}", array)
            for name, array in parameters.items()
        }

    return {
        "settings": describe_settings(picture.settings),
        "parameters": write_parameters("parameters", fit.parameters),
        "kernel_params": writer.write_array(f"{stem}/kernel_params", fit.params),
        "calibration": write_parameters("calibration", get_calibration_values(fit._calibration)),
        "rivals": [write_parameters(f"rival-{i}", rival) for i, rival in enumerate(fit.rivals)],
        "labels": writer.write_array(f"{stem}/labels", fit.labels.astype(np.int8)),
        "kept_weights": writer.write_array(f"{stem}/kept_weights", fit.kept),
        "converged": fit.converged,
        "n_iter": fit.n_iter,
        "binds": fit.binds,
        "agreement": [*map(int, fit.agreement)],
        "is_search_result": picture.estimator.init is None,
        "colour_indices": picture.colour_indices,
        "cluster_names": dict(picture.cluster_names),
    }


def read_fit(reader: ArchiveReader, description: dict[str, Any], table: TableState) -> Picture:
    """The inverse of `write_fit`."""
    settings = read_settings(description["settings"])
    parameters, calibration, *rivals = (
        {name: reader.read_array(member) for name, member in members.items()}
        for members in (
            description["parameters"],
            description["calibration"],
            *description["rivals"],
        )
    )
    estimator, (agreeing_count, start_count) = make_estimator(settings), description["agreement"]
    fit = restore_fit(
        estimator,
        table.data,
        parameters,
        kernel_params=reader.read_array(description["kernel_params"]),
        calibration=calibration,
        converged=description["converged"],
        n_iter=description["n_iter"],
        binds=description["binds"],
        agreement=(int(agreeing_count), int(start_count)),
        rivals=rivals,
    )
    labels, kept = (reader.read_array(description[key]) for key in ("labels", "kept_weights"))
    # Another release's search may end elsewhere, so an exported script then needs `init`.
    if not (description["is_search_result"] and reader.manifest["release"] == get_release()):
        estimator.set_params(init=fit.parameters)
    colour_indices = tuple(
        check_integer("colour_indices", index, 0, MAX_CLUSTERS)
        for index in description["colour_indices"]
    )
    if len(colour_indices) != fit.k:
        raise ValueError(f"colour_indices has {len(colour_indices)} items for k={fit.k}")
    picture = make_picture(table, settings, _apply_labels(fit, labels, kept), estimator)
    names = read_cluster_names(description, fit.k)
    return replace(picture, colour_indices=colour_indices, cluster_names=names)


def _apply_labels(fit: Fit, labels: np.ndarray, kept: np.ndarray) -> Fit:
    """The stored labels prevail: on a boundary, rounding and ties may resolve differently."""
    labels = labels.astype(fit.labels.dtype, casting="safe")
    kept = kept.astype(float, casting="safe")
    has_valid_shapes = labels.shape == kept.shape == fit.labels.shape
    if not (has_valid_shapes and labels.min() >= NO_CLUSTER and labels.max() < fit.k):
        raise ValueError(f"the labels do not match k={fit.k} and {len(fit.labels):,} rows")
    sizes = np.bincount(labels[labels >= 0], minlength=fit.k)
    assignments = np.where(labels >= 0, labels, fit.nearest)
    return replace(fit, labels=labels, kept=kept, sizes=sizes, _assignments=assignments)
