"""A run's means and tables, made from the same data that its JSON file holds."""

import math
import statistics
from collections import Counter
from collections.abc import Sequence

from torch_ingot_cli.processes import Message

FORMAT = {"format": "ingot-bench", "version": 1}
# The mean of these groups together is the headline figure.
SUITE = ("training", "inference")


def duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.2f} s"
    return f"{seconds * 1e6:.1f} us" if seconds < 1e-3 else f"{seconds * 1e3:.2f} ms"


def rate(figures: Message) -> str:
    if gigaflops := figures["flop_rate"] / 1e9:
        return f"{gigaflops:.1f} GFLOP/s" if gigaflops < 1000 else f"{gigaflops / 1000:.1f} TFLOP/s"
    return f"{figures['bandwidth'] / 1e9:.1f} GB/s" if figures["bandwidth"] else ""


def ratio(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:.2f}x" if value >= 0.095 else f"{value:.2g}x"


def against_baseline(report: Message, rows: Sequence[Message]) -> list[Message]:
    """The rows that count in a mean. One that is timed against the CPU or another row would inflate it."""
    return [row for row in rows if row.get("against") == report["baseline"]["device"]]


def _problem_name(problem: Message) -> str:
    side = {"ingot": "", "other": "baseline", "old": "old"}[problem["side"]]
    return f"differs from {side}" if problem["problem"] == "differs" else f"{side} {problem['problem']}".lstrip()


def _problem_names(row: Message) -> list[str]:
    if "skipped" in row:
        return ["skipped"]
    return [_problem_name(problem) for problem in row.get("problems", [])]


def rows_of(report: Message, group: str) -> list[Message]:
    return [row for row in report["rows"] if row["group"] in (SUITE if group == "suite" else [group])]


def _mean_of(report: Message, name: str) -> Message:
    rows = rows_of(report, name)
    problems = Counter(problem for row in rows for problem in _problem_names(row))
    mean: Message = {"group": name, "rows": len(rows), "problems": dict(problems)}
    if compared := against_baseline(report, rows):
        worst = min(compared, key=lambda row: row["speed"])
        mean |= {"speed": statistics.geometric_mean(row["speed"] for row in compared), "compared": len(compared)}
        mean |= {"worst": worst["name"], "worst_speed": worst["speed"]}
    if ratios := [row["speed_over_old"] for row in rows if "speed_over_old" in row]:
        mean["speed_over_old"] = statistics.geometric_mean(ratios)
    return mean


def means(report: Message) -> list[Message]:
    """Geometric means: the suite's, and then each group's, the slowest first."""
    groups = dict.fromkeys(row["group"] for row in report["rows"])
    suite = [_mean_of(report, "suite")] if rows_of(report, "suite") else []
    return suite + worst_first([_mean_of(report, group) for group in groups])


def worst_first(rows: Sequence[Message]) -> list[Message]:
    return sorted(rows, key=lambda row: row.get("speed", 0 if "error" in row else math.inf))


def problem_counts(mean: Message) -> str:
    return ", ".join(f"{count} {problem}" for problem, count in mean["problems"].items())


def notes(report: Message, row: Message) -> str:
    if "skipped" in row:
        return f"skipped: {row['skipped']}"
    parts = [problem.upper() for problem in _problem_names(row)]
    if "against" in row and not against_baseline(report, [row]):
        parts.append(f"against {row['against']}")
    if not row.get("alternated", True):
        parts.append("timed one side at a time")
    return "; ".join(filter(None, [*parts, row.get("verdict")]))


def description(row: Message) -> str:
    return next((row[role]["description"] for role in ("ingot", "other", "old") if role in row), "")


def without_empty_columns(lines: Sequence[Sequence[str]]) -> list[Sequence[str]]:
    """The first line holds the headings."""
    return list(zip(*(column for column in zip(*lines, strict=True) if any(column[1:])), strict=True))


def _table(lines: Sequence[Sequence[str]]) -> str:
    columns = zip(*without_empty_columns(lines), strict=True)
    padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in columns]
    return "\n".join("  ".join(cells).rstrip() for cells in zip(*padded, strict=True))


def _means_table(report: Message) -> str:
    lines = [["geometric mean", "speed", "over old", "of rows", "worst", "problems"]]
    for mean in means(report):
        worst = f"{ratio(mean['worst_speed'])} {mean['worst']}" if "worst" in mean else ""
        over_old = f"{mean['speed_over_old']:.3f}x" if "speed_over_old" in mean else ""
        count = f"{mean.get('compared', 0)} of {mean['rows']}"
        lines.append([mean["group"], ratio(mean.get("speed")), over_old, count, worst, problem_counts(mean)])
    return _table(lines)


def _rows_table(report: Message) -> str:
    lines = [["row", "speed", "over old", "ingot", report["baseline"]["device"], "rate", "work", "notes"]]
    for row in worst_first(report["rows"]):
        speeds = [ratio(row.get(key)) for key in ("speed", "speed_over_old")]
        times = [duration(row[role]["seconds"]) if role in row else "" for role in ("ingot", "other")]
        our_rate = rate(row["ingot"]) if "ingot" in row else ""
        lines.append([row["name"], *speeds, *times, our_rate, description(row), notes(report, row)])
    return _table(lines)


def summary(report: Message) -> str:
    problems = [
        f"{row['name']}: {_problem_name(problem)}: {problem['text']}"
        for row in report["rows"]
        for problem in row.get("problems", [])
    ]
    if report["not_run"]:
        problems.append(f"Not run: {', '.join(report['not_run'])}")
    return "\n\n".join(filter(None, [_means_table(report), "\n".join(problems), _rows_table(report)]))


def progress(report: Message, row: Message) -> str:
    done = len(report["rows"])
    over_old = f"{ratio(row['speed_over_old'])} over old" if "speed_over_old" in row else ""
    cells = [f"[{done}/{done + len(report['not_run'])}]", row["name"], ratio(row.get("speed")), over_old]
    return "  ".join(filter(None, [*cells, notes(report, row)]))
