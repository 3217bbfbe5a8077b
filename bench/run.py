"""Times the workloads in Weft beside PyTorch eager, torch.compile, JAX and CuPy.

With --device cpu the sizes are smaller, and the peers are NumPy, torch.compile and JAX on the CPU.
"""

import argparse
import json
import os
import sys
import tempfile
from functools import partial
from math import prod
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import chart
from workloads.applications import APPLICATIONS
from workloads.native import Weft
from workloads.peers import Measurement, Peers, plain_bandwidth
from workloads.programs import ROWS, Row, Size
from workloads.reference import TOLERANCE, Reference
from workloads.timing import seconds_per_call

Record = dict[str, Any]
WORKLOADS = {row.name for row in ROWS}
SCORES = {
    "score": WORKLOADS,
    "score without matrix products": WORKLOADS - {"matmul", "gemv", "batched_small"},
    "applications": {row.name for row in APPLICATIONS},
}


def size_on(options: str) -> Size:
    return "cpu" if "cpu" in options.replace(":", ",").split(",") else "full"


def measure_row(weft: Weft, row: Row, size: Size, reference: Reference) -> Record:
    with weft.uploaded(row.inputs(size)) as inputs:
        first, launches, peak = weft.first_call(row, inputs)
        error = reference.error(weft.results(row, inputs))
        seconds = seconds_per_call(partial(weft.time_calls, row, inputs))
    return {"us": seconds * 1e6, "first_ms": first * 1e3, "launches": launches,
            "peak_mib": peak / 2**20, "error": error}  # fmt: skip


def measure_device(
    weft: Weft, options: str, rows: list[Row], references: dict[tuple[str, Size], Reference]
) -> Record:
    size = size_on(options)
    with weft.device(options) as name:
        records = {
            row.name: measure_row(weft, row, size, references[row.name, size]) for row in rows
        }
        for row in (row for row in rows if (row.name, "odd") in references):
            odd = measure_row(weft, row, "odd", references[row.name, "odd"])
            record = records[row.name]
            work = row.work(row.odd_shapes) / row.work(row.shapes)
            record["odd_throughput"] = work * record["us"] / odd["us"]
            record["error"] = max(record["error"], odd["error"])
    with weft.device(options):
        for row in rows:
            with weft.uploaded(row.inputs(size)) as inputs:
                records[row.name]["warm_first_ms"] = weft.first_call(row, inputs)[0] * 1e3
    return {"name": name, "rows": records}


def measure_peers(rows: list[Row], size: Size) -> dict[str, dict[str, Measurement]]:
    """The applications take their own turn: with the workloads, the peers would fill 80 GB."""
    peers: dict[str, dict[str, Measurement]] = {}
    for group in (WORKLOADS, SCORES["applications"]):
        names = [row.name for row in rows if row.name in group]
        for peer, measurements in Peers(names, size).measure().items():
            peers.setdefault(peer, {}).update(measurements)
    return peers


def measure(arguments: argparse.Namespace, rows: list[Row]) -> Record:
    size = size_on(arguments.device[0])
    peers = measure_peers(rows, size) if arguments.peers else {}
    references = {(row.name, size): Reference(row, size) for row in rows}
    if arguments.odd:
        references |= {(row.name, "odd"): Reference(row, "odd") for row in rows if row.odd_shapes}
    report: Record = {
        "bandwidth": None if size == "cpu" else plain_bandwidth(),
        "peers": {},
        "devices": {},
    }
    for peer, measurements in peers.items():
        report["peers"][peer] = {
            name: {"us": m.seconds * 1e6, "error": references[name, size].error(m.samples, True)}
            for name, m in measurements.items()
        }
    weft = Weft(arguments.build)
    for options in arguments.device:
        try:
            report["devices"][options] = measure_device(weft, options, rows, references)
        except RuntimeError as error:
            print(f"{options}: {error}", file=sys.stderr)
    return report


def cell(value: float | None, form: str) -> str:
    return f"{'-' if value is None else format(value, form):>9}"


def print_peers(report: Record, rows: list[Row]) -> None:
    print(
        f"\n{'microseconds':14}" + "".join(f"{peer:>9}" for peer in report["peers"]) + "    error"
    )
    for row in rows:
        records = [peer[row.name] for peer in report["peers"].values()]
        times = "".join(cell(record["us"], ".1f") for record in records)
        print(f"{row.name:14}{times}{cell(max(record['error'] for record in records), '.0e')}")


def print_device(report: Record, options: str, rows: list[Row]) -> None:
    records = report["devices"][options]["rows"]
    print(f"\n{options}: {report['devices'][options]['name']}")
    titles = ("us", "vs peer", "of floor", "odd", "launches", "peak MiB", "first ms", "error")
    print(" " * 14 + "".join(f"{title:>9}" for title in titles))
    ratios = chart.speedups(report, options)
    for row in rows:
        record, share = records[row.name], None
        if row.passes and report["bandwidth"]:
            share = row.passes * 4e6 * prod(row.shapes[0]) / report["bandwidth"] / record["us"]
        print(
            f"{row.name:14}{cell(record['us'], '.1f')}{cell(ratios.get(row.name), '.2f')}"
            f"{cell(share, '.0%')}{cell(record.get('odd_throughput'), '.0%')}"
            f"{cell(record['launches'], 'd')}{cell(record['peak_mib'], '.0f')}"
            f"{cell(record['first_ms'], '.0f')}{cell(record['error'], '.0e')}"
            + ("  WRONG" if record["error"] > TOLERANCE else "")
        )
    for title, names in SCORES.items():
        if names <= ratios.keys():
            print(f"{title}: {geometric_mean(ratios[name] for name in names):.2f}")
    firsts = [
        records[name]
        for name in records.keys() & SCORES["score without matrix products"] or records
    ]
    cold, warm = (median(r[key] for r in firsts) for key in ("first_ms", "warm_first_ms"))
    print(f"median first call: {cold:.1f} ms with an empty cache, {warm:.1f} ms with a warm one")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help="rows to run; all by default")
    parser.add_argument("--build", type=Path, required=True, help="the build folder")
    parser.add_argument("--device", action="append", help="device options; may be repeated")
    parser.add_argument("--no-peers", dest="peers", action="store_false")
    parser.add_argument("--odd", action="store_true", help="also run sizes off the powers of two")
    parser.add_argument("--json", type=Path, help="write every figure to this file")
    parser.add_argument("--chart", type=Path, help="draw the ratios to the peers in this SVG file")
    arguments = parser.parse_args()
    arguments.device = arguments.device or ["cuda", "webgpu"]
    sizes = {size_on(options) for options in arguments.device}
    if "cpu" in sizes and (len(sizes) > 1 or arguments.odd):
        parser.error("the CPU has sizes and peers of its own: run it alone, and without --odd")
    if unknown := set(arguments.rows) - {row.name for row in ROWS + APPLICATIONS}:
        parser.error(f"no such rows: {', '.join(sorted(unknown))}")
    rows = [row for row in ROWS + APPLICATIONS if not arguments.rows or row.name in arguments.rows]

    with tempfile.TemporaryDirectory() as empty_cache:
        os.environ["WEFT_CACHE_DIR"] = empty_cache
        report = measure(arguments, rows)
    if report["bandwidth"]:
        print(f"a plain kernel moves {report['bandwidth'] / 1e9:.0f} GB/s")
    if report["peers"]:
        print_peers(report, rows)
    for options in report["devices"]:
        print_device(report, options, rows)
    if arguments.json:
        arguments.json.write_text(json.dumps(report, indent=1))
    if arguments.chart and report["peers"]:
        arguments.chart.write_text(chart.draw(report))
    errors = [r["error"] for device in report["devices"].values() for r in device["rows"].values()]
    return 0 if errors and max(errors) <= TOLERANCE else 1


if __name__ == "__main__":
    sys.exit(main())
