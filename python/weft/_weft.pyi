from collections.abc import Callable, Iterable, Iterator, Sequence
from inspect import Signature
from types import EllipsisType, ModuleType
from typing import Any, Literal, Self, SupportsIndex, TypeAlias, final

import numpy
from numpy.typing import ArrayLike as _NumPyArrayLike
from numpy.typing import NDArray

from weft._dtypes import DType, DTypeLike
from weft._files import Path
from weft._layout import Flags, flatiter
from weft._results import TopKResult, UniqueAllResult, UniqueCountsResult, UniqueInverseResult

__version__: str

ArrayLike: TypeAlias = Array | _NumPyArrayLike
_Nest: TypeAlias = Array | Sequence[_Nest] | dict[Any, Any] | None
_Ints: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
_Padding: TypeAlias = int | Sequence[_Ints] | Literal["same", "valid"]
_Pair: TypeAlias = tuple[int, int]
_Subscript: TypeAlias = SupportsIndex | slice | EllipsisType | ArrayLike | None
_Key: TypeAlias = _Subscript | tuple[_Subscript, ...]

@final
class Device:
    def __new__(cls, options: str = "") -> Self: ...
    @property
    def id(self) -> str: ...
    @property
    def name(self) -> str: ...
    @property
    def driver(self) -> str: ...
    @property
    def limits(self) -> dict[str, int]: ...
    @property
    def adapter_limits(self) -> dict[str, int]: ...
    @property
    def cuda_ordinal(self) -> int | None: ...
    @property
    def shares_host_memory(self) -> bool: ...
    def trim(self) -> None: ...
    def __enter__(self) -> Self: ...
    def __exit__(self, *exception: object) -> None: ...

@final
class Array:
    def __new__(cls, shape: _Ints, dtype: DTypeLike | None = None) -> Self: ...
    @property
    def _layout(self) -> tuple[int, tuple[int, ...], bool, bool]: ...
    @property
    def strides(self) -> tuple[int, ...]: ...
    @property
    def flags(self) -> Flags: ...
    @property
    def flat(self) -> flatiter: ...
    @flat.setter
    def flat(self, values: ArrayLike) -> None: ...
    @property
    def real(self) -> Array: ...
    @property
    def imag(self) -> Array: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def ndim(self) -> int: ...
    @property
    def size(self) -> int: ...
    @property
    def itemsize(self) -> int: ...
    @property
    def nbytes(self) -> int: ...
    @property
    def dtype(self) -> DType: ...
    @property
    def device(self) -> Device: ...
    @property
    def base(self) -> Array | None: ...
    @property
    def T(self) -> Array: ...
    @property
    def mT(self) -> Array: ...
    def all(
        self,
        /,
        axis: _Ints | None = None,
        out: Any = None,
        keepdims: bool = False,
        *,
        where: ArrayLike = True,
    ) -> Array: ...
    def any(
        self,
        /,
        axis: _Ints | None = None,
        out: Any = None,
        keepdims: bool = False,
        *,
        where: ArrayLike = True,
    ) -> Array: ...
    def argmax(
        self, /, axis: _Ints | None = None, out: Any = None, keepdims: bool = False
    ) -> Array: ...
    def argmin(
        self, /, axis: _Ints | None = None, out: Any = None, keepdims: bool = False
    ) -> Array: ...
    def argsort(
        self,
        /,
        axis: int | None = -1,
        kind: str | None = None,
        *,
        descending: bool = False,
        stable: bool = True,
    ) -> Array: ...
    def astype(
        self,
        /,
        dtype: DTypeLike,
        order: str = "K",
        casting: str | None = None,
        subok: bool = True,
        copy: bool = True,
        *,
        device: Device | str | None = None,
    ) -> Array: ...
    def choose(
        self, /, choices: Iterable[ArrayLike], out: Any = None, mode: str = "raise"
    ) -> Array: ...
    def clip(
        self,
        /,
        min: ArrayLike | None = None,
        max: ArrayLike | None = None,
        out: Any = None,
        *,
        a_min: ArrayLike | None = None,
        a_max: ArrayLike | None = None,
    ) -> Array: ...
    def copy(self, /, order: str = "K", subok: bool = False) -> Array: ...
    def cumprod(
        self, /, axis: int | None = None, dtype: DTypeLike | None = None, out: Any = None
    ) -> Array: ...
    def cumsum(
        self, /, axis: int | None = None, dtype: DTypeLike | None = None, out: Any = None
    ) -> Array: ...
    def diagonal(self, /, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array: ...
    def dot(self, x2: ArrayLike, /, out: Any = None) -> Array: ...
    def max(
        self,
        /,
        axis: _Ints | None = None,
        out: Any = None,
        keepdims: bool = False,
        initial: ArrayLike | None = None,
        where: ArrayLike = True,
    ) -> Array: ...
    def mean(
        self,
        /,
        axis: _Ints | None = None,
        dtype: DTypeLike | None = None,
        out: Any = None,
        keepdims: bool = False,
        *,
        where: ArrayLike = True,
    ) -> Array: ...
    def min(
        self,
        /,
        axis: _Ints | None = None,
        out: Any = None,
        keepdims: bool = False,
        initial: ArrayLike | None = None,
        where: ArrayLike = True,
    ) -> Array: ...
    def nonzero(self, /) -> tuple[Array, ...]: ...
    def prod(
        self,
        /,
        axis: _Ints | None = None,
        dtype: DTypeLike | None = None,
        out: Any = None,
        keepdims: bool = False,
        initial: ArrayLike | None = None,
        where: ArrayLike = True,
    ) -> Array: ...
    def ravel(self, /, order: str = "C") -> Array: ...
    def repeat(self, /, repeats: ArrayLike, axis: int | None = None) -> Array: ...
    def reshape(self, /, *shape: _Ints, order: str = "C", copy: bool | None = None) -> Array: ...
    def round(self, /, decimals: int = 0, out: Any = None) -> Array: ...
    def searchsorted(
        self,
        x2: ArrayLike,
        /,
        side: Literal["left", "right"] = "left",
        sorter: ArrayLike | None = None,
    ) -> Array: ...
    def squeeze(self, /, axis: _Ints | None = None) -> Array: ...
    def std(
        self,
        /,
        axis: _Ints | None = None,
        dtype: DTypeLike | None = None,
        out: Any = None,
        ddof: float = 0,
        keepdims: bool = False,
        *,
        where: ArrayLike = True,
        correction: float = 0.0,
    ) -> Array: ...
    def sum(
        self,
        /,
        axis: _Ints | None = None,
        dtype: DTypeLike | None = None,
        out: Any = None,
        keepdims: bool = False,
        initial: ArrayLike | None = None,
        where: ArrayLike = True,
    ) -> Array: ...
    def swapaxes(self, /, axis1: int, axis2: int) -> Array: ...
    def take(
        self, /, indices: ArrayLike, axis: int | None = None, out: Any = None, mode: str = "raise"
    ) -> Array: ...
    def to_device(self, device: Device | str, /, *, stream: int | None = None) -> Array: ...
    def trace(
        self,
        /,
        offset: int = 0,
        axis1: int = 0,
        axis2: int = 1,
        dtype: DTypeLike | None = None,
        out: Any = None,
    ) -> Array: ...
    def var(
        self,
        /,
        axis: _Ints | None = None,
        dtype: DTypeLike | None = None,
        out: Any = None,
        ddof: float = 0,
        keepdims: bool = False,
        *,
        where: ArrayLike = True,
        correction: float = 0.0,
    ) -> Array: ...
    def item(self, /, *place: _Ints) -> Any: ...
    def argpartition(self, kth: _Ints, axis: int | None = -1) -> Array: ...
    def compress(
        self, /, condition: ArrayLike, axis: int | None = None, out: Any = None
    ) -> Array: ...
    def conj(self) -> Array: ...
    def conjugate(self) -> Array: ...
    def fill(self, /, value: ArrayLike) -> None: ...
    def partition(self, /, kth: _Ints, axis: int = -1) -> None: ...
    def put(self, ind: ArrayLike, v: ArrayLike, mode: str = "raise") -> None: ...
    def sort(self, /, axis: int = -1, kind: str | None = None, *, stable: bool = True) -> None: ...
    def tobytes(self, /, order: str = "C") -> bytes: ...
    def view(self, /, dtype: DTypeLike | None = None) -> Array: ...
    def transpose(self, /, *axes: _Ints) -> Array: ...
    def flatten(self, /, order: str = "C") -> Array: ...
    def tofile(self, /, fid: Any, sep: str = "", format: str = "%s") -> None: ...
    def tolist(self) -> Any: ...
    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]: ...
    def __array_namespace__(self, *, api_version: str | None = None) -> ModuleType: ...
    def __array_ufunc__(
        self, ufunc: numpy.ufunc, method: str, /, *inputs: Any, **options: Any
    ) -> Any: ...
    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...
    def __getitem__(self, key: _Key, /) -> Array: ...
    def __setitem__(self, key: _Key, value: ArrayLike, /) -> None: ...
    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[Array]: ...
    def __reversed__(self) -> Iterator[Array]: ...
    def __contains__(self, value: object, /) -> bool: ...
    def __bool__(self) -> bool: ...
    def __int__(self) -> int: ...
    def __index__(self) -> int: ...
    def __float__(self) -> float: ...
    def __complex__(self) -> complex: ...
    def __round__(self, digits: int | None = None, /) -> float: ...
    def __divmod__(self, other: ArrayLike, /) -> tuple[Array, Array]: ...
    def __eq__(self, other: object, /) -> Array: ...  # type: ignore[override]
    def __ne__(self, other: object, /) -> Array: ...  # type: ignore[override]
    def __abs__(self) -> Array: ...
    def __invert__(self) -> Array: ...
    def __neg__(self) -> Array: ...
    def __pos__(self) -> Array: ...
    def __lt__(self, other: ArrayLike, /) -> Array: ...
    def __le__(self, other: ArrayLike, /) -> Array: ...
    def __gt__(self, other: ArrayLike, /) -> Array: ...
    def __ge__(self, other: ArrayLike, /) -> Array: ...
    def __add__(self, other: ArrayLike, /) -> Array: ...
    def __radd__(self, other: ArrayLike, /) -> Array: ...
    def __iadd__(self, other: ArrayLike, /) -> Self: ...
    def __sub__(self, other: ArrayLike, /) -> Array: ...
    def __rsub__(self, other: ArrayLike, /) -> Array: ...
    def __isub__(self, other: ArrayLike, /) -> Self: ...
    def __mul__(self, other: ArrayLike, /) -> Array: ...
    def __rmul__(self, other: ArrayLike, /) -> Array: ...
    def __imul__(self, other: ArrayLike, /) -> Self: ...
    def __truediv__(self, other: ArrayLike, /) -> Array: ...
    def __rtruediv__(self, other: ArrayLike, /) -> Array: ...
    def __itruediv__(self, other: ArrayLike, /) -> Self: ...
    def __floordiv__(self, other: ArrayLike, /) -> Array: ...
    def __rfloordiv__(self, other: ArrayLike, /) -> Array: ...
    def __ifloordiv__(self, other: ArrayLike, /) -> Self: ...
    def __mod__(self, other: ArrayLike, /) -> Array: ...
    def __rmod__(self, other: ArrayLike, /) -> Array: ...
    def __imod__(self, other: ArrayLike, /) -> Self: ...
    def __pow__(self, other: ArrayLike, /) -> Array: ...
    def __rpow__(self, other: ArrayLike, /) -> Array: ...
    def __ipow__(self, other: ArrayLike, /) -> Self: ...
    def __matmul__(self, other: ArrayLike, /) -> Array: ...
    def __rmatmul__(self, other: ArrayLike, /) -> Array: ...
    def __imatmul__(self, other: ArrayLike, /) -> Self: ...
    def __and__(self, other: ArrayLike, /) -> Array: ...
    def __rand__(self, other: ArrayLike, /) -> Array: ...
    def __iand__(self, other: ArrayLike, /) -> Self: ...
    def __or__(self, other: ArrayLike, /) -> Array: ...
    def __ror__(self, other: ArrayLike, /) -> Array: ...
    def __ior__(self, other: ArrayLike, /) -> Self: ...
    def __xor__(self, other: ArrayLike, /) -> Array: ...
    def __rxor__(self, other: ArrayLike, /) -> Array: ...
    def __ixor__(self, other: ArrayLike, /) -> Self: ...
    def __lshift__(self, other: ArrayLike, /) -> Array: ...
    def __rlshift__(self, other: ArrayLike, /) -> Array: ...
    def __ilshift__(self, other: ArrayLike, /) -> Self: ...
    def __rshift__(self, other: ArrayLike, /) -> Array: ...
    def __rrshift__(self, other: ArrayLike, /) -> Array: ...
    def __irshift__(self, other: ArrayLike, /) -> Self: ...

@final
class ufunc:
    __name__: str
    __signature__: Signature
    nin: int
    nout: int
    identity: Any
    def __new__(cls, name: str, inputs: int, function: Callable[..., Any], /) -> Self: ...
    def __call__(
        self,
        *operands: ArrayLike,
        out: Any = None,
        where: ArrayLike = True,
        dtype: DTypeLike | None = None,
        casting: str = "same_kind",
    ) -> Array: ...
    def reduce(
        self,
        array: ArrayLike,
        axis: _Ints | None = 0,
        dtype: DTypeLike | None = None,
        out: Any = None,
        keepdims: bool = False,
        initial: ArrayLike | None = None,
        where: ArrayLike = True,
    ) -> Array: ...
    def accumulate(
        self, array: ArrayLike, axis: int = 0, dtype: DTypeLike | None = None, out: Any = None
    ) -> Array: ...
    def reduceat(
        self,
        array: ArrayLike,
        indices: ArrayLike,
        axis: int = 0,
        dtype: DTypeLike | None = None,
        out: Any = None,
    ) -> Array: ...
    def outer(self, A: ArrayLike, B: ArrayLike, /, **options: Any) -> Array: ...
    def at(self, a: Array, indices: _Key, b: ArrayLike | None = None, /) -> None: ...

class _Method:
    def __new__(cls, function: object, /) -> Self: ...

abs: ufunc
acos: ufunc
acosh: ufunc
add: ufunc
add_scalar: ufunc
asin: ufunc
asinh: ufunc
atan: ufunc
atan2: ufunc
atanh: ufunc
bitwise_and: ufunc
bitwise_invert: ufunc
bitwise_left_shift: ufunc
bitwise_or: ufunc
bitwise_right_shift: ufunc
bitwise_xor: ufunc
cbrt: ufunc
ceil: ufunc
copysign: ufunc
cos: ufunc
cosh: ufunc
deg2rad: ufunc
divide: ufunc
elu: ufunc
equal: ufunc
erf: ufunc
erfc: ufunc
exp: ufunc
exp2: ufunc
expm1: ufunc
fabs: ufunc
floor: ufunc
floor_divide: ufunc
fmax: ufunc
fmin: ufunc
fmod: ufunc
gcd: ufunc
gelu: ufunc
gelu_erf: ufunc
gelu_quick: ufunc
greater: ufunc
greater_equal: ufunc
hard_sigmoid: ufunc
hard_swish: ufunc
heaviside: ufunc
hypot: ufunc
i0: ufunc
isfinite: ufunc
isinf: ufunc
isnan: ufunc
isneginf: ufunc
isposinf: ufunc
lcm: ufunc
less: ufunc
less_equal: ufunc
lgamma: ufunc
log: ufunc
log10: ufunc
log1p: ufunc
log2: ufunc
logaddexp: ufunc
logaddexp2: ufunc
logical_and: ufunc
logical_not: ufunc
logical_or: ufunc
logical_xor: ufunc
maximum: ufunc
minimum: ufunc
multiply: ufunc
negative: ufunc
nextafter: ufunc
not_equal: ufunc
positive: ufunc
pow: ufunc
rad2deg: ufunc
reciprocal: ufunc
relu: ufunc
remainder: ufunc
rint: ufunc
rsqrt: ufunc
scale: ufunc
sigmoid: ufunc
sign: ufunc
signbit: ufunc
silu: ufunc
sin: ufunc
sinc: ufunc
sinh: ufunc
sqrt: ufunc
square: ufunc
step: ufunc
subtract: ufunc
tan: ufunc
tanh: ufunc
trunc: ufunc

def adapters() -> dict[str, str]: ...
def all(
    x: ArrayLike,
    /,
    axis: _Ints | None = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Array: ...
def any(
    x: ArrayLike,
    /,
    axis: _Ints | None = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Array: ...
def arange(
    start: float | None = None,
    stop: float | None = None,
    step: float = 1,
    dtype: DTypeLike | None = None,
    *,
    device: Device | str | None = None,
) -> Array: ...
def argmax(
    x: ArrayLike, /, axis: _Ints | None = None, out: Any = None, keepdims: bool = False
) -> Array: ...
def argmin(
    x: ArrayLike, /, axis: _Ints | None = None, out: Any = None, keepdims: bool = False
) -> Array: ...
def argsort(
    x: ArrayLike,
    /,
    axis: int | None = -1,
    kind: str | None = None,
    *,
    descending: bool = False,
    stable: bool = True,
) -> Array: ...
def argwhere(x: ArrayLike, /) -> Array: ...
def asarray(
    obj: Any,
    /,
    dtype: DTypeLike | None = None,
    order: str | None = None,
    *,
    device: Device | str | None = None,
    copy: bool | None = None,
) -> Array: ...
def astype(
    x: ArrayLike,
    /,
    dtype: DTypeLike,
    order: str = "K",
    casting: str | None = None,
    subok: bool = True,
    copy: bool = True,
    *,
    device: Device | str | None = None,
) -> Array: ...
def attention(
    query: ArrayLike,
    key: ArrayLike,
    value: ArrayLike,
    /,
    *,
    causal: bool = False,
    mask: ArrayLike | None = None,
    scale: float | None = None,
) -> Array: ...
def avg_pool(
    x: ArrayLike,
    window: _Ints,
    /,
    *,
    stride: _Ints | None = None,
    padding: _Padding = 0,
    dilation: _Ints = 1,
    channels_last: bool = False,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Array: ...
def backend_problem(backend: Literal["cuda", "webgpu"], /) -> str | None: ...
def bartlett(M: int) -> Array: ...
def bincount(x: ArrayLike, /, weights: ArrayLike | None = None, minlength: int = 0) -> Array: ...
def blackman(M: int) -> Array: ...
def broadcast_to(x: ArrayLike, /, shape: _Ints) -> Array: ...
def cached_attention(
    query: ArrayLike,
    key: ArrayLike,
    value: ArrayLike,
    cache: Array,
    position: int,
    /,
    *,
    causal: bool = False,
    mask: ArrayLike | None = None,
    scale: float | None = None,
) -> Array: ...
def can_cast(from_: Array | DTypeLike, to: DTypeLike, casting: str = "safe") -> bool: ...
def choose(
    x: ArrayLike, /, choices: Iterable[ArrayLike], out: Any = None, mode: str = "raise"
) -> Array: ...
def clip(
    x: ArrayLike,
    /,
    min: ArrayLike | None = None,
    max: ArrayLike | None = None,
    out: Any = None,
    *,
    a_min: ArrayLike | None = None,
    a_max: ArrayLike | None = None,
) -> Array: ...
def column_stack(
    arrays: Iterable[ArrayLike], /, *, dtype: DTypeLike | None = None, casting: str = "same_kind"
) -> Array: ...
def compress(
    condition: ArrayLike, a: ArrayLike, axis: _Ints | None = None, out: Any = None
) -> Array: ...
def concat(
    arrays: Iterable[ArrayLike],
    /,
    axis: int | None = 0,
    out: Any = None,
    *,
    dtype: DTypeLike | None = None,
    casting: str = "same_kind",
) -> Array: ...
def conv(
    x: ArrayLike,
    weight: ArrayLike,
    /,
    bias: ArrayLike | None = None,
    *,
    stride: _Ints = 1,
    padding: _Padding = 0,
    dilation: _Ints = 1,
    channels_last: bool = False,
    groups: int = 1,
) -> Array: ...
def conv_transpose(
    x: ArrayLike,
    weight: ArrayLike,
    /,
    bias: ArrayLike | None = None,
    *,
    stride: _Ints = 1,
    padding: _Padding = 0,
    dilation: _Ints = 1,
    channels_last: bool = False,
    groups: int = 1,
    output_padding: _Ints = 0,
) -> Array: ...
def convolve(a: ArrayLike, v: ArrayLike, mode: str = "full") -> Array: ...
def copy(x: ArrayLike, /, order: str = "K", subok: bool = False) -> Array: ...
def correlate(a: ArrayLike, v: ArrayLike, mode: str = "valid") -> Array: ...
def count_nonzero(
    x: ArrayLike, /, axis: _Ints | None = None, *, keepdims: bool = False
) -> Array: ...
def cumprod(
    x: ArrayLike, /, axis: int | None = None, dtype: DTypeLike | None = None, out: Any = None
) -> Array: ...
def cumsum(
    x: ArrayLike, /, axis: int | None = None, dtype: DTypeLike | None = None, out: Any = None
) -> Array: ...
def cumulative_max(x: ArrayLike, /, *, axis: int | None = None) -> Array: ...
def cumulative_min(x: ArrayLike, /, *, axis: int | None = None) -> Array: ...
def cumulative_prod(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
    out: Any = None,
) -> Array: ...
def cumulative_sum(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
    out: Any = None,
) -> Array: ...
def current_device() -> Device: ...
def diagflat(x: ArrayLike, /, k: int = 0) -> Array: ...
def diagonal(x: ArrayLike, /, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array: ...
def diff(
    x: ArrayLike,
    /,
    n: int = 1,
    axis: int = -1,
    prepend: ArrayLike | None = None,
    append: ArrayLike | None = None,
) -> Array: ...
def digitize(x: ArrayLike, bins: ArrayLike, right: bool = False) -> Array: ...
def dot(x1: ArrayLike, x2: ArrayLike, /, out: Any = None) -> Array: ...
def dstack(
    arrays: Iterable[ArrayLike], /, *, dtype: DTypeLike | None = None, casting: str = "same_kind"
) -> Array: ...
def empty(
    shape: _Ints,
    dtype: DTypeLike | None = None,
    order: str = "C",
    *,
    device: Device | str | None = None,
) -> Array: ...
def empty_like(
    x: ArrayLike,
    /,
    dtype: DTypeLike | None = None,
    order: str = "K",
    subok: bool = True,
    shape: _Ints | None = None,
    *,
    device: Device | str | None = None,
) -> Array: ...
def eval(*arrays: _Nest) -> None: ...
def expand_dims(x: ArrayLike, /, axis: _Ints = 0) -> Array: ...
def explain(*arrays: _Nest) -> str: ...
def eye(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: DTypeLike | None = None,
    order: str = "C",
    *,
    device: Device | str | None = None,
) -> Array: ...
def flatnonzero(x: ArrayLike, /) -> Array: ...
def flip(x: ArrayLike, /, axis: _Ints | None = None) -> Array: ...
def full(
    shape: _Ints,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    order: str = "C",
    *,
    device: Device | str | None = None,
) -> Array: ...
def full_like(
    x: ArrayLike,
    /,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    order: str = "K",
    subok: bool = True,
    shape: _Ints | None = None,
    *,
    device: Device | str | None = None,
) -> Array: ...
def gated_silu(gate: ArrayLike, value: ArrayLike, /) -> Array: ...
def hamming(M: int) -> Array: ...
def hanning(M: int) -> Array: ...
def hstack(
    arrays: Iterable[ArrayLike], /, *, dtype: DTypeLike | None = None, casting: str = "same_kind"
) -> Array: ...
def inner(a: ArrayLike, b: ArrayLike, /) -> Array: ...
def interp(
    x: ArrayLike,
    xp: ArrayLike,
    fp: ArrayLike,
    left: ArrayLike | None = None,
    right: ArrayLike | None = None,
    period: ArrayLike | None = None,
) -> Array: ...
def isclose(
    a: ArrayLike,
    b: ArrayLike,
    rtol: ArrayLike = 1e-05,
    atol: ArrayLike = 1e-08,
    equal_nan: bool = False,
) -> Array: ...
def isin(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    assume_unique: bool = False,
    invert: bool = False,
    *,
    kind: str | None = None,
) -> Array: ...
def kaiser(M: int, beta: float) -> Array: ...
def kron(a: ArrayLike, b: ArrayLike) -> Array: ...
def layer_norm(
    x: ArrayLike,
    /,
    gain: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    *,
    epsilon: float = 1e-05,
) -> Array: ...
def leaky_relu(x: ArrayLike, /, slope: ArrayLike = 0.01) -> Array: ...
def lexsort(keys: Iterable[ArrayLike], axis: _Ints = -1) -> Array: ...
def log_softmax(x: ArrayLike, /, axis: int = -1) -> Array: ...
def matmul(
    x1: ArrayLike, x2: ArrayLike, /, out: Any = None, *, casting: str = "same_kind"
) -> Array: ...
def matrix_transpose(x: ArrayLike, /) -> Array: ...
def max(
    x: ArrayLike,
    /,
    axis: _Ints | None = None,
    out: Any = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array: ...
def max_pool(
    x: ArrayLike,
    window: _Ints,
    /,
    *,
    stride: _Ints | None = None,
    padding: _Padding = 0,
    dilation: _Ints = 1,
    channels_last: bool = False,
    ceil_mode: bool = False,
) -> Array: ...
def mean(
    x: ArrayLike,
    /,
    axis: _Ints | None = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Array: ...
def median(
    x: ArrayLike,
    /,
    axis: _Ints | None = None,
    out: Any = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Array: ...
def min(
    x: ArrayLike,
    /,
    axis: _Ints | None = None,
    out: Any = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array: ...
def moveaxis(x: ArrayLike, /, source: _Ints, destination: _Ints) -> Array: ...
def nanargmax(
    x: ArrayLike, /, axis: _Ints | None = None, out: Any = None, keepdims: bool = False
) -> Array: ...
def nanargmin(
    x: ArrayLike, /, axis: _Ints | None = None, out: Any = None, keepdims: bool = False
) -> Array: ...
def nancumprod(
    x: ArrayLike, /, axis: _Ints | None = None, dtype: DTypeLike | None = None, out: Any = None
) -> Array: ...
def nancumsum(
    x: ArrayLike, /, axis: _Ints | None = None, dtype: DTypeLike | None = None, out: Any = None
) -> Array: ...
def nanmax(
    x: ArrayLike,
    /,
    axis: _Ints | None = None,
    out: Any = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array: ...
def nanmean(
    x: ArrayLike,
    /,
    axis: _Ints | None = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Array: ...
def nanmedian(
    x: ArrayLike,
    /,
    axis: _Ints | None = None,
    out: Any = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Array: ...
def nanmin(
    x: ArrayLike,
    /,
    axis: _Ints | None = None,
    out: Any = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array: ...
def nanprod(
    x: ArrayLike,
    /,
    axis: _Ints | None = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array: ...
def nanstd(
    x: ArrayLike,
    /,
    axis: _Ints | None = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    correction: float = 0.0,
) -> Array: ...
def nansum(
    x: ArrayLike,
    /,
    axis: _Ints | None = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array: ...
def nanvar(
    x: ArrayLike,
    /,
    axis: _Ints | None = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    correction: float = 0.0,
) -> Array: ...
def nonzero(x: ArrayLike, /) -> tuple[Array, ...]: ...
def ones(
    shape: _Ints,
    dtype: DTypeLike | None = None,
    order: str = "C",
    *,
    device: Device | str | None = None,
) -> Array: ...
def ones_like(
    x: ArrayLike,
    /,
    dtype: DTypeLike | None = None,
    order: str = "K",
    subok: bool = True,
    shape: _Ints | None = None,
    *,
    device: Device | str | None = None,
) -> Array: ...
def outer(a: ArrayLike, b: ArrayLike, out: Any = None) -> Array: ...
def packbits(x: ArrayLike, /, axis: _Ints | None = None, bitorder: str = "big") -> Array: ...
def permute_dims(x: ArrayLike, /, axes: _Ints | None = None) -> Array: ...
def polyval(p: ArrayLike, x: ArrayLike) -> Array: ...
def prod(
    x: ArrayLike,
    /,
    axis: _Ints | None = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array: ...
def ptp(
    x: ArrayLike, /, axis: _Ints | None = None, out: Any = None, keepdims: bool = False
) -> Array: ...
def ravel(x: ArrayLike, /, order: str = "C") -> Array: ...
def repeat(x: ArrayLike, /, repeats: ArrayLike, axis: int | None = None) -> Array: ...
def reset_stats(device: Device | str | None = None) -> None: ...
def reshape(
    x: ArrayLike, /, shape: _Ints, order: str = "C", *, copy: bool | None = None
) -> Array: ...
def resize(x: ArrayLike, /, new_shape: _Ints) -> Array: ...
def result_type(*arrays_and_dtypes: Array | DTypeLike | float) -> DType: ...
def rms_norm(
    x: ArrayLike, /, gain: ArrayLike | None = None, *, epsilon: float = 1e-05
) -> Array: ...
def roll(x: ArrayLike, /, shift: _Ints, axis: _Ints | None = None) -> Array: ...
def rot90(x: ArrayLike, /, k: int = 1, axes: _Ints | None = None) -> Array: ...
def rotary(
    x: ArrayLike,
    /,
    positions: ArrayLike = 0,
    *,
    base: float = 10000.0,
    pairs: Literal["adjacent", "half_split"] = "adjacent",
) -> Array: ...
def round(x: ArrayLike, /, decimals: int = 0, out: Any = None) -> Array: ...
def scatter_add(x: ArrayLike, indices: ArrayLike, values: ArrayLike, /, axis: int = 0) -> Array: ...
def searchsorted(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    side: Literal["left", "right"] = "left",
    sorter: ArrayLike | None = None,
) -> Array: ...
def select(
    condlist: Iterable[ArrayLike], choicelist: Iterable[ArrayLike], default: ArrayLike = 0
) -> Array: ...
def set_default_device(device: Device | str, /) -> None: ...
def setxor1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False) -> Array: ...
def sliding_window_view(
    x: ArrayLike, /, window_shape: _Ints, axis: _Ints | None = None
) -> Array: ...
def softmax(x: ArrayLike, /, axis: int = -1) -> Array: ...
def sort(
    x: ArrayLike,
    /,
    axis: int | None = -1,
    kind: str | None = None,
    *,
    descending: bool = False,
    stable: bool = True,
) -> Array: ...
def squeeze(x: ArrayLike, /, axis: _Ints | None = None) -> Array: ...
def stack(
    arrays: Iterable[ArrayLike],
    /,
    axis: int = 0,
    out: Any = None,
    *,
    dtype: DTypeLike | None = None,
    casting: str = "same_kind",
) -> Array: ...
def stats(device: Device | str | None = None) -> dict[str, int]: ...
def std(
    x: ArrayLike,
    /,
    axis: _Ints | None = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    correction: float = 0.0,
) -> Array: ...
def sum(
    x: ArrayLike,
    /,
    axis: _Ints | None = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array: ...
def swapaxes(x: ArrayLike, /, axis1: int, axis2: int) -> Array: ...
def sync(device: Device | str | None = None) -> None: ...
def take(
    x: ArrayLike,
    /,
    indices: ArrayLike,
    axis: int | None = None,
    out: Any = None,
    mode: str = "raise",
) -> Array: ...
def take_along_axis(x: ArrayLike, /, indices: ArrayLike, axis: int | None = -1) -> Array: ...
def tensordot(x1: ArrayLike, x2: ArrayLike, /, axes: int | tuple[_Ints, _Ints] = 2) -> Array: ...
def tile(x: ArrayLike, /, reps: _Ints) -> Array: ...
def to_device(x: ArrayLike, device: Device | str, /, *, stream: int | None = None) -> Array: ...
def topk(x: ArrayLike, k: int, /, axis: int = -1, *, largest: bool = True) -> TopKResult: ...
def trace(
    x: ArrayLike,
    /,
    offset: int = 0,
    axis1: int = 0,
    axis2: int = 1,
    dtype: DTypeLike | None = None,
    out: Any = None,
) -> Array: ...
def trapezoid(
    y: ArrayLike, x: ArrayLike | None = None, dx: ArrayLike = 1.0, axis: _Ints = -1
) -> Array: ...
def tril(x: ArrayLike, /, k: int = 0) -> Array: ...
def triu(x: ArrayLike, /, k: int = 0) -> Array: ...
def union1d(ar1: ArrayLike, ar2: ArrayLike) -> Array: ...
def unique(
    x: ArrayLike,
    /,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: _Ints | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any: ...
def unique_all(x: ArrayLike, /) -> UniqueAllResult: ...
def unique_counts(x: ArrayLike, /) -> UniqueCountsResult: ...
def unique_inverse(x: ArrayLike, /) -> UniqueInverseResult: ...
def unique_values(x: ArrayLike, /) -> Array: ...
def unwrap(
    x: ArrayLike,
    /,
    discont: float | None = None,
    axis: _Ints = -1,
    *,
    period: ArrayLike = 6.283185307179586,
) -> Array: ...
def vander(x: ArrayLike, N: int | None = None, increasing: bool = False) -> Array: ...
def var(
    x: ArrayLike,
    /,
    axis: _Ints | None = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    correction: float = 0.0,
) -> Array: ...
def vdot(a: ArrayLike, b: ArrayLike, /) -> Array: ...
def vecdot(x1: ArrayLike, x2: ArrayLike, /, out: Any = None, *, axis: int = -1) -> Array: ...
def vstack(
    arrays: Iterable[ArrayLike], /, *, dtype: DTypeLike | None = None, casting: str = "same_kind"
) -> Array: ...
def where(
    condition: ArrayLike, x1: ArrayLike | None = None, x2: ArrayLike | None = None, /
) -> Array: ...
def zeros(
    shape: _Ints,
    dtype: DTypeLike | None = None,
    order: str = "C",
    *,
    device: Device | str | None = None,
) -> Array: ...
def zeros_like(
    x: ArrayLike,
    /,
    dtype: DTypeLike | None = None,
    order: str = "K",
    subok: bool = True,
    shape: _Ints | None = None,
    *,
    device: Device | str | None = None,
) -> Array: ...
def _accumulate(operation: ufunc, x: ArrayLike, axis: _Ints | None, /) -> Array: ...
def _apply(
    function: object, operands: Sequence[ArrayLike], dtype: DTypeLike | None, /
) -> Array: ...
def _array_equal(a: ArrayLike, b: ArrayLike, equal_nan: bool, /) -> Array: ...
def _atleast(x: ArrayLike, rank: int, /) -> Array: ...
def _average(
    x: ArrayLike, weights: ArrayLike | None, axis: _Ints | None, keepdims: bool, /
) -> Array: ...
def _bitwise_count(x: ArrayLike, /) -> Array: ...
def _broadcast_shape(arrays: Iterable[ArrayLike], /) -> tuple[int, ...]: ...
def _build_function(text: str | None, file: str | None, name: str, /) -> object: ...
def _build_kernel(
    text: str | None, file: str | None, entry: str | None, definitions: str, block: _Ints, /
) -> object: ...
def _choice(key: _Pair, weights: ArrayLike | None, replace: bool, shape: _Ints, /) -> Array: ...
def _corrcoef(x: ArrayLike, dtype: DTypeLike | None, /) -> Array: ...
def _cov(
    x: ArrayLike,
    correction: float,
    fweights: ArrayLike | None,
    aweights: ArrayLike | None,
    dtype: DTypeLike | None,
    /,
) -> Array: ...
def _cross(a: ArrayLike, b: ArrayLike, /) -> Array: ...
def _default_float(device: Device | str | None = None) -> DType: ...
def _delete(x: ArrayLike, indices: ArrayLike, axis: _Ints | None, /) -> Array: ...
def _density(x: ArrayLike, all_edges: Iterable[ArrayLike], /) -> Array: ...
def _describe_kernel(kernel: object, /) -> tuple[str, list[tuple[str, DType, Any]]]: ...
def _einsum(subscripts: str, /, *operands: ArrayLike) -> Array: ...
def _fit_indices(indices: ArrayLike, size: int, mode: str, /) -> Array: ...
def _float_power(a: ArrayLike, b: ArrayLike, /) -> Array: ...
def _fold(operation: ufunc, x: ArrayLike, axis: _Ints | None, /) -> Array: ...
def _frexp_exponent(x: ArrayLike, /) -> Array: ...
def _frexp_fraction(x: ArrayLike, /) -> Array: ...
def _from_bits(buffer: Any, dtype: DTypeLike, /) -> Array: ...
def _from_capsule(
    capsule: Any, share: bool, stream: int, /, device: Device | str | None = None
) -> Array: ...
def _gradient(
    y: ArrayLike, spacing: ArrayLike, edge_order: int, axis: _Ints | None, /
) -> Array: ...
def _histogram(
    x: ArrayLike, bins: ArrayLike, range: Any, weights: ArrayLike | None, /
) -> tuple[Array, Array]: ...
def _histogramdd(
    arrays: Iterable[ArrayLike], all_edges: Iterable[ArrayLike], weights: ArrayLike | None, /
) -> Array: ...
def _insert(
    x: ArrayLike, indices: ArrayLike, values: ArrayLike, axis: _Ints | None, /
) -> Array: ...
def _integers(
    key: _Pair,
    low: int,
    high: int,
    shape: _Ints,
    dtype: DTypeLike | None = None,
    *,
    device: Device | str | None = None,
) -> Array: ...
def _intersect1d(ar1: ArrayLike, ar2: ArrayLike, /) -> Array: ...
def _is_reorderable(operation: ufunc, /) -> bool: ...
def _item(x: ArrayLike, /) -> Any: ...
def _launch(
    kernel: object,
    arguments: Sequence[ArrayLike],
    grid: _Ints,
    block: _Ints,
    counts_threads: bool,
    /,
) -> tuple[Array, ...]: ...
def _ldexp(a: ArrayLike, b: ArrayLike, /) -> Array: ...
def _linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int,
    dtype: DTypeLike | None,
    endpoint: bool,
    /,
    device: Device | str | None = None,
) -> Array: ...
def _load_array(
    path: Path, first: int | None, count: int | None, /, device: Device | str | None = None
) -> Array: ...
def _load_csv(
    path: Path,
    dtype: Any,
    separator: str,
    decimal: str,
    comment: str,
    skipped: int,
    rows: int,
    columns: tuple[int, ...],
    /,
    device: Device | str | None = None,
) -> Array: ...
def _load_member(archive: Any, name: str, /, device: Device | str | None = None) -> Array: ...
def _meshgrid(arrays: Iterable[ArrayLike], indexing: str, /) -> tuple[Array, ...]: ...
def _modf_fraction(x: ArrayLike, /) -> Array: ...
def _nan_to_num(x: ArrayLike, nan: ArrayLike, posinf: ArrayLike, neginf: ArrayLike, /) -> Array: ...
def _normal(
    key: _Pair, shape: _Ints, dtype: DTypeLike | None = None, *, device: Device | str | None = None
) -> Array: ...
def _open_archive(path: Path, /) -> tuple[Any, list[str], list[tuple[str, bytes]]]: ...
def _pad(x: ArrayLike, before: _Ints, after: _Ints, mode: str, value: ArrayLike, /) -> Array: ...
def _permutation(key: _Pair, count: int, /) -> Array: ...
def _quantile(
    x: ArrayLike,
    buffer: Any,
    axis: _Ints | None,
    keepdims: bool,
    method: str,
    skips_nan: bool,
    dtype: DTypeLike | None,
    /,
) -> Array: ...
def _ravel_multi_index(arrays: Iterable[ArrayLike], shape: _Ints, mode: str, /) -> Array: ...
def _read_into(x: ArrayLike, buffer: Any, /) -> None: ...
def _reading_begin(x: Array, /) -> Any: ...
def _reading_collect(reading: Any, buffer: Any, /) -> None: ...
def _reading_is_ready(reading: Any, /) -> bool: ...
def _reduce(
    function: object, x: ArrayLike, identity: float, axis: _Ints | None, keepdims: bool, /
) -> Array: ...
def _reduceat(
    operation: ufunc, x: ArrayLike, indices: ArrayLike, axis: _Ints | None, /
) -> Array: ...
def _reshape(
    x: ArrayLike, /, *shape: _Ints, order: str = "C", copy: bool | None = None
) -> Array: ...
def _save_archive(
    path: Path,
    arrays: tuple[tuple[str, ArrayLike], ...],
    metadata: tuple[tuple[str, bytes], ...],
    format: str,
    /,
) -> None: ...
def _save_array(path: Path, x: ArrayLike, /) -> None: ...
def _scan(function: object, x: ArrayLike, axis: int, /) -> Array: ...
def _scatter_with(
    operation: ufunc, x: ArrayLike, indices: ArrayLike, values: ArrayLike, /
) -> Array: ...
def _setdiff1d(ar1: ArrayLike, ar2: ArrayLike, /) -> Array: ...
def _spaced(
    start: ArrayLike, stop: ArrayLike, num: int, endpoint: bool, is_geometric: bool, /
) -> Array: ...
def _split_part(x: ArrayLike, parts: int, part: int, axis: _Ints | None, /) -> Array: ...
def _to_capsule(
    x: ArrayLike, on_host: bool, share: bool, stream: int, versioned: bool, /
) -> Any: ...
def _transpose(x: ArrayLike, /, *axes: _Ints) -> Array: ...
def _trim_zeros(x: ArrayLike, front: bool, back: bool, axis: _Ints | None, /) -> Array: ...
def _uniform(
    key: _Pair, shape: _Ints, dtype: DTypeLike | None = None, *, device: Device | str | None = None
) -> Array: ...
def _unpackbits(x: ArrayLike, axis: _Ints | None, bitorder: str, /) -> Array: ...
def _unravel_index(indices: ArrayLike, shape: _Ints, /) -> Array: ...
def _upload(buffer: Any, dtype: DTypeLike, /) -> Any: ...
def _use_device(device: Device | None, /) -> None: ...
def _view(x: ArrayLike, dtype: DTypeLike | None, /) -> Array: ...
def _draw(
    key: _Pair,
    distribution: str,
    parameters: Sequence[ArrayLike],
    shape: _Ints,
    dtype: DTypeLike | None,
    /,
) -> Array: ...
def _multinomial(key: _Pair, trials: ArrayLike, chances: ArrayLike, shape: _Ints, /) -> Array: ...
def _pad_with_margins(
    x: ArrayLike, before: _Ints, after: _Ints, mode: str, *settings: float
) -> Array: ...
def _place(x: ArrayLike, mask: ArrayLike, values: ArrayLike, takes_turns: bool, /) -> Array: ...
def _as_strided(x: Array, offset: int, shape: _Ints, strides: _Ints, /) -> Array: ...
def _cholesky(a: ArrayLike, upper: bool, /) -> Array: ...
def _cond(a: ArrayLike, norm: str, /) -> Array: ...
def _det(a: ArrayLike, /) -> Array: ...
def _eigh(a: ArrayLike, upper: bool, /) -> tuple[Array, Array]: ...
def _inv(a: ArrayLike, /) -> Array: ...
def _lstsq(a: ArrayLike, b: ArrayLike, tolerance: float | None, /) -> tuple[Array, ...]: ...
def _lu(a: ArrayLike, /) -> tuple[Array, Array]: ...
def _lu_solve(a: ArrayLike, indices: ArrayLike, b: ArrayLike, /) -> Array: ...
def _matrix_norm(a: ArrayLike, norm: str, /) -> Array: ...
def _matrix_power(a: ArrayLike, count: int, /) -> Array: ...
def _matrix_rank(a: ArrayLike, tolerance: ArrayLike | None, /) -> Array: ...
def _pinv(a: ArrayLike, tolerance: ArrayLike | None, /) -> Array: ...
def _polyfit(
    x: ArrayLike, y: ArrayLike, degree: int, weights: ArrayLike | None, tolerance: float | None, /
) -> tuple[Array, ...]: ...
def _qr(a: ArrayLike, complete: bool, /) -> tuple[Array, Array]: ...
def _slogdet(a: ArrayLike, /) -> tuple[Array, Array]: ...
def _solve(a: ArrayLike, b: ArrayLike, /) -> Array: ...
def _solve_triangular(a: ArrayLike, b: ArrayLike, upper: bool, unit: bool, /) -> Array: ...
def _svd(a: ArrayLike, complete: bool, /) -> tuple[Array, Array, Array]: ...
def _svdvals(a: ArrayLike, /) -> Array: ...
def _vector_norm(x: ArrayLike, power: float, axis: _Ints | None, keep: bool, /) -> Array: ...
