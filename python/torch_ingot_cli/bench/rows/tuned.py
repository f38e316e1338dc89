"""The models that Ingot was tuned on. They have targets, and are kept out of the suite's mean."""

from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import nn

from torch_ingot_cli.bench.models.language import text_task
from torch_ingot_cli.bench.models.task import Task, generation, training
from torch_ingot_cli.bench.models.vision import classifier
from torch_ingot_cli.bench.row import Row, Setting, Work, dimensions


def gpt2(setting: Setting) -> Any:
    from transformers import GPT2Config, GPT2LMHeadModel

    tiny = {"n_layer": 2, "n_embd": 96, "n_head": 3, "vocab_size": 1000}
    return GPT2LMHeadModel(GPT2Config(**(tiny if setting.small else {})))


def resnet50(setting: Setting, layout: torch.memory_format = torch.contiguous_format) -> Task:
    from transformers import ResNetConfig

    tiny = {"embedding_size": 16, "hidden_sizes": [32, 64], "depths": [1, 1]}
    return classifier("ResNet-50 with SGD", ResNetConfig(**(tiny if setting.small else {})), 64, setting, layout=layout)


def gpt2_step(dtype: torch.dtype, setting: Setting, compiled: bool = False) -> Work:
    task = replace(text_task("GPT-2 with fused AdamW", gpt2(setting), 8, 512, setting), dtype=dtype)
    if compiled:
        task.model.compile()
    return training(task, torch.optim.AdamW(task.model.parameters(), lr=1e-4, fused=True))


def gpt2_generate(setting: Setting) -> Work:
    return generation(gpt2(setting).half().eval(), torch.randint(1, 1000, (1, 16)), "GPT-2, float16")


def resnet50_step(layout: torch.memory_format, setting: Setting) -> Work:
    task = resnet50(setting, layout)
    return training(task, torch.optim.SGD(task.model.parameters(), lr=1e-3, momentum=0.9))


def transformer_step(layers: int, setting: Setting, compiled: bool = False) -> Work:
    layers, width = setting.size(gpu=layers, cpu=1), setting.size(gpu=512, cpu=64)
    model = nn.Sequential(*(nn.TransformerEncoderLayer(width, 8, 4 * width, batch_first=True) for _ in range(layers)))
    if compiled:
        model = torch.compile(model)  # type: ignore[assignment]
    x, y = torch.randn(2, setting.size(gpu=16, cpu=4), setting.size(gpu=256, cpu=32), width)
    task = Task(model, {"input": x}, y, f"{layers}-layer encoder, {dimensions(x.shape)}", torch.float32)
    return training(task, torch.optim.AdamW(model.parameters()))


_MEMORY = 1.15
ROWS = [
    Row("transformer_step", partial(transformer_step, 6)),
    Row("gpt2_step_float", partial(gpt2_step, torch.float32), target=1, memory_target=_MEMORY),
    Row("gpt2_step_bfloat16", partial(gpt2_step, torch.bfloat16), target=1, memory_target=_MEMORY),
    Row("resnet50_step", partial(resnet50_step, torch.contiguous_format), target=1, memory_target=_MEMORY),
    Row("gpt2_generate", gpt2_generate, target=1.5, memory_target=_MEMORY),
    Row("resnet50_step_nhwc", partial(resnet50_step, torch.channels_last), memory_target=_MEMORY),
]
