"""Checks results against the same program in float64, on the GPU where CuPy is installed."""

import math
from importlib.util import find_spec

import numpy as np

from .peers import Peer, open_peer, sample
from .programs import Array, Row, Size

# The largest error allowed, relative to the largest element. For indices it is the share that may
# differ, since float32 can turn a near tie.
TOLERANCE = 2e-5


def _open_reference() -> Peer:
    if find_spec("cupy"):
        return open_peer("cupy")
    return open_peer("numpy")


class Reference:
    def __init__(self, row: Row, size: Size) -> None:
        self._peer = peer = _open_reference()
        inputs = [peer.upload(x) for x in row.inputs(size)]
        inputs = [x.astype(np.float64) if x.dtype.kind == "f" else x for x in inputs]
        self._expected = row.program(peer.library, *inputs)
        peer.release()

    def error(self, results: list[Array], sampled: bool = False) -> float:
        errors = []
        for result, whole in zip(results, self._expected, strict=True):
            actual, expected = self._peer.upload(result), sample(whole) if sampled else whole
            if actual.shape != expected.shape:
                return math.inf
            if expected.dtype.kind != "f":
                errors.append(float((actual != expected).mean()))
            else:
                errors.append(float(abs(actual - expected).max() / abs(expected).max()))
        return math.inf if any(map(math.isnan, errors)) else max(errors)
