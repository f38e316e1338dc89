"""Arithmetic and conversions on the device give the CPU's bits."""

import itertools
import math

import pytest
import torch

import shader

FLOATS = {"half": torch.float16, "bfloat": torch.bfloat16, "float": torch.float32, "double": torch.float64}
INTEGERS = {"char": torch.int8, "uchar": torch.uint8, "short": torch.int16, "int": torch.int32, "long": torch.int64}
SPECIALS = [0.0, -0.0, 1.0, -1.0, math.inf, -math.inf, math.nan]


def assert_same_values(got, want):
    torch.testing.assert_close(got, want, rtol=0, atol=0, equal_nan=True)
    assert torch.equal(got.signbit() | got.isnan(), want.signbit() | want.isnan())


def reals(dtype, seed, exponents=5, count=20_000):
    generator = torch.Generator().manual_seed(seed)
    magnitudes = 1 + torch.rand(count, dtype=torch.float64, generator=generator)
    signs = torch.randint(2, (count,), generator=generator) * 2 - 1
    return (signs * magnitudes * 2.0 ** torch.randint(-exponents, exponents, (count,), generator=generator)).to(dtype)


def integers(dtype, seed):
    info = torch.iinfo(dtype)
    generator = torch.Generator().manual_seed(seed)
    values = torch.randint(info.min, info.max, (300,), dtype=dtype, generator=generator)
    values >>= torch.randint(info.bits, (300,), generator=generator).to(dtype)
    return torch.cat([values, torch.tensor([info.min, info.max, 0, 1], dtype=dtype).roll(seed)])


@pytest.mark.parametrize("name", FLOATS)
@pytest.mark.parametrize(("operator", "reference"), [("+", torch.add), ("*", torch.mul), ("/", torch.div)])
def test_arithmetic_is_correctly_rounded(name, operator, reference):
    dtype = FLOATS[name]
    pairs = torch.tensor(list(itertools.product(SPECIALS, repeat=2)), dtype=dtype)
    a, b = (torch.cat([reals(dtype, seed), pairs[:, seed]]) for seed in (0, 1))
    assert_same_values(shader.apply(f"a {operator} b", name, dtype, a=(name, a), b=(name, b)), reference(a, b))


@pytest.mark.parametrize("name", FLOATS)
@pytest.mark.parametrize("zero", [0.0, -0.0])
def test_division_with_a_constant_zero(name, zero):
    a = torch.tensor(SPECIALS, dtype=FLOATS[name])
    zeros = torch.full_like(a, zero)
    assert_same_values(shader.apply(f"a / {name}({zero}f)", name, a.dtype, a=(name, a)), a / zeros)
    assert_same_values(shader.apply(f"{name}({zero}f) / a", name, a.dtype, a=(name, a)), zeros / a)


def test_division_is_correctly_rounded_at_both_ends_of_the_range():
    a, b = reals(torch.float32, 0, 126, 400_000), reals(torch.float32, 1, 126, 400_000) * 4
    normal = (a / b).abs() > 2.0**-125
    a, b = a[normal], b[normal]
    assert_same_values(shader.apply("a / b", "float", torch.float32, a=("float", a), b=("float", b)), a / b)


@pytest.mark.parametrize(("source", "target"), list(itertools.permutations(FLOATS, 2)))
def test_conversions_between_floats(source, target):
    # Values that are floats, so that rounding by way of float is no different, with many ties among them.
    ties = (torch.arange(4096) * 2.0**-12 + 1).double()
    a = torch.cat([reals(torch.float32, 2, 12).double(), ties, torch.tensor([*SPECIALS, 1e30])]).to(FLOATS[source])
    got = shader.apply(f"static_cast<{target}>(a)", target, FLOATS[target], a=(source, a))
    assert_same_values(got, a.to(FLOATS[target]))


@pytest.mark.parametrize(("narrow", "wide"), [("half", "float"), ("bfloat", "float"), ("float", "double")])
def test_rounding_is_not_optimised_away(narrow, wide):
    a = reals(FLOATS[wide], 3)
    got = shader.apply(f"{narrow}(a)", wide, a.dtype, a=(wide, a))
    assert_same_values(got, a.to(FLOATS[narrow]).to(a.dtype))


def test_the_upper_half_of_a_word():
    a = torch.tensor([0x12345678, 0x7FFF0000, 0xFFFF, -1, -0x10000, -(2**31)], dtype=torch.int32)
    got = shader.apply("short(uint(a) >> 16)", "short", torch.int16, a=("int", a))
    assert got.tolist() == [0x1234, 0x7FFF, 0, -1, -1, -0x8000]


@pytest.mark.parametrize(
    ("name", "low", "high"), [("int", -(2**31), 2**31 - 1), ("uint", 0, 2**32 - 1), ("long", -(2**63), 2**63 - 1)]
)
def test_float_to_integer_saturates(name, low, high):
    values = [2.75, -2.75, 2.0**31, -(2.0**31), 2.0**32, 2.0**63, 1e30, -1e30, math.inf, -math.inf, math.nan]
    want = [0 if math.isnan(v) else int(max(low, min(high, v))) for v in values]
    assert shader.apply(f"{name}(a)", "long", torch.int64, a=("float", torch.tensor(values))).tolist() == want


def test_literals_have_metals_types():
    checks = """
        static_assert(is_same_v<decltype(1.5), float> && is_same_v<decltype(1e3), float>, "plain");
        static_assert(is_same_v<decltype(1.5h), half> && is_same_v<decltype(2h), half>);
        static_assert(is_same_v<decltype(1.5bf), bfloat> && is_same_v<decltype(0x1p-2), float>);
        static_assert(is_same_v<decltype(1.5L), double> && is_same_v<decltype(15L), long> && 0xbf == 191);
        static_assert(__METAL_VERSION__ >= 310 && sizeof("abc") == 4);
    """
    a = torch.ones(1, dtype=torch.float64)
    assert shader.apply("a * 0.1L", "double", torch.float64, checks, a=("double", a)).item() == 0.1


def truncated_quotient(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


# Each reference takes two Python integers, the width, and the type's range.
INTEGER_FUNCTIONS = {
    "b == 0 || b == T(-1) ? 0 : a % b": lambda a, b, n, r: (
        0 if (b + 1) % 2**n < 2 else a - truncated_quotient(a, b) * b
    ),
    "a >> b": lambda a, b, n, r: a >> (b % max(n, 32)),
    "clz(a)": lambda a, b, n, r: n - (a % 2**n).bit_length(),
    "ctz(a)": lambda a, b, n, r: (a & -a).bit_length() - 1 if a else n,
    "popcount(a)": lambda a, b, n, r: (a % 2**n).bit_count(),
    "reverse_bits(a)": lambda a, b, n, r: int(format(a % 2**n, f"0{n}b")[::-1], 2),
    "rotate(a, b)": lambda a, b, n, r: (a % 2**n * (2**n + 1)) >> (n - b % n),
    "mulhi(a, b)": lambda a, b, n, r: a * b >> n,
    "addsat(a, b)": lambda a, b, n, r: max(r.min, min(r.max, a + b)),
    "subsat(a, b)": lambda a, b, n, r: max(r.min, min(r.max, a - b)),
    "hadd(a, b)": lambda a, b, n, r: (a + b) >> 1,
    "rhadd(a, b)": lambda a, b, n, r: (a + b + 1) >> 1,
    "absdiff(a, b)": lambda a, b, n, r: abs(a - b),
    "abs(a)": lambda a, b, n, r: abs(a),
    "clamp(a, T(3), max(b, T(3)))": lambda a, b, n, r: min(max(a, 3), max(b, 3)),
    "extract_bits(a, 2, 5)": lambda a, b, n, r: (a >> 2 & 31) - (32 if r.min < 0 and a >> 6 & 1 else 0),
    "insert_bits(a, b, 2, 5)": lambda a, b, n, r: a & ~124 | b << 2 & 124,
    "[&] { T product; return __builtin_mul_overflow(a, b, &product); }()": lambda a, b, n, r: (
        not r.min <= a * b <= r.max
    ),
}


@pytest.mark.parametrize("name", INTEGERS)
def test_integer_functions(name):
    dtype = INTEGERS[name]
    info = torch.iinfo(dtype)
    a, b = integers(dtype, 0), integers(dtype, 1)
    out = torch.empty(len(a), len(INTEGER_FUNCTIONS), dtype=dtype)
    shader.build(
        f"using T = {name}; kernel void f(device T* out, device T* as, device T* bs,"
        " uint i [[thread_position_in_grid]]) {"
        f"const T a = as[i], b = bs[i]; out += i * {len(INTEGER_FUNCTIONS)};"
        + "".join(f"*out++ = {expression};" for expression in INTEGER_FUNCTIONS)
        + "}"
    )(out, a, b, threads=len(a))
    for got, (expression, reference) in zip(out.T.tolist(), INTEGER_FUNCTIONS.items(), strict=True):
        want = [reference(x, y, info.bits, info) for x, y in zip(a.tolist(), b.tolist(), strict=True)]
        assert [v % 2**info.bits for v in got] == [v % 2**info.bits for v in want], expression


@pytest.mark.parametrize("name", FLOATS)
def test_classes_of_floats(name):
    a = torch.tensor([*SPECIALS, torch.finfo(FLOATS[name]).max], dtype=FLOATS[name])
    expression = "isnan(a) + 2 * isinf(a) + 4 * isfinite(a) + 8 * isnormal(a) + 16 * (signbit(a) && !isnan(a))"
    assert shader.apply(expression, "int", torch.int32, a=(name, a)).tolist() == [4, 20, 12, 28, 2, 18, 1, 12]


@pytest.mark.parametrize(("kind", "bits"), [("half", "short"), ("bfloat", "short"), ("float", "int")])
@pytest.mark.parametrize("operator", ["& ~", "^", "|"])
def test_a_mask_on_the_sign_leaves_the_other_bits_of_nans_and_denormals(kind, bits, operator):
    limits = torch.iinfo(INTEGERS[bits])
    x = torch.tensor([1, limits.min + 1, limits.max - 5, -6], dtype=INTEGERS[bits])
    out = torch.empty_like(x)
    shader.build(f"""
        kernel void f(device {bits}* out, device const {kind}* x, uint i [[thread_position_in_grid]]) {{
          const {kind} real = x[i];
          if (real != 1) out[i] = as_type<{bits}>(real) {operator} numeric_limits<{bits}>::min();
        }}""")(out, x.view(FLOATS[kind]))
    assert torch.equal(out, {"& ~": x & limits.max, "^": x ^ limits.min, "|": x | limits.min}[operator])
