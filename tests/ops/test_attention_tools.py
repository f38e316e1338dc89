import torch
import torch.nn.functional as F
from torch.nn.attention.flex_attention import create_block_mask, flex_attention
from torch.utils.flop_counter import FlopCounterMode

from oracle import DEVICE, sample


def test_flops_are_counted():
    q = sample(1, 2, 8, 16).to(DEVICE).requires_grad_()
    product = 2 * 2 * 8 * 8 * 16
    with FlopCounterMode(display=False) as counter:
        out = F.scaled_dot_product_attention(q, q, q)
        assert counter.get_total_flops() == 2 * product
        out.sum().backward()
    assert counter.get_total_flops() == 7 * product


def test_flex_attention():
    q = sample(1, 2, 16, 16).to(DEVICE).requires_grad_()
    blocks = create_block_mask(lambda b, h, i, j: i >= j, None, None, 16, 16, device=DEVICE)
    got = flex_attention(q, q, q, score_mod=lambda score, b, h, i, j: score - (i - j) / 4, block_mask=blocks)
    distance = torch.arange(16.0, device=DEVICE)[:, None] - torch.arange(16, device=DEVICE)
    want = F.scaled_dot_product_attention(q, q, q, (-distance / 4).masked_fill(distance < 0, -torch.inf))
    torch.testing.assert_close(got, want)
    gradients = [torch.autograd.grad(out.square().sum(), q) for out in (got, want)]
    torch.testing.assert_close(*gradients, rtol=1e-4, atol=1e-4)
