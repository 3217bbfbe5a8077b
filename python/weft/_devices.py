"""Devices by name, `with device:`, and the standard's inspection namespace."""

from __future__ import annotations

import threading

from weft import _weft
from weft._dtypes import DTYPES, DType, Kind, isdtype
from weft._errors import DeviceError
from weft._weft import Device

_named: dict[str, Device] = {}
_opening = threading.Lock()


class _Entered(threading.local):
    def __init__(self) -> None:
        self.devices: list[Device | None] = [None]


_entered = _Entered()


def enter(device: Device) -> Device:
    _entered.devices.append(device)
    _weft._use_device(device)
    return device


def leave() -> None:
    _entered.devices.pop()
    _weft._use_device(_entered.devices[-1])


def _open_or_reuse(options: str) -> Device:
    try:
        current = _weft.current_device()
        if options in (current.id, current.id.partition(":")[0]):
            return current
    except DeviceError:
        pass
    # "cuda" and "cuda:0" are one device.
    same = [id for id in _weft.adapters() if id.partition(":")[0] == options]
    name = same[0] if same else options
    if name not in _named:
        _named[name] = Device(name)
    return _named[name]


def get_device(options: str, /) -> Device:
    """The device for a name such as "cuda:1" or "webgpu": the current one if that is it, and
    otherwise one that is opened on first use and stays open."""
    if not isinstance(options, str):
        raise TypeError(f"a device is a weft.Device or a string such as 'cuda:0', not {options!r}")
    with _opening:
        return _open_or_reuse(options)


class Info:
    """What this namespace offers, as the array API standard asks."""

    def capabilities(self) -> dict[str, bool | int]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 16}

    def default_device(self) -> Device:
        return _weft.current_device()

    def devices(self) -> list[Device]:
        """Opens each adapter. weft.adapters() lists them without that."""
        return [get_device(id) for id in _weft.adapters()]

    def default_dtypes(self, *, device: Device | str | None = None) -> dict[str, DType]:
        integer = DTYPES["int64"]
        return {
            "real floating": _weft._default_float(device),
            "integral": integer,
            "indexing": integer,
        }

    def dtypes(
        self, *, device: Device | str | None = None, kind: Kind | None = None
    ) -> dict[str, DType]:
        """The standard's dtypes, which leave out the 16-bit floats, that the device computes in."""
        if not isinstance(device, Device):
            device = self.default_device() if device is None else get_device(device)
        missing = [name for name, one in DTYPES.items() if one.kind == "f" and one.itemsize < 4]
        missing += [] if device.limits["float64"] else ["float64"]
        return {
            name: dtype
            for name, dtype in DTYPES.items()
            if name not in missing and (kind is None or isdtype(dtype, kind))
        }
