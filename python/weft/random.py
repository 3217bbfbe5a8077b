"""Random numbers: NumPy's generators and functions, and draws with explicit keys.

Element i is a pure function of the key and i, so a random array fuses like any elementwise
operation. Uniform values and integers are the same on every device, and the same as in C.
"""

import itertools
import operator
from collections.abc import Iterator
from typing import Any, NamedTuple

from numpy.random import MT19937 as MT19937
from numpy.random import PCG64 as PCG64
from numpy.random import Philox as Philox
from numpy.random import SeedSequence as SeedSequence

from weft import _weft
from weft._generator import Generator as Generator
from weft._generator import RandomState as RandomState
from weft._generator import default_rng as default_rng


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


_shared = RandomState()


def _has_key(args: tuple[Any, ...], options: dict[str, Any]) -> bool:
    return isinstance(args[0] if args else options.get("key"), Key)


def uniform(*args: Any, **options: Any) -> Any:
    """uniform(low=0.0, high=1.0, size=None), as NumPy's; or uniform(key, shape, dtype=float32)."""
    return (_weft._uniform if _has_key(args, options) else _shared.uniform)(*args, **options)


def normal(*args: Any, **options: Any) -> Any:
    """normal(loc=0.0, scale=1.0, size=None), as NumPy's; or normal(key, shape, dtype=float32)."""
    return (_weft._normal if _has_key(args, options) else _shared.normal)(*args, **options)


integers = _weft._integers

seed = _shared.seed
get_state = _shared.get_state
set_state = _shared.set_state
rand = _shared.rand
randn = _shared.randn
randint = _shared.randint
random = _shared.random
random_sample = ranf = sample = _shared.random_sample
standard_normal = _shared.standard_normal
standard_exponential = _shared.standard_exponential
standard_gamma = _shared.standard_gamma
standard_cauchy = _shared.standard_cauchy
standard_t = _shared.standard_t
lognormal = _shared.lognormal
exponential = _shared.exponential
rayleigh = _shared.rayleigh
laplace = _shared.laplace
gumbel = _shared.gumbel
logistic = _shared.logistic
pareto = _shared.pareto
weibull = _shared.weibull
power = _shared.power
triangular = _shared.triangular
gamma = _shared.gamma
chisquare = _shared.chisquare
f = _shared.f
beta = _shared.beta
dirichlet = _shared.dirichlet
multivariate_normal = _shared.multivariate_normal
poisson = _shared.poisson
binomial = _shared.binomial
negative_binomial = _shared.negative_binomial
geometric = _shared.geometric
multinomial = _shared.multinomial
bytes = _shared.bytes
permutation = _shared.permutation
shuffle = _shared.shuffle
choice = _shared.choice
