"""NumPy's Generator and RandomState. Each draw takes the next key, so it fuses like any other."""

import itertools
import math
import operator
from typing import Any, Self

import numpy
from numpy.lib.array_utils import normalize_axis_index

from weft import _weft
from weft._casting import as_list, is_sequence, store
from weft._weft import Array


def _operand(x: Any) -> Any:
    return x if isinstance(x, int | float) else _weft.asarray(x)


def _shape(size: Any, *parameters: Any) -> tuple[int, ...]:
    shapes = [x.shape for x in parameters if isinstance(x, Array)]
    if size is None:
        return numpy.broadcast_shapes(*shapes) if shapes else ()
    shape = (size,) if type(size) is int else tuple(map(operator.index, as_list(size)))
    if shapes and numpy.broadcast_shapes(shape, *shapes) != shape:
        raise ValueError(f"the parameters do not broadcast to the size {shape}")
    return shape


def _require(holds: Any, condition: str) -> None:
    if not (holds.all() if isinstance(holds, Array) else holds):
        raise ValueError(f"the parameters must satisfy {condition}")


def _finished(x: Array, size: Any) -> Any:
    """As in NumPy, one draw with no size is a Python number."""
    return x.item() if size is None and x.ndim == 0 else x


class Generator:
    """NumPy's distributions over Philox. A seed gives other numbers than it does in NumPy."""

    def __init__(self, seed: Any = None) -> None:
        self._start(seed)

    def _start(self, seed: Any) -> None:
        if isinstance(seed, numpy.random.BitGenerator):  # whichever it is, Philox draws
            seed = seed.seed_seq
        is_ready = isinstance(seed, numpy.random.SeedSequence)
        self._source = (
            seed
            if is_ready
            else numpy.random.SeedSequence(seed.tolist() if isinstance(seed, Array) else seed)
        )
        self._seed = int(self._source.generate_state(1, numpy.uint64)[0])
        self._streams = itertools.count()

    def _key(self) -> Any:
        return self._seed, next(self._streams)

    def __getstate__(self) -> tuple[Any, int, int]:
        stream = next(self._streams)
        self._streams = itertools.count(stream)
        return self._source, self._seed, stream

    def __setstate__(self, state: tuple[Any, int, int]) -> None:
        self._source, self._seed, self._streams = state[0], state[1], itertools.count(state[2])

    def spawn(self, n_children: int) -> list[Self]:
        """Independent generators."""
        return [type(self)(source) for source in self._source.spawn(n_children)]

    def _draw(self, name: str, size: Any, *parameters: Any, dtype: Any = None) -> Any:
        operands = [_operand(x) for x in parameters]
        return _finished(
            _weft._draw(self._key(), name, operands, _shape(size, *operands), dtype), size
        )

    def _fill(self, draw: Any, size: Any, dtype: Any, out: Any) -> Any:
        size = size if out is None else out.shape
        drawn = draw(self._key(), _shape(size), dtype or _weft._default_float())
        return _finished(store(drawn, out), size)

    # ---- Continuous ----

    def random(self, size: Any = None, dtype: Any = None, out: Any = None) -> Any:
        """Uniform in [0, 1)."""
        return self._fill(_weft._uniform, size, dtype, out)

    def standard_normal(self, size: Any = None, dtype: Any = None, out: Any = None) -> Any:
        """Normal, with mean 0 and variance 1."""
        return self._fill(_weft._normal, size, dtype, out)

    def standard_exponential(self, size: Any = None, dtype: Any = None) -> Any:
        """Exponential, with mean 1."""
        return self._draw("exponential", size, 1, dtype=dtype)

    def standard_gamma(self, shape: Any, size: Any = None, dtype: Any = None) -> Any:
        """Gamma, with scale 1."""
        return self._draw("gamma", size, shape, 1, dtype=dtype)

    def standard_cauchy(self, size: Any = None) -> Any:
        """Cauchy, about 0 with scale 1."""
        return self._draw("cauchy", size)

    def standard_t(self, df: Any, size: Any = None) -> Any:
        """Student's t."""
        return self._draw("t", size, df)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        """Uniform in [low, high)."""
        return self._draw("uniform", size, low, high)

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        """Normal, with that mean and standard deviation."""
        return self._draw("normal", size, loc, scale)

    def lognormal(self, mean: Any = 0.0, sigma: Any = 1.0, size: Any = None) -> Any:
        """exp(normal(mean, sigma))."""
        return self._draw("lognormal", size, mean, sigma)

    def exponential(self, scale: Any = 1.0, size: Any = None) -> Any:
        """Exponential, with mean `scale`."""
        return self._draw("exponential", size, scale)

    def rayleigh(self, scale: Any = 1.0, size: Any = None) -> Any:
        """The length of a pair of normal numbers."""
        return self._draw("rayleigh", size, scale)

    def laplace(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        """Exponential on both sides of loc."""
        return self._draw("laplace", size, loc, scale)

    def gumbel(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        """Gumbel's distribution of maxima."""
        return self._draw("gumbel", size, loc, scale)

    def logistic(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        """Logistic."""
        return self._draw("logistic", size, loc, scale)

    def pareto(self, a: Any, size: Any = None) -> Any:
        """Lomax's form, which starts at 0."""
        return self._draw("pareto", size, a)

    def weibull(self, a: Any, size: Any = None) -> Any:
        """Weibull, with scale 1."""
        return self._draw("weibull", size, a)

    def power(self, a: Any, size: Any = None) -> Any:
        """In [0, 1], with density a * x ** (a - 1)."""
        return self._draw("power", size, a)

    def triangular(self, left: Any, mode: Any, right: Any, size: Any = None) -> Any:
        """Triangular, with its peak at `mode`."""
        return self._draw("triangular", size, left, mode, right)

    def gamma(self, shape: Any, scale: Any = 1.0, size: Any = None) -> Any:
        """Gamma, with mean shape * scale."""
        return self._draw("gamma", size, shape, scale)

    def chisquare(self, df: Any, size: Any = None) -> Any:
        """The sum of the squares of df normal numbers."""
        return self._draw("chisquare", size, df)

    def f(self, dfnum: Any, dfden: Any, size: Any = None) -> Any:
        """The ratio of two chisquare numbers, each over its df."""
        return self._draw("f", size, dfnum, dfden)

    def beta(self, a: Any, b: Any, size: Any = None) -> Any:
        """Beta, with mean a / (a + b)."""
        return self._draw("beta", size, a, b)

    def dirichlet(self, alpha: Any, size: Any = None) -> Any:
        """Vectors that sum to 1, along a last axis."""
        alpha = _weft.asarray(alpha)
        return self._draw("dirichlet", _shape(size) + alpha.shape, alpha)

    def multivariate_normal(self, mean: Any, cov: Any, size: Any = None) -> Array:
        """Normal vectors, along a last axis. The covariance is factored on the host."""
        mean, cov = _weft.asarray(mean), numpy.asarray(cov, float)
        if mean.ndim != 1 or cov.shape != mean.shape * 2:
            raise ValueError(f"a mean of shape {mean.shape} does not go with shape {cov.shape}")
        variances, directions = numpy.linalg.eigh(cov)
        _require(
            numpy.allclose(cov, cov.T) and variances[0] >= -1e-8 * variances[-1],
            "cov being symmetric and positive semidefinite",
        )
        normal = self.standard_normal(_shape(size) + mean.shape)
        factor = _weft.asarray(directions * numpy.sqrt(variances.clip(0)), normal.dtype)
        return _weft.add(mean, _weft.matmul(normal, factor.T))

    # ---- Whole numbers ----

    def integers(
        self, low: Any, high: Any = None, size: Any = None, dtype: Any = int, endpoint: bool = False
    ) -> Any:
        """In [low, high), or in [0, low) if there is no high. With endpoint, high is included."""
        low, high = map(_operand, (0, low) if high is None else (low, high))
        shape = _shape(size, low, high)
        low, high = (_weft.astype(x, int) if is_sequence(x) else int(x) for x in (low, high))
        return _finished(_weft._integers(self._key(), low, high + endpoint, shape, dtype), size)

    def poisson(self, lam: Any = 1.0, size: Any = None) -> Any:
        """Counts of events, with mean lam."""
        return self._draw("poisson", size, lam)

    def binomial(self, n: Any, p: Any, size: Any = None) -> Any:
        """Successes among n trials."""
        return self._draw("binomial", size, n, p)

    def negative_binomial(self, n: Any, p: Any, size: Any = None) -> Any:
        """Failures before the nth success."""
        return self._draw("negative_binomial", size, n, p)

    def geometric(self, p: Any, size: Any = None) -> Any:
        """Trials up to the first success."""
        return self._draw("geometric", size, p)

    def multinomial(self, n: Any, pvals: Any, size: Any = None) -> Array:
        """How many of n trials fall to each chance, along a last axis. The last takes the rest."""
        return _weft._multinomial(self._key(), n := _operand(n), pvals, _shape(size, n))

    def bytes(self, length: int) -> bytes:
        """Random bytes."""
        return _weft._integers(self._key(), 0, 256, length, "uint8").tobytes()

    # ---- Orders and choices ----

    def permutation(self, x: Any, axis: int = 0) -> Array:
        """A copy in a random order along the axis; for a count, of arange(x)."""
        if not is_sequence(x):
            return _weft._permutation(self._key(), x)
        x = _weft.asarray(x)
        return _weft.take(x, self.permutation(x.shape[normalize_axis_index(axis, x.ndim)]), axis)

    def shuffle(self, x: Any, axis: int = 0) -> None:
        """Put an array, or a list, in a random order in place."""
        if isinstance(x, list):
            x[:] = [x[place] for place in self.permutation(len(x)).tolist()]
        else:
            x[...] = self.permutation(x, axis)

    def permuted(self, x: Any, *, axis: int | None = None, out: Any = None) -> Any:
        """A copy in which each line along the axis has a random order of its own."""
        x = _weft.asarray(x)
        order = _weft._integers(self._key(), 0, 2**64, x.shape, "uint64").argsort(axis)
        return store(_weft.take_along_axis(x, order, axis).reshape(x.shape), out)

    def choice(
        self, a: Any, size: Any = None, replace: bool = True, p: Any = None, axis: int = 0
    ) -> Any:
        """Elements of `a`, or numbers below it, with equal chances or those of p."""
        among = (a if isinstance(a, Array) else numpy.asarray(a)) if is_sequence(a) else None
        if isinstance(among, numpy.ndarray) and among.dtype.kind in "biuf":
            among = _weft.asarray(a)
        count = (
            operator.index(a)
            if among is None
            else among.shape[normalize_axis_index(axis, among.ndim)]
        )
        shape = _shape(size)
        wanted = math.prod(shape)
        _require(count >= (min(wanted, 1) if replace else wanted), "enough elements to choose from")
        if p is not None:
            p = _weft.asarray(p)
            _require(
                p.shape == (count,) and abs(p.sum() - 1) < 1e-4,
                "p summing to 1, with one for each element",
            )
            places = _weft._choice(self._key(), p, replace, shape)
        elif replace:
            places = _weft._integers(self._key(), 0, max(count, 1), shape)
        else:
            places = self.permutation(count)[:wanted].reshape(shape)
        if isinstance(among, numpy.ndarray):  # of text or objects, which stay on the host
            return among.take(numpy.asarray(places), axis)
        return _finished(places if among is None else among.take(places, axis), size)


class RandomState(Generator):
    """A Generator with NumPy's older names too."""

    def seed(self, seed: Any = None) -> None:
        """Start again from that seed."""
        self._start(seed)

    def get_state(self) -> Any:
        """What set_state takes, to draw the same numbers again."""
        return self.__getstate__()

    def set_state(self, state: Any) -> None:
        """Go back to what get_state gave."""
        self.__setstate__(state)

    def rand(self, *shape: int) -> Any:
        """Uniform in [0, 1)."""
        return self.random(shape or None)

    def randn(self, *shape: int) -> Any:
        """Normal, with mean 0 and variance 1."""
        return self.standard_normal(shape or None)

    def randint(self, low: Any, high: Any = None, size: Any = None, dtype: Any = int) -> Any:
        """In [low, high), or in [0, low) if there is no high."""
        return self.integers(low, high, size, dtype)

    random_sample = Generator.random


def default_rng(seed: Any = None) -> Generator:
    """A Generator for an integer, a sequence of them or a SeedSequence; None takes the system's."""
    return seed if isinstance(seed, Generator) else Generator(seed)
