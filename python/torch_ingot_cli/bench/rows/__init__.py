"""Every benchmark, by group. A new one is a function that returns its Work, and a Row in its group's list."""

from torch_ingot_cli.bench.row import Row
from torch_ingot_cli.bench.rows import (
    compiled,
    fusion,
    host,
    image_layers,
    memory_bound,
    op_sweeps,
    ops,
    product_sweeps,
    products,
    startup,
    suite,
    tuned,
)

MODELS = {"training": suite.TRAINING, "inference": suite.INFERENCE, "tuned": tuned.ROWS, "compiled": compiled.ROWS}
SWEEPS = product_sweeps.GROUPS | op_sweeps.GROUPS
FIXED = {
    "products": products.ROWS,
    "memory": memory_bound.ROWS,
    "ops": ops.ROWS,
    "image_layers": image_layers.ROWS,
    "host": host.ROWS,
    "startup": startup.ROWS,
    "fusion": fusion.ROWS,
}
GROUPS: dict[str, list[Row]] = MODELS | SWEEPS | FIXED
# The groups whose rows may run warpgroup kernels, and so are timed by the portable path too.
WITH_PRODUCTS = {*MODELS, *product_sweeps.GROUPS, "products"}
# For a group's geometric mean, by the kernels that run.
MEAN_TARGETS = {
    "sweep_gemm": {"portable": 0.65, "warpgroups": 0.9},
    "sweep_skinny": {"portable": 0.95, "warpgroups": 1.0},
    "sweep_conv": {"portable": 0.7, "warpgroups": 1.0},
    "sweep_attention": {"portable": 0.55, "warpgroups": 0.85},
}

ROWS = {row.name: row for rows in GROUPS.values() for row in rows}
GROUP_OF = {row.name: group for group, rows in GROUPS.items() for row in rows}
# By rule and not by choice. Neighbouring groups start apart, so each model either trains or infers.
SHORT_FORM = {
    row.name for number, rows in enumerate(GROUPS.values()) for row in [r for r in rows if not r.slow][number % 2 :: 2]
}
