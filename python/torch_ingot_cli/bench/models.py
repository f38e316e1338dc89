"""Work on well-known models, with random weights. Beside a CPU they are cut down."""

import multiprocessing
import os
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from typing import Any, cast

import torch
from torch import nn

from torch_ingot_cli.bench.measure import Row, Setting, Work


# These import transformers themselves, as that takes seconds which other rows need not wait.
def gpt2(setting: Setting) -> nn.Module:
    from transformers import GPT2Config, GPT2LMHeadModel

    config = GPT2Config(n_layer=2, n_embd=96, n_head=3, vocab_size=1000) if setting.small else GPT2Config()
    with torch.device(setting.device):
        return cast(nn.Module, GPT2LMHeadModel(config))


def resnet50(setting: Setting) -> nn.Module:
    from transformers import ResNetConfig, ResNetForImageClassification

    config = ResNetConfig(embedding_size=16, hidden_sizes=[32, 64], depths=[1, 1]) if setting.small else ResNetConfig()
    config.num_labels = 1000
    with torch.device(setting.device):
        return cast(nn.Module, ResNetForImageClassification(config))


def fused_adamw(make_model: Callable[[Setting], nn.Module], setting: Setting) -> Work:
    parameters = list(make_model(setting).parameters())
    for parameter in parameters:
        parameter.grad = torch.randn_like(parameter)
    optimizer = torch.optim.AdamW(parameters, fused=True)
    count = sum(parameter.numel() for parameter in parameters)
    # It reads the parameter, the gradient and two moments, and writes all but the gradient.
    return Work(optimizer.step, f"{len(parameters)} tensors, {count / 1e6:.1f}M floats", bytes_moved=7 * 4 * count)


def attention(setting: Setting) -> Work:
    shape = (setting.size(gpu=8, cpu=1), 12, setting.size(gpu=1024, cpu=128), 64)
    q, k, v, slope = (torch.randn(shape, dtype=torch.bfloat16, device=setting.device) for _ in range(4))
    leaves = [t.requires_grad_() for t in (q, k, v)]

    def both_ways() -> None:
        torch.autograd.grad(nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True), leaves, slope)

    return Work(both_ways, "x".join(map(str, shape)) + " causal, both ways")


def training_step(
    model: nn.Module, optimizer: torch.optim.Optimizer, autocast: bool, **inputs: torch.Tensor
) -> Callable[[], None]:
    def step() -> None:
        optimizer.zero_grad()
        with torch.autocast(inputs["labels"].device.type, torch.bfloat16, enabled=autocast):
            loss = model(**inputs).loss
        loss.backward()
        optimizer.step()

    return step


def gpt2_step(autocast: bool, setting: Setting, compiled: bool = False) -> Work:
    model = gpt2(setting)
    if compiled:
        model.compile()
    batch, length = setting.size(gpu=8, cpu=2), setting.size(gpu=512, cpu=32)
    tokens = torch.randint(1000, (batch, length), device=setting.device)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True)
    step = training_step(model, optimizer, autocast, input_ids=tokens, labels=tokens)
    return Work(step, f"{batch}x{length}, fused AdamW")


def resnet50_step(layout: torch.memory_format, setting: Setting) -> Work:
    model = resnet50(setting).to(memory_format=layout)  # type: ignore[call-overload]
    batch, side = setting.size(gpu=64, cpu=2), setting.size(gpu=224, cpu=32)
    images = torch.randn(batch, 3, side, side, device=setting.device).contiguous(memory_format=layout)
    labels = torch.randint(1000, (batch,), device=setting.device)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3, momentum=0.9)
    return Work(training_step(model, optimizer, True, pixel_values=images, labels=labels), f"batch {batch}, bfloat16")


def gpt2_generate(setting: Setting) -> Work:
    model: Any = gpt2(setting).half().eval()
    prompt = torch.randint(1000, (1, 16), device=setting.device)
    options = {"attention_mask": torch.ones_like(prompt), "min_new_tokens": 32, "max_new_tokens": 32, "pad_token_id": 0}
    return Work(lambda: model.generate(prompt, **options), "32 tokens, half, batch 1")


def decoding_step(model: Any, token: torch.Tensor, position: torch.Tensor, length: int) -> Callable[[], None]:
    """Replaces GPT-2's token with the likeliest next one. Nothing is read on the host, so a graph can capture it."""
    body, heads = model.transformer, model.config.n_head
    shape = (len(body.h), 2, 1, heads, length, model.config.n_embd // heads)
    caches = torch.zeros(shape, dtype=model.dtype, device=token.device)
    places = torch.arange(length, device=token.device).view(1, 1, 1, length)

    @torch.no_grad()
    def step() -> None:
        x = body.wte(token) + body.wpe(position)
        seen = places <= position
        for block, (keys, values) in zip(body.h, caches, strict=True):
            query, key, value = block.attn.c_attn(block.ln_1(x)).view(3, 1, heads, 1, -1)
            keys.index_copy_(2, position, key)
            values.index_copy_(2, position, value)
            mixed = nn.functional.scaled_dot_product_attention(query, keys, values, seen)
            x = x + block.attn.c_proj(mixed.reshape(x.shape))
            x = x + block.mlp(block.ln_2(x))
        token.copy_(model.lm_head(body.ln_f(x)).argmax(-1))
        position.add_(1).remainder_(length)

    return step


def gpt2_decode_graph(setting: Setting) -> Work:
    token, position = (torch.zeros(1, dtype=torch.long, device=setting.device) for _ in range(2))
    length = setting.size(gpu=256, cpu=32)
    step = decoding_step(gpt2(setting).half().eval(), token, position, length)
    description = f"cache of {length}, half, batch 1"
    if setting.device == "cpu":
        return Work(step, description)

    step()
    module: Any = torch.get_device_module(setting.device)
    graph = module.CUDAGraph() if setting.device == "cuda" else module.Graph()
    with module.graph(graph):
        step()
    graph.step = step  # it holds the weights and the caches, which CUDA's graphs do not keep alive
    return Work(graph.replay, description)


def time_first_step(setting: Setting, folder: str) -> float:
    """For a new process. Making the model counts too, since that compiles kernels."""
    os.environ.update(INGOT_CACHE_DIR=folder, __GL_SHADER_DISK_CACHE="0", MESA_SHADER_CACHE_DISABLE="true")
    from transformers import GPT2LMHeadModel  # noqa: F401

    import torch_ingot

    start = time.perf_counter()
    gpt2_step(True, setting).run()
    torch_ingot.ingot.synchronize()
    return time.perf_counter() - start


@cache
def first_steps(setting: Setting) -> list[float]:
    """With no cache, neither ours nor the driver's, and then with ours."""
    seconds = []
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(2):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                seconds.append(process.submit(time_first_step, setting, folder).result())
    return seconds


def first_step(warm: bool, setting: Setting) -> Work:
    return Work(lambda: first_steps(setting)[warm], "GPT-2, in a new process", times_itself=True)


MEMORY = 1.15
GPT2_STEP = Row("gpt2_step_bfloat16", partial(gpt2_step, True), target=1, memory_target=MEMORY)
ROWS = [
    Row("adamw_gpt2", partial(fused_adamw, gpt2), target=1.2, bounded_by_memory=True),
    Row("adamw_resnet50", partial(fused_adamw, resnet50), target=1.1, bounded_by_memory=True),
    Row("attention", attention, target=0.7, memory_target=MEMORY),
    Row("gpt2_step_float", partial(gpt2_step, False), target=1, memory_target=MEMORY),
    GPT2_STEP,
    Row("gpt2_step_compiled", partial(gpt2_step, True, compiled=True), target=1.2, against=GPT2_STEP),
    Row("gpt2_step_both_compiled", partial(gpt2_step, True, compiled=True)),
    Row("gpt2_generate", gpt2_generate, target=1.5, memory_target=MEMORY),
    Row("gpt2_decode_graph", gpt2_decode_graph, target=0.8),
    Row("resnet50_step", partial(resnet50_step, torch.contiguous_format), target=1, memory_target=MEMORY),
    Row("resnet50_step_nhwc", partial(resnet50_step, torch.channels_last), memory_target=MEMORY),
    Row("first_step_cold", partial(first_step, False), compared=False),
    Row("first_step_warm", partial(first_step, True), compared=False),
]
