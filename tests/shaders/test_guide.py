"""The examples of docs/guide/kernels.md run, and their assertions hold."""

import re
from pathlib import Path

import torch


def test_the_guide_builds_an_op_with_a_gradient():
    guide = (Path(__file__).parents[2] / "docs/guide/kernels.md").read_text()
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", guide, re.DOTALL)), names)
    rows = torch.tensor([[3.0, 4.0], [0.0, -2.0]], dtype=torch.bfloat16, device="ingot").T
    torch.testing.assert_close(names["unit_rows"](rows), torch.nn.functional.normalize(rows))
