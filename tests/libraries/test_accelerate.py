import pytest
import torch

from libraries import regression
from libraries.watch import computing_on
from oracle import DEVICE


@pytest.fixture
def accelerate():
    return pytest.importorskip("accelerate")


@pytest.mark.parametrize(
    ("precision", "dtype"), [("no", torch.float32), ("bf16", torch.bfloat16), ("fp16", torch.float16)]
)
def test_training(accelerate, precision, dtype):
    gentle = accelerate.GradScalerKwargs(init_scale=256)  # so that no step is skipped
    accelerator = accelerate.Accelerator(mixed_precision=precision, kwargs_handlers=[gentle])
    model = regression.network()
    prepared = accelerator.prepare(model, regression.optimizer_for(model), regression.batches())
    with computing_on(DEVICE, dtype):
        regression.train(*prepared, accelerator.backward)
    regression.assert_trained(model, dtype)


def test_a_saved_state_has_the_weights_and_the_generator(accelerate, tmp_path):
    accelerator = accelerate.Accelerator()
    model = accelerator.prepare(regression.network())
    accelerator.save_state(tmp_path)
    expected = model(torch.rand(2, 6, device=DEVICE))
    torch.nn.init.zeros_(model[0].weight)
    accelerator.load_state(tmp_path)
    assert torch.equal(model(torch.rand(2, 6, device=DEVICE)), expected)


def test_the_cpu_can_still_be_asked_for(accelerate):
    assert accelerate.Accelerator(cpu=True).device.type == "cpu"


def test_cuda_is_passed_over(accelerate, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(accelerate.state, "get_torch_accelerator_backend", lambda: ("cuda", torch.cuda), raising=False)
    state = accelerate.PartialState()
    assert state.device.type == DEVICE
    monkeypatch.setenv("LOCAL_RANK", "0")
    assert state._prepare_backend() == ("gloo", accelerate.DistributedType.MULTI_CPU)
