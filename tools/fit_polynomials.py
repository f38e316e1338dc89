"""Writes compiler/stdlib/ingot/math/coefficients.h, the polynomials and long constants of the precise library.

Each polynomial is the shortest minimax fit whose error, as a share of the function's result, is a fraction of an ULP.
Run `./dev run python tools/fit_polynomials.py`, then `./dev lint --fix --only clang-format`.
"""

import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mpmath import mp

Real = Any  # mpmath has no annotations
Function = Callable[[Real], Real]

OUTPUT = Path(__file__).resolve().parents[1] / "compiler/stdlib/ingot/math/coefficients.h"
GRID_POINTS = 600
mp.dps = 60


@dataclass(frozen=True)
class Format:
    name: str
    digits: int
    max_exponent: int
    suffix: str
    erf_limit: int  # from here on erf rounds to 1
    erfc_limit: int  # and erfc to 0

    def round(self, value: Real) -> Real:
        with mp.workprec(self.digits):
            return +value

    def literal(self, value: Real) -> str:
        return re.sub(r"\.?0*p", "p", float(self.round(value)).hex()) + self.suffix


FORMATS = [Format("float", 24, 128, "f", 4, 11), Format("double", 53, 1024, "L", 6, 28)]


@dataclass(frozen=True)
class Fit:
    name: str
    meaning: str
    interval: tuple[Real, Real]
    target: Function
    # The relative change of the function's result for a unit change of the polynomial's value.
    weight: Function
    ulps: float = 0.3


def odd_fit(name: str, function: Function, limit: Real) -> Fit:
    """The fit of P in f(x) = x + x z P(z), where z is the square of x."""
    return Fit(
        name,
        f"{name}(x) = x + x z P(z), z = x^2",
        (0, mp.mpf(limit) ** 2),
        lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z * mp.sqrt(z) / function(mp.sqrt(z)),
    )


def fits(fmt: Format) -> list[Fit]:
    # Rounding in the argument reductions can leave a little more than the exact half period.
    angle, exponent = mp.pi / 4 * 1.001, mp.ln2 / 2 * 1.001

    def log_of_scaled_erfc(v: Real) -> Real:
        x = 2 * (v + 0.5) / (0.5 - v)
        return mp.log((1 + 2 * x) * mp.erfc(x)) + x * x

    return [
        odd_fit("sin", mp.sin, angle),
        Fit(
            "cos",
            "cos(x) = 1 - z/2 + z^2 P(z), z = x^2",
            (0, angle**2),
            lambda z: (mp.cos(mp.sqrt(z)) - 1 + z / 2) / z**2,
            lambda z: z**2 / mp.cos(mp.sqrt(z)),
        ),
        odd_fit("asin", mp.asin, 0.5),
        odd_fit("atan", mp.atan, 1),
        odd_fit("sinh", mp.sinh, 1),
        odd_fit("tanh", mp.tanh, 0.625),
        Fit(
            "exp",
            "exp(x) = 1 + x + x^2 P(x)",
            (-exponent, exponent),
            lambda x: (mp.expm1(x) - x) / x**2,
            lambda x: x**2 / abs(mp.expm1(x)),
        ),
        Fit(
            "log",
            "log(1 + x) = x - x^2/2 + x^3 P(x)",
            (mp.sqrt(0.5) - 1, mp.sqrt(2) - 1),
            lambda x: (mp.log1p(x) - x + x**2 / 2) / x**3,
            lambda x: abs(x**3 / mp.log1p(x)),
        ),
        Fit(
            "atanh",
            "2 atanh(x) = x (2 + z (2/3 + z P(z))), z = x^2; precise enough for pow",
            (0, (3 - mp.sqrt(8)) ** 2),
            lambda z: (2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 2 - 2 * z / 3) / z**2,
            lambda z: z**2 / 2 * fmt.max_exponent * mp.ln2,
        ),
        Fit(
            "erf",
            "erf(x) = x + x P(z), z = x^2",
            (0, 1),
            lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1,
            lambda z: mp.sqrt(z) / mp.erf(mp.sqrt(z)),
            ulps=0.6,
        ),
        Fit(
            "erf_tail",
            "erf(1 + x) = 1 - 2^P(x)",
            (0, fmt.erf_limit - 1),
            lambda x: mp.log(mp.erfc(1 + x), 2),
            lambda x: mp.erfc(1 + x) * mp.ln2 + 2.0 ** -(fmt.digits - 2),
        ),
        Fit(
            "erfc",
            "erfc(x) = exp(P(v) - x^2) / (1 + 2x), v = x / (x + 2) - 1/2",
            (-0.5, mp.mpf(fmt.erfc_limit) / (fmt.erfc_limit + 2) - 0.5),
            log_of_scaled_erfc,
            lambda _: 1,
        ),
    ]


def remez(samples: list[tuple[Real, Real, Real]], terms: int) -> tuple[list[Real], Real]:
    """The coefficients, highest power first, and the largest weighted error over the (x, target, weight) samples."""
    reference = [int((i + 0.4) * len(samples) / (terms + 1)) for i in range(terms + 1)]
    while True:
        points = [samples[i] for i in reference]
        rows = [[x**k for k in reversed(range(terms))] + [(-1) ** i / w] for i, (x, _, w) in enumerate(points)]
        *coefficients, level = mp.lu_solve(rows, [y for _, y, _ in points])
        errors = [(mp.polyval(coefficients, x) - y) * w for x, y, w in samples]
        sizes = [abs(error) for error in errors]
        if max(sizes) < abs(level) * 1.01:
            return coefficients, max(sizes)
        runs = itertools.groupby(range(len(errors)), [error > 0 for error in errors].__getitem__)
        reference = [max(run, key=sizes.__getitem__) for _, run in runs]
        while len(reference) > terms + 1:
            reference.pop(0 if sizes[reference[0]] < sizes[reference[-1]] else -1)


def horner_function(name: str, fmt: Format, coefficients: list[Real]) -> str:
    literals = ", ".join(map(fmt.literal, coefficients))
    return f"inline {fmt.name} {name}_polynomial({fmt.name} x) {{ return horner(x, {literals}); }}\n"


def polynomial(fit: Fit, fmt: Format) -> str:
    low, high = fit.interval
    grid = [low + (high - low) * (1 - mp.cospi((i + 0.5) / GRID_POINTS)) / 2 for i in range(GRID_POINTS)]
    samples = [(x, fit.target(x), mp.mpf(fit.weight(x))) for x in grid]
    for terms in itertools.count(2):
        coefficients, error = remez(samples, terms)
        if error * 2**fmt.digits < fit.ulps:
            break
    print(f"{fit.name:9}{fmt.name:7}{terms:3} terms, {float(error * 2**fmt.digits):.3f} ULP")
    return horner_function(fit.name, fmt, coefficients)


def minimax(fits: Callable[[Format], list[Fit]]) -> Iterator[str]:
    for variants in zip(*map(fits, FORMATS), strict=True):
        yield f"// {variants[0].meaning}\n" + "".join(map(polynomial, variants, FORMATS))


def constants(fmt: Format) -> str:
    def pieces(name: str, value: Real, *fraction_bits: int) -> str:
        """Parts that end at the given binary places, so that their small multiples are exact, and then the rest."""
        parts = []
        for bits in fraction_bits:
            parts.append(mp.ldexp(mp.nint(mp.ldexp(value, bits)), -bits))
            value -= parts[-1]
        return ", ".join(f"{name}_{i} = {fmt.literal(part)}" for i, part in enumerate([*parts, value]))

    def pair(name: str, value: Real) -> str:
        return f"{name} = {fmt.literal(value)}, {name}_rest = {fmt.literal(value - fmt.round(value))}"

    half = fmt.digits // 2
    lines = [
        pair("half_pi", mp.pi / 2),
        pair("ln10", mp.ln10),
        pair("two_thirds", mp.mpf(2) / 3),
        pieces("half_pi", mp.pi / 2, half - 1, fmt.digits, fmt.digits + half),
        pieces("ln2", mp.ln2, fmt.digits - fmt.max_exponent.bit_length()),
        pieces("log10_2", mp.log10(2), fmt.digits - fmt.max_exponent.bit_length()),
        f"erf_limit = {fmt.erf_limit}, erfc_limit = {fmt.erfc_limit}",
    ]
    members = "".join(f"  static constexpr {fmt.name} {line};\n" for line in lines)
    return f"template <>\nstruct constants<{fmt.name}> {{\n{members}}};\n"


def two_over_pi(fmt: Format) -> str:
    count = fmt.max_exponent // 64 + (2 if fmt.name == "float" else 3)
    with mp.workprec(64 * count + 64):
        bits = int(mp.ldexp(2 / mp.pi, 64 * count))
    words = ", ".join(f"0x{bits >> 64 * i & (2**64 - 1):016x}" for i in reversed(range(count)))
    return f"template <>\ninline ulong two_over_pi_word<{fmt.name}>(int i) {{ return pick<0, {words}>(i); }}\n"


def main() -> None:
    sections = [
        "// Written by tools/fit_polynomials.py. Do not edit.\n"
        "#ifndef __INGOT_MATH_COEFFICIENTS_H\n#define __INGOT_MATH_COEFFICIENTS_H\n\n"
        "#include <ingot/math/arithmetic.h>\n\nnamespace metal::__math {\n",
        "// `name + name_rest` has twice the precision. `name_0 + name_1 ...` has more, and the product of any part\n"
        "// but the last with a small integer is exact.\ntemplate <class T>\nstruct constants;\n",
        *map(constants, FORMATS),
        "// The digits of 2/pi in base 2^64, starting with the integer part.\n"
        "template <class T>\nulong two_over_pi_word(int i);\n" + "".join(map(two_over_pi, FORMATS)),
        *minimax(fits),
    ]
    OUTPUT.write_text("\n".join([*sections, "}  // namespace metal::__math\n\n#endif\n"]))


if __name__ == "__main__":
    main()
