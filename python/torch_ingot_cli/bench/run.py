"""Times Ingot beside torch.cuda, or beside the CPU where there is no CUDA."""

import argparse
import functools
import json
import multiprocessing
import os
import statistics
import sys
import traceback
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from torch_ingot_cli.bench import suite
from torch_ingot_cli.bench.measure import Result, Row, Setting, measure
from torch_ingot_cli.bench.memory_bound import COPY
from torch_ingot_cli.bench.rows import ROWS
from torch_ingot_cli.versions import versions

LINE = "{:32}{:30}{:>10}{:>16}{:>11}{:>9}  {}"
NEAR_COPY = 0.9
FORMAT_VERSION = 1


def baseline_device() -> tuple[str, str]:
    if torch.cuda.is_available():
        return "cuda", torch.cuda.get_device_name()
    return "cpu", f"{torch.get_num_threads()} threads"


def duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.2f} s"
    return f"{seconds * 1e6:.1f} us" if seconds < 1e-3 else f"{seconds * 1e3:.2f} ms"


def rate(result: Result) -> str:
    if result.flop_rate:
        gigaflops = result.flop_rate / 1e9
        return f"{gigaflops:.1f} GFLOP/s" if gigaflops < 1000 else f"{gigaflops / 1000:.1f} TFLOP/s"
    return f"{result.bandwidth / 1e9:.1f} GB/s" if result.bandwidth else ""


def measure_by_name(name: str, setting: Setting) -> Result:
    """For the baseline's process, to which a row's functions cannot be sent."""
    return measure(next(row for row in ROWS if row.name == name), setting)


@functools.cache
def copy_bandwidth(baseline: ProcessPoolExecutor) -> float:
    """The card's: the better of the two sides."""
    ours = measure(COPY, Setting("ingot", small=False))
    return max(ours.bandwidth, baseline.submit(measure, COPY, Setting("cuda", small=False)).result().bandwidth)


def verdict(row: Row, ours: Result, theirs: Result, baseline: ProcessPoolExecutor) -> str:
    parts = []
    if row.target:
        met, reason = theirs.seconds / ours.seconds >= row.target, ""
        if not met and row.bounded_by_memory:
            share = ours.bandwidth / copy_bandwidth(baseline)
            met, reason = share >= NEAR_COPY, f", at {share:.0%} of a copy's bandwidth"
        parts.append(f"{row.target}x {'met' if met else 'MISSED'}{reason}")
    if row.memory_target:
        ratio = ours.peak_bytes / theirs.peak_bytes
        parts.append(f"memory {ratio:.2f}x {'met' if ratio <= row.memory_target else 'MISSED'}")
    return "; ".join(parts)


def run_row(row: Row, other: str, small: bool, baseline: ProcessPoolExecutor) -> dict[str, Any]:
    """Prints a row's line, and returns its figures."""
    ours = measure(row, Setting("ingot", small))
    figures: dict[str, Any] = {"ingot": asdict(ours)}
    cells = [row.name, ours.description, duration(ours.seconds), rate(ours), "", "", ""]
    if row.compared:
        if row.against:
            against, theirs = row.against.name, measure(row.against, Setting("ingot", small))
        else:
            against = "cpu" if row.against_cpu else other
            theirs = baseline.submit(measure_by_name, row.name, Setting(against, small)).result()
        speed = theirs.seconds / ours.seconds
        outcome = "" if small else verdict(row, ours, theirs, baseline)
        figures |= {"against": against, "other": asdict(theirs), "speed": speed}
        if outcome:
            figures |= {"target": row.target, "verdict": outcome}
        cells[4:] = duration(theirs.seconds), f"{speed:.2f}x", outcome + (f" (beside {against})" if row.against else "")
    print(LINE.format(*cells).rstrip(), flush=True)
    return figures


def print_suite_mean(results: Sequence[dict[str, Any]], small: bool) -> None:
    speeds = {result["name"]: result["speed"] for result in results if "speed" in result}
    if all(row.name in speeds for row in suite.ROWS):
        mean = statistics.geometric_mean(speeds[row.name] for row in suite.ROWS)
        outcome = "" if small else f"{suite.TARGET}x {'met' if mean >= suite.TARGET else 'MISSED'}"
        print(LINE.format("suite", "geometric mean", "", "", "", f"{mean:.2f}x", outcome).rstrip())


def compare(rows: Sequence[Row], baseline: ProcessPoolExecutor, file: Path | None) -> bool:
    """Prints the table, and returns whether no row failed."""
    device = torch.ingot.get_device_properties()
    other, other_name = baseline.submit(baseline_device).result()
    small = other == "cpu" or device.kind == "cpu"
    print(f"ingot: {device.name}\n{other}: {other_name}, torch {torch.__version__}\n")
    print(LINE.format("row", "work", "ingot", "rate", other, "speed", "" if small else "target"))

    results: list[dict[str, Any]] = []
    report = {
        "format": "ingot-bench",
        "version": FORMAT_VERSION,
        "versions": versions(),
        "device": {"name": device.name, "driver": device.driver, "kind": device.kind},
        "baseline": {"device": other, "name": other_name},
        "small": small,
        "rows": results,
    }
    for row in rows:
        try:
            figures = run_row(row, other, small, baseline)
        except ModuleNotFoundError as error:
            figures = {"skipped": f"needs `pip install {error.name}`"}
            print(f"{row.name:32}skipped: {figures['skipped']}", flush=True)
        except RuntimeError as error:
            figures = {"error": str(error)}
            print(f"{row.name} failed:\n{traceback.format_exc(limit=-1)}", file=sys.stderr)
        results.append({"name": row.name, **figures})
        if file:  # after each row, so that a run that is cut short leaves what it has
            file.write_text(json.dumps(report, indent=1) + "\n")
    print_suite_mean(results, small)
    return not any("error" in result for result in results)


def main(arguments: Sequence[str]) -> int:
    names = ", ".join(row.name for row in ROWS)
    parser = argparse.ArgumentParser(prog="ingot bench", description=__doc__, epilog=f"Rows: {names}.")
    parser.add_argument("patterns", nargs="*", metavar="TEXT", help="run only the rows whose names contain this")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the figures to this file too")
    options = parser.parse_intermixed_args(arguments)
    for pattern in options.patterns:
        if not any(pattern in row.name for row in ROWS):
            parser.error(f"no row's name contains {pattern!r}; the rows are {names}")
    rows = [row for row in ROWS if not options.patterns or any(pattern in row.name for pattern in options.patterns)]
    if (file := options.json) and (file.is_dir() or not os.access(file if file.exists() else file.parent, os.W_OK)):
        parser.error(f"cannot write {file}")

    # A row that ran on the CPU would not be timing Ingot.
    os.environ.setdefault("INGOT_FALLBACK", "error")
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ["TORCH_DEVICE_BACKEND_AUTOLOAD"] = "0"
    # Not at the top: the baseline's process imports this file too, and naming our device breaks backward on CUDA.
    from torch_ingot import _C

    if reason := _C.unavailable_reason():
        print(f"ingot bench: {reason}", file=sys.stderr)
        return 1
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as baseline:
        return 0 if compare(rows, baseline, file) else 1
