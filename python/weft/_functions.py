"""NumPy's spellings for broadcasting, unstacking and padding."""

import operator
from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_index

from weft import _weft
from weft._weft import Array

__all__ = ["broadcast_arrays", "broadcast_shapes", "pad", "unstack"]


def broadcast_arrays(*arrays: Any) -> tuple[Array, ...]:
    """Views of one shape, which are read-only where they had to grow."""
    converted = [_weft.asarray(x) for x in arrays]
    shape = _weft._broadcast_shape(converted)
    return tuple(x if x.shape == shape else _weft.broadcast_to(x, shape) for x in converted)


def broadcast_shapes(*shapes: Any) -> tuple[int, ...]:
    """The shape that arrays of these shapes broadcast to."""
    return _weft._broadcast_shape([_weft.empty(shape, bool) for shape in shapes])


def unstack(x: Any, /, *, axis: int = 0) -> tuple[Array, ...]:
    """A view for each position along the axis."""
    x = _weft.asarray(x)
    return tuple(_weft.moveaxis(x, normalize_axis_index(axis, x.ndim), 0))


def pad(x: Any, /, pad_width: Any, mode: str = "constant", *, constant_values: Any = 0) -> Array:
    """NumPy's pad, for the modes constant, edge, reflect, symmetric and wrap."""
    x = _weft.asarray(x)
    if isinstance(pad_width, int):
        return _weft._pad(x, [pad_width] * x.ndim, [pad_width] * x.ndim, mode, constant_values)
    if isinstance(pad_width, dict):
        by_axis = {normalize_axis_index(axis, x.ndim): pair for axis, pair in pad_width.items()}
        pad_width = [numpy.broadcast_to(by_axis.get(axis, 0), 2) for axis in range(x.ndim)]
    widths = numpy.broadcast_to(pad_width, (x.ndim, 2))
    before, after = ([operator.index(width) for width in side] for side in widths.T)
    return _weft._pad(x, before, after, mode, constant_values)
