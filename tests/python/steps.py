"""The random lines of a program. A new operation belongs in one of these steps.

Elementwise operations are found in the module, and need only an entry in reference.py if NumPy has
no function of their name.
"""

import math
from random import Random
from typing import Any

import numpy as np

import reference
import weft
from programs import Program, Refused, Value, flush_error, rounding_error, sums_exactly, wide
from reference import bfloat16, is_float

MAX_SIZE = 150_000
DTYPES = [
    *"bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float64".split(),
    *["float32"] * 12,
    *["int32"] * 2,
]
# The fuser picks its strategy by size and alignment.
EXTENTS = [
    *[0, 1, 1, 2, 2, 3, 3, 3, 4, 4, 5, 7, 8, 12, 16, 17, 32],
    *[33, 36, 64, 100, 127, 256, 260, 515, 1000, 1024, 2052, 4096, 5001, 20_000, 70_001],
]
ELEMENTWISE = {"clip": 3, "leaky_relu": 2, "round": 1, "where": 3} | {
    name: function.nin
    for name, function in vars(weft).items()
    if isinstance(function, weft.ufunc)
    and function.__name__ == name
    and function.__doc__.startswith("Elementwise")
}
EXACT = """add subtract multiply scale add_scalar negative positive abs sign square copysign ceil
    floor round trunc minimum maximum clip where step relu nextafter
    fabs rint fmin fmax heaviside""".split()
# Operands with an error may enter only these, which are continuous and monotonic or nearly so.
TAME = """add subtract multiply divide negative positive abs square minimum maximum relu exp tanh
    sqrt sigmoid erf atan""".split()
COMMON = "add subtract multiply maximum where less divide exp square abs".split()
ACTIVATIONS = "elu sigmoid silu gelu gelu_quick hard_sigmoid hard_swish".split()
# NumPy leaves open which sign some zeros and NaNs get, and these would show it.
SEES_SIGNS = "divide floor_divide reciprocal rsqrt pow atan2 copysign signbit nextafter".split()


class Steps:
    """Each method adds a few lines to the program, or raises Refused."""

    def __init__(self, program: Program, random: Random) -> None:
        self.program, self.random = program, random

    # ---- Choosing ----

    def pick(self, exact: bool = False, min_rank: int = 0) -> Value:
        fitting = [
            x
            for x in self.program.values
            if x.expected.ndim >= min_rank and (x.is_exact or not exact)
        ]
        if not fitting:
            raise Refused
        return fitting[-1] if self.random.random() < 0.6 else self.random.choice(fitting)

    def fresh(self, shape: tuple[int, ...], dtype: str) -> Value:
        if math.prod(shape) > 10 * MAX_SIZE:
            raise Refused
        style = self.random.choice(["whole", "whole", "real", "wild"])
        return self.exact(
            f"xp.asarray(data({self.random.randrange(1000)}, {shape}, {dtype!r}, {style!r}))"
        )

    def fresh_indices(self, shape: tuple[int, ...], size: int) -> str:
        if size == 0:
            raise Refused
        return self.exact(
            f"xp.asarray(indices({self.random.randrange(1000)}, {shape}, {size}))"
        ).name

    def partner(self, x: Value, exact: bool, shape: tuple[int, ...] | None = None) -> Value:
        """A value that broadcasts with x, or to `shape`: an earlier one where possible."""

        def fits(other: Value) -> bool:
            try:
                joint = np.broadcast_shapes(other.expected.shape, shape or x.expected.shape)
            except ValueError:
                return False
            mixes = (other.expected.dtype == bfloat16) == (x.expected.dtype == bfloat16)
            sized = math.prod(joint) <= MAX_SIZE and shape in (None, joint)
            return mixes and sized and (other.is_exact or not exact)

        earlier = [other for other in self.program.values if fits(other)]
        if earlier and self.random.random() < 0.7:
            return self.random.choice(earlier)
        full = x.expected.shape if shape is None else shape
        sizes = tuple(size if self.random.random() < 0.75 else 1 for size in full)
        dtype = self.random.choice(DTYPES)
        if "bfloat16" in (dtype, x.expected.dtype.name) or self.random.random() < 0.7:
            dtype = x.expected.dtype.name
        return self.fresh(sizes[self.random.choice([0, 0, 1]) :], dtype)

    def number(self, x: Value) -> str:
        # ml_dtypes does not keep Python's floats weak.
        if x.expected.dtype == bfloat16:
            return self.fresh((), "bfloat16").name
        return self.random.choice(["0", "1", "2", "3", "(-1)", "0.5", "(-2.25)", "0.1", "True"])

    def axis(self, x: Value) -> int:
        return self.random.randrange(-x.expected.ndim, x.expected.ndim)

    def subscripts(self, x: Value, keep_axes: bool = False) -> list[str]:
        def one(size: int) -> str:
            start, stop = sorted(self.random.randint(0, size) for _ in range(2))
            choices = [":", ":", "1:", ":-1", "1:-1", "4:", "::2", "::-1", f"{start}:{stop}"]
            choices += [f"{stop}:{start}:-3", ":, None"]
            if size and not keep_axes:
                choices += [str(self.random.randrange(-size, size))] * 2
            return self.random.choice(choices)

        return [one(size) for size in x.expected.shape] or ["..."]

    # ---- Defining ----

    def expect(self, expression: str) -> Any:
        expected = self.program.in_numpy(expression)
        if expected.size > MAX_SIZE or expected.ndim > 6:
            raise Refused
        return expected

    def exact(self, expression: str) -> Value:
        expected = self.expect(expression)
        return self.program.define(expression, expected, flush_error(expected))

    def moved(self, expression: str, *operands: Value, is_view: bool = False) -> Value:
        error = self.program.on_errors(expression, operands)
        return self.program.define(expression, self.expect(expression), error, is_view)

    def as_float(self, x: Value) -> Value:
        """Leaves 16-bit floats out of sums, which NumPy rounds at every step."""
        if not is_float(x.expected.dtype) or x.expected.itemsize > 2:
            return x
        return self.program.define(
            f"xp.astype({x.name}, xp.float32)", x.expected.astype(np.float32), x.error
        )

    # ---- Steps ----

    def source(self) -> None:
        shape = tuple(
            self.random.choices(EXTENTS, k=self.random.choice([0, 1, 1, 2, 2, 2, 2, 3, 3, 4]))
        )
        while math.prod(max(extent, 1) for extent in shape) > MAX_SIZE:
            shape = tuple(min(size, self.random.choice(EXTENTS[1:])) for size in shape)
        dtype, kind = self.random.choice(DTYPES), self.random.random()
        if kind < 0.85:
            self.fresh(shape, dtype)
        elif kind < 0.92:
            self.exact(f"xp.full({shape}, 3, xp.{dtype})")
        else:
            self.exact(f"xp.astype(xp.arange({math.prod(shape)}).reshape({shape}) % 7, xp.{dtype})")

    def view(self) -> None:
        x, random = self.pick(), self.random
        rank, shape = x.expected.ndim, x.expected.shape
        factor = random.choice([n for n in (1, 2, 3, 4, 5, 8, 32) if x.expected.size % n == 0])
        templates = [
            *[f"{{}}[{', '.join(self.subscripts(x))}]"] * 4,
            *["{}.T", f"xp.permute_dims({{}}, {random.sample(range(rank), rank)})"] * 2,
            f"xp.reshape({{}}, {random.choice([(-1,), (factor, -1), (-1, factor), shape[::-1]])})",
            f"xp.reshape({{}}, {(-1, *shape[2:])})",
            f"xp.expand_dims({{}}, {random.randint(0, rank)})",
            f"xp.broadcast_to({{}}, {(random.choice(EXTENTS), *shape)})",
            f"xp.flip({{}}, {random.randint(0, rank)})",
            "xp.moveaxis({}, 0, -1)",
            "xp.squeeze({})",
        ]
        expression = random.choice(templates).format(x.name)
        self.moved(expression, x, is_view=not np.isscalar(x.expected) or "broadcast" in expression)

    def without_signed_zeros(self, x: Value) -> Value:
        plain = (x.expected != 0) & (x.expected == x.expected)
        if not is_float(x.expected.dtype) or plain.all():
            return x
        one = f"xp.ones((), xp.{x.expected.dtype.name})"
        return self.exact(f"xp.where(xp.abs({x.name}) > 0, {x.name}, {one})")

    def elementwise(self) -> None:
        name = self.random.choice(COMMON if self.random.random() < 0.55 else list(ELEMENTWISE))
        x = self.pick(exact=name not in TAME)
        operands = [x]
        for _ in range(ELEMENTWISE[name] - 1):
            if self.random.random() < 0.75 or name == "where":
                operands.append(self.partner(x, exact=name not in TAME))
        if name in SEES_SIGNS:
            operands = [self.without_signed_zeros(y) if y.is_exact else y for y in operands]
        texts = [y.name for y in operands]
        while len(texts) < ELEMENTWISE[name]:
            is_free = name not in ("clip", "leaky_relu")
            texts.insert(self.random.randint(0, 1) if is_free else 1, self.number(x))
        self.apply(name, f"xp.{name}({', '.join(texts)})", operands)

    def apply(self, name: str, expression: str, operands: list[Value]) -> None:
        expected, last = self.expect(expression), operands[-1]
        if name == "round" and last.expected.dtype == bool:
            raise Refused  # NumPy makes a float16 of it
        if name == "reciprocal" and not is_float(expected.dtype) and not last.expected.all():
            raise Refused  # NumPy's answer is the processor's
        if operands[0].expected.dtype == bfloat16 and expected.dtype not in (bfloat16, bool):
            raise Refused  # ml_dtypes has no such loop
        ulps = 0 if name in EXACT else 18 if name == "pow" else 6
        error = rounding_error(expected, ulps) if ulps else flush_error(expected)
        if name in ACTIVATIONS or name == "logaddexp":
            error = error + 4e-6 * np.nan_to_num(abs(wide(expected)), posinf=0) + 1e-7
        if name == "logaddexp":
            error = error + rounding_error(np.ones_like(expected), 4)
        if name == "lgamma":  # below 0 its terms cancel, and docs/numerics.md has this bound
            terms = np.maximum(reference.lgamma(-wide(last.expected)), 1).astype(expected.dtype)
            error = error + np.where(wide(last.expected) < 0, rounding_error(terms, ulps), 0)
        if not all(y.is_exact for y in operands):
            error = error + rounding_error(expected, 1) + self.program.spread(expression, operands)
            if name == "divide":
                error = error + np.where(abs(wide(last.expected)) <= last.error, np.inf, 0)
        self.program.define(expression, expected, error)

    def cast(self) -> None:
        x, dtype = self.pick(exact=True), self.random.choice(DTYPES)
        if "bfloat16" in (dtype, x.expected.dtype.name):
            # ml_dtypes rounds twice on the way from a wider dtype.
            x = self.exact(f"xp.astype({x.name}, xp.float32)")
        if x.is_exact:
            self.exact(f"xp.astype({x.name}, xp.{dtype})")

    def truer(self, expression: str, x: Value) -> Any:
        """Down columns NumPy adds one by one, so its own float64 would be the less accurate."""
        longer = wide(x.expected).astype(np.longdouble)
        return self.program.in_numpy(expression, **{x.name: longer}).astype(np.float64)

    def summed(self, template: str, x: Value, count: int, divides: bool = False) -> Value:
        """A linear operation, whose error is relative to its result on the magnitudes."""
        expression, expected = template.format(x.name), self.expect(template.format(x.name))
        if not is_float(expected.dtype):
            return self.exact(expression)
        truer = self.truer(expression, x)
        finite = np.nan_to_num(abs(wide(x.expected)), posinf=0)
        magnitudes = self.program.in_numpy(expression, **{x.name: finite})
        error = self.program.on_errors(expression, [x])
        if divides or not x.is_exact or not sums_exactly(x.expected, magnitudes, expected.dtype):
            error = error + rounding_error(
                magnitudes.astype(expected.dtype), math.log2(count + 1) + 2
            )
            error = np.where(np.isinf(magnitudes.astype(expected.dtype)), np.inf, error)
        return self.program.define(expression, truer.astype(expected.dtype), error)

    def reduction(self, keep: bool = False) -> Value:
        name = self.random.choice(
            [*["sum"] * 5, "max", "max", "min", "mean", "mean"]
            + ([] if keep else "argmin argmax all any count_nonzero prod var std".split())
        )
        x = self.pick(exact=name not in ("sum", "mean", "max", "min"), min_rank=1)
        axes: Any = self.random.choice([self.axis(x), self.axis(x), -1, 0, None])
        if not name.startswith("arg") and self.random.random() < 0.2:
            rank = x.expected.ndim
            axes = tuple(self.random.sample(range(rank), self.random.randint(0, rank)))
        template = f"xp.{name}({{}}, axis={axes}, keepdims={keep or self.random.random() < 0.4})"
        if name in ("sum", "mean", "prod", "var", "std"):
            x = self.as_float(x)
        expression = template.format(x.name)
        count = x.expected.size // max(self.expect(expression).size, 1)
        if name in ("sum", "mean"):
            return self.summed(template, x, count, divides=name == "mean")
        if name in ("var", "std"):
            return self.spread_of(template, x, count)
        if name in ("max", "min"):
            error = self.program.on_errors(template.replace("min", "max").format(x.name), [x])
            return self.program.define(expression, self.expect(expression), error)
        if name == "prod" and is_float(x.expected.dtype):
            x = self.exact(f"xp.sign({x.name})")
        return self.exact(template.format(x.name))

    def spread_of(self, template: str, x: Value, count: int) -> Value:
        expression, expected = template.format(x.name), self.expect(template.format(x.name))
        largest = np.nan_to_num(abs(wide(x.expected)), posinf=0).max(initial=0)
        if largest > 1e6:
            raise Refused
        truer = self.truer(expression, x)
        # The mean is off by a few ULP of the largest element, and each deviation with it.
        size = truer + (
            largest if "std" in template else largest * np.sqrt(truer) + largest**2 * 1e-5
        )
        error = rounding_error(size.astype(expected.dtype), math.log2(count + 1) + 4)
        return self.program.define(expression, truer.astype(expected.dtype), error)

    def row_program(self) -> None:
        """A reduction that is broadcast back over what it reduced, as in softmax."""
        reduced = self.reduction(keep=True)
        name = self.random.choice(["subtract", "divide", "multiply", "maximum"])
        x = self.partner(reduced, exact=False)
        if name == "divide" and reduced.is_exact:
            reduced = self.without_signed_zeros(reduced)
        self.apply(name, f"xp.{name}({x.name}, {reduced.name})", [x, reduced])

    def pairwise(self) -> None:
        """Each row against each row of another array, as in a distance matrix."""
        x = self.pick(min_rank=1)
        rest = x.expected.shape[1:]
        if x.expected.size == 0 or x.expected.dtype == bool:
            raise Refused
        rows = self.random.choice([n for n in EXTENTS if n * x.expected.size <= MAX_SIZE])
        y = self.fresh((rows, *rest), x.expected.dtype.name)
        column = self.moved(f"{x.name}[:, None]", x, is_view=True)
        self.apply("subtract", f"{column.name} - {y.name}", [column, y])
        self.reduction()

    def rearrangement(self) -> None:
        x, random = self.pick(min_rank=1), self.random
        axis = self.axis(x)
        size, kind = x.expected.shape[axis], random.randrange(10)
        if kind < 3:
            y = self.partner(x, exact=False, shape=x.expected.shape)
            if y.expected.dtype != x.expected.dtype:
                y = x
            parts = (
                f"[{x.name}, xp.broadcast_to({y.name}, {x.expected.shape}), {x.name}][{kind % 2}:]"
            )
            self.moved(f"xp.{random.choice(['concat', 'stack'])}({parts}, axis={axis})", x, y)
        elif kind < 5:
            chosen = self.fresh_indices(random.choice([(3,), (40,), (2, 5), (0,)]), size)
            self.moved(f"xp.take({x.name}, {chosen}, axis={axis})", x)
        elif kind == 5:
            chosen = self.fresh_indices(x.expected.shape, size)
            self.moved(f"xp.take_along_axis({x.name}, {chosen}, axis={axis})", x)
        elif kind == 6:
            self.moved(f"{x.name}[{self.fancy_subscripts(x)}]", x)
        else:
            mode = random.choice(["constant", "edge", "reflect", "symmetric", "wrap"])
            templates = [
                f"xp.roll({{}}, {random.randint(-5, 5)}, {axis})",
                f"xp.repeat({{}}, 2, {axis})",
                f"xp.pad({{}}, (1, 2), {mode!r})",
                "xp.tile({}, (2, 1))",
                "xp.tril({}, 1)" if x.expected.ndim > 1 else "{}.copy()",
                "xp.triu({}, -1)" if x.expected.ndim > 1 else "{}.flatten()",
            ]
            self.moved(random.choice(templates).format(x.name), x)

    def fancy_subscripts(self, x: Value) -> str:
        items = [item.removesuffix(", None") for item in self.subscripts(x, keep_axes=True)]
        if self.random.random() < 0.4:
            count = self.random.randint(1, len(items))
            return ", ".join([self.fresh(x.expected.shape[:count], "bool").name, *items[count:]])
        for axis in self.random.sample(
            range(len(items)), min(len(items), self.random.randint(1, 2))
        ):
            items[axis] = self.fresh_indices((6,), x.expected.shape[axis])
        return ", ".join(items)

    def algorithm(self) -> None:
        x = self.as_float(self.pick(exact=True, min_rank=1))
        axis = self.axis(x) % x.expected.ndim
        size, kind = x.expected.shape[axis], self.random.randrange(8)
        if kind < 2:
            self.summed(f"xp.cumsum({{}}, {axis})", x, size * size)
        elif kind < 4:
            self.product(x)
        elif kind == 4 and x.expected.dtype.kind in "iu":
            self.exact(f"xp.scatter_add({x.name}, {self.fresh_indices((50,), size)}, 3, {axis})")
        else:
            templates = [
                *(f"xp.{name}({{}}, axis={axis})" for name in ("sort", "argsort", "diff")),
                *(f"xp.cumulative_{name}({{}}, axis={axis})" for name in ("min", "max")),
                f"xp.cumprod(xp.astype({{}}, xp.int32), {axis})",
                "xp.flatnonzero({})",
                "xp.sort(xp.unique_values({}))",
                "xp.isin({}, xp.asarray([1, 3]))",
                "xp.searchsorted(xp.asarray([-2, 0, 0, 3]), {})",
                "xp.bincount(xp.astype({}, xp.uint8).ravel())",
            ]
            self.exact(self.random.choice(templates).format(x.name))

    def weights(self, shape: tuple[int, ...], dtype: str) -> Value:
        """Whole numbers: in memory, turned, widened, or scaled in blocks along the summed axis."""
        forms = [f"xp.asarray(data(1, {shape}, {dtype!r}, 'whole'))"]
        forms += [f"xp.asarray(data(1, {shape[::-1]}, {dtype!r}, 'whole')).T"]
        forms += [f"xp.astype(xp.asarray(data(1, {shape}, 'int8', 'whole')), {dtype!r})"]
        for block in (block for block in (2, 4, 16) if shape[0] % block == 0):
            blocks = (*shape[1:], shape[0] // block)
            parts = (f"xp.asarray(data(2, {(*blocks, n)}, {dtype!r}, 'whole'))" for n in (block, 1))
            forms += ["({} * {})".format(*parts) + f".reshape({shape[::-1]}).T"]
        return self.exact(self.random.choice(forms))

    def layer(self) -> None:
        self.product(self.pick(exact=True, min_rank=1))
        self.elementwise()

    def product(self, x: Value) -> None:
        depth = x.expected.shape[-1]
        columns = self.random.choice([n for n in EXTENTS[:24] if n * depth <= MAX_SIZE])
        shape = self.random.choice([(depth,), (depth, columns), (depth, columns)])
        y = self.weights(shape, x.expected.dtype.name)
        expression, expected = f"{x.name} @ {y.name}", self.expect(f"{x.name} @ {y.name}")
        expected = expected.astype(x.expected.dtype)  # NumPy multiplies bfloat16 as float32
        if not is_float(expected.dtype):
            self.exact(expression)
            return
        magnitudes = np.nan_to_num(abs(wide(x.expected)), posinf=0) @ abs(wide(y.expected))
        error = rounding_error(magnitudes.astype(expected.dtype), math.sqrt(depth) + 2)
        is_exact = sums_exactly(x.expected, magnitudes, expected.dtype)
        # einsum multiplies every pair, where BLAS may skip zeros and so lose a NaN.
        truer = np.einsum("...k,k" + "n" * (len(shape) - 1), wide(x.expected), wide(y.expected))
        self.program.define(expression, truer.astype(expected.dtype), 0 if is_exact else error)

    def assignment(self) -> None:
        x, is_fancy = self.pick(), self.random.random() < 0.25
        if np.isscalar(x.expected) or not x.expected.flags.writeable:
            raise Refused
        key = (
            self.fancy_subscripts(x)
            if is_fancy and x.expected.ndim
            else ", ".join(self.subscripts(x))
        )
        shape = self.expect(f"{x.name}[{key}]").shape
        y = self.partner(x, exact=False, shape=shape)
        if y.expected.dtype != x.expected.dtype or y.expected.ndim > len(shape):
            y = self.fresh(shape, x.expected.dtype.name)
        # NumPy does not guard against overlap when it assigns by index.
        copy = ".copy()" if is_fancy else ""
        self.program.assign(f"{x.name}[{key}] = {y.name}{copy}")
        self.program.in_numpy(
            f"{x.name}.__setitem__(np.s_[{key}], _)", **{x.name: x.error, "_": np.array(y.error)}
        )

    def stencil(self) -> None:
        """An in-place operator whose operand is the same array, shifted or flipped."""
        x = self.pick(exact=True, min_rank=1)
        if not x.expected.flags.writeable or x.expected.dtype == bool:
            raise Refused
        skip = ":, " * self.random.randrange(x.expected.ndim)
        target, source = self.random.choice(
            [("1:", ":-1"), (":-1", "1:"), (":", "::-1"), (":", ":")]
        )
        operator = self.random.choice(["+=", "-=", "="])
        self.program.assign(f"{x.name}[{skip}{target}] {operator} {x.name}[{skip}{source}]")
        x.error += flush_error(x.expected)

    def evaluation(self) -> None:
        chosen = self.random.choices(self.program.values, k=self.random.randint(1, 3))
        self.program.run(f"xp.eval({', '.join(x.name for x in chosen)})")

    def any_step(self) -> None:
        weights = {
            self.source: 1,
            self.view: 8,
            self.elementwise: 14,
            self.cast: 2,
            self.reduction: 6,
            self.row_program: 3,
            self.pairwise: 1,
            self.rearrangement: 3,
            self.algorithm: 2,
            self.layer: 2,
            self.assignment: 3,
            self.stencil: 1,
            self.evaluation: 1,
        }
        self.random.choices(list(weights), list(weights.values()))[0]()
