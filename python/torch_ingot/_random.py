"""Each device's default generator. Seeding touches no driver, so `torch.manual_seed` stays safe before a fork."""

from collections.abc import Iterable

import torch

from torch_ingot import _C
from torch_ingot._device import Device, checked_index, device_count


def _generator(device: Device) -> torch.Generator:
    return _C.default_generator(checked_index(device))


def manual_seed(seed: int) -> None:
    """Seeds the current device."""
    _C.default_generator(-1).manual_seed(int(seed))


def manual_seed_all(seed: int) -> None:
    for index in range(_C.MAX_DEVICES):
        _C.default_generator(index).manual_seed(int(seed))


def seed() -> None:
    """Seeds the current device unpredictably."""
    _C.default_generator(-1).seed()


def seed_all() -> None:
    """Gives every device the same unpredictable seed."""
    manual_seed_all(_C.default_generator(-1).seed())


def initial_seed() -> int:
    return _C.default_generator(-1).initial_seed()


def get_rng_state(device: Device = "ingot") -> torch.Tensor:
    """The seed and the position in its sequence, as bytes on the CPU."""
    return _generator(device).get_state()


def set_rng_state(new_state: torch.Tensor, device: Device = "ingot") -> None:
    _generator(device).set_state(new_state)


def get_rng_state_all() -> list[torch.Tensor]:
    return [get_rng_state(index) for index in range(device_count())]


def set_rng_state_all(new_states: Iterable[torch.Tensor]) -> None:
    for index, state in enumerate(new_states):
        set_rng_state(state, index)
