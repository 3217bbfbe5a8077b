"""NumPy's own functions, when they are given a Weft array, run Weft's on the device."""

import functools
import inspect
from collections.abc import Callable, Collection
from typing import Any

import numpy

from weft._host import to_numpy
from weft._weft import Array

_MODULES = ("numpy", "numpy.lib.stride_tricks")

_PLAIN = {Array, numpy.ndarray, bool, int, float, *numpy.sctypeDict.values()}

# These answer in NumPy's dtypes, and look at no element.
_ABOUT_DTYPES = (numpy.result_type, numpy.can_cast, numpy.common_type)


@functools.cache
def _twin(function: Any) -> Any:
    import weft

    module = getattr(function, "__module__", None)
    if module == "numpy.linalg" and hasattr(weft.linalg, function.__name__):
        return getattr(weft.linalg, function.__name__)
    is_numpys = module in _MODULES or getattr(numpy, function.__name__, None) is function
    if is_numpys and hasattr(weft, function.__name__):
        return getattr(weft, function.__name__)
    name = f"{module}.{function.__name__}" if module else function.__name__
    raise TypeError(f"Weft has no {name}: to run it on the host, pass numpy.asarray(x)")


def apply_function(
    _: Array,
    function: Callable[..., Any],
    types: Collection[type],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    /,
) -> Any:
    if not all(issubclass(kind, (Array, numpy.ndarray)) for kind in types):
        return NotImplemented
    if function in _ABOUT_DTYPES:
        return function(
            *(numpy.empty(0, x.dtype) if isinstance(x, Array) else x for x in args), **kwargs
        )
    if kwargs and not args:  # Weft takes the first argument by position
        bound = inspect.signature(function).bind(**kwargs)
        args, kwargs = bound.args, bound.kwargs
    return _twin(function)(*args, **kwargs)


def apply_ufunc(_: Array, ufunc: numpy.ufunc, method: str, /, *inputs: Any, **options: Any) -> Any:
    """A call that writes to a NumPy array, such as `on_host += x`, runs on the host."""
    if not options and method == "__call__" and _PLAIN.issuperset(map(type, inputs)):
        return _twin(ufunc)(*inputs)  # as `numpy.float64(2) * x` is, in many an inner loop
    targets = (*options.get("out", ()), *(inputs[:1] if method == "at" else ()))
    if any(isinstance(target, numpy.ndarray) for target in targets):

        def on_host(value: Any) -> Any:
            return to_numpy(value) if isinstance(value, Array) else value

        options = {name: on_host(value) for name, value in options.items()}
        return getattr(ufunc, method)(*map(on_host, inputs), **options)
    if any(type(x) is not Array and _defers_to(x) for x in inputs):
        return NotImplemented
    if len(options.get("out", ())) == 1:
        (options["out"],) = options["out"]
    return getattr(_twin(ufunc), method)(*inputs, **options)


def _defers_to(x: Any) -> bool:
    return hasattr(x, "__array_ufunc__") and not isinstance(x, numpy.ndarray)
