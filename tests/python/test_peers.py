"""Arrays to and from PyTorch, JAX and CuPy on a GPU. Each is skipped where it is missing."""

import gc
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pytest

import weft
from checks import assert_same

pytestmark = pytest.mark.skipif("cuda:0" not in weft.adapters(), reason="needs an NVIDIA GPU")
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

MATRIX = np.arange(77, dtype=np.float32).reshape(7, 11)


@dataclass
class Peer:
    name: str
    upload: Callable[[np.ndarray], Any]
    download: Callable[[Any], np.ndarray]
    from_dlpack: Callable[..., Any]
    address: Callable[[Any], int]


@pytest.fixture(params=["torch", "jax.numpy", "cupy"])
def peer(request: pytest.FixtureRequest) -> Peer:
    xp = pytest.importorskip(request.param)
    if request.param == "torch":
        return Peer(
            "torch",
            lambda x: xp.asarray(x, device="cuda"),
            lambda x: x.cpu().numpy(),
            xp.from_dlpack,
            lambda x: x.data_ptr(),
        )
    if request.param == "cupy":
        return Peer("cupy", xp.asarray, xp.asnumpy, xp.from_dlpack, lambda x: x.data.ptr)
    return Peer("jax", xp.asarray, np.asarray, xp.from_dlpack, lambda x: x.unsafe_buffer_pointer())


@pytest.fixture
def on_cuda() -> None:
    if weft.current_device().cuda_ordinal is None:
        pytest.skip("only CUDA memory is shared")


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int16", "int32", "float16", "float32"])
def test_round_trip(peer: Peer, dtype: str) -> None:
    values = MATRIX.astype(dtype)
    x = weft.from_dlpack(peer.upload(values))
    assert x.device == weft.current_device()
    assert_same([x, weft.asarray(peer.upload(values)[1:, 1::2].T)], [values, values[1:, 1::2].T])
    if peer.name != "cupy" or x.device.cuda_ordinal is not None:  # CuPy takes no host memory
        assert_same(x.T, peer.download(peer.from_dlpack(x.T)))
        assert peer.from_dlpack(x[:0]).shape == (0, 11)


def test_later_writes_by_the_peer_do_not_show(peer: Peer, on_cuda: None) -> None:
    if peer.name == "jax":
        pytest.skip("JAX cannot write")
    theirs = peer.upload(np.ones(1 << 24, np.float32))
    x = weft.from_dlpack(theirs)
    theirs += 1
    total = (x * 2).sum()
    exported = peer.from_dlpack(x)
    exported += 1
    assert (float(total), float(x.max()), float(exported.min())) == (1 << 25, 1, 2)


def test_memory_crosses_without_a_copy(peer: Peer, on_cuda: None) -> None:
    theirs = peer.upload(MATRIX)
    x = weft.from_dlpack(theirs, copy=False)
    assert peer.address(peer.from_dlpack(weft.share(x))) == peer.address(theirs)
    del theirs
    gc.collect()
    filler = [peer.upload(MATRIX * 0) for _ in range(8)]
    assert_same(x + 1, MATRIX + 1)
    with pytest.raises(ValueError, match="shared"):
        x[0] += 1
    del filler

    ours = weft.asarray(MATRIX) * 2
    first, second = peer.from_dlpack(weft.share(ours)), peer.from_dlpack(weft.share(ours))
    assert peer.address(first) == peer.address(second)
    assert_same(ours, peer.download(first))
    with pytest.raises(ValueError, match="shared"):
        ours += 1
    del first, second
    gc.collect()
    if peer.name != "jax":  # which lets go when it pleases
        ours += 1


def test_shared_memory_of_any_alignment(on_cuda: None) -> None:
    cupy = pytest.importorskip("cupy")
    for dtype in ("uint8", "float16", "float32"):
        values = (np.arange(5001) % 7).astype(dtype)
        theirs = cupy.asarray(values)
        for part in (np.s_[1:], np.s_[3:4099], np.s_[::-1], np.s_[4000:2:-3]):
            x, expected = weft.from_dlpack(theirs[part], copy=False), values[part]
            assert_same(
                [x, x + 1, x.max(), weft.sort(x)],
                [expected, expected + 1, expected.max(), np.sort(expected)],
            )
            assert_same(weft.cumsum(x, dtype=weft.int32), np.cumsum(expected, dtype=np.int32))
            assert_same(x, cupy.asnumpy(cupy.from_dlpack(x, copy=False)))


def test_a_shared_array_follows_its_source_and_a_copy_does_not(on_cuda: None) -> None:
    torch = pytest.importorskip("torch")
    theirs = torch.ones(1000, device="cuda", dtype=torch.bfloat16)
    shared = weft.asarray(theirs, copy=False)
    kept = shared.copy()
    theirs += 1
    torch.cuda.synchronize()
    assert (shared.tolist(), kept.tolist()) == ([2] * 1000, [1] * 1000)
    assert torch.from_dlpack(shared, copy=False).data_ptr() == theirs.data_ptr()


def test_streams_are_ordered(on_cuda: None) -> None:
    torch = pytest.importorskip("torch")
    with torch.cuda.stream(torch.cuda.Stream()):
        for copy in (None, False) * 2:
            theirs = torch.zeros(1 << 26, device="cuda")
            for _ in range(50):
                theirs += 1
            x = weft.from_dlpack(theirs, copy=copy)
            for _ in range(50):
                x = x + 1
                weft.eval(x)
            assert torch.from_dlpack(x, copy=copy).min().item() == 100
