import logging
from dataclasses import replace

import pytest
import torch


@pytest.fixture(autouse=True)
def _fresh_dynamo(monkeypatch):
    # Pytest would listen to this logger, which makes every compilation print all its graphs.
    monkeypatch.setattr(torch._logging._internal, "trace_log", logging.Logger("unheard"))
    yield
    torch._dynamo.reset()


@pytest.fixture
def as_on_a_gpu(monkeypatch):
    """Plans kernels as for a GPU and for large tensors, whatever the device and the sizes."""
    from torch_ingot._inductor.target import Target

    def as_a_gpu(device, of=Target.of):
        target = replace(of(device), cores=132)
        planner = target.planner
        planner.threads_to_fill, planner.simd_width, planner.min_vector_elements = 132 * 1024, 32, 0
        planner.max_fused_accesses, planner.max_resident_elements, planner.min_column_accesses = 4, 16, 4
        return target

    monkeypatch.setattr(Target, "of", as_a_gpu)
