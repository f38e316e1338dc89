"""The redirect cannot be undone, so all of it is tested in other processes."""

import subprocess
import sys
from pathlib import Path

import pytest
import torch

HERE = Path(__file__).parent


def ingot_run(*arguments):
    command = [sys.executable, "-m", "torch_ingot", "run", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, timeout=900, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "Ingot skips its patch" not in result.stdout + result.stderr
    return result.stdout


def test_what_mac_scripts_do():
    assert " passed" in ingot_run("-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", HERE / "redirected.py")


def test_a_training_script_with_a_child_process():
    lines = ingot_run(HERE / "training_script.py").splitlines()
    assert lines == ["Using mps", "accuracy above 0.9: True", "child: tensor([2., 2.], device='ingot:0')"]


def test_libraries(request):
    if not request.config.getoption("--mac-libraries"):
        pytest.skip("slow: pass --mac-libraries")
    assert " passed" in ingot_run(
        "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", HERE / "with_libraries.py"
    )


def test_one_call_opts_in(run_python):
    script = """
        import torch, torch_ingot
        from torch import ones
        torch.cuda._is_compiled, torch._C._cuda_getDeviceCount = lambda: True, lambda: 1  # as where there is CUDA
        early, to = torch.device("mps"), torch.Tensor.to
        print(torch.backends.mps.is_available(), torch.cuda.is_available())
        torch_ingot.redirect_mps()
        torch_ingot.redirect_mps()
        print(torch.backends.mps.is_available(), torch.cuda.is_available())
        print(ones(1, device=early).is_ingot, to(ones(1), "mps").is_ingot)

        # With no guard for __main__, workers can only be forked.
        data = torch.utils.data.DataLoader([1, 2, 3], batch_size=3, num_workers=1, collate_fn=lambda x: torch.tensor(x))
        print([batch.to("mps").sum().item() for batch in data])
    """
    assert run_python(script).splitlines() == ["False True", "True False", "True True", "[6]"]


@pytest.mark.skipif(torch.backends.mps.is_built(), reason="this is a Mac")
def test_nothing_is_redirected_unasked():
    assert not torch.backends.mps.is_available()
    assert torch.device("mps") != torch.device("ingot")
    assert torch.device("ingot").type == "ingot"
