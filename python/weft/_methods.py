"""Gives the array type its methods. Most are the module's functions, bound in C."""

import operator
from collections.abc import Callable, Iterator
from types import BuiltinFunctionType, GenericAlias, ModuleType
from typing import Any

import numpy

from weft import _dlpack, _host, _indices, _layout, _mathematics, _numpy_functions, _weft
from weft._dtypes import as_dtype
from weft._weft import Array

_SAME_NAME = """
    all any argmax argmin argsort astype choose clip copy cumprod cumsum diagonal dot max mean min
    nonzero prod ravel repeat round searchsorted squeeze std sum swapaxes take to_device trace var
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


def _flatten(x: Array, /, order: str = "C") -> Array:
    """A copy with one axis."""
    return _weft.copy(_weft.ravel(x, order))


def _item(x: Array, /, *place: Any) -> Any:
    """The only element, or the one at a flat position or at coordinates, as a Python number."""
    if len(place) == 1 and not isinstance(place[0], tuple):
        return _weft._item(x.flat[place[0]])
    return _weft._item(x[place[0] if len(place) == 1 else place] if place else x)


def _fill(x: Array, /, value: Any) -> None:
    """x[...] = value, for one number."""
    x[...] = value if isinstance(value, int | float) else _weft.reshape(value, ())


def _sort(x: Array, /, axis: int = -1, kind: str | None = None, *, stable: bool = True) -> None:
    """Sort in place."""
    x[...] = _weft.sort(x, operator.index(axis), kind)


def _partition(x: Array, /, kth: Any, axis: int = -1) -> None:
    """weft.partition, in place."""
    x[...] = _indices.partition(x, kth, operator.index(axis))


def _view(x: Array, /, dtype: Any = None) -> Array:
    """A view; with another dtype, a read-only array of the same bytes as they are now."""
    return x[...] if dtype is None or x.dtype is as_dtype(dtype) else _weft._view(x, dtype)


def _to_bytes(x: Array, /, order: str = "C") -> bytes:
    """The elements' bytes, copied to the host."""
    return _host.read_bits(_weft.ravel(x, order)).tobytes()


def _hash(x: Array, /) -> int:
    if not x._layout[3]:
        raise TypeError("unhashable type: 'weft.Array'")
    return hash(x.item())


def _following_options(
    own: Callable[[Array], str], numpys: Callable[[Any], str]
) -> Callable[[Array], str]:
    """The C library prints as NumPy does by default. After set_printoptions, NumPy prints."""
    defaults = {
        "precision": 8,
        "threshold": 1000,
        "edgeitems": 3,
        "linewidth": 75,
        "suppress": False,
        "sign": "-",
        "floatmode": "maxprec",
        "formatter": None,
    }

    def text(x: Array, /) -> str:
        options = numpy.get_printoptions().items()
        is_default = all(defaults.get(name, value) == value for name, value in options)
        return own(x) if is_default or not x.dtype.is_in_numpy else numpys(numpy.asarray(x))

    return text


def construct(arguments: tuple[Any, ...], keywords: dict[str, Any] | None) -> Array:
    """weft.ndarray(shape, dtype) is weft.empty."""
    return _weft.empty(*arguments, **(keywords or {}))


def _round(x: Array, digits: int | None = None, /) -> float:
    number: float = x.item()
    return round(number, digits)


def install() -> None:
    methods: dict[str, Callable[..., Any]] = {
        **{name: getattr(_weft, name) for name in _SAME_NAME.split()},
        "argpartition": _indices.argpartition,
        "compress": lambda x, /, condition, axis=None, out=None: _weft.compress(
            condition, x, axis, out
        ),
        "conj": _mathematics.real,
        "conjugate": _mathematics.real,
        "fill": _fill,
        "flatten": _flatten,
        "item": _item,
        "partition": _partition,
        "put": _indices.put,
        "sort": _sort,
        "tobytes": _to_bytes,
        "view": _view,
        "reshape": _weft._reshape,
        "tofile": lambda x, /, *args, **options: numpy.asarray(x).tofile(*args, **options),
        "tolist": _host.to_list,
        "transpose": _weft._transpose,
        "__array__": _host.to_numpy,
        "__array_function__": _numpy_functions.apply_function,
        "__array_namespace__": _namespace,
        "__array_ufunc__": _numpy_functions.apply_ufunc,
        "__complex__": lambda x, /: complex(float(x)),
        "__contains__": lambda x, value, /: bool(_weft.any(x == value)),
        "__copy__": _weft.copy,
        "__deepcopy__": lambda x, memo, /: _weft.copy(x),
        "__dlpack__": _dlpack.export,
        "__dlpack_device__": _dlpack.device_of,
        "__format__": _format,
        "__hash__": _hash,
        "__iter__": _iterate,
        "__reduce__": _host.reduce_for_pickle,
        "__repr__": _following_options(Array.__repr__, repr),
        "__str__": _following_options(Array.__str__, str),
        "__reversed__": lambda x, /: _iterate(x[::-1]),
        "__round__": _round,
    }
    for name, method in methods.items():
        is_built_in = isinstance(method, BuiltinFunctionType)
        setattr(Array, name, _weft._Method(method) if is_built_in else method)
    properties: dict[str, Callable[[Array], Any]] = {
        "flags": _layout.flags,
        "imag": _mathematics.imag,
        "real": _mathematics.real,
        "strides": _layout.strides,
        "itemsize": lambda x: x.dtype.itemsize,
        "nbytes": lambda x: x.size * x.dtype.itemsize,
    }
    for name, getter in properties.items():
        setattr(Array, name, property(getter))
    flat = property(_layout.flatiter, lambda x, values: x.flat.__setitem__(slice(None), values))
    for name, attribute in {"flat": flat, "__class_getitem__": classmethod(GenericAlias)}.items():
        setattr(Array, name, attribute)
