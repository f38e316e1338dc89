"""Writes kernels/common.txt, from the kernels that some well-known models ask for.

./dev run python -m tools.common_kernels
"""

import multiprocessing
import os
import re
import tempfile
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import torch
import transformers

import torch_ingot  # noqa: F401  # CUDA, where there is one, would keep it from loading by itself

LIST = Path(__file__).parents[1] / "kernels/common.txt"
HEADER = "# Written by tools/common_kernels.py, the commonest first. runtime/shader/common_kernels.h says what for.\n"
# In a cache entry's key.
REQUEST = re.compile(rb"/kernels/([\w/]+\.metal)\0-I\0[^\0]+\0-k\0([^\0]+)\0--portable\0--target\0")
# Their template arguments depend on the device.
DEVICE_SPECIFIC = re.compile(r"(gemm|conv|attention)/")


def train(model: Any, autocast: bool, **inputs: torch.Tensor) -> None:
    optimizer = torch.optim.AdamW(model.parameters(), fused=autocast or None)
    with torch.autocast("ingot", torch.bfloat16, enabled=autocast):
        loss = model(**inputs).loss
    loss.backward()
    optimizer.step()


def tokens() -> torch.Tensor:
    return torch.randint(1000, (2, 128))


def gpt2(autocast: bool) -> None:
    model = transformers.GPT2LMHeadModel(transformers.GPT2Config(n_layer=1))
    train(model, autocast, input_ids=tokens(), labels=tokens())


def bert(autocast: bool) -> None:
    model = transformers.BertForMaskedLM(transformers.BertConfig(num_hidden_layers=1))
    train(model, autocast, input_ids=tokens(), labels=tokens())


def resnet(autocast: bool) -> None:
    model = transformers.ResNetForImageClassification(transformers.ResNetConfig(depths=[1] * 4, num_labels=1000))
    train(model, autocast, pixel_values=torch.randn(2, 3, 224, 224), labels=torch.randint(1000, (2,)))


def generate(half: bool) -> None:
    model: Any = transformers.GPT2LMHeadModel(transformers.GPT2Config(n_layer=1))
    prompt = tokens()[:1, :16]
    model.to(torch.half if half else torch.float).eval().generate(prompt, max_new_tokens=3, pad_token_id=0)


def run(work: Callable[[bool], None], narrow: bool, cache: str) -> None:
    os.environ["INGOT_CACHE_DIR"] = cache
    with torch.device("ingot"):
        work(narrow)


def kernels_of(work: Callable[[bool], None], narrow: bool) -> list[str]:
    """In the order of their first use."""
    with tempfile.TemporaryDirectory() as cache:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            process.submit(run, work, narrow, cache).result()
        entries = sorted(Path(cache).iterdir(), key=lambda path: path.stat().st_mtime_ns)
        requests = [REQUEST.search(path.read_bytes()) for path in entries]
    lines = dict.fromkeys(b" ".join(request.groups()).decode() for request in requests if request)
    return [line for line in lines if not DEVICE_SPECIFIC.match(line)]


def main() -> None:
    LIST.write_text(HEADER)  # so that nothing is compiled unasked
    works = gpt2, bert, resnet, generate
    counts = Counter(line for work in works for narrow in (True, False) for line in kernels_of(work, narrow))
    LIST.write_text(HEADER + "".join(f"{line}\n" for line, count in counts.most_common() if count > 1))


if __name__ == "__main__":
    main()
