"""The time that compiling takes: of one kernel, and of a model's first step in a new process."""

import subprocess
import tempfile
import time
import uuid
from functools import partial
from importlib import resources
from pathlib import Path

import torch

from torch_ingot_cli.bench.row import Row, Setting, Work
from torch_ingot_cli.bench.rows.tuned import gpt2_step
from torch_ingot_cli.processes import STARTUP_SECONDS, Child, connect, requests

_SMALL_KERNEL = """
kernel void scale(device float* out, device const float* in, uint i [[thread_position_in_grid]]) {{
  out[i] = in[i] * {factor}.0f + 1.0f;
}}
"""


def _unseen_kernel() -> str:
    """Source that no cache holds, whether ours or the driver's."""
    return _SMALL_KERNEL.format(factor=uuid.uuid4().int % 2**24)


def compile_kernel(_: Setting) -> Work:
    command = [str(resources.files("torch_ingot") / "ingotc/ingotc"), "-", "--kernel", "scale", "-o", "-"]
    return Work(lambda: subprocess.check_output(command, input=_unseen_kernel().encode()), "ingotc alone")


def compile_and_launch(_: Setting) -> Work:
    a, compile_shader = torch.randn(256), torch.get_device_module("ingot").compile_shader
    return Work(lambda: compile_shader(_unseen_kernel()).scale(a, a), "with the driver's compiler")


def main(build: str, small: str) -> None:
    """The new process. Making the model counts too, since that compiles kernels; imports do not."""
    send = connect()
    from transformers import GPT2LMHeadModel  # noqa: F401

    from torch_ingot_cli.bench.worker import load_ingot

    load_ingot(build)
    send(ready=True)
    next(requests())
    start = time.perf_counter()
    with torch.device("ingot"):
        work = gpt2_step(torch.bfloat16, Setting("ingot", bool(small)))
    work.run()
    torch.get_device_module("ingot").synchronize()
    send(seconds=time.perf_counter() - start)


def first_step(warm: bool, setting: Setting) -> Work:
    """Without the driver's cache, and with ours either empty or filled by an earlier process."""
    import transformers  # noqa: F401  # where it is missing, the row is skipped

    import torch_ingot

    cache = setting.resources.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
    variables = {"INGOT_CACHE_DIR": cache, "__GL_SHADER_DISK_CACHE": "0", "MESA_SHADER_CACHE_DISABLE": "true"}
    arguments = [str(Path(torch_ingot.__file__).parents[1]), "small" if setting.small else ""]
    children = [setting.resources.enter_context(Child(__name__, arguments, variables)) for _ in range(1 + warm)]
    for child in children:
        child.receive(STARTUP_SECONDS)

    def time_step(child: Child) -> float:
        child.send()
        seconds = float(child.receive(STARTUP_SECONDS)["seconds"])
        child.wait()  # its exit saves the pipeline cache
        return seconds

    if warm:
        time_step(children[0])
    return Work(partial(time_step, children[-1]), "GPT-2, in a new process", times_itself=True)


ROWS = [
    Row("compile_kernel", compile_kernel, compared=False),
    Row("compile_and_launch", compile_and_launch, compared=False),
    Row("first_step_cold", partial(first_step, False), compared=False, slow=True),
    Row("first_step_warm", partial(first_step, True), compared=False, slow=True),
]
