"""Models under torch.compile, or captured in a graph."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import torch
from torch.nn import functional

from torch_ingot_cli.bench.row import MODEL_TOLERANCE, Row, Setting, Work
from torch_ingot_cli.bench.rows.tuned import gpt2, gpt2_generate, gpt2_step, transformer_step


def _decoding_step(model: Any, length: int) -> Callable[[], object]:
    """Replaces GPT-2's token with the likeliest next one. Nothing is read on the host, so a graph can capture it."""
    body, heads = model.transformer, model.config.n_head
    token, position = (torch.zeros(1, dtype=torch.long) for _ in range(2))
    caches = torch.zeros(len(body.h), 2, 1, heads, length, model.config.n_embd // heads, dtype=model.dtype)
    places = torch.arange(length).view(1, 1, 1, length)

    @torch.no_grad()
    def step() -> object:
        x = body.wte(token) + body.wpe(position)
        seen = places <= position
        for block, (keys, values) in zip(body.h, caches, strict=True):
            query, key, value = block.attn.c_attn(block.ln_1(x)).view(3, 1, heads, 1, -1)
            keys.index_copy_(2, position, key)
            values.index_copy_(2, position, value)
            mixed = functional.scaled_dot_product_attention(query, keys, values, seen)
            x = x + block.attn.c_proj(mixed.reshape(x.shape))
            x = x + block.mlp(block.ln_2(x))
        logits = model.lm_head(body.ln_f(x))
        token.copy_(logits.argmax(-1))
        position.add_(1).remainder_(length)
        return logits

    return step


def captured(step: Callable[[], object], device: str) -> Callable[[], object]:
    """Replays `step` from a graph. The first call runs it and captures it, and every call returns that run's result."""
    if device == "cpu":
        return step
    module: Any = torch.get_device_module(device)
    graph = module.CUDAGraph() if device == "cuda" else module.Graph()

    @cache
    def capture() -> object:
        result = step()
        with module.graph(graph):
            step()
        return result

    def replay() -> object:
        result = capture()
        graph.replay()
        return result

    return replay


def gpt2_decode_graph(setting: Setting) -> Work:
    length = setting.size(gpu=256, cpu=32)
    step = captured(_decoding_step(gpt2(setting).half().eval(), length), setting.device)
    return Work(step, f"GPT-2, float16, batch 1, cache of {length}", tolerance=MODEL_TOLERANCE)


def gpt2_generate_static(setting: Setting) -> Work:
    work = gpt2_generate(setting)
    return replace(work, run=partial(work.run, cache_implementation="static"))  # type: ignore[call-arg]


_gpt2_compiled = partial(gpt2_step, torch.bfloat16, compiled=True)
ROWS = [
    Row("gpt2_decode_graph", gpt2_decode_graph, target=0.8),
    Row("gpt2_generate_static", gpt2_generate_static, against="gpt2_generate"),
    Row("encoder_both_compiled", partial(transformer_step, 2, compiled=True)),
    Row("gpt2_step_both_compiled", _gpt2_compiled, slow=True),
    Row("gpt2_step_compiled", _gpt2_compiled, target=1.2, against="gpt2_step_bfloat16", slow=True),
]
