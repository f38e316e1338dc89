"""The parts of an image generator: a DiT, a UNet and a VAE's decoder. They need no library."""

from typing import Any

import torch
from torch import nn
from torch.nn import functional

from torch_ingot_cli.bench.models.task import Task
from torch_ingot_cli.bench.row import Setting, dimensions

_LATENT_CHANNELS = 4
_TEXT_WIDTH = 768
_CONDITION_WIDTH = 256


def _group_norm(channels: int) -> nn.Module:
    return nn.GroupNorm(min(32, channels // 4), channels)


def _activated_convolution(channels: int, out: int) -> nn.Module:
    return nn.Sequential(_group_norm(channels), nn.SiLU(), nn.Conv2d(channels, out, 3, padding=1))


def _upsampler(channels: int) -> nn.Module:
    return nn.Sequential(nn.Upsample(scale_factor=2), nn.Conv2d(channels, channels, 3, padding=1))


class _Attention(nn.Module):
    def __init__(self, width: int, heads: int, context_width: int | None = None) -> None:
        super().__init__()
        self.heads, self.query, self.out = heads, nn.Linear(width, width), nn.Linear(width, width)
        self.key, self.value = (nn.Linear(context_width or width, width) for _ in range(2))

    def forward(self, x: torch.Tensor, context: torch.Tensor | None = None) -> Any:
        context = x if context is None else context
        parts = self.query(x), self.key(context), self.value(context)
        query, key, value = (part.unflatten(-1, (self.heads, -1)).transpose(1, 2) for part in parts)
        return self.out(functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2))


class _DitBlock(nn.Module):
    """A transformer layer whose norms and residuals the condition modulates (adaLN)."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width, elementwise_affine=False)
        mlp = nn.Sequential(nn.Linear(width, 4 * width), nn.GELU("tanh"), nn.Linear(4 * width, width))
        self.branches = nn.ModuleList([_Attention(width, heads), mlp])
        self.modulation = nn.Sequential(nn.SiLU(), nn.Linear(width, 6 * width))

    def forward(self, x: torch.Tensor, condition: torch.Tensor) -> torch.Tensor:
        for branch, terms in zip(self.branches, self.modulation(condition)[:, None].chunk(2, -1), strict=True):
            shift, scale, gate = terms.chunk(3, -1)
            x = x + gate * branch(self.norm(x) * (1 + scale) + shift)
        return x


class _Dit(nn.Module):
    def __init__(self, layers: int, width: int, heads: int, side: int) -> None:
        super().__init__()
        self.patches, self.embedding = nn.Conv2d(_LATENT_CHANNELS, width, 2, 2), nn.Linear(_CONDITION_WIDTH, width)
        self.positions = nn.Parameter(torch.randn((side // 2) ** 2, width))
        self.blocks = nn.ModuleList(_DitBlock(width, heads) for _ in range(layers))
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 4 * _LATENT_CHANNELS))

    def forward(self, latents: torch.Tensor, condition: torch.Tensor) -> torch.Tensor:
        patches, condition = self.patches(latents), self.embedding(condition)
        x = patches.flatten(2).mT + self.positions
        for block in self.blocks:
            x = block(x, condition)
        return functional.pixel_shuffle(self.head(x).mT.unflatten(2, patches.shape[2:]), 2)


class _Residual(nn.Module):
    def __init__(self, channels: int, out: int) -> None:
        super().__init__()
        self.first, self.second = _activated_convolution(channels, out), _activated_convolution(out, out)
        self.shortcut = nn.Identity() if channels == out else nn.Conv2d(channels, out, 1)

    def forward(self, x: torch.Tensor, shift: torch.Tensor | None = None) -> Any:
        hidden = self.first(x)
        return self.shortcut(x) + self.second(hidden if shift is None else hidden + shift)


class _UnetBlock(nn.Module):
    """A residual block, and then a transformer layer over the pixels that attends to the text too."""

    def __init__(self, channels: int, out: int) -> None:
        super().__init__()
        self.residual, self.time = _Residual(channels, out), nn.Linear(_CONDITION_WIDTH, out)
        self.enter, self.leave = nn.Sequential(_group_norm(out), nn.Conv2d(out, out, 1)), nn.Conv2d(out, out, 1)
        self.norms = nn.ModuleList(nn.LayerNorm(out) for _ in range(3))
        self.attention, self.cross_attention = _Attention(out, 8), _Attention(out, 8, _TEXT_WIDTH)
        self.expand, self.contract = nn.Linear(out, 8 * out), nn.Linear(4 * out, out)

    def forward(self, image: torch.Tensor, condition: torch.Tensor, text: torch.Tensor) -> Any:
        image = self.residual(image, self.time(functional.silu(condition))[..., None, None])
        x = self.enter(image).flatten(2).mT
        x = x + self.attention(self.norms[0](x))
        x = x + self.cross_attention(self.norms[1](x), text)
        value, gate = self.expand(self.norms[2](x)).chunk(2, -1)
        x = x + self.contract(value * functional.gelu(gate))
        return image + self.leave(x.mT.reshape(image.shape).contiguous())


class _Unet(nn.Module):
    """Stable Diffusion 1.5's widths and heads, with one block on each side of a level."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.enter = nn.Conv2d(_LATENT_CHANNELS, width, 3, padding=1)
        self.leave = _activated_convolution(width, _LATENT_CHANNELS)
        self.down, self.shrink, self.grow, self.up = (nn.ModuleList() for _ in range(4))
        for outer, inner in (width, width), (width, 2 * width), (2 * width, 4 * width):
            self.down.append(_UnetBlock(outer, inner))
            self.shrink.append(nn.Conv2d(inner, inner, 3, 2, 1))
            self.grow.insert(0, _upsampler(inner))
            self.up.insert(0, _UnetBlock(2 * inner, outer))
        self.middle = _UnetBlock(4 * width, 4 * width)

    def forward(self, latents: torch.Tensor, condition: torch.Tensor, text: torch.Tensor) -> Any:
        x, skips = self.enter(latents), []
        for block, shrink in zip(self.down, self.shrink, strict=True):
            skips.append(block(x, condition, text))
            x = shrink(skips[-1])
        x = self.middle(x, condition, text)
        for grow, block in zip(self.grow, self.up, strict=True):
            x = block(torch.cat([grow(x), skips.pop()], 1), condition, text)
        return self.leave(x)


class _PixelAttention(nn.Module):
    """One head, as wide as the image has channels."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.norm, self.attention = _group_norm(channels), _Attention(channels, 1)

    def forward(self, image: torch.Tensor) -> Any:
        return image + self.attention(self.norm(image).flatten(2).mT).mT.reshape(image.shape)


def _denoising(name: str, model: nn.Module, latents: torch.Tensor, **inputs: torch.Tensor) -> Task:
    inputs |= {"latents": latents, "condition": torch.randn(len(latents), _CONDITION_WIDTH)}
    return Task(model, inputs, torch.randn_like(latents), f"{name}, {dimensions(latents.shape)}")


def dit(setting: Setting) -> Task:
    layers, side = setting.size(gpu=8, cpu=1), setting.size(gpu=32, cpu=8)
    model = _Dit(layers, setting.size(gpu=1152, cpu=72), setting.size(gpu=16, cpu=1), side)
    latents = torch.randn(setting.size(gpu=32, cpu=2), _LATENT_CHANNELS, side, side)
    return _denoising(f"{layers} layers of DiT-XL/2", model, latents)


def unet(setting: Setting) -> Task:
    batch, side = setting.size(gpu=4, cpu=1), setting.size(gpu=64, cpu=8)
    latents, text = torch.randn(batch, _LATENT_CHANNELS, side, side), torch.randn(batch, 77, _TEXT_WIDTH)
    return _denoising("a shallow SD 1.5 UNet", _Unet(setting.size(gpu=320, cpu=16)), latents, text=text)


def vae(setting: Setting) -> Task:
    width, side, depth = setting.size(gpu=512, cpu=32), setting.size(gpu=32, cpu=2), setting.size(gpu=3, cpu=1)
    model = nn.Sequential(nn.Conv2d(_LATENT_CHANNELS, width, 3, padding=1))
    model.extend([_Residual(width, width), _PixelAttention(width), _Residual(width, width)])
    channels = width
    for level, out in enumerate([width, width, width // 2, width // 4]):
        model.extend([_upsampler(channels)] if level else [])
        model.extend([_Residual(channels, out), *(_Residual(out, out) for _ in range(depth - 1))])
        channels = out
    model.append(_activated_convolution(channels, 3))
    latents, images = torch.randn(4, _LATENT_CHANNELS, side, side), torch.randn(4, 3, 8 * side, 8 * side)
    return Task(model, {"input": latents}, images, f"SD's VAE decoder, to {dimensions(images.shape)}")
