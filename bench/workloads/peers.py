"""Runs the peers, each in processes of its own: they compile side by side, then time in turn."""

import math
import multiprocessing
import os
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

from .applications import APPLICATIONS
from .programs import ROWS, Array, Library, Results, Size, numpy_like
from .timing import seconds_per_call

SAMPLES = 4099
# Name, the module it needs, and how many processes share its compiling.
GPU_PEERS = [
    ("eager", "torch", 1), ("compile", "torch", 7), ("jax", "jax", 3), ("cupy", "cupy", 3),
]  # fmt: skip
CPU_PEERS = [("numpy", "numpy", 1), ("compile", "torch", 1), ("jax", "jax", 1)]


@dataclass(frozen=True)
class Peer:
    library: Library
    upload: Callable[[Array], Array]
    download: Callable[[Array], Array]
    wait: Callable[[Results], object]
    compile: Callable[[Callable[..., Results]], Callable[..., Results]] = lambda program: program
    # Gives cached memory back: the processes share one card.
    release: Callable[[], object] = lambda: None


@dataclass(frozen=True)
class Measurement:
    seconds: float
    samples: list[Array]


def sample(result: Array) -> Array:
    flat = result.reshape(-1)
    return flat[:: flat.shape[0] // SAMPLES + 1]


def open_peer(name: str, on_cpu: bool = False) -> Peer:
    if name == "numpy":
        erf = import_module("scipy.special").erf if find_spec("scipy") else np.vectorize(math.erf)
        return Peer(numpy_like(np, erf), np.array, np.asarray, lambda _: None)
    if name == "jax":
        if on_cpu:
            os.environ["JAX_PLATFORMS"] = "cpu"
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        jax, jnp = import_module("jax"), import_module("jax.numpy")
        jax.config.update("jax_default_matmul_precision", "highest")
        library = replace(
            numpy_like(jnp, jax.lax.erf),
            dense=lambda x: x,
            smallest=lambda x, k: -jax.lax.top_k(-x, k)[0],
            scatter_add=lambda x, indices, values: x.at[indices].add(values),
        )
        return Peer(library, jnp.asarray, jax.device_get, jax.block_until_ready, jax.jit)
    if name == "cupy":
        cupy = import_module("cupy")
        erf = import_module("cupyx.scipy.special").erf
        library = numpy_like(cupy, erf)
        return Peer(
            library,
            cupy.asarray,
            cupy.asnumpy,
            lambda _: cupy.cuda.Device().synchronize(),
            release=cupy.get_default_memory_pool().free_all_blocks,
        )
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    warnings.filterwarnings("ignore", "TensorFloat32")
    torch = import_module("torch")
    return Peer(
        Library(
            torch,
            torch.erf,
            lambda x: x.sort().values,
            lambda x: x.contiguous(),
            lambda x, dtype: x.to(dtype),
            lambda x, width: torch.nn.functional.pad(x, (0, 0, width, width, width, width)),
            lambda x, k: x.topk(k, largest=False).values,
            lambda x, indices, values: x.index_add(0, indices, values),
        ),
        lambda x: torch.from_numpy(x).to("cpu" if on_cpu else "cuda", copy=True),
        lambda x: x.cpu().numpy(),
        lambda _: on_cpu or torch.cuda.synchronize(),
        partial(torch.compile, dynamic=False) if name == "compile" else lambda program: program,
        torch.cuda.empty_cache,
    )


def _bind(peer: Peer, program: Callable[..., Results]) -> Callable[..., Results]:
    library = peer.library
    return peer.compile(lambda *inputs: program(library, *inputs))


def _time_calls(peer: Peer, call: Callable[[], Results], calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls - 1):
        call()
    peer.wait(call())
    return time.perf_counter() - start


def _serve(peer_name: str, row_names: list[str], size: Size, pipe: Any) -> None:
    peer = open_peer(peer_name, size == "cpu")
    calls, samples = {}, {}
    for row in (row for row in ROWS + APPLICATIONS if row.name in row_names):
        calls[row.name] = partial(_bind(peer, row.program), *map(peer.upload, row.inputs(size)))
        samples[row.name] = [peer.download(sample(result)) for result in calls[row.name]()]
        peer.release()
    pipe.send("ready")
    pipe.recv()
    measurements = {}
    for name, call in calls.items():
        seconds = seconds_per_call(partial(_time_calls, peer, call))
        measurements[name] = Measurement(seconds, samples[name])
        peer.release()
    pipe.send(measurements)


class Peers:
    """The installed peers, which start preparing at once."""

    def __init__(self, row_names: list[str], size: Size) -> None:
        context = multiprocessing.get_context("spawn")
        self._workers = []
        for name, module, shares in CPU_PEERS if size == "cpu" else GPU_PEERS:
            for share in range(min(shares, len(row_names)) if find_spec(module) else 0):
                ours, theirs = context.Pipe()
                arguments = (name, row_names[share::shares], size, theirs)
                process = context.Process(target=_serve, args=arguments, daemon=True)
                process.start()
                theirs.close()  # so that a worker that dies ends the wait for it
                self._workers.append((name, process, ours))

    def measure(self) -> dict[str, dict[str, Measurement]]:
        """Leaves the device free."""
        for _, _, pipe in self._workers:
            pipe.recv()
        results: dict[str, dict[str, Measurement]] = {}
        for name, _, pipe in self._workers:
            pipe.send("go")
            results.setdefault(name, {}).update(pipe.recv())
        for _, process, _ in self._workers:
            process.kill()
            process.join()
        return results


def plain_bandwidth() -> float | None:
    """Bytes a second of a hand-written CUDA kernel that adds two arrays of 256 MiB."""
    if not find_spec("cupy"):
        return None
    peer = open_peer("cupy")
    cupy, count = peer.library.xp, 1 << 26
    kernel = cupy.RawKernel(
        """extern "C" __global__ void add(const float4 *a, const float4 *b, float4 *c) {
            unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
            float4 x = a[i], y = b[i];
            c[i] = make_float4(x.x + y.x, x.y + y.y, x.z + y.z, x.w + y.w);
        }""",
        "add",
    )
    arrays = tuple(peer.upload(x) for x in [*ROWS[0].inputs("full"), ROWS[0].inputs("full")[0]])
    launch = partial(kernel, (count // 1024,), (256,), arrays)
    return 12 * count / seconds_per_call(partial(_time_calls, peer, launch))
