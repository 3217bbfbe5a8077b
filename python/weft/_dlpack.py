"""The DLPack protocol: agreeing with another library on the device, the stream and who copies."""

from typing import Any

from weft import _weft
from weft._devices import get_device
from weft._weft import Array, Device

_CPU, _CUDA, _CUDA_HOST, _CUDA_MANAGED = 1, 2, 3, 13
_DEFAULT_STREAM = 1
_VERSION = (1, 0)


def device_of(x: Array) -> tuple[int, int]:
    """No Python library takes a WebGPU buffer, so those arrays cross by way of the host."""
    ordinal = x.device.cuda_ordinal
    return (_CPU, 0) if ordinal is None else (_CUDA, ordinal)


def export(
    x: Array,
    /,
    *,
    stream: int | None = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    """A DLPack capsule: of a copy, or with copy=False of this array's own memory."""
    target = device_of(x) if dl_device is None else tuple(dl_device)
    on_host, share = target == (_CPU, 0), copy is not None and not copy
    if not on_host and target != device_of(x):
        raise BufferError(f"an array on {x.device.id} cannot go to the DLPack device {target}")
    if on_host and share and not x.device.shares_host_memory:
        raise BufferError(f"an array on {x.device.id} needs a copy to cross, but copy=False")
    if stream is not None and (not isinstance(stream, int) or stream < -1):
        raise ValueError(f"stream is {stream!r}, and must be None, -1 or a CUDA stream's number")
    is_versioned = max_version is not None and max_version[0] >= 1
    return _weft._to_capsule(
        x, on_host and not share, share, stream or _DEFAULT_STREAM, is_versioned
    )


class share:
    """Stands for x where a consumer cannot pass copy=False on: jnp.from_dlpack(weft.share(x))."""

    def __init__(self, x: Array, /) -> None:
        self._array = x

    def __dlpack_device__(self) -> tuple[int, int]:
        return device_of(self._array)

    def __dlpack__(self, *, copy: bool | None = None, **options: Any) -> Any:
        return export(self._array, copy=bool(copy), **options)


def _request(producer: Any, stream: int | None, **options: Any) -> Any:
    try:
        return producer.__dlpack__(stream=stream, max_version=_VERSION, **options)
    except TypeError:
        if "dl_device" in options:
            raise
        return producer.__dlpack__(stream=stream)  # as producers before DLPack 1.0 take it


def from_dlpack(
    x: Any, /, *, device: Device | str | None = None, copy: bool | None = None
) -> Array:
    """An array from any DLPack producer, on `device` or the current one.

    The elements are copied during the call. With copy=False, CUDA memory is shared instead, and
    so is the host's with a CPU device. The array is then read-only, stays on the memory's device,
    and sees what the producer writes.
    """
    if isinstance(x, Array):
        return _weft.asarray(x, device=device, copy=copy)
    kind, ordinal = x.__dlpack_device__()
    must_share = copy is not None and not copy
    if device is None and must_share and kind == _CUDA:
        device = f"cuda:{ordinal}"
    if not isinstance(device, Device):
        device = _weft.current_device() if device is None else get_device(device)

    if kind in (_CUDA, _CUDA_MANAGED) and device.cuda_ordinal == ordinal:
        capsule = _request(x, _DEFAULT_STREAM, **({"copy": False} if must_share else {}))
    elif must_share and kind in (_CPU, _CUDA_HOST) and device.shares_host_memory:
        capsule = _request(x, None, copy=False)
    elif must_share:
        raise BufferError(f"this memory needs a copy to reach {device.id}, but copy=False")
    elif kind in (_CPU, _CUDA_HOST):
        capsule = _request(x, None)
    else:
        capsule = _request(x, None, dl_device=(_CPU, 0), copy=True)
    return _weft._from_capsule(capsule, must_share, _DEFAULT_STREAM, device)
