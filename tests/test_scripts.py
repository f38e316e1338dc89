"""The examples and the benchmark run, with no fallback."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def run(script, *arguments):
    env = {**os.environ, "INGOT_FALLBACK": "error"}
    return subprocess.run(
        [sys.executable, ROOT / script, *arguments], env=env, capture_output=True, text=True, check=False
    )


def test_demo_learns_a_text(tmp_path):
    (tmp_path / "text").write_text("to be or not to be, " * 50)
    result = run("examples/train_gpt.py", tmp_path / "text", "--steps", "40", "--length", "40")
    assert result.returncode == 0, result.stderr
    assert re.search(r"0, +1, +7, +2, +5, +8, +16, +3, +19, +6", result.stdout)
    first, last = map(float, re.search(r"from (\S+) to (\S+)\.", result.stdout).groups())
    assert last < first / 3
    assert "to be" in result.stdout.splitlines()[-1]


def test_demo_names_a_missing_file(tmp_path):
    result = run("examples/train_gpt.py", tmp_path / "missing.txt")
    assert result.returncode == 2
    assert "missing.txt" in result.stderr


def test_benchmark_script_lists_the_rows():
    result = run("benchmarks/run.py", "--help")
    assert result.returncode == 0, result.stderr
    assert "add_small" in result.stdout


@pytest.fixture
def on_both_devices(request):
    """Runs an example of a pretrained model, and returns what it prints on the device and on the CPU."""
    if not request.config.getoption("--pretrained"):
        pytest.skip("downloads a model: pass --pretrained")

    def outputs(script, *arguments):
        for device in "ingot", "cpu":
            result = run(script, *arguments, "--device", device)
            assert result.returncode == 0, result.stderr
            yield result.stdout

    return outputs


def test_distilgpt2_writes_the_cpus_text(on_both_devices):
    ours, theirs = on_both_devices("examples/write_text.py")
    assert ours == theirs
    assert len(ours.split()) > 15


def test_resnet50_gives_the_cpus_top_five(on_both_devices, tmp_path):
    pixels = (255 * ((x // 40 + y // 40) % 2) for y in range(320) for x in range(400))
    (tmp_path / "board.pgm").write_bytes(b"P5 400 320 255\n" + bytes(pixels))
    outputs = on_both_devices("examples/classify_image.py", tmp_path / "board.pgm")
    ours, theirs = ({label: float(p) for p, label in re.findall(r"(\S+) (.+)", output)} for output in outputs)
    assert len(ours) == 5
    assert list(ours) == list(theirs)
    assert ours == pytest.approx(theirs, abs=2e-4)


@pytest.mark.skipif(not shutil.which("espeak-ng"), reason="needs espeak-ng to make speech")
def test_whisper_gives_the_cpus_transcript(on_both_devices, tmp_path):
    subprocess.run(["espeak-ng", "-w", tmp_path / "speech.wav", "The weather is very nice today."], check=True)
    ours, theirs = on_both_devices("examples/transcribe.py", tmp_path / "speech.wav")
    assert ours == theirs
    assert "very nice" in ours
