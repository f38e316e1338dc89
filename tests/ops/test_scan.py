import pytest
import torch

from oracle import ALL_DTYPES, DEVICE, INF, NAN, assert_matches_cpu, indices, layouts, name_of, sample


@pytest.mark.parametrize(
    "shape", [(1,), (5,), (1027,), (600_003,), (700, 3), (5, 67), (3, 20_001), (20_001, 4), (3, 900, 5)], ids=name_of
)
def test_cumsum_is_exact_in_integers(shape):
    for x in layouts(indices(-1000, 1000, *shape, dtype=torch.int32)):
        assert_matches_cpu(lambda t: [t.cumsum(dim, dtype=torch.int32) for dim in range(t.dim())], x)


@pytest.mark.parametrize("dtype", ALL_DTYPES, ids=name_of)
def test_cumsum_in_every_dtype(dtype):
    assert_matches_cpu(lambda t: (t.cumsum(0), t.cumsum(1)), sample(12, 52, dtype=dtype), wide=True)


def test_half_carries_stay_in_float():
    assert_matches_cpu(torch.cumsum, torch.ones(50_000, dtype=torch.float16), 0, wide=True, tolerance=0)


@pytest.mark.parametrize("dtype", [torch.float32, torch.complex64], ids=name_of)
def test_cumprod(dtype):
    x = 1 + sample(5000, 4, dtype=dtype) / 100
    assert_matches_cpu(lambda t: (t.cumprod(0), t.view(-1).cumprod(0)), x, wide=True, tolerance=1e-5)


def test_integer_cumprod_wraps():
    assert_matches_cpu(torch.cumprod, sample(9000, dtype=torch.int64) | 1, 0)


def test_special_values_affect_only_what_follows():
    x = torch.ones(3, 9001)
    x[0, 5000], x[1, 77], x[2, 8000] = NAN, INF, 0
    assert_matches_cpu(lambda t: (t.cumsum(1), t.cumprod(1)), x)


def test_in_place():
    for x in layouts(indices(-9, 9, 3, 9001).float()):
        assert_matches_cpu(lambda t: t.cumsum_(1).cumsum_(0), x)


def test_empty_and_0_dim():
    assert_matches_cpu(lambda a, b: (a.cumsum(0), a.cumprod(1), b.cumsum(0)), torch.empty(0, 3), torch.tensor(2.0))


def test_gradients():
    x = 1 + sample(4, 9) / 4
    x[1, 3] = 0
    assert_matches_cpu(lambda t: t.cumsum(1) + t.cumprod(1) + t.prod(), x.requires_grad_())


@pytest.mark.parametrize("dim", [0, 1])
@pytest.mark.parametrize("op", [torch.cumprod, torch.prod], ids=name_of)
def test_gradients_of_products_with_zeros(op, dim):
    x = 1 + sample(4, 9) / 4
    x[1, 3] = x[1, 6] = x[3, 3] = x[0, 0] = 0
    assert_matches_cpu(op, x.requires_grad_(), dim)


@pytest.mark.parametrize("shape", [(3, 2501), (2500, 4)], ids=name_of)
def test_running_extremes_take_the_last_of_ties(shape):
    x = (indices(-9, 9, *shape).flatten().cumsum(0) // 16).float()
    x[:3], x[-700], x[-300] = -INF, NAN, NAN
    assert_matches_cpu(lambda t: [r for dim in range(t.dim()) for r in (*t.cummax(dim), *t.cummin(dim))], x.view(shape))


def test_running_maximum_of_bools():
    assert_matches_cpu(torch.cummax, torch.arange(18_003).view(3, -1) % 5000 == 4999, 1)


def test_logcumsumexp_across_chunks():
    x = sample(3, 9001) * 30
    x[0, :5000], x[1, 4000:4002], x[2, 8000] = -INF, INF, NAN
    assert_matches_cpu(torch.logcumsumexp, x, 1, wide=True)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.complex64], ids=name_of)
@pytest.mark.parametrize("shape", [(1, 9001), (9001, 4)], ids=name_of)
def test_products_stay_zero_after_a_zero(shape, dtype):
    dim, x = shape.index(9001), torch.full(shape, 16, dtype=dtype)
    x.select(dim, 2).zero_()
    want = torch.zeros_like(x)
    want.select(dim, 0).fill_(16)
    want.select(dim, 1).fill_(256)
    assert torch.equal(x.to(DEVICE).cumprod(dim).cpu(), want)
    assert not x.to(DEVICE).prod(dim).any()


@pytest.mark.parametrize(("dtype", "step"), [(torch.float32, 40), (torch.float64, 300)], ids=name_of)
@pytest.mark.parametrize("shape", [(1, 9000), (9000, 2)], ids=name_of)
def test_products_leave_their_range_and_return(shape, dtype, step):
    exponents = torch.tensor([-step] * 300 + [step] * 600 + [-step] * 300).repeat(8)[:9000]
    exponents = exponents.view(-1, 1).expand(9000, min(shape)).reshape(shape) if shape[0] > 1 else exponents[None]
    dim, x = shape.index(9000), (-(2.0 ** exponents.double())).to(dtype).to(DEVICE)
    want = (x.cpu().sign().cumprod(dim) * 2.0 ** exponents.cumsum(dim).double()).to(dtype)
    torch.testing.assert_close(x.cumprod(dim).cpu(), want, rtol=0, atol=torch.finfo(dtype).tiny)
    assert torch.equal(x.prod(dim).cpu(), want.select(dim, -1))


def test_gradients_of_products_that_start_with_a_zero():
    x = torch.tensor([0.0] + [2.0**20] * 6 + [2.0**-20] * 200 + [2.0**20] * 200, device=DEVICE, requires_grad=True)
    x.prod().backward()
    assert x.grad[0] == 2.0**120
    (grad,) = torch.autograd.grad(x.cumprod(0)[-1], x)
    assert grad.tolist() == [2.0**120] + [0] * 406
