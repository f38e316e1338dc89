"""RADV compiles every built-in kernel for AMD's cards. Its null device needs no card, and runs nothing."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import layers

TESTS = Path(__file__).parents[1]
DRIVERS = sorted(Path("/usr/share/vulkan/icd.d").glob("radeon_icd*.json"))
DEFINITION = re.compile(r"^(?:kernel void |RESAMPLING_KERNEL\()(\w+)", re.MULTILINE)
NOT_SEEN = {
    "only CPU devices use it": {"convolve_direct", "matmul_direct", "weight_gradient_direct"},
    "it needs cooperative matrices, which RDNA 2 and GCN lack": {"probe_accumulator", "probe_operand"},
    "it runs for each .item(), but a profile shows it as a copy": {"post_bytes"},
}


@layers.NEEDED
@pytest.mark.skipif(not DRIVERS, reason="the system has no RADV (Debian's mesa-vulkan-drivers)")
@pytest.mark.parametrize("family", ["navi21", "vega10"])
def test_every_kernel_compiles(family, pytestconfig):
    env = os.environ | layers.variables("dry_run")
    env |= {"VK_DRIVER_FILES": str(DRIVERS[0]), "RADV_FORCE_FAMILY": family, "INGOT_DEBUG": ""}
    env |= {"INGOT_VISIBLE_DEVICES": "0", "PYTHONPATH": os.pathsep.join([str(TESTS), *sys.path])}
    samples = "20" if pytestconfig.option.all_dtypes else "1"
    command = [sys.executable, "-W", "ignore", TESTS / "drivers/every_kernel.py", samples]
    result = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    if "Ingot has no device" in result.stderr and "lacks" not in result.stderr:
        pytest.skip("this release of RADV has no null device")
    assert result.returncode == 0, result.stderr
    report = json.loads(result.stdout)
    assert family.upper() in report["device"]
    defined = {name for path in TESTS.parent.glob("kernels/**/*.*") for name in DEFINITION.findall(path.read_text())}
    unseen = defined - {name.partition("<")[0] for name in report["kernels"]}
    assert not " ".join(unseen ^ set().union(*NOT_SEEN.values())), "launch these in every_kernel.py"


@layers.NEEDED
@pytest.mark.skipif(not DRIVERS, reason="the system has no RADV (Debian's mesa-vulkan-drivers)")
def test_processes_add_to_the_drivers_cache(run_python, tmp_path):
    """RADV's holds code, where lavapipe's is empty."""

    def script(kernel, meanwhile="pass"):
        return f"""if True:
            import subprocess, sys, torch, torch_ingot
            if torch.ingot.is_available():
                torch.ingot.compile_shader("kernel void {kernel}(device int* x) {{ *x = {len(kernel)}; }}").{kernel}(
                    torch.empty(1, device="ingot"))
                subprocess.run([sys.executable, "-c", {meanwhile!r}], check=True)"""

    def saved_bytes(folder, source):
        variables = {"VK_DRIVER_FILES": str(DRIVERS[0]), "RADV_FORCE_FAMILY": "navi21", "INGOT_VISIBLE_DEVICES": "0"}
        run_python(source, INGOT_CACHE_DIR=str(folder), INGOT_DEBUG="", **variables, **layers.variables("dry_run"))
        return sum(len(entry) for entry in map(Path.read_bytes, folder.glob("*")) if b"pipelines\n" in entry)

    alone = saved_bytes(tmp_path / "alone", script("f"))
    if not alone:
        pytest.skip("this release of RADV has no null device")
    assert saved_bytes(tmp_path / "both", script("f", meanwhile=script("gg"))) > alone
