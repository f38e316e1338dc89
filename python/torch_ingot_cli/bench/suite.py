"""Five kinds of model, in training and in inference, with random weights. Beside a CPU they are cut down."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import nn

from torch_ingot_cli.bench.measure import Row, Setting, Work
from torch_ingot_cli.bench.models import training_step

# Of the geometric mean of the rows' speeds.
TARGET = 1.0
NEW_TOKENS = 32
TINY = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 1, "num_attention_heads": 4}


@dataclass(frozen=True)
class Task:
    model: Any
    # With `labels`, which make the model return a loss.
    inputs: dict[str, torch.Tensor]
    description: str
    # What a model that writes text starts from.
    prompt: torch.Tensor | None = None


def bert(setting: Setting) -> Task:
    from transformers import BertConfig, BertForMaskedLM

    model = BertForMaskedLM(BertConfig(vocab_size=1000, **TINY) if setting.small else BertConfig())
    tokens = torch.randint(1000, (setting.size(gpu=32, cpu=2), setting.size(gpu=128, cpu=32)))
    return Task(model, {"input_ids": tokens, "labels": tokens}, f"base, {len(tokens)}x{tokens.size(1)}")


def vit(setting: Setting) -> Task:
    from transformers import ViTConfig, ViTForImageClassification

    config = ViTConfig(image_size=64, **TINY) if setting.small else ViTConfig()
    config.num_labels = 1000
    batch = setting.size(gpu=32, cpu=2)
    images, labels = torch.randn(batch, 3, config.image_size, config.image_size), torch.randint(1000, (batch,))
    return Task(ViTForImageClassification(config), {"pixel_values": images, "labels": labels}, f"B/16, batch {batch}")


def llama(setting: Setting) -> Task:
    from transformers import LlamaConfig, LlamaForCausalLM

    full = {"hidden_size": 2048, "intermediate_size": 8192, "num_hidden_layers": 16, "num_attention_heads": 32}
    config = LlamaConfig(
        vocab_size=setting.size(gpu=128256, cpu=1000),
        num_key_value_heads=setting.size(gpu=8, cpu=2),
        tie_word_embeddings=True,
        **(TINY if setting.small else full),
    )
    tokens = torch.randint(1000, (2, setting.size(gpu=1024, cpu=32)))
    inputs = {"input_ids": tokens, "labels": tokens}
    return Task(LlamaForCausalLM(config), inputs, f"1B, 2x{tokens.size(1)}", tokens[:1, :16])


def whisper(setting: Setting) -> Task:
    from transformers import WhisperConfig, WhisperForConditionalGeneration

    width, layers = setting.size(gpu=512, cpu=64), setting.size(gpu=6, cpu=1)
    sizes = {"layers": layers, "attention_heads": 8, "ffn_dim": 4 * width}
    config = WhisperConfig(
        d_model=width,
        max_source_positions=setting.size(gpu=1500, cpu=32),
        **{f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()},
    )
    batch = setting.size(gpu=8, cpu=1)
    sound = torch.randn(batch, config.num_mel_bins, 2 * config.max_source_positions)
    inputs = {"input_features": sound, "labels": torch.randint(1000, (batch, setting.size(gpu=128, cpu=8)))}
    return Task(WhisperForConditionalGeneration(config), inputs, f"base, batch {batch}", sound[:1])


class Denoiser(nn.Module):
    """Gives a UNet a loss, as transformers' models have."""

    def __init__(self, unet: nn.Module) -> None:
        super().__init__()
        self.unet = unet

    def forward(self, labels: torch.Tensor | None = None, **inputs: torch.Tensor) -> Any:
        output = self.unet(**inputs)
        if labels is not None:
            output.loss = nn.functional.mse_loss(output.sample.float(), labels)
        return output


def unet(setting: Setting) -> Task:
    from diffusers import UNet2DConditionModel

    tiny = {"block_out_channels": (16, 16, 32, 32), "layers_per_block": 1, "norm_num_groups": 4}
    model = UNet2DConditionModel(cross_attention_dim=768, **(tiny if setting.small else {}))
    side = setting.size(gpu=64, cpu=8)
    latents, noise = torch.randn(2, 2, 4, side, side)
    text, steps = torch.randn(2, 77, 768), torch.randint(1000, (2,))
    inputs = {"sample": latents, "timestep": steps, "encoder_hidden_states": text, "labels": noise}
    return Task(Denoiser(model), inputs, f"SD 1.5, 2x4x{side}x{side}")


def train(make: Callable[[Setting], Task], setting: Setting) -> Work:
    """A step under bfloat16 autocast."""
    with torch.device(setting.device):
        task = make(setting)
    optimizer = torch.optim.AdamW(task.model.parameters(), lr=1e-5, fused=True)
    return Work(training_step(task.model, optimizer, True, **task.inputs), task.description)


def infer(make: Callable[[Setting], Task], setting: Setting) -> Work:
    """With bfloat16 weights."""
    with torch.device(setting.device):
        task = make(setting)
    model = task.model.bfloat16().eval()

    def narrow(x: torch.Tensor) -> torch.Tensor:
        return x.bfloat16() if x.is_floating_point() else x

    if task.prompt is not None:
        options = {"min_new_tokens": NEW_TOKENS, "max_new_tokens": NEW_TOKENS, "pad_token_id": 0}
        return Work(partial(model.generate, narrow(task.prompt), **options), f"{NEW_TOKENS} tokens, batch 1")
    inputs = {name: narrow(x) for name, x in task.inputs.items() if name != "labels"}
    return Work(torch.no_grad()(lambda: model(**inputs)), task.description)


ROWS = [
    Row(f"suite_{make.__name__}_{use.__name__}", partial(use, make))
    for make in (bert, vit, llama, whisper, unet)
    for use in (train, infer)
]
