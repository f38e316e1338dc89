import pytest
import torch

from faults import driver
from torch_ingot_cli import info
from torch_ingot_cli.main import main
from torch_ingot_cli.survey import Survey
from torch_ingot_cli.versions import versions


def test_a_machine_that_works(ingot, tmp_path):
    (tmp_path / "torch.py").write_text("raise SystemExit('a file in the current folder was imported')")
    result = ingot("info", INGOT_CACHE_DIR=tmp_path / "torch.py" / "cache")
    assert result.returncode == 0, result.stdout + result.stderr
    device = torch.ingot.get_device_properties()
    for text in torch.__version__, f"ingot:0   {device.name}", "float16 products", f"{device.simd_width} lanes":
        assert text in result.stdout
    assert "cannot be written" in result.stdout
    assert ("No GPU is in use" in result.stdout) == (device.kind == "cpu")


def test_the_version_of_pytorch_names_its_build(tmp_path, monkeypatch):
    for name, text in ("torch-9.0.dist-info/METADATA", "Version: 9.0"), ("torch/version.py", "__version__ = '9.0+cu1'"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    assert versions()["PyTorch"] == "9.0+cu1"


def test_settings_are_shown_unless_they_may_be_paths(monkeypatch):
    monkeypatch.setenv("INGOT_REDIRECT_MPS", "1")
    monkeypatch.setenv("INGOT_CACHE_DIR", "/home/someone")
    assert {"INGOT_REDIRECT_MPS=1", "INGOT_CACHE_DIR=..."} <= set(" ".join(info.version_lines()).split())


def test_the_fast_paths_of_a_gpu():
    device = {"name": "A GPU", "driver": "1", "kind": "discrete", "total_memory": 8 << 30, "simd_width": 32}
    device |= {"max_threads_per_threadgroup": 1024, "max_threadgroup_memory": 49152, "features": ["float-atomics"]}
    device |= {"matrices": {"float16": [16, 8, 16], "bfloat16": None}}
    lines = {" ".join(line.split()) for line in info.survey_lines(Survey([device]))}
    assert lines >= {
        "float16 products matrix units, 16x8x16",
        "bfloat16 products plain arithmetic",
        "float atomics native",
        "float64 computed on the CPU",
        "SIMD groups 32 lanes",
    }


def test_without_a_driver(ingot, tmp_path):
    result = ingot("info", VK_DRIVER_FILES=tmp_path / "missing.json")
    assert (result.returncode, result.stderr) == (1, "")
    assert "install your GPU's Vulkan driver" in result.stdout
    assert "VK_DRIVER_FILES is set" in result.stdout


def test_a_refused_device(ingot, at_start):
    hide = f"import ctypes; ctypes.CDLL({driver.LIBRARY!r}).fault_hide_int64()"
    result = ingot("info", PYTHONPATH=at_start("probe", hide), **driver.VARIABLES)
    assert result.returncode == 1
    assert f"Refused:  {torch.ingot.get_device_name()} lacks shaderInt64" in result.stdout


def test_without_pytorch(ingot, at_start):
    result = ingot("info", PYTHONPATH=at_start("torch_ingot", "sys.modules['torch'] = None"))
    assert (result.returncode, result.stderr) == (1, "")
    assert "Install PyTorch" in result.stdout


def test_a_crash_is_reported(ingot, at_start):
    result = ingot("info", PYTHONPATH=at_start("probe", "import os; print('last words', file=sys.stderr); os._exit(7)"))
    assert result.returncode == 1
    assert "crashed: exit status 7" in result.stdout
    assert "last words" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["inof"], "invalid choice"),
        (["info", "more"], "unrecognized"),
        (["cache", "burn"], "invalid choice"),
        (["check", "--timeout", "0"], "above 0"),
        (["bench", "nothing"], "the rows are"),
        (["bench", "--json", "missing/file.json"], "cannot write"),
        (["bench", "--old", "missing"], "no package torch_ingot"),
        (["bench", "--rounds", "0"], "above 0"),
        (["bench", "first_step", "--short"], "no row to run"),
        (["run"], "required"),
        (["run", "-m"], "required"),
        (["run", "missing.py"], "no file missing.py"),
    ],
)
def test_a_mistake_on_the_command_line(arguments, message, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(arguments)
    assert message in capsys.readouterr().err
