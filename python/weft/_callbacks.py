"""NumPy's functions that call a Python function."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_index

from weft import _weft
from weft._casting import as_list
from weft._weft import Array

__all__ = ["apply_along_axis", "apply_over_axes", "ndenumerate", "piecewise", "vectorize"]


def apply_along_axis(
    func1d: Callable[..., Any], axis: int, arr: Any, *args: Any, **options: Any
) -> Array:
    """func1d of each line along the axis, whose place the results' axes take."""
    arr = _weft.asarray(arr)
    axis = normalize_axis_index(axis, arr.ndim)
    lines = _weft.moveaxis(arr, axis, -1)
    results = _weft.stack(
        [func1d(lines[at], *args, **options) for at in numpy.ndindex(lines.shape[:-1])]
    )
    added = results.ndim - 1
    results = results.reshape(lines.shape[:-1] + results.shape[1:])
    return _weft.moveaxis(results, range(-added, 0), range(axis, axis + added))


def apply_over_axes(func: Callable[..., Any], a: Any, axes: Any) -> Array:
    """func(a, axis) for each axis in turn, which keeps a size of 1 if func drops it."""
    x = _weft.asarray(a)
    for axis in as_list(axes):
        axis = normalize_axis_index(axis, x.ndim)
        result = _weft.asarray(func(x, axis))
        if result.ndim not in (x.ndim, x.ndim - 1):
            raise ValueError("the function must keep the axes, or drop one")
        x = result if result.ndim == x.ndim else _weft.expand_dims(result, axis)
    return x


def piecewise(x: Any, condlist: Any, funclist: Any, *args: Any, **options: Any) -> Array:
    """Each function or value where its condition holds. One more is for where none does."""
    x = _weft.asarray(x)
    conditions = _weft.asarray(condlist, bool)
    masks = (
        [conditions] if conditions.ndim == 0 or conditions.shape == x.shape else list(conditions)
    )
    if len(funclist) == len(masks) + 1:
        masks.append(~_weft.stack(masks).any(0))
    result = _weft.zeros_like(x)
    for mask, piece in zip(masks, funclist, strict=True):
        result[mask] = piece(x[mask], *args, **options) if callable(piece) else piece
    return result


def vectorize(pyfunc: Callable[..., Any], otypes: Any = None, **options: Any) -> Callable[..., Any]:
    """A function that calls pyfunc for each element, on the host. Fused kernels cannot run Python:
    write pyfunc over whole arrays, or as a weft.Function, to stay on the device."""
    on_host = numpy.vectorize(pyfunc, otypes and [numpy.dtype(one) for one in otypes], **options)

    def download(x: Any) -> Any:
        return numpy.asarray(x) if isinstance(x, Array) else x

    @functools.wraps(pyfunc)
    def vectorized(*args: Any, **named: Any) -> Any:
        result = on_host(*map(download, args), **{name: download(x) for name, x in named.items()})
        return (
            tuple(map(_weft.asarray, result))
            if isinstance(result, tuple)
            else _weft.asarray(result)
        )

    return vectorized


def ndenumerate(arr: Any) -> Iterator[tuple[tuple[int, ...], Any]]:
    """The coordinates and value of each element, from one copy on the host."""
    return numpy.ndenumerate(numpy.asarray(arr))
