"""What a new process imports, and what it finds in the caches."""

import re

from oracle import THOROUGH


def test_a_second_process_compiles_nothing(run_python, tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    script = f"""
        import os, sys, torch, torch_ingot
        assert not any(name.startswith(("torch._inductor", "torch._dynamo")) for name in sys.modules)
        os.chdir({str(tmp_path)!r})
        x = torch.tensor([1.0, 2.0, 3.0]).to("ingot").requires_grad_()
        function = torch.compile(lambda x: x * x + 1)
        sys.addaudithook(lambda event, details: event == "subprocess.Popen" and print(details[1]))
        function(x).backward(x.detach())
        print(x.grad.tolist(), torch._dynamo.utils.counters["inductor"]["fxgraph_cache_hit"])
    """
    # Inductor's keys depend on which module imported torch first, so this process cannot be the first of the two.
    assert run_python(script).splitlines()[-1] == "[2.0, 8.0, 18.0] 0"
    # Our compiler cannot start with such limits. PyTorch starts other programs too, as it looks at a CUDA device.
    *commands, result = run_python(script, INGOT_COMPILE_LIMITS="no compiler may run").splitlines()
    assert result == "[2.0, 8.0, 18.0] 2"
    assert [command for command in commands if re.search(r"\b(gcc|cc|clang)\b|[cg]\+\+", command)] == []


@THOROUGH
def test_on_a_device_with_only_float(run_python):
    script = """
        import torch, torch_ingot
        function = torch.compile(lambda x, scale: (x * scale + 0.1).bfloat16().sum(1) / x.shape[0], dynamic=True)
        print(function(torch.full((2, 10), 0.8, device="ingot"), 0.5).tolist())
    """
    assert run_python(script, INGOT_DEBUG="no-float16,no-float64") == "[2.5, 2.5]"


@THOROUGH
def test_import_after_inductor_has_started(run_python):
    script = """
        import torch
        torch.compile(torch.mm)(torch.eye(20), torch.eye(20))
        import torch_ingot
        print(torch.compile(lambda x: x + 1)(torch.ones(2, device="ingot")).tolist())
    """
    assert run_python(script, TORCH_DEVICE_BACKEND_AUTOLOAD="0") == "[2.0, 2.0]"
