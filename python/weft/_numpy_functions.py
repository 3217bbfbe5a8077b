"""What NumPy's own functions do when they are given a Weft array."""

import inspect
from collections.abc import Callable, Collection
from functools import cache
from typing import Any

import numpy

from weft import _weft
from weft._host import to_numpy
from weft._weft import Array

# NumPy would call the array's method of that name, with arguments that only its own arrays take.
_REDUCTIONS: dict[Callable[..., Any], Callable[..., Array]] = {
    numpy.amax: _weft.max,
    numpy.amin: _weft.min,
    **{
        getattr(numpy, name): getattr(_weft, name)
        for name in (
            "all",
            "any",
            "argmax",
            "argmin",
            "max",
            "mean",
            "min",
            "prod",
            "std",
            "sum",
            "var",
        )
    },
}
_ON_DEVICE = {"a", "axis", "correction", "ddof", "dtype", "keepdims"}

# These change their first argument, and would change a copy on the host.
_WRITERS = {
    numpy.copyto,
    numpy.fill_diagonal,
    numpy.place,
    numpy.put,
    numpy.put_along_axis,
    numpy.putmask,
}

_signature = cache(inspect.signature)


def _reduce(function: Callable[..., Any], arguments: dict[str, Any]) -> Any:
    if arguments.get("out") is None:
        arguments.pop("out", None)
    dtype = arguments.get("dtype")
    averages = function in (numpy.mean, numpy.std, numpy.var)
    truncates = averages and dtype is not None and numpy.dtype(dtype).kind in "biu"
    if arguments.keys() <= _ON_DEVICE and not truncates:
        return _REDUCTIONS[function](arguments.pop("a"), **arguments)
    return function(
        **{name: to_numpy(x) if isinstance(x, Array) else x for name, x in arguments.items()}
    )


def apply_function(
    _: Array,
    function: Callable[..., Any],
    types: Collection[type],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    /,
) -> Any:
    """Runs reductions on the device, and anything else as NumPy does for any array-like object."""
    if not all(issubclass(kind, (Array, numpy.ndarray)) for kind in types):
        return NotImplemented
    if function in _REDUCTIONS:
        args, kwargs = (), _signature(function).bind(*args, **kwargs).arguments
    targets = (kwargs.get("out"), *(args[:1] if function in _WRITERS else ()))
    if any(isinstance(target, Array) for target in targets):
        raise TypeError("NumPy cannot write to a Weft array: assign with x[...] = instead")
    if function in _REDUCTIONS:
        return _reduce(function, kwargs)
    if function in (numpy.result_type, numpy.can_cast):
        args = tuple(x.dtype.dtype if isinstance(x, Array) else x for x in args)
    return numpy.empty(0).__array_function__(function, (numpy.ndarray,), args, kwargs)
