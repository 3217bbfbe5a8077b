"""The exceptions that the library's errors become."""

import builtins
import errno
import os
from typing import NoReturn

from numpy.exceptions import AxisError
from numpy.linalg import LinAlgError


class DeviceError(RuntimeError):
    """There is no device, the device was lost, or arrays are on different devices."""


class CompileError(ValueError):
    """A kernel was refused."""


_NOT_BUILT_IN: dict[str, type[Exception]] = {
    "AxisError": AxisError,
    "CompileError": CompileError,
    "DeviceError": DeviceError,
    "LinAlgError": LinAlgError,
}


def raise_error(name: str, encoded_message: bytes) -> NoReturn:
    message = os.fsdecode(encoded_message)
    if name == "OSError":
        # The message ends with the system's own, whose number picks FileNotFoundError and its kin.
        for number in errno.errorcode:
            if message.endswith(": " + os.strerror(number)):
                raise OSError(number, message)
    raise (_NOT_BUILT_IN.get(name) or getattr(builtins, name))(message)
