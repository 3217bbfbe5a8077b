"""Gives the array type its methods. Most are the module's functions, bound in C."""

from collections.abc import Callable, Iterator
from types import BuiltinFunctionType, ModuleType
from typing import Any

from weft import _dlpack, _host, _numpy_functions, _weft
from weft._weft import Array

_SAME_NAME = """
    all any argmax argmin argsort astype clip copy cumprod cumsum dot max mean min nonzero prod
    ravel repeat round squeeze std sum swapaxes take to_device var
"""


def _namespace(x: Array, /, *, api_version: str | None = None) -> ModuleType:
    import weft

    if api_version not in (None, "2021.12", "2022.12", "2023.12", weft.__array_api_version__):
        raise ValueError(f"Weft follows the array API up to {weft.__array_api_version__}")
    return weft


def _iterate(x: Array, /) -> Iterator[Array]:
    return map(x.__getitem__, range(len(x)))


def _format(x: Array, specification: str, /) -> str:
    if x.ndim == 0 and specification:
        return format(x.item(), specification)
    return object.__format__(x, specification)


def _flatten(x: Array, /) -> Array:
    """A copy with one axis."""
    return _weft.reshape(x, -1, copy=True)


def _round(x: Array, digits: int | None = None, /) -> float:
    number: float = x.item()
    return round(number, digits)


def install() -> None:
    methods: dict[str, Callable[..., Any]] = {
        **{name: getattr(_weft, name) for name in _SAME_NAME.split()},
        "flatten": _flatten,
        "item": _weft._item,
        "reshape": _weft._reshape,
        "tolist": _host.to_list,
        "transpose": _weft._transpose,
        "__array__": _host.to_numpy,
        "__array_function__": _numpy_functions.apply_function,
        "__array_namespace__": _namespace,
        "__array_ufunc__": _host.apply_ufunc,
        "__complex__": lambda x, /: complex(float(x)),
        "__contains__": lambda x, value, /: bool(_weft.any(x == value)),
        "__copy__": _weft.copy,
        "__deepcopy__": lambda x, memo, /: _weft.copy(x),
        "__dlpack__": _dlpack.export,
        "__dlpack_device__": _dlpack.device_of,
        "__format__": _format,
        "__iter__": _iterate,
        "__reduce__": _host.reduce_for_pickle,
        "__round__": _round,
    }
    for name, method in methods.items():
        is_built_in = isinstance(method, BuiltinFunctionType)
        setattr(Array, name, _weft._Method(method) if is_built_in else method)
    properties = {
        "itemsize": lambda x: x.dtype.itemsize,
        "nbytes": lambda x: x.size * x.dtype.itemsize,
    }
    for name, getter in properties.items():
        setattr(Array, name, property(getter))
