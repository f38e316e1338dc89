import re

import pytest
import torch

from faults import driver, training
from oracle import DEVICE

MIB = 1 << 20
SIZES = r"which has [\d.]+ .iB\. [\d.]+ \w+ is allocated, and [\d.]+ \w+ more is reserved"
# CreateBuffer, AllocateMemory, BindBufferMemory and MapMemory
MOST_CALLS_FOR_AN_OBJECT = 4


def empty_every_cache():
    with pytest.raises(torch.OutOfMemoryError):
        torch.empty(1 << 46, device=DEVICE)


def use_a_new_stream():
    training.side_stream().record_event(torch.ingot.Event(enable_timing=True))


def use_every_command_buffer():
    for stream in (torch.ingot.current_stream(), training.side_stream()):
        for _ in range(33):
            stream.record_event(torch.ingot.Event(enable_timing=True))


def fail_each_allocation(action, check):
    """Runs `action` until it meets no failure, with memory running out one call later each time."""
    errors, spared = [], 0
    while True:
        failures, objects = driver.failures(), driver.live_objects()
        try:
            with driver.failing(driver.ALLOCATIONS, driver.OUT_OF_DEVICE_MEMORY, after=spared):
                action()
        except torch.OutOfMemoryError as error:
            errors.append(str(error))
        if driver.failures() == failures:
            return errors
        check()
        # What is now kept, such as a pipeline, is not made again, so the later calls come sooner.
        spared = spared + 1 if driver.live_objects() == objects else max(spared - MOST_CALLS_FOR_AN_OBJECT, 0)


def settle():
    use_every_command_buffer()
    empty_every_cache()
    return driver.live_objects()


def train_undisturbed():
    values = training.step()
    # A stream makes these for each of its first batches, and timing decides how many batches a step takes.
    per_batch = ("CreateCommandPool", "AllocateCommandBuffers")
    calls = sum(1 if name in per_batch else driver.successes(name) for name in driver.ALLOCATIONS)
    return values, calls, settle()


def train_with_failures():
    starting = fail_each_allocation(use_a_new_stream, lambda: None)
    use_every_command_buffer()
    bystander = training.INPUTS.to(DEVICE)
    allocated = torch.ingot.memory_allocated()

    def check():
        assert torch.equal(bystander.cpu(), training.INPUTS)
        assert torch.ingot.memory_allocated() == allocated
        assert torch.ingot.host_memory_stats()["active_bytes.current"] == 0
        empty_every_cache()

    results = []

    def check_and_train():
        check()
        results.append(training.step())
        empty_every_cache()

    check()
    errors = fail_each_allocation(training.step, check)
    check()
    errors += fail_each_allocation(training.step, check_and_train)
    bystander = None
    return starting, errors, results, settle()


# With `separate`, each tensor is an allocation of the driver's.
@pytest.mark.parametrize(("debug", "fusion"), [("poison", "0"), ("separate", "0"), ("separate", "1")])
def test_each_allocation_of_a_training_step_fails_in_turn(in_new_process, debug, fusion):
    expected, allocations, objects = in_new_process(train_undisturbed, INGOT_DEBUG=debug, INGOT_FUSION="0")
    assert expected == pytest.approx(training.learn(training.INPUTS), rel=1e-4, abs=1e-5)
    starting, errors, results, objects_left = in_new_process(
        train_with_failures, INGOT_DEBUG=debug, INGOT_FUSION=fusion
    )
    assert len(starting) + len(errors) >= allocations
    assert [error for error in errors if not re.search(SIZES, error)] == []
    assert results != []
    assert all(result == expected for result in results)
    # Repeated steps make chains hot, whose kernels stay.
    assert objects_left == objects or fusion == "1"


def train_with_first_tries_failing():
    torch.empty(0, device=DEVICE)
    functions = {*driver.ALLOCATIONS, "BeginCommandBuffer", "QueueSubmit"}
    # Each of a buffer's calls failing once would be four failures in a row.
    functions -= {"CreateBuffer", "BindBufferMemory", "MapMemory"}
    with driver.failing(functions, driver.OUT_OF_HOST_MEMORY, first_tries=True):
        disturbed = [training.step() for _ in range(3)]
    return driver.failures(), disturbed, training.step()


def test_a_failure_that_making_room_cures_raises_nothing(in_new_process):
    failures, disturbed, expected = in_new_process(train_with_first_tries_failing)
    assert failures > 50
    assert disturbed == [expected] * 3


def run_out_with_work_pending():
    torch.ones(1, device=DEVICE).item()
    torch.ingot.empty_cache()
    kept = torch.empty(5 * MIB, device=DEVICE)
    outcomes = []
    for functions, action in [
        (["AllocateMemory"], lambda: torch.empty(48 * MIB, dtype=torch.uint8, device=DEVICE)),
        (["AllocateMemory"], lambda: torch.empty(48 * MIB, dtype=torch.uint8, pin_memory=True)),
        (["CreateComputePipelines"], kept.neg_),
        (["CreateQueryPool"], lambda: torch.ingot.Event(enable_timing=True).record()),
    ]:
        driver.stall(until_a_wait=True)
        with training.side_stream():
            torch.empty(32 * MIB, dtype=torch.uint8, device=DEVICE).zero_()
        pending = training.side_stream().record_event()
        assert not pending.query()
        with driver.failing(functions, driver.OUT_OF_DEVICE_MEMORY), pytest.raises(torch.OutOfMemoryError) as error:
            action()
        outcomes.append((str(error.value), pending.query(), torch.ingot.memory_reserved() // MIB))
        action()
        del error
        torch.ingot.empty_cache()
    return outcomes


def test_work_is_drained_and_the_cache_released_first(in_new_process):
    messages, finished, reserved = zip(*in_new_process(run_out_with_work_pending, INGOT_DEBUG=""), strict=True)
    assert finished == (True,) * 4
    assert reserved == (20,) * 4
    assert re.search(r"Tried to allocate 48\.00 MiB on device 0 .* 20\.00 MiB is allocated", messages[0])
    assert "Tried to allocate 48.00 MiB of pinned memory" in messages[1]
    assert re.search(r"could not build the kernel .* 20\.00 MiB is allocated", messages[2])
    assert re.search(r"could not create timers .* 20\.00 MiB is allocated", messages[3])


def run_out_of_command_buffers():
    x = torch.zeros(4, device=DEVICE)
    use_every_command_buffer()
    done = 0
    for function in ("ResetCommandPool", "BeginCommandBuffer"):
        with driver.failing([function], driver.OUT_OF_HOST_MEMORY), pytest.raises(torch.OutOfMemoryError):
            while True:
                x.add_(1)
                done += 1
                torch.ingot.synchronize()
    # The background thread submits this, and then fails to begin the next batch. It must live on.
    for _ in range(2):
        torch.ingot.synchronize()
        submissions = driver.successes("QueueSubmit")
        x.add_(1)
        with driver.failing(["BeginCommandBuffer"], driver.OUT_OF_HOST_MEMORY):
            driver.wait_until(lambda: driver.successes("QueueSubmit") > submissions)  # noqa: B023
            torch.ingot.synchronize()
    return done + 2, x.tolist()


def test_an_op_that_cannot_be_recorded_does_not_run(in_new_process):
    done, values = in_new_process(run_out_of_command_buffers)
    assert values == [done] * 4


def capture_with_failures():
    x = torch.zeros(4, device=DEVICE)
    side = training.side_stream()

    def capture_and_replay():
        graph = torch.ingot.Graph()
        with torch.ingot.graph(graph, stream=side):
            y = (x + 2) * 3
        graph.replay()
        assert y.tolist() == [6] * 4

    def check():
        assert not torch.ingot.is_current_stream_capturing()
        capture_and_replay()
        states.append(settle())

    states = []
    check()
    return len(fail_each_allocation(capture_and_replay, check)), states


def test_each_allocation_of_a_capture_fails_in_turn(in_new_process):
    errors, states = in_new_process(capture_with_failures)
    assert errors >= 5
    assert all(state == states[0] for state in states)
