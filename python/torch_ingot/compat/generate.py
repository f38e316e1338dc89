"""Decoding in Hugging Face transformers."""

import functools
from collections.abc import Callable
from types import ModuleType
from typing import Any

import torch
from torch.utils._pytree import TreeSpec, tree_flatten, tree_leaves, tree_unflatten

from torch_ingot import _streams
from torch_ingot._replay import Replayer
from torch_ingot.compat.patching import around

_PLAIN_VALUES = (type(None), bool, int, float, str, torch.dtype, torch.device)


def serve_default_stream(_: ModuleType) -> None:
    @around(torch.cuda, "default_stream")
    def default_stream(original: Any, device: Any = None) -> Any:
        is_ours = isinstance(device, torch.device) and device.type == "ingot"
        return (_streams.default_stream if is_ours else original)(device)


def _is_replayable(model: Any) -> bool:
    """A replay would skip hooks, among them accelerate's, which move weights."""
    hooks = torch.nn.modules.module
    return (
        not (hooks._global_forward_hooks or hooks._global_forward_pre_hooks)
        and not any(m._forward_hooks or m._forward_pre_hooks or "forward" in vars(m) for m in model.modules())
        and {(x.device.type, x.device.index) for x in model.parameters()}
        == {("ingot", torch.accelerator.current_device_index())}
    )


def _is_cache(x: Any) -> bool:
    return hasattr(x, "layers")


def _is_plain(x: Any) -> bool:
    return x.device.type == "ingot" if isinstance(x, torch.Tensor) else isinstance(x, _PLAIN_VALUES) or _is_cache(x)


def _step(model: Any, form: TreeSpec, inputs: list[Any]) -> list[Any]:
    args, kwargs = tree_unflatten(inputs[: form.num_leaves], form)
    return tree_leaves(model(*args, **kwargs), _is_cache)


class _Decoder:
    """The model's call, for one `generate`. The cache's attributes are inputs too, as beam search replaces them."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._form: tuple[TreeSpec, int] | None = None
        self._replayer: Replayer | None = None
        self._result_form: Any = None

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        inputs, form = tree_flatten((args, kwargs), _is_cache)
        caches = [x for x in inputs if _is_cache(x)]
        inputs += [x for cache in caches for layer in cache.layers for x in vars(layer).values()]
        if not all(map(_is_plain, inputs)):
            return self._model(*args, **kwargs)
        if (form, len(inputs)) == self._form:
            if self._replayer is None:
                return self._model(*args, **kwargs)
            return tree_unflatten(self._replayer(inputs), self._result_form)

        # A step that sets an attribute on the host, as a sliding window does, is never replayed.
        owners = [*self._model.modules(), *caches, *(layer for cache in caches for layer in cache.layers)]
        before = [x for owner in owners for x in vars(owner).values()]
        result = self._model(*args, **kwargs)
        is_pure = list(map(id, before)) == [id(x) for owner in owners for x in vars(owner).values()]
        results, self._result_form = tree_flatten(result, _is_cache)
        self._form, self._replayer = (form, len(inputs)), None
        if is_pure and all(map(_is_plain, results)):
            self._replayer = Replayer(functools.partial(_step, self._model, form), range(form.num_leaves, len(inputs)))
        return result


def replay_decoding(module: ModuleType) -> None:
    @around(module.GenerationMixin, "_valid_auto_compile_criteria")
    def may_compile(original: Any, self: Any, model_kwargs: dict[str, Any], generation_config: Any) -> bool:
        cache = next(filter(_is_cache, model_kwargs.values()), None)
        is_static = getattr(cache, "is_compileable", False) and not getattr(cache, "offloading", False)
        if self.device.type == "ingot" and generation_config.compile_config is None:
            return is_static and not generation_config.disable_compile and _is_replayable(self)
        return bool(original(self, model_kwargs, generation_config))


def replay_in_place_of_compiling(module: ModuleType) -> None:
    @around(module.PreTrainedModel, "get_compiled_call")
    def compiled_call(original: Any, self: Any, compile_config: Any) -> Callable[..., Any]:
        is_ours = self.device.type == "ingot" and compile_config is None
        return _Decoder(self) if is_ours and _is_replayable(self) else original(self, compile_config)
