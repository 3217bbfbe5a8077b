"""Times every public operation from Python beside PyTorch eager or CuPy, worst gaps first.

    PYTHONPATH=build/release/python python bench/sweep.py [--full] [--match TEXT] [--csv FILE]

Every operation runs on small and large dense float32 arrays. The starred ones, which stand for
their kinds, also run with one of size, layout and dtype changed; --full takes every combination.
A time is that of several calls and one wait, each call storing its result, over the calls.
"""

import argparse
import csv
import importlib
import itertools
import math
import re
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

# NumPy's wider namespace, which is timed beside CuPy.
AS_IN_CUPY = """
xp.vstack([x, y]); xp.hstack([x, y]); xp.dstack([x, y]); xp.column_stack([x, column])
xp.append(x, y); xp.rot90(x).copy(); xp.resize(x, count + 5); xp.delete(x, i[:9], 0)
xp.trim_zeros(k.ravel()); xp.pad(x, 2, "mean"); xp.pad(x, 2, "linear_ramp")
xp.outer(column, row); xp.inner(x, row); xp.vdot(x, y); xp.kron(x[:500, :600], y[:10, :10])
xp.cross(x[:, :3], y[:, :3]); xp.diag(column); xp.trace(x); xp.vander(column, 8)
xp.einsum("ij,kj,k->i", x, y, column, optimize=True)
xp.median(x); xp.median(x, 0); xp.median(x, 1); xp.nanmedian(x, 1); xp.percentile(x, 90)
xp.quantile(x, [0.25, 0.5, 0.75], 1); xp.partition(x, 5, 1); xp.argpartition(x, 5, 1)
xp.nansum(x); xp.nanprod(x, 1); xp.nancumsum(x, 1); xp.nanmax(x, 0); xp.nanargmin(x, 1)
xp.nanmean(x, 1); xp.nanvar(x); xp.nanstd(x, 0); xp.ptp(x, 1); xp.average(x, 1, row)
xp.cov(x[:500]); xp.corrcoef(x[:500]); xp.digitize(x, edges)
xp.histogram2d(x.ravel(), y.ravel(), 30)[0]; xp.histogram(x, 100, density=True)[0]
xp.gradient(x); xp.trapezoid(x); xp.interp(x, edges, edges); xp.polyval(row[:5], x); xp.unwrap(x)
xp.convolve(x.ravel(), row[:5]); xp.convolve(x.ravel(), row[:200], "same"); xp.correlate(row, row)
xp.hanning(count); xp.blackman(count); xp.kaiser(count, 5); xp.logspace(0, 1, count)
xp.isclose(x, y); xp.round(x, 2); xp.nan_to_num(x); xp.float_power(x, y); xp.ldexp(x, 3)
xp.frexp(x); xp.modf(x); xp.divmod(x, y); xp.bitwise_count(k); xp.packbits(mask)
xp.unpackbits(mask.view("u1")); x.view("i4") + 1
xp.fmin(x, y); xp.fmax(x, y); xp.fmod(x, y); xp.gcd(k, 360); xp.lcm(k, 360); xp.cbrt(x); xp.i0(x)
xp.fabs(x); xp.rint(x); xp.heaviside(x, y); xp.logaddexp2(x, y); xp.sinc(x); xp.deg2rad(x)
xp.rad2deg(x); xp.isposinf(x); xp.isneginf(x)
xp.argwhere(mask); xp.compress(i % 2, x, 0); xp.select([mask, x > 1], [x, y])
xp.choose(k % 2, xp.stack([x, y]), mode="clip"); xp.unravel_index(k, (80, 80))
xp.mgrid[:3000, :3000]; xp.where(mask); xp.fill_diagonal(y, 1) or y
xp.ravel_multi_index((k, k), (9999, 9999)); xp.triu_indices(len(x)); xp.lexsort(k[:2])
xp.unique(k, return_counts=True); xp.unique(k[:, :2], axis=0); xp.union1d(k, j)
xp.intersect1d(k, j); xp.setdiff1d(k, j); xp.setxor1d(k, j)
xp.add.reduceat(x, xp.sort(i[:100])); xp.add.outer(column, row); xp.add(x, y, out=y)
xp.add.at(row, k, x) or row; xp.maximum.at(row, k, x) or row
xp.random.gamma(2.0, size=count); xp.random.poisson(30.0, count); xp.random.binomial(50, 0.3, count)
xp.random.exponential(size=count); xp.random.beta(2.0, 3.0, count); xp.random.permutation(count)
"""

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


def operations() -> Iterator[Operation]:
    for line in OPERATIONS.strip("\n").splitlines():
        in_weft, _, in_torch = line[2:].partition(" | ")
        yield Operation(in_weft, in_torch or in_weft, line[0] == "*")
    for call in re.split(r"; |\n", AS_IN_CUPY.strip()):
        yield Operation(call, call, peer="cupy")
    calls = {"where": "mask, x, y", "clip": "x, 0.7, 1.2", "round": "x", "leaky_relu": "x"}
    for name, function in vars(weft).items():
        is_own = isinstance(function, weft.ufunc) and function.__name__ == name
        if is_own and name not in ("positive", "conjugate") and f"xp.{name}(" not in AS_IN_CUPY:
            calls[name] = ", ".join(("kk" if name.startswith("bitwise") else "xy")[: function.nin])
    for name, operands in calls.items():
        call = f"xp.{name}({operands})"
        yield Operation(call, ELEMENTWISE_IN_TORCH.get(name, call))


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
        "mask": xp.asarray(stored(xp.uint8, (rows, columns), 0, 2), dtype=xp.bool),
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
    calls = min(100, math.ceil(0.002 / once))
    return 1e6 * min(timed(calls) for _ in range(2 if once > 2e-4 else 4))


class Library:
    """Weft on one device, PyTorch or CuPy, with the inputs of one variant at a time."""

    def __init__(self, xp: Any, device: weft.Device | None = None) -> None:
        self.xp, self.device = xp, device
        self.name = device.id.partition(":")[0] if device else xp.__name__
        self.variant: Variant | None = None
        self.names: dict[str, Any] = {}

    def time(self, variant: Variant, expression: str) -> float | None:
        """None if the library does not take the operation with this variant."""
        xp = self.xp
        if self.device:
            weft.set_default_device(self.device)
        here = self.device or (xp.device("cuda") if self.name == "torch" else xp.cuda.Device())
        if variant != self.variant:
            self.names.clear()
            with here:
                self.variant, self.names = variant, make_inputs(xp, variant)
            if self.device:
                weft.eval(*self.names.values())
        extras = {"xp": xp, "assign": assign, "here": here, "count": math.prod(SIZES[variant.size])}
        extras |= (
            {"key": weft.random.key(1)}
            if self.device
            else {"F": getattr(getattr(xp, "nn", None), "functional", None)}
        )
        source = f"lambda: xp.eval({expression})" if self.device else f"lambda: {expression}"
        try:
            call = eval(source, self.names | extras)
            wait = weft.sync if self.device else getattr(here, "synchronize", None)
            return microseconds(call, wait or xp.cuda.synchronize)
        except (AttributeError, RuntimeError, TypeError, ValueError):
            return None

    def bytes_moved(self, expression: str) -> int:
        """The inputs that the expression names, once each; writing the result comes on top."""
        used = set(re.findall(r"\b\w+\b", expression)) & set(self.names)
        return sum(self.names[name].nbytes for name in used)


def report(rows: list[dict[str, Any]], back_end: str, count: int) -> None:
    timed = [row for row in rows if row["peer"] and row[back_end]]
    timed.sort(key=lambda row: row["peer"] / row[back_end])
    ratios = [row["peer"] / row[back_end] for row in timed]
    mean = math.exp(sum(map(math.log, ratios)) / len(ratios))
    print(f"\n{back_end}: {len(timed)} cases, geometric mean {mean:.2f} of the peers' speed")
    print(", ".join(f"{sum(r < bar for r in ratios)} under {bar}" for bar in (0.5, 0.8, 1)))
    print(f"{'ratio':>6}{'weft us':>10}{'peer us':>10}{'read us':>9}")
    for ratio, row in zip(ratios[:count], timed, strict=False):
        times = f"{row[back_end]:10.1f}{row['peer']:10.1f}{row['read']:9.1f}"
        print(f"{ratio:6.2f}{times}  {row['variant']:26}{row['operation']}")
    for row in rows:
        if row["peer"] and not row[back_end]:
            print(f"refused by Weft alone: {row['variant']} {row['operation']}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--full", action="store_true", help="every variant of every operation")
    parser.add_argument("--match", default="", help="a regular expression that picks operations")
    parser.add_argument("--devices", nargs="+", default=["cuda", "webgpu"])
    parser.add_argument("--worst", type=int, default=40, help="how many cases to list")
    parser.add_argument("--csv", help="write all the times to this file")
    parser.add_argument(
        "--compile", metavar="I/N", help="only fill the kernel cache, for part I of N"
    )
    options = parser.parse_args()
    chosen = [case for case in cases(options.full) if re.search(options.match, case[1].in_weft)]
    back_ends = [Library(weft, weft.get_device(name)) for name in options.devices]
    if options.compile:
        part, parts = map(int, options.compile.split("/"))
        for (variant, operation), back_end in itertools.product(chosen[part::parts], back_ends):
            back_end.time(variant, operation.in_weft)
        return

    import torch

    peer = Library(torch)
    peers = {"torch": peer}
    try:
        peers["cupy"] = Library(importlib.import_module("cupy"))
    except ImportError:
        print("CuPy is missing, so NumPy's wider namespace is left out")
    bytes_a_microsecond = 1 / peer.time(Variant(), "x.sum()") * peer.bytes_moved("x")
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    print(f"'read us' is for reading the inputs once, at {bytes_a_microsecond / 1000:.0f} GB/s")
    rows = []
    try:
        for variant, operation in chosen:
            row = {"variant": " ".join(variant), "operation": operation.in_weft}
            if operation.peer not in peers:
                continue
            peer = peers[operation.peer]
            row["peer"] = peer.time(variant, operation.in_peer)
            if row["peer"]:
                row["read"] = peer.bytes_moved(operation.in_peer) / bytes_a_microsecond
                rows.append(
                    row | {one.name: one.time(variant, operation.in_weft) for one in back_ends}
                )
    except KeyboardInterrupt:
        print(f"interrupted after {len(rows)} cases")
    for back_end in back_ends:
        report(rows, back_end.name, options.worst)
    if options.csv:
        with open(options.csv, "w", newline="") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)


if __name__ == "__main__":
    main()
