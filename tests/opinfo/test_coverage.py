"""How much of PyTorch the device covers."""

import pytest
import torch
from torchgen.model import DispatchKey

from opinfo.cases import OPS, supported
from opinfo.exceptions import EXCEPTIONS, Fails, FallsBack
from oracle import name_of
from tools import op_table

TARGETS = {torch.float32: 0.95} | dict.fromkeys(
    [torch.float16, torch.bfloat16, torch.float64, torch.int64, torch.bool, torch.complex64], 0.9
)
IS_PINNED_VERSION = f"PyTorch {'.'.join(torch.__version__.split('.')[:2])}." in op_table.PAGE.read_text()


def listed(kind, name, dtype):
    return any(isinstance(entry, kind) and entry.covers(name, name_of(dtype), entry.checks) for entry in EXCEPTIONS)


@pytest.mark.parametrize("dtype", TARGETS, ids=name_of)
def test_few_ops_are_known_to_fail(dtype):
    counted = [name for name in supported(dtype) if not listed(FallsBack, name, dtype)]
    assert sum(not listed(Fails, name, dtype) for name in counted) >= TARGETS[dtype] * len(counted)


@pytest.mark.skipif(not IS_PINNED_VERSION, reason="the tables describe another version of PyTorch")
class TestTables:
    def test_every_exception_names_an_op(self):
        patterns = [(type(entry)(pattern, entry.reason)) for entry in EXCEPTIONS for pattern in entry.names.split()]
        assert [entry.names for entry in patterns if not any(map(entry.covers, OPS))] == []

    def test_every_dense_op_of_mps_is_native(self):
        functions = op_table.functions_of(DispatchKey.MPS)
        assert {function.root_name for function in functions if not op_table.is_native(function)} == set()

    def test_the_page_of_ops_is_current(self):
        assert op_table.PAGE.read_text() == op_table.page(), "run ./dev run python -m tools.op_table"
