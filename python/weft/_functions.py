"""NumPy's spellings for broadcasting, unstacking and padding."""

import math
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


_OPTION_OF_MODE = {
    "constant": "constant_values",
    **dict.fromkeys(("edge", "wrap", "empty"), ""),
    **dict.fromkeys(("reflect", "symmetric"), "reflect_type"),
    **dict.fromkeys(("minimum", "maximum", "mean", "median"), "stat_length"),
    "linear_ramp": "end_values",
}


def _pairs(values: Any, rank: int) -> list[list[Any]]:
    return (
        [[values] * 2] * rank
        if type(values) in (int, float)
        else numpy.broadcast_to(values, (rank, 2)).tolist()
    )


def pad(x: Any, /, pad_width: Any, mode: str = "constant", **options: Any) -> Array:
    """A larger array with x inside. The modes and their options are NumPy's."""
    if mode not in _OPTION_OF_MODE:
        raise ValueError(f"mode is {mode!r}, and must be one of {', '.join(_OPTION_OF_MODE)}")
    setting = options.pop(_OPTION_OF_MODE[mode], None)
    if options:
        raise ValueError(f"the mode {mode!r} does not take {', '.join(options)}")
    x = _weft.asarray(x)
    if isinstance(pad_width, dict):
        by_axis = {normalize_axis_index(axis, x.ndim): pair for axis, pair in pad_width.items()}
        pad_width = [numpy.broadcast_to(by_axis.get(axis, 0), 2) for axis in range(x.ndim)]
    widths = _pairs(pad_width, x.ndim)
    before, after = [pair[0] for pair in widths], [pair[1] for pair in widths]
    is_mirrored = _OPTION_OF_MODE[mode] == "reflect_type"
    if mode in ("constant", "edge", "wrap", "empty") or (is_mirrored and setting != "odd"):
        fill = 0 if setting is None or is_mirrored else setting
        return _weft._pad(x, before, after, "constant" if mode == "empty" else mode, fill)
    if setting is None or is_mirrored:
        setting = 0 if mode == "linear_ramp" else math.inf
    settings = [one for pair in _pairs(setting, x.ndim) for one in pair]
    return _weft._pad_with_margins(x, before, after, mode, *settings)
