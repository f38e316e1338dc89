"""Casts and products of the 8-bit floats."""

import pytest
import torch

from oracle import DEVICE, INF, NAN, assert_matches_cpu, layouts, name_of, sample, whole

SIGNED = torch.float8_e4m3fn, torch.float8_e5m2, torch.float8_e4m3fnuz, torch.float8_e5m2fnuz
FLOAT8S = (*SIGNED, torch.float8_e8m0fnu)


def assert_casts_like_cpu(x, dtype):
    got, want = x.to(DEVICE).to(dtype).cpu().double(), x.to(dtype).double()
    torch.testing.assert_close(got, want, rtol=0, atol=0, equal_nan=True)
    assert torch.equal(got.nan_to_num().signbit(), want.nan_to_num().signbit())


@pytest.mark.parametrize("dtype", FLOAT8S, ids=name_of)
def test_every_code_widens(dtype):
    codes = torch.arange(256, dtype=torch.uint8).view(dtype)
    for wide in torch.half, torch.bfloat16, torch.float, torch.float8_e5m2:
        assert_casts_like_cpu(codes, wide)


@pytest.mark.parametrize("dtype", FLOAT8S, ids=name_of)
def test_every_bfloat16_narrows_and_so_do_its_neighbours(dtype):
    every = torch.arange(-(2**15), 2**15, dtype=torch.int16).view(torch.bfloat16)
    assert_casts_like_cpu(every, dtype)
    bits = every.float().view(torch.int32)
    assert_casts_like_cpu(torch.cat([bits - 1, bits + 1]).view(torch.float), dtype)


def test_other_dtypes_and_layouts():
    narrow = torch.float8_e4m3fn
    for dtype in torch.int32, torch.bool, torch.double:
        assert_casts_like_cpu(whole(9, dtype=dtype), narrow)
        assert_casts_like_cpu(whole(9).to(narrow), dtype)
    x = torch.cat([sample(5, 4), torch.tensor([[INF, -INF, NAN, -0.0]])])
    for view in layouts(x.to(DEVICE)):
        out = torch.empty(2, 6, 4, dtype=narrow, device=DEVICE).copy_(view)
        torch.testing.assert_close(out.mT.half().cpu(), x.to(narrow).half().T.expand(2, 4, 6), equal_nan=True)


@pytest.mark.parametrize("rowwise", [False, True])
@pytest.mark.parametrize("out_dtype", [torch.float, torch.bfloat16], ids=name_of)
def test_scaled_mm(rowwise, out_dtype):
    a, b = sample(19, 48).to(SIGNED[0]), sample(32, 48, seed=1).to(SIGNED[1]).T
    scales = (sample(19, 1, seed=2), sample(1, 32, seed=3)) if rowwise else (torch.tensor(0.3), torch.tensor([7.0]))
    bias = sample(32, seed=4).to(out_dtype)
    got = torch._scaled_mm(*(x.to(DEVICE) for x in (a, b, *scales, bias)), out_dtype=out_dtype)
    want = (a.double() * scales[0]) @ (b.double() * scales[1]) + bias
    torch.testing.assert_close(got.cpu(), want.to(out_dtype))


def test_a_float8_result_is_scaled():
    def product(a, one):
        return torch._scaled_mm(a, a.T, one, one, None, one * 2, SIGNED[0]).float()

    assert_matches_cpu(product, torch.ones(16, 16).to(SIGNED[0]), torch.ones(()))


def test_scaled_mm_names_what_it_cannot_take():
    a, one = torch.zeros(16, 256, device=DEVICE).to(SIGNED[0]), torch.ones((), device=DEVICE)
    with pytest.raises(NotImplementedError, match="Block scales"):
        torch._scaled_mm(a, a.T, one.expand(16, 2), one)
    with pytest.raises(RuntimeError, match="expected matrices"):
        torch._scaled_mm(a, a, one, one)
