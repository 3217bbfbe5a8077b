"""NumPy's spellings for stacking, splitting, and adding and dropping elements."""

import itertools
from typing import Any

from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from weft import _weft
from weft._casting import is_sequence
from weft._weft import Array

__all__ = [
    "append",
    "array_split",
    "atleast_1d",
    "atleast_2d",
    "atleast_3d",
    "block",
    "delete",
    "dsplit",
    "fliplr",
    "flipud",
    "hsplit",
    "insert",
    "rollaxis",
    "split",
    "trim_zeros",
    "vsplit",
]


def _at_least(arrays: tuple[Any, ...], rank: int) -> Any:
    converted = map(_weft.asarray, arrays)
    results = tuple(x if x.ndim >= rank else _weft._atleast(x, rank) for x in converted)
    return results[0] if len(results) == 1 else results


def atleast_1d(*arrays: Any) -> Any:
    """Each array, or a view of it, with one axis or more."""
    return _at_least(arrays, 1)


def atleast_2d(*arrays: Any) -> Any:
    """Likewise with two. A vector becomes a row."""
    return _at_least(arrays, 2)


def atleast_3d(*arrays: Any) -> Any:
    """Likewise with three. A matrix gets a last axis."""
    return _at_least(arrays, 3)


def _depth(blocks: Any) -> int:
    if isinstance(blocks, tuple):
        raise TypeError("blocks are arranged by lists, not tuples")
    depths = {_depth(part) + 1 for part in blocks} if isinstance(blocks, list) else {0}
    if len(depths) != 1:
        raise ValueError("the lists must not be empty, and must be nested equally deep")
    return depths.pop()


def block(arrays: Any) -> Array:
    """Join nested lists: the innermost along the last axis, the next along the one before."""

    def join(blocks: Any, depth: int, rank: int) -> Array:
        if depth == 0:
            return _weft.asarray(blocks)
        parts = [join(part, depth - 1, rank) for part in blocks]
        rank = max(rank, *(part.ndim for part in parts))
        return _weft.concat([x.reshape((1,) * (rank - x.ndim) + x.shape) for x in parts], -depth)

    return join(arrays, _depth(arrays), _depth(arrays)).copy()


def append(arr: Any, values: Any, axis: int | None = None) -> Array:
    """A copy with values at the end of the axis. With no axis, both are flattened."""
    return _weft.concat((arr, values), axis)


def array_split(ary: Any, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    """Views between the indices, or that many views of nearly equal length."""
    x = _weft.asarray(ary)
    axis = normalize_axis_index(axis, x.ndim)
    if not is_sequence(indices_or_sections):
        parts = int(indices_or_sections)
        return [_weft._split_part(x, parts, part, axis) for part in range(max(parts, 1))]
    cuts = (
        indices_or_sections.tolist()
        if isinstance(indices_or_sections, Array)
        else indices_or_sections
    )
    bounds = itertools.pairwise([0, *cuts, None])
    return [x[(slice(None),) * axis + (slice(*pair),)] for pair in bounds]


def split(ary: Any, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    """As array_split, but a count must divide the axis."""
    parts = array_split(ary, indices_or_sections, axis)
    if not is_sequence(indices_or_sections) and parts[0].shape != parts[-1].shape:
        raise ValueError("array split does not result in an equal division")
    return parts


def _with_axes(x: Any, count: int) -> Array:
    converted = _weft.asarray(x)
    if converted.ndim < count:
        raise ValueError(f"the array needs {count} or more axes, and has shape {converted.shape}")
    return converted


def vsplit(ary: Any, indices_or_sections: Any) -> list[Array]:
    """split along the first axis."""
    return split(_with_axes(ary, 2), indices_or_sections, 0)


def hsplit(ary: Any, indices_or_sections: Any) -> list[Array]:
    """split along the second axis, or along a vector."""
    x = _with_axes(ary, 1)
    return split(x, indices_or_sections, int(x.ndim > 1))


def dsplit(ary: Any, indices_or_sections: Any) -> list[Array]:
    """split along the third axis."""
    return split(_with_axes(ary, 3), indices_or_sections, 2)


def flipud(m: Any) -> Array:
    """A view with the first axis reversed."""
    return _weft.flip(_with_axes(m, 1), 0)


def fliplr(m: Any) -> Array:
    """A view with the second axis reversed."""
    return _weft.flip(_with_axes(m, 2), 1)


def rollaxis(a: Any, axis: int, start: int = 0) -> Array:
    """A view with the axis moved to lie before the one that is now at `start`."""
    a = _weft.asarray(a)
    axis = normalize_axis_index(axis, a.ndim)
    start = start if start == a.ndim else normalize_axis_index(start, a.ndim)
    return _weft.moveaxis(a, axis, start - (axis < start))


def _along(x: Any, places: Any, axis: int | None) -> tuple[Array, Any, int]:
    x = _weft.ravel(x) if axis is None else _weft.asarray(x)
    axis = normalize_axis_index(axis or 0, x.ndim)
    if isinstance(places, slice):
        places = _weft.arange(*places.indices(x.shape[axis]), device=x.device)
    return x, places, axis


def insert(arr: Any, obj: Any, values: Any, axis: int | None = None) -> Array:
    """A copy with values put before the given positions. Waits, unless that is one integer."""
    x, places, axis = _along(arr, obj, axis)
    values = _weft.asarray(values, x.dtype, device=x.device)
    if type(places) is not int:
        places = _weft.asarray(places, device=x.device)
        if places.dtype.kind == "b":
            places = _weft.flatnonzero(places)
    if type(places) is int or (places.size == 1 and places.ndim <= 1):
        values = values.reshape((1,) * (x.ndim - values.ndim) + values.shape)
        values = values if is_sequence(places) else _weft.moveaxis(values, 0, axis)
        if type(places) is not int:
            places = _weft.broadcast_to(places, values.shape[axis])
    return _weft._insert(x, places, values, axis)


def delete(arr: Any, obj: Any, axis: int | None = None) -> Array:
    """A copy without the given positions. Waits, unless that is one integer."""
    return _weft._delete(*_along(arr, obj, axis))


def trim_zeros(filt: Any, trim: str = "fb", axis: Any = None) -> Array:
    """Without the zeros at the front ("f"), the back ("b") or both. Waits."""
    if trim.lower() not in ("f", "b", "fb", "bf"):
        raise ValueError(f"trim is {trim!r}, and must be 'f', 'b' or 'fb'")
    x = _weft.asarray(filt)
    for one in range(x.ndim) if axis is None else normalize_axis_tuple(axis, x.ndim):
        x = _weft._trim_zeros(x, "f" in trim.lower(), "b" in trim.lower(), one)
    return x
