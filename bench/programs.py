"""Times whole programs, as users write them, beside jax.jit.

    PYTHONPATH=build/release/python python bench/programs.py [NAME ...] [--device OPTIONS]

Both run one source, but for the two loops over slices, which JAX cannot trace and so gets as a
fori_loop. Results are checked against JAX's, or NumPy's where there is no JAX. A time is that of
several calls and one wait, over the calls.
"""

import argparse
import importlib
import importlib.util
import time
from collections.abc import Callable, Iterator
from functools import partial
from statistics import geometric_mean
from typing import Any

import numpy as np
from workloads.timing import seconds_per_call

import weft

Array = Any
Program = Callable[..., list[Array]]
at = np.s_


def assign(x: Array, where: Any, value: Array) -> Array:
    if hasattr(x, "at"):
        return x.at[where].set(value)
    x[where] = value
    return x


def add_at(xp: Any, x: Array, places: Array, values: Array) -> Array:
    if hasattr(x, "at"):
        return x.at[places].add(values)
    xp.add.at(x, places, values)
    return x


# ---- Loops of small steps ----


def substitution(xp: Any, a: Array, b: Array) -> list[Array]:
    x = b.copy()
    for i in range(len(x)):
        x[i] -= a[i, :i] @ x[:i]
    return [x]


def substitution_in_jax(jax: Any, a: Array, b: Array) -> list[Array]:
    def step(i: Array, x: Array) -> Array:
        return x.at[i].add(-jax.numpy.where(jax.numpy.arange(len(b)) < i, a[i], 0) @ x)

    return [jax.lax.fori_loop(0, len(b), step, b)]


def sliding(xp: Any, a: Array) -> list[Array]:
    a = a.copy()
    for i in range(1, len(a)):
        a[1:-1, i] = 0.5 * (a[1:-1, i - 1] + a[i, 1:-1])
    return [a]


def sliding_in_jax(jax: Any, a: Array) -> list[Array]:
    def step(i: Array, a: Array) -> Array:
        return a.at[1:-1, i].set(0.5 * (a[1:-1, i - 1] + a[i, 1:-1]))

    return [jax.lax.fori_loop(1, len(a), step, a)]


def neighbours(u: Array) -> Array:
    return u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]


def pressure(xp: Any, p: Array, b: Array) -> list[Array]:
    p = p.copy()
    for _ in range(20):
        p = assign(p, at[1:-1, 1:-1], 0.25 * (neighbours(p) - b[1:-1, 1:-1]))
        p = assign(p, at[:, -1], p[:, -2])
        p = assign(p, at[0], p[1])
        p = assign(p, at[:, 0], p[:, 1])
        p = assign(p, at[-1], 0)
    return [p]


def multigrid(xp: Any, u: Array, f: Array) -> list[Array]:
    def smooth(u: Array) -> Array:
        for _ in range(2):
            u = assign(u, at[1:-1, 1:-1], 0.2 * (neighbours(u) + u[1:-1, 1:-1] + f[1:-1, 1:-1]))
        return u

    u = smooth(u.copy())
    if len(u) > 3:
        rest = xp.pad(f[1:-1, 1:-1] + neighbours(u) - 4 * u[1:-1, 1:-1], 1)[::2, ::2]
        [error] = multigrid(xp, xp.zeros_like(rest), 2 * rest)
        fine = assign(xp.zeros_like(u), at[::2, ::2], error)
        fine = assign(fine, at[1::2, ::2], 0.5 * (error[1:] + error[:-1]))
        u = u + assign(fine, at[:, 1::2], 0.5 * (fine[:, 2::2] + fine[:, :-2:2]))
    return [smooth(u)]


def adam(xp: Any, *arrays: Array) -> list[Array]:
    results = []
    for weight, gradient, mean, square in zip(*[iter(arrays)] * 4, strict=True):
        mean = 0.9 * mean + 0.1 * gradient
        square = 0.999 * square + 0.001 * gradient * gradient
        results += [weight - 0.01 * mean / (xp.sqrt(square) + 1e-8), mean, square]
    return results


# ---- Stencils ----


def jacobi_by_roll(xp: Any, u: Array) -> list[Array]:
    for _ in range(20):
        u = 0.25 * (xp.roll(u, 1, 0) + xp.roll(u, -1, 0) + xp.roll(u, 1, 1) + xp.roll(u, -1, 1))
    return [u]


def jacobi_by_assignment(xp: Any, u: Array) -> list[Array]:
    u = u.copy()
    for _ in range(20):
        u = assign(u, at[1:-1, 1:-1], 0.25 * neighbours(u))
    return [u]


def corners(xp: Any, image: Array) -> list[Array]:
    def blur(x: Array) -> Array:
        x = xp.pad(x, 2, "edge")
        x = x[:-4] + 4 * x[1:-3] + 6 * x[2:-2] + 4 * x[3:-1] + x[4:]
        return (x[:, :-4] + 4 * x[:, 1:-3] + 6 * x[:, 2:-2] + 4 * x[:, 3:-1] + x[:, 4:]) / 256

    smooth = blur(image)
    across, down = smooth[1:-1, 2:] - smooth[1:-1, :-2], smooth[2:, 1:-1] - smooth[:-2, 1:-1]
    xx, yy, xy = blur(across * across), blur(down * down), blur(across * down)
    return [xx * yy - xy * xy - 0.04 * (xx + yy) ** 2]


def boltzmann(xp: Any, f: Array) -> list[Array]:
    moves = [(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1)]
    density = f.sum(0)
    u = (f[6] + f[7] + f[8] - f[0] - f[1] - f[2]) / density
    v = (f[2] + f[5] + f[8] - f[0] - f[3] - f[6]) / density
    streamed = []
    for i, (x, y) in enumerate(moves):
        along = 3 * (x * u + y * v)
        settled = density * (1 + along + 0.5 * along * along - 1.5 * (u * u + v * v))
        collided = f[i] + 1.2 * (settled * (4 / 9 / 4 ** (x * x + y * y)) - f[i])
        streamed.append(xp.roll(collided, (x, y), (0, 1)))
    return [xp.stack(streamed)]


def red_black(xp: Any, u: Array) -> list[Array]:
    u = u.copy()
    for i, j in [(1, 1), (2, 2), (1, 2), (2, 1)] * 4:
        rows, columns = at[i:-1:2], at[j:-1:2]
        around = u[i - 1 : -2 : 2, columns] + u[i + 1 :: 2, columns]
        around = around + u[rows, j - 1 : -2 : 2] + u[rows, j + 1 :: 2]
        u = assign(u, (rows, columns), 0.25 * around)
    return [u]


# ---- Long chains, pairs, scatters and gathers ----


def escape_time(xp: Any, real: Array, imaginary: Array) -> list[Array]:
    x, y, count = real, imaginary, xp.zeros_like(real)
    for _ in range(100):
        inside = x * x + y * y < 4
        x, y = xp.where(inside, x * x - y * y + real, x), xp.where(inside, 2 * x * y + imaginary, y)
        count = count + inside
    return [count]


def polynomial(xp: Any, x: Array, y: Array, z: Array) -> list[Array]:
    total = x
    for i in range(120):
        total = total * 0.5 * x + (i * 0.1 * y + z) * y - z / 4
    return [total]


def shortest_paths(xp: Any, a: Array) -> list[Array]:
    return [(a[:, :, None] + a[None]).min(1)]


def city_blocks(xp: Any, a: Array, b: Array) -> list[Array]:
    return [xp.abs(a[:, None] - b[None]).sum(-1)]


def sparse_solver(xp: Any, rows: Array, columns: Array, values: Array, b: Array) -> list[Array]:
    x, rest, direction, size = xp.zeros_like(b), b, b, b @ b
    for _ in range(10):
        product = add_at(xp, 30 * direction, rows, values * direction[columns])
        step = size / (direction @ product)
        x, rest = x + step * direction, rest - step * product
        size, last_size = rest @ rest, size
        direction = rest + size / last_size * direction
    return [x]


def embedding_bags(xp: Any, table: Array, words: Array) -> list[Array]:
    return [table[words].sum(1)]


def list_programs(shrinkage: int) -> Iterator[tuple[str, Program, Callable[[], list[Array]]]]:
    random = np.random.default_rng(0)

    def n(size: int) -> int:
        return max(size // shrinkage, 1)

    def uniform(*shapes: Any, dtype: Any = np.float32) -> Callable[[], list[Array]]:
        return lambda: [random.random(shape, dtype) for shape in shapes]

    def sparse(dtype: Any) -> list[Array]:
        size, count = n(500_000), n(8_000_000)
        rows, columns = random.integers(0, size, (2, count), np.int32)
        return [np.sort(rows), columns, *uniform(count, size, dtype=dtype)()]

    side, grid = 2 ** (n(1024).bit_length() - 1) + 1, (n(4000), n(4100))
    tensors = [shape for i in range(30) for shape in [(64 + 16 * i, 300), 64 + 16 * i]]
    yield "substitution", substitution, lambda: [x / 1500 for x in uniform((1500, 1500), 1500)()]
    yield "sliding", sliding, uniform((1000, 1000))
    yield "pressure", pressure, uniform((300, 310), (300, 310))
    yield "multigrid", multigrid, uniform((side, side), (side, side))
    yield "adam", adam, uniform(*(shape for shape in tensors for _ in range(4)))
    yield "jacobi_by_roll", jacobi_by_roll, uniform(grid)
    yield "jacobi_by_assignment", jacobi_by_assignment, uniform(grid)
    yield "corners", corners, uniform(grid)
    yield "boltzmann", boltzmann, uniform((9, n(2000), n(2100)))
    yield "red_black", red_black, uniform(grid)
    yield "escape_time", escape_time, uniform(*[(n(2000), n(3000))] * 2)
    yield "polynomial", polynomial, uniform(*[n(10_000_000)] * 3, dtype=np.float64)
    yield "shortest_paths", shortest_paths, uniform((n(1500), n(1500)))
    yield "city_blocks", city_blocks, uniform((n(3000), 300), (n(2000), 300))
    yield "sparse_solver_64", sparse_solver, partial(sparse, np.float64)
    yield "sparse_solver_32", sparse_solver, partial(sparse, np.float32)
    yield (
        "embedding_bags",
        embedding_bags,
        lambda: [*uniform((n(200_000), 128))(), random.integers(0, n(200_000), (n(30_000), 50))],
    )


def microseconds(call: Callable[[], Any], wait: Callable[[Any], Any]) -> float:
    def time_calls(count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            results = call()
        wait(results)
        return time.perf_counter() - start

    time_calls(2)
    return seconds_per_call(time_calls) * 1e6


def run_peer(program: Program, inputs: list[Array]) -> tuple[list[Array], float]:
    if not importlib.util.find_spec("jax"):
        return program(np, *inputs), microseconds(partial(program, np, *inputs), lambda _: None)
    jax = importlib.import_module("jax")
    jax.config.update("jax_enable_x64", True)
    own = globals().get(f"{program.__name__}_in_jax")
    compiled = jax.jit(partial(own, jax) if own else partial(program, jax.numpy))
    call = partial(compiled, *map(jax.numpy.asarray, inputs))
    return [np.asarray(x) for x in call()], microseconds(call, jax.block_until_ready)


def run_weft(program: Program, inputs: list[Array], expected: list[Array]) -> tuple[float, int]:
    arrays = [weft.asarray(x) for x in inputs]

    def call() -> list[Array]:
        weft.eval(results := program(weft, *arrays))
        return results

    for actual, wanted in zip(call(), expected, strict=True):
        # Rounding moves a few points across the edge of a fractal.
        is_close = abs(np.asarray(actual) - wanted) <= 1e-3 * abs(wanted).max()
        if is_close.mean() < 0.999:
            raise AssertionError(f"{program.__name__} gives another result")
    time_taken = microseconds(call, lambda _: weft.sync())
    weft.reset_stats()
    call()
    return time_taken, weft.stats()["launches"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", help="programs; all by default")
    parser.add_argument("--device", action="append", help="device options; may be repeated")
    parser.add_argument("--shrink", type=int, default=1, help="divides the large sizes")
    options = parser.parse_args()
    devices = options.device or ["cuda", "webgpu"]
    print(f"{'us, speed, launches':22}{'peer':>10}" + "".join(f"{name:>24}" for name in devices))
    ratios: dict[str, list[float]] = {device: [] for device in devices}
    for name, program, make_inputs in list_programs(options.shrink):
        if options.names and name not in options.names:
            continue
        inputs = make_inputs()
        expected, peer_time = run_peer(program, inputs)
        line = f"{name:22}{peer_time:10.0f}"
        for device in devices:
            with weft.get_device(device):
                own_time, launches = run_weft(program, inputs, expected)
            ratios[device].append(peer_time / own_time)
            line += f"{own_time:12.0f}{peer_time / own_time:6.2f}{launches:6}"
        print(line, flush=True)
    for device, speeds in ratios.items():
        print(f"{device}: geometric mean {geometric_mean(speeds):.2f}, worst {min(speeds):.2f}")


if __name__ == "__main__":
    main()
