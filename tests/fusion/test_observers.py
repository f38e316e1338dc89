"""Nothing but the profiler can tell that ops waited to be fused."""

import time

import pytest
import torch
from torch.profiler import ProfilerActivity, profile

from fusion.fused import FORCED, OFF, WHEN_HOT, kernels_of
from oracle import DEVICE
from torch_ingot import _C


@pytest.fixture(autouse=True)
def _forced(_fusing):
    _C.set_fusion_mode(FORCED)


def chain(x):
    return (x * 2 + 1).neg()


def ones(count=1000):
    x = torch.ones(count, device=DEVICE)
    torch.ingot.synchronize()
    return x


def test_a_users_kernel_sees_results_through_their_address():
    library = torch.ingot.compile_shader(
        "kernel void peek(device float* out, constant ulong& at) { *out = *(device float*)at; }"
    )
    out, x = ones(1), ones()
    library.peek(out, x.data_ptr())
    y = chain(x)
    library.peek(out, y.data_ptr())
    assert out.item() == -3


def test_work_runs_though_nobody_asks_for_it():
    x, stream = ones(), torch.ingot.current_stream()
    with torch.ingot.profiler.profile() as result:
        chain(x)
        time.sleep(0.5)
        asked = time.time_ns()
        stream.synchronize()
    (event,) = result.events()
    assert event.end_ns < asked


def test_an_unread_result_is_still_computed():
    x = ones()

    def discard():
        for _ in range(3):
            x + 1

    assert len(kernels_of(discard)[1]) == 3


def test_peak_memory_is_that_of_the_plain_ops():
    x, peaks = ones(1 << 18), []
    for mode in OFF, FORCED:
        _C.set_fusion_mode(mode)
        torch.ingot.reset_peak_memory_stats()
        chain(chain(x))
        peaks.append(torch.ingot.max_memory_allocated())
    assert peaks[1] == peaks[0]


def test_memory_that_waiting_ops_use_is_not_given_away():
    side = torch.ingot.Stream()
    for _ in range(20):
        x = ones(1 << 19)
        with torch.ingot.stream(side):
            results = [x.flip(0), chain(x)]
        x.record_stream(side)
        del x
        time.sleep(0.003)
        torch.zeros(1 << 19, device=DEVICE).sum().item()
        side.synchronize()
        assert results[1].eq(-3).all()


def test_a_graph_captures_the_fused_form():
    _C.set_fusion_mode(WHEN_HOT)
    x, lost = ones(), ones()
    chain(x + lost).cos()
    graph = torch.ingot.Graph()
    with torch.ingot.graph(graph):
        y = chain(x + lost).cos()
        del lost
    others = [torch.zeros(1000, device=DEVICE) for _ in range(64)]
    x.fill_(2)
    assert kernels_of(graph.replay)[1] == ["fused_Add_Mul_Add_Neg_Cos"]
    torch.testing.assert_close(y.cpu(), torch.full([1000], -7.0).cos())
    assert not torch.stack(others).any()


def test_an_abandoned_capture_runs_nothing():
    x, graph = ones(), torch.ingot.Graph()
    with torch.ingot.stream(torch.ingot.Stream()):
        graph.capture_begin()
        x.mul_(2).add_(1)
        graph.reset()
    torch.ingot.synchronize()
    assert x.eq(1).all()


def test_an_error_follows_its_values_through_a_chain():
    x = ones()
    y = chain(x[torch.tensor([5000], device=DEVICE)])
    with pytest.raises(IndexError):
        y.cpu()
    quotient = (x.int() * 2) // (x.int() - 1) + 1
    with pytest.raises(RuntimeError, match="Zero"):
        quotient.cpu()


def test_the_profiler_charges_a_chain_to_its_last_op():
    x = ones()
    with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.PrivateUse1]) as result:
        chain(x).flip(0)
    kernels = {event.name: [kernel.name for kernel in event.kernels] for event in result.events() if event.kernels}
    assert kernels["aten::neg"] == ["fused_Mul_Add_Neg"]
    assert len(kernels["aten::flip"]) == 1


HOT_LOOP = """
    import time, torch
    x = torch.ones(4096, device="ingot")
    def kernels(scale):
        with torch.ingot.profiler.profile() as result:
            (x[:scale] * scale + 1).neg()
        return len(result.events())
    first = kernels(1024), kernels(1025)
    from torch_ingot import _C
    cold = _C.fusion_statistics()["kernels"]
    deadline = time.monotonic() + {}
    while kernels(2048) > 1 and time.monotonic() < deadline: pass
    print(first, cold, min(kernels(scale) for scale in (3001, 3002, 3003)), _C.fusion_statistics()["kernels"] in (1, 2))
"""


def test_a_chain_is_compiled_once_hot_for_every_size_and_scalar(run_forked):
    assert run_forked(HOT_LOOP.format(60), INGOT_DEBUG="") == "(3, 3) 0 1 True"


def test_the_setting_turns_it_off(run_forked):
    assert run_forked(HOT_LOOP.format(0.5), INGOT_DEBUG="", INGOT_FUSION="0") == "(3, 3) 0 3 False"
