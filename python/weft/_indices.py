"""NumPy's spellings for grids, indices, and assignment by them."""

import math
import operator
from collections.abc import Callable
from typing import Any

from numpy.lib.array_utils import normalize_axis_index

from weft import _weft
from weft._casting import as_list, cast
from weft._weft import Array

__all__ = [
    "argpartition",
    "c_",
    "copyto",
    "diag_indices",
    "diag_indices_from",
    "extract",
    "fill_diagonal",
    "fromfunction",
    "geomspace",
    "indices",
    "intersect1d",
    "ix_",
    "linspace",
    "logspace",
    "mask_indices",
    "meshgrid",
    "mgrid",
    "ogrid",
    "partition",
    "place",
    "put",
    "put_along_axis",
    "putmask",
    "r_",
    "ravel_multi_index",
    "setdiff1d",
    "tri",
    "tril_indices",
    "tril_indices_from",
    "triu_indices",
    "triu_indices_from",
    "unravel_index",
]

# ---- Grids ----


def linspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: int = 0,
    *,
    device: Any = None,
) -> Any:
    """num evenly spaced numbers; with retstep, also the step."""
    if isinstance(start, int | float) and isinstance(stop, int | float):
        values = _weft._linspace(start, stop, num, dtype, endpoint, device)
    else:
        values = _weft._spaced(start, stop, num, endpoint, False)
        if dtype is not None and _weft.result_type(dtype).kind in "iu":
            values = _weft.floor(values)
        values = _weft.asarray(_weft.moveaxis(values, 0, axis), dtype, device=device)
        start, stop = (_weft.asarray(end) * 1.0 for end in (start, stop)) if retstep else (0, 0)
    if not retstep:
        return values
    return values, (stop - start) / (num - endpoint) if num > endpoint else math.nan


def logspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    base: Any = 10.0,
    dtype: Any = None,
    axis: int = 0,
) -> Array:
    """base ** linspace(start, stop, num)."""
    exponents = _weft.moveaxis(linspace(start, stop, num, endpoint), 0, -1)
    bases = base if isinstance(base, int | float) else _weft.asarray(base)[..., None]
    return _weft.asarray(_weft.moveaxis(bases**exponents, -1, axis), dtype)


def geomspace(
    start: Any, stop: Any, num: int = 50, endpoint: bool = True, dtype: Any = None, axis: int = 0
) -> Array:
    """num numbers with equal ratios between them. Waits."""
    values = _weft._spaced(start, stop, num, endpoint, True)
    return _weft.asarray(_weft.moveaxis(values, 0, axis), dtype)


def _laid_along(x: Array, axis: int, rank: int) -> Array:
    return x.reshape([x.size if one == axis else 1 for one in range(rank)])


def meshgrid(
    *arrays: Any, copy: bool = True, sparse: bool = False, indexing: str = "xy"
) -> tuple[Array, ...]:
    """A grid for each vector. A sparse one has size 1 along the other vectors' axes."""
    grids = _weft._meshgrid(arrays, indexing)
    if not sparse:
        return grids
    swaps = indexing == "xy" and len(arrays) > 1
    return tuple(
        _laid_along(_weft.copy(x), axis ^ (swaps and axis < 2), len(arrays))
        for axis, x in enumerate(arrays)
    )


def indices(dimensions: Any, dtype: Any = int, sparse: bool = False) -> Any:
    """Each element's coordinates, stacked along a first axis, or sparse as meshgrid's."""
    lines = (_weft.arange(size, dtype=dtype) for size in dimensions)
    grids = meshgrid(*lines, sparse=sparse, indexing="ij")
    return grids if sparse else _weft.stack(grids) if grids else _weft.empty(0, dtype)


def fromfunction(
    function: Callable[..., Any], shape: Any, *, dtype: Any = float, **options: Any
) -> Any:
    """function(i, j, ...) of the grids of coordinates."""
    lines = (_weft.arange(size, dtype=None).astype(dtype) for size in shape)
    return function(*meshgrid(*lines, indexing="ij"), **options)


def ix_(*arrays: Any) -> tuple[Array, ...]:
    """Indices that pick every combination of the vectors' positions."""
    lines = [_weft.asarray(x) for x in arrays]
    if any(x.ndim != 1 for x in lines):
        raise ValueError("ix_ takes vectors")
    lines = [_weft.flatnonzero(x) if x.dtype.kind == "b" or x.size == 0 else x for x in lines]
    return meshgrid(*lines, sparse=True, indexing="ij")


def _from_slice(bounds: slice) -> Array:
    """An imaginary step is a count of points that includes the stop."""
    start, step = bounds.start or 0, 1 if bounds.step is None else bounds.step
    if isinstance(step, complex):
        return _weft._linspace(start, bounds.stop, int(abs(step)), None, True)
    return _weft.arange(start, bounds.stop, step)


class _Grid:
    """grid[0:5, 0:1:11j] has the grids of those ranges."""

    def __init__(self, sparse: bool) -> None:
        self._sparse = sparse

    def __getitem__(self, key: slice | tuple[slice, ...]) -> Any:
        if isinstance(key, slice):
            return _from_slice(key)
        lines = [_from_slice(bounds) for bounds in key]
        lines = [x.astype(_weft.result_type(*lines)) for x in lines]
        grids = meshgrid(*lines, sparse=self._sparse, indexing="ij")
        return grids if self._sparse else _weft.stack(grids)


class _Joiner:
    """joiner[a, 0, 1:5] joins arrays, numbers and ranges."""

    def __init__(self, join: Callable[[list[Array]], Array]) -> None:
        self._join = join

    def __getitem__(self, key: Any) -> Array:
        items = key if isinstance(key, tuple) else (key,)
        if any(isinstance(item, str) for item in items):
            raise ValueError("strings that choose an axis are not supported: use concatenate")
        parts = [
            _from_slice(x)
            if isinstance(x, slice)
            else x
            if type(x) in (int, float)
            else _weft.asarray(x)
            for x in items
        ]
        return self._join([_weft.asarray(x, _weft.result_type(*parts)) for x in parts])


def _columns(parts: list[Array]) -> Array:
    return _weft.concat([x.reshape(-1, 1) if x.ndim < 2 else x for x in parts], -1)


mgrid = _Grid(sparse=False)
ogrid = _Grid(sparse=True)
r_ = _Joiner(lambda parts: _weft.concat([_weft._atleast(x, 1) for x in parts]))
c_ = _Joiner(_columns)

# ---- Indices ----


def _check_order(order: str) -> int:
    if order not in ("C", "F", None):
        raise ValueError(f"order is {order!r}, and must be 'C' or 'F'")
    return -1 if order == "F" else 1


def unravel_index(indices: Any, shape: Any, order: str = "C") -> tuple[Array, ...]:
    """The coordinates of flat positions. Waits."""
    way = _check_order(order)
    return tuple(_weft._unravel_index(indices, as_list(shape)[::way]))[::way]


def ravel_multi_index(multi_index: Any, dims: Any, mode: Any = "raise", order: str = "C") -> Array:
    """The flat positions of coordinates. Raising waits."""
    way, sizes = _check_order(order), as_list(dims)
    modes = [mode] * len(sizes) if isinstance(mode, str) else mode
    fitted = [_weft._fit_indices(*one) for one in zip(multi_index, sizes, modes, strict=True)]
    return _weft._ravel_multi_index(fitted[::way], sizes[::way], "clip")


def tri(N: int, M: int | None = None, k: int = 0, dtype: Any = None) -> Array:
    """Ones on and below diagonal k."""
    return _weft.tril(_weft.ones((N, N if M is None else M), dtype), k)


def tril_indices(n: int, k: int = 0, m: int | None = None) -> tuple[Array, ...]:
    """The coordinates on and below diagonal k. Waits."""
    return _weft.nonzero(tri(n, m, k, bool))


def triu_indices(n: int, k: int = 0, m: int | None = None) -> tuple[Array, ...]:
    """The coordinates on and above diagonal k. Waits."""
    return _weft.nonzero(~tri(n, m, k - 1, bool))


def tril_indices_from(arr: Array, k: int = 0) -> tuple[Array, ...]:
    """tril_indices for the shape of a matrix."""
    rows, columns = arr.shape
    return tril_indices(rows, k, columns)


def triu_indices_from(arr: Array, k: int = 0) -> tuple[Array, ...]:
    """triu_indices for the shape of a matrix."""
    rows, columns = arr.shape
    return triu_indices(rows, k, columns)


def mask_indices(n: int, mask_func: Callable[..., Any], k: int = 0) -> tuple[Array, ...]:
    """The coordinates that a function such as triu keeps of a square. Waits."""
    return _weft.nonzero(mask_func(_weft.ones((n, n), int), k))


def diag_indices(n: int, ndim: int = 2) -> tuple[Array, ...]:
    """The coordinates of the main diagonal."""
    return (_weft.arange(n),) * ndim


def diag_indices_from(arr: Array) -> tuple[Array, ...]:
    """diag_indices for an array with two or more axes of one size."""
    if arr.ndim < 2 or len(set(arr.shape)) != 1:
        raise ValueError(f"shape {arr.shape} does not have two or more axes of one size")
    return diag_indices(len(arr), arr.ndim)


def extract(condition: Any, arr: Any) -> Array:
    """The elements where the condition holds, with both flattened. Waits."""
    return _weft.compress(_weft.ravel(condition), arr)


# ---- Assigning ----


def copyto(dst: Any, src: Any, casting: str = "same_kind", where: Any = True) -> None:
    """dst[...] = src, where `where` holds."""
    values = cast(src, dst.dtype, casting)
    if where is not True:
        values = _weft.where(where, values, dst)
    dst[...] = values


def put(a: Array, ind: Any, v: Any, mode: str = "raise") -> None:
    """a.flat[ind] = v, which is repeated if it is too short."""
    places = _weft.asarray(ind, int) if mode == "raise" else _weft._fit_indices(ind, a.size, mode)
    a.flat[places.ravel()] = v


def putmask(a: Array, /, mask: Any, values: Any) -> None:
    """a.flat[i] = values[i] where the mask holds. The values are repeated if they are too few."""
    values = cast(values, a.dtype, "safe" if hasattr(values, "dtype") else "unsafe")
    a[...] = _weft._place(a, mask, values, False)


def place(arr: Array, mask: Any, vals: Any) -> None:
    """The values in turn where the mask holds. They are repeated if they are too few."""
    arr[...] = _weft._place(arr, mask, vals, True)


def put_along_axis(arr: Array, indices: Any, values: Any, axis: int | None) -> None:
    """Assign to the elements that take_along_axis reads."""
    indices = _weft.asarray(indices)
    if indices.ndim != (1 if axis is None else arr.ndim):
        raise ValueError(f"indices of shape {indices.shape} do not go with shape {arr.shape}")
    if axis is None:
        arr.flat[indices] = _weft.broadcast_to(values, indices.shape)
        return
    key = list(ix_(*(_weft.arange(size, device=arr.device) for size in arr.shape)))
    key[normalize_axis_index(axis, arr.ndim)] = indices
    arr[tuple(key)] = values


def fill_diagonal(a: Array, val: Any, wrap: bool = False) -> None:
    """Assign to the main diagonal. With wrap, it starts again further down a tall matrix."""
    if a.ndim != 2:
        diag_indices_from(a)
    step = sum(a.shape[-1] ** power for power in range(a.ndim))
    a.flat[: None if wrap or a.ndim > 2 else a.shape[1] ** 2 : step] = val


# ---- Sorting and sets ----


def _check_kth(a: Any, kth: Any, axis: int | None) -> None:
    a = _weft.asarray(a)
    size = a.size if axis is None else a.shape[normalize_axis_index(axis, a.ndim)]
    for k in as_list(kth):
        if a.size and not -size <= operator.index(k) < size:
            raise ValueError(f"kth {k} is out of range for an axis of size {size}")


def partition(a: Any, kth: Any, axis: int | None = -1, kind: str = "introselect") -> Array:
    """A copy with lesser elements before each kth, and greater after. It is sorted throughout."""
    _check_kth(a, kth, axis)
    return _weft.sort(a, axis)


def argpartition(a: Any, kth: Any, axis: int | None = -1, kind: str = "introselect") -> Array:
    """The indices that partition."""
    _check_kth(a, kth, axis)
    return _weft.argsort(a, axis)


def intersect1d(
    ar1: Any, ar2: Any, assume_unique: bool = False, return_indices: bool = False
) -> Any:
    """The distinct values that are in both, and if asked where each first appears. Waits."""
    common = _weft._intersect1d(ar1, ar2)
    if not return_indices:
        return common
    found = (_weft.unique(x, return_index=True) for x in (ar1, ar2))
    return common, *(firsts[_weft.searchsorted(values, common)] for values, firsts in found)


def setdiff1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> Array:
    """The distinct values of ar1 that ar2 lacks: ascending, or in their order if assume_unique."""
    if assume_unique:
        return extract(_weft.isin(ar1, ar2, invert=True), ar1)
    return _weft._setdiff1d(ar1, ar2)
