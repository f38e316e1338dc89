"""A model with its inputs, and the work of training it or inferring with it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch.nn import functional

from torch_ingot_cli.bench.row import MODEL_TOLERANCE, Setting, Work, dtype_name

NEW_TOKENS = 32
# A transformers config's sizes beside a CPU.
TINY = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 1, "num_attention_heads": 4}


@dataclass(frozen=True)
class Task:
    # One of transformers', which computes its own loss, or a module that returns a tensor.
    model: Any
    inputs: dict[str, torch.Tensor]
    # Classes for a cross-entropy, or values for a mean squared error.
    labels: torch.Tensor
    description: str
    # Of the weights in inference. Training keeps them in float32, under bfloat16 autocast unless this is float32 too.
    dtype: torch.dtype = torch.bfloat16
    # What a model that writes text starts from.
    prompt: torch.Tensor | None = None

    def loss(self) -> Any:
        if hasattr(self.model, "config"):
            return self.model(**self.inputs, labels=self.labels).loss
        output = self.model(**self.inputs).float()
        if self.labels.is_floating_point():
            return functional.mse_loss(output, self.labels)
        return functional.cross_entropy(output.flatten(0, -2), self.labels.flatten())


def training(task: Task, optimizer: torch.optim.Optimizer) -> Work:
    autocast = task.dtype != torch.float32

    def step() -> Any:
        optimizer.zero_grad()
        with torch.autocast(task.labels.device.type, torch.bfloat16, enabled=autocast):
            loss = task.loss()
        loss.backward()
        optimizer.step()
        return loss.detach()

    def loss_and_gradient_norms(loss: object) -> object:
        """Unlike the gradients themselves, their norms hardly depend on the dropout masks."""
        return loss, torch.stack([p.grad.norm() for p in task.model.parameters() if p.grad is not None])

    description = f"{task.description}, {'autocast' if autocast else 'float32'}"
    return Work(step, description, outputs=loss_and_gradient_norms, tolerance=MODEL_TOLERANCE)


def generation(model: Any, prompt: torch.Tensor, description: str) -> Work:
    options = {"min_new_tokens": NEW_TOKENS, "max_new_tokens": NEW_TOKENS, "pad_token_id": 0}

    @torch.no_grad()
    def logits(_: object) -> object:
        """Not the text, which takes another course after any near tie."""
        start = torch.zeros(len(prompt), 1, dtype=torch.long, device=prompt.device)
        return model(prompt, **({"decoder_input_ids": start} if model.config.is_encoder_decoder else {})).logits

    description = f"{description}, {NEW_TOKENS} tokens, batch {len(prompt)}"
    return Work(partial(model.generate, prompt, **options), description, outputs=logits, tolerance=MODEL_TOLERANCE)


def train(make: Callable[[Setting], Task], setting: Setting) -> Work:
    task = make(setting)
    return training(task, torch.optim.AdamW(task.model.parameters(), lr=1e-5))


def infer(make: Callable[[Setting], Task], setting: Setting) -> Work:
    task = make(setting)
    model = task.model.to(task.dtype).eval()

    def cast(x: torch.Tensor) -> torch.Tensor:
        return x.to(task.dtype) if x.is_floating_point() else x

    if task.prompt is not None:
        return generation(model, cast(task.prompt), f"{task.description.partition(',')[0]}, {dtype_name(task.dtype)}")
    inputs = {name: cast(x) for name, x in task.inputs.items()}

    @torch.no_grad()
    def forward() -> object:
        output = model(**inputs)
        return getattr(output, "logits", output)

    return Work(forward, f"{task.description}, {dtype_name(task.dtype)}", tolerance=MODEL_TOLERANCE)
