"""Weft: NumPy's arrays on any GPU, fused into few kernels. An array API namespace."""

# The extension's functions include abs, bool, max and others that hide built-in names here.
from math import e as e
from math import inf as inf
from math import nan as nan
from math import pi as pi

from numpy import base_repr as base_repr
from numpy import binary_repr as binary_repr
from numpy import complexfloating as complexfloating
from numpy import errstate as errstate
from numpy import euler_gamma as euler_gamma
from numpy import exceptions as exceptions
from numpy import floating as floating
from numpy import generic as generic
from numpy import get_printoptions as get_printoptions
from numpy import geterr as geterr
from numpy import index_exp as index_exp
from numpy import inexact as inexact
from numpy import integer as integer
from numpy import iterable as iterable
from numpy import little_endian as little_endian
from numpy import mintypecode as mintypecode
from numpy import ndindex as ndindex
from numpy import number as number
from numpy import printoptions as printoptions
from numpy import s_ as s_
from numpy import set_printoptions as set_printoptions
from numpy import seterr as seterr
from numpy import signedinteger as signedinteger
from numpy import typename as typename
from numpy import unsignedinteger as unsignedinteger

from weft import _methods, _ufuncs
from weft import lib as lib
from weft import linalg as linalg
from weft import random as random
from weft._callbacks import *
from weft._conversions import *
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
from weft._indices import *
from weft._kernels import Function as Function
from weft._kernels import Kernel as Kernel
from weft._layout import *
from weft._mathematics import *
from weft._stacking import *
from weft._statistics import *
from weft._ufuncs import *
from weft._weft import *
from weft._weft import __version__ as __version__

_methods.install()
_ufuncs.install()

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

# NumPy's other names for types.
ndarray = Array
dtype = DType
bool_ = bool
byte, ubyte = int8, uint8
short, ushort = int16, uint16
intc, uintc = int32, uint32
int_ = intp = long = longlong = int64
uint = uintp = ulong = ulonglong = uint64
half, single, double = float16, float32, float64

# NumPy's other names for functions.
absolute = abs
amax = max
amin = min
arccos = acos
arccosh = acosh
arcsin = asin
arcsinh = asinh
arctan = atan
arctan2 = atan2
arctanh = atanh
around = round
asanyarray = asarray
bitwise_not = bitwise_invert
concatenate = concat
conj = conjugate
degrees = rad2deg
fix = trunc
invert = bitwise_invert
left_shift = bitwise_left_shift
mod = remainder
power = pow
radians = deg2rad
right_shift = bitwise_right_shift
row_stack = vstack
transpose = permute_dims
true_divide = divide
