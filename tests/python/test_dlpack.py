"""DLPack with NumPy. test_peers.py has the libraries that live on a GPU."""

import gc
import weakref
from typing import Any

import numpy as np
import pytest

import weft
from checks import assert_same

MATRIX = np.arange(60, dtype=np.float32).reshape(6, 10)


class Legacy:
    """A producer and consumer from before DLPack 1.0."""

    def __init__(self, x: Any, **options: Any) -> None:
        self.x, self.options = x, options

    def __dlpack_device__(self) -> tuple[int, int]:
        return (1, 0)

    def __dlpack__(self, stream: None = None) -> Any:
        return self.x.__dlpack__(**self.options)


@pytest.mark.parametrize("dtype", "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8".split())
def test_dtypes_cross_both_ways(dtype: str) -> None:
    values = MATRIX.astype(dtype)
    x = weft.from_dlpack(values)
    assert_same(x, values)
    assert_same(x, np.from_dlpack(x, device="cpu"))


@pytest.mark.parametrize(
    "values",
    [MATRIX.T, MATRIX[::-1, ::-1], MATRIX[1::2, 8:2:-5], MATRIX[2:], MATRIX[:0], MATRIX[1, 2, ...]]
    + [np.broadcast_to(MATRIX[0], (3, 10))],
)
def test_any_layout_comes_in(values: np.ndarray) -> None:
    assert_same(weft.from_dlpack(values), values)


def test_capsules_of_both_kinds() -> None:
    x = weft.from_dlpack(Legacy(MATRIX))
    assert_same(x.T, np.from_dlpack(Legacy(x.T, dl_device=(1, 0))))
    assert '"dltensor"' in repr(x.__dlpack__()) and '"dltensor"' in repr(
        x.__dlpack__(max_version=(0, 8))
    )
    assert '"dltensor_versioned"' in repr(x.__dlpack__(max_version=(2, 0)))
    assert_same(weft.asarray(Legacy(MATRIX), weft.int32), MATRIX.astype(np.int32))


def test_neither_side_sees_the_other_change() -> None:
    source = MATRIX.copy()
    x = weft.from_dlpack(source)
    doubled = x * 2
    source[:] = 0
    exported = np.from_dlpack(x, device="cpu")
    exported[:] = 0
    assert_same([x, doubled], [MATRIX, MATRIX * 2])


def test_the_producer_is_let_go_once() -> None:
    for dtype in (np.float32, np.complex64):
        source = np.ones(3, dtype)
        alive = weakref.ref(source)
        try:
            weft.from_dlpack(source)
        except TypeError as error:
            assert "complex" in str(error)
        del source
        gc.collect()
        assert alive() is None


def test_refusals() -> None:
    x = weft.asarray(MATRIX)
    if not x.device.shares_host_memory:
        with pytest.raises(BufferError):
            weft.from_dlpack(MATRIX, copy=False)
        with pytest.raises(BufferError):
            x.__dlpack__(dl_device=(1, 0), copy=False)
    with pytest.raises(BufferError):
        x.__dlpack__(dl_device=(10, 0))
    with pytest.raises(ValueError):
        x.__dlpack__(stream=-5)
    used = Legacy(None)
    used.__dlpack__ = lambda capsule=MATRIX.__dlpack__(), **_: capsule  # noqa: B008
    weft.from_dlpack(used)
    with pytest.raises(BufferError):
        weft.from_dlpack(used)
