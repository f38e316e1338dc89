"""Having Ingot installed changes nothing for a script that does not use it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ALONE = {"CUDA_VISIBLE_DEVICES": "", "TORCH_DEVICE_BACKEND_AUTOLOAD": "1"}


@pytest.fixture(autouse=True)
def no_chosen_devices(monkeypatch):
    monkeypatch.delenv("INGOT_VISIBLE_DEVICES", raising=False)


def test_cpu_scripts_behave_as_without_ingot(tmp_path):
    def run(is_loaded, **variables):
        command = [sys.executable, Path(__file__).with_name("cpu_script.py")]
        variables |= {"TORCHINDUCTOR_CACHE_DIR": str(tmp_path / str(is_loaded))}
        result = subprocess.run(
            command, env=os.environ | ALONE | variables, capture_output=True, text=True, check=False
        )
        assert f"Ingot is loaded: {is_loaded}" in result.stderr, result.stderr
        assert "Ingot skips" not in result.stderr
        return result.stdout.splitlines()

    # Choosing a device makes lavapipe count as a GPU does, which is the harder case.
    assert run(True, INGOT_VISIBLE_DEVICES="0") == run(False, TORCH_DEVICE_BACKEND_AUTOLOAD="0")


@pytest.mark.parametrize(
    ("has_device_file", "has_gpu", "expected"),
    [(False, False, "None False 0 None"), (True, False, "ingot False 0 None"), (True, True, "ingot True 1 ingot")],
)
def test_only_a_gpu_is_offered(run_python, has_device_file, has_gpu, expected):
    script = f"""
        import pathlib, sys, torch, torch_ingot_platform
        from torch import accelerator
        torch_ingot_platform.may_have_gpu = lambda: {has_device_file}
        sys.modules["torch_ingot._C"].has_gpu = lambda: {has_gpu}
        kind = accelerator.current_accelerator()
        assert "libvulkan" not in pathlib.Path("/proc/self/maps").read_text()
        count = min(accelerator.device_count(), 1)
        print(kind, accelerator.is_available(), count, accelerator.current_accelerator(True))
        torch.get_device_module()
        import torch_ingot
        print(accelerator.current_accelerator(True), torch.get_device_module() is torch.ingot is torch_ingot.ingot)
    """
    assert run_python(script, **ALONE).splitlines() == [expected, "ingot True"]


def test_trainers_leave_lavapipe_alone_until_asked(run_python, tmp_path):
    for library in "accelerate", "lightning":
        pytest.importorskip(library)
    script = f"""
        import pathlib, torch, torch_ingot_platform
        torch_ingot_platform.may_have_gpu = lambda: False
        import accelerate, lightning, transformers
        def choices():
            arguments = transformers.TrainingArguments({str(tmp_path)!r})
            return arguments.device.type, accelerate.Accelerator().device.type
        transformers.set_seed(0)
        print(*choices(), lightning.Fabric().device.type, "libvulkan" in pathlib.Path("/proc/self/maps").read_text())
        import torch_ingot
        print(*choices())
    """
    assert run_python(script, **ALONE).splitlines() == ["cpu cpu cpu False", "ingot ingot"]


def test_the_device_works_after_cpu_work(run_python):
    script = """
        import torch
        from torch.utils.checkpoint import checkpoint

        x = torch.ones(64, requires_grad=True)
        checkpoint(torch.sin, x, use_reentrant=True).sum().backward()
        if torch.distributed.is_available():
            store = torch.distributed.HashStore()
            torch.distributed.init_process_group(store=store, rank=0, world_size=1, device_id=torch.device("ingot:0"))

        x.grad = None
        weight = torch.full((64, 1), 257.0, device="ingot")  # which bfloat16 rounds to 256
        with torch.autocast("ingot", torch.bfloat16):
            y = checkpoint(lambda x: x.to("ingot")[None] @ weight, x, use_reentrant=True)
        y.sum().backward()
        batch = next(iter(torch.utils.data.DataLoader(torch.ones(2), pin_memory=True)))
        print(x.grad[0].item(), torch.accelerator.is_available(), batch.is_pinned())
    """
    assert run_python(script, **ALONE) == "256.0 True True"


def test_importing_after_a_backward_pass(run_python):
    script = """
        import torch
        torch.ones(1, requires_grad=True).sum().backward()
        import torch_ingot
        x = torch.ones(2, device="ingot", requires_grad=True)
        (x * 3).sum().backward()
        print(x.grad.tolist())
    """
    assert run_python(script, TORCH_DEVICE_BACKEND_AUTOLOAD="0") == "[3.0, 3.0]"
