"""Times every public operation from Python beside PyTorch eager or CuPy, worst gaps first.

    PYTHONPATH=build/release/python python bench/sweep.py [--full | --wider] [--match TEXT]

Every operation runs on small and large dense float32 arrays. The starred ones, which stand for
their kinds, also run with one of size, layout and dtype changed; --full takes every combination.
A time is that of several calls and one wait, each call storing its result, over the calls.
Several processes first fill the kernel caches. One more then takes the times, and is replaced if
a case hangs or ends it.
"""

import argparse
import contextlib
import csv
import functools
import importlib
import itertools
import math
import multiprocessing
import os
import re
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import weft

SIZES = {"large": (5003, 6001), "medium": (1001, 1003), "small": (31, 33)}
LAYOUTS = ["dense", "transposed", "strided", "broadcast"]
DTYPES = ["uint8", "float16", "float32", "int32", "float64"]

# Weft's expression, then PyTorch's where it differs. x and y are matrices in the variant's layout;
# i and j index their two axes; k and mask have their shape; row and column are vectors.
OPERATIONS = """
* x + y
* x * 3
* x < y
* xp.exp(x)
* xp.where(mask, x, y)
* x + row
* x * column[:, None]
* x.copy() if x.base is not None else x + 0 | x.clone(memory_format=xp.contiguous_format)
* x.astype(xp.int16) | x.to(xp.int16)
* x.sum()
* x.sum(0)
* x.sum(1)
* x.max(1) | x.amax(1)
* x.argmax(0)
* x.argmax()
* x.cumsum(0)
* x.cumsum(1)
* xp.sort(x, axis=1) | xp.sort(x, dim=1, stable=True).values
* xp.take(x, i, axis=0) | x.index_select(0, i)
* x[:, j]
* x[mask]
* xp.concat([x, y], axis=1)
* x @ row
* column @ x
* xp.softmax(x, 1)
* assign(x, (slice(1, -1), slice(1, -1)), y[2:, 2:])
  x.min() | x.amin()
  x.max(0) | x.amax(0)
  x.argmin(1)
  x.mean(0)
  x.prod(1)
  x.var()
  x.var(0)
  x.std(1)
  mask.any()
  mask.all(0)
  mask.sum(1)
  xp.count_nonzero(x)
  x.reshape(-1)[: count // 3 * 3].reshape(-1, 3).sum(1)
  x.reshape(-1).cumsum(0)
  x.cumprod(1)
  xp.cumulative_max(x, axis=1) | x.cummax(1).values
  xp.diff(x, axis=0)
  xp.sort(x, axis=0) | xp.sort(x, dim=0, stable=True).values
  xp.sort(x.reshape(-1)) | xp.sort(x.reshape(-1), stable=True).values
  xp.argsort(x, axis=1) | xp.argsort(x, dim=1, stable=True)
  xp.argsort(k.reshape(-1)) | xp.argsort(k.reshape(-1), stable=True)
  xp.topk(x, 5, axis=1) | xp.topk(x, 5, dim=1)
  xp.topk(x.reshape(-1), 100)
  xp.searchsorted(edges, x)
  xp.isin(k, j[:20])
  xp.unique_values(k) | xp.unique(k)
  xp.unique_inverse(k) | xp.unique(k, return_inverse=True)
  xp.nonzero(mask) | xp.nonzero(mask, as_tuple=True)
  xp.bincount(k.reshape(-1))
  xp.bincount(k.reshape(-1), x.reshape(-1))
  xp.histogram(x, 100, (0, 2))[0] | xp.histc(x, 100, 0, 2)
  xp.scatter_add(x, i, y, axis=0) | x.index_add(0, i, y)
  xp.scatter_add(row, k.reshape(-1), x.reshape(-1)) | row.index_add(0, k.reshape(-1), x.reshape(-1))
  xp.take_along_axis(x, k, axis=1) | x.gather(1, k)
  row[k]
  x[i, i % 7]
  assign(x, i, y)
  assign(x, (slice(None), j), y)
  assign(x, mask, 1)
  assign(x, (slice(None), 3), column)
  xp.concat([x, y])
  xp.stack([x, y], axis=2)
  xp.flip(x, (0, 1)).copy() | xp.flip(x, (0, 1))
  xp.roll(x, 5, 1)
  xp.tile(x, (1, 2))
  xp.repeat(x, 2, axis=1) | x.repeat_interleave(2, 1)
  xp.repeat(x, i % 3, axis=0) | x.repeat_interleave(i % 3, 0)
  xp.pad(x, 1) | F.pad(x, (1, 1, 1, 1))
  xp.pad(x, 2, "reflect") | F.pad(x[None], (2, 2, 2, 2), "reflect")[0]
  xp.roll(x, 1, 0) + xp.roll(x, -1, 0) + xp.roll(x, 1, 1) + xp.roll(x, -1, 1) - 4 * x
  xp.stack([x + y, x - y], axis=1)
  xp.exp(x.cumsum(1) / 1000).mean(1)
  (x - x.mean(1)[:, None])[i, i % 7]
  xp.tril(x)
  xp.zeros_like(x).copy() | xp.zeros_like(x)
  xp.arange(count, device=here)
  xp.linspace(0, 1, count, dtype=xp.float32, device=here)
  xp.eye(len(x), dtype=xp.float32, device=here)
  xp.random.uniform(key, x.shape) | xp.rand_like(x)
  xp.random.normal(key, x.shape) | xp.randn_like(x)
  xp.random.integers(key, 0, 1000, x.shape) | xp.randint_like(k, 1000)
  x[:1000] @ y[:999].T
  xp.vecdot(x, y) | xp.linalg.vecdot(x, y)
  xp.einsum("ij,ij->j", x, y)
  xp.softmax(x, 0)
  xp.log_softmax(x, 1)
  xp.layer_norm(x, row, row) | F.layer_norm(x, row.shape, row, row)
  xp.rms_norm(x, row) | F.rms_norm(x, row.shape, row)
"""

# NumPy's wider namespace, which is timed beside CuPy. Views and other spellings of these are not.
AS_IN_CUPY = """
xp.vstack([x, y]); xp.hstack([x, y]); xp.dstack([x, y]); xp.column_stack([x, column])
xp.append(x, y); xp.rot90(x).copy(); xp.resize(x, count + 5); xp.delete(x, i[:9], 0)
xp.block([[x, y], [y, x]]) | xp.vstack([xp.hstack([x, y]), xp.hstack([y, x])])
xp.insert(x, 3, row, 0) | xp.concatenate([x[:3], row[None], x[3:]]); xp.r_[x, y]
xp.trim_zeros(k.ravel()); xp.pad(x, 2, "mean"); xp.pad(x, 2, "linear_ramp"); xp.asfortranarray(x)
xp.outer(column, row); xp.inner(x, row); xp.vdot(x, y); xp.kron(x[:500, :600], y[:10, :10])
xp.matvec(x, row) | x @ row; xp.vecmat(column, x) | column @ x; xp.identity(len(x), "f4")
xp.cross(x[:, :3], y[:, :3]); xp.diag(column); xp.trace(x); xp.vander(column, 8); xp.tri(len(x))
xp.einsum("ij,kj,k->i", x, y, column, optimize=True)
xp.median(x); xp.median(x, 0); xp.median(x, 1); xp.nanmedian(x, 1); xp.percentile(x, 90)
xp.quantile(x, [0.25, 0.5, 0.75], 1); xp.nanquantile(x, 0.3, 1) | xp.quantile(x, 0.3, 1)
xp.partition(x, 5, 1); xp.argpartition(x, 5, 1); xp.partition(x.ravel(), 5)
xp.nansum(x); xp.nanprod(x, 1); xp.nancumsum(x, 1); xp.nancumprod(x, 1); xp.nanmax(x, 0)
xp.nanmin(x); xp.nanargmin(x, 1); xp.nanargmax(x); xp.nanmean(x, 1); xp.nanvar(x); xp.nanstd(x, 0)
xp.ptp(x, 1); xp.average(x, 1, row); xp.cov(x[:500]); xp.corrcoef(x[:500]); xp.digitize(x, edges)
xp.histogram2d(x.ravel(), y.ravel(), 30)[0]; xp.histogramdd(x.reshape(-1, 1), 30)[0]
xp.histogram(x, 100, density=True)[0]; xp.ediff1d(x); xp.polyadd(row, column)
xp.gradient(x); xp.trapezoid(x); xp.interp(x, edges, edges); xp.polyval(row[:5], x); xp.unwrap(x)
xp.convolve(x.ravel(), row[:5]); xp.convolve(x.ravel(), row[:200], "same"); xp.correlate(row, row)
xp.hanning(count); xp.hamming(count); xp.bartlett(count); xp.blackman(count); xp.kaiser(count, 5)
xp.logspace(0, 1, count); xp.geomspace(1, 10, count) | xp.logspace(0, 1, count)
xp.isclose(x, y); xp.allclose(x, y) | bool(xp.allclose(x, y)); xp.angle(x)
xp.array_equal(x, y) | bool(xp.array_equal(x, y))
xp.round(x, 2); xp.nan_to_num(x); xp.float_power(x, y); xp.ldexp(x, 3)
xp.frexp(x); xp.modf(x); xp.divmod(x, y); xp.bitwise_count(k); xp.packbits(mask)
xp.unpackbits(mask.view("u1")); x.view("i4") + 1
xp.fmin(x, y); xp.fmax(x, y); xp.fmod(x, y); xp.gcd(k, 360); xp.lcm(k, 360); xp.cbrt(x); xp.i0(x)
xp.fabs(x); xp.rint(x); xp.heaviside(x, y); xp.logaddexp2(x, y); xp.sinc(x); xp.deg2rad(x)
xp.rad2deg(x); xp.isposinf(x); xp.isneginf(x)
xp.argwhere(mask); xp.compress(i % 2, x, 0); xp.extract(mask, x); xp.select([mask, x > 1], [x, y])
xp.choose(k % 2, xp.stack([x, y]), mode="clip"); xp.piecewise(x, [x < 1], [0, 1])
xp.unravel_index(k, (80, 80)); xp.ravel_multi_index((k, k), (9999, 9999)); xp.where(mask)
xp.mgrid[: len(column), : len(row)]; xp.indices(x.shape); xp.triu_indices(len(x))
xp.lexsort(k.ravel()[1:].reshape(2, -1)); xp.unique(k, return_counts=True)
xp.unique(k[:50, :2], axis=0); xp.union1d(k, j); xp.intersect1d(k, j); xp.setdiff1d(k, j)
xp.setxor1d(k, j); xp.add.reduceat(x, xp.sort(i[:100])); xp.add.outer(column, row)
xp.add.reduce(x); xp.add.accumulate(x, 1); xp.add(x, 1, out=y); xp.fill_diagonal(y, 1) or y
xp.add.at(row, k, x) or row; xp.maximum.at(row, k, x) or row; xp.copyto(y, x, where=mask) or y
xp.put(y, j, row) or y; xp.putmask(y, mask, x) or y; xp.place(y, mask, column) or y
xp.put_along_axis(y, i[:, None] % 7, 1, 1) or y; x.sum(1, where=mask) | xp.where(mask, x, 0).sum(1)
xp.random.rand(count); xp.random.randn(count); xp.random.randint(0, 1000, count)
xp.random.gamma(2.0, size=count); xp.random.poisson(30.0, count); xp.random.binomial(50, 0.3, count)
xp.random.exponential(size=count); xp.random.beta(2.0, 3.0, count); xp.random.permutation(count)
xp.random.lognormal(size=count); xp.random.laplace(size=count); xp.random.gumbel(size=count)
xp.random.logistic(size=count); xp.random.rayleigh(size=count); xp.random.pareto(2.0, count)
xp.random.weibull(2.0, count); xp.random.triangular(0, 1, 3, count); xp.random.standard_t(3, count)
xp.random.standard_cauchy(count); xp.random.chisquare(3, count); xp.random.f(3, 4, count)
xp.random.geometric(0.3, count); xp.random.dirichlet(column[:3], count // 3)
xp.random.multinomial(20, [0.2, 0.3, 0.5], count // 3); xp.random.choice(column, count)
xp.random.choice(len(x), count, p=column / column.sum())
xp.random.multivariate_normal(column[:3], xp.eye(3), count // 3)
"""

# Also beside CuPy. `square` cuts a matrix down to at most that order.
LINALG = """
norm(x); solve(square(x, 500), square(y, 500)); solve(square(x, 3000), column[:3000])
inv(square(x, 1000)); slogdet(square(x, 1000)); qr(square(x, 1000)); qr(x[:, :20])
cholesky(square(x, 3000) + 5000 * xp.eye(min(len(x), 3000), dtype="f4"))
eigh(square(x, 200)); svd(square(x, 200)); lstsq(x[:, :20], column, rcond=None)
inv(x.ravel()[: count // 640 * 64].reshape(-1, 8, 8))
eigh(x.ravel()[: count // 300 * 9].reshape(-1, 3, 3))
"""

# The rest of the wider namespace, which PyTorch has and CuPy lacks.
WIDER_IN_TORCH = ("erfc", "lgamma", "gelu_erf")

# PyTorch's form of the elementwise functions that it names or calls differently.
ELEMENTWISE_IN_TORCH = {
    "equal": "x == y",
    "scale": "x * y",
    "add_scalar": "x + y",
    "bitwise_invert": "~k",
    "step": "(x > 0).to(x.dtype)",
    "gelu": 'F.gelu(x, approximate="tanh")',
    "gelu_erf": "F.gelu(x)",
    "gelu_quick": "x * xp.sigmoid(1.702 * x)",
    "hard_sigmoid": "F.hardsigmoid(x)",
    "hard_swish": "F.hardswish(x)",
    **{name: f"F.{name}(x)" for name in ("elu", "silu", "leaky_relu")},
}


class Variant(NamedTuple):
    size: str = "large"
    layout: str = "dense"
    dtype: str = "float32"


class Operation(NamedTuple):
    in_weft: str
    in_peer: str
    is_starred: bool = False
    peer: str = "torch"
    is_wider: bool = False


def operations() -> Iterator[Operation]:
    for line in OPERATIONS.strip("\n").splitlines():
        in_weft, _, in_torch = line[2:].partition(" | ")
        yield Operation(in_weft, in_torch or in_weft, line[0] == "*")
    for call in re.split(r"; |\n", AS_IN_CUPY.strip()):
        in_weft, _, in_cupy = call.partition(" | ")
        yield Operation(in_weft, in_cupy or in_weft, peer="cupy", is_wider=True)
    for call in re.split(r"; |\n", LINALG.strip()):
        yield Operation(f"xp.linalg.{call}", f"xp.linalg.{call}", peer="cupy")
    calls = {"where": "mask, x, y", "clip": "x, 0.7, 1.2", "round": "x", "leaky_relu": "x"}
    for name, function in vars(weft).items():
        is_own = isinstance(function, weft.ufunc) and function.__name__ == name
        if is_own and name not in ("positive", "conjugate") and f"xp.{name}(" not in AS_IN_CUPY:
            calls[name] = ", ".join(("kk" if name.startswith("bitwise") else "xy")[: function.nin])
    for name, operands in calls.items():
        call = f"xp.{name}({operands})"
        yield Operation(call, ELEMENTWISE_IN_TORCH.get(name, call), is_wider=name in WIDER_IN_TORCH)


def cases(is_full: bool) -> Iterator[tuple[Variant, Operation]]:
    for variant in itertools.starmap(Variant, itertools.product(SIZES, LAYOUTS, DTYPES)):
        changes = sum(ours != usual for ours, usual in zip(variant, Variant(), strict=True))
        for operation in operations():
            is_plain = variant in (Variant(), Variant("small"))
            if is_full or is_plain or (changes == 1 and operation.is_starred):
                yield variant, operation


def assign(x: Any, key: Any, value: Any) -> Any:
    x[key] = value
    return x


def square(x: Any, order: int) -> Any:
    return x[:order, : min(order, len(x))]


def store(result: Any) -> None:
    if not isinstance(result, bool):
        weft.eval(result)


def make_inputs(xp: Any, variant: Variant) -> dict[str, Any]:
    (rows, columns), dtype = SIZES[variant.size], getattr(xp, variant.dtype)

    def stored(dtype: Any, shape: tuple[int, ...], low: float, high: float) -> Any:
        uniform = xp.random.random(shape) if hasattr(xp, "ufunc") else xp.rand(shape)
        values = xp.asarray(xp.clip(uniform * (high - low) + low, low, high - 0.01), dtype=dtype)
        if xp is weft:
            weft.eval(values)
        return values

    def matrix() -> Any:
        low, high = (1, 100) if "int" in variant.dtype else (0.5, 1.5)
        if variant.layout == "transposed":
            return stored(dtype, (columns, rows), low, high).T
        if variant.layout == "strided":
            return stored(dtype, (rows, 2 * columns), low, high)[:, ::2]
        if variant.layout == "broadcast":
            return xp.broadcast_to(stored(dtype, (columns,), low, high), (rows, columns))
        return stored(dtype, (rows, columns), low, high)

    return {
        "x": matrix(),
        "y": matrix(),
        "row": stored(dtype, (columns,), 1, 2),
        "column": stored(dtype, (rows,), 1, 2),
        "i": stored(xp.int64, (rows,), 0, rows),
        "j": stored(xp.int64, (columns,), 0, columns),
        "k": stored(xp.int64, (rows, columns), 0, columns),
        "mask": stored(xp.uint8, (rows, columns), 0, 2) > 0,
        "edges": xp.linspace(0, 2, 1000, dtype=xp.float32),
    }


def microseconds(call: Callable[[], Any], wait: Callable[[], None]) -> float:
    def timed(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            call()
        wait()
        return (time.perf_counter() - start) / calls

    timed(1)
    once = timed(1)
    if once > 0.02:
        return 1e6 * once
    calls = min(100, math.ceil(0.002 / once))
    return 1e6 * min(timed(calls) for _ in range(2 if once > 2e-4 else 4))


class Library:
    """PyTorch, CuPy or one of Weft's devices, with the inputs of one variant at a time."""

    def __init__(self, name: str) -> None:
        self.xp: Any = importlib.import_module(name) if name in ("torch", "cupy") else weft
        if name == "torch":
            self.here, self.wait = self.xp.device("cuda"), self.xp.cuda.synchronize
        elif name == "cupy":
            self.here = self.xp.cuda.Device()
            self.wait = self.here.synchronize
        else:
            self.here = weft.get_device(name)
            self.wait = functools.partial(weft.sync, self.here)
        self.variant: Variant | None = None
        self.inputs: dict[str, Any] = {}

    def compiled(self, variant: Variant, expression: str) -> Callable[[], Any]:
        names = {"xp": self.xp, "assign": assign, "square": square, "here": self.here}
        names["count"] = math.prod(SIZES[variant.size])
        if self.xp is weft:
            weft.set_default_device(self.here)
            names |= {"key": weft.random.key(1), "store": store}
            expression = f"store({expression})"
        elif hasattr(self.xp, "nn"):
            names["F"] = self.xp.nn.functional
        if variant != self.variant:
            self.inputs.clear()
            with self.here:
                self.variant, self.inputs = variant, make_inputs(self.xp, variant)
            if self.xp is weft:
                weft.eval(self.inputs)
        return eval(f"lambda: {expression}", self.inputs | names)

    def bytes_read(self, expression: str) -> int:
        """The inputs that the expression names, once each."""
        used = set(re.findall(r"\b\w+\b", expression)) & set(self.inputs)
        return sum(self.inputs[name].nbytes for name in used)


# ---- In the worker processes ----

library = functools.cache(Library)


def warm(job: tuple[str, Variant, str]) -> None:
    with contextlib.suppress(Exception):  # measure reports it
        library(job[0]).compiled(*job[1:])()
        library(job[0]).wait()


def start(names: list[str]) -> None:
    for name in names:
        with contextlib.suppress(ImportError):
            library(name).compiled(Variant(), "x")


def measure(name: str, variant: Variant, expression: str) -> tuple[float, int] | str:
    """Microseconds and bytes read, or why the library refused. Raises if the device is lost."""
    try:
        one = library(name)
    except ImportError as error:
        return str(error)
    try:
        return microseconds(one.compiled(variant, expression), one.wait), one.bytes_read(expression)
    except Exception as error:
        one.wait()
        return f"{type(error).__name__}: {error}"


# ---- In the first process, which opens no device ----


def jobs(variant: Variant, operation: Operation, devices: list[str]) -> list[tuple[Any, ...]]:
    peer = (operation.peer, variant, operation.in_peer)
    return [peer, *((name, variant, operation.in_weft) for name in devices)]


def timed_rows(
    chosen: list[tuple[Variant, Operation]], options: argparse.Namespace
) -> Iterator[dict[str, Any]]:
    context = multiprocessing.get_context("spawn")
    every = [job for case in chosen for job in jobs(*case, options.devices)]
    worker = context.Pool(1)
    started = worker.apply_async(start, (sorted({job[0] for job in every}),))
    with context.Pool(options.jobs) as pool:
        # CuPy's kernels do not depend on the size, and PyTorch's come compiled.
        compiling = [
            (name, variant, expression)
            for name, variant, expression in every
            if name in options.devices or (name, variant.size) == ("cupy", "small")
        ]
        pool.map_async(warm, compiling, 4).wait(options.warm_seconds)
    started.wait(options.case_seconds)
    for variant, operation in chosen:
        row: dict[str, Any] = {"variant": " ".join(variant), "operation": operation.in_weft}
        columns = ["peer", *options.devices]
        for column, job in zip(columns, jobs(variant, operation, options.devices), strict=True):
            try:
                result = worker.apply_async(measure, job).get(options.case_seconds)
            except Exception as error:
                result = f"its process was replaced after {error!r}"
                worker.terminate()
                worker = context.Pool(1)
            if isinstance(result, str):
                print(f"{job[0]} failed: {row['variant']} {job[2]}: {result[:120]}", flush=True)
            else:
                row[column], row["bytes"] = round(result[0], 1), result[1]
        yield row
    worker.terminate()


def report(rows: list[dict[str, Any]], back_end: str, count: int) -> None:
    timed = [row for row in rows if "peer" in row and back_end in row]
    timed.sort(key=lambda row: row["peer"] / row[back_end])
    ratios = [row["peer"] / row[back_end] for row in timed]
    mean = statistics.geometric_mean(ratios) if ratios else math.nan
    print(f"\n{back_end}: {len(timed)} cases, geometric mean {mean:.2f} of the peers' speed")
    print(", ".join(f"{sum(r < bar for r in ratios)} under {bar}" for bar in (0.5, 0.8, 1)))
    print(f"{'ratio':>6}{'weft us':>10}{'peer us':>10}{'read MB':>9}")
    for ratio, row in zip(ratios[:count], timed, strict=False):
        times = f"{row[back_end]:10.1f}{row['peer']:10.1f}{row['bytes'] / 1e6:9.1f}"
        print(f"{ratio:6.2f}{times}  {row['variant']:26}{row['operation']}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--full", action="store_true", help="every variant of every operation")
    parser.add_argument("--wider", action="store_true", help="only NumPy's wider namespace")
    parser.add_argument("--match", default="", help="a regular expression that picks operations")
    parser.add_argument("--devices", nargs="+", default=["cuda", "webgpu"])
    parser.add_argument("--worst", type=int, default=40, help="how many cases to list")
    parser.add_argument("--csv", help="write all the times to this file")
    parser.add_argument("--jobs", type=int, default=min(os.cpu_count() or 1, 12), help="to compile")
    parser.add_argument("--warm-seconds", type=float, default=60, help="the limit on compiling")
    parser.add_argument("--case-seconds", type=float, default=20, help="the limit on one time")
    options = parser.parse_args()
    chosen = [
        (variant, operation)
        for variant, operation in cases(options.full)
        if re.search(options.match, operation.in_weft) and (operation.is_wider or not options.wider)
    ]
    rows = []
    try:
        for row in timed_rows(chosen, options):
            rows.append(row)
    except KeyboardInterrupt:
        print(f"interrupted after {len(rows)} of {len(chosen)} cases")
    for back_end in options.devices:
        report(rows, back_end, options.worst)
    if options.csv:
        with open(options.csv, "w", newline="") as file:
            columns = ["variant", "operation", "bytes", "peer", *options.devices]
            writer = csv.DictWriter(file, columns)
            writer.writeheader()
            writer.writerows(rows)


if __name__ == "__main__":
    main()
