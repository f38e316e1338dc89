import pickle

import pytest
import torch

from libraries import lit, regression
from libraries.watch import computing_on
from oracle import DEVICE

every_precision = pytest.mark.parametrize(
    ("precision", "dtype"), [("32-true", torch.float32), ("bf16-mixed", torch.bfloat16), ("16-mixed", torch.float16)]
)


@every_precision
@pytest.mark.parametrize("name", ["lightning", "pytorch_lightning"])
def test_trainer(name, precision, dtype, tmp_path):
    lightning = pytest.importorskip(name)

    def trainer(epochs):
        return lightning.Trainer(accelerator=DEVICE, devices=1, precision=precision, max_epochs=epochs, **lit.QUIET)

    first, resumed = trainer(1), lit.module_for(lightning)
    with computing_on(DEVICE, dtype):
        first.fit(lit.module_for(lightning), regression.batches())
        first.save_checkpoint(tmp_path / "half.ckpt")
        trainer(regression.EPOCHS).fit(resumed, regression.batches(), ckpt_path=tmp_path / "half.ckpt")
    regression.assert_trained(resumed, dtype)


@every_precision
@pytest.mark.parametrize("name", ["lightning", "lightning_fabric"])
def test_fabric(name, precision, dtype):
    fabric = pytest.importorskip(name).Fabric(accelerator=DEVICE, devices=1, precision=precision)
    with computing_on(DEVICE, dtype):
        model = lit.train_with_fabric(fabric)
    regression.assert_trained(model, dtype)


def test_choosing_devices():
    lightning = pytest.importorskip("lightning")
    for devices in 1, "1", [0], "0,":
        assert lightning.Fabric(accelerator=DEVICE, devices=devices).device == torch.device(DEVICE, 0)
    for devices in torch.ingot.device_count() + 1, [0, 0], [-2]:
        with pytest.raises(ValueError, match="does not fit the ingot devices"):
            lightning.Fabric(accelerator=DEVICE, devices=devices)
    accelerator = lightning.Trainer(accelerator=DEVICE, devices=1, **lit.QUIET).accelerator
    assert accelerator.parse_devices(-1) == list(range(torch.ingot.device_count()))
    assert accelerator.get_device_stats(DEVICE)["allocated_bytes.all.current"] == torch.ingot.memory_allocated()
    assert type(pickle.loads(pickle.dumps(accelerator))) is type(accelerator)
    assert lightning.Fabric(accelerator="cpu").device.type == "cpu"


@pytest.mark.parametrize("accelerator", ["auto", "gpu"])
def test_cuda_is_passed_over(monkeypatch, accelerator):
    lightning = pytest.importorskip("lightning")
    for package in lightning.fabric, lightning.pytorch:
        monkeypatch.setattr(package.accelerators.CUDAAccelerator, "is_available", staticmethod(lambda: True))
    assert lightning.Fabric(accelerator=accelerator, devices=1).device.type == DEVICE
    assert lightning.Trainer(accelerator=accelerator, devices=1, **lit.QUIET).strategy.root_device.type == DEVICE
