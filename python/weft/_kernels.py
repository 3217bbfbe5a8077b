"""Users' own kernels and functions, written in the kernel language."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from weft import _weft
from weft._dtypes import DType
from weft._weft import Array

Source: TypeAlias = str | os.PathLike[str]
Sizes: TypeAlias = int | Sequence[int]


def _text_and_file(source: Source) -> tuple[str | None, str | None]:
    return (source, None) if isinstance(source, str) else (None, os.fspath(source))


def _definition(name: str, value: DType | str | float) -> str:
    if isinstance(value, bool):
        value = str(value).lower()
    text = value.kernel_name if isinstance(value, DType) else str(value)
    if not name.isidentifier() or "," in text:
        raise ValueError(f"{name}={text} is not one definition")
    return f"{name}={text}"


class Parameter(NamedTuple):
    name: str
    dtype: DType
    access: Literal["scalar", "read", "write", "atomic"]


class Kernel:
    """A kernel from source text, or from the file that a pathlib.Path names.

    It is checked here, with no device; a refusal is a CompileError. `entry` picks one of several
    kernels, `definitions` binds open types and constants, and `block` is the default block size.
    """

    def __init__(
        self,
        source: Source,
        /,
        definitions: Mapping[str, DType | str | float] | None = None,
        *,
        entry: str | None = None,
        block: Sizes = (),
    ) -> None:
        bound = ", ".join(_definition(*item) for item in (definitions or {}).items())
        self._kernel = _weft._build_kernel(*_text_and_file(source), entry, bound, block)
        self.name, parameters = _weft._describe_kernel(self._kernel)
        self.parameters = tuple(Parameter(*parameter) for parameter in parameters)

    def __call__(
        self, *arguments: Any, threads: Sizes = (), blocks: Sizes = (), block: Sizes = ()
    ) -> Any:
        """The new value of the array that the kernel writes, or a tuple if it writes several.

        No argument changes. Sizes run x, y, z. With neither `threads` (the least number) nor
        `blocks`, there is a thread for each element of the first result; that is refused where it
        may be too few, as for a kernel that scatters a larger array or writes `out[block_id.x]`.
        """
        counts_threads = threads != ()
        if counts_threads and blocks != ():
            raise ValueError("give either threads or blocks")
        grid = threads if counts_threads else blocks
        results = _weft._launch(self._kernel, arguments, grid, block, counts_threads)
        return results[0] if len(results) == 1 else results

    def __repr__(self) -> str:
        return f"<weft.Kernel {self.name}({', '.join(one.name for one in self.parameters)})>"


class Function:
    """The function of scalars called `name` in a source, which may hold its helpers too."""

    def __init__(self, source: Source, name: str, /) -> None:
        self._function = _weft._build_function(*_text_and_file(source), name)
        self.name = name

    def __call__(self, *operands: Any, dtype: Any = None) -> Array:
        """Elementwise: it broadcasts and fuses like the built-in operations.

        Operands take the parameters' types, and the result the return type unless `dtype` is given.
        """
        return _weft._apply(self._function, operands, dtype)

    def reduce(
        self, x: Any, /, identity: float, axis: Sizes | None = None, *, keepdims: bool = False
    ) -> Array:
        """For a function of two elements that is associative and commutative."""
        return _weft._reduce(self._function, x, identity, axis, keepdims)

    def scan(self, x: Any, /, axis: int = -1) -> Array:
        """The inclusive scan, for a function of two elements that is associative."""
        return _weft._scan(self._function, x, axis)

    def __repr__(self) -> str:
        return f"<weft.Function {self.name}>"
