"""NumPy's spellings for averages, quantiles, covariance and histograms."""

from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_tuple

from weft import _weft
from weft._casting import is_sequence, store
from weft._weft import Array

__all__ = [
    "average",
    "corrcoef",
    "cov",
    "histogram",
    "histogram2d",
    "histogram_bin_edges",
    "histogramdd",
    "nanpercentile",
    "nanquantile",
    "percentile",
    "quantile",
]


def average(
    a: Any, axis: Any = None, weights: Any = None, returned: bool = False, *, keepdims: bool = False
) -> Any:
    """sum(a * weights) / sum(weights); if `returned`, also the latter sum."""
    a = _weft.asarray(a)
    if weights is None:
        mean, weights = a.mean(axis, keepdims=keepdims), True
    else:
        weights = _weft.asarray(weights, device=a.device)
        if weights.shape != a.shape:
            if axis is None:
                raise TypeError("weights of another shape than the array's need an axis")
            axes = normalize_axis_tuple(axis, a.ndim)
            if weights.shape != tuple(a.shape[one] for one in axes):
                raise ValueError(f"weights of shape {weights.shape} do not go with those axes")
            weights = weights.reshape(weights.shape + (1,) * (a.ndim - len(axes)))
            weights = _weft.moveaxis(weights, range(len(axes)), axes)
        mean = _weft._average(a, weights, axis, keepdims)
    if not returned:
        return mean
    return mean, _weft.broadcast_to(weights, a.shape).sum(axis, mean.dtype, keepdims=keepdims)


def _quantile_function(name: str, whole: int, skips_nan: bool, text: str) -> Any:
    def function(
        a: Any,
        q: Any,
        axis: Any = None,
        out: Any = None,
        overwrite_input: bool = False,
        method: str = "linear",
        keepdims: bool = False,
    ) -> Any:
        fractions = numpy.asarray(q, "float64") / whole
        a = _weft.asarray(a)
        if fractions.ndim > 2:
            raise ValueError("q has more than two axes")
        is_float = hasattr(q, "dtype") and q.dtype.kind == "f" and not isinstance(q, float)
        widest = q.dtype if is_float else _weft._default_float(a.device)
        dtype = None if type(q) in (int, float) else _weft.result_type(a, widest)
        result = _weft._quantile(a, fractions.ravel(), axis, keepdims, method, skips_nan, dtype)
        result = result.reshape(fractions.shape + result.shape[1:])
        return store(result if result.ndim else result[()], out)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = text
    return function


quantile = _quantile_function("quantile", 1, False, "The value with a fraction q below it.")
percentile = _quantile_function("percentile", 100, False, "The value with q percent below it.")
nanquantile = _quantile_function("nanquantile", 1, True, "quantile, leaving NaN out.")
nanpercentile = _quantile_function("nanpercentile", 100, True, "percentile, leaving NaN out.")


def _variables(x: Any, y: Any, rowvar: bool) -> Array:
    parts = [_weft.asarray(part) for part in ([x] if y is None else [x, y])]
    if any(part.ndim > 2 for part in parts):
        raise ValueError("the data has more than two axes")
    return _weft.vstack([part if rowvar else part.T for part in parts])


def cov(
    m: Any,
    y: Any = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: Any = None,
    aweights: Any = None,
    *,
    dtype: Any = None,
) -> Array:
    """The covariance of each pair of rows, or unless rowvar of columns."""
    if ddof is not None and ddof != int(ddof):
        raise ValueError("ddof must be an integer")
    correction = int(not bias) if ddof is None else ddof
    variables = _variables(m, y, rowvar)
    dtype = dtype if len(variables) else None  # as in NumPy
    return _weft._cov(variables, correction, fweights, aweights, dtype).squeeze()


def corrcoef(x: Any, y: Any = None, rowvar: bool = True, *, dtype: Any = None) -> Array:
    """Pearson's correlation of each pair of rows, or unless rowvar of columns."""
    return _weft._corrcoef(_variables(x, y, rowvar), dtype).squeeze()


def histogram(
    a: Any, bins: Any = 10, range: Any = None, density: bool = False, weights: Any = None
) -> tuple[Array, Array]:
    """Counts and edges, for a number of equal bins or a vector of edges."""
    if isinstance(bins, str):
        raise ValueError(f"Weft has no rule {bins!r} to choose bins: give a count or edges")
    if range is not None and len(range) != 2:
        raise ValueError("range is a pair of numbers")
    counts, edges = _weft._histogram(a, bins, range, weights)
    return _weft._density(counts, [edges]) if density else counts, edges


def histogram_bin_edges(a: Any, bins: Any = 10, range: Any = None, weights: Any = None) -> Array:
    """The edges that histogram gives."""
    return histogram(a, bins, range)[1]


def histogramdd(
    sample: Any, bins: Any = 10, range: Any = None, density: bool = False, weights: Any = None
) -> tuple[Array, list[Array]]:
    """Counts in a grid and its edges, for rows of points or a list of coordinates. Waits."""
    if getattr(sample, "ndim", 0) == 2:
        lines = list(_weft.asarray(sample).T)
    else:
        lines = list(_weft._atleast(sample, 2))
    each = list(bins) if is_sequence(bins) else [bins] * len(lines)
    limits = [None] * len(lines) if range is None else range
    edges = [
        _weft._histogram(x if limit is None else x[:0].astype(int), own, limit, None)[1]
        for x, own, limit in zip(lines, each, limits, strict=True)
    ]
    counts = _weft._histogramdd(lines, edges, weights)
    return _weft._density(counts, edges) if density else counts, edges


def histogram2d(
    x: Any, y: Any, bins: Any = 10, range: Any = None, density: bool = False, weights: Any = None
) -> tuple[Array, Array, Array]:
    """histogramdd of two coordinates: the counts, and the edges for each. Waits."""
    is_shared = is_sequence(bins) and len(bins) != 2
    points = _weft.stack([x, y])
    counts, edges = histogramdd(
        points.T, [bins, bins] if is_shared else bins, range, density, weights
    )
    return counts, edges[0], edges[1]
