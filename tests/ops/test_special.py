"""Special functions, against the CPU and against mpmath."""

import math
from functools import partial

import mpmath
import pytest
import torch
from torch import special

from oracle import DEVICE, FLOATS, INF, NAN, THOROUGH, assert_matches_cpu, name_of, sample, seeded

PRECISIONS = pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=name_of)
SINGLE = pytest.mark.parametrize("dtype", [torch.float32, pytest.param(torch.float64, marks=THOROUGH)], ids=name_of)
TRIGAMMA, TETRAGAMMA = partial(torch.polygamma, 1), partial(torch.polygamma, 2)


def errors(op, exact, x, *others, floor=0.0):
    """In units of the dtype's epsilon, relative to the result or to `floor` if that is larger."""
    info = torch.finfo(x.dtype)  # a device may flush denormals
    floors = torch.as_tensor(floor, dtype=torch.float64).expand(x.shape).clamp_min(info.tiny / info.eps).tolist()
    with mpmath.workdps(40):
        wanted = [mpmath.re(exact(*map(mpmath.mpf, row))) for row in torch.stack([x, *others], 1).tolist()]
        got = op(*(t.to(DEVICE) for t in (x, *others))).tolist()
        relative = [float(abs(a - b) / max(abs(b), c)) for a, b, c in zip(got, wanted, floors, strict=True)]
    return torch.tensor(relative, dtype=torch.float64) / info.eps


def positives(dtype):
    return torch.cat([torch.linspace(0.01, 10.01, 297, dtype=dtype), torch.logspace(-30, 30, 60, dtype=dtype)])


def negatives(dtype):
    return torch.cat([torch.linspace(-12.01, -0.013, 197, dtype=dtype), -0.375 - 10 ** torch.arange(2, 7).to(dtype)])


def test_erfinv_error_bounds():
    x = torch.linspace(-1, 1, 400_001)[1:-1]
    error = x.to(DEVICE).erfinv().cpu() - x.double().erfinv()
    assert error.square().mean() <= 4.2e-14
    assert error.abs().max() <= 1.19e-6


@PRECISIONS
def test_erfinv_near_0_and_1(dtype):
    steps = 2 ** torch.linspace(math.log2(torch.finfo(dtype).eps) - 1, -0.1, 120, dtype=dtype)
    assert errors(torch.erfinv, mpmath.erfinv, torch.cat([1 - steps, -steps, steps**4])).max() < 3


@PRECISIONS
@pytest.mark.parametrize(
    ("op", "exact", "zeros"),
    [(torch.lgamma, mpmath.loggamma, [1, 2]), (torch.digamma, mpmath.digamma, [1.4616321449683622])],
    ids=["lgamma", "digamma"],
)
def test_lgamma_and_digamma(op, exact, zeros, dtype):
    near_zeros = torch.tensor([zero + step for zero in zeros for step in (-1e-3, -1e-6, 1e-6, 1e-3)], dtype=dtype)
    assert errors(op, exact, torch.cat([positives(dtype), near_zeros])).max() < 6
    # Between negative poles the result is a difference of terms near 1.
    assert errors(op, exact, negatives(dtype), floor=1).max() < 12


@PRECISIONS
@pytest.mark.parametrize("n", [1, 2, 5, 12])
def test_polygamma(n, dtype):
    def exact(x):
        if x > 0:
            return mpmath.polygamma(n, x)
        cotangent = mpmath.pi * mpmath.diff(lambda t: mpmath.cot(mpmath.pi * t), mpmath.frac(x), n)
        return (-1) ** n * mpmath.polygamma(n, 1 - x) - cotangent

    # An even order has a zero near the middle between poles.
    left = negatives(dtype)[::3]
    left = left[(left.frac().abs() - 0.5).abs() > 0.1]
    x = torch.cat([torch.linspace(0.05, 10, 60, dtype=dtype), torch.logspace(1, 30 / n, 20, dtype=dtype), left])
    assert errors(partial(torch.polygamma, n), exact, x).max() < 4 * (n + 1)


def test_polygamma_keeps_its_accuracy_midway_between_poles():
    x = -0.5 - torch.arange(5.0)
    assert errors(partial(torch.polygamma, 6), lambda t: mpmath.polygamma(6, 1 - t), x).max() < 4 * 7


def test_polygamma_overflows_only_with_its_result():
    assert errors(partial(torch.polygamma, 60), partial(mpmath.polygamma, 60), torch.tensor([9.0, 25, 70])).max() < 120
    x = torch.tensor([0.5, -0.3, -0.7], device=DEVICE)
    assert x.polygamma(60).tolist() == [-INF, INF, -INF]
    assert x.polygamma(61).tolist() == [INF] * 3


@PRECISIONS
def test_poles_and_infinities(dtype):
    poles = torch.tensor([0.0, -0.0, -1, -2, -7, -8, -9, -1e30], dtype=dtype)
    x = torch.cat([poles, torch.tensor([1, 2, 1.5, INF, -INF, NAN], dtype=dtype)])
    assert_matches_cpu(lambda t: (t.lgamma(), t.digamma(), t.polygamma(0), t.erfinv()), x)
    # The CPU's trigamma is finite at its poles.
    assert (TRIGAMMA(poles.to(DEVICE)) == INF).all()
    assert (TETRAGAMMA(poles.to(DEVICE)) == -INF).all()
    assert_matches_cpu(TRIGAMMA, x[-3:])
    assert TETRAGAMMA(x[-3:-1].to(DEVICE)).tolist() == [0, -INF]


@pytest.mark.parametrize("op", [torch.lgamma, torch.digamma, TRIGAMMA, torch.erfinv, partial(torch.mvlgamma, p=2)])
def test_gradients(op):
    assert_matches_cpu(op, (0.55 + 0.4 * torch.rand(3, 7, generator=seeded(0))).requires_grad_(), wide=True)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.int32], ids=name_of)
def test_other_dtypes(dtype):
    assert_matches_cpu(lambda t: (t.lgamma(), TETRAGAMMA(t)), (1 + sample(33).abs() * 5).to(dtype), wide=True)


def test_in_place_and_out():
    x = 2 + sample(9).abs()
    assert_matches_cpu(lambda t: t.mvlgamma_(3).polygamma_(1), x)
    assert_matches_cpu(lambda t, out: torch.mvlgamma(t, 3, out=out), x, torch.empty(0))


def test_bad_arguments():
    x = torch.ones(2, device=DEVICE)
    with pytest.raises(RuntimeError, match="negative n"):
        x.polygamma(-1)
    with pytest.raises(RuntimeError, match="polygamma: the order"):
        x.polygamma(2**31)
    with pytest.raises(RuntimeError, match="lgamma"):
        x.cfloat().lgamma()


EDGES = [0.0, -0.0, 1, -1, 0.5, 2, -2000, 2000, INF, -INF, NAN]


def grid(dtype, *axes):
    return torch.cartesian_prod(*(torch.as_tensor(axis, dtype=dtype) for axis in axes)).t().contiguous()


def exponents(dtype):
    """Up to where exp(x) and exp(-x) are normal numbers."""
    top = -0.95 * math.log(torch.finfo(dtype).tiny)
    small = torch.logspace(-30, 0, 9, dtype=dtype)
    return torch.cat([small, torch.linspace(0.1, 12, 60, dtype=dtype), torch.linspace(13, top, 9, dtype=dtype)])


def assert_edges_match_cpu(op, dtype):
    # The CPU's Bessel and Airy functions have only six digits, even in double.
    assert_matches_cpu(op, torch.tensor(EDGES, dtype=dtype), tolerance=1e-5)


def bessel_k(order, x):
    """By the trapezoidal rule, which is far quicker than mpmath's limit over the order."""
    with mpmath.workdps(22):
        step = min(0.2, 0.6 / math.sqrt(x))
        places = [k * mpmath.mpf(step) for k in range(1, int(mpmath.acosh(1 + 55 / x) / step) + 2)]
        total = 0.5 + mpmath.fsum(mpmath.exp(-2 * x * mpmath.sinh(t / 2) ** 2) * mpmath.cosh(order * t) for t in places)
        return total * step * mpmath.exp(-x)


RELATIVE = {
    "i0": (special.i0, partial(mpmath.besseli, 0), True),
    "i1": (special.i1, partial(mpmath.besseli, 1), True),
    "i0e": (special.i0e, lambda x: mpmath.besseli(0, x) * mpmath.exp(-abs(x)), True),
    "i1e": (special.i1e, lambda x: mpmath.besseli(1, x) * mpmath.exp(-abs(x)), True),
    "k0": (special.modified_bessel_k0, partial(bessel_k, 0), False),
    "k1": (special.modified_bessel_k1, partial(bessel_k, 1), False),
    "k0e": (special.scaled_modified_bessel_k0, lambda x: bessel_k(0, x) * mpmath.exp(x), False),
    "k1e": (special.scaled_modified_bessel_k1, lambda x: bessel_k(1, x) * mpmath.exp(x), False),
    "entr": (special.entr, lambda x: -x * mpmath.log(x), False),
    "spherical_j0": (special.spherical_bessel_j0, mpmath.sinc, True),
}


@SINGLE
@pytest.mark.parametrize("name", RELATIVE)
def test_relative_error(name, dtype):
    op, exact, both_signs = RELATIVE[name]
    x = exponents(dtype)
    assert errors(op, exact, torch.cat([x, -x[::5]]) if both_signs else x).max() < 5
    assert_edges_match_cpu(op, dtype)


@SINGLE
@pytest.mark.parametrize("order", [0, 1])
@pytest.mark.parametrize("kind", ["j", "y"])
def test_bessel(kind, order, dtype):
    op, exact = getattr(special, f"bessel_{kind}{order}"), partial(getattr(mpmath, f"bessel{kind}"), order)
    x = torch.cat([torch.linspace(0.1, 9, 40, dtype=dtype), torch.logspace(-30, 30, 21, dtype=dtype)])
    amplitude = (x > 0.5) * (2 / (math.pi * x.double().clamp_min(1))).sqrt()
    assert errors(op, exact, x, floor=amplitude).max() < 6
    assert_edges_match_cpu(op, dtype)


@SINGLE
def test_airy(dtype):
    far = exponents(dtype)[-9:] ** (2 / 3)
    x = torch.cat([torch.linspace(-8, 6, 80, dtype=dtype), far, -far * 10])
    assert errors(special.airy_ai, mpmath.airyai, x, floor=(x < 0) * 0.56 * x.abs().clamp_min(1) ** -0.25).max() < 6
    assert_matches_cpu(special.airy_ai, torch.tensor([0, 2000, 1e30, INF, -INF, NAN], dtype=dtype))


@PRECISIONS
def test_normal_tails(dtype):
    roots = exponents(dtype).sqrt()
    x = torch.cat([roots, -roots, torch.logspace(1, 15, 9, dtype=dtype)])
    assert errors(special.erfcx, lambda t: mpmath.erfc(t) * mpmath.exp(mpmath.fmul(t, t, exact=True)), x).max() < 5
    assert errors(special.log_ndtr, lambda t: mpmath.log1p(-mpmath.ncdf(-t)), x[: len(roots)] * 1.4).max() < 5
    assert errors(special.log_ndtr, lambda t: mpmath.log(mpmath.ncdf(t)), -x.abs()).max() < 5

    def ndtri(p):
        start = special.ndtri(torch.tensor(float(p), dtype=torch.float64)).item()
        return start + (p - mpmath.ncdf(start)) / mpmath.npdf(start)

    tails = (-exponents(dtype)[9:]).exp()
    assert errors(special.ndtri, ndtri, torch.cat([tails, 1 - tails[:60], 0.5 + tails[20:60]])).max() < 5
    for op in (special.erfcx, special.log_ndtr, special.ndtri):
        assert_edges_match_cpu(op, dtype)


@SINGLE
def test_zeta(dtype):
    def exact(s, q):
        count = 60 + int(abs(q) if q < 0 else 0)
        with mpmath.workdps(90):
            return mpmath.fsum((q + k) ** -s for k in range(count)) + mpmath.zeta(s, q + count)

    s, q = grid(dtype, [1.001, 1.5, 2, 3.7, 9], [1e-3, 0.3, 1, 2.6, 7.9, 30, 1e3])
    assert (errors(special.zeta, exact, s, q) / (s + 2)).max() < 1.5
    s, q = grid(dtype, [2, 3, 6], [-1e-3, -0.5, -0.8, -3.25, -20.5])
    assert (errors(special.zeta, exact, s, q) / (s + 2)).max() < 1.5
    assert_matches_cpu(special.zeta, *grid(dtype, [0.5, 1, 2, 2.5, 301, INF, NAN], [-2, -0.75, 0, 0.5, 1, 3, INF, NAN]))


@SINGLE
@pytest.mark.parametrize("upper", [False, True])
def test_incomplete_gamma(upper, dtype):
    def exact(a, x):
        return mpmath.gammainc(a, *((x, mpmath.inf) if upper else (0, x)), regularized=True)

    op = torch.igammac if upper else torch.igamma
    small = grid(dtype, [1e-6, 0.03, 0.5, 0.9, 1, 2.3, 7.7, 11.9], [1e-9, 0.2, 1, 1.01, 2.2, 7, 12, 25, 70])
    large = grid(dtype, [12, 31.5, 200.25], [0.1, 0.3, 0.31, 0.7, 1, 1.2, 2.3, 2.4, 4])
    huge = grid(dtype, [1e4], [0.95, 0.999, 1, 1.02])
    a, x = torch.cat([small, *(torch.stack([a, a * ratio]) for a, ratio in (large, huge))], 1)
    # A large shape's result is the exponential of a rounded number.
    depth = -op(a.double(), x.double()).clamp_min(torch.finfo(dtype).tiny).log()
    assert (errors(op, exact, a, x) / (8 + 3 * depth * (a >= 12))).max() < 1
    assert_matches_cpu(op, *grid(dtype, *[[-1, 0, 1, 1e30, INF, NAN]] * 2))


def third_kind(n, x):
    return mpmath.chebyu(n, x) - (mpmath.chebyu(n - 1, x) if n else 0)


CHEBYSHEV = {"t": mpmath.chebyt, "u": mpmath.chebyu, "v": third_kind, "w": lambda n, x: (-1) ** n * third_kind(n, -x)}


@SINGLE
@pytest.mark.parametrize("kind", ["u", "v", *(pytest.param(kind, marks=THOROUGH) for kind in "tw")])
def test_chebyshev(kind, dtype):
    op = getattr(special, f"chebyshev_polynomial_{kind}")
    x, n = grid(dtype, [-1.01, -1, -0.99, -0.3, 0.01, 0.7, 1, 1.1], [0, 1, 8, 9, 50, 129, 130])
    size = (1 - x.abs()).abs().clamp_min(0.01).rsqrt()
    assert (errors(op, lambda x, n: CHEBYSHEV[kind](int(n), x), x, n, floor=size) / (n + 1)).max() < 2
    assert_matches_cpu(op, *grid(dtype, [-1, 1, 3, INF, NAN], [-1, -0.5, 1.5, 2, 5000, NAN]))


@SINGLE
@pytest.mark.parametrize(
    "name", ["hermite_polynomial_h", "hermite_polynomial_he", "laguerre_polynomial_l", "legendre_polynomial_p"]
)
def test_recurrences(name, dtype):
    assert_matches_cpu(
        getattr(special, name),
        *grid(dtype, [-1, -0.25, 0, 0.5, 1, NAN], [-1, 0, 1, 2.9, 6, 13, 600]),
        tolerance=20 * torch.finfo(dtype).eps,
    )


def test_the_highest_degree():
    x = torch.full((4,), 0.3)
    assert_matches_cpu(special.legendre_polynomial_p, x, torch.full((4,), 3e4))
    with pytest.raises(RuntimeError, match="legendre_polynomial_p: the value 1000000 is not between 0 and 30000"):
        special.legendre_polynomial_p(x.to(DEVICE), 10**6).cpu()


@pytest.mark.parametrize("dtype", FLOATS, ids=name_of)
def test_nextafter(dtype):
    info = torch.finfo(dtype)
    values = [*EDGES, info.max, info.tiny, -info.tiny * info.eps]
    x, y = grid(dtype, values, values)
    got, want = x.to(DEVICE).nextafter(y.to(DEVICE)).cpu(), x.nextafter(y)
    assert torch.equal(got.isnan(), want.isnan())
    assert torch.equal(got[~got.isnan()].view(torch.uint8), want[~want.isnan()].view(torch.uint8))


def test_nextafter_promotes():
    assert_matches_cpu(torch.nextafter, sample(9).half(), sample(9, seed=1), tolerance=0)
