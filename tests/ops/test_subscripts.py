"""Random lists of subscripts, of every kind at once, read and assign as in NumPy."""

import os
from typing import Any

import numpy as np
import pytest

import weft

CASES = int(os.environ.get("WEFT_SUBSCRIPT_CASES", "12"))  # each compiles a few kernels


def random_subscripts(rng: np.random.Generator, shape: tuple[int, ...]) -> tuple[Any, ...]:
    items: list[Any] = []
    axis = 0
    while axis < len(shape) and rng.random() < 0.9:
        size = shape[axis]
        choices: list[tuple[Any, int]] = [
            (int(rng.integers(-size, size)), 1),
            (slice(*[rng.choice([None, -9, -2, -1, 1, 2]) for _ in range(3)]), 1),
            (slice(None), 1),
            (rng.integers(-size, size, [(), (1,), (2,), (3, 1)][rng.integers(4)]), 1),
            (rng.integers(0, size, 2, np.uint8), 1),
            (rng.random(shape[axis : axis + 1]) < 0.6, 1),
            (rng.random(shape[axis : axis + 2]) < 0.6, 2),
            (np.array(rng.random() < 0.8), 0),
            (None, 0),
            (..., int(rng.integers(2))),
        ]
        item, covered = choices[rng.integers(len(choices))]
        items.append(item)
        axis += covered
    return tuple(items)


def random_case(rng: np.random.Generator) -> tuple[Any, Any, tuple[Any, ...], tuple[Any, ...]]:
    shape = tuple(int(size) for size in rng.integers(1, 5, rng.integers(1, 5)))
    array = np.arange(np.prod(shape), dtype=np.int32).reshape(shape)
    ours = weft.asarray(array)
    if rng.random() < 0.3:
        order = tuple(int(axis) for axis in rng.permutation(len(shape)))
        array, ours = array.transpose(order)[::-1], weft.permute_dims(ours, order)[::-1]
    items = random_subscripts(rng, array.shape)
    our_items = tuple(weft.asarray(i) if isinstance(i, np.ndarray) else i for i in items)
    return array, ours, items, our_items


def test_shapes_and_refusals() -> None:
    rng = np.random.default_rng(0)
    for _ in range(50 * CASES):
        array, ours, items, our_items = random_case(rng)
        try:
            shape = array[items].shape
        except IndexError:
            with pytest.raises(IndexError):
                np.asarray(ours[our_items])
        else:
            assert ours[our_items].shape == shape, (array.shape, items)


def test_values() -> None:
    rng = np.random.default_rng(1)
    checked = 0
    while checked < CASES:
        array, ours, items, our_items = random_case(rng)
        try:
            picked = array[items]
        except IndexError:
            continue
        checked += 1
        context = f"{array.shape} {items}"
        np.testing.assert_array_equal(ours[our_items], picked, err_msg=context, strict=True)
        value = np.asarray(-1 - rng.integers(99, size=picked.shape[rng.choice([0, 0, 1, 9]) :]))
        array[items] = value
        ours[our_items] = weft.asarray(value)
        np.testing.assert_array_equal(ours, array, err_msg=context, strict=True)
