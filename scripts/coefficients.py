#!/usr/bin/env python3
"""Derives the constants and polynomials in kernels/coefficients.cl. Needs mpmath.

Each polynomial is the Chebyshev interpolant of lowest degree whose error, weighted by its share of
the function that uses it, is below a fifth of an ulp.
"""

from pathlib import Path

import mpmath as mp

mp.mp.prec = 300
PRECISIONS = {"single": 24, "double": 53}
ERFC_PIVOT = 3
ERFC_END = {"single": 10.1, "double": 27.3}
STIRLING_START = 10
# 53/128 has few bits and lies near tan(pi/8).
TAN_EIGHTH = mp.mpf(53) / 128


def rounded(value, bits):
    with mp.workprec(bits):
        return +value


def literal(value):
    mantissa, exponent = float(value).hex().split("p")
    return f"{mantissa.rstrip('0').rstrip('.')}p{exponent}"


def parts(value, bits, count):
    """Floats that add up to the value, each holding what the earlier ones miss."""
    found = []
    for _ in range(count):
        found.append(rounded(value - sum(found), bits))
    return found


def of_root(function):
    return lambda z: function(mp.sqrt(z))


def odd_tail(u):
    return mp.fsum(u**k / (2 * k + 5) for k in range(30))


def erfc_scaled(t):
    x = ERFC_PIVOT * (1 + t) / (1 - t)
    return (1 + 2 * x) * mp.exp(x * x) * mp.erfc(x)


def stirling(s):
    x = 1 / s
    return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)


def polynomials(precision):
    """Rows of name, meaning, function, interval and weight."""
    eighth_turn = 1.05 * (mp.pi / 4) ** 2
    half_ln2 = 1.01 * mp.log(2) / 2
    end = mp.mpf(ERFC_END[precision])
    return [
        ("sin_tail", "(sin s - s) / s^3, of s^2", of_root(lambda s: (mp.sin(s) - s) / s**3), [0, eighth_turn], 0.7),
        ("cos_tail", "(cos s - 1 + s^2/2) / s^4, of s^2", of_root(lambda s: (mp.cos(s) - 1 + s * s / 2) / s**4), [0, eighth_turn], 0.6),
        ("exp_tail", "(exp r - 1 - r) / r^2", lambda r: mp.hyp1f1(1, 3, r) / 2, [-half_ln2, half_ln2], 0.4),
        ("ln_tail", "(2 atanh s - 2s) / s^3, of s^2", of_root(lambda s: 2 * (mp.atanh(s) - s) / s**3), [0, 0.0295], 0.015),
        ("atan_tail", "(atan s - s) / s^3, of s^2", of_root(lambda s: (mp.atan(s) - s) / s**3), [0, 1], 1),
        ("asin_tail", "(asin s - s) / s^3, of s^2", of_root(lambda s: (mp.asin(s) - s) / s**3), [0, 0.25], 0.25),
        ("odd_tail", "1/5 + u/7 + u^2/9 + ...", odd_tail, [-0.041, 0.03], 1),
        ("erf_ratio", "erf s / s, of s^2", of_root(lambda s: mp.erf(s) / s), [0, 1], 1),
        ("erfc_scaled", f"(1 + 2x) exp(x^2) erfc x, of (x - {ERFC_PIVOT}) / (x + {ERFC_PIVOT})", erfc_scaled, [-1, (end - ERFC_PIVOT) / (end + ERFC_PIVOT)], 1),
        ("gamma_tail", "(1 / gamma(1 + t) - 1) / t", lambda t: (mp.rgamma(1 + t) - 1) / t if abs(t) > 1e-50 else mp.euler, [-0.5, 0.5], 0.9),
        ("stirling_tail", "x times the remainder of Stirling's formula, of 1 / x^2", of_root(stirling), [0, 1 / mp.mpf(STIRLING_START) ** 2], 0.1),
    ]


def fit(function, interval, tolerance):
    """The coefficients, highest power first."""
    for terms in range(2, 40):
        coefficients, error = mp.chebyfit(function, interval, terms, error=True)
        if error < tolerance:
            return coefficients
    raise ValueError("no polynomial is close enough")


def horner(name, variable, literals):
    lines = [f"  $V {name} = ($V)({literals[0]});"]
    return lines + [f"  {name} = @fma({name}, {variable}, ($V)({value}));" for value in literals[1:]]


def definition(coefficients):
    """Long polynomials become two chains, which a CPU runs side by side."""
    literals = [literal(value) for value in coefficients]
    if len(literals) <= 8:
        return horner("p", "x", literals) + ["  return p;"]
    even, odd = (literals[::-1][start::2][::-1] for start in (0, 1))
    chains = horner("even", "xx", even) + horner("odd", "xx", odd)
    return ["  const $V xx = x * x;", *chains, "  return @fma(odd, x, even);"]


def constants():
    """Rows of name, value and number of parts. Later parts are NAME_2 and NAME_3."""
    return [
        ("PI", mp.pi, 2),
        ("HALF_PI", mp.pi / 2, 3),
        ("TWO_OVER_PI", 2 / mp.pi, 1),
        ("SQRT_HALF", mp.sqrt(0.5), 1),
        ("THIRD", mp.mpf(1) / 3, 2),
        ("LN_2", mp.log(2), 2),
        ("LN_10", mp.log(10), 2),
        ("LN_SQRT_TAU", mp.log(2 * mp.pi) / 2, 2),
        ("LOG2_E", 1 / mp.log(2), 2),
        ("LOG10_E", 1 / mp.log(10), 2),
        ("LOG10_2", mp.log10(2), 2),
        ("TAN_EIGHTH", TAN_EIGHTH, 1),
        ("EIGHTH", mp.atan(TAN_EIGHTH), 2),
        ("ERFC_PIVOT", mp.mpf(ERFC_PIVOT), 1),
        ("STIRLING_START", mp.mpf(STIRLING_START), 1),
    ]


def main():
    lines = ["// Written by scripts/coefficients.py. Change that script, not this file.", ""]
    for name, value, count in constants():
        single, double = (parts(value, bits, count) for bits in PRECISIONS.values())
        for suffix, low, high in zip(["", "_2", "_3"], single, double):
            lines.append(f"//: {name}{suffix} = $pick{{{literal(low)}, {literal(high)}}}")
    for precision, bits in PRECISIONS.items():
        for name, meaning, function, interval, weight in polynomials(precision):
            # The error is also measured at 0, where the quotients above need a nudge.
            nudged = lambda x, f=function: f(x if x else mp.mpf(2) ** -90)
            coefficients = fit(nudged, interval, mp.mpf(2) ** -bits / 2.5 / weight)
            lines += ["", f"// {meaning}", f"//: {name} {precision}", "INLINE $V $self($V x) {"]
            lines += [*definition([rounded(value, bits) for value in coefficients]), "}"]
    target = Path(__file__).resolve().parent.parent / "kernels" / "coefficients.cl"
    target.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
