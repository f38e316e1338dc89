"""The sparse samples of PyTorch's database of op tests."""

import pytest
import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from opinfo.cases import OPS
from oracle import DEVICE, name_of

pytestmark = pytest.mark.filterwarnings("ignore")

MOST_SAMPLES = 12
CASES = [
    pytest.param(op, layout, id=f"{name}-{name_of(layout)}")
    for name, op in OPS.items()
    for layout in (torch.sparse_coo, torch.sparse_csr, torch.sparse_bsc)
    if op.supports_sparse_layout(layout) and torch.float in op.supported_dtypes("cpu")
    if not name.startswith(("empty", "rand"))  # whose values are open
]


def samples_of(op, layout):
    """Most ops list none of their own, and take their dense ones in any layout."""
    try:
        return list(op.sample_inputs_sparse(layout, "cpu", torch.float))
    except (NotImplementedError, pytest.skip.Exception):
        samples = [each for each in op.sample_inputs("cpu", torch.float) if getattr(each.input, "ndim", 0) == 2]
    for each in samples:
        each.input = each.input.relu().to_sparse(
            layout=layout, blocksize=(1, 1) if layout == torch.sparse_bsc else None
        )
    return samples


def run(op, sample, device):
    parts = tree_map_only(torch.Tensor, lambda x: x.to(device, copy=True), (sample.input, sample.args, sample.kwargs))
    results = tree_leaves(
        op(parts[0], *parts[1], **{key: device if key == "device" else x for key, x in parts[2].items()})
    )
    assert {result.device.type for result in results} == {device}
    return [str(result.layout) for result in results], [result.cpu().to_dense() for result in results]


@pytest.mark.parametrize(("op", "layout"), CASES)
def test_op(op, layout, monkeypatch):
    monkeypatch.setenv("INGOT_FALLBACK", "silent")
    torch.manual_seed(0)
    samples = samples_of(op, layout)
    for sample in samples[:: len(samples) // MOST_SAMPLES + 1]:
        try:
            layouts, values = run(op, sample, "cpu")
        except (RuntimeError, ValueError, IndexError, TypeError, AssertionError):
            continue
        got = run(op, sample, DEVICE)
        assert got[0] == layouts
        torch.testing.assert_close(got[1], values, rtol=1e-4, atol=1e-4, equal_nan=True)
