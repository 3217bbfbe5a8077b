"""Numbers that promotion would round or refuse, and devices without float64."""

import bisect
import itertools
import math
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np
import pytest

import weft
from checks import assert_same, sample_arrays

COMPARISONS = [operator.lt, operator.le, operator.eq, operator.ne, operator.gt, operator.ge]
ASCENDING = {
    "bool": [False, True],
    "int8": [-128, -1, 0, 1, 127],
    "int32": [-(2**31), -1, 0, 2**24, 2**24 + 1, 2**31 - 1],
    "int64": [-(2**63), -1, 0, 2**60 + 1, 2**60 + 2, 2**63 - 1],
    "uint64": [0, 2**60 + 1, 2**63, 2**64 - 1],
    "float32": [-math.inf, -1.5, 0, 0.1, 2.0**24, 2.0**31, math.inf],
}
INTEGERS = [-(10**400), -(2**63) - 1, -129, -1, 1, 300, 2**60 + 1, 2**63, 2**64 - 1, 2**64]
FLOATS = [-1e300, -0.5, 0.1, 1 - 1e-12, 1.0, 2.0**24 + 1, math.inf]


@pytest.fixture(scope="module")
def narrow_device() -> weft.Device:
    return weft.Device("float64=0")


@pytest.fixture(params=["as it is", "without float64"])
def either_device(request: pytest.FixtureRequest, narrow_device: weft.Device) -> Iterator[None]:
    with weft.current_device() if request.param == "as it is" else narrow_device:
        yield


def sample(dtype: str) -> tuple[weft.Array, list[Any]]:
    """The array, and its elements as Python's numbers, which compare exactly."""
    host = np.array(ASCENDING[dtype], dtype)
    return weft.asarray(host), host.tolist()


@pytest.mark.usefixtures("either_device")
@pytest.mark.parametrize("dtype", ["bool", "int8", "int32", "int64", "uint64"])
def test_integers_compare_exactly_with_any_number(dtype: str) -> None:
    x, values = sample(dtype)
    for number, compare in itertools.product(INTEGERS + FLOATS + [math.nan], COMPARISONS):
        assert compare(x, number).tolist() == [compare(value, number) for value in values]
    assert weft.less(2**70, x).tolist() == [False] * len(values)
    assert weft.less(-1, 2**63) and weft.less(1, 2**70)


@pytest.mark.usefixtures("either_device")
@pytest.mark.parametrize("dtype", ASCENDING)
def test_a_number_is_searched_for_as_it_is(dtype: str) -> None:
    x, values = sample(dtype)
    for number in INTEGERS[dtype == "float32" :] + FLOATS:
        assert weft.searchsorted(x, number).item() == bisect.bisect_left(values, number)
        assert weft.searchsorted(x, number, "right").item() == bisect.bisect_right(values, number)
        assert weft.isin(x, number).tolist() == [value == number for value in values]
        assert weft.isin(number, x).item() == (number in values)
    assert weft.searchsorted(x, math.nan).item() == len(values)
    assert weft.searchsorted([0, 0.1, 0.2], 0.1, "right").item() == 2 and weft.isin(0.1, [0.1])


@pytest.mark.usefixtures("either_device")
@pytest.mark.parametrize("dtypes", ["int64 uint64", "int8 uint64", "int32 float32", "bool int8"])
def test_mixed_dtypes_compare_and_search_exactly(dtypes: str) -> None:
    for (x, values), (y, others) in itertools.permutations(map(sample, dtypes.split())):
        for compare in COMPARISONS:
            assert compare(x[:, None], y).tolist() == [
                [compare(a, b) for b in others] for a in values
            ]
        assert weft.isin(x, y).tolist() == [value in others for value in values]
        for side, search in [("left", bisect.bisect_left), ("right", bisect.bisect_right)]:
            assert weft.searchsorted(x, y, side).tolist() == [search(values, b) for b in others]


IMPLY_FLOAT64 = """
(x < 3).mean(), xp.ones(3) + 1, xp.zeros(2), xp.full(2, 0.5), xp.eye(2), xp.asarray(1.5)
x / np.sqrt(64), i / 2, i * 0.5, i + v[:3], xp.sqrt(i), i.var(), xp.add(1.5, 2)
xp.arange(3.0), xp.linspace(0, 1, 5), xp.concat([i, v]), xp.where(i > 0, i, 0.5)
i.astype("u8") + i, xp.asarray([[0.5, 1]]), v * [0.5, 1, 2, 3], xp.asarray(np.float64(2))
"""


@pytest.mark.parametrize("expression", IMPLY_FLOAT64.strip().splitlines())
def test_the_default_float_is_float32_without_float64(
    expression: str, narrow_device: weft.Device
) -> None:
    with narrow_device:
        results = eval(expression + ",", sample_arrays(weft))
    expected = eval(expression + ",", sample_arrays(np))
    assert_same(results, [np.asarray(one, np.float32) for one in expected], 1e-6)


def test_a_named_float64_never_narrows(narrow_device: weft.Device) -> None:
    with narrow_device:
        for x in weft.asarray(np.array([0.1])), weft.asarray([0.1], weft.float64):
            assert x.tolist() == [0.1]
            with pytest.raises(NotImplementedError, match="float64"):
                (x + weft.ones(1)).tolist()


@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [
        ("int64", 0, 2**63),
        ("int64", -(2**63), 2**63),
        ("uint64", 0, 2**64),
        ("uint64", 2**64 - 2, 2**64),
    ],
)
def test_random_integers_reach_the_ends_of_their_dtype(dtype: str, low: int, high: int) -> None:
    key = weft.random.key(3)
    drawn = weft.random.integers(key, low, high, 1000, dtype).tolist()
    assert all(low <= number < high for number in drawn)
    assert 430 < sum(number < (low + high) // 2 for number in drawn) < 570
    with pytest.raises(OverflowError):
        weft.random.integers(key, low, high + 1, 1, dtype)
    with pytest.raises(ValueError):
        weft.random.integers(key, low, low, 1, dtype)
