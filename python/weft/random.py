"""Random numbers with explicit keys.

Element i is a pure function of the key and i, so a random array fuses like any elementwise
operation. Uniform values and integers are the same on every device, and the same as in C.
"""

import itertools
import operator
from collections.abc import Iterator
from typing import NamedTuple

from weft import _weft

__all__ = ["Key", "integers", "key", "keys", "normal", "uniform"]


class Key(NamedTuple):
    """One sequence of Philox4x32-10. Keys that differ in either number are independent."""

    seed: int
    stream: int


def key(seed: int, stream: int = 0) -> Key:
    """A key, to use for one array only."""
    numbers = operator.index(seed), operator.index(stream)
    if not all(0 <= number < 2**64 for number in numbers):
        raise ValueError(f"a seed and a stream are in [0, 2**64), and these are {numbers}")
    return Key(*numbers)


def keys(seed: int) -> Iterator[Key]:
    """key(seed, 0), key(seed, 1), ...: `weft.random.normal(next(keys), shape)`."""
    return (key(seed, stream) for stream in itertools.count())


uniform = _weft._uniform
normal = _weft._normal
integers = _weft._integers
