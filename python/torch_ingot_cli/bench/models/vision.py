"""Image classifiers: classic and modern convnets, and plain and windowed transformers."""

from typing import Any

import torch
from torch import nn

from torch_ingot_cli.bench.models.task import TINY, Task
from torch_ingot_cli.bench.row import Setting

CLASSES = 1000


def classifier(
    name: str,
    config: Any,
    batch: int,
    setting: Setting,
    dtype: torch.dtype = torch.bfloat16,
    layout: torch.memory_format = torch.contiguous_format,
) -> Task:
    from transformers import AutoModelForImageClassification

    batch, side = setting.size(gpu=batch, cpu=4), setting.size(gpu=224, cpu=64)
    config.num_labels, config.image_size = CLASSES, side
    model = AutoModelForImageClassification.from_config(config).to(memory_format=layout).train()
    images = torch.randn(batch, 3, side, side).contiguous(memory_format=layout)
    description = f"{name}, batch {batch}{', channels_last' if layout == torch.channels_last else ''}"
    return Task(model, {"pixel_values": images}, torch.randint(CLASSES, (batch,)), description, dtype)


def _with_he_initialization(task: Task) -> Task:
    """With their own initialization, these nets' activations fade to zero unless batch norm is training."""
    for layer in task.model.modules():
        if isinstance(layer, nn.Conv2d):
            nn.init.kaiming_normal_(layer.weight, nonlinearity="linear")
        elif isinstance(layer, nn.BatchNorm2d):
            layer.reset_parameters()
    return task


def vgg16(setting: Setting) -> Task:
    unit, side, batch = setting.size(gpu=64, cpu=4), setting.size(gpu=224, cpu=32), setting.size(gpu=64, cpu=2)
    model, channels = nn.Sequential(), 3
    for width, depth in (unit, 2), (2 * unit, 2), (4 * unit, 3), (8 * unit, 3), (8 * unit, 3):
        for _ in range(depth):
            model.extend([nn.Conv2d(channels, width, 3, padding=1), nn.ReLU(inplace=True)])
            channels = width
        model.append(nn.MaxPool2d(2))
    model.append(nn.Flatten())
    for features in channels * (side // 32) ** 2, 64 * unit:
        model.extend([nn.Linear(features, 64 * unit), nn.ReLU(inplace=True), nn.Dropout()])
    model.append(nn.Linear(64 * unit, CLASSES))
    images, labels = torch.randn(batch, 3, side, side), torch.randint(CLASSES, (batch,))
    return _with_he_initialization(Task(model, {"input": images}, labels, f"VGG-16, batch {batch}", torch.float16))


def resnet18(setting: Setting) -> Task:
    from transformers import ResNetConfig

    widths = [16, 32] if setting.small else [64, 128, 256, 512]
    config = ResNetConfig(embedding_size=widths[0], hidden_sizes=widths, depths=[2] * len(widths), layer_type="basic")
    return classifier("ResNet-18", config, 128, setting, torch.float32)


def mobilenet(setting: Setting) -> Task:
    from transformers import MobileNetV2Config

    config = MobileNetV2Config(depth_multiplier=0.5 if setting.small else 1.0, classifier_dropout_prob=0.2)
    config.tf_padding = False
    return _with_he_initialization(classifier("MobileNetV2", config, 64, setting, layout=torch.channels_last))


def efficientnet(setting: Setting) -> Task:
    from transformers import EfficientNetConfig

    width, depth = (0.1, 0.25) if setting.small else (1.0, 1.0)
    config = EfficientNetConfig(width_coefficient=width, depth_coefficient=depth, hidden_dim=round(1280 * width))
    return _with_he_initialization(classifier("EfficientNet-B0", config, 64, setting))


def convnext(setting: Setting) -> Task:
    from transformers import ConvNextConfig

    config = ConvNextConfig(**({"hidden_sizes": [16] * 4, "depths": [1] * 4} if setting.small else {}))
    config.layer_scale_init_value = 0.5  # as after training; at first the blocks add nothing that could be compared
    return classifier("ConvNeXt-T", config, 64, setting, layout=torch.channels_last)


def vit(setting: Setting) -> Task:
    from transformers import ViTConfig

    return classifier("ViT-B/16", ViTConfig(**(TINY if setting.small else {})), 32, setting)


def swin(setting: Setting) -> Task:
    from transformers import SwinConfig

    tiny = {"embed_dim": 16, "depths": [2, 1], "num_heads": [2, 4], "window_size": 4, "drop_path_rate": 0.0}
    return classifier("Swin-T", SwinConfig(**(tiny if setting.small else {})), 64, setting)
