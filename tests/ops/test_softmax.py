import pytest
import torch

from oracle import DEVICE, FLOATS, INF, NAN, assert_matches_cpu, layouts, name_of, sample

both = pytest.mark.parametrize("op", [torch.softmax, torch.log_softmax], ids=name_of)


@both
@pytest.mark.parametrize("shape", [(), (1,), (300, 3), (33, 65), (2, 1031), (3, 50, 7), (4, 0)], ids=name_of)
def test_any_dim_and_layout(op, shape):
    for x in layouts(sample(*shape) * 3):
        for dim in range(max(len(shape), 1)):
            assert_matches_cpu(op, x.detach().requires_grad_(), dim, wide=True, tolerance=2e-6)


@both
@pytest.mark.parametrize("dtype", FLOATS, ids=name_of)
def test_every_dtype(op, dtype):
    # The gradient starts from the rounded output.
    tolerance = (1 if dtype.itemsize == 2 else 8) * torch.finfo(dtype).eps
    assert_matches_cpu(op, sample(5, 77, dtype=dtype).requires_grad_(), 1, wide=True, tolerance=tolerance)


@both
@pytest.mark.parametrize("dtype", FLOATS, ids=name_of)
@pytest.mark.parametrize("rows", [1, 2, 5])
def test_vocabulary_sized_rows(op, rows, dtype):
    assert_matches_cpu(op, sample(rows, 50_257, dtype=dtype) * 4, 1, wide=True)


@pytest.mark.parametrize("op", [torch.softmax, torch.log_softmax, torch.ops.aten._safe_softmax], ids=name_of)
@pytest.mark.parametrize(
    ("places", "value"),
    [(slice(None), -INF), (slice(-5), -INF), (slice(1, None), -INF), (-1, NAN), (9, INF), (slice(15_000, None), 1e4)],
)
def test_special_values_in_part_of_a_long_row(op, places, value):
    x = sample(2, 20_001)
    x[1, places] = value
    assert_matches_cpu(op, x, 1, wide=True)


@both
def test_special_values(op):
    x = sample(6, 203)
    x[0], x[1, :200], x[2, 9], x[3, 202] = -INF, -INF, INF, NAN
    x[4] += 1e4
    x[5] -= 1e30
    assert_matches_cpu(op, x, 1)


def test_safe_softmax_zeroes_only_fully_masked_rows():
    x = torch.full((3, 40), -INF)
    x[1, 39], x[2, 5] = 1, NAN
    assert_matches_cpu(torch.ops.aten._safe_softmax, x, 1)


def test_half_to_float():
    x = sample(4, 50, dtype=torch.float16)
    torch.testing.assert_close(torch._softmax(x.to(DEVICE), 1, True).cpu(), x.float().softmax(1))


def test_integers_are_refused():
    with pytest.raises(RuntimeError, match=r"softmax.*Long"):
        torch.ones(3, dtype=torch.int64, device=DEVICE).softmax(0)


@pytest.mark.parametrize(("kind", "shape"), [(0, (5, 5)), (1, (2, 5)), (2, (2, 3, 5, 5))])
def test_masked_softmax(kind, shape):
    mask = sample(*shape, dtype=torch.bool)
    mask[0] = True
    assert_matches_cpu(torch._masked_softmax, sample(2, 3, 5, 5).requires_grad_(kind == 2), mask, 3, kind)
