"""Draws the figures that run.py wrote with --json: chart.py FIGURES.json CHART.svg"""

import json
import math
import sys
from html import escape
from pathlib import Path
from typing import Any

from workloads.programs import ROWS

WIDTH, LEFT, RIGHT, TOP, ROW_HEIGHT, BAR_HEIGHT = 760, 120, 50, 96, 26, 10
COLOURS = ["#2a78d6", "#eb6834"]
NAMES = {"cuda": "CUDA", "webgpu": "WebGPU"}


def speedups(report: dict[str, Any], device: str) -> dict[str, float]:
    """The best peer's time over Weft's, for each row. Empty where no peer ran."""
    peers = report["peers"].values()
    return {
        name: min(peer[name]["us"] for peer in peers) / record["us"]
        for name, record in report["devices"][device]["rows"].items()
        if peers
    }


def text(x: float, y: float, words: str, size: int = 12, anchor: str = "start") -> str:
    position = f'x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"'
    return f'<text {position} font-size="{size}">{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return (
        f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" fill="{colour}"/>'
    )


def draw(report: dict[str, Any]) -> str:
    workloads = {row.name for row in ROWS}
    series = {
        device: {name: x for name, x in speedups(report, device).items() if name in workloads}
        for device in report["devices"]
    }
    first = next(iter(series))
    names = sorted(series[first], key=lambda name: -series[first][name])
    octaves = [math.log2(ratio) for ratios in series.values() for ratio in ratios.values()]
    low, high = math.floor(min(*octaves, 0) - 0.3), math.ceil(max(*octaves, 1))
    height = TOP + ROW_HEIGHT * len(names) + 10

    def place(ratio: float) -> float:
        return LEFT + (math.log2(ratio) - low) / (high - low) * (WIDTH - LEFT - RIGHT)

    parts = [
        box(0, 0, WIDTH, height, "#fff"),
        text(
            12,
            24,
            f"Weft's speed over the best peer on each row, {report['devices'][first]['name']}",
            15,
        ),
        text(
            12,
            44,
            "Peers: PyTorch eager, torch.compile, JAX and CuPy. Bars to the left are losses.",
        ),
    ]
    for octave in range(low, high + 1):
        x = place(2.0**octave)
        parts.append(box(x - 0.5, TOP - 6, 1, height - TOP, "#ddd" if octave else "#333"))
        parts.append(text(x, TOP - 10, f"{2.0**octave:g}x", anchor="middle"))
    parts += [
        text(LEFT - 10, TOP + ROW_HEIGHT * i + 15, name, anchor="end")
        for i, name in enumerate(names)
    ]
    for number, (device, ratios) in enumerate(series.items()):
        colour, x = COLOURS[number % len(COLOURS)], 12 + 100 * number
        parts += [box(x, 55, 10, 10, colour), text(x + 15, 64, NAMES.get(device, device))]
        for i, name in enumerate(names):
            y, end = TOP + ROW_HEIGHT * i + (BAR_HEIGHT + 1) * number, place(ratios[name])
            parts.append(box(min(end, place(1)), y, abs(end - place(1)), BAR_HEIGHT, colour))
            gap, anchor = (4, "start") if ratios[name] >= 1 else (-4, "end")
            parts.append(text(end + gap, y + 9, f"{ratios[name]:.2f}", 10, anchor))
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}"'
        ' font-family="sans-serif" fill="#222">'
    )
    return "\n".join([head, *parts, "</svg>\n"])


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    Path(sys.argv[2]).write_text(draw(json.loads(Path(sys.argv[1]).read_text())))
