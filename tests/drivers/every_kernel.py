"""Launches every built-in kernel, and fails if it has missed one. It is work for `./dev targets`, where reads give 0:

PYTHONPATH=tests ./dev targets -w tests/drivers/every_kernel.py
"""

import contextlib
import random
import re
from functools import partial
from pathlib import Path

import torch
import torch.nn.functional as F

import torch_ingot
from opinfo.cases import OPS, supported
from opinfo.checks import Trial, forward, gradient, has_gradient
from opinfo.exceptions import FallsBack, find
from oracle import DEVICE

KERNELS = Path(__file__).parents[2] / "kernels"
DEFINITION = re.compile(r"^(?:kernel void |RESAMPLING_KERNEL\()(\w+)", re.MULTILINE)
MAY_BE_MISSED = {
    "only CPU devices use it": {"convolve_direct", "matmul_direct", "weight_gradient_direct"},
    "it needs cooperative matrices": {"probe_accumulator", "probe_operand"},
    "it is compiled and never launched": {"probe_registers"},
    "it runs for each .item(), but a profile shows it as a copy": {"post_bytes"},
}
# They check values on the host, which zeros do not pass.
NEED_VALUES = {"cov", "normal", "tensor_split", "_segment_reduce.lengths"}
# Their samples reach different kernels.
VARIED = {
    "fft.fft",
    "linalg.ldl_factor",
    "linalg.ldl_solve",
    "msort",
    "multinomial",
    "nonzero_static",
    "repeat_interleave",
}
VARIED |= {"histogramdd"} | {f"nn.functional.{name}" for name in ("embedding_bag", "nll_loss", "unfold")}


def ones(*shape, dtype=torch.float32):
    return torch.ones(shape, dtype=dtype, device=DEVICE)


def both_ways(op, *inputs):
    op(*(x.requires_grad_() for x in inputs)).sum().backward()


def op_database():
    for name in supported(torch.float32):
        if name in NEED_VALUES or find(FallsBack, name, "float32"):
            continue
        op = OPS[name]
        check = gradient if has_gradient(op, torch.float32) else forward
        samples = list(op.sample_inputs("cpu", torch.float32, requires_grad=check is gradient))
        count = 8 if name in VARIED else 1
        for sample in random.Random(name).sample(samples, min(count, len(samples))):
            with contextlib.suppress(IndexError, TypeError):  # a few samples that the CPU refuses too
                check(Trial(op, torch.float32, sample, name, DEVICE))


def large_sizes():
    long = ones(1 << 20)
    long.sort(), long.topk(9), long.cumsum(0), long.view(1024, -1).T.contiguous()
    torch.linalg.lu_factor(long.view(-1, 2)), torch.linalg.qr(long.view(-1, 2)), torch.linalg.qr(ones(300, 300))
    for dtype in torch.float16, torch.bfloat16, torch.float32, torch.float64:
        (
            ones(1, 512, dtype=dtype) @ ones(512, 512, dtype=dtype),
            ones(64, 1 << 14, dtype=dtype) @ ones(1 << 14, 64).to(dtype),
        )
        both_ways(F.linear, ones(1024, 1024, dtype=dtype), ones(1024, 1024, dtype=dtype))
        both_ways(F.conv2d, ones(8, 64, 32, 32, dtype=dtype), ones(64, 64, 3, 3, dtype=dtype))
        both_ways(F.conv2d, ones(8, 3, 32, 32, dtype=dtype), ones(64, 3, 3, 3, dtype=dtype))
        both_ways(partial(F.conv2d, groups=64), ones(8, 64, 58, 58, dtype=dtype), ones(64, 1, 3, 3, dtype=dtype))
        both_ways(F.scaled_dot_product_attention, *ones(3, 2, 4, 256, 64, dtype=dtype))
        F.scaled_dot_product_attention(ones(1, 1, 1, 64, dtype=dtype), *ones(2, 1, 1, 1 << 14, 64, dtype=dtype))


def training():
    for recurrent in torch.nn.LSTM(4, 4), torch.nn.GRU(4, 4):
        for steps in 2, 8:
            recurrent.to(DEVICE)(ones(steps, 2, 4))[0].sum().backward()
    layer = torch.nn.utils.parametrizations.weight_norm(torch.nn.Linear(4, 4)).to(DEVICE)
    layer(ones(4)).sum().backward()
    torch.nn.utils.clip_grad_norm_(layer.parameters(), 1, foreach=True)
    for optimizer in torch.optim.AdamW, torch.optim.SGD, torch.optim.Adagrad:
        optimizer(layer.parameters(), fused=True).step()
    torch._foreach_copy_([ones(4)], [ones(4).half()])
    torch._amp_foreach_non_finite_check_and_unscale_([ones(4)], ones(1), ones(1))
    torch._amp_update_scale_(ones(1), ones(1).int(), ones(1), 2, 0.5, 10)


def synchronized_batch_norm():
    x, weight = ones(2, 4, 3), ones(4)
    local = [each[None] for each in torch.batch_norm_stats(x, 1e-5)]
    stats = torch.batch_norm_gather_stats(x, *local, None, None, 0.1, 1e-5, 6)
    torch.batch_norm_elemt(x, weight, weight, *stats, 1e-5)
    totals = torch.batch_norm_backward_reduce(x, x, *stats, weight, True, True, True)
    torch.batch_norm_backward_elemt(x, x, *stats, weight, *totals[:2], ones(1).int())


def rare_ops():
    torch._assert_async(ones(1)), torch.tril_indices(3, 3, device=DEVICE)
    torch.fft.irfft2(torch.fft.rfft2(ones(256, 1024))), torch.fft.fft(ones(4096, dtype=torch.complex64))
    F.grouped_mm(ones(16, 16), ones(2, 16, 16), offs=ones(2).int())
    torch.sparse_csr_tensor(ones(3).long(), ones(2).long(), ones(2), (2, 2), check_invariants=False) @ ones(2, 8)
    packed = torch._convert_weight_to_int4pack(ones(8, 32, dtype=torch.uint8), 2)
    for rows in 1, 512:
        torch._weight_int4pack_mm(ones(rows, 64), packed, 32, ones(2, 8, 2))
    torch.use_deterministic_algorithms(True)
    ones(4, 4).index_put_((ones(9).long(),), ones(9, 4))
    torch.use_deterministic_algorithms(False)


def kernels_for_true_masks():
    """No op gets as far as these while every mask reads as false."""
    kernels = Path(torch_ingot.__file__).parent
    library = torch.ingot.compile_shader(
        '#include "indexing/nonzero.metal"', include_dirs=[kernels / "kernels", kernels]
    )
    mask, totals = ones(64, dtype=torch.bool), ones(64, dtype=torch.int64)
    for name in "masked_select", "masked_scatter":
        library.kernel(f"{name}<uint, uint>")(mask, totals, bytes(16), ones(64), ones(64))


if __name__ == "__main__":
    with torch.ingot.profiler.profile() as profile:
        op_database()
        large_sizes()
        training()
        synchronized_batch_norm()
        rare_ops()
        kernels_for_true_masks()
    defined = {name for path in KERNELS.glob("**/*.*") for name in DEFINITION.findall(path.read_text())}
    launched = {event.full_name.partition("<")[0] for event in profile.events()}
    missed = defined.difference(launched, *MAY_BE_MISSED.values())
    assert not missed, f"launch these too: {' '.join(sorted(missed))}"
