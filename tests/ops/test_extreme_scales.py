"""Sums of squares overflow and underflow long before their roots do. Scaling by a power of two is exact, so a result at
an extreme scale must be the ordinary one, scaled."""

import pytest
import torch
import torch.nn.functional as F

from oracle import DEVICE, INF, NAN, name_of, sample

SCALES = [2.0**100, 2.0**-100]


def assert_scales(function, x, scale, power=1, tolerance=1e-5):
    got = function((x * scale).to(DEVICE)).cpu().double()
    torch.testing.assert_close(got / scale**power, function(x.double()), rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("dim", [0, 1, None])
def test_deviations_and_norms(dim, scale):
    x = sample(300, 68) + 3
    x[:150, :30] = 0
    assert_scales(lambda t: torch.stack(torch.std_mean(t, dim)), x, scale)
    for order in 2, 5, -3:
        assert_scales(lambda t, order=order: torch.linalg.vector_norm(t[150:], order, dim), x, scale)


@pytest.mark.parametrize(("dtype", "scale"), [(torch.float64, 2.0**900), (torch.complex64, 2.0**-100)], ids=name_of)
def test_other_dtypes(dtype, scale):
    x = sample(5, 301, dtype=dtype)
    for function in torch.std, torch.linalg.vector_norm:
        torch.testing.assert_close(function((x * scale).to(DEVICE), dim=1).cpu() / scale, function(x, dim=1))


def test_a_variance_that_fits_though_its_sum_does_not():
    assert_scales(torch.var, sample(70_000), 2.0**60, power=2)


def test_constants_have_no_variance_and_growing_values_rescale():
    x = torch.tensor([0.1, 1e-33, 7e33]).view(3, 1).repeat(1, 4099).to(DEVICE)
    assert not x.var(1).any()
    assert not x.T.contiguous().var(0).any()
    growing = sample(2, 4000) * torch.logspace(-30, 30, 4000)
    for function in torch.std, torch.linalg.vector_norm:
        got = function(growing.to(DEVICE), dim=1).cpu().double()
        torch.testing.assert_close(got, function(growing.double(), dim=1), rtol=1e-5, atol=0)


def test_the_ends_of_the_range():
    top = torch.finfo(torch.float32).max
    rows = torch.tensor([[top, -top] * 4, [top] * 8, [1e-30] * 7 + [1e30], [1] * 7 + [INF], [NAN] + [1] * 7])
    deviation, mean = torch.std_mean(rows.to(DEVICE), 1, correction=0)
    want = torch.std_mean(rows.double(), 1, correction=0)
    torch.testing.assert_close(deviation.cpu().double(), want[0], rtol=1e-6, atol=0, equal_nan=True)
    torch.testing.assert_close(mean[:3].cpu().double(), want[1][:3], rtol=1e-6, atol=top * 1e-6)


@pytest.mark.parametrize("scale", SCALES)
def test_other_users_of_norms(scale):
    x = sample(6, 40)
    assert_scales(lambda t: torch.stack(torch._foreach_norm([t, t[1]])), x, scale)
    assert_scales(lambda t: torch.stack([torch.pdist(t), torch.pdist(t, 3)]), x, scale)
    assert_scales(lambda t: torch._weight_norm(t, torch.ones_like(t[:, :1]), 0), x, scale, power=0)


LAYERS = {
    "layer": lambda x, eps: F.layer_norm(x, x.shape[1:], eps=eps),
    "rms": lambda x, eps: F.rms_norm(x, x.shape[1:], eps=eps),
    "group": lambda x, eps: F.group_norm(x, 2, eps=eps),
    "batch": lambda x, eps: torch.native_batch_norm(x, None, None, None, None, True, 0.1, eps)[0],
    "channels_last": lambda x, eps: F.group_norm(x.contiguous(memory_format=torch.channels_last), 2, eps=eps),
}


@pytest.mark.parametrize(("scale", "eps"), [(2.0**100, 1e-5), (2.0**-80, 0)])
@pytest.mark.parametrize("layer", LAYERS.values(), ids=LAYERS)
def test_normalization_layers(layer, scale, eps):
    x, weights = sample(3, 8, 9, 7) + 2, sample(3, 8, 9, 7).cos()
    x[:, 1] = 0
    x[:, 1, 4, 4] = 1

    def run(x, eps):
        y = layer(x.requires_grad_(), eps)
        return y, *torch.autograd.grad(y, x, weights.to(x))

    y, grad = run((x * scale).to(DEVICE), eps)
    want = [result.float() for result in run(x.double(), 0)]
    torch.testing.assert_close([y.cpu(), grad.cpu() * scale], want, rtol=1e-4, atol=1e-4)
