"""Speech recognition, from a spectrogram and from the waveform."""

import torch

from torch_ingot_cli.bench.models.task import TINY, Task
from torch_ingot_cli.bench.row import Setting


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
    labels = torch.randint(1000, (batch, setting.size(gpu=128, cpu=8)))
    model = WhisperForConditionalGeneration(config)
    return Task(model, {"input_features": sound}, labels, f"Whisper base, batch {batch}", prompt=sound[:1])


def wav2vec2(setting: Setting) -> Task:
    from transformers import Wav2Vec2Config, Wav2Vec2ForCTC

    tiny = {**TINY, "conv_dim": [16] * 7, "num_conv_pos_embeddings": 16}
    # Dropping layers and masking time would give each step different work.
    config = Wav2Vec2Config(layerdrop=0.0, apply_spec_augment=False, **(tiny if setting.small else {}))
    batch, seconds = setting.size(gpu=8, cpu=2), setting.size(gpu=10, cpu=1)
    sound, labels = torch.randn(batch, 16_000 * seconds), torch.randint(1, config.vocab_size, (batch, 12 * seconds))
    return Task(Wav2Vec2ForCTC(config), {"input_values": sound}, labels, f"wav2vec 2.0 base, {batch}x{seconds} s")
