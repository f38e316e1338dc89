"""What scripts do that have never heard of Ingot. test_dormancy.py compares the output with and without it."""

import multiprocessing
import sys
import tempfile
import warnings
from pathlib import Path

import torch
import torch.distributed as dist
from torch import nn
from torch.utils import benchmark, checkpoint, data


def train(model):
    optimizer = torch.optim.AdamW(model.parameters())
    model(torch.randn(4, 3)).square().sum().backward()
    optimizer.step()
    return [(parameter.device, parameter.tolist()) for parameter in model.parameters()]


def data_parallel():
    return train(nn.DataParallel(nn.Linear(3, 2))), torch._utils._get_available_device_type()


def data_loader():
    loader = data.DataLoader(torch.arange(6), 3, shuffle=True, pin_memory=True, num_workers=1)
    return [(batch, batch.is_pinned()) for batch in loader]


def activation_checkpointing():
    x = torch.ones(4, requires_grad=True)
    for reentrant in False, True:
        checkpoint.checkpoint(nn.functional.dropout, x, use_reentrant=reentrant).sum().backward()
    return x.grad


def forked_generators():
    with torch.random.fork_rng():
        inside = torch.rand(2)
    return inside, torch.rand(2)


def backward_in_a_forked_child():
    model = nn.Linear(3, 2)
    train(model)
    child = multiprocessing.get_context("fork").Process(target=train, args=(model,))
    child.start()
    child.join()
    return child.exitcode


def profiling():
    with torch.profiler.profile() as profile:
        torch.ones(3).sin()
    benchmark.Timer("pass").timeit(1)
    return profile.key_averages().table().splitlines()[1], sorted({event.name for event in profile.events()})


def distributed():
    from torch.distributed import checkpoint

    dist.init_process_group(store=dist.HashStore(), rank=0, world_size=1)
    dist.barrier()
    dist.all_gather_object(gathered := [None], "object")
    trained = train(nn.parallel.DistributedDataParallel(nn.Linear(3, 2)))
    with tempfile.TemporaryDirectory() as folder:
        checkpoint.save({"x": torch.arange(3)}, checkpoint_id=folder)
        checkpoint.load(loaded := {"x": torch.zeros(3, dtype=torch.long)}, checkpoint_id=folder)
    backend = dist.get_backend()
    dist.destroy_process_group()
    return backend, gathered, trained, loaded


def compiling():
    # Inductor needs no C++ compiler for a matrix product.
    x = torch.eye(20, requires_grad=True)
    torch.compile(torch.sin, backend="aot_eager")(x).sum().backward()
    return x.grad.sum(), torch.compile(torch.mm)(x.detach(), x.detach()).sum()


def kernels():
    table = torch._C._dispatch_dump("aten::empty.memory_format") + torch._C._dispatch_dump("aten::empty_strided")
    return [line for line in table.splitlines() if line.startswith("CPU")]


SCRIPTS = [data_parallel, data_loader, activation_checkpointing, forked_generators, backward_in_a_forked_child]
SCRIPTS += [profiling, compiling, kernels, *[distributed] * dist.is_available()]

for script in SCRIPTS:
    torch.manual_seed(0)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        print(script.__name__, script(), [warning.category.__name__ for warning in caught])
    print("Vulkan is loaded:", "libvulkan" in Path("/proc/self/maps").read_text())
print("Ingot is loaded:", hasattr(torch, "ingot"), file=sys.stderr)
