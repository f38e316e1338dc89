"""What is fused into one kernel, and that its bits are those of the plain ops."""

import re
from pathlib import Path

import pytest
import torch
from torch.nn import functional

from fusion.fused import compare
from oracle import DEVICE

ROOT = Path(__file__).parents[2]


def randn(*shape, dtype=torch.float32):
    return torch.randn(*shape).to(DEVICE, dtype)


def rms_norm(x, weight):
    wide = x.float()
    return weight * (wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + 1e-6)).to(x.dtype)


def softmax(x):
    powers = (x - x.amax(-1, keepdim=True)).exp()
    return powers / powers.sum(-1, keepdim=True)


def rotary(x, cos, sin):
    x = x.transpose(1, 2)
    first, second = x.chunk(2, -1)
    return x * cos + torch.cat((-second, first), -1) * sin


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_a_chain_rounds_after_every_op(dtype):
    kernels = compare(lambda x, y: ((x * y + x).tanh() * 1.1 - y).sigmoid(), *randn(2, 1003, dtype=dtype))
    assert kernels == ["fused_Mul_Add_Tanh_Mul_AddScaled_Sigmoid"]


@pytest.mark.parametrize("side", [9, 300])
def test_a_stencil(side):
    def stencil(u):
        return 0.2 * (u[1:-1, 1:-1] + u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])

    assert len(compare(stencil, randn(side, side))) == 1


def test_casts_masks_and_broadcasts():
    def chain(x, row, column):
        kept = (x > row).clone()
        return torch.where(kept, x * column, 2.0).to(torch.int32).view(torch.float32).clone().view(torch.int32) + 1

    assert len(compare(chain, randn(3, 5, 8), randn(8), randn(5, 1))) == 1


def test_a_result_that_is_kept_is_stored():
    def chain(x):
        kept = x.exp()
        return kept, (kept + 1).log()

    assert len(compare(chain, randn(100))) == 1


def test_ops_in_place():
    assert len(compare(lambda x, y: x.mul_(y).add_(1).relu_().sub_(y), randn(40, 3), randn(40, 3))) == 1


def test_shapes_that_cut_across_each_other_are_not_fused():
    assert len(compare(lambda x, a, b: (x + a).view(4, 6) * b, randn(6, 4), randn(4), randn(6))) == 2


def test_results_that_are_permuted_on_the_way():
    def heads(x, bias):
        kept = x + bias
        return kept, (kept * 2).view(3, 5, 4, 8).transpose(1, 2).contiguous() + 1

    assert len(compare(heads, randn(3, 5, 32), randn(32))) == 1


def test_a_result_that_is_read_in_two_orders_is_stored():
    def mirrored(x):
        y = x.exp()
        return y + y.transpose(0, 1)

    assert len(compare(mirrored, randn(6, 6, 8))) == 2


def test_a_shifted_view_of_a_result_waits_for_it():
    def shifted(x):
        y = x * 2
        return (y[1:] + y[:-1]) * 3

    assert len(compare(shifted, randn(5000))) == 2


def test_random_ops():
    def noisy(x):
        return functional.dropout(x + torch.rand_like(x) * torch.randn_like(x), 0.3) + 1

    assert len(compare(noisy, randn(37, 11))) == 1


@pytest.mark.parametrize(("shape", "dtype"), [((1, 1, 512), torch.bfloat16), ((3, 7, 197), torch.float16)])
def test_rms_norm(shape, dtype):
    assert len(compare(rms_norm, randn(*shape, dtype=dtype), randn(shape[-1], dtype=dtype))) == 1


@pytest.mark.parametrize("shape", [(300, 3), (5, 1001)])
def test_softmax(shape):
    assert compare(softmax, randn(*shape)) == ["fused_Max_AddScaled_Exp_Sum_Div"]


def test_a_rows_results_can_be_kept():
    def normalize(x):
        variance, mean = torch.var_mean(x * 2, -1, keepdim=True)
        return (x - mean) / variance.sqrt(), mean

    assert len(compare(normalize, randn(9, 40))) == 1


@pytest.mark.parametrize(("shape", "axes"), [((70, 12), 0), ((70, 13), 1), ((6, 10, 8), (0, 2)), ((40000, 5), None)])
def test_producers_of_a_reduction(shape, axes):
    kernels = compare(lambda x, y: (x - y).square().sum(axes), randn(*shape), randn(shape[-1]))
    assert kernels[0] == "fused_AddScaled_Square_Sum"


def test_a_rotary_embedding():
    x = randn(2, 1, 3, 16, dtype=torch.bfloat16)
    assert len(compare(rotary, x, *randn(2, 2, 1, 1, 16, dtype=torch.bfloat16))) == 1


def test_a_rotary_embedding_of_a_prompt():
    assert len(compare(rotary, randn(2, 5, 3, 16), *randn(2, 5, 16))) == 1


@pytest.mark.parametrize("rows", [1, 40])
def test_the_epilogue_of_a_product(rows):
    inputs = (randn(*shape, dtype=torch.bfloat16) for shape in ((rows, 32), (48, 32), (48,)))
    (kernel,) = compare(lambda x, w, b: (functional.gelu(functional.linear(x, w, b)) * 0.5).float(), *inputs)
    assert "fused_Gelu_Mul_Cast" in kernel


@pytest.mark.parametrize("groups", [1, 8])
def test_the_epilogue_of_a_convolution(groups):
    def layer(x, w):
        return functional.conv2d(x, w, padding=1, groups=groups).clamp_(0, 6)

    assert "fused_Clamp" in compare(layer, randn(2, 8, 20, 20), randn(8, 8 // groups, 3, 3))[-1]


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_the_epilogue_of_a_norm(layout):
    x = randn(2, 8, 6, 6, dtype=torch.float16).contiguous(memory_format=layout)
    assert "fused_Silu" in compare(lambda x: functional.silu(functional.group_norm(x, 2)), x)[-1]


@pytest.mark.parametrize("optimizer", [torch.optim.AdamW, torch.optim.RMSprop])
def test_an_optimizers_step(optimizer):
    def steps(weights):
        for weight in weights:
            weight.grad = weight.cos()
        stepper = optimizer(weights, foreach=True)
        for _ in range(2):
            stepper.step()
        return list(stepper.state.values())

    kernels = compare(steps, [randn(5000), randn(3, 7), randn(0), randn(1)])
    assert kernels[-1].count("_") >= 5


def test_the_functors_of_all_files_can_meet():
    sources = "".join(path.read_text() for path in (ROOT / "backend").rglob("*.cpp"))
    files = set(re.findall(r'(?:Functor[^;]*?|kFile = )"(\w+/\w+\.metal)"', sources))
    assert len(files) > 15
    text = "".join(f"#include <kernels/{file}>\n" for file in ["fusion/reductions.h", "fusion/lists.h", *sorted(files)])
    library = torch.ingot.compile_shader(f"{text}using namespace engine;\nkernel void f(device int* x) {{ *x = 7; }}")
    x = torch.zeros(1, dtype=torch.int32, device=DEVICE)
    library.f(x)
    assert x.item() == 7
