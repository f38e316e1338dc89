import pytest
import torch

from distributed.ranks import NEEDS_GLOO
from oracle import DEVICE, sample

pytestmark = [NEEDS_GLOO, pytest.mark.filterwarnings("ignore:torch.distributed is")]


def test_tensors_of_every_device_are_saved_beside_cuda(tmp_path, monkeypatch):
    from torch.distributed import checkpoint

    devices = [DEVICE, "cpu", *["cuda"] * torch.cuda.is_available()]
    state = {device: sample(3, 5).to(device) for device in devices}
    with monkeypatch.context() as patch:
        patch.setattr(torch.cuda, "is_available", lambda: True)
        checkpoint.save(state, checkpoint_id=tmp_path)
    loaded = {device: torch.zeros(3, 5) for device in devices}
    checkpoint.load(loaded, checkpoint_id=tmp_path)
    assert all(torch.equal(loaded[device], state[device].cpu()) for device in devices)
