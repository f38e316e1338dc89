"""torch.ingot.profiler.metal_capture."""

import json
import struct
from pathlib import Path

import pytest
import torch

import ingotc
from oracle import DEVICE

profiler = torch.ingot.profiler

SCALE = "kernel void scale(device float* x, constant float& by, uint i [[thread_position_in_grid]]) { x[i] *= by; }"


def manifest_of(folder):
    return json.loads((folder / "manifest.json").read_text())


def test_commands_and_their_arguments(tmp_path):
    assert profiler.is_metal_capture_enabled()
    x = torch.empty(10, device=DEVICE)
    with profiler.metal_capture(tmp_path / "new" / "capture"):
        assert profiler.is_capturing_metal()
        x.copy_(torch.ones(10))
        library = torch.ingot.compile_shader(SCALE)
        library.scale(x, 2.0)
        library.scale(x, 3.0, threads=4, group_size=2)
        del library
    assert not profiler.is_capturing_metal()
    assert x.tolist() == [6] * 4 + [2] * 6

    manifest = manifest_of(tmp_path / "new" / "capture")
    assert (manifest["format"], manifest["version"], manifest["dropped_commands"]) == ("ingot-capture", 1, 0)
    assert [device["name"] for device in manifest["devices"]] == [torch.ingot.get_device_name()]
    upload, first, second = manifest["commands"]
    assert upload == {"kind": "copy", "name": "Memcpy HtoD", "device": 0, "stream": 0, "nbytes": 40}
    assert (first["kernel"], second["kernel"]) == (0, 0)
    assert (second["threads"], second["group_size"]) == ([4, 1, 1], [2, 1, 1])
    assert second["arguments"] == [
        {"index": 0, "name": "x", "address": x.data_ptr(), "size": 40, "reads": True, "writes": True},
        {"index": 1, "name": "by", "bytes": struct.pack("<f", 3).hex()},
    ]
    (kernel,) = manifest["kernels"]
    assert (tmp_path / "new" / "capture" / kernel["source"]).read_text() == SCALE


def test_the_folder_alone_rebuilds_each_kernel(tmp_path):
    x = torch.ones(8, device=DEVICE)
    with profiler.metal_capture(str(tmp_path)):
        torch.ingot.compile_shader("#include <c10/metal/utils.h>\n" + SCALE).scale(x.exp().sin(), 2.0)

    exp, sin, scale = kernels = manifest_of(tmp_path)["kernels"]
    assert exp["source"] == sin["source"] != scale["source"]
    for kernel in kernels:
        source = tmp_path / kernel["source"]
        built = ingotc.run(source, "-I", source.parent, *kernel["compiler_arguments"], "--emit", "spirv", "-o", "-")
        assert built.stdout == (tmp_path / kernel["spirv"]).read_bytes(), built.stderr.decode()


def layout_of(value):
    if isinstance(value, dict):
        return {key: layout_of(item) for key, item in value.items()}
    if isinstance(value, list):
        return sorted({json.dumps(layout_of(item), sort_keys=True) for item in value})
    return type(value).__name__


def test_a_capture_of_format_1_is_still_what_we_write_and_builds(tmp_path):
    stored = Path(__file__).parent / "data/version1"
    x = torch.empty(10, device=DEVICE)
    with profiler.metal_capture(tmp_path):
        x.copy_(torch.ones(10))
        torch.ingot.compile_shader(SCALE).scale(x, 2.0)
    old, new = manifest_of(stored), manifest_of(tmp_path)
    old_device, new_device = old.pop("devices")[0], new.pop("devices")[0]
    assert old_device.keys() <= new_device.keys()
    assert (old["version"], layout_of(old)) == (new["version"], layout_of(new))

    (kernel,) = old["kernels"]
    assert (kernel["source"], kernel["spirv"]) == (new["kernels"][0]["source"], new["kernels"][0]["spirv"])
    built = ingotc.run(stored / kernel["source"], *kernel["compiler_arguments"], "--emit", "spirv", "-o", "-")
    assert built.stdout[:4] == (stored / kernel["spirv"]).read_bytes()[:4], built.stderr.decode()


def test_is_written_after_an_exception_and_inside_a_profile(tmp_path):
    x = torch.ones(8, device=DEVICE)
    with profiler.profile() as result, pytest.raises(KeyError), profiler.metal_capture(tmp_path):
        x.exp_()
        raise KeyError
    assert [command["name"] for command in manifest_of(tmp_path)["commands"]] == [result.events()[0].name]


@pytest.mark.parametrize("name", ["", "notes.txt"])
def test_overwrites_nothing(tmp_path, name):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(FileExistsError, match="metal_capture: "), profiler.metal_capture(tmp_path / name):
        pass
    assert not profiler.is_capturing_metal()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_compiled_library_is_copied(tmp_path):
    compiled = tmp_path / "scale.ingotlib"
    compiled.write_bytes(ingotc.output(SCALE))
    with profiler.metal_capture(tmp_path / "capture"):
        torch.ingot.load_library(compiled).scale(torch.empty(4, device=DEVICE), 2.0)
    (kernel,) = manifest_of(tmp_path / "capture")["kernels"]
    assert (tmp_path / "capture" / kernel["source"]).read_bytes() == compiled.read_bytes()
