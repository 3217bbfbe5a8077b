"""NumPy's wider namespace and habits. Each line runs in both libraries; `;` parts statements."""

import copy
import pickle
import warnings
from typing import Any

import numpy as np
import pytest

import weft
from checks import assert_same, sample_arrays

# ruff: noqa: E501

STACKING = """
xp.vstack([v, x]), xp.hstack([v, i, 1]), xp.hstack((x, x)), xp.dstack([x, x]), xp.dstack([v, v])
xp.column_stack([i, x]), xp.vstack([i, i], dtype=float), xp.stack([v, v], dtype=int, casting="unsafe")
xp.atleast_1d(1, v), xp.atleast_2d(v), xp.atleast_3d(2.0, v, x), xp.block([[x, x[:, :1]], [v, 1]])
xp.split(x, 2, 1), xp.array_split(v, 3), xp.array_split(x, 5), xp.split(v, [3, 1, 9]), xp.split(v, i)
xp.hsplit(x, [1]), xp.hsplit(v, 2), xp.vsplit(x, 3), xp.dsplit(x[None], 4)
xp.split(x, 2, 1)[1][0] = -1; xp.rot90(x)[0] = -2; xp.atleast_2d(v)[0, 1] = 9; x, v
xp.rot90(x), xp.rot90(x, 2), xp.rot90(x, -1), xp.rot90(x[None], 5, (2, 0)), xp.rot90(x, 0)
xp.fliplr(x), xp.flipud(x), xp.rollaxis(x[None], 2), xp.rollaxis(x[None], 0, 3)
xp.append(v, 5), xp.append(x, [v], 0), xp.resize(v, (3, 3)), xp.resize(x, 2), xp.resize(v[:0], 2)
xp.insert(v, 1, 9), xp.insert(v, [4, -1, 0, 0], [5, 6, 7, 8]), xp.insert(x, 1, [7, 8, 9], 1)
xp.insert(x, [1], [[7], [8], [9]], 1), xp.insert(v, slice(1, 3), 0), xp.insert(v[:0], 0, [1, 2])
xp.delete(v, -1), xp.delete(x, i, 1), xp.delete(x, slice(0, 9, 2)), xp.delete(v, v > 1), xp.delete(v, [])
xp.trim_zeros(xp.asarray([0, 1, 0, 2, 0])), xp.trim_zeros(i[1:], "b"), xp.trim_zeros(i * 0)
xp.array([v, v * 2]), xp.array([[v[0], v[1]], [v[2], v[3]]]), xp.array(v, ndmin=3), xp.array([v[0], 1])
x.reshape(2, 6, order="F"), x.ravel("F"), x.T.flatten("A"), x.T.ravel("K"), xp.zeros_like(x, shape=2)
[xp.pad(x, ((1, 2), (3, 0)), mode) for mode in ("minimum", "maximum", "mean", "median", "linear_ramp")]
xp.pad(i, 2, "mean"), xp.pad(x, 1, "maximum", stat_length=(1, 2)), xp.pad(i, 3, "linear_ramp", end_values=(-5, 9))
xp.pad(v, (9, 2), "reflect", reflect_type="odd"), xp.pad(i, (1, 8), "symmetric", reflect_type="odd")
xp.zeros((2, 3), "f4", order="F").strides, xp.array(x, order="F").ravel("K"), xp.asarray(x.T, order="C").strides
xp.broadcast_to(x.T[:, None], (4, 2, 3)).ravel("K"), xp.squeeze(v[0, ...], -1), xp.argsort(v[0, ...])
xp.einsum("ij->ji", x, dtype=float), xp.einsum("ij->j", i[None], dtype=int), xp.bincount(i[:0], v[:0], 2)
strided = xp.lib.stride_tricks.as_strided; strided(x[1], (2,), (20,))[:] = -1; strided(x[1:], (3, 2), (4, 4)), x
x.dtype == "f4", x.dtype == "a: b, c"
list(reversed(x)), xp.unravel_index(1, i[0]), xp.expand_dims(v, ()), xp.arange(0, 3, None)
"""

MATRICES = """
xp.outer(i, x), xp.inner(x, v), xp.inner(2, i), xp.vdot(x, x.T), xp.kron(x, i), xp.kron(i, x[None])
xp.diag(v), xp.diag(i, 2), xp.diag(i > 0, -1), xp.diag(x, 1), xp.diag(x, -5), xp.diagflat(x[:1], 1)
x.diagonal(), xp.diagonal(x.reshape(2, 3, 2), -1, 1, 0), x.trace(), xp.trace(x[None], 1, 1, 2, int)
xp.cross(i, x[:, :3]), xp.cross(x, x[::-1], axis=0), xp.identity(2), xp.tri(2, 3, 1, int)
xp.vander(i), xp.vander(v, 2, True), xp.matvec(x, v), xp.vecmat(i, x)
xp.einsum("ij,jk,kl->il", x, x.T, x), xp.einsum("i,i,i,j", v, v, v, i), xp.einsum("ij,j,i->", x, v, i)
xp.einsum(x, [0, 1], v, [1], [0]), xp.einsum("i,j,k->kji", i, v, i > 0, optimize=True)
xp.einsum("ij,kj,i->k", x > 5, x > 9, i > 0), xp.einsum("...j,j,...", x, v, i, dtype="f4", casting="same_kind")
"""

STATISTICS = """
xp.median(x), xp.median(x, 0), xp.median(i), xp.median(x, (1,), keepdims=True), xp.median(n, 1)
xp.median(xp.asarray([1, np.inf])), xp.median(x[:0], 0), xp.median(x > 3), xp.nanmedian(n, 1)
xp.quantile(x, 0.3), xp.quantile(x, [0, 0.55, 1], 1), xp.percentile(i, [[10], [90]], keepdims=True)
xp.nanquantile(n, 0.4, 1), xp.nanpercentile(n, 75), xp.quantile(n, 0.5, 0), xp.percentile(v, 50)
[xp.quantile(x.astype(int), [0, 0.125, 0.3, 0.5, 0.625, 1], method=m) for m in methods]
[xp.nanquantile(n[:2].astype(float), [0.25, 0.5], 1, method=m) for m in methods]
xp.nansum(n), xp.nanprod(n, 1), xp.nancumsum(n), xp.nancumprod(n, 0), xp.nansum(i, dtype="f4")
xp.nanmin(n, 1), xp.nanmax(n), xp.nanargmin(n[:2], 1), xp.nanargmax(n), xp.nanmax(i)
xp.nansum(n, 1, where=x > 3, initial=1), xp.nanmax(n, 1, initial=2), xp.nanmin(n, where=x > 3, initial=9)
xp.nanmean(n, 1), xp.nanvar(n, 0, ddof=1), xp.nanstd(n, keepdims=True), xp.nanmean(i)
xp.ptp(x, 0), xp.average(x), xp.average(x, 1, v), xp.average(i, weights=i, returned=True)
xp.average(x, 0, i, True, keepdims=True), xp.average(x, (1, 0), x.T), xp.average(x, 0, returned=True)
xp.cov(x), xp.cov(v), xp.cov(x, v, bias=True), xp.cov(x, rowvar=False, ddof=2, dtype="f4")
xp.cov(x, fweights=[1, 2, 0, 3], aweights=v), xp.corrcoef(x), xp.corrcoef(v, x[1]), xp.corrcoef(v)
xp.digitize(x, [1, 5, 9]), xp.digitize(x, [9, 5, 1], True), xp.digitize(5, [5, 5])
xp.histogram(x, 4, density=True), xp.histogram(v, [0, 1, 4], None, True, v), xp.histogram_bin_edges(i)
xp.histogram2d(x[0], v, 2), xp.histogram2d(x[0], v, [[0, 5, 10], 3], [None, (0, 3)], weights=v)
xp.histogramdd(x.T.astype(float), (2, 1, 3), density=True), xp.histogram2d(v, v, [1, 2, 3])
"""

SAMPLING = """
xp.gradient(x), xp.gradient(v, 0.5, edge_order=2), xp.gradient(i), xp.gradient(v[:2])
xp.gradient(x, [0, 1, 3, 7], axis=1), xp.gradient(x, 2, [0, 1, 3, 7], edge_order=2)
xp.trapezoid(x), xp.trapezoid(x, v), xp.trapezoid(i, dx=2), xp.trapezoid(x, x, axis=0)
xp.interp(x, [1, 4, 10], i), xp.interp(n, [1, 4], [5, 6], -1, -2), xp.interp(3, [3], [7])
xp.interp(x, [7, 1, 3], i, period=5), xp.interp([0, 1, 2], [0, 1, 1, 2], [0, 5, np.inf, 1])
[f(a, b, m) for f in (xp.convolve, xp.correlate) for a, b in ((v, i), (v[:2], v)) for m in modes]
xp.convolve(v, [np.inf, 1, 1]), xp.convolve(2, i), xp.convolve(i > 0, i > 0), xp.correlate(v, v)
xp.unwrap(x), xp.unwrap(x.astype(int), period=4, axis=0), xp.unwrap(v, 5), xp.unwrap(v[:0])
xp.polyval(i, x), xp.polyval([1, 2], 3), xp.polyadd(i, v), xp.polysub(v, 1), xp.polymul(i[1:], v)
xp.ediff1d(x), xp.ediff1d(i, 9, [7, 8]), xp.hanning(5), xp.hamming(1), xp.blackman(4)
xp.bartlett(4), xp.bartlett(0), xp.kaiser(5, 3), xp.logspace(0, 2, 3), xp.geomspace(-1, -8, 4)
xp.linspace(0, 1, 3, False, True), xp.linspace(v, 9, 3, axis=1), xp.logspace(0, [1, 2], 2, base=2)
"""

NUMBERS = """
xp.isclose(x, x + 1e-5), xp.isclose(n, n, equal_nan=True), xp.isclose(i, 1, atol=1), xp.isclose(np.inf, [np.inf, 1])
xp.allclose(x, x), xp.allclose(n, n), xp.array_equal(x, x.T), xp.array_equal(n, n, True)
xp.array_equiv(v, [v, v]), xp.array_equiv(v, i), xp.round(i > 0), xp.round(x / 7, 2), (x * 5).round(-1), xp.around(i * 25, -1)
xp.nan_to_num(n), xp.nan_to_num(1 / (v - 1)), xp.nan_to_num(-1 / (n - 1), nan=7, neginf=-9), xp.nan_to_num(i)
xp.fmin(n, 3), xp.fmax(v, n), xp.fmod(x - 5, 3), xp.fmod(i - 5, 2), xp.gcd(i, 6), xp.lcm(i, -3)
xp.cbrt(x - 5), xp.fabs(-i), xp.rint(v / 2), xp.fix(-v / 2), xp.heaviside(n - 2, 0.5), xp.sinc(v / 2 - 1)
xp.degrees(v), xp.radians(i), xp.logaddexp2(x, v), xp.i0(v), xp.isposinf(1 / x), xp.isneginf(i)
xp.float_power(v, -1), xp.ldexp(v, [1, -200, 3, 2**40]), xp.frexp(x), xp.modf(-v / 2), xp.divmod(x, 5)
xp.bitwise_count(i - 3), xp.bitwise_count(i.astype("u1") + 253), xp.angle(v - 2), xp.conj(v), xp.isreal(v)
x.view("i4"), i.view("f4").view("u4"), x.view("u1"), x.view("i8"), v.astype("f2").view("u2"), (i > 0).view("i1")
xp.packbits(x > 4), xp.packbits(i, 0, "little"), xp.packbits(x > 4, 0), xp.unpackbits(i.astype("u1"), count=30)
"""

INDICES = """
xp.where(x > 5), xp.argwhere(x > 5), xp.argwhere(x[0, 1]), xp.argwhere(x[:0]), xp.extract(x > 5, x)
xp.compress([0, 1], x, 1), x.compress(v > 1), xp.choose(i, [i, 7, i * 3]), xp.choose(i + 1, [4, 5], mode="wrap")
xp.select([x > 8, x > 3], [x, -1], 0.5), xp.select([i > 0], [1]), xp.take(v, [-9, 9], mode="clip")
xp.unravel_index(x.argmax(), x.shape), xp.unravel_index(i * 5, (3, 4), "F"), xp.indices((2, 3))
xp.ravel_multi_index((i, 3), (3, 4)), xp.ravel_multi_index([i, i + 5], (2, 4), ("clip", "wrap"), "F")
xp.mgrid[:2, 0:1:3j], xp.ogrid[1:3, :2], xp.mgrid[1:4], xp.meshgrid(i, v, sparse=True), x[xp.ix_(i, v > 1)]
xp.r_[v, 0, 1:3], xp.c_[i, x], xp.c_[i, i], x[xp.s_[1:, 0]], xp.fromfunction(lambda a, b: a - b, (2, 3))
xp.tril_indices(3), xp.triu_indices_from(x, 1), xp.diag_indices(2), xp.mask_indices(3, xp.triu, 1)
xp.put(x, [0, -1, 5], [-1, -2]); v.put(9, 7, "wrap"); xp.put(x.T, 1, -3); x, v
xp.putmask(x, x > 5, [-1, -2]); xp.place(v, v < 3, [8, 9]); xp.copyto(i, 7, where=i > 0); x, v, i
xp.put_along_axis(x, i[:, None], -1, 1); xp.fill_diagonal(x.T, [-2, -3], True); x
x.flat[::5] = -1; x.T.flat[1] = -2; v.flat = [7, 8]; x, v, x.T.flat[1:4], x.flat[-1], list(i.flat)
xp.unique(v), xp.unique(n), xp.unique(x % 3, True, True, True), xp.unique(n, equal_nan=False)
xp.unique(x % 2, True, True, True, 1), xp.unique(x // 9, axis=0), xp.unique(n, return_counts=True)
xp.union1d(v, i), xp.intersect1d(v, x, return_indices=True), xp.setdiff1d(x, v), xp.setxor1d(i, v)
xp.setdiff1d(v[:3], [1], True), xp.lexsort((x[0], v)), xp.lexsort(x % 2), xp.sort(v, kind="stable")
xp.partition(x, 1)[:, 1], xp.take_along_axis(x, xp.argpartition(x, -1), 1)[:, -1]
xp.apply_along_axis(xp.diag, 0, x), xp.apply_over_axes(xp.sum, x, [0, 1]), xp.vectorize(max)(v, 2)
xp.piecewise(v, [v < 2, v > 2], [-1, lambda t: t * t, 7]), xp.fromiter(range(3), int)
"""

HABITS = """
r = xp.add(x, v, out=x); xp.exp(v, v); xp.multiply(i, 2, out=x[:, 0], where=i > 0); r is x, x, v
xp.fmod(i.astype("u1"), -2, dtype="f4"), xp.sqrt(i, dtype="f4"), xp.less(i, 1, dtype=bool), xp.add(1, 2, out=x)
xp.divmod(v, 2, out=(x[0], x[1])); xp.add(v, 0.5, out=xp.zeros(4, int), casting="unsafe"), x
xp.sum(x, 0, None, v); xp.cumsum(v[:3], out=i); xp.clip(i, 1, None, i); x, v, i
xp.dot(x.T, v[:3], out=x[1]); xp.concatenate([i, i[:1]], out=v); xp.matmul(v, x.T, out=x[:, 0]), v
x.sum(where=x > 4, initial=1), x.prod(1, where=v > 1), x.max(0, initial=6), x[:0].min(0, initial=2)
x.min(1, where=x > 9, initial=50), x.mean(1, where=v > 1), x.std(where=x > 2), xp.mean(i, dtype=int)
x.all(1, where=x > 0), x.any(where=x < 0), xp.clip(x, a_min=2, a_max=5), xp.arange(stop=3)
xp.add.reduce(x), xp.multiply.reduce(i, initial=2), xp.maximum.reduce(x, None), xp.logical_or.reduce(x, 1)
xp.bitwise_xor.reduce(x.astype(int), (0, 1)), xp.gcd.reduce(-i[:1]), xp.bitwise_and.reduce(i[:0]), xp.fmin.reduce(n, 1)
xp.subtract.reduce(x, 1, keepdims=True), xp.divide.reduce(v, initial=6), xp.hypot.reduce(x, 1, where=v > 1)
xp.add.accumulate(x), xp.minimum.accumulate(x, 1), xp.logaddexp.accumulate(x[0]), xp.subtract.accumulate(i)
xp.add.outer(i, x), xp.less.outer(v, i), xp.add.reduceat(x.ravel(), [0, 7, 2, 2, 11]), xp.add.reduceat(i, [0])
xp.maximum.reduceat(x, [1, 3], 1), xp.multiply.reduceat(x, [0, 2]), xp.add.reduceat(v, [])
xp.add.at(x, (i, i), v[:3]); xp.maximum.at(v, i, [7, 1, 5]); xp.subtract.at(i, [0, 0], 3); x, v, i
xp.multiply.at(x, i, v); xp.negative.at(v, i); xp.floor_divide.at(i, [0, 0], [1, 2]); x, v, i
xp.float32(1.5), xp.int8(3) + i, xp.float16(v), xp.uint8([1, 2]), xp.bool_(2), x.dtype.type(2), xp.float32("1")
isinstance(x, xp.ndarray), isinstance(x.sum(), xp.float32), isinstance(x.dtype, xp.dtype), x.dtype == "f4"
xp.issubdtype(x.dtype, xp.floating), xp.issubdtype(i.dtype, xp.inexact), xp.dtype("i4") == i.dtype
xp.shape(x), xp.ndim(3), xp.size(x, 1), xp.isscalar(x.sum()), xp.isscalar(v), xp.ndarray((2, 0), int)
x.strides, x.T[::2].strides, x.T.flags.f_contiguous, x[:, 1:].flags["C"], xp.isfortran(xp.asfortranarray(x))
xp.shares_memory(x[:, 0], x[:, 1]), xp.may_share_memory(x[:, 0], x[:, 1]), xp.shares_memory(x, x.T[1])
x.sort(); v.fill(2); x, v, x.item(5), x.item(1, 2), i.tobytes(), x.real, len({i[0], i[2]}), {2: 5}[i[0]]
xp.can_cast("i8", "i1", "same_kind"), xp.promote_types("u1", "i1") == "i2", xp.array2string(i), xp.add.nin
np.median(x), np.vstack([v, np.ones(4, "f4")]), np.add.reduce(x), np.where(x > 3, x, 0), np.clip(x, 1, 2)
isinstance(x.dtype, np.dtype), np.isdtype(x.dtype, "real floating"), x.dtype.char, xp.testing.assert_array_equal(v, v)
options = xp.printoptions(precision=2); options.__enter__(); text = str(x / 7); options.__exit__(None, None, None); text
xp.histogram((x / 7).astype("f2"), 7)[1].view("u2"), xp.digitize(v, [np.nan] * 2), xp.quantile(x, v / 4)
np.add(x, 1, out=x); np.copyto(v, 2); np.sort(x, axis=0), v, np.ones(2, like=x), np.einsum("ij->j", x)
"""

RAISES = """
xp.searchsorted(v, 1, sorter=i)
xp.searchsorted(v, 1, sorter=v)
xp.split(v, 3)
xp.array_split(v, 0)
xp.vsplit(v, 2)
xp.hstack([])
xp.vstack([v, i])
xp.vstack([v, v], dtype=int)
xp.rot90(v)
xp.concatenate([v[:3]], out=i)
xp.nan_to_num(v, nan=x)
xp.pad(v, 1, "edge", stat_length=1)
xp.pad(v[:0], 1, "mean")
xp.zeros(2, order="X")
xp.rot90(x, 1, (0, -2))
xp.insert(v, 5, 0)
xp.insert(v, -5, 0)
xp.delete(v, 4)
xp.delete(v, [1.0])
xp.delete(v, i > 0)
xp.resize(v, -1)
xp.diag(x[None])
xp.diagonal(x, 0, 1, 1)
xp.diagonal(x).__setitem__(0, 1)
xp.cross(v, v)
xp.einsum("i,i,i", v, v, i)
xp.quantile(x, 1.5)
xp.percentile(x, [np.nan])
xp.quantile(x, 0.5, method="best")
xp.median(x, 2)
xp.nanargmax(n, 1)
xp.average(x, weights=v)
xp.average(x, 0, v)
xp.cov(x, aweights=-v)
xp.cov(x[None])
xp.digitize(x, v)
xp.histogram2d(v, i)
xp.gradient(v[:1])
xp.gradient(v, i)
xp.gradient(x, 1, 2, 3)
xp.interp(x, v, i)
xp.interp(x, v, v, period=0)
xp.convolve(v, [])
xp.convolve(x, v)
xp.geomspace(0, 1)
xp.ldexp(v, v)
xp.gcd(v, v)
xp.packbits(v)
i.view("i8")
xp.where(x > 1, x)
xp.choose(i, [1, 2])
xp.select([i], [i])
xp.compress([1] * 5, v)
xp.unravel_index(12, (3, 4))
xp.ravel_multi_index((i, -1), (3, 4))
xp.put(v, 4, 0)
xp.copyto(i, v[:3])
xp.partition(v, 4)
xp.add(v, 1, out=xp.zeros(4, int))
xp.add(x, 1, out=v)
xp.sum(x, 0, out=x)
xp.sqrt(v, dtype=int)
xp.add(x)
x.max(where=x > 1)
xp.maximum.reduce(v[:0])
xp.exp.reduce(v)
xp.subtract.reduce(x, None)
xp.add.reduceat(v, [4])
xp.add.reduceat(v, [-1])
xp.add.at(v, [4], 1)
x.astype(int, casting="safe")
xp.uint8(256)
xp.asarray_chkfinite(n)
"""

METHODS = """linear lower higher nearest midpoint inverted_cdf averaged_inverted_cdf
    closest_observation interpolated_inverted_cdf hazen weibull median_unbiased normal_unbiased"""


def run(line: str, xp: Any) -> Any:
    with_nan = np.float32([[1, np.nan, 4, 2], [5, 0, 1, 3], [np.nan] * 4])
    names = sample_arrays(xp) | {"n": xp.asarray(with_nan), "methods": METHODS.split()}
    names["modes"] = ["full", "same", "valid"]
    *statements, expression = line.split("; ")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore" if xp is np else "error")
        for statement in statements:
            exec(statement, names)
        return eval(expression, names)


def assert_alike(actual: Any, expected: Any) -> None:
    if isinstance(expected, tuple | list):
        for one, expected_one in zip(actual, expected, strict=True):
            assert_alike(one, expected_one)
    elif isinstance(actual, weft.Array) or isinstance(expected, np.ndarray):
        assert_same(actual, expected, 2e-6 if np.asarray(expected).dtype.kind == "f" else 0)
    else:
        assert actual == expected


TABLES = [STACKING, MATRICES, STATISTICS, SAMPLING, NUMBERS, INDICES, HABITS]


@pytest.mark.parametrize("line", [line for table in TABLES for line in table.strip().splitlines()])
def test_result(line: str) -> None:
    assert_alike(run(line, weft), run(line, np))


@pytest.mark.parametrize("line", RAISES.strip().splitlines())
def test_exception(line: str) -> None:
    with pytest.raises(Exception) as from_numpy:  # noqa: B017
        run(line, np)
    public = next(kind for kind in from_numpy.type.__mro__ if "._" not in kind.__module__)
    with pytest.raises(public):
        run(line, weft)
    weft.sync()  # nothing is left over for a later call


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "float16", "float32", "int64"])
@pytest.mark.parametrize(("options", "routine"), [("thresholds=4096", "histogram"), ("", "select")])
def test_a_median_of_long_rows_selects(dtype: str, options: str, routine: str) -> None:
    values = (np.random.default_rng(0).normal(size=(2, 600)) * 40).round(1).astype(dtype)
    if values.dtype.kind == "f":
        values[1, :3] = -np.nan, -np.inf, -0.0
    with weft.Device(options):
        x = weft.asarray(values)
        steps = weft.explain(weft.median(x, 1))
        assert f"routine {routine}" in steps and "sort" not in steps
        assert_same(weft.median(x, 1), np.median(values, 1), 1e-3 if dtype == "float16" else 1e-6)
        ends = weft.nanquantile(x, [0, 1], 1, method="lower")
        assert_same(ends, np.stack([np.nanmin(values, 1), np.nanmax(values, 1)]))


@pytest.mark.parametrize("dtype", ["int8", "float32", "int64"])
def test_extremes_at_repeated_places(dtype: str) -> None:
    random = np.random.default_rng(0)
    places = random.integers(0, 40, 99)
    values = (random.integers(-2, 2, 99) * 2**32 + random.integers(0, 2**32, 99)).astype(dtype)
    if dtype == "float32":
        values[:3] = np.nan, np.inf, -np.inf
    for name in ("minimum", "maximum"):
        expected, actual = values[50:].copy(), weft.asarray(values[50:])
        with np.errstate(invalid="ignore"):
            getattr(np, name).at(expected, places, values)
        getattr(weft, name).at(actual, places, values)
        assert_same(actual, expected)


@pytest.mark.parametrize("lowest", [np.int32(-(2**31)), np.int64(-5), np.uint64(2**64 - 300)])
def test_unique_of_integers_that_lie_close(lowest: Any) -> None:
    values = lowest + np.random.default_rng(0).integers(0, 300, (20, 9), lowest.dtype)
    with weft.Device("thresholds=4096"):
        assert_same(weft.unique(values, True, True, True), np.unique(values, True, True, True))


def test_indices_that_are_known_to_fit_take_no_wait() -> None:
    x, keys = weft.zeros(5, weft.int32), weft.asarray(np.int16([[9, -3], [6, 7]]))
    with pytest.raises(IndexError):
        x[keys % 10] = 1
    places = weft.asarray(np.int16([[0, 1], [1, 1]]))
    weft.add.at(x, places, 1)
    weft.reset_stats()
    weft.add.at(x, places, 1)
    x[keys % 3] += 10
    x[weft.arange(5)[3:]] = weft.asarray([3, 4])
    x[weft.argsort(keys[0])] += weft.asarray([100, 200])
    assert weft.stats()["bytes_downloaded"] == 0
    assert x.tolist() == [212, 116, 0, 3, 4]
    for past_the_end in (places, weft.arange(3), weft.argsort(x)):
        with pytest.raises(IndexError):
            x[:1][past_the_end] = 0


def test_ranges_of_every_length_fold() -> None:
    random = np.random.default_rng(0)
    values, starts = random.integers(0, 2**40, 77), random.integers(0, 77, 200)
    folded = weft.bitwise_xor.reduceat(weft.asarray(values), starts)
    assert_same(folded, np.bitwise_xor.reduceat(values, starts))


def test_einsum_contracts_the_cheap_pair_first() -> None:
    with weft.Device("heap_cap=64M"):
        tall = weft.ones((100_000, 2), weft.float32)
        result = weft.einsum("ij,kj,k->i", tall, tall, tall[:, 0])
        assert float(result.min()) == 200_000
        wide = weft.ones((500, 600), weft.float32)  # the two matrices would leave the least
        assert "(500, 500)" not in weft.explain(weft.einsum("ij,kj,k->i", wide, wide, wide[:, 0]))


def test_numpys_functions_copy_nothing_to_the_host_unasked() -> None:
    with weft.Device():
        x = weft.arange(12.0, dtype="f4").reshape(3, 4)
        weft.eval(
            np.percentile(x, 30), np.gradient(x), np.maximum.accumulate(x), weft.array([x, x])
        )
        for lacking in (np.linalg.eig, np.spacing):
            with pytest.raises(TypeError, match="numpy.asarray"):
                lacking(x)
        assert weft.stats()["bytes_downloaded"] == 0
        on_host = np.ones((3, 4))
        on_host += x
        assert on_host[2, 3] == 12


def test_new_arrays_follow_the_device_of_the_inputs() -> None:
    with weft.Device() as other:
        v = weft.asarray(np.float32([3, 1, 2]))
    results = weft.median(v), weft.diag(v), weft.convolve(v, [1, 2]), weft.insert(v, 1, 0)
    weft.eval(results)
    assert {result.device for result in results} == {other}


def test_an_error_names_the_function_that_was_called() -> None:
    with pytest.raises(ValueError, match="^vdot: shapes"):
        weft.vdot(weft.ones(2), weft.ones(3))


def test_every_ufunc_says_what_it_computes_and_pickles() -> None:
    for function in (value for value in vars(weft).values() if isinstance(value, weft.ufunc)):
        assert function.__doc__ != weft.ufunc.__doc__
        assert pickle.loads(pickle.dumps(function)) is copy.deepcopy(function) is function
