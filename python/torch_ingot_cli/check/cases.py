"""The cases of the self-test. They target what differs between GPUs, with odd sizes to reach partial tiles."""

import math
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from torch_ingot import ingot
from torch_ingot_cli.check.trial import Case, Results, Side

_METAL = """
#include <metal_stdlib>
using namespace metal;

kernel void lanes(device int* sums, device int* prefixes, device int* swapped, device const int* x,
                  uint i [[thread_position_in_grid]]) {
  sums[i] = simd_sum(x[i]);
  prefixes[i] = simd_prefix_inclusive_sum(x[i]);
  swapped[i] = simd_shuffle_xor(x[i], 16);
}

kernel void reverse(device int* x, uint i [[thread_position_in_grid]], uint t [[thread_position_in_threadgroup]]) {
  threadgroup int held[128];
  held[t] = x[i];
  threadgroup_barrier(mem_flags::mem_threadgroup);
  x[i] = held[127 - t];
}

kernel void number(device int* x, uint i [[thread_position_in_grid]]) { x[i] = i; }
"""


def copies(on: Side) -> Results:
    x = on.floats(301, 517)
    large = on.integers(-(2**62), 2**62, 5_000_003)  # more than is staged at once
    host = torch.arange(1001)
    return {
        "large": large,
        "transposed": x.T.contiguous(),
        "strided": x[3::2, 1::5].clone(),
        "joined": torch.cat([x, x[:7]]),
        "pinned": (host if on.is_reference else host.pin_memory()).to(on.device, non_blocking=True),
    }


def casts(on: Side) -> Results:
    x = on.floats(1003, scale=30).float()
    dtypes = torch.bool, torch.int16, torch.int64, torch.float16, torch.bfloat16
    return {str(dtype): x.to(dtype) for dtype in dtypes} | {"bytes": on.integers(0, 999, 1003).byte()[1:] + 7}


def integer_arithmetic(on: Side) -> Results:
    a, b = on.integers(-(2**60), 2**60, 1003), on.integers(-500, 500, 1003) * 2 + 1
    return {
        "floor division": a // b,
        "remainder": a % b,
        "fmod": a.int().fmod(b.int()),
        "product": a * b,
        "shift": a >> (b & 63),
    }


def special_values(on: Side) -> Results:
    x = on.take(torch.tensor([math.nan, math.inf, -math.inf, 0, -0.0, 1, -2]))
    a, b = x[:, None], x
    return {
        "sum": a + b,
        "product": a * b,
        "quotient": a / b,
        "less": a < b,
        "maximum": torch.maximum(a, b),
        "isnan": x.isnan(),
        "signed zero": (-x[3:]).signbit(),
        "largest": x.amax(),
    }


def functions(on: Side) -> Results:
    x, far, positive = on.floats(4099, scale=3), on.floats(4099, scale=1e5), on.floats(4099).abs()
    results = {name: getattr(torch, name)(x) for name in ("exp", "tanh", "erf", "sigmoid")}
    results |= {name: getattr(torch, name)(positive) for name in ("log", "sqrt", "rsqrt", "lgamma")}
    return results | {"sin": far.sin(), "cos": far.cos(), "pow": positive**x, "atan2": x.atan2(far)}


def reductions(on: Side) -> Results:
    x, whole = on.floats(509, 1031), on.integers(-(2**40), 2**40, 1_000_003)
    return {
        "rows": x.sum(1),
        "columns": x.sum(0),
        "variance": x.var(1),
        "argmax": x.argmax(1),
        "integers": whole.sum(),
    }


def scans(on: Side) -> Results:
    x, whole = on.floats(131, 1031), on.integers(-99, 99, 1_000_003)
    return {"long": whole.cumsum(0), "rows": x.cumsum(1), "columns": x.cumsum(0), "nonzero": (whole > 50).nonzero()}


def sorting(on: Side) -> Results:
    long, rows = on.floats(100_003).sort(stable=True), on.floats(37, 301)
    return {"long": long.values, "order": long.indices, "rows": rows.sort().values, "topk": rows.topk(9).values}


def indexing(on: Side) -> Results:
    x, index = on.floats(301, 67), on.integers(0, 67, 301, 67)
    return {"rows": x[index[0]], "gather": x.gather(1, index)} | on.both_ways(
        "embedding", partial(functional.embedding, index), x
    )


def atomics(on: Side) -> Results:
    index = on.integers(0, 13, 4001)
    results = {}
    for dtype in torch.float32, torch.float16, torch.int64, torch.uint8:
        terms = on.integers(0, 2, 4001).to(dtype)  # whose sums are exact in any order
        results[str(dtype)] = terms.new_zeros(13).scatter_add(0, index, terms)
    return results


def matmul(on: Side) -> Results:
    a, b, batch = on.floats(259, 131), on.floats(131, 197), on.floats(5, 33, 47)
    return on.both_ways("product", torch.mm, a, b) | {
        "aligned": on.floats(256, 128) @ on.floats(128, 256),
        "long sums": on.floats(40, 4099) @ on.floats(4099, 24),
        "vector": a @ b[:, 0],
        "batched": batch @ batch.mT,
    }


def convolution(on: Side, split_floats: bool = False) -> Results:
    x = on.floats(2, 16, 19, 23)
    last = x.contiguous(memory_format=torch.channels_last)
    with torch.backends.cudnn.flags(allow_tf32=split_floats):
        return {
            **on.both_ways("3x3", partial(functional.conv2d, padding=1), x, on.floats(24, 16, 3, 3)),
            "channels last": functional.conv2d(last, on.floats(32, 16, 3, 3), stride=2),
            "depthwise": functional.conv2d(x, on.floats(16, 1, 3, 3), groups=16),
        }


def attention(on: Side) -> Results:
    causal = partial(functional.scaled_dot_product_attention, is_causal=True)
    return on.both_ways("causal", causal, *on.floats(3, 1, 2, 139, 64))


def normalization(on: Side) -> Results:
    x, images = on.floats(67, 771), on.floats(4, 6, 13, 11)
    labels = on.integers(0, 771, 67)
    return {
        **on.both_ways("layer_norm", lambda x, weight: functional.layer_norm(x, [771], weight), x, on.floats(771)),
        **on.both_ways("batch_norm", lambda x: functional.batch_norm(x, None, None, training=True), images),
        **on.both_ways("cross_entropy", lambda x: functional.cross_entropy(x, labels), x),
    }


def resampling(on: Side) -> Results:
    x = on.floats(2, 5, 21, 17)
    return {
        **on.both_ways("max_pool", lambda x: functional.max_pool2d(x, 3, 2), x),
        **on.both_ways("bilinear", partial(functional.interpolate, scale_factor=2, mode="bilinear"), x),
    }


def fft(on: Side) -> Results:
    return {"real": torch.fft.rfft(on.floats(7, 1024)), "prime": torch.fft.rfft(on.floats(3, 101))}


def linear_algebra(on: Side) -> Results:
    x = on.floats(71, 71)
    positive = x @ x.T + 71 * torch.eye(71, device=on.device)
    return {"cholesky": torch.linalg.cholesky(positive), "solve": torch.linalg.solve(positive, x)}


def random_numbers(on: Side) -> Results:
    generator = torch.Generator(on.device).manual_seed(0)
    uniform, normal = (draw(500_000, generator=generator, device=on.device) for draw in (torch.rand, torch.randn))
    moments = [uniform.mean(), (uniform[1:] * uniform[:-1]).mean(), normal.mean(), normal.square().mean()]
    return {"moments": torch.stack(moments)}


def doubles(on: Side) -> Results:
    x = on.floats(67, 67)
    return {"functions": x.exp() + x.sin(), "sum": x.sum(0), "product": x @ x}


def ordering(on: Side) -> Results:
    """Each op reads what the last wrote, and memory is reused while earlier work is pending."""
    x = on.integers(0, 999, 20_011)
    for step in range(300):
        x = (x.flip(0) * 3 + step) % 1009
    return {"chain": x}


def streams(on: Side) -> Results:
    x = on.integers(0, 999, 500_009)
    if on.is_reference:
        return {"joined": x * 9 + 1}
    side = ingot.Stream()
    tripled = x * 3
    side.wait_stream(ingot.current_stream())
    with ingot.stream(side):
        result = tripled * 3
    ingot.current_stream().wait_stream(side)
    return {"joined": result + 1}


def graphs(on: Side) -> Results:
    x = on.integers(0, 999, 1003)
    if on.is_reference:
        return {"replayed": x * 8 + 7}
    graph = ingot.Graph()
    with ingot.graph(graph):
        x.copy_(x * 2 + 1)
    for _ in range(3):
        graph.replay()
    return {"replayed": x}


def error_reports(on: Side) -> Results:
    x = on.floats(10)
    try:
        x[on.take(torch.tensor([3, 10]))].cpu()
    except IndexError:
        return {"raised": torch.tensor(True), "afterwards": x + 1}
    return {"raised": torch.tensor(False), "afterwards": x + 1}


def metal_kernels(on: Side) -> Results:
    x = on.integers(-99, 99, 64, 32).int()
    many = 70_001  # threadgroups: more than one launch may have
    if on.is_reference:
        sums, prefixes, swapped = x.sum(1, keepdim=True).expand_as(x), x.cumsum(1), x.roll(16, 1)
        x, numbers = x.view(-1, 128).flip(1).view_as(x), torch.arange(many)
    else:
        library = ingot.compile_shader(_METAL)
        sums, prefixes, swapped, numbers = (x.new_empty(shape) for shape in (x.shape, x.shape, x.shape, (many,)))
        library.lanes(sums, prefixes, swapped, x, group_size=128)
        library.reverse(x, group_size=128)
        library.number(numbers, group_size=1)
    return {"simd_sum": sums, "prefix sum": prefixes, "shuffle": swapped, "barrier": x, "large grid": numbers}


def training(on: Side) -> Results:
    model = nn.Sequential(nn.Linear(24, 48), nn.LayerNorm(48), nn.GELU(), nn.Linear(48, 5))
    model.load_state_dict({name: on.floats(*x.shape, scale=0.3) for name, x in model.state_dict().items()}, assign=True)
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.01, fused=True)
    x, labels = on.floats(64, 24), on.integers(0, 5, 64)
    losses: list[Tensor] = []
    for _ in range(8):
        optimizer.zero_grad()
        losses.append(functional.cross_entropy(model(x), labels))
        losses[-1].backward()
        optimizer.step()
    return {"losses": torch.stack(losses)}


CASES = [
    Case("copies", copies, tolerance=0),
    Case("casts", casts, tolerance=0),
    Case("integer_arithmetic", integer_arithmetic),
    Case("special_values", special_values, pointwise=True),
    Case("functions", functions, tolerance=5e-6, pointwise=True),
    Case("reductions", reductions),
    Case("scans", scans),
    Case("sorting", sorting, tolerance=0),
    Case("indexing", indexing),
    Case("atomics", atomics, tolerance=0),
    Case("matmul_float32", matmul),
    Case("matmul_float16", matmul, torch.float16),
    Case("matmul_bfloat16", matmul, torch.bfloat16),
    Case("convolution_float32", convolution),
    Case("convolution_split_floats", partial(convolution, split_floats=True), tolerance=1e-4),
    Case("convolution_float16", convolution, torch.float16),
    Case("attention_float32", attention),
    Case("attention_float16", attention, torch.float16),
    Case("attention_bfloat16", attention, torch.bfloat16),
    Case("normalization", normalization),
    Case("resampling", resampling),
    Case("fft", fft),
    Case("linear_algebra", linear_algebra),
    Case("random_numbers", random_numbers, tolerance=0.02),  # seven standard errors
    Case("doubles", doubles, torch.float64, feature="float64"),
    Case("ordering", ordering),
    Case("streams", streams),
    Case("graphs", graphs),
    Case("error_reports", error_reports),
    Case("metal_kernels", metal_kernels),
    Case("training", training, tolerance=1e-4),
]
