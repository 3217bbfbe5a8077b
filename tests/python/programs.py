"""Runs one program, a line at a time, in NumPy and in Weft, and compares the results.

Weft must match NumPy exactly until an operation that may round differently, such as exp or a float
sum. From there a bound on each element's error travels with the value, so no tolerance is guessed.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np

import reference
import weft
from reference import is_float


def data(seed: int, shape: tuple[int, ...], dtype: str, style: str) -> np.ndarray:
    """Input elements. Small whole numbers keep most arithmetic exact, and give ties."""
    generator = np.random.default_rng(seed)
    values = generator.integers(-4, 5, shape)
    if dtype == "bool":
        return np.asarray(values > 0)
    if "int" in dtype and style == "wild":
        limits = np.iinfo(dtype)
        return generator.integers(limits.min, limits.max, shape, dtype, endpoint=True)
    if "int" in dtype:
        return np.asarray(abs(values) if dtype.startswith("u") else values).astype(dtype)
    if style != "whole":
        values = generator.normal(0, 2, shape)
    if style == "wild":
        specials = generator.choice([np.nan, np.inf, -np.inf, 0.0], shape)
        values = np.where(generator.random(shape) < 0.05, specials, values)
    return np.asarray(values).astype(dtype)


def indices(seed: int, shape: tuple[int, ...], size: int) -> np.ndarray:
    return np.asarray(np.random.default_rng(seed).integers(-size, size, shape))


def wide(x: Any) -> np.ndarray:
    return np.asarray(x).astype(np.float64)


def rounding_error(value: Any, ulps: float) -> np.ndarray:
    """Infinite, so unchecked, where that much error could overflow."""
    if not is_float(value.dtype):
        return np.zeros(value.shape)
    limits, size = ml_dtypes.finfo(value.dtype), np.nan_to_num(abs(wide(value)), posinf=0)
    error = ulps * float(limits.eps) * size + float(limits.smallest_normal)
    return np.where(size + error > float(limits.max), np.inf, error)


def flush_error(value: Any) -> np.ndarray:
    """A device may flush subnormal numbers to zero."""
    if not is_float(value.dtype):
        return np.zeros(value.shape)
    size, least = abs(wide(value)), float(ml_dtypes.finfo(value.dtype).smallest_normal)
    return np.where((size > 0) & (size < least), least, 0.0)


def sums_exactly(terms: Any, magnitudes: Any, dtype: np.dtype) -> bool:
    """Whether every order of summation gives the same: quarters that never need rounding."""
    finite = np.nan_to_num(wide(terms), posinf=0, neginf=0)
    largest = np.nan_to_num(magnitudes, posinf=np.inf).max(initial=0)
    fits = 4 * largest < 2.0 ** (ml_dtypes.finfo(dtype).nmant + 1)
    return bool(fits and (finite * 4 == np.round(finite * 4)).all())


@dataclass
class Value:
    """A variable. Views of it share `error` in the same way as `expected`."""

    name: str
    expected: Any
    error: Any

    @property
    def is_exact(self) -> bool:
        return not np.any(self.error)


class Refused(Exception):
    """NumPy does not take this line, so the program goes on without it."""


class Program:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.values: list[Value] = []
        shared = {"np": np, "data": data, "indices": indices}
        self._numpy: dict[str, Any] = {"xp": reference, **shared}
        self._weft: dict[str, Any] = {"xp": weft, **shared}

    def in_numpy(self, expression: str, **replaced: Any) -> Any:
        try:
            return eval(expression, {**self._numpy, **replaced})
        except (TypeError, ValueError, IndexError, OverflowError) as error:
            raise Refused from error

    def on_errors(self, expression: str, operands: Sequence[Value]) -> Any:
        """For an expression that only moves elements: where their errors end up."""
        return self.in_numpy(expression, **{x.name: x.error for x in operands})

    def run(self, line: str) -> None:
        self.lines.append(line)
        exec(line, self._weft)

    def define(self, expression: str, expected: Any, error: Any, is_view: bool = False) -> Value:
        if expected.dtype == np.float64 and not weft.current_device().limits["float64"]:
            raise Refused
        # Weft's results are always row-major, which decides whether a later reshape is a view.
        if not is_view or np.isscalar(expected):
            expected = expected if np.isscalar(expected) else np.array(expected, order="C")
            error = np.array(np.broadcast_to(error, expected.shape), np.float64, order="C")
            error[np.isnan(error)] = np.inf
        value = Value(f"v{len(self.values)}", expected, error)
        self._numpy[value.name] = expected
        self.values.append(value)
        self.run(f"{value.name} = {expression}")
        actual = self._weft[value.name]
        assert (actual.shape, actual.dtype.name) == (expected.shape, expected.dtype.name)
        return value

    def assign(self, line: str) -> None:
        try:
            exec(line, self._numpy)
        except (TypeError, ValueError, IndexError, OverflowError) as error:
            raise Refused from error
        self.run(line)

    def spread(self, expression: str, operands: Sequence[Value]) -> np.ndarray:
        """How far the operands' errors can move a function that is monotonic in each of them."""
        inexact = [x for x in operands if not x.is_exact]
        widened = {x.name: wide(x.expected) for x in operands if is_float(x.expected.dtype)}
        centre = wide(self.in_numpy(expression, **widened))
        error = np.zeros(centre.shape)
        for signs in itertools.product([-1, 1], repeat=len(inexact)):
            moved = {
                x.name: wide(x.expected) + sign * x.error
                for x, sign in zip(inexact, signs, strict=True)
            }
            corner = wide(self.in_numpy(expression, **{**widened, **moved}))
            agree = (corner == centre) | (np.isnan(corner) & np.isnan(centre) & self._sure(inexact))
            error = np.maximum(error, np.where(agree, 0, abs(corner - centre)))
        return error

    @staticmethod
    def _sure(operands: Sequence[Value]) -> bool:
        return all(np.isfinite(x.error).all() for x in operands)

    def check(self, value: Value) -> None:
        self.lines.append(f"np.asarray({value.name})")
        actual, expected = np.asarray(self._weft[value.name]), np.asarray(value.expected)
        right = actual == expected
        if is_float(expected.dtype):
            right |= np.isnan(actual) & np.isnan(expected)
            right |= np.isinf(value.error) | (abs(wide(actual) - wide(expected)) <= value.error)
        if not right.all():
            where = tuple(int(i) for i in np.argwhere(~right)[0])
            raise AssertionError(
                f"{value.name}{list(where)} is {actual[where]!r}, not {expected[where]!r} within "
                f"{np.asarray(value.error)[where]}; {(~right).sum()} of {right.size} are wrong"
            )
