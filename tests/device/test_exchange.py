"""Tensors that go to other libraries and processes."""

import pickle
from multiprocessing.reduction import ForkingPickler

import pytest
import torch
import torch.multiprocessing

from oracle import DEVICE


def test_dlpack_shares_memory():
    x = torch.zeros(3, 4, device=DEVICE)
    torch.from_dlpack(x[:, 1]).add_(1)
    assert x.sum(0).tolist() == [0, 3, 0, 0]


def test_tensors_cross_processes():
    rows = torch.arange(12.0, device=DEVICE).view(6, 2)
    loader = torch.utils.data.DataLoader(
        torch.utils.data.TensorDataset(rows), batch_size=3, num_workers=1, multiprocessing_context="spawn", timeout=120
    )
    batches = [batch for (batch,) in loader]
    assert batches[0].device == rows.device
    assert torch.equal(torch.cat(batches), rows)


def test_views_still_share_their_copy():
    x = torch.arange(4, device=DEVICE)
    whole, part = pickle.loads(ForkingPickler.dumps((x, x[2:])))
    part.zero_()
    assert (x.tolist(), whole.tolist()) == ([0, 1, 2, 3], [0, 1, 0, 0])


def test_a_model_that_was_to_be_shared_is_refused():
    model = torch.nn.Linear(2, 2, device=DEVICE).share_memory()
    with pytest.raises(RuntimeError, match="cannot share"):
        ForkingPickler.dumps(model)
