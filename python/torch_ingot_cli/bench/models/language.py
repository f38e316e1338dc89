"""Models of text: encoders, encoder-decoders, decoders, a mixture of experts and recurrent nets."""

from dataclasses import replace
from typing import Any

import torch
from torch import nn

from torch_ingot_cli.bench.models.task import TINY, Task
from torch_ingot_cli.bench.row import MODEL_TOLERANCE, Setting, Work, dimensions

_DECODING_STEPS = 8


def tokens(setting: Setting, batch: int, length: int, vocabulary: int) -> torch.Tensor:
    return torch.randint(vocabulary, (2, 32) if setting.small else (batch, length))


def text_task(name: str, model: Any, batch: int, length: int, setting: Setting) -> Task:
    text = tokens(setting, batch, length, model.config.vocab_size)
    return Task(model, {"input_ids": text}, text, f"{name}, {dimensions(text.shape)}")


def _sizes(setting: Setting, **full: int) -> dict[str, int]:
    return {**TINY, "vocab_size": 1000, "num_key_value_heads": 2} if setting.small else full


def bert(setting: Setting) -> Task:
    from transformers import BertConfig, BertForMaskedLM

    return text_task("BERT base", BertForMaskedLM(BertConfig(**_sizes(setting))), 32, 128, setting)


def t5(setting: Setting) -> Task:
    from transformers import T5Config, T5ForConditionalGeneration

    tiny = {"d_model": 64, "d_kv": 16, "d_ff": 128, "num_layers": 1, "num_heads": 4, "vocab_size": 1000}
    model = T5ForConditionalGeneration(T5Config(decoder_start_token_id=0, **(tiny if setting.small else {})))
    task = text_task("T5 small", model, 16, 512, setting)
    return replace(task, labels=task.labels[:, :128].contiguous(), prompt=task.inputs["input_ids"])


def _llama(setting: Setting, layers: int, width: int, mlp_width: int, vocabulary: int, tied: bool) -> Any:
    from transformers import LlamaConfig, LlamaForCausalLM

    widths = {"hidden_size": width, "intermediate_size": mlp_width, "vocab_size": vocabulary}
    sizes = _sizes(setting, num_hidden_layers=layers, num_attention_heads=32, num_key_value_heads=8, **widths)
    return LlamaForCausalLM(LlamaConfig(tie_word_embeddings=tied, max_position_embeddings=4096, **sizes))


def llama(setting: Setting) -> Task:
    task = text_task("4 layers of Llama 1B", _llama(setting, 4, 2048, 8192, 128256, tied=True), 2, 1024, setting)
    return replace(task, prompt=task.inputs["input_ids"][:1, :16])


def llama8b(setting: Setting) -> Task:
    """Its inference is a prefill. The smaller vocabulary keeps the head from outweighing so few layers."""
    return text_task("2 layers of Llama 8B", _llama(setting, 2, 4096, 14336, 16000, tied=False), 2, 2048, setting)


def llama8b_decode(setting: Setting) -> Work:
    from transformers import DynamicCache

    model = _llama(setting, 4, 4096, 14336, 16000, tied=False).bfloat16().eval()
    config, cache = model.config, DynamicCache()
    batch, length = setting.size(gpu=32, cpu=2), setting.size(gpu=1024, cpu=16)
    for layer in range(config.num_hidden_layers):
        keys, values = torch.randn(2, batch, config.num_key_value_heads, length, config.head_dim, dtype=model.dtype)
        cache.update(keys, values, layer)
    steps = torch.randint(config.vocab_size, (_DECODING_STEPS, batch, 1)).unbind()

    @torch.no_grad()
    def decode() -> object:
        logits = [model(step, past_key_values=cache).logits for step in steps]
        cache.crop(-len(steps))
        return logits[-1]

    description = f"4 layers of Llama 8B, {len(steps)} steps, batch {batch}, cache of {length}, bfloat16"
    return Work(decode, description, tolerance=MODEL_TOLERANCE)


def moe(setting: Setting) -> Task:
    from transformers import MixtralConfig, MixtralForCausalLM

    widths = {"hidden_size": 2048, "intermediate_size": 1024, "vocab_size": 16000}
    sizes = _sizes(setting, num_hidden_layers=2, num_attention_heads=16, num_key_value_heads=4, **widths)
    experts = setting.size(gpu=32, cpu=4)
    config = MixtralConfig(num_local_experts=experts, num_experts_per_tok=setting.size(gpu=4, cpu=2), **sizes)
    return text_task(f"2 layers of {experts} experts", MixtralForCausalLM(config), 4, 1024, setting)


class _Tagger(nn.Module):
    """Predicts a class at each step of a recurrent net."""

    def __init__(self, recurrent: nn.RNNBase, vocabulary: int, classes: int) -> None:
        super().__init__()
        self.embedding, self.recurrent = nn.Embedding(vocabulary, recurrent.input_size), recurrent
        self.head = nn.Linear(recurrent.hidden_size * (1 + recurrent.bidirectional), classes)

    def forward(self, text: torch.Tensor) -> Any:
        return self.head(self.recurrent(self.embedding(text))[0])


def _tagging(name: str, recurrent: nn.RNNBase, classes: int, setting: Setting) -> Task:
    vocabulary = setting.size(gpu=10_000, cpu=100)
    text, labels = tokens(setting, 64, 200, vocabulary), tokens(setting, 64, 200, classes)
    description = f"{name} of {recurrent.hidden_size}, {dimensions(text.shape)}"
    return Task(_Tagger(recurrent, vocabulary, classes), {"text": text}, labels, description, torch.float32)


def lstm(setting: Setting) -> Task:
    width = setting.size(gpu=650, cpu=32)
    recurrent = nn.LSTM(width, width, num_layers=2, batch_first=True)
    return _tagging("2 LSTM layers", recurrent, setting.size(gpu=10_000, cpu=100), setting)


def gru(setting: Setting) -> Task:
    width = setting.size(gpu=256, cpu=32)
    return _tagging("bidirectional GRU", nn.GRU(width, width, batch_first=True, bidirectional=True), 17, setting)
