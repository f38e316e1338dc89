"""Random ops under torch.compile: each call draws anew, and activation checkpointing replays the same draws."""

import pytest
import torch
import torch.nn.functional as F
from torch.utils.checkpoint import checkpoint

from oracle import DEVICE, THOROUGH, sample


def attention(x):
    return F.scaled_dot_product_attention(x, x, x, dropout_p=0.5)


def samplers(x):
    rate = x.detach().abs() + 1
    return x * torch.poisson(rate) * torch._standard_gamma(rate) * torch.randperm(8, device=x.device)


def test_equal_calls_draw_different_values():
    def function(x):
        return [(attention(x) + 1, torch._sample_dirichlet(x.detach().exp()) + 1) for _ in range(2)]

    first, second = torch.compile(function, fullgraph=True)(sample(1, 2, 8, 8).to(DEVICE).requires_grad_())
    assert not any(map(torch.equal, first, second))


def results_of(function, x):
    torch.manual_seed(3)
    y = function(x)
    between = torch.rand(3, device=DEVICE)
    return y, between, *torch.autograd.grad(y.sum(), x), torch.rand(3, device=DEVICE)


@pytest.mark.parametrize(
    ("block", "backend"),
    [(attention, "inductor"), (samplers, "aot_eager"), pytest.param(samplers, "inductor", marks=THOROUGH)],
)
def test_checkpointing_replays_the_draws(block, backend):
    def function(x):
        return checkpoint(lambda x: block(x).sin(), x, use_reentrant=False)

    x = sample(1, 2, 8, 8).to(DEVICE).requires_grad_()
    with torch._inductor.config.patch(fallback_random=block is samplers):
        compiled = torch.compile(function, fullgraph=True, backend=backend)
        results_of(compiled, x)  # tracing really runs a sampler that has no meta kernel
        got = results_of(compiled, x)
    torch.testing.assert_close(got, results_of(lambda x: block(x).sin(), x), rtol=1e-4, atol=1e-4)


def test_higher_order_ops_under_autocast():
    def function(x):
        return torch.cond(x.sum() > 0, lambda x: (x @ x).float() + 1, lambda x: -x, (x,))

    compiled, x = torch.compile(function, fullgraph=True), torch.ones(2, 2, device=DEVICE)
    with torch.autocast(DEVICE, torch.bfloat16):
        assert [compiled(x).tolist(), compiled(-x).tolist()] == [[[3, 3]] * 2, [[1, 1]] * 2]


@THOROUGH
def test_checkpointing_in_a_captured_graph():
    function = torch.compile(lambda x: checkpoint(lambda x: attention(x).sin(), x, use_reentrant=False))
    x = sample(1, 2, 8, 8).to(DEVICE).requires_grad_()

    def step():
        return torch.autograd.grad(function(x).sum(), x)[0]

    step()
    with torch.ingot.graph(graph := torch.ingot.Graph()):
        captured = step()
    for seed in range(2):
        torch.manual_seed(seed)
        graph.replay()
        torch.manual_seed(seed)
        assert torch.equal(captured, step())
