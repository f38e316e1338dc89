import pytest
import torch
import transformers

from oracle import DEVICE
from replays import counting_replays
from torch_ingot import _C

TOKENS = 14


@pytest.fixture(autouse=True)
def _fusing():
    """Poison would keep ops apart."""
    _C.pause_poison(True)
    yield
    _C.pause_poison(False)


def build(kind="Llama", **options):
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2, "num_key_value_heads": 2}
    config = getattr(transformers, f"{kind}Config")(
        vocab_size=64, num_hidden_layers=2, eos_token_id=None, initializer_range=0.3, **sizes, **options
    )
    return transformers.AutoModelForCausalLM.from_config(config).to(DEVICE).eval()


def assert_decodes_alike(model, cache, **options):
    """Returns how many steps were replayed."""
    prompt = torch.arange(3, 15, device=DEVICE).view(2, 6)
    options |= {"attention_mask": prompt > 4, "max_new_tokens": TOKENS, "pad_token_id": 0}
    options |= {"return_dict_in_generate": True, "output_logits": True}
    want = model.generate(prompt, **options)
    with counting_replays() as replay:
        got = model.generate(prompt, cache_implementation=cache, **options)
    torch.testing.assert_close((got.sequences, got.logits), (want.sequences, want.logits), rtol=1e-4, atol=1e-4)
    return replay.call_count


def test_an_offloaded_cache():
    assert assert_decodes_alike(build(), "offloaded") == 0


@pytest.mark.parametrize("kind", ["Llama", "Qwen3", "GPT2", "Phi3"])
def test_a_static_cache_is_replayed(kind):
    model = build(kind, pad_token_id=0)
    assert assert_decodes_alike(model, "static") > TOKENS // 2
    assert assert_decodes_alike(model, "static", disable_compile=True) == 0


@pytest.mark.parametrize("options", [{"num_beams": 2}, {"prefill_chunk_size": 2}], ids=str)
def test_other_ways_to_decode(options):
    assert assert_decodes_alike(build(), "static", **options) <= TOKENS + 3


def test_state_on_the_host_is_not_replayed():
    assert assert_decodes_alike(build("Mistral", sliding_window=8), "static") == 0
    model, calls = build(), []
    model.lm_head.register_forward_hook(lambda *_: calls.append(1))
    assert (assert_decodes_alike(model, "static"), len(calls)) == (0, 2 * TOKENS)
