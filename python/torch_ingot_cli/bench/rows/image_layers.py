"""The layers between convolutions, forward and backward, on bfloat16 images of ResNet-50's sizes."""

from collections.abc import Callable
from functools import partial

import torch
from torch import nn

from torch_ingot_cli.bench.row import Row, Setting, Work, both_passes, dimensions

FORMATS = {"": torch.contiguous_format, "_channels_last": torch.channels_last}
# Each layer, with the channels and the side of its input.
LAYERS: dict[str, tuple[Callable[[], nn.Module], int, int]] = {
    "batch_norm_56": (partial(nn.BatchNorm2d, 256), 256, 56),
    "batch_norm_14": (partial(nn.BatchNorm2d, 1024), 1024, 14),
    "group_norm": (partial(nn.GroupNorm, 32, 256, dtype=torch.bfloat16), 256, 56),
    "max_pool": (partial(nn.MaxPool2d, 3, 2, 1), 64, 112),
    "upsample_bilinear": (partial(nn.Upsample, scale_factor=2, mode="bilinear"), 64, 56),
}


def train_layer(name: str, memory_format: torch.memory_format, setting: Setting) -> Work:
    make, channels, side = LAYERS[name]
    layer = make()
    x = torch.randn(setting.size(gpu=64, cpu=2), channels, side, side)
    x = x.to(torch.bfloat16, memory_format=memory_format)
    return Work(both_passes(lambda: layer(x), [x, *layer.parameters()]), f"{dimensions(x.shape)}, both passes")


ROWS = [
    Row(name + suffix, partial(train_layer, name, memory_format))
    for suffix, memory_format in FORMATS.items()
    for name in LAYERS
]
