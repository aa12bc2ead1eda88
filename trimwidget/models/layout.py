"""The layout of a model's parameters in the kernels: one row of doubles for each cluster."""

import math

import numpy as np

from .._utils.typing import Array


class ParameterLayout:
    """A weight, a location, optionally a scatter, and then any fields of the model's own.

    The EM loop relies on the weight. The search's proposals also move the location, and rescale and
    split the scatter, which is a (p, p) matrix or its (p,) diagonal; they only copy other fields.
    """

    def __init__(
        self, p: int, scatter: tuple[int, ...] = (0,), **other_shapes: tuple[int, ...]
    ) -> None:
        self.shapes = {"weight": (), "location": (p,), "scatter": scatter} | other_shapes
        self.slices, self.width = {}, 0
        for name, shape in self.shapes.items():
            self.slices[name] = slice(self.width, self.width + math.prod(shape))
            self.width += math.prod(shape)
        self.scatter_size = math.prod(scatter)

    def get(self, params: Array, name: str) -> Array:
        """A view of one field of (..., width) parameters."""
        return params[..., self.slices[name]].reshape(*params.shape[:-1], *self.shapes[name])

    def get_positions(self, params: Array) -> Array:
        """What tells clusters apart: the locations, and any probabilities of levels."""
        if "probabilities" not in self.slices:
            return params[:, self.slices["location"]]
        return np.hstack([params[:, self.slices[name]] for name in ("location", "probabilities")])

    def pack(self, **fields: Array) -> Array:
        """(k, width) parameters from fields whose first axis is the cluster."""
        params = np.zeros((len(fields["weight"]), self.width))
        for name, value in fields.items():
            params[:, self.slices[name]] = np.reshape(
                value, (len(params), math.prod(self.shapes[name]))
            )
        return params
