"""The programs as the peers and the float64 reference run them, and the sizes they run at."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from math import prod
from typing import Any, Literal

import numpy as np

Array = Any
Results = tuple[Array, ...]
Shape = tuple[int, ...]
# "odd" is off the powers of two. "cpu" is past every cache, but leaves NumPy room for temporaries.
Size = Literal["full", "odd", "cpu"]
M = 1 << 20


@dataclass(frozen=True)
class Library:
    """A NumPy-like namespace, and the operations that the libraries spell differently."""

    xp: Any
    erf: Callable[[Array], Array]
    sort: Callable[[Array], Array]
    dense: Callable[[Array], Array]
    cast: Callable[[Array, Any], Array]
    pad_image: Callable[[Array, int], Array]
    smallest: Callable[[Array, int], Array]
    scatter_add: Callable[[Array, Array, Array], Array]


def numpy_like(xp: Any, erf: Callable[[Array], Array]) -> Library:
    def scatter_add(x: Array, indices: Array, values: Array) -> Array:
        xp.add.at(x, indices, values)
        return x

    return Library(
        xp,
        erf,
        xp.sort,
        lambda x: x.copy(order="C"),
        lambda x, dtype: x.astype(dtype),
        lambda x, width: xp.pad(x, [(width, width), (width, width), (0, 0)]),
        lambda x, k: xp.sort(x)[:, :k],
        scatter_add,
    )


def add(lib: Library, a: Array, b: Array) -> Results:
    return (a + b,)


def gelu(lib: Library, x: Array, a: Array, b: Array) -> Results:
    y = x * a + b
    return (0.5 * y * (1 + lib.xp.tanh(0.7978845608028654 * (y + 0.044715 * (y * y * y)))),)


def black_scholes(lib: Library, spot: Array, strike: Array, time: Array) -> Results:
    rate, volatility = 0.02, 0.3
    spread = volatility * lib.xp.sqrt(time)
    d1 = (lib.xp.log(spot / strike) + (rate + 0.5 * volatility**2) * time) / spread
    n1 = 0.5 * (1 + lib.erf(d1 * 0.7071067811865476))
    n2 = 0.5 * (1 + lib.erf((d1 - spread) * 0.7071067811865476))
    discounted = strike * lib.xp.exp(-rate * time)
    return spot * n1 - discounted * n2, discounted * (1 - n2) - spot * (1 - n1)


def sum_all(lib: Library, x: Array) -> Results:
    return (x.sum(),)


def sum_rows(lib: Library, x: Array) -> Results:
    return (x.sum(1),)


def sum_cols(lib: Library, x: Array) -> Results:
    return (x.sum(0),)


def softmax(lib: Library, x: Array) -> Results:
    e = lib.xp.exp(x - lib.xp.amax(x, -1)[:, None])
    return (e / e.sum(-1)[:, None],)


def layer_norm(lib: Library, x: Array, gain: Array, bias: Array) -> Results:
    centred = x - x.mean(-1)[:, None]
    variance = (centred * centred).mean(-1)[:, None]
    return (centred / lib.xp.sqrt(variance + 1e-5) * gain + bias,)


def stencil(lib: Library, u: Array) -> Results:
    return (0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]),)


def transpose(lib: Library, x: Array) -> Results:
    return (lib.dense(x.T),)


def nbody(lib: Library, p: Array, mass: Array) -> Results:
    d = p[None] - p[:, None]
    r = (d * d).sum(2) + 0.01
    return ((d * (mass / (r * lib.xp.sqrt(r)))[..., None]).sum(1),)


def nearest(lib: Library, x: Array, centres: Array) -> Results:
    d = x[:, None] - centres
    return ((d * d).sum(2).argmin(1),)


def cumsum(lib: Library, x: Array) -> Results:
    return (x.cumsum(0),)


def sort(lib: Library, x: Array) -> Results:
    return (lib.sort(x),)


def matmul(lib: Library, a: Array, b: Array) -> Results:
    return (a @ b,)


def lorenz_step(lib: Library, x: Array, y: Array, z: Array) -> Results:
    dt = 0.01
    return x + dt * (10 * (y - x)), y + dt * (x * (28 - z) - y), z + dt * (x * y - 8 / 3 * z)


def cg_step(lib: Library, diagonal: Array, x: Array, r: Array, p: Array) -> Results:
    product, norm = diagonal * p, (r * r).sum()
    alpha = norm / (p * product).sum()
    residual = r - alpha * product
    return x + alpha * p, residual, residual + (residual * residual).sum() / norm * p


@dataclass(frozen=True)
class Row:
    name: str
    program: Callable[..., Results]
    shapes: list[Shape]
    odd_shapes: list[Shape] = field(default_factory=list)
    # Times that the first input's bytes must cross the memory bus; 0 where that is not the limit.
    passes: float = 0
    # What time should grow with, where that is not the size of the first input.
    work: Callable[[list[Shape]], int] = lambda shapes: prod(shapes[0])
    prepare: Callable[..., list[Array]] = lambda *uniform: list(uniform)

    def sizes(self, size: Size) -> list[Shape]:
        if size == "cpu":
            return _CPU_SHAPES.get(self.name, self.shapes)
        return self.odd_shapes if size == "odd" else self.shapes

    def inputs(self, size: Size) -> list[Array]:
        """Made from float32, uniform in [0.5, 1.5); the same in every process."""
        uniform = [
            _random_pool()[100_003 * i :][: prod(shape)].reshape(shape)
            for i, shape in enumerate(self.sizes(size))
        ]
        return self.prepare(*uniform)


@cache
def _random_pool() -> Array:
    return np.random.default_rng(0).random(65 * M, dtype=np.float32) + np.float32(0.5)


_LONG, _ODD_LONG = [(64 * M,)], [(64 * M - 3,)]
_SQUARE, _ODD_SQUARE = [(8192, 8192)], [(8191, 8193)]

# fmt: off
ROWS = [
    Row("add", add, _LONG * 2, _ODD_LONG * 2, 3),
    Row("gelu", gelu, [(16384, 4096), (4096,), (4096,)], [(16381, 4099), (4099,), (4099,)], 2),
    Row("black_scholes", black_scholes, [(32 * M,)] * 3, [(32 * M - 1,)] * 3, 5),
    Row("sum", sum_all, _LONG, _ODD_LONG, 1),
    Row("sum_rows", sum_rows, _SQUARE, _ODD_SQUARE, 1),
    Row("sum_cols", sum_cols, _SQUARE, _ODD_SQUARE, 1),
    Row("sum_tall", sum_cols, [(16 * M, 3)], [(10 * M - 1, 5)], 1),
    Row("softmax", softmax, [(16384, 4096)], [(16381, 4099)], 2),
    Row("layer_norm", layer_norm,
        [(65536, 1024), (1024,), (1024,)], [(67001, 1000), (1000,), (1000,)], 2),
    Row("stencil", stencil, _SQUARE, _ODD_SQUARE, 2),
    Row("transpose", transpose, _SQUARE, _ODD_SQUARE, 2),
    Row("nbody", nbody, [(16384, 3), (16384,)], [(16001, 5), (16001,)],
        work=lambda s: s[0][0] * prod(s[0])),
    Row("nearest", nearest, [(M, 16), (64, 16)], [(M - 3, 15), (67, 15)],
        work=lambda s: s[0][0] * prod(s[1])),
    Row("cumsum", cumsum, _LONG, _ODD_LONG, 2),
    Row("sort", sort, [(16 * M,)], [(16 * M - 3,)], 9),
    Row("matmul", matmul, [(4096, 4096)] * 2, [(4095, 4097), (4097, 4093)],
        work=lambda s: s[0][0] * prod(s[1])),
    Row("gemv", matmul, [(8192, 8192), (8192,)], [(8191, 8193), (8193,)], 1),
    Row("batched_small", matmul, [(262144, 8, 8)] * 2, [(262143, 7, 9), (262143, 9, 7)], 3),
    Row("lorenz_step", lorenz_step, [(1024,)] * 3, [(1001,)] * 3),
    Row("cg_step", cg_step, [(4096,)] * 4, [(4001,)] * 4),
    Row("add_small", add, [(1024,)] * 2, [(1001,)] * 2),
]

_CPU_SHAPES: dict[str, list[Shape]] = {
    "add": [(16 * M,)] * 2, "gelu": [(4096, 4096), (4096,), (4096,)],
    "black_scholes": [(8 * M,)] * 3, "sum_tall": [(8 * M, 3)],
    "softmax": [(4096, 4096)], "layer_norm": [(16384, 1024), (1024,), (1024,)],
    "stencil": [(4096, 4096)], "transpose": [(4096, 4096)],
    "nbody": [(4096, 3), (4096,)], "nearest": [(65536, 16), (64, 16)],
    "cumsum": [(16 * M,)], "sort": [(4 * M,)], "matmul": [(2048, 2048)] * 2,
    "batched_small": [(131072, 8, 8)] * 2,
    "logistic": [(200_000, 100), (200_000,), (100,)], "monte_carlo": [(50_000, 252)] * 2,
    "game_of_life": [(3000, 3500)], "image_filter": [(1500, 2000, 3)],
    "neighbours": [(200, 12), (20_000, 12)], "page_rank": [(4_000_000,)] * 2 + [(400_000,)] * 2,
}
# fmt: on
