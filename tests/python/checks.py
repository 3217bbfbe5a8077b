"""Comparisons that the tests share."""

from typing import Any

import numpy as np

import weft


def assert_same(actual: Any, expected: Any, rtol: float = 0) -> None:
    """The same shape, dtype and elements; or tuples and lists of those."""
    if isinstance(expected, (tuple, list)):
        for one, expected_one in zip(actual, expected, strict=True):
            assert_same(one, expected_one, rtol)
        return
    assert isinstance(actual, weft.Array)
    if (
        not actual.device.limits["float64"]
        and np.asarray(expected).dtype == np.float64 != actual.dtype
    ):
        expected = np.asarray(expected, np.float32)  # the default float there
    if rtol:
        np.testing.assert_allclose(np.asarray(actual), expected, rtol, rtol, strict=True)
    else:
        np.testing.assert_array_equal(np.asarray(actual), expected, strict=True)


def sample_arrays(xp: Any) -> dict[str, Any]:
    """The variables that the tables of statements use, in NumPy or in Weft."""
    return {
        "xp": xp,
        "np": np,
        "windows": (np.lib.stride_tricks if xp is np else xp).sliding_window_view,
        "x": xp.asarray((np.arange(12, dtype=np.float32) * 5 % 12).reshape(3, 4)),
        "v": xp.asarray(np.float32([3, 1, 2, 1])),
        "i": xp.asarray(np.int32([2, 0, 2])),
    }
