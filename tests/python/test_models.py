"""The bindings of the model operations and of users' kernels. Their own tests are in C."""

from pathlib import Path

import numpy as np
import pytest

import weft
from checks import assert_same

Q, K, V = np.random.default_rng(0).normal(size=(3, 2, 5, 8)).astype(np.float32)

SCALE = """
kernel void scale(const T x[], T factor, T out[], T negated[]) {
    chunk mine = chunk_of(out, GRID, THREAD, map_continuous(1));
    chunk other = chunk_of(negated, GRID, THREAD, map_continuous(1));
    if (has(mine, 0)) mine[0] = x[index_of(mine, 0)] * factor + OFFSET;
    if (has(other, 0)) other[0] = -x[index_of(other, 0)];
}
"""


def softmax(x: np.ndarray, axis: int = -1) -> np.ndarray:
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def test_layers() -> None:
    centred = Q - Q.mean(-1, keepdims=True)
    normal = centred / np.sqrt(Q.var(-1, keepdims=True) + 1e-5)
    assert_same(weft.softmax(Q, axis=1), softmax(Q, 1), 1e-5)
    assert_same(weft.log_softmax(Q), np.log(softmax(Q)), 1e-5)
    assert_same(weft.layer_norm(Q, K[0, 0], 1), normal * K[0, 0] + 1, 1e-5)
    assert_same(weft.rms_norm(Q, epsilon=1), Q / np.sqrt((Q * Q).mean(-1, keepdims=True) + 1), 1e-5)
    assert_same(weft.gated_silu(Q, K), Q / (1 + np.exp(-Q)) * K, 1e-5)
    turned = weft.rotary(np.float32([[1, 1, 0, 0]]), 2, base=4, pairs="half_split")
    assert_same(turned, np.float32([[np.cos(2), np.cos(1), np.sin(2), np.sin(1)]]), 1e-5)


def test_attention_with_and_without_a_cache() -> None:
    expected = softmax(np.where(np.tri(5, dtype=bool), Q @ K.mT * 0.5, -np.inf)) @ V
    assert_same(weft.attention(Q, K, V, causal=True, scale=0.5), expected, 1e-5)
    assert_same(weft.attention(Q, K, V, mask=np.tri(5, dtype=bool), scale=0.5), expected, 1e-5)
    layers = weft.zeros((3, 2, 2, 6, 8), weft.float32)
    for cache in (layers[0].copy(), layers[1]):
        assert_same(
            weft.cached_attention(Q, K, V, cache, 0, causal=True, scale=0.5), expected, 1e-5
        )
        with pytest.raises((ValueError, IndexError)):
            weft.cached_attention(Q, K, V, cache, 5)
        assert_same(cache[:, :, :5], np.stack([K, V]))
    assert_same(layers[1, 0, :, :5], K)


def test_kernel(tmp_path: Path) -> None:
    (tmp_path / "scale.wk").write_text(SCALE)
    kernel = weft.Kernel(tmp_path / "scale.wk", {"T": weft.int32, "OFFSET": 1}, block=2)
    assert kernel.name == "scale" and kernel.parameters[1] == ("factor", weft.int32, "scalar")
    x = weft.arange(5, dtype=weft.int32)
    zeros = weft.zeros_like(x)
    assert [y.tolist() for y in kernel(x[::-1], 2, zeros, x)] == [
        [9, 7, 5, 3, 1],
        [-4, -3, -2, -1, 0],
    ]
    assert kernel(x, 2, zeros, zeros, blocks=1)[0].tolist() == [1, 3, 0, 0, 0]
    assert kernel(x, 2, zeros, zeros, threads=3, block=1)[0].tolist() == [1, 3, 5, 0, 0]
    with pytest.raises(TypeError):
        kernel(x)
    with pytest.raises(TypeError):
        kernel(x * 0.5, 2, zeros, zeros)
    with pytest.raises(weft.CompileError, match="OFFSET"):
        weft.Kernel(SCALE, {"T": "float"})


def test_function() -> None:
    either = weft.Function("int either(int a, int b) { return a | b; }", "either")
    x = weft.asarray([[1, 2], [4, 8]], weft.int32)
    assert either(x, 16).tolist() == [[17, 18], [20, 24]]
    assert either.reduce(x, 0, axis=0).tolist() == [5, 10]
    assert either.scan(x).tolist() == [[1, 3], [4, 12]]


@pytest.mark.parametrize("queries", [5, 100])
def test_what_a_hidden_key_holds_reaches_no_result(queries: int) -> None:
    q, k, v = np.random.default_rng(1).normal(size=(3, queries, 6)).astype(np.float32)
    seen = np.tri(queries, dtype=bool)
    expected = softmax(np.where(seen, q @ k.T / np.float32(6**0.5), -np.inf)) @ v
    v[-2, 0], v[-1], k[-1] = np.inf, np.nan, np.nan
    expected[-2, 0], expected[-1] = np.inf, np.nan
    for options in (
        {"causal": True},
        {"mask": seen},
        {"mask": np.float32(np.where(seen, 0, -np.inf))},
    ):
        assert_same(weft.attention(q, k, v, **options), expected, 1e-5)


def test_attention_computes_its_operands_and_merges_its_heads() -> None:
    narrow = [weft.asarray(x.astype(np.float16)) for x in (Q, K, V)]
    q, k, v = (np.asarray(x).astype(np.float32) for x in narrow)
    weft.reset_stats()
    merged = weft.attention(*(x.astype(weft.float32) for x in narrow), scale=1).swapaxes(0, 1) * 2
    assert_same(merged, (softmax(q @ k.mT) @ v).swapaxes(0, 1) * 2, 1e-5)
    assert weft.stats()["launches"] == 1


def test_a_narrow_einsum_rounds_once() -> None:
    rows, scales = np.full((1, 300), 400, np.float16), np.float16([2**-7])
    assert_same(weft.einsum("ij,i->i", rows, scales), np.float16([937.5]))
