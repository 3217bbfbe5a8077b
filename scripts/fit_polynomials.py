"""Prints src/lang/prelude/math_polynomials.wk. Needs mpmath.

Each polynomial is the weighted minimax fit, by Remez's exchange, of what is left of a function
once its leading terms are taken out. The weight turns its error into the function's relative error.
"""

import struct
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from mpmath import mp  # type: ignore[import-untyped]

mp.dps = 70
GRID_POINTS = 1200
EXCHANGES = 8

Number = Any  # mpmath has no type information


@dataclass
class Fit:
    name: str
    comment: str
    interval: tuple[float, float]
    function: Callable[[Number], Number]
    weight: Callable[[Number], Number]
    terms: dict[str, int]


def odd_series(function: Callable[[Number], Number]) -> Callable[[Number], Number]:
    return lambda x: (function(mp.sqrt(x)) / mp.sqrt(x) - 1) / x


def scaled_erfc(t: Number) -> Number:
    x = 3 * (1 + t) / (1 - t)
    return (1 + 2 * x) * mp.exp(x**2) * mp.erfc(x) - 1


def stirling_rest(square: Number) -> Number:
    x = 1 / mp.sqrt(square)
    return (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2) * x


def scaled_i0(t: Number) -> Number:
    x = 16 / (1 + t)
    return mp.besseli(0, x) * mp.sqrt(x) * mp.exp(-x)


FITS = [
    Fit(
        "_exp_series",
        "exp(x) = 1 + x + x^2 P(x), for |x| <= log(2) / 2",
        (-0.3467, 0.3467),
        lambda x: (mp.expm1(x) - x) / x**2,
        lambda x: abs(x),
        {"float": 5, "double": 11},
    ),
    Fit(
        "_log_series",
        "log(1 + x) = x + x^2 P(x), for 1 + x within a factor of sqrt(2) of 1",
        (-0.2929, 0.4143),
        lambda x: (mp.log1p(x) - x) / x**2,
        lambda x: abs(x),
        {"float": 9, "double": 21},
    ),
    Fit(
        "_atanh_series",
        "atanh(s) = s + s^3 / 3 + s^5 P(s^2), for |s| <= 0.172, to ten more bits than the type has",
        (0, 0.02944),
        lambda x: (odd_series(mp.atanh)(x) - mp.mpf(1) / 3) / x,
        lambda x: x**2,
        {"float": 3, "double": 7},
    ),
    Fit(
        "_sin_series",
        "sin(r) = r + r^3 P(r^2), for |r| <= 0.8",
        (0, 0.64),
        odd_series(mp.sin),
        lambda x: x,
        {"float": 3, "double": 6},
    ),
    Fit(
        "_cos_series",
        "cos(r) = 1 + r^2 P(r^2), for |r| <= 0.8",
        (0, 0.64),
        lambda x: (mp.cos(mp.sqrt(x)) - 1) / x,
        lambda x: x,
        {"float": 4, "double": 7},
    ),
    Fit(
        "_tan_series",
        "tan(r) = r + r^3 P(r^2), for |r| <= 0.8",
        (0, 0.64),
        odd_series(mp.tan),
        lambda x: x,
        {"float": 7, "double": 15},
    ),
    Fit(
        "_asin_series",
        "asin(r) = r + r^3 P(r^2), for |r| <= 1/2",
        (0, 0.25),
        odd_series(mp.asin),
        lambda x: x,
        {"float": 5, "double": 12},
    ),
    Fit(
        "_atan_series",
        "atan(r) = r + r^3 P(r^2), for |r| <= 1",
        (0, 1),
        odd_series(mp.atan),
        lambda x: x,
        {"float": 8, "double": 20},
    ),
    Fit(
        "_erf_series",
        "erf(r) = r + r P(r^2), for |r| <= 1",
        (0, 1),
        lambda x: mp.erf(mp.sqrt(x)) / mp.sqrt(x) - 1,
        lambda _: 1,
        {"float": 6, "double": 12},
    ),
    Fit(
        "_erfc_series",
        "erf(1 + x) = 1 - 2^P(x), for 0 <= x <= 5",
        (0, 5),
        lambda x: mp.log(mp.erfc(1 + x), 2),
        lambda x: mp.erfc(1 + x) + mp.mpf(10) ** -14,
        {"float": 6, "double": 18},
    ),
    Fit(
        "_scaled_erfc_series",
        "(1 + 2 x) exp(x^2) erfc(x) = 1 + P((x - 3) / (x + 3)), for 0 <= x <= 28",
        (-1, 0.8065),
        scaled_erfc,
        lambda _: 1,
        {"float": 11, "double": 24},
    ),
    Fit(
        "_lgamma_series",
        "lgamma(2 + x) = x P(x), for |x| <= 1/2",
        (-0.5, 0.5),
        lambda x: mp.loggamma(2 + x) / x,
        lambda _: 1,
        {"float": 9, "double": 19},
    ),
    Fit(
        "_stirling_series",
        "lgamma(x) = (x - 1/2) log(x) - x + log(2 pi) / 2 + P(1 / x^2) / x, for x >= 8",
        (0, 1 / 64),
        stirling_rest,
        lambda _: 1,
        {"float": 2, "double": 6},
    ),
    Fit(
        "_i0_series",
        "i0(x) = 1 + x^2 P(x^2), for |x| <= 8",
        (0, 64),
        lambda x: (mp.besseli(0, mp.sqrt(x)) - 1) / x,
        lambda x: x / mp.besseli(0, mp.sqrt(x)),
        {"float": 9, "double": 14},
    ),
    Fit(
        "_scaled_i0_series",
        "sqrt(x) exp(-x) i0(x) = P(16 / x - 1), for x >= 8",
        (-1, 1),
        scaled_i0,
        lambda _: 1,
        {"float": 6, "double": 25},
    ),
]


def minimax(fit: Fit, terms: int) -> tuple[list[Number], Number]:
    """The coefficients, lowest first, and the largest weighted error."""
    low, high = fit.interval
    angles = (mp.pi * (i + 0.5) / GRID_POINTS for i in range(GRID_POINTS))
    grid = [low + (high - low) * (1 - mp.cos(angle)) / 2 for angle in angles]
    values = [fit.function(x) for x in grid]
    weights = [fit.weight(x) for x in grid]
    chosen = [(2 * i + 1) * GRID_POINTS // (2 * terms + 3) for i in range(terms + 1)]
    for _ in range(EXCHANGES):
        rows = [
            [grid[i] ** power for power in range(terms)] + [(-1) ** row / weights[i]]
            for row, i in enumerate(chosen)
        ]
        coefficients = list(mp.lu_solve(rows, [values[i] for i in chosen]))[:terms]
        errors = [
            (mp.polyval(coefficients[::-1], x) - value) * weight
            for x, value, weight in zip(grid, values, weights, strict=True)
        ]
        chosen = alternating_peaks(errors, terms + 1)
    return coefficients, max(map(abs, errors))


def alternating_peaks(errors: list[Number], count: int) -> list[int]:
    runs = groupby(range(len(errors)), key=lambda i: errors[i] > 0)
    peaks = [max(run, key=lambda i: abs(errors[i])) for _, run in runs]
    while len(peaks) > count:
        peaks.pop(0 if abs(errors[peaks[0]]) < abs(errors[peaks[-1]]) else -1)
    return peaks


def literal(value: Number, kind: str) -> str:
    if kind == "double":
        return repr(float(value))
    return f"{struct.unpack('f', struct.pack('f', float(value)))[0]:.9g}f"


def print_fit(fit: Fit) -> None:
    print(f"\n// {fit.comment}")
    for index, (kind, terms) in enumerate(fit.terms.items()):
        coefficients, error = minimax(fit, terms)
        highest, *middle, lowest = (literal(value, kind) for value in reversed(coefficients))
        print("\n" * (index > 0) + f"{kind} {fit.name}({kind} x) {{ // error {float(error):.1e}")
        print(f"    {kind} p = {highest};")
        for value in middle:
            print(f"    p = fma(p, x, {value});")
        print(f"    return fma(p, x, {lowest});\n}}")


def print_two_over_pi(words: int = 40) -> None:
    with mp.workprec(32 * words + 64):
        bits = int(mp.ldexp(2 / mp.pi, 32 * (words - 2)))
    text = ", ".join(f"0x{bits >> 32 * i & 0xFFFFFFFF:08x}u" for i in reversed(range(words)))
    print("\n// The bits of 2 / pi, with 64 zeros before the point.")
    print(f"const uint _TWO_OVER_PI[{words}] = {{")
    print(textwrap.fill(text, 100, initial_indent="    ", subsequent_indent="    ") + "};")


if __name__ == "__main__":
    print("// Written by scripts/fit_polynomials.py.")
    for each in FITS:
        print_fit(each)
    print_two_over_pi()
