"""torch.fft and torch.stft. The reference is the CPU in double precision."""

import pytest
import torch
from torch import fft

from oracle import DEVICE, assert_matches_cpu, layouts, name_of, sample

# Each radix, mixtures, a full tile, several passes, and primes whose padded length takes one pass or more.
LENGTHS = [1, 2, 3, 4, 5, 7, 8, 11, 30, 97, 400, 1458, 2187, 2048, 4096, 4099, 3 * 5 * 7 * 64, 2**16]


def assert_accurate(function, x):
    """The error of the whole result is a few roundings, which sloppy twiddles would exceed."""
    got = function(x.to(DEVICE)).cpu()
    want = function(x.to(torch.promote_types(x.dtype, torch.float64)))
    assert got.shape == want.shape
    assert got.dtype == function(x).dtype
    assert (got - want).norm() <= (4 if x.real.dtype == torch.float32 else 8) * torch.finfo(x.dtype).eps * want.norm()


@pytest.mark.parametrize("n", LENGTHS)
@pytest.mark.parametrize("dtype", [torch.complex64, torch.complex128], ids=name_of)
def test_any_length(n, dtype):
    x = sample(3, n, dtype=dtype)
    for function in fft.fft, fft.ifft, lambda t: fft.rfft(t.real), lambda t: fft.irfft(t, n):
        assert_accurate(function, x)


@pytest.mark.parametrize("n", [2**power for power in range(5, 14)])
def test_powers_of_two(n):
    x = sample(2**13 // n + 3, n, dtype=torch.complex64)
    for function in fft.fft, fft.ifft, lambda t: fft.rfft(t.real), lambda t: fft.fft(t.real), lambda t: fft.irfft(t, n):
        assert_accurate(function, x)
    assert_accurate(lambda t: fft.ifft(t, dim=1, norm="ortho"), sample(3, n, 7, dtype=torch.complex64))
    assert_accurate(lambda t: fft.rfft(t[1:]), sample(n + 1))


@pytest.mark.parametrize("n", [100003, 2**20 + 2**19])
def test_long_signals(n):
    assert_accurate(fft.fft, sample(n, dtype=torch.complex64))


@pytest.mark.parametrize("shape", [(6, 1000), (2, 1200, 5), (3, 1031, 2)], ids=name_of)
def test_along_an_outer_dimension(shape):
    x = sample(*shape, dtype=torch.complex64)
    assert_accurate(lambda t: fft.ifft(t, dim=-2), x)
    assert_accurate(lambda t: fft.rfft(t.real, dim=-2), x)
    assert_accurate(lambda t: fft.irfft(t, shape[-2], dim=-2), x)


@pytest.mark.parametrize("norm", ["backward", "forward", "ortho"])
@pytest.mark.parametrize("op", [fft.fftn, fft.ifftn, fft.rfftn, fft.irfftn, fft.hfftn, fft.ihfftn], ids=name_of)
def test_several_dimensions_and_gradients(op, norm):
    dtype = torch.float64 if op in (fft.rfftn, fft.ihfftn) else torch.complex128
    x = sample(4, 11, 3, 6, dtype=dtype).requires_grad_()
    for options in {}, {"dim": (3, 1)}, {"dim": (0, -1), "s": (7, 5)}:
        assert_matches_cpu(lambda t: op(t, norm=norm, **options), x, tolerance=1e-11)  # noqa: B023


def test_any_strides():
    for x in layouts(sample(3, 4, 10, dtype=torch.complex64)):
        assert_matches_cpu(lambda t: (fft.fft2(t), fft.fft(t.conj(), dim=0), fft.fft2(t.imag)), x, tolerance=1e-5)


def test_out():
    for out in layouts(sample(3, 6, dtype=torch.complex64)):
        assert_matches_cpu(lambda o, t: fft.rfft(t, out=o), out, sample(3, 10))
        assert_matches_cpu(lambda o, t: fft.ifft(t, out=o), out, out.clone())
    assert_matches_cpu(lambda o, t: fft.irfft(t, out=o), torch.empty(0), out)


@pytest.mark.parametrize("n", [8, 22, 128])
def test_a_real_signal_has_a_real_mean_and_highest_frequency(n):
    ends = fft.rfft(sample(5, n).to(DEVICE))[:, [0, -1]].imag.cpu()
    assert not ends.any()
    assert not ends.signbit().any()


def test_nan_stays_in_its_signal():
    x = sample(3, 12)
    x[1, 5] = torch.nan
    assert fft.rfft(x.to(DEVICE)).isnan().all(1).tolist() == [False, True, False]


def test_empty_batch():
    assert fft.rfft(torch.empty(0, 8, device=DEVICE)).shape == (0, 5)


def test_stft_and_its_inverse():
    def spectrum(x):
        return torch.stft(x, 400, 160, window=torch.hann_window(400, device=x.device), return_complex=True)

    def signal(z):
        return torch.istft(z, 400, 160, window=torch.hann_window(400, device=z.device))

    x = sample(2, 1600)
    assert_matches_cpu(spectrum, x.clone().requires_grad_(), tolerance=1e-5)
    assert_matches_cpu(signal, spectrum(x).requires_grad_(), tolerance=1e-5)


def test_bad_arguments():
    x = torch.zeros(4, device=DEVICE)
    with pytest.raises(RuntimeError, match="rfft: unknown normalization"):
        torch._fft_r2c(x, [0], 7, True)
    with pytest.raises(IndexError):
        torch._fft_r2c(x, [1], 0, True)
    with pytest.raises(RuntimeError, match="fft"):
        torch._fft_c2c(x, [0], 0, True)
