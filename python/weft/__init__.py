"""Weft: NumPy's arrays on any GPU, fused into few kernels. An array API namespace."""

# The extension's functions include abs, bool, max and others that hide built-in names here.
from math import e as e
from math import inf as inf
from math import nan as nan
from math import pi as pi

from weft import _methods
from weft import random as random
from weft._devices import Info as _Info
from weft._devices import get_device as get_device
from weft._dlpack import from_dlpack as from_dlpack
from weft._dlpack import share as share
from weft._dtypes import DTYPES as _DTYPES
from weft._dtypes import DType as DType
from weft._dtypes import finfo as finfo
from weft._dtypes import iinfo as iinfo
from weft._dtypes import isdtype as isdtype
from weft._errors import CompileError as CompileError
from weft._errors import DeviceError as DeviceError
from weft._files import *
from weft._functions import *
from weft._host import Reading as Reading
from weft._host import start_read as start_read
from weft._kernels import Function as Function
from weft._kernels import Kernel as Kernel
from weft._weft import *
from weft._weft import __version__ as __version__

_methods.install()

__array_api_version__ = "2024.12"
__array_namespace_info__ = _Info

newaxis = None

bool = _DTYPES["bool"]
int8 = _DTYPES["int8"]
int16 = _DTYPES["int16"]
int32 = _DTYPES["int32"]
int64 = _DTYPES["int64"]
uint8 = _DTYPES["uint8"]
uint16 = _DTYPES["uint16"]
uint32 = _DTYPES["uint32"]
uint64 = _DTYPES["uint64"]
float16 = _DTYPES["float16"]
bfloat16 = _DTYPES["bfloat16"]
float32 = _DTYPES["float32"]
float64 = _DTYPES["float64"]

# NumPy's older names for the standard's functions.
absolute = abs
arccos = acos
arccosh = acosh
arcsin = asin
arcsinh = asinh
arctan = atan
arctan2 = atan2
arctanh = atanh
concatenate = concat
invert = bitwise_invert
left_shift = bitwise_left_shift
mod = remainder
power = pow
right_shift = bitwise_right_shift
transpose = permute_dims
