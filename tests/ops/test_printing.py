"""Arrays print as NumPy prints them."""

from typing import Any

import numpy as np
import pytest

import weft

SHAPES = [(), (1,), (5,), (40,), (0,), (2, 0), (3, 4), (2, 30), (2, 3, 9), (2, 1, 2, 2), (1000,)]


def random_elements(rng: np.random.Generator, shape: tuple[int, ...], dtype: str) -> Any:
    if dtype == "bool":
        return rng.random(shape) < rng.choice([0.5, 1])
    if "int" in dtype:
        limits = np.iinfo(dtype)
        return (
            rng.integers(limits.min, limits.max, shape, dtype) >> rng.integers(limits.bits).item()
        )
    spread = rng.choice([0, 1, 4, 150])
    powers = rng.integers(-6, 10) + rng.integers(-spread, spread + 1, shape)
    values = rng.uniform(-9, 9, shape).round(rng.choice([0, 2, 15])) * 10.0**powers
    specials = rng.choice([np.nan, np.inf, -np.inf, -0.0], shape)
    with np.errstate(over="ignore"):
        return np.where(rng.random(shape) < rng.choice([0, 0.2]), specials, values).astype(dtype)


def check(array: Any) -> None:
    ours = weft.asarray(array)
    assert str(ours) == str(array)
    assert repr(ours) == repr(array)


@pytest.mark.parametrize("dtype", "bool int8 int64 uint64 float16 float32 float64".split())
def test_small_arrays(dtype: str) -> None:
    rng = np.random.default_rng(0)
    for shape in SHAPES * 20:
        check(np.asarray(random_elements(rng, shape, dtype), dtype))


@pytest.mark.parametrize("shape", [(1001,), (7, 200), (300, 6), (11, 2, 50), (6, 6, 6, 6)])
def test_summaries(shape: tuple[int, ...]) -> None:
    check(np.random.default_rng(0).normal(size=shape).astype(np.float32))
