"""Each function gets its arguments to the C library, and its errors back, as NumPy's does."""

import itertools
import sys

import numpy as np
import pytest

import weft
from checks import assert_same, sample_arrays

SAME_AS_NUMPY = """
xp.zeros((2, 3)), xp.ones(2, xp.int8), xp.full((2,), 7), xp.full(2, 2**70, dtype=xp.float32)
xp.zeros_like(i), xp.ones_like(i, dtype=bool), xp.full_like(v, 2.5), xp.zeros(np.int64(2), "f4")
xp.arange(5), xp.arange(1, 2, 0.25), xp.arange(np.int64(5), 0, -2, dtype=xp.int32)
xp.linspace(0, 1, 5), xp.linspace(0, 1, 4, endpoint=False, dtype=xp.float32)
xp.eye(2, 3, k=1), xp.eye(2, dtype=xp.int32), xp.tril(x), xp.triu(x, k=1)
xp.eye(2, k=2**63), x[xp.zeros((3, 0), dtype=bool)], x[xp.zeros(0, dtype=bool)]
xp.meshgrid(i, v), xp.meshgrid(i, v, indexing="ij"), xp.broadcast_arrays(x, v)
x.reshape(2, -1), x.reshape((12,)), xp.reshape(x.T, 12), x.ravel(), x.flatten()
x.T, x.mT, x.transpose(1, 0), x.transpose(), xp.swapaxes(x, 0, 1), xp.moveaxis(x, 0, -1)
xp.expand_dims(v, 1), xp.squeeze(x[None], axis=0), xp.flip(x), xp.flip(x, axis=1)
xp.unstack(x, axis=1), xp.concat([x, x], axis=None), xp.concat((x, v[None])), xp.stack(x)
xp.tile(v, (2, 2)), xp.repeat(x, 2), xp.repeat(x, i, axis=0), xp.roll(x, (1, -1), axis=(0, 1))
xp.pad(x, ((1, 0), (0, 2)), constant_values=5), xp.pad(v, 2, "reflect")
xp.pad(x, 1, constant_values=(7, 8)), xp.pad(x, (2, 1), constant_values=((1, 2), (3, 4)))
xp.pad(x, [[1], [2]], constant_values=[[5], [6]]), xp.pad(x[:0], 1, constant_values=[7, 8])
xp.pad(i[None], ((1, 1), (0, 0)), constant_values=(7, 8))
xp.pad(v, np.int8(1), constant_values=[2]), xp.mean(i[:2], dtype=xp.float32)
xp.pad(i.astype("u8"), 1, constant_values=np.uint64([1, 2**63 + 1])), xp.pad(x[0, 0], 1)
xp.tril(v), xp.triu(i, k=1), windows(v, 2), windows(x, (2, 3)), windows(x.T, 2, axis=-1)
windows(x, (2, 2), axis=(1, 1)), windows(v, 0), windows(x[::-1], 3, 0), windows(v * 2, 4).sum(1)
xp.take(x, i), xp.take(x, i, axis=1), xp.take_along_axis(x, i[:, None], axis=1)
xp.clip(x, 2, 7), xp.clip(x, max=v), xp.clip(x), xp.where(x > 3, x, 0), xp.real(v), xp.imag(v)
x.sum(), x.sum(0), xp.sum(i, dtype=xp.float32), xp.prod(x, axis=(1,), keepdims=True)
x.max(1), x.argmin(), xp.any(x > 10, axis=0), x.all(), xp.count_nonzero(x, axis=1)
xp.diff(x, n=2), xp.diff(x, axis=0, prepend=np.float32(1), append=v[None])
xp.searchsorted(v, x, side="right", sorter=xp.argsort(v)), xp.searchsorted(xp.sort(v), 2)
x @ v, xp.matmul(x, x.T), xp.dot(x, 2), xp.vecdot(x, v), xp.einsum("ij,j->i", x, v)
xp.tensordot(x, x), xp.tensordot(x, x, axes=([0], [0])), xp.einsum("ij->j", x)
x.cumsum(), xp.cumprod(x, 1), xp.cumulative_sum(i, include_initial=True), xp.sort(x, axis=None)
xp.nonzero(x > 5), xp.flatnonzero(x > 5), xp.unique_all(v), xp.unique_counts(v)
xp.unique_inverse(v), xp.isin(x, v, invert=True), xp.bincount(i, minlength=5)
xp.histogram(x, [0, 2, 12]), xp.histogram(x, 3, (0, 12))[0]
x + 1, 1 - x, x * v, x // 2, x % 5, -x, +x, abs(x), divmod(x, 4), x * 10**30
i & 1, i | 4, 3 ^ i, i << 2, 64 >> i, ~i, i**2, 2**i, i * 0.5, i + True
x < v, x <= 2, x == v, x != v, 3 > x, x >= [1, 2, 3, 4], i < 2**40
x * np.float64(2), np.float32(2) * x, np.ones(4, np.float32) + x, np.square(x), i + np.int8(1)
x[1], x[1, 2], x[-1, ::-2], x[..., None, 1:], x[np.int64(1)], x[()], x[1, 2, ...]
x[10**30 : -(10**30) : -1], x[: -(10**30)], x[-(10**30) :], x[5:]
x[i], x[[0, 1], [1, 2]], x[:, np.array([True, False, True, False])], x[x > 4], x[[]], x[True]
np.sum(x), np.prod(v, 0), np.max(x, 1, keepdims=True), np.amin(x), np.argmax(x, axis=0, out=None)
np.mean(x), np.mean(i[:2], None, 'f4'), np.any(x), np.all(a=x, axis=1), np.transpose(x)
x == range(4), x[range(2)], xp.take(x, []), xp.expand_dims(x, (-1, 1))
xp.diff(x, n=0, prepend=1), xp.ascontiguousarray(x[0, 0])
x[i.argmax()], x[i[1], 1:], x[np.array(1)], x[(0, 1), :]
"""

CLOSE_TO_NUMPY = """
x.mean(0), x.var(), xp.std(x, axis=1, correction=1, keepdims=True), xp.var(x, ddof=1), x / 3
np.std(x, 0, None, None, 1), np.var(i, dtype=np.float32), np.var(x, correction=1)
"""

RAISES_AS_NUMPY = """
x + i
x.reshape(5)
xp.reshape(x.T, 12, copy=False)
xp.zeros(-1)
xp.zeros(1.5)
xp.zeros((1,) * 100)
xp.zeros(2, dtype="nonsense")
x.sum(axis=2)
x.sum(axis=1.0)
x.sum(axes=0)
xp.sum()
xp.exp(x, x, x)
xp.concat([])
xp.pad(x, 1, constant_values=(1, 2, 3, 4, 5, 6))
xp.pad(x, -1)
xp.pad(x, 1.5)
windows(v, 5)
windows(v, -1)
windows(x, 2)
windows(v, 2).__setitem__(0, 1)
xp.unstack(x, axis=2)
xp.cumulative_sum(x)
x[:0].max()
x[3]
x[0, 0, 0]
x[[0, 3]]
x[:, np.int32([-5])]
xp.take(x, 12)
x[1.0]
x["a"]
x[v]
x[2**70]
x[::0]
x[..., ...]
x[x[0] > 1]
x @ x
~x
x + "a"
x < None
i + 2**40
i + 2**70
xp.asarray([300], dtype=xp.uint8)
xp.asarray([[1], [2, 3]])
xp.asarray([1], copy=False)
xp.asarray(x, dtype=xp.int32, copy=False)
bool(x)
float(x)
int(xp.asarray(np.nan))
range(xp.asarray(1.0))
len(x.sum())
iter(x.sum())
hash(x)
xp.meshgrid(v, indexing="ji")
xp.load("/no/such/file.npy")
"""


@pytest.mark.parametrize("expression", SAME_AS_NUMPY.strip().splitlines())
def test_result(expression: str) -> None:
    assert_same(eval(expression, sample_arrays(weft)), eval(expression, sample_arrays(np)))


@pytest.mark.parametrize("expression", CLOSE_TO_NUMPY.strip().splitlines())
def test_rounded_result(expression: str) -> None:
    assert_same(eval(expression, sample_arrays(weft)), eval(expression, sample_arrays(np)), 1e-6)


@pytest.mark.parametrize("expression", RAISES_AS_NUMPY.strip().splitlines())
def test_exception(expression: str) -> None:
    with pytest.raises(Exception) as from_numpy:  # noqa: B017
        eval(expression, sample_arrays(np))
    public = next(kind for kind in from_numpy.type.__mro__ if "._" not in kind.__module__)
    with pytest.raises(public):
        eval(expression, sample_arrays(weft))
    weft.sync()  # nothing is left over for a later call


def test_an_index_on_the_device_fails_when_the_result_is_needed() -> None:
    picked = weft.arange(3.0)[weft.arange(1, 4)]
    with pytest.raises(IndexError, match="index 3 is out of range for an axis of size 3"):
        np.asarray(picked)
    weft.sync()


def test_host_indices_fail_with_numpys_message() -> None:
    with pytest.raises(IndexError, match="index -5 is out of bounds for axis 1 with size 4"):
        weft.zeros((3, 4))[:, [0, -5]]


def test_numpys_reductions_take_all_their_options() -> None:
    x, out = weft.asarray(np.int32([1, 2, 4])), np.zeros((), np.int32)
    assert np.max(x, initial=9) == 9 and np.sum(x, where=x > 1) == 6 and np.mean(x, dtype=int) == 2
    assert np.sum(x, out=out) is out and out == 7
    assert np.median(x) == 2 and np.ptp(x) == 3 and np.result_type(x, 1) == np.int32


def test_a_number_of_another_kind_is_not_called_unequal() -> None:
    with pytest.raises(TypeError, match="complex"):
        _ = weft.zeros(2) == 0j


def test_the_binding_counts_references_to_singletons() -> None:
    x, other = weft.zeros(2), object()
    before = sys.getrefcount(NotImplemented)
    assert not any(x == other for _ in range(100))
    assert sys.getrefcount(NotImplemented) == before


def test_eval_takes_nests_of_arrays_and_moves_nothing() -> None:
    with weft.Device():
        w1, w2, w3 = (weft.arange(1000) * factor for factor in (2, 3, 4))
        weft.eval(w1.sum(), [w1, (w2, None)], {"layer": {"w": w3}})
        stats = weft.stats()
        assert stats["bytes_in_use"] >= 3 * w1.nbytes
        assert stats["bytes_downloaded"] == stats["bytes_uploaded"] == 0


def test_functions_that_numpy_lacks() -> None:
    v = weft.asarray([3.0, 1.0, 2.0, 1.0], weft.float32)
    assert [part.tolist() for part in weft.topk(v, 2)] == [[3, 2], [0, 2]]
    assert weft.topk(v, 2, largest=False).indices.tolist() == [1, 3]
    assert weft.argsort(v, descending=True).tolist() == [0, 2, 1, 3]
    assert weft.cumulative_min(v).tolist() == [3, 1, 1, 1]
    assert weft.cumulative_max(v[1:]).tolist() == [1, 2, 2]
    assert weft.scatter_add(v, [0, 0, 3], [1, 2, 4]).tolist() == [6, 1, 2, 5]
    assert weft.leaky_relu(-v, 0.5).tolist() == [-1.5, -0.5, -1, -0.5]


def test_dtype_questions() -> None:
    assert weft.result_type(weft.int8, weft.zeros(1, weft.uint8), 1000) == weft.int16
    assert weft.result_type(weft.int8, 1, 0.5) == weft.zeros(1).dtype
    assert weft.result_type("int8", np.zeros(2, "uint8"), "float16") == weft.float16
    assert weft.result_type(weft.bfloat16, weft.float16) == weft.float32
    assert weft.can_cast(weft.int16, weft.float32) and not weft.can_cast("int32", np.float32)
    assert weft.isdtype(weft.uint8, ("real floating", "integral"))
    assert weft.float32 == np.float32 and np.dtype(weft.int8) == np.int8 and weft.bool != 1
    assert weft.iinfo(weft.zeros(1, weft.int8)).min == -128
    for name in ("float16", "float32", "float64"):
        ours, theirs = weft.finfo(name), np.finfo(name)
        for limit in "eps max smallest_normal smallest_subnormal nmant minexp precision".split():
            assert getattr(ours, limit) == getattr(theirs, limit)
    names = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32".split()
    for a, b in itertools.product(names, repeat=2):
        if weft.current_device().limits["float64"]:
            assert weft.promote_types(a, b) == np.promote_types(a, b)
        assert weft.can_cast(a, b, "same_kind") == np.can_cast(a, b, "same_kind")


def test_random_numbers_follow_their_keys() -> None:
    keys = weft.random.keys(7)
    first, second = (np.asarray(weft.random.uniform(next(keys), 1000)) for _ in range(2))
    assert_same(weft.random.uniform(weft.random.key(7), (1000,), weft.float32), first)
    assert (first != second).mean() > 0.99 and 0.45 < first.mean() < 0.55
    assert 0.9 < float(weft.random.normal(next(keys), 1000).std()) < 1.1
    assert set(weft.random.integers(next(keys), -1, 2, 100).tolist()) == {-1, 0, 1}
    with pytest.raises(ValueError):
        weft.random.key(-1)
