"""Draws the README's chart of a benchmark run: each group's mean as a bar, and each of its rows as a dot."""

import math
from html import escape

from torch_ingot_cli.bench import report as reports
from torch_ingot_cli.processes import Message

# In pixels. PAR is where both sides are equally fast.
WIDTH, TOP, PITCH, PAR, DOUBLING = 760, 62, 24, 520, 56
# The axis, in doublings. A row beyond it is drawn at its end.
SLOWEST, FASTEST = -5, 4
LABELS = {
    "suite": "all models",
    "training": "models, training",
    "inference": "models, inference",
    "tuned": "models that we tuned on",
    "compiled": "compiled or captured",
    "products": "products of round sizes",
    "memory": "ops that memory limits",
    "fusion": "chains of eager ops",
    "ops": "other single ops",
    "host": "ops that the host limits",
}


def _position(speed: float) -> int:
    return round(PAR + DOUBLING * min(max(math.log2(speed), SLOWEST), FASTEST))


def _text(x: int, y: int, anchor: str, words: str) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'


def _label(group: str) -> str:
    if group.startswith("sweep_"):
        return f"random shapes: {group.removeprefix('sweep_')}"
    return LABELS.get(group, group.replace("_", " "))


def _line(report: Message, mean: Message, path: str, y: int) -> list[str]:
    speed = mean[f"{reports.PATHS[path]}speed"]
    left, right = sorted([PAR, _position(speed)])
    if path == "portable":
        indent, label, colour = 28, "portable kernels", "#ccc"
    else:
        indent, label = 12, _label(mean["group"]) + (" *" if mean["problems"] else "")
        colour = "#8dbbe0" if speed >= 1 else "#efb97f"
    speeds = reports.speeds(report, reports.rows_of(report, mean["group"]), path).values()
    return [
        _text(indent, y + 13, "start", label),
        _text(_position(2**SLOWEST) - 10, y + 13, "end", reports.ratio(speed)),
        f'<rect x="{left}" y="{y}" width="{right - left}" height="{PITCH - 8}" fill="{colour}"/>',
        *(f'<circle cx="{_position(each)}" cy="{y + 8}" r="2.5" opacity="0.6"/>' for each in speeds),
    ]


def draw(report: Message) -> str:
    order = [*LABELS]
    means = [mean for mean in reports.means(report) if "speed" in mean]
    means.sort(key=lambda mean: order.index(mean["group"]) if mean["group"] in order else len(order))
    lines = [(mean, path) for mean in means for path, prefix in reports.PATHS.items() if f"{prefix}speed" in mean]
    bottom = TOP + PITCH * len(lines)
    legend = "A bar is a group's geometric mean, and a dot one of its rows."
    if any(mean["problems"] for mean in means):
        legend += " * marks a group with a problem or a skipped row."
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 32}" font-family="sans-serif" '
        'font-size="13" fill="#222">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        _text(WIDTH // 2, 22, "middle", f"Speed over torch.cuda on one {report['device']['name']} (more is better)"),
        _text(WIDTH // 2, 42, "middle", legend),
    ]
    for power in range(SLOWEST, FASTEST + 1):
        x = _position(2**power)
        parts.append(f'<path d="M{x} {TOP - 4}V{bottom}" stroke="{"#ddd" if power else "#222"}"/>')
        parts.append(_text(x, bottom + 18, "middle", f"1/{2**-power}" if power < 0 else f"{2**power}x"))
    for number, (mean, path) in enumerate(lines):
        parts += _line(report, mean, path, TOP + PITCH * number)
    return "\n".join([*parts, "</svg>\n"])
