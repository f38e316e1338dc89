import json

import pytest
import torch


def test_the_figures_go_to_a_file_and_a_missing_library_skips_its_rows(ingot, at_start, tmp_path):
    path = at_start("bench", "sys.modules['transformers'] = None")
    arguments = "adamw_gpt2", "--json", "figures.json", "add_small", "compile_kernel", "index_rows"
    result = ingot("bench", *arguments, PYTHONPATH=path, PATH="")
    assert result.returncode == 0, result.stderr
    report = json.loads((tmp_path / "figures.json").read_text())
    assert (report["format"], report["version"]) == ("ingot-bench", 1)
    assert report["device"]["name"] == torch.ingot.get_device_name()
    add, indexing, adamw, compiling = report["rows"]
    assert add["speed"] == pytest.approx(add["other"]["seconds"] / add["ingot"]["seconds"])
    assert f"{add['speed']:.2f}x" in result.stdout
    assert indexing["speed"] > 0
    assert adamw == {"name": "adamw_gpt2", "skipped": "needs `pip install transformers`"}
    assert set(compiling) == {"name", "ingot"}
