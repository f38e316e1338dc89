import pytest
import torch
import torch.utils.checkpoint

from oracle import DEVICE


def draw(generator=None):
    return torch.rand(9, device=DEVICE, generator=generator).tolist()


def test_a_seed_fixes_the_sequence():
    torch.manual_seed(7)
    first, second = draw(), draw()
    assert first != second
    torch.ingot.manual_seed(7)
    assert (draw(), draw()) == (first, second)
    assert torch.ingot.initial_seed() == 7
    torch.ingot.seed()
    assert draw() != first


def test_state_restores_the_position():
    draw()
    state = torch.ingot.get_rng_state()
    expected = draw()
    torch.ingot.set_rng_state(state)
    assert draw() == expected


def test_a_stored_state_stays_readable():
    stored = b"INGOTRNG" + b"".join(value.to_bytes(8, "little") for value in (1, 1234, 8))
    generator = torch.Generator(DEVICE).set_state(torch.tensor(list(stored), dtype=torch.uint8))
    assert (generator.initial_seed(), generator.get_offset()) == (1234, 8)
    assert bytes(generator.get_state().tolist()) == stored
    # What release 0.1.0 drew from this state.
    drawn = torch.randint(1 << 30, (4,), device=DEVICE, generator=generator)
    assert drawn.tolist() == [193797397, 5841255, 386622873, 112906787]


def test_foreign_states_are_refused():
    state = torch.ingot.get_rng_state()
    newer = state.clone()
    newer[8] = 2
    for bad, message in [(torch.get_rng_state(), "not the state"), (newer, "version 2"), (state[:20], "20 bytes")]:
        with pytest.raises(RuntimeError, match=message):
            torch.ingot.set_rng_state(bad)


def test_own_generators_are_independent():
    generator = torch.Generator(DEVICE).manual_seed(5)
    twin, state = generator.clone_state(), torch.ingot.get_rng_state()
    assert draw(generator) == draw(twin)
    assert torch.equal(torch.ingot.get_rng_state(), state)
    with pytest.raises(RuntimeError, match="generator"):
        draw(torch.Generator())


@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointing_replays_dropout(reentrant):
    x = torch.ones(200, device=DEVICE, requires_grad=True)
    y = torch.utils.checkpoint.checkpoint(torch.nn.functional.dropout, x, use_reentrant=reentrant)
    y.sum().backward()
    assert x.grad.tolist() == y.tolist()
