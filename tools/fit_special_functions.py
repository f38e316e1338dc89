"""Writes kernels/functors/special/FAMILY_coefficients.h, the polynomials of the special functions.

Run `./dev run python -m tools.fit_special_functions [FAMILY ...]`, then `./dev lint --fix --only clang-format`.
"""

import functools
import sys
from collections.abc import Iterator
from pathlib import Path

from mpmath import mp

from .fit_polynomials import FORMATS, Fit, Format, Function, Real, horner_function, minimax

FOLDER = Path(__file__).resolve().parents[1] / "kernels/functors/special"
NODES = 44
ASYMPTOTIC_START = 8
ERFINV_TAIL_START = 1 - mp.mpf(7) / 2048
NDTRI_FAR_START = 15
DIGAMMA_ROOT = mp.findroot(mp.digamma, 1.5)
BESSEL_FAR_START = 4
BESSEL_I_FAR_START = 8
AIRY_FAR_START = 3


def constant(name: str, value: Real) -> str:
    return f"constant constexpr float {name} = {FORMATS[0].literal(value)};\n"


def chebyshev_terms(target: Function, low: Real, high: Real) -> list[list[Real]]:
    """The terms of the target's Chebyshev series, each as a polynomial with its lowest power first."""
    angles = [(i + mp.mpf(0.5)) / NODES for i in range(NODES)]
    middle, radius = mp.mpf(low + high) / 2, mp.mpf(high - low) / 2
    values = [target(middle + radius * mp.cospi(angle)) for angle in angles]
    basis = [[mp.one], [-middle / radius, 1 / radius]]
    while len(basis) < NODES:
        columns = zip([0, *basis[-1]], [*basis[-1], 0], [*basis[-2], 0, 0], strict=True)
        basis.append([2 * (raised - middle * same) / radius - older for raised, same, older in columns])
    weights = [mp.fdot(values, [mp.cospi(k * a) for a in angles]) * (2 if k else 1) / NODES for k in range(NODES)]
    return [[weight * c for c in term] for weight, term in zip(weights, basis, strict=True)]


def economized(name: str, meaning: str, interval: tuple[Real, Real], target: Function, size: float) -> str:
    """A Chebyshev series, cut where the rest is a fraction of an ULP of `size`. It needs few values of the target."""
    terms = chebyshev_terms(target, *interval)
    heights = [abs(mp.polyval(term[::-1], interval[1])) for term in terms]
    text = f"// {meaning}\n"
    for fmt in FORMATS:
        count = next(n for n in range(2, NODES - 2) if sum(heights[n:]) * 2**fmt.digits < size / 2)
        print(f"{name:20}{fmt.name:7}{count:3} terms")
        text += horner_function(name, fmt, [sum(term[k] for term in terms[k:count]) for k in reversed(range(count))])
    return text


def digamma_slope(x: Real) -> Real:
    return mp.digamma(x) / (x - DIGAMMA_ROOT)


def lgamma_remainder(z: Real) -> Real:
    x = 1 / mp.sqrt(z)
    return (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2) * x


def digamma_remainder(z: Real) -> Real:
    x = 1 / mp.sqrt(z)
    return (mp.log(x) - 1 / (2 * x) - mp.digamma(x)) / z


def gamma_fits(_: Format) -> list[Fit]:
    far = (0, mp.mpf(ASYMPTOTIC_START) ** -2)
    return [
        Fit(
            "lgamma",
            "lgamma(2 + x) = x P(x)",
            (-0.5, 0.5),
            lambda x: mp.loggamma(2 + x) / x,
            lambda x: x / mp.loggamma(2 + x),
        ),
        Fit(
            "lgamma_far",
            "lgamma(x) = (x - 1/2) log(x) - x + log(2 pi) / 2 + P(z) / x, z = 1 / x^2",
            far,
            lgamma_remainder,
            lambda _: 1 / (ASYMPTOTIC_START * mp.loggamma(ASYMPTOTIC_START)),
        ),
        Fit(
            "digamma",
            "digamma(x) = (x - root) P(x - 3/2)",
            (-0.5, 0.5),
            lambda t: digamma_slope(t + 1.5),
            lambda t: 1 / digamma_slope(t + 1.5),
        ),
        Fit(
            "digamma_far",
            "digamma(x) = log(x) - 1 / (2x) - z P(z), z = 1 / x^2",
            far,
            digamma_remainder,
            lambda _: far[1] / mp.digamma(ASYMPTOTIC_START),
        ),
    ]


def root_distance(fmt: Format) -> str:
    head, rest = fmt.literal(DIGAMMA_ROOT), fmt.literal(DIGAMMA_ROOT - fmt.round(DIGAMMA_ROOT))
    return f"inline {fmt.name} minus_digamma_root({fmt.name} x) {{ return x - {head} - {rest}; }}\n"


def gamma() -> Iterator[str]:
    yield constant("kAsymptoticStart", ASYMPTOTIC_START)
    yield "".join(map(root_distance, FORMATS))
    yield from minimax(gamma_fits)


def uniform_expansion(count: int) -> list[Real]:
    """The Taylor coefficients of eta / m in eta, where m - log(1 + m) = eta^2 / 2, and so m m' = eta (1 + m)."""
    m = [mp.zero, mp.one]
    for n in range(2, count + 1):
        m.append(m[n - 1] / (n + 1) - sum(m[k] * m[n + 1 - k] for k in range(2, n)) / 2)
    inverse = [mp.one]
    for n in range(1, count):
        inverse.append(-sum(m[k + 1] * inverse[n - k] for k in range(1, n + 1)))
    return inverse


def incomplete_gamma() -> Iterator[str]:
    literals = ", ".join(map(FORMATS[1].literal, uniform_expansion(31)[1:]))
    yield (
        "// eta / m = 1 + eta (c[0] + eta (c[1] + ...)), where m - log(1 + m) = eta^2 / 2\n"
        f"template <typename T>\nconstexpr T kUniformExpansion[] = {{{literals}}};\n"
    )
    yield economized(
        "atanh_rest",
        "2 atanh(x) = 2x + x z P(z), z = x^2",
        (0, mp.mpf(1) / 9),
        lambda z: 2 * (mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        size=4,
    )


def erfinv_ratio(w: Real) -> Real:
    x = mp.sqrt(-mp.expm1(-w))
    return mp.erfinv(x) / x


def erfinv_fits(fmt: Format) -> list[Fit]:
    tail_start, tail_end = (-mp.log(1 - x * x) for x in (ERFINV_TAIL_START, 1 - mp.ldexp(1, -fmt.digits)))
    return [
        Fit(
            "erfinv",
            "erfinv(x) = x P(w - 5/2), w = -log(1 - x^2)",
            (-2.5, tail_start - 2.5),
            lambda t: erfinv_ratio(t + 2.5),
            lambda t: 1 / erfinv_ratio(t + 2.5),
        ),
        Fit(
            "erfinv_tail",
            "erfinv(x) = x P(sqrt(w) - 4)",
            (mp.sqrt(tail_start) - 4, mp.sqrt(tail_end) - 4),
            lambda t: erfinv_ratio((t + 4) ** 2),
            lambda t: 1 / (t + 4),
        ),
    ]


def ndtri_ratio(t: Real) -> Real:
    w = mp.exp(t + 4.5)
    return mp.findroot(lambda x: mp.log(4 * mp.ncdf(x) * mp.ncdf(-x)) + w, mp.sqrt(2 * w)) / mp.sqrt(w)


def erfcx_ratio(t: Real) -> Real:
    x = 4 * (1 + t) / (1 - t)
    return (x + 0.5) * mp.erfc(x) * mp.exp(x * x)


def error_function() -> Iterator[str]:
    yield constant("kErfinvTailStart", ERFINV_TAIL_START)
    yield from minimax(erfinv_fits)
    yield constant("kNdtriFarStart", NDTRI_FAR_START)
    far = (mp.log(NDTRI_FAR_START) - 4.5, mp.log(745) - 4.5)
    yield economized("ndtri_far", "|ndtri(p)| = sqrt(w) P(log(w) - 9/2), w = -log(4p (1 - p))", far, ndtri_ratio, 1)
    yield economized("erfcx", "erfcx(x) = P((x - 4) / (x + 4)) / (x + 1/2)", (-1, 1), erfcx_ratio, 0.5)


def bessel_of_order(n: int) -> Iterator[str]:
    def first_kind(t: Real) -> Real:
        x = mp.sqrt(t + half)
        return (mp.besselj(n, x) / x**n - mp.ldexp(1, -n)) / x**2

    def second_kind(t: Real) -> Real:
        x = mp.sqrt(t + half)
        return (mp.bessely(n, x) - 2 / mp.pi * (mp.log(x) * mp.besselj(n, x) - n / x)) / x**n

    @functools.cache
    def envelope(t: Real) -> Real:
        x = mp.sqrt(half / (t + 0.25))
        return mp.hankel1(n, x) * mp.sqrt(x / 2) * mp.expj((2 * n + 1) * mp.pi / 4 - x)

    half = BESSEL_FAR_START**2 // 2
    near, far = (-half, half), (-0.25, 0.25)
    power, pole = ("x ", " - 1 / x") if n else ("", "")
    size = 0.4 / BESSEL_FAR_START**n
    yield economized(f"j{n}", f"J{n}(x) = {power}({0.5**n:g} + x^2 P(x^2 - {half}))", near, first_kind, size / 16)
    meaning = f"Y{n}(x) = 2 / pi (log(x) J{n}(x){pole}) + {power}P(x^2 - {half})"
    yield economized(f"y{n}", meaning, near, second_kind, size)
    meaning = f"J{n}(x) + i Y{n}(x) = (P(t) + i Q(t) / x) sqrt(2 / x) exp(i (x - {2 * n + 1} pi / 4))"
    yield economized(f"hankel{n}_p", f"{meaning}, t = {half} / x^2 - 1/4", far, lambda t: envelope(t).real, 0.5)
    yield economized(f"hankel{n}_q", "Its Q", far, lambda t: envelope(t).imag * mp.sqrt(half / (t + 0.25)), 2)


def bessel() -> Iterator[str]:
    yield constant("kBesselFarStart", BESSEL_FAR_START)
    for n in (0, 1):
        yield from bessel_of_order(n)


def modified_bessel_of_order(n: int) -> Iterator[str]:
    def i_near(z: Real) -> Real:
        return (mp.besseli(n, mp.sqrt(z)) / mp.sqrt(z) ** n - mp.ldexp(1, -n)) / z

    def i_far(t: Real) -> Real:
        x = BESSEL_I_FAR_START / (t + 0.5)
        return mp.besseli(n, x) * mp.sqrt(x) * mp.exp(-x)

    def k_near(z: Real) -> Real:
        x = mp.sqrt(z)
        return (mp.besselk(n, x) + (-1) ** n * mp.log(x) * mp.besseli(n, x) - n / x) / x**n

    def k_far(t: Real) -> Real:
        x = (t + 0.5) ** -2
        return mp.besselk(n, x) * mp.sqrt(x) * mp.exp(x)

    power, singular = ("x ", "1 / x + log(x) I1(x)") if n else ("", "-log(x) I0(x)")
    meaning = f"I{n}(x) = {power}({0.5**n:g} + z P(z)), z = x^2"
    yield economized(f"i{n}", meaning, (0, BESSEL_I_FAR_START**2), i_near, 0.25 / 4**n)
    meaning = f"I{n}(x) = exp(x) P({BESSEL_I_FAR_START} / x - 1/2) / sqrt(x)"
    yield economized(f"i{n}_far", meaning, (-0.5, 0.5), i_far, 0.4)
    yield economized(f"k{n}", f"K{n}(x) = {singular} + {power}P(x^2)", (0, 1), k_near, 0.4)
    yield economized(f"k{n}_far", f"K{n}(x) = exp(-x) r P(r - 1/2), r = 1 / sqrt(x)", (-0.5, 0.5), k_far, 1)


def modified_bessel() -> Iterator[str]:
    yield constant("kBesselIFarStart", BESSEL_I_FAR_START)
    for n in (0, 1):
        yield from modified_bessel_of_order(n)


def airy() -> Iterator[str]:
    def decay(t: Real) -> Real:
        x = (t + 0.5) ** (mp.mpf(-4) / 3)
        return mp.airyai(x) * x**0.25 * mp.exp(2 * x**1.5 / 3)

    def zeta(t: Real) -> Real:
        return mp.sqrt(6 / (t + 0.25))

    @functools.cache
    def envelope(t: Real) -> Real:
        x = mp.cbrt(1.5 * zeta(t)) ** 2
        return mp.mpc(mp.airyai(-x), -mp.airybi(-x)) * x**0.25 * mp.expj(mp.pi / 4 - zeta(t)) / mp.sqrt(2)

    yield constant("kAiryFarStart", AIRY_FAR_START)
    yield economized("airy", "Ai(x) = P(x + 1)", (1 - AIRY_FAR_START, 2), lambda t: mp.airyai(t - 1), 0.13)
    meaning = "Ai(x) = exp(-zeta) r P(r^3 - 1/2), r = x^(-1/4), zeta = 2/3 x^(3/2)"
    yield economized("airy_decay", meaning, (-0.5, 0.5), decay, 0.25)
    meaning = "Ai(-x) = Re((P(t) + i Q(t) / zeta) sqrt(2) r exp(i (zeta - pi / 4))), t = 6 / zeta^2 - 1/4"
    yield economized("airy_p", meaning, (-0.25, 0.25), lambda t: envelope(t).real, 0.4)
    yield economized("airy_q", "Its Q", (-0.25, 0.25), lambda t: envelope(t).imag * zeta(t), 1)


FAMILIES = {f.__name__: f for f in (gamma, incomplete_gamma, error_function, bessel, modified_bessel, airy)}


def main() -> None:
    banner = "// Written by tools/fit_special_functions.py. Do not edit.\n#pragma once\n"
    include = '#include "kernels/functors/special/common.h"\n'
    for name in sys.argv[1:] or FAMILIES:
        (FOLDER / f"{name}_coefficients.h").write_text("\n".join([banner, include, *FAMILIES[name]()]))


if __name__ == "__main__":
    main()
