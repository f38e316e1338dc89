import itertools

import pytest
import torch

from oracle import (
    ALL_DTYPES,
    COMPLEXES,
    DEVICE,
    FLOATS,
    INF,
    NAN,
    ORDERED,
    assert_matches_cpu,
    indices,
    layouts,
    name_of,
    sample,
)

# Short and ragged rows, rows for several SIMD groups, and few long rows or columns, which are split.
SHAPES = [(1, 1), (7, 3), (300, 5), (5, 67), (33, 128), (2, 1031), (3, 70_001), (70_001, 3), (9000, 8), (130, 2052)]


@pytest.mark.parametrize("shape", SHAPES, ids=name_of)
def test_sum_counts_every_element_once(shape):
    for x in layouts(indices(-1000, 1000, *shape, dtype=torch.int32)):
        assert_matches_cpu(lambda t: (t.sum(), t.sum(0), t.sum(1)), x)


def test_sum_over_every_set_of_dims():
    for shape in ((3, 4, 5, 8), (2, 3, 2, 3, 2, 3)):
        subsets = [d for n in range(len(shape)) for d in itertools.combinations(range(len(shape)), n + 1)]
        for x, dims in itertools.product(layouts(indices(-99, 99, *shape, dtype=torch.int32)), subsets):
            assert_matches_cpu(torch.sum, x, dims, len(dims) % 2 == 0)


def test_sum_of_expanded_and_0_dim_tensors():
    x = indices(-99, 99, 5, 1, 7, dtype=torch.int32).expand(5, 600, 7)
    assert_matches_cpu(lambda t: (t.sum(), t.sum(1), t.sum((0, 2)), t[0, 0, 0].sum(), t[0, 0, 0].sum(-1)), x)


@pytest.mark.parametrize("dtype", ALL_DTYPES, ids=name_of)
def test_sum_in_every_dtype(dtype):
    x = sample(12, 204, dtype=dtype)
    assert x.to(DEVICE).sum().dtype == x.sum().dtype
    assert_matches_cpu(lambda t: (t[:, 1:].sum(1), t.sum(0)), x, wide=True)


def test_sum_casts_each_element_first():
    assert_matches_cpu(lambda t: t.sum(dtype=torch.int32), sample(999) * 5)
    assert_matches_cpu(lambda t: t.sum(dtype=torch.float32), sample(999, dtype=torch.float16))


def test_long_sums_are_accurate_and_repeat():
    x = (sample(3_000_001) + 10).to(DEVICE)
    assert x.sum().item() == pytest.approx(x.cpu().double().sum().item(), rel=1e-6)
    assert len({x.sum().item() for _ in range(5)}) == 1
    assert torch.ones(60_000, dtype=torch.float16, device=DEVICE).sum().item() == 60_000
    assert torch.full((100_000,), 100.0, dtype=torch.float16, device=DEVICE).mean().item() == 100


def test_out_keeps_its_strides():
    def reduce_into(x, base, positions):
        torch.sum(x, 1, out=base[1:9:2, :6].t())
        torch.max(x, 1, out=(base[10:16, 2:6], positions[::2, ::3].t()))
        torch.var(x, 1, out=base[10:14, 7:13].t())
        return base, positions

    assert_matches_cpu(reduce_into, sample(6, 50, 4), sample(16, 13), indices(0, 9, 8, 18))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.complex64], ids=name_of)
def test_mean_and_prod(dtype):
    x = 1 + sample(9, 37, dtype=dtype) / 8
    assert_matches_cpu(lambda t: (t.mean(), t.mean(0), t.prod(1), t[0].prod()), x, wide=True)


def test_integer_prod_wraps():
    assert_matches_cpu(lambda t: t.prod(1), sample(4, 50, dtype=torch.int32) | 1)


@pytest.mark.parametrize("dtype", ORDERED, ids=name_of)
def test_extremes_in_every_dtype(dtype):
    assert_matches_cpu(lambda t: (*t.max(1), t.amin(1), *t.aminmax(dim=0)), sample(7, 132, dtype=dtype))


@pytest.mark.parametrize("shape", [(6, 5), (6, 50_000), (50_000, 8)], ids=name_of)
def test_first_of_equal_extremes_wins(shape):
    for x in layouts(indices(0, 3000 if max(shape) > 9 else 2, *shape).float()):
        assert_matches_cpu(lambda t: (t.argmax(), t.argmax(0), t.argmax(1)), x)
    assert_matches_cpu(lambda t: (*t.max(1), *t.min(0)), torch.full(shape, -INF))


def test_nan_reaches_extremes():
    x = sample(5, 700)
    x[1, 0] = x[2, 699] = x[3, 300] = x[3, 400] = NAN
    x[3, 5], x[4, 7], x[4, 9] = INF, INF, -INF
    assert_matches_cpu(lambda t: (t.max(), t.min(), t.amax(1), t.amin(0), *t.max(1), *t.min(1), *t.aminmax()), x)
    assert_matches_cpu(lambda t: (t.argmin(), t.sum(1), t.nansum(1), t.norm(INF, 1), t.var(1)), x)


@pytest.mark.parametrize("dtype", [torch.bool, torch.uint8, torch.float32, torch.complex64], ids=name_of)
def test_truth(dtype):
    x = torch.zeros(3, 5000, dtype=dtype)
    x[1], x[2, 4999] = 1, 1
    assert_matches_cpu(lambda t: (t.all(), t.any(), t.all(1), t.any(1), t.any((0, 1)), t.count_nonzero(1)), x)


def test_equal():
    x = sample(5, 7).to(DEVICE)
    assert torch.equal(x, x.t().contiguous().t())
    assert not torch.equal(x, x + (x == x.max()))
    assert not torch.equal(x, x[None])


@pytest.mark.parametrize("order", [0, 1, 2, 3.5, -1, INF, -INF])
@pytest.mark.parametrize("dtype", [torch.float32, torch.complex64], ids=name_of)
def test_norms(order, dtype):
    x = sample(4, 301, dtype=dtype)
    x[0, 5] = 0
    assert_matches_cpu(lambda t: torch.linalg.vector_norm(t, order, 1), x, wide=True)


def test_half_norm_does_not_overflow():
    assert_matches_cpu(torch.norm, torch.full((400,), 300.0, dtype=torch.float16), wide=True)


@pytest.mark.parametrize("dtype", [*FLOATS, *COMPLEXES], ids=name_of)
def test_variance_in_every_dtype(dtype):
    x = sample(8, 203, dtype=dtype)
    assert_matches_cpu(lambda t: (*torch.var_mean(t, 1), t.std(0, correction=0, keepdim=True)), x, wide=True)


def test_variance_survives_a_large_mean():
    assert_matches_cpu(lambda t: (t.var(), *torch.std_mean(t, 1)), sample(2, 50_000) + 1000, wide=True, tolerance=1e-5)


def test_variance_without_degrees_of_freedom_warns():
    with pytest.warns(UserWarning, match="degrees of freedom"):
        assert torch.ones(1, device=DEVICE).var().isnan()


@pytest.mark.filterwarnings("ignore:.*degrees of freedom")
def test_empty_input_gives_the_identity():
    def reductions(t):
        ops = (torch.sum, torch.nansum, torch.mean, torch.prod, torch.all, torch.any, torch.count_nonzero, torch.var)
        return [op(t, dim) for op in ops for dim in (0, 1)] + [t.sum(), t.norm(), t.amax(0), t.argmax(0)]

    assert_matches_cpu(reductions, torch.empty(3, 0))


def test_bad_arguments_are_refused():
    x = torch.ones(3, 0, device=DEVICE)
    for call in (x.max, x.aminmax, lambda: x.amin(1), lambda: x.argmax(1), lambda: x.sum(2), lambda: x.var((0, 0))):
        with pytest.raises((RuntimeError, IndexError)):
            call()
    with pytest.raises(RuntimeError, match="floating point"):
        torch.ones(3, dtype=torch.int32, device=DEVICE).var()
    with pytest.raises(RuntimeError, match="ComplexFloat"):
        torch.ones(3, dtype=torch.complex64, device=DEVICE).amax()


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16], ids=name_of)
def test_hash_is_of_the_values_as_doubles(dtype):
    x = torch.tensor([0.0, -0.0, 1e-45, -3e-39, 1.2e-38, 1.5, -3e38, INF, NAN, -NAN], dtype=dtype).view(-1, 1)
    assert_matches_cpu(lambda t: torch.hash_tensor(t, 1).view(torch.int64), x)


def test_hash_of_a_long_tensor():
    assert_matches_cpu(lambda t: torch.hash_tensor(t).view(torch.int64), sample(70_001, dtype=torch.int32))


@pytest.mark.filterwarnings("ignore:_aminmax")
def test_deprecated_aminmax():
    assert_matches_cpu(lambda t: (*torch._aminmax(t), *torch._aminmax(t, 1)), sample(3, 5))


@pytest.mark.parametrize("length", [0, 1, 37, 70_001])
def test_dot_of_vectors_in_any_layouts(length):
    a, b = (indices(-9, 9, 2 * length + 3, dtype=torch.int32) for _ in range(2))

    def dots(a, b):
        views = [slice(0, length), slice(1, length + 1), slice(0, 2 * length, 2)]
        return [torch.dot(a[first], b[second]) for first in views for second in views]

    assert_matches_cpu(dots, a, b.flip(0))


def test_dot_does_not_round_its_products():
    a, b = torch.tensor([[300.0, 300.0, 1.0], [300.0, -300.0, 1.0]], dtype=torch.float16, device=DEVICE)
    assert torch.dot(a, b).item() == 1
