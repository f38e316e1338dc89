"""Functions and modules whose forward and backward passes are each a graph."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.autograd.function import once_differentiable
from torch.utils import _pytree as pytree

from torch_ingot._graphs import Graph, Pool, graph, graph_pool_handle

Function = Callable[..., Any]

_NAME = "make_graphed_callables"


def _tensors(tree: object, what: str) -> tuple[list[torch.Tensor], pytree.TreeSpec]:
    leaves, structure = pytree.tree_flatten(tree)
    for leaf in leaves:
        if not isinstance(leaf, torch.Tensor) or leaf.device.type != "ingot":
            found = f"a tensor on {leaf.device}" if isinstance(leaf, torch.Tensor) else type(leaf).__name__
            raise TypeError(f"{_NAME}: {what} must hold only tensors on an ingot device, and not {found}")
    return leaves, structure


class _GraphedCallable:
    """One callable's forward and backward graphs, and their static inputs and outputs."""

    def __init__(self, function: Function, samples: Sequence[Any], allow_unused: bool) -> None:
        leaves, self.input_structure = _tensors(tuple(samples), "sample_args")
        self.function = function
        self.allow_unused = allow_unused
        self.inputs = [leaf.detach().requires_grad_(leaf.requires_grad) for leaf in leaves]
        self.parameters: list[torch.Tensor] = []
        if isinstance(function, torch.nn.Module):
            if function._forward_hooks or function._forward_pre_hooks or function._backward_hooks:
                raise ValueError(f"{_NAME}: a module's hooks would be captured too; register them afterwards")
            if any(buffer.requires_grad for buffer in function.buffers()):
                raise ValueError(f"{_NAME}: a module's buffers must not require gradients")
            self.parameters = list(function.parameters())
        self.forward, self.backward = Graph(), Graph()

    def run_forward(self) -> None:
        result = self.function(*pytree.tree_unflatten(self.inputs, self.input_structure))
        self.outputs, self.output_structure = _tensors(result, "a callable's result")

    def make_grad_outputs(self) -> None:
        self.grad_outputs = {
            i: torch.zeros_like(output) for i, output in enumerate(self.outputs) if output.requires_grad
        }

    def run_backward(self) -> None:
        leaves = self.inputs + self.parameters
        wanted = {i: leaf for i, leaf in enumerate(leaves) if leaf.requires_grad}
        self.gradients: list[torch.Tensor | None] = [None] * len(leaves)
        if wanted and self.grad_outputs:
            outputs = [self.outputs[i] for i in self.grad_outputs]
            found = torch.autograd.grad(
                outputs, list(wanted.values()), list(self.grad_outputs.values()), allow_unused=self.allow_unused
            )
            for i, gradient in zip(wanted, found, strict=True):
                self.gradients[i] = gradient
        self.outputs = [output.detach() for output in self.outputs]

    def __call__(self, *args: object) -> Any:
        leaves, structure = _tensors(args, "the arguments")
        if structure != self.input_structure:
            raise TypeError(f"{_NAME}: the arguments must be nested like sample_args")
        for given, sample in zip(leaves, self.inputs, strict=True):
            if (given.shape, given.dtype) != (sample.shape, sample.dtype):
                raise ValueError(
                    f"{_NAME}: an argument is {given.dtype} of shape {list(given.shape)}, "
                    f"and its sample was {sample.dtype} of shape {list(sample.shape)}"
                )
            if given.requires_grad and not sample.requires_grad and torch.is_grad_enabled():
                raise ValueError(f"{_NAME}: an argument requires a gradient, and its sample did not")
        outputs = _Replay.apply(self, *leaves, *self.parameters)  # type: ignore[no-untyped-call]
        return pytree.tree_unflatten(outputs, self.output_structure)


class _Replay(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, graphed: _GraphedCallable, *leaves: torch.Tensor) -> tuple[torch.Tensor, ...]:
        ctx.graphed = graphed
        for static, given in zip(graphed.inputs, leaves, strict=False):
            static.copy_(given)
        graphed.forward.replay()
        outputs = tuple(output.detach() for output in graphed.outputs)
        ctx.mark_non_differentiable(*(output for i, output in enumerate(outputs) if i not in graphed.grad_outputs))
        return outputs

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, *grad_outputs: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        graphed: _GraphedCallable = ctx.graphed
        for i, static in graphed.grad_outputs.items():
            static.copy_(grad_outputs[i])
        graphed.backward.replay()
        # Not detached: autograd clones a gradient that has another owner before it becomes a `.grad`. It would adopt a
        # fresh alias without copying, and the next replay would overwrite the accumulated gradient.
        return None, *graphed.gradients


def _install(graphed: _GraphedCallable) -> Function:
    module = graphed.function
    if not isinstance(module, torch.nn.Module):
        return graphed
    eager, training = module.forward, module.training

    def forward(*args: object, **kwargs: object) -> Any:
        return graphed(*args, **kwargs) if module.training == training else eager(*args, **kwargs)

    module.forward = forward
    return module


def make_graphed_callables(
    callables: Function | Sequence[Function],
    sample_args: Sequence[Any],
    num_warmup_iters: int = 3,
    allow_unused_input: bool = False,
    pool: Pool | None = None,
) -> Any:
    """Returns versions of functions or modules that replay a graph for each pass, and that autograd can differentiate.

    A module is changed in place, and runs as before whenever its `training` differs from what it is now.

    Args:
        callables: one, or a tuple in the order in which they will be called.
        sample_args: a tuple of tensors for each callable, like those that it will get. They become its graph's inputs.
        num_warmup_iters: how often to run each callable before its capture.
        allow_unused_input: whether an input or a parameter that requires a gradient may go without.
        pool: from `graph_pool_handle` or `Graph.pool`, to share memory with other graphs.
    """
    if torch.is_autocast_enabled("ingot") and torch.is_autocast_cache_enabled():
        raise RuntimeError(f"{_NAME}: autocast's cache would keep old weights; pass it cache_enabled=False")
    functions, samples = (callables, sample_args) if isinstance(callables, Sequence) else ([callables], [sample_args])
    if len(functions) != len(samples) or not all(isinstance(each, tuple | list) for each in samples):
        raise TypeError(f"{_NAME}: sample_args must have a tuple of tensors for each callable")
    all_graphed = [
        _GraphedCallable(function, each, allow_unused_input) for function, each in zip(functions, samples, strict=True)
    ]

    for graphed in all_graphed:
        for _ in range(num_warmup_iters):
            graphed.run_forward()
            graphed.make_grad_outputs()
            graphed.run_backward()

    # Graphs can share a pool if they are captured in the order in which they run.
    pool = graph_pool_handle() if pool is None else pool
    for graphed in all_graphed:
        with graph(graphed.forward, pool):
            graphed.run_forward()
    for graphed in reversed(all_graphed):
        graphed.make_grad_outputs()
        with graph(graphed.backward, pool):
            graphed.run_backward()

    results = tuple(_install(graphed) for graphed in all_graphed)
    return results if isinstance(callables, Sequence) else results[0]
