"""The ways in which an op is called. Each takes a Trial, runs it on its device and returns what to compare."""

import contextlib
import random
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import torch
from torch.testing._internal.opinfo.core import BinaryUfuncInfo, OpInfo, ReductionOpInfo, SampleInput, UnaryUfuncInfo
from torch.utils._pytree import tree_leaves, tree_map

from opinfo.exceptions import ContiguousOut, Narrowed, NotRepeatable, SeesLayout, find
from oracle import INF, NAN, copy_to, indices, name_of, random_layout

POINTWISE = UnaryUfuncInfo, BinaryUfuncInfo


def tensors_in(value):
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, torch.Tensor)]


def is_inexact(tensor):
    return tensor.is_floating_point() or tensor.is_complex()


@dataclass
class Trial:
    op: OpInfo
    dtype: torch.dtype
    sample: SampleInput  # on the CPU
    seed: str  # of its layouts
    device: str
    convert: Callable = lambda tensor: tensor

    def __post_init__(self):
        self.rng = random.Random(self.seed)
        self.narrowed = find(Narrowed, self.op.full_name, name_of(self.dtype)) or Narrowed("", "")

    def place(self, tensor, relaid, signs=True):
        return copy_to(self.device, random_layout(tensor, self.rng, signs) if relaid else tensor)

    def arguments(self, *, relaid=False, differentiable=False):
        def move(value):
            if not isinstance(value, torch.Tensor):
                # Samples name CUDA wherever it is available.
                is_device = isinstance(value, str | torch.device) and str(value) in ("cpu", "cuda", "cuda:0")
                return self.device if is_device else value
            return self.place(self.convert(value.detach()), relaid).requires_grad_(
                differentiable and value.requires_grad
            )

        args, kwargs = tree_map(move, ([self.sample.input, *self.sample.args], self.sample.kwargs))
        self.narrowed.arguments(args, kwargs)
        return args, kwargs

    def call(self, args, kwargs):
        return self.specified(self.op(*args, **kwargs))

    def specified(self, results):
        return self.narrowed.results(results)


def forward(trial):
    args, kwargs = trial.arguments()
    return trial.call(args, kwargs), args[0]


def in_any_layout(trial, run):
    """The CPU only says whether it takes the layout, since some of its kernels ignore strides."""
    results = run(relaid=True)
    return run(relaid=False) if trial.device == "cpu" and not find(SeesLayout, trial.op.full_name) else results


def relaid(trial):
    return in_any_layout(trial, lambda relaid: trial.call(*trial.arguments(relaid=relaid)))


def special_values(trial):
    """A pointwise op or a reduction meets NaN, infinities, signed zeros and integers that no float holds."""

    def spiked(tensor):
        if tensor.is_floating_point():
            values = [NAN, INF, -INF, 0.0, -0.0, 1.0, -1.0]
        elif tensor.dtype == torch.int64:
            values = [2**24 + 1, -(2**35) - 9, 2**53 + 1, -(2**61) - 3]
        else:
            return tensor
        flat = tensor.flatten().clone()
        for _ in range(min(len(flat), 20)):
            flat[trial.rng.randrange(len(flat))] = trial.rng.choice(values)
        return flat.view(tensor.shape)

    return trial.call(*replace(trial, convert=lambda tensor: trial.convert(spiked(tensor))).arguments())


def whole_storage(tensor):
    """With what lies between its elements, which no op may touch."""
    return tensor.new_empty(0).set_(tensor.untyped_storage())


def in_place(trial):
    args, kwargs = trial.arguments(relaid=True)
    trial.op.inplace_variant(*args, **kwargs)
    return args[0] if trial.op.name.startswith("resize") else whole_storage(args[0])


def out(trial):
    """Into targets that must be resized, and into ones of any layout."""
    args, kwargs = trial.arguments()
    plain = trial.op(*args, **kwargs)

    def call(targets):
        trial.op(*args, **kwargs, out=targets[0] if isinstance(plain, torch.Tensor) else targets)

    resized = tuple(like.new_empty(0) for like in tensors_in(plain))
    call(resized)
    # PyTorch resolves a pending sign for one output at most, and many ops with a real result have others inside.
    signs = len(resized) == 1 and resized[0].is_complex()
    any_layout = not find(ContiguousOut, trial.op.full_name)
    given = tuple(trial.place(torch.ones(like.shape, dtype=like.dtype), any_layout, signs) for like in resized)
    if trial.device == "cpu":  # whose own kernels, such as tril's, sometimes ignore the strides
        for target, result in zip(given, resized, strict=True):
            target.copy_(result)
    else:
        call(given)
    return trial.specified(resized), trial.specified(tuple(map(whole_storage, given)))


def gradient(trial, relaid=False):
    args, kwargs = trial.arguments(relaid=relaid, differentiable=True)
    results = trial.sample.output_process_fn_grad(trial.op(*args, **kwargs))
    results = [result for result in tensors_in(results) if result.requires_grad]
    if not results:
        return []
    # Quarters are exact in every dtype.
    slopes = [(indices(-8, 9, result.numel()) / 4).to(result.dtype).view(result.shape) for result in results]
    slopes = [trial.place(slope, relaid).to(result.device) for slope, result in zip(slopes, results, strict=True)]
    leaves = [leaf for leaf in tensors_in((args, kwargs)) if leaf.requires_grad]
    return torch.autograd.grad(results, leaves, slopes, allow_unused=True, materialize_grads=True)


def relaid_gradient(trial):
    return in_any_layout(trial, partial(gradient, trial))


@contextlib.contextmanager
def deterministic_algorithms():
    torch.use_deterministic_algorithms(True)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(False)


def repeatable(trial):
    """Deterministic mode gives the same bits twice, or refuses where CUDA does."""

    def run():
        torch.manual_seed(0)
        return trial.call(*trial.arguments()), gradient(trial)

    if trial.device == "cpu":
        return run()
    try:
        with deterministic_algorithms():
            first, second = run(), run()
    except RuntimeError as error:
        if "does not have a deterministic implementation" in str(error) and find(NotRepeatable, trial.op.full_name):
            return run()
        raise
    for ours, again in zip(tensors_in(first), tensors_in(second), strict=True):
        assert torch.equal(bits(ours), bits(again)), "two runs differ"
    return first


def bits(tensor):
    return torch.empty(tensor.shape, dtype=tensor.dtype).copy_(tensor.detach()).view(-1).view(torch.uint8)


def has_gradient(op, dtype):
    inexact = dtype.is_floating_point or dtype.is_complex
    return op.supports_autograd and inexact and dtype in op.supported_backward_dtypes("cpu")


def checks_of(op, dtype):
    applies = {
        forward: True,
        relaid: True,
        special_values: isinstance(op, (*POINTWISE, ReductionOpInfo)) and not dtype.is_complex,
        in_place: op.inplace_variant is not None,
        out: op.supports_out,
        gradient: has_gradient(op, dtype),
        relaid_gradient: has_gradient(op, dtype),
        repeatable: True,
    }
    return [check for check in applies if applies[check]]
