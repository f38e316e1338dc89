"""Each functor against the CPU, on ordinary and special values."""

import operator
from functools import partial

import pytest
import torch
import torch.nn.functional as F

from oracle import ALL_DTYPES, DEVICE, FLOATS, INF, NAN, assert_matches_cpu, name_of, sample

SPECIAL = torch.tensor([0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 1.5, 3.0, -3.0, 30.0, -30.0, 1e-6, INF, -INF, NAN, 7.0])
VALUES = torch.cat([SPECIAL, sample(47) * 2])


def named(*names):
    return [getattr(torch, name) for group in names for name in group.split()]


def pairs(values):
    return values.repeat_interleave(len(values)), values.repeat(len(values))


def extremes(dtype):
    info = torch.iinfo(dtype)
    values = [0, 1, 2, 3, 7, 8, 31, 64, 100, -1, -2, -7, info.min + 1, info.max - 1, info.max]
    return torch.tensor(values).to(dtype)


ANALYTIC = named(
    "acos acosh asin asinh atan atanh cos cosh exp exp2 expm1 log log10 log1p log2 reciprocal rsqrt sigmoid sin sinc",
    "sinh sqrt tan tanh abs angle neg sgn square",
)
REAL_ONLY = named("ceil floor frac round trunc erf erfc logit signbit isnan isinf isposinf isneginf nan_to_num frexp")


@pytest.mark.parametrize("op", ANALYTIC + REAL_ONLY, ids=name_of)
def test_unary(op):
    assert_matches_cpu(op, VALUES)


@pytest.mark.parametrize("op", [*ANALYTIC, torch.conj_physical], ids=name_of)
def test_unary_complex(op):
    on_cuts = torch.complex(torch.tensor([-3.0, -3.0, 3.0, 3.0, 1e-4]), torch.tensor([0.0, -0.0, 0.0, -0.0, 1e-4]))
    assert_matches_cpu(op, torch.cat([sample(40, dtype=torch.complex64) * 2, on_cuts]), wide=True, tolerance=2e-6)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.int32, torch.bool], ids=name_of)
@pytest.mark.parametrize("op", named("exp sign"), ids=name_of)
def test_unary_on_other_dtypes(op, dtype):
    assert_matches_cpu(op, (sample(33) * 3).to(dtype))


@pytest.mark.parametrize("op", [torch.exp, torch.log, torch.sinc, F.gelu, partial(F.gelu, approximate="tanh")])
def test_double_keeps_its_precision(op):
    assert_matches_cpu(op, sample(33, dtype=torch.float64), tolerance=1e-14)


@pytest.mark.parametrize(
    "op",
    [
        partial(torch.round, decimals=1),
        partial(torch.round, decimals=-1),
        partial(torch.logit, eps=0.1),
        partial(torch.nan_to_num, nan=2, posinf=3, neginf=4),
        partial(torch.clamp, min=-1, max=2),
        partial(torch.clamp, min=-1),
        partial(torch.clamp, min=2, max=1),
        *(partial(torch.pow, exponent=e) for e in (0, 1, 2, 3, 0.5, -0.5, -1, -2, 4, 1.7)),
        partial(torch.pow, 2),
        partial(operator.sub, 3),
    ],
)
def test_unary_with_numbers(op):
    assert_matches_cpu(op, VALUES)


def test_clamping_to_nan_gives_nan():
    # Not a comparison with the CPU, whose kernel ignores this bound in PyTorch 2.11.
    assert VALUES.to("ingot").clamp(max=NAN).isnan().all()


ARITHMETIC = named("add sub mul div pow atan2 hypot copysign heaviside logaddexp logaddexp2 xlogy complex")
RELATIONS = named("eq ne lt le gt ge logical_and logical_or logical_xor maximum minimum fmax fmin")
DIVISIONS = [*named("floor_divide fmod remainder"), lambda a, b: torch.div(a, b, rounding_mode="trunc")]
BITWISE = named("bitwise_and bitwise_or bitwise_xor")
SHIFTS = [operator.lshift, operator.rshift]


@pytest.mark.parametrize("op", [*ARITHMETIC, torch.special.xlog1py, *RELATIONS, *DIVISIONS], ids=name_of)
def test_binary(op):
    assert_matches_cpu(op, *pairs(SPECIAL[SPECIAL != 1e-6]))


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int8, torch.int64], ids=name_of)
@pytest.mark.parametrize("op", named("sub mul pow gcd lt") + DIVISIONS + SHIFTS, ids=name_of)
def test_integers_are_exact(op, dtype):
    a, b = pairs(extremes(dtype))
    assert_matches_cpu(op, a, b.masked_fill(b == 0, 5) if op in DIVISIONS else b, tolerance=0)


def test_more_integer_ops():
    a, b = pairs(torch.arange(-6, 7, dtype=torch.int32))
    assert_matches_cpu(lambda x, y: [op(x, y) for op in [torch.lcm, torch.div, *BITWISE]] + [~x, abs(x), -x], a, b)


def test_least_integer_over_minus_one_wraps():
    least = torch.tensor([-(2**63)], device=DEVICE)
    assert (least // -1).item() == -(2**63)
    assert (least % -1).item() == 0


@pytest.mark.parametrize("op", DIVISIONS, ids=name_of)
def test_integer_division_by_zero_raises(op):
    x = torch.arange(15, device=DEVICE)
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        op(x, x).cpu()
    assert x[3].item() == 3


def test_bool():
    ops = [torch.add, torch.mul, torch.maximum, torch.lt, *BITWISE]
    assert_matches_cpu(lambda a, b: [op(a, b) for op in ops] + [~a, a.logical_not()], *pairs(torch.tensor([0, 1]) > 0))


def test_wide_unsigned_integers():
    x = torch.tensor([2**64 - 1, 2**63, 5], dtype=torch.uint64).to(DEVICE)
    assert (x + 1).tolist() == [0, 2**63 + 1, 6]
    assert (x > 5).tolist() == [True, True, False]


@pytest.mark.parametrize("op", [*named("mul div pow eq logaddexp"), partial(torch.add, alpha=2j)], ids=name_of)
def test_binary_complex(op):
    a, b = (sample(30, dtype=torch.complex64, seed=i) for i in range(2))
    assert_matches_cpu(op, a, b, wide=True, tolerance=2e-6)


def test_complex_division_does_not_overflow():
    z = torch.tensor([3e30 + 4e30j], device=DEVICE)
    assert (z / z).item() == pytest.approx(1)


@pytest.mark.filterwarnings("ignore:ComplexHalf support is experimental")  # PyTorch says it once in a process
def test_complex_half():
    z = sample(9, dtype=torch.complex64)
    narrow = z.to(DEVICE).to(torch.complex32)
    torch.testing.assert_close((narrow * narrow).to(torch.complex64).cpu(), z * z, rtol=4e-3, atol=4e-3)


def test_polar():
    assert_matches_cpu(torch.polar, sample(7, 1).abs().requires_grad_(), (sample(9) * 100).requires_grad_())
    assert_matches_cpu(torch.polar, *pairs(SPECIAL * 1e4))
    assert_matches_cpu(torch.polar, *sample(2, 9, dtype=torch.float64), tolerance=1e-14)


def test_gradient_through_complex_views():
    def op(x):
        z = torch.view_as_complex(x)
        return torch.view_as_real((z.sgn() * 2j + z.conj()) / (z - 3))

    assert_matches_cpu(op, sample(6, 2).requires_grad_())


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=name_of)
@pytest.mark.parametrize(
    "op",
    [
        partial(torch.addcmul, value=0.3),
        partial(torch.addcdiv, value=-2),
        torch.lerp,
        torch.clamp,
        lambda a, b, _: torch.lerp(a, b, 0.9),
    ],
)
def test_ternary(op, dtype):
    assert_matches_cpu(op, *(sample(35, dtype=dtype, seed=i) for i in range(3)), wide=True)


@pytest.mark.parametrize("dtype", ALL_DTYPES[::3], ids=name_of)
def test_where_and_masked_fill(dtype):
    def select(mask, a, b):
        return torch.where(mask, a, b), torch.where(mask, a, 1), a.masked_fill(mask, 1), a.masked_fill(mask, b[0])

    assert_matches_cpu(
        select, sample(5, 1, dtype=torch.bool), sample(5, 8, dtype=dtype), sample(8, dtype=dtype, seed=1)
    )


def test_masked_fill_mistakes():
    x = torch.zeros(3, dtype=torch.int8, device=DEVICE)
    with pytest.raises(RuntimeError, match="boolean masks"):
        x.masked_fill(x, 1)
    with pytest.raises(RuntimeError, match="overflow"):
        x.masked_fill(x == 0, 1000)


ACTIVATIONS = [
    *(F.relu, F.relu6, F.gelu, F.silu, F.mish, F.elu, F.selu, F.celu, F.leaky_relu, F.softplus, F.logsigmoid, F.glu),
    *(F.hardtanh, F.hardsigmoid, F.hardswish, F.hardshrink, F.softshrink, torch.sigmoid, torch.tanh, torch.logit),
    partial(F.gelu, approximate="tanh"),
    partial(F.threshold, threshold=0.5, value=-7),
    partial(F.softplus, beta=3, threshold=2),
    partial(torch.logit, eps=0.2),
    lambda x: F.elu(x.clone(), alpha=0.7, inplace=True),
]


@pytest.mark.parametrize("op", ACTIVATIONS, ids=name_of)
def test_activation_and_gradient(op):
    assert_matches_cpu(op, VALUES[VALUES.isfinite()].requires_grad_(), wide=True)


@pytest.mark.parametrize("op", ACTIVATIONS[:17], ids=name_of)
def test_activation_keeps_nan(op):
    assert op(torch.full((60,), NAN, device=DEVICE)).cpu().isnan().all()


def test_prelu():
    assert_matches_cpu(F.prelu, sample(2, 3, 4).requires_grad_(), sample(3).requires_grad_())


@pytest.mark.parametrize("reduction", ["none", "mean"])
@pytest.mark.parametrize("loss", [F.mse_loss, partial(F.smooth_l1_loss, beta=0.7), partial(F.huber_loss, delta=0.7)])
def test_loss_and_gradient(loss, reduction):
    assert_matches_cpu(partial(loss, reduction=reduction), sample(40).requires_grad_(), sample(40, seed=1))


@pytest.mark.parametrize("dtype", FLOATS[:2], ids=name_of)
def test_short_floats_compute_in_float(dtype):
    assert_matches_cpu(F.gelu, sample(64, dtype=dtype).requires_grad_(), wide=True)


@pytest.mark.parametrize("foreach", [False, True])
@pytest.mark.parametrize("optimizer", [torch.optim.AdamW, partial(torch.optim.SGD, momentum=0.9, weight_decay=0.1)])
def test_optimizer_steps(optimizer, foreach):
    def train(*weights):
        stepper = optimizer(weights, lr=0.1, foreach=foreach)
        for _ in range(3):
            for weight in weights:
                weight.grad = weight.sin()
            torch.nn.utils.clip_grad_norm_(weights, 1.0, foreach=foreach)
            stepper.step()
        return weights

    assert_matches_cpu(train, sample(9, 5).t(), sample(7))
