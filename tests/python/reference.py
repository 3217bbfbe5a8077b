"""Weft's functions written in NumPy, for those that NumPy lacks or leaves undefined."""

import math
from collections.abc import Callable
from typing import Any

import ml_dtypes
import numpy as np
import scipy.special

bfloat16 = np.dtype(ml_dtypes.bfloat16)


def __getattr__(name: str) -> Any:
    return getattr(np, name)


def is_float(dtype: np.dtype) -> bool:
    return dtype.kind == "f" or dtype == bfloat16


def astype(x: Any, dtype: Any) -> Any:
    dtype = np.dtype(dtype)
    if not is_float(x.dtype) or dtype.kind not in "iu":
        return x.astype(dtype)
    limits, wide = np.iinfo(dtype), np.nan_to_num(np.asarray(x, np.float64))
    too_high, too_low = wide >= float(limits.max), wide <= float(limits.min)
    inside = np.where(too_high | too_low, 0, wide).astype(dtype)
    return np.where(too_high, limits.max, np.where(too_low, limits.min, inside)).astype(dtype)


def _through_float64(function: Callable[..., Any]) -> Callable[..., Any]:
    def rounded_once(*operands: Any) -> Any:
        dtype = np.hypot(operands[0], operands[-1]).dtype
        wide = (np.asarray(x, dtype).astype(np.float64) for x in operands)
        return np.asarray(function(*wide)).astype(dtype)[()]

    return rounded_once


def _sigmoid(x: Any) -> Any:
    return 1 / (1 + np.exp(-x))


def _gated(gate: Callable[[Any], Any]) -> Callable[..., Any]:
    return _through_float64(lambda x: x * gate(x))


erf = _through_float64(np.vectorize(math.erf, otypes=[float]))
erfc = _through_float64(np.vectorize(math.erfc, otypes=[float]))
lgamma = _through_float64(scipy.special.gammaln)
rsqrt = _through_float64(lambda x: 1 / np.sqrt(x))
sigmoid = _through_float64(_sigmoid)
elu = _through_float64(lambda x: np.where(x > 0, x, np.expm1(x)))
leaky_relu = _through_float64(lambda x, slope: np.where(x > 0, x, x * slope))
hard_sigmoid = _through_float64(lambda x: np.clip((x + 3) / 6, 0, 1))
hard_swish = _gated(lambda x: np.clip((x + 3) / 6, 0, 1))
silu = _gated(_sigmoid)
gelu = _gated(lambda x: _sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x**3)))
gelu_erf = _gated(scipy.special.ndtr)
gelu_quick = _gated(lambda x: _sigmoid(1.702 * x))
scale, add_scalar = np.multiply, np.add


def step(x: Any) -> Any:
    return (x > 0).astype(x.dtype)


def relu(x: Any) -> Any:
    return np.maximum(x, np.zeros((), x.dtype))


def cumulative_min(x: Any, axis: int) -> Any:
    return np.minimum.accumulate(x, axis)


def cumulative_max(x: Any, axis: int) -> Any:
    return np.maximum.accumulate(x, axis)


def argsort(x: Any, axis: int) -> Any:
    return np.argsort(x, axis, stable=True)


def scatter_add(x: Any, indices: Any, values: Any, axis: int) -> Any:
    result = x.copy()
    # Given a Python int, NumPy would add to uint64 through float64.
    np.add.at(result, (slice(None),) * axis + (indices,), np.asarray(values).astype(x.dtype))
    return result


def eval(*arrays: Any) -> None:
    pass
