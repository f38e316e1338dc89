"""The mistakes in a call that are refused, and the deliberate uses that look like them."""

import struct

import pytest
import torch

from oracle import DEVICE

SOURCE = """
using namespace metal;
#define AT uint i [[thread_position_in_grid]]
struct Pair { float a; int b; };
struct Sizes { int unused; uint n; };

template <typename T> kernel void clear(device T* y, AT) { y[i] = T(); }
template <typename T> kernel void first(device long* y, constant T& n) { *y = n; }
kernel void copy(device float* y, device const float* x, AT) { y[i] = x[i]; }
kernel void copy_3d(device float* y, device const float* x, uint3 p [[thread_position_in_grid]]) { y[p.x] = x[p.x]; }
kernel void guarded(device float* y, device const float* x, constant uint& n, AT) { if (i >= n) return; y[i] = x[i]; }
kernel void by_struct(device float* y, device const float* x, constant Sizes& s, AT) { if (s.n > i) y[i] = x[i]; }
kernel void pairs(device float* y, device const float* x, AT) { y[i] = x[2 * i] + x[2 * i + 1]; }
kernel void next(device float* y, device const float* x, AT) { y[i] = x[i + 1]; }
kernel void masked(device float* y, device const float* x, AT) { if (x[0] > 0) y[i] = 1; }
kernel void look_up(device float* y, device const float* table, AT) { y[i] = table[i % 2]; }
kernel void biased(device float* y, device const float* bias, constant bool& has, AT) { y[i] = has ? bias[i] : 1; }
kernel void clamped(device float* y, device const float* x, uint2 p [[thread_position_in_grid]]) {
  const uint i = p.x;
  p.x = min(p.x, 1u);
  y[i] = x[p.x];
}
kernel void count(device const float* x, device atomic_int* n, AT) {
  atomic_fetch_add_explicit(n + i, int(x[i]), memory_order_relaxed);
}
kernel void twice(device float* y, device float* x, AT) { y[i] = 2 * x[i]; }
"""


@pytest.fixture(scope="module")
def lib():
    return torch.ingot.compile_shader(SOURCE)


def ones(*size, dtype=torch.float32):
    return torch.ones(size, dtype=dtype, device=DEVICE)


@pytest.mark.parametrize(
    ("kind", "dtypes"),
    [
        ("float", [torch.half, torch.float64, torch.int64, torch.bool]),
        ("float4", [torch.bfloat16]),
        ("half", [torch.bfloat16, torch.float32]),
        ("int", [torch.int64, torch.half]),
        ("uint", [torch.int64]),
        ("bool", [torch.float32]),
    ],
)
def test_another_dtype_is_refused(lib, kind, dtypes):
    for dtype in dtypes:
        y = torch.ones(32, dtype=dtype).to(DEVICE)
        with pytest.raises(TypeError, match=rf"argument 0 \('y'\) holds {kind.rstrip('4')}, and was given"):
            lib.kernel(f"clear<{kind}>")(y, threads=1)
        assert y.cpu().all()


@pytest.mark.parametrize(
    ("kind", "size", "dtypes"),
    [
        ("uchar", 1, [torch.float32, torch.bool]),
        ("float", 4, [torch.uint8, torch.int32, torch.complex64]),
        ("half", 2, [torch.int16]),
        ("uint", 4, [torch.float32, torch.half]),
        ("float4", 16, [torch.float32]),
        ("uint4", 16, [torch.half, torch.int64]),
        ("Pair", 8, [torch.half]),
    ],
)
def test_deliberate_views(lib, kind, size, dtypes):
    for dtype in dtypes:
        raw = ones(64, dtype=torch.uint8)
        lib.kernel(f"clear<{kind}>")(raw.view(dtype), threads=2)
        assert raw.tolist() == [0] * 2 * size + [1] * (64 - 2 * size)


def test_an_int64_scalar_serves_for_an_int(lib):
    y = ones(1, dtype=torch.int64)
    lib.kernel("first<int>")(y, torch.tensor(-7, device=DEVICE))
    assert y.item() == -7


@pytest.mark.parametrize(
    ("call", "text"),
    [
        (
            lambda lib, y: lib.copy(y[:1].expand(8), ones(8)),
            r"0 \('y'\) holds 4 bytes.*8 threads.*writes up to byte 32",
        ),
        (lambda lib, y: lib.copy(y, ones(1).expand(8)), "'x'.* reads up to byte 32"),
        (lambda lib, y: lib.copy(y, ones(7)), "'x'.* holds 28 bytes.*set threads="),
        (lambda lib, y: lib.copy(y, ones(16)[:7]), "'x'.* holds 28 bytes"),
        (lambda lib, y: lib.copy(y, ones(16), threads=9), "'y'.* writes up to byte 36"),
        (lambda lib, y: lib.copy_3d(y, ones(7)), "'x'"),
        (lambda lib, y: lib.guarded(y, ones(5), 6), "'x'.* 6 threads"),
        (lambda lib, y: lib.by_struct(y, ones(5), struct.pack("iI", 0, 6)), "'x'.* 6 threads"),
        (lambda lib, y: lib.pairs(y, ones(15)), "'x'.* reads up to byte 64"),
        (lambda lib, y: lib.next(y, ones(8)), "'x'.* reads up to byte 36"),
        (lambda lib, y: lib.masked(y[:2].expand(4, 2), ones(1)), "'y'"),
        (lambda lib, y: lib.count(y, y[:4].view(torch.int32)), "'n'.* writes"),
        (lambda lib, y: lib.kernel("clear<float4>")(y), "writes up to byte 128"),
        (lambda lib, y: lib.kernel("clear<Pair>")(y), "writes up to byte 64"),
        (lambda lib, y: lib.copy(y, ones(0)), "'x'.* is an empty tensor, and the kernel reads it"),
        (lambda lib, y: lib.look_up(y, ones(0), threads=8), "'table'.* is an empty tensor"),
    ],
)
def test_an_overrun_is_refused(lib, call, text):
    y = torch.full((8,), 5.0, device=DEVICE)
    with pytest.raises(ValueError, match=text):
        call(lib, y)
    assert y.tolist() == [5] * 8


@pytest.mark.parametrize(
    "call",
    [
        lambda lib, y: lib.look_up(y, ones(2)),
        lambda lib, y: lib.clamped(y, ones(2)),
        lambda lib, y: lib.biased(y, ones(0, dtype=torch.half), False),
        lambda lib, y: lib.guarded(y, ones(8), 1000),
        lambda lib, y: (lib.guarded(y, ones(0), 0), lib.guarded(y.fill_(1), ones(5), 5)),
        lambda lib, y: lib.next(y, ones(9)[:8]),
        lambda lib, y: lib.copy(y[:1], ones(8)[:1], threads=8),
        lambda lib, y: lib.copy(y.view(2, 4).t(), ones(8)),
    ],
)
def test_a_short_tensor_that_is_not_overrun(lib, call):
    y = torch.zeros(8, device=DEVICE)
    call(lib, y)
    assert y.tolist() == [1] * 8


def test_a_write_bumps_the_version(lib):
    weight, saved, only_read = ones(2).requires_grad_(), ones(2), ones(2)
    loss = (weight * saved).sum()
    lib.twice(saved[:1], only_read)
    assert only_read._version == ones(2)._version
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    with torch.inference_mode():
        y = ones(2)
    lib.twice(y, only_read)
    assert y.tolist() == [2, 2]
