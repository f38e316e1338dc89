"""Decoding in Hugging Face transformers."""

import functools
from collections.abc import Callable
from types import ModuleType
from typing import Any

import torch
from torch.utils._pytree import tree_flatten, tree_unflatten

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


class _Decoder:
    """The model's call, for one `generate`. The cache's attributes are inputs too, as beam search replaces them."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._replayers: dict[Any, Replayer | None] = {}
        self._results: dict[Any, Any] = {}

    def __call__(self, *positional: Any, **arguments: Any) -> Any:
        if positional:
            return self._model(*positional, **arguments)
        cache = next((x for x in arguments.values() if hasattr(x, "layers")), None)
        names = tuple(name for name, x in arguments.items() if x is not cache or x is None)
        state = [x for layer in getattr(cache, "layers", ()) for x in vars(layer).values()]
        inputs = [*(arguments[name] for name in names), *state]
        form = (tuple(arguments), id(cache), len(state))
        if cache is None or not all(
            x.device.type == "ingot" if isinstance(x, torch.Tensor) else isinstance(x, _PLAIN_VALUES) for x in inputs
        ):
            return self._model(**arguments)

        if form not in self._replayers:
            return self._try(form, arguments, names, cache, range(len(names), len(inputs)))
        if (replayer := self._replayers[form]) is None:
            return self._model(**arguments)
        return tree_unflatten(replayer(inputs), self._results[form])

    def _try(self, form: Any, arguments: dict[str, Any], names: tuple[str, ...], cache: Any, fixed: range) -> Any:
        """Runs a step plainly. One that sets an attribute on the host, as a sliding window does, is never replayed."""

        def attributes() -> list[Any]:
            return [x for owner in (*self._model.modules(), cache, *cache.layers) for x in vars(owner).values()]

        before = attributes()
        result = self._model(**arguments)
        leaves, self._results[form] = tree_flatten(result, lambda x: x is cache)
        is_pure = list(map(id, before)) == list(map(id, attributes()))
        is_pure &= all(x is cache or isinstance(x, (torch.Tensor, *_PLAIN_VALUES)) for x in leaves)
        others = {name: cache for name in arguments if name not in names}
        step = functools.partial(_step, self._model, names, others, cache)
        self._replayers[form] = Replayer(step, fixed) if is_pure else None
        return result


def _step(model: Any, names: tuple[str, ...], others: dict[str, Any], cache: Any, inputs: list[Any]) -> list[Any]:
    result = model(**dict(zip(names, inputs, strict=False)), **others)
    return tree_flatten(result, lambda x: x is cache)[0]


def replay_decoding(module: ModuleType) -> None:
    @around(module.GenerationMixin, "_valid_auto_compile_criteria")
    def may_compile(original: Any, self: Any, model_kwargs: dict[str, Any], generation_config: Any) -> bool:
        cache = next((x for x in model_kwargs.values() if hasattr(x, "layers")), None)
        is_static = getattr(cache, "is_compileable", False) and not getattr(cache, "offloading", False)
        if self.device.type == "ingot" and generation_config.compile_config is None:
            return is_static and not generation_config.disable_compile and _is_replayable(self)
        return bool(original(self, model_kwargs, generation_config))


def replay_in_place_of_compiling(module: ModuleType) -> None:
    @around(module.PreTrainedModel, "get_compiled_call")
    def compiled_call(original: Any, self: Any, compile_config: Any) -> Callable[..., Any]:
        is_ours = self.device.type == "ingot" and compile_config is None
        return _Decoder(self) if is_ours and _is_replayable(self) else original(self, compile_config)
