"""Who waits for what. Each test holds back a device or a rank, and would hang if a call waited for that."""

import contextlib
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import timedelta

import pytest
import torch
import torch.distributed as dist

from distributed.ranks import NEEDS_GLOO, announce, await_announcement
from faults import driver
from oracle import DEVICE

pytestmark = NEEDS_GLOO


def filled(value):
    return torch.full((1000,), float(value), device=DEVICE)


def value_of(x):
    (value,) = set(x.tolist())
    return value


@contextlib.contextmanager
def stalled():
    torch.ingot.synchronize()
    driver.stall()
    try:
        yield
    finally:
        driver.resume()


def test_a_call_does_not_wait_for_the_device(rank):
    x, message = filled(rank), filled(rank)
    with stalled():
        works = [dist.all_reduce(x.add_(1), async_op=True), dist.barrier(async_op=True)]
        works.append(dist.isend(message.add_(5), dst=1) if rank == 0 else dist.irecv(message, src=0))
        assert not any(work.is_completed() for work in works)
    for work in works:
        assert work.wait()
    assert (value_of(x), value_of(message)) == (3, 5)


def test_a_call_does_not_wait_for_the_other_rank(rank):
    x = filled(rank + 1)
    if rank == 1:
        await_announcement("computed")
    work = dist.all_reduce(x, async_op=True)
    if rank == 0:
        assert value_of(filled(3) + 1) == 4
        assert not work.is_completed()
        with pytest.raises(RuntimeError, match="timed out"):
            work.wait(timedelta(milliseconds=1))
        with pytest.raises(RuntimeError, match="has not finished"):
            work.result()
        announce("computed")
    driver.wait_until(work.is_completed)  # it gets there without a call of wait
    work.wait()
    assert work.result()[0] is x
    assert value_of(x) == 3


def test_an_open_receive_holds_nothing_up(rank):
    message, x = filled(rank), filled(1)
    work = dist.irecv(message, src=1) if rank == 0 else None
    dist.all_reduce(x)
    dist.barrier()
    dist.send(message, dst=0) if work is None else work.get_future().wait()
    assert (value_of(x), value_of(message)) == (2, 1)


def test_a_cpu_tensor_does_not_overtake(rank):
    first, second = filled(1), torch.full((1000,), 10.0)
    with ThreadPoolExecutor() as pool, stalled() if rank == 0 else contextlib.nullcontext():
        work = dist.all_reduce(first, async_op=True)
        later = pool.submit(dist.all_reduce, second)
        # Time for a call that did overtake to meet the other rank's first. The right order needs none.
        wait([later], timeout=0.2)
    work.wait()
    later.result()
    assert (value_of(first), value_of(second)) == (2, 20)


def test_streams_are_ordered_before_and_after(rank):
    producer, consumer = torch.ingot.Stream(), torch.ingot.Stream()
    with producer:
        x = torch.zeros(1 << 20, device=DEVICE)
        for _ in range(20):
            x += rank + 1
        gathered = torch.empty(2, 1 << 20, device=DEVICE)
        work = dist.all_gather_into_tensor(gathered, x, async_op=True)
        del x
        torch.zeros(1 << 20, device=DEVICE)  # takes its memory
    with consumer:
        work.wait()
        assert [value_of(row) for row in gathered + 0] == [20, 40]


def test_a_callback_may_wait_for_another_collective(rank):
    def again(future):
        x = future.value()[0] + 1
        return dist.all_reduce(x, async_op=True).get_future().wait()[0]

    assert value_of(dist.all_reduce(filled(rank), async_op=True).get_future().then(again).wait()) == 4


def test_a_dropped_work_finishes_and_frees_its_memory(rank):
    def in_use():
        return torch.ingot.memory_allocated(), torch.ingot.host_memory_stats()["active_bytes.current"]

    device, pinned = in_use()
    for _ in range(200):
        dist.all_reduce(filled(1), async_op=True)
    dist.barrier()
    driver.wait_until(lambda: in_use()[0] <= device and in_use()[1] <= pinned)
    assert value_of(dist.all_reduce(filled(1), async_op=True).get_future().wait()[0]) == 2


def test_a_kernels_error_stays_with_its_stream(rank):
    x = filled(1)
    if rank == 0:
        x[torch.tensor([1000], device=DEVICE)]
    dist.all_reduce(x)
    with pytest.raises(IndexError) if rank == 0 else contextlib.nullcontext():
        torch.ingot.synchronize()
    assert value_of(x) == 2


@pytest.mark.parametrize("call", ["all_reduce", "all_gather", "send"])
def test_every_rank_that_gets_a_failed_kernels_results_is_told(rank, call):
    def exchange(index):
        x = filled(1)[torch.tensor([index if rank == 1 else 0], device=DEVICE)] + 1
        if call == "all_reduce":
            dist.all_reduce(x)
        elif call == "all_gather":
            dist.all_gather([torch.empty_like(x) for _ in range(2)], x)
        else:
            dist.send(x, 0) if rank == 1 else dist.recv(x)
        return value_of(x)

    dist.all_reduce(torch.ones(1))
    with pytest.raises(IndexError, match="index 1000" if rank == 1 else r"rank 1 sent .* index 1000"):
        exchange(1000)
    assert exchange(0) == (4 if call == "all_reduce" else 2)


def test_the_profiler_shows_a_collective(rank):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        dist.all_reduce(filled(1))
    assert "gloo:all_reduce" in {event.name for event in profile.events()}
