"""Who is told of an error that a kernel reports."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from oracle import DEVICE


@pytest.fixture(autouse=True)
def nothing_is_left_over():
    yield
    torch.ingot.synchronize()


def look_up(index):
    return torch.ones(4, device=DEVICE)[torch.tensor([index], device=DEVICE)]


def told(action):
    """The message of the IndexError that the action raises, or None."""
    try:
        action()
    except IndexError as error:
        return str(error)
    return None


def on_new_thread(action):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(action).result()


def told_on_new_thread(action):
    return on_new_thread(lambda: told(action))


def poll(waitable):
    while not waitable.query():
        time.sleep(0.001)


def test_a_stream_that_waited_for_the_work_hears_and_another_does_not():
    side, apart = torch.ingot.Stream(), torch.ingot.Stream()
    with side:
        look_up(9)
    assert told(apart.synchronize) is None
    torch.ingot.current_stream().wait_stream(side)
    assert "index 9" in told(torch.ingot.current_stream().synchronize)


@pytest.mark.parametrize("length", [1, 1000], ids=["small", "large"])
def test_an_error_follows_the_results_across_streams_and_threads(length):
    good, bad, side = look_up(1), look_up(9), torch.ingot.Stream()
    side.wait_stream(torch.ingot.current_stream())
    with side:
        derived = (bad * 2).expand(length).contiguous()
    torch.ingot.current_stream().wait_stream(side)

    assert told_on_new_thread(good.cpu) is None
    assert "index 9" in told_on_new_thread(torch.ingot.synchronize)
    later = derived + 1
    assert "index 9" in told_on_new_thread(later.cpu)
    assert "index 9" in told(derived.cpu)
    # This thread knows now, so its work goes on.
    assert told(derived.cpu) is None
    assert on_new_thread((later * 0 + 5).tolist) == [5] * length
    assert told_on_new_thread(torch.ingot.synchronize) is None


def test_each_thread_hears_of_its_own_index():
    first, second = on_new_thread(lambda: look_up(8)), on_new_thread(lambda: look_up(9))
    assert "index 9" in told(second.item)
    assert "index 8" in told(first.item)


def test_the_launcher_hears_though_another_thread_waited_first():
    pinned = look_up(9).to("cpu", non_blocking=True)
    assert told_on_new_thread(torch.ingot.synchronize)
    assert "index 9" in told(torch.ingot.synchronize)
    assert pinned.item() == 0


def test_freed_memory_takes_the_error_with_it():
    bad = look_up(9)
    assert told(torch.ingot.synchronize)
    del bad
    fresh = [torch.empty(1, device=DEVICE) for _ in range(100)]
    assert told_on_new_thread(lambda: torch.cat(fresh).cpu()) is None


@pytest.mark.parametrize("observe", [poll, lambda event: event.synchronize()], ids=["query", "synchronize"])
def test_an_event_tells_of_the_work_before_it(observe):
    stream = torch.ingot.current_stream()
    before = stream.record_event()
    result = look_up(9)
    after = stream.record_event()
    assert told(lambda: observe(before)) is None
    assert "index 9" in told(lambda: observe(after))
    assert "index 9" in told_on_new_thread(lambda: observe(after))
    assert told_on_new_thread(lambda: observe(stream.record_event())) is None
    assert result.item() == 0


def test_polling_a_stream():
    look_up(9)
    assert "index 9" in told(lambda: poll(torch.ingot.current_stream()))


def test_an_error_follows_the_results_of_a_replay():
    x, index = torch.ones(4, device=DEVICE), torch.tensor([9], device=DEVICE)
    graph = torch.ingot.Graph()
    with torch.ingot.graph(graph):
        result, unrelated = x[index] + 1, x * 2
    for _ in range(3):
        graph.replay()
    assert told_on_new_thread(unrelated.cpu) is None
    assert "index 9" in told_on_new_thread(result.cpu)
    index.fill_(1)
    graph.replay()
    assert on_new_thread(result.item) == 2


def test_many_errors_are_heard_at_once():
    for _ in range(100):
        look_up(9)
        torch.ingot.current_stream().record_event()
    assert told(torch.ingot.synchronize)


def test_an_error_that_nobody_read_fails_the_process():
    script = "import torch, torch_ingot; torch.ones(4, device='ingot')[torch.tensor([9], device='ingot')]; print('end')"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert (result.returncode, result.stdout) == (1, "end\n")
    assert result.stderr.count("index 9 is out of bounds") == 1
