"""Where a view's elements lie: strides, flags, other orders than row-major, and `flat`."""

from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import numpy

from weft import _weft
from weft._weft import Array

__all__ = [
    "ascontiguousarray",
    "asfortranarray",
    "flatiter",
    "isfortran",
    "may_share_memory",
    "shares_memory",
]


def strides(x: Array) -> tuple[int, ...]:
    """The bytes from one element to the next along each axis."""
    return tuple(stride * x.itemsize for stride in x._layout[1])


def _is_dense(x: Array) -> bool:
    dense = 1
    for size, stride in zip(x.shape[::-1], x._layout[1][::-1], strict=True):
        if size != 1 and stride != dense and x.size:
            return False
        dense *= size
    return True


class Flags(SimpleNamespace):
    def __getitem__(self, name: str) -> bool:
        short = {"C": "c_contiguous", "F": "f_contiguous", "W": "writeable", "O": "owndata"}
        return bool(vars(self)[short.get(name, name.lower())])

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("an array's flags cannot be changed")


def flags(x: Array) -> Flags:
    """Whether the elements are dense in either order, the array's own, and writable."""
    return Flags(
        c_contiguous=_is_dense(x),
        f_contiguous=_is_dense(x.T),
        owndata=x.base is None,
        writeable=not x._layout[2],
    )


def isfortran(a: Array) -> bool:
    """Whether the elements are dense in column-major order, and not in row-major order."""
    return _is_dense(a.T) and not _is_dense(a)


def ascontiguousarray(a: Any, dtype: Any = None) -> Array:
    """The array if its elements are dense and row-major, else a copy in which they are."""
    x = _weft.asarray(a, dtype)
    return x.reshape(1) if x.ndim == 0 else x if _is_dense(x) else x.copy()


def asfortranarray(a: Any, dtype: Any = None) -> Array:
    """Likewise for column-major order."""
    return ascontiguousarray(_weft.asarray(a).T, dtype).T


def lay_out(x: Array, order: str | None) -> Array:
    """x in the order "C" or "F". The orders "A" and "K" leave it as it is."""
    if x.ndim == 0 or order in (None, "A", "a", "K", "k"):
        return x
    return asfortranarray(x) if _is_by_columns(x, order) else ascontiguousarray(x)


def _is_by_columns(x: Array, order: str | None) -> bool:
    if not isinstance(order, str) or order.upper() not in ("C", "F", "A"):
        raise ValueError(f"order is {order!r}, and must be 'C', 'F' or 'A'")
    return order.upper() == "F" or (order.upper() == "A" and isfortran(x))


def reshape_in_order(x: Any, shape: Any, order: str, copy: bool | None) -> Array:
    x = _weft.asarray(x)
    if not _is_by_columns(x, order):
        return _weft.reshape(x, shape, copy=copy)
    return _weft.reshape(x.T, numpy.atleast_1d(shape)[::-1].tolist(), copy=copy).T


def ravel_in_order(a: Any, order: str) -> Array:
    x = _weft.asarray(a)
    if order in ("K", "k"):
        gaps = [abs(stride) for stride in x._layout[1]]
        axes: list[int] = []
        for axis in reversed(range(x.ndim)):  # NumPy's sort, in which a broadcast axis is no bar
            place = 0
            for at, other in enumerate(axes):
                if gaps[axis] and gaps[other]:
                    if gaps[other] <= gaps[axis]:
                        break
                    place = at + 1
            axes.insert(place, axis)
        return x.transpose(axes).ravel()
    return (x.T if _is_by_columns(x, order) else x).ravel()


def as_strided(x: Any, shape: Any = None, strides: Any = None, *, writeable: bool = True) -> Array:
    """A view with those strides, in bytes. It must stay inside the array that x is a view of."""
    x = _weft.asarray(x)
    shape = x.shape if shape is None else shape
    strides = x.strides if strides is None else strides
    if len(strides) != len(shape) or any(stride % x.itemsize for stride in strides):
        raise ValueError(f"each axis needs a stride that is a multiple of {x.itemsize} bytes")
    steps = [stride // x.itemsize for stride in strides]
    view = _weft._as_strided(x if x.base is None else x.base, x._layout[0], shape, steps)
    return view if writeable and not x._layout[2] else _weft.broadcast_to(view, view.shape)


def _reach(x: Array) -> tuple[int, int]:
    spans = [(size - 1) * stride for size, stride in zip(x.shape, x._layout[1], strict=True)]
    low = x._layout[0] + sum(span for span in spans if span < 0)
    return low, low + sum(map(abs, spans))


def may_share_memory(a: Any, b: Any, /, max_work: Any = None) -> bool:
    """Whether the two look into overlapping stretches of one array."""
    if not isinstance(a, Array) or not isinstance(b, Array) or a.size == 0 or b.size == 0:
        return False
    if (a if a.base is None else a.base) is not (b if b.base is None else b.base):
        return False
    (a_low, a_high), (b_low, b_high) = _reach(a), _reach(b)
    return a_low <= b_high and b_low <= a_high


def _positions(x: Array) -> Array:
    positions = _weft.asarray(x._layout[0], device=x.device)
    for size, stride in zip(x.shape, x._layout[1], strict=True):
        positions = positions[..., None] + _weft.arange(size, device=x.device) * stride
    return positions


def shares_memory(a: Any, b: Any, /, max_work: Any = None) -> bool:
    """Whether a write to some element of one would show in the other. Waits."""
    return may_share_memory(a, b) and bool(_weft.isin(_positions(a), _positions(b)).any())


class flatiter:
    """x.flat: the elements in row-major order, to iterate over, index and assign to."""

    def __init__(self, base: Array) -> None:
        self.base, self.index = base, 0

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> Iterator[Array]:
        return self

    def __next__(self) -> Array:
        if self.index >= len(self):
            raise StopIteration
        self.index += 1
        return self[self.index - 1]

    def __getitem__(self, key: Any) -> Array:
        part = self.base.reshape(-1)[key]
        return part if part.base is None else part.copy()

    def __setitem__(self, key: Any, values: Any) -> None:
        flat = self.base.reshape(-1)
        values = _weft.asarray(values, flat.dtype, device=flat.device)
        if values.size:
            flat[key] = (
                values.reshape(()) if values.size == 1 else _weft.resize(values, flat[key].shape)
            )
        if flat.base is None:
            self.base[...] = flat.reshape(self.base.shape)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return self.copy().__array__(dtype, copy)

    def copy(self) -> Array:
        return self.base.flatten()
