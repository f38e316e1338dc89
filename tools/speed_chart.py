"""Draws the README's chart from the benchmark's figures in docs/performance.md: python -m tools.speed_chart"""

import math
import re
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"
CHART = DOCS / "speed.svg"

# The benchmark's rows that the chart shows, which include the slowest.
LABELS = {
    "add_small": "add, 256 floats",
    "gpt2_generate": "GPT-2 generate, half",
    "gpt2_step_bfloat16": "GPT-2 training step, bfloat16",
    "gpt2_step_float": "GPT-2 training step, float",
    "gpt2_step_both_compiled": "GPT-2 step, both compiled",
    "gpt2_decode_graph": "GPT-2 decoding, both captured",
    "resnet50_step": "ResNet-50 training step",
    "suite_llama_train": "Llama 1B training step",
    "suite_vit_infer": "ViT, inference",
    "suite_unet_infer": "diffusion UNet, inference",
    "add_large": "add, 1 GiB",
    "attention": "causal attention, both ways",
    "matmul_float": "matmul 4096, float",
    "matmul_half": "matmul 4096, half",
    "cholesky_large": "Cholesky, 4096",
}
ROW = re.compile(r"^\| `(\w+)`( †)? \|[^|]*\|[^|]*\| ([\d.]+) \|", re.MULTILINE)
WIDTH, TOP, PITCH, PAR, DOUBLING = 720, 44, 24, 510, 100  # in pixels; PAR is where both sides are equally fast


def position(speed: float) -> int:
    return round(PAR + DOUBLING * math.log2(speed))


def text(x: int, y: int, anchor: str, words: str) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{words}</text>'


def draw(page: str) -> str:
    rows = sorted((float(speed), LABELS[name] + mark) for name, mark, speed in ROW.findall(page) if name in LABELS)
    if len(rows) != len(LABELS):
        raise ValueError("docs/performance.md lacks the speed of a row that the chart shows")
    bottom = TOP + PITCH * len(rows)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 32}" font-family="sans-serif" '
        'font-size="13" fill="#222">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        text(WIDTH // 2, 24, "middle", "Speed over torch.cuda on the same card (more is better)"),
    ]
    for tick in 0.25, 0.5, 1, 2:
        parts.append(f'<path d="M{position(tick)} {TOP - 4}V{bottom}" stroke="{"#222" if tick == 1 else "#ddd"}"/>')
        parts.append(text(position(tick), bottom + 18, "middle", f"{tick}x"))
    for number, (speed, label) in enumerate(reversed(rows)):
        y, (left, right) = TOP + PITCH * number, sorted([PAR, position(speed)])
        colour = "#2a78b5" if speed >= 1 else "#d9822b"
        parts.append(f'<rect x="{left}" y="{y}" width="{right - left}" height="{PITCH - 8}" fill="{colour}"/>')
        parts += text(12, y + 13, "start", label), text(right + 6, y + 13, "start", f"{speed:.2f}")
    return "\n".join([*parts, "</svg>\n"])


if __name__ == "__main__":
    CHART.write_text(draw((DOCS / "performance.md").read_text()))
