"""`from_pretrained(device_map=...)` needs no allocation larger than a weight, as drivers limit their size."""

import contextlib

import pytest
import torch
import transformers
from torch.utils._python_dispatch import TorchDispatchMode

from libraries import bert
from libraries.watch import assert_close
from oracle import DEVICE

pytest.importorskip("accelerate")


@contextlib.contextmanager
def allocating_no_more_than_a_weight_of(model):
    limit = max(weight.nbytes for weight in model.state_dict().values())

    class Limited(TorchDispatchMode):
        def __torch_dispatch__(self, op, types, args=(), kwargs=None):
            result = op(*args, **kwargs or {})
            assert not (isinstance(result, torch.Tensor) and result.is_ingot and result.nbytes > limit)
            return result

    with Limited():
        yield


def assert_loaded(model, saved):
    assert {parameter.device.type for parameter in model.parameters()} == {DEVICE}
    assert_close(model.state_dict(), saved.state_dict())


@pytest.mark.parametrize("device_map", [DEVICE, "auto", {"": 0}, {"": torch.device(DEVICE, 0)}], ids=str)
def test_transformers(tmp_path, device_map):
    folder, saved = bert.save(tmp_path), bert.classifier()
    with allocating_no_more_than_a_weight_of(saved):
        model = transformers.AutoModelForSequenceClassification.from_pretrained(folder, device_map=device_map)
    assert_loaded(model, saved)


@pytest.mark.parametrize("device_map", [DEVICE, "auto", {"": 0}], ids=str)
def test_diffusers(tmp_path, device_map):
    diffusers = pytest.importorskip("diffusers")
    saved = diffusers.AutoencoderKL(block_out_channels=(8,), norm_num_groups=4)
    saved.save_pretrained(tmp_path)
    with allocating_no_more_than_a_weight_of(saved):
        model = diffusers.AutoencoderKL.from_pretrained(tmp_path, device_map=device_map)
    assert_loaded(model, saved)
