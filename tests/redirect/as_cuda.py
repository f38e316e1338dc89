"""What only CUDA's scripts do. test_cuda.py runs this file under `ingot run --as cuda -m pytest`."""

import importlib.util
import inspect
import io
import pickle
import sys
import warnings

import pytest
import torch
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.checkpoint import checkpoint

pytestmark = pytest.mark.filterwarnings("error:.*CUDA is not available", "ignore:`torch.cuda.amp:FutureWarning")

LIBRARY = torch.library.Library("script", "FRAGMENT")


@pytest.fixture(autouse=True)
def nvidias_cuda_is_never_started():
    yield
    assert not (torch._C._has_cuda and torch._C._cuda_getDeviceCount() and torch._C._cuda_hasPrimaryContext(0))


def test_moving():
    x = torch.ones(1, 2, 2, 2)
    for moved in x.cuda(), x.cuda(0), x.cuda("cuda:0", True), x.cuda(device=torch.device("cuda"), non_blocking=True):
        assert moved.is_ingot and moved.cuda() is moved and torch.equal(moved.cpu(), x)
    assert x.cuda(memory_format=torch.channels_last).stride(1) == 1
    assert x.to(0).is_ingot and x.untyped_storage().cuda().device == torch.device("ingot:0")
    assert nn.utils.rnn.pack_sequence([torch.ones(2)]).cuda().data.is_ingot
    with pytest.raises(ValueError, match="cpu"):
        x.cuda("cpu")
    with pytest.raises(RuntimeError, match="99"):
        x.cuda(99)

    first, second = nn.Linear(2, 2), nn.Linear(2, 2)
    second.weight = first.weight
    model = nn.DataParallel(nn.Sequential(first, second), device_ids=[0]).cuda()
    assert first.weight is second.weight and model(x).is_ingot


def test_tensor_types():
    made = (
        torch.cuda.FloatTensor([1, 2]),
        torch.cuda.FloatTensor(2).fill_(1),
        torch.ones(2).type(torch.cuda.FloatTensor),
    )
    for x in *made, torch.ones(2).long().type("torch.cuda.FloatTensor"), torch.ones(2).type(made[0].type()):
        assert (x.is_ingot, x.shape, x.type()) == (True, (2,), "torch.cuda.FloatTensor")
        assert isinstance(x, torch.cuda.FloatTensor) and not isinstance(x, torch.cuda.LongTensor)
        assert x.type(torch.half).type() == "torch.cuda.HalfTensor" and x.type(torch.FloatTensor).is_cpu
    assert not isinstance(torch.ones(1), torch.cuda.FloatTensor)
    torch.set_default_tensor_type(torch.cuda.HalfTensor)
    try:
        assert isinstance(torch.ones(1), torch.cuda.HalfTensor)
    finally:
        torch.set_default_tensor_type(torch.FloatTensor)
    assert torch.ones(1).type() == "torch.FloatTensor"


def test_the_device_describes_itself():
    assert torch.cuda.is_available() and torch.backends.cuda.is_built() and torch.cuda.is_bf16_supported()
    assert torch.cuda.device_count() == len(torch.cuda.default_generators) == torch.ingot.device_count()
    properties = torch.cuda.get_device_properties(torch.device(torch.cuda.current_device()))
    assert (properties.major, properties.minor) == torch.cuda.get_device_capability("cuda") == (8, 0)
    assert properties.name == torch.cuda.get_device_name(0) == torch.ingot.get_device_name()
    assert properties.total_memory == torch.cuda.mem_get_info()[1] and properties.multi_processor_count > 0
    torch.cuda.manual_seed_all(7)
    assert torch.cuda.default_generators[0].initial_seed() == torch.cuda.random.initial_seed() == 7
    torch.cuda.set_rng_state_all([torch.zeros(16, dtype=torch.uint8)] * 64)
    assert torch.cuda.initial_seed() != 7


def test_every_public_function_works_or_says_why_not():
    refused = set()
    for name in torch.cuda.__all__:
        function = getattr(torch.cuda, name, None)
        if not inspect.isfunction(function):
            continue
        if any(p.default is p.empty and p.kind is p.POSITIONAL_OR_KEYWORD for p in signature_of(function)):
            assert function.__module__.startswith("torch_ingot") or name == "can_device_access_peer", name
            continue
        try:
            with warnings.catch_warnings(action="ignore", category=FutureWarning):
                function()
        except NotImplementedError as error:
            assert f"torch.cuda.{name} needs NVIDIA's CUDA" in str(error)
            refused.add(name)
    assert {"cudart", "temperature"} <= refused and not refused & {*torch.ingot.__all__}
    assert torch.cuda.memory._record_memory_history is torch.ingot.memory._record_memory_history


def signature_of(function):
    return inspect.signature(function).parameters.values()


def test_memory_figures():
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    torch.empty(1 << 20, dtype=torch.uint8, device="cuda")
    assert torch.cuda.max_memory_allocated("cuda:0") == torch.cuda.memory.max_memory_allocated() == before + (1 << 20)
    with pytest.raises(torch.cuda.OutOfMemoryError):
        torch.empty(1 << 50, device="cuda")


def test_pinned_memory_streams_and_events():
    (batch,) = torch.utils.data.DataLoader(torch.ones(4, 2), batch_size=4, pin_memory=True)
    assert batch.is_pinned() and torch.ones(1).pin_memory().is_pinned() and torch.ones(1, pin_memory=True).is_pinned()
    side, start, end = torch.cuda.Stream(), torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
    with torch.cuda.device(0), torch.cuda.stream(side):
        assert torch.cuda.current_stream() == side != torch.cuda.default_stream()
        x = batch.cuda(non_blocking=True)
    torch.cuda.current_stream().wait_stream(side)
    x.record_stream(torch.cuda.current_stream())
    total = x.sum()
    end.record()
    torch.cuda.synchronize()
    assert total.item() == 8 and start.elapsed_time(end) >= 0


def test_graphs():
    x, graph = torch.ones(2, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, pool=torch.cuda.graph_pool_handle()):
        assert torch.cuda.is_current_stream_capturing()
        y = x * 2
    x.fill_(3)
    graph.replay()
    assert y.tolist() == [6, 6]


@pytest.mark.parametrize("make", [torch.amp.GradScaler, lambda: torch.cuda.amp.GradScaler()])
def test_training_in_float16(make):
    model, scaler = nn.Linear(2, 2, bias=False).cuda(), make()
    optimizer, before = torch.optim.AdamW(model.parameters(), fused=True), model.weight.clone()
    for factor, is_skipped in (1e4, True), (1e-8, False):
        optimizer.zero_grad()
        with torch.cuda.amp.autocast():
            y = model(torch.ones(1, 2).cuda())
        scaler.scale(y.float().sum() * factor).backward()
        scaler.step(optimizer)
        scaler.update()
        assert y.dtype == torch.float16 and torch.equal(model.weight, before) == is_skipped
    assert scaler.get_scale() == 2**15 and model.weight.grad.min() > 0


def test_autocast_without_a_device_type():
    x = torch.ones(2, 2, device="cuda")
    assert not torch.is_autocast_enabled()
    with torch.autocast("cuda", torch.bfloat16):
        assert torch.is_autocast_enabled() and torch.get_autocast_gpu_dtype() == torch.bfloat16
        assert not torch.is_autocast_enabled("cpu") and not torch.is_autocast_enabled(device_type="cpu")
        with torch.cuda.amp.autocast(enabled=False):
            assert (x @ x).dtype == torch.float32
        with torch.autocast("cuda", torch.float32):
            assert (x.half() @ x).dtype == torch.float32
        torch.set_autocast_gpu_dtype(torch.float16)
        assert (x @ x).dtype == torch.float16
        torch.set_autocast_enabled(False)
        assert (x @ x).dtype == torch.float32


def test_checkpointed_dropout_and_flash_attention():
    x = torch.ones(1, 1, 8, 8, device="cuda", requires_grad=True)
    y = checkpoint(nn.functional.dropout, x, use_reentrant=False)
    assert torch.equal(torch.autograd.grad(y.sum(), x)[0], y)
    with sdpa_kernel(SDPBackend.FLASH_ATTENTION):
        torch.testing.assert_close(nn.functional.scaled_dot_product_attention(x, x, x), x)


def test_checkpoints_are_saved_as_cudas():
    x, file, places = torch.ones(2).cuda(), io.BytesIO(), []
    torch.save([x, x.cpu()], file)
    torch.load(io.BytesIO(file.getvalue()), map_location=lambda _, place: places.append(place))
    assert places == ["cuda:0", "cpu"]
    assert b"cuda" not in pickle.dumps(x)


def test_profiling():
    activities = torch.profiler.ProfilerActivity
    for profile in (
        torch.profiler.profile(activities=[activities.CPU, activities.CUDA]),
        torch.autograd.profiler.profile(use_device="cuda", use_kineto=True),
    ):
        with profile:
            torch.ones(8, device="cuda").neg()
        averages = profile.key_averages()
        assert next(row for row in averages if row.key == "aten::neg").device_time_total > 0
        assert "aten::neg" in averages.table(sort_by="self_cuda_time_total")


def test_marks_for_profilers_do_nothing():
    with torch.cuda.profiler.profile(), torch.cuda.nvtx.range("step"):
        torch.cuda.nvtx.range_end(torch.cuda.nvtx.range_start("inner"))
        assert torch.cuda.nvtx.range_push("inner") == torch.cuda.nvtx.range_pop()


def test_cudnn_and_the_toolkit_are_absent():
    assert (torch.version.cuda, torch.backends.cudnn.version(), torch.backends.cudnn.is_available()) == (
        None,
        None,
        False,
    )
    with torch.backends.cudnn.flags(enabled=True, benchmark=True):
        assert nn.LSTM(2, 2).cuda()(nn.Conv1d(1, 1, 1).cuda()(torch.ones(1, 2).cuda()))[0].is_ingot


@pytest.mark.parametrize("name", ["triton", "flash_attn"])
def test_packages_of_cuda_kernels_are_missing(name, tmp_path, monkeypatch):
    (tmp_path / name).mkdir()
    (tmp_path / name / "__init__.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    assert importlib.util.find_spec(name) is None and importlib.util.find_spec("json") is not None
    with pytest.raises(ModuleNotFoundError, match=f"'{name}': it needs NVIDIA's CUDA"):
        importlib.import_module(f"{name}.language")
    assert name not in sys.modules


def test_a_cuda_extension_is_refused(tmp_path):
    from torch.utils import cpp_extension

    with pytest.raises(OSError, match="A CUDA extension needs NVIDIA's CUDA"):
        cpp_extension.CUDAExtension("kernels", ["kernels.cu"])
    with pytest.raises(OSError, match="A CUDA extension needs NVIDIA's CUDA"):
        cpp_extension.load_inline("kernels", "", cuda_sources="// a kernel", build_directory=tmp_path)


def test_custom_ops():
    def increment(x: torch.Tensor) -> torch.Tensor:
        return x + 1

    only = torch.library.custom_op("script::only", increment, mutates_args=(), device_types="cuda")
    keys = ["CUDA", "CompositeExplicitAutograd"]
    kernels = {"CUDA": lambda _: pytest.fail("a launch on CUDA"), "CompositeExplicitAutograd": lambda x: x * 3}
    for name, order in ("first", keys), ("last", keys[::-1]):
        LIBRARY.define(f"{name}(Tensor x) -> Tensor")
        for key in order:
            LIBRARY.impl(name, kernels[key], key)
    assert torch.ops.script.first(torch.ops.script.last(only(torch.ones(1).cuda()))).item() == 18

    torch.library.custom_op("script::only", increment, mutates_args=(), device_types="cpu")._lib._destroy()
    assert "script::only" not in torch._C._dispatch_get_all_op_names()


def test_compiling_code_that_asks_about_cuda():
    @torch.compile(fullgraph=True)
    def function(x):
        if not torch.cuda.is_available() or torch.cuda.get_device_capability() < (8, 0):
            return x
        with torch.cuda.device(x.cuda().device), torch.cuda.amp.autocast(dtype=torch.bfloat16):
            factor = torch.cuda.get_device_properties(0).major * torch.is_autocast_enabled()
            return (x.cuda() * factor).type(torch.get_autocast_gpu_dtype())

    result = function(torch.ones(2))
    assert (result.is_ingot, result.dtype, result.tolist()) == (True, torch.bfloat16, [8, 8])
