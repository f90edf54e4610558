#!/usr/bin/env python3
"""Writes the reference values in tests/data/ for tests/suite/accuracy.rs. Needs mpmath and numpy.

    scripts/reference.py [points per function]

A file is a run of tables. Each has a text line, `name rows columns`, then little-endian floats.
A real row is the arguments, the rounded result and what the rounding lost. A complex row is the
parts of the arguments and of the result. Tables named `special_*` hold the C library's results
for the special values of Annex G.
"""

import random
import sys
from multiprocessing import Pool
from pathlib import Path

import mpmath as mp
import numpy as np

POINTS = int(sys.argv[1]) if len(sys.argv) > 1 else 400


def inverse(function):
    return lambda x: function(1 / x)


def real_cbrt(x):
    return mp.sign(x) * mp.cbrt(abs(x))


def erfc(x):
    return mp.erfc(max(min(x, 40), -40))


EITHER = {
    "sqrt": mp.sqrt, "rsqrt": lambda x: 1 / mp.sqrt(x), "recip": lambda x: 1 / x,
    "exp": mp.exp, "exp2": lambda x: mp.exp(x * mp.ln2), "exp10": lambda x: mp.exp(x * mp.ln10),
    "exp_m1": mp.expm1, "ln": mp.log, "log2": lambda x: mp.log(x) / mp.ln2, "log10": mp.log10,
    "ln_1p": lambda x: mp.log(1 + x),
    "sin": mp.sin, "cos": mp.cos, "tan": mp.tan, "cot": mp.cot, "sec": mp.sec, "csc": mp.csc,
    "sinh": mp.sinh, "cosh": mp.cosh, "tanh": mp.tanh, "coth": mp.coth, "sech": mp.sech, "csch": mp.csch,
    "asin": mp.asin, "acos": mp.acos, "atan": mp.atan, "asinh": mp.asinh, "acosh": mp.acosh, "atanh": mp.atanh,
    "acot": inverse(mp.atan), "asec": inverse(mp.acos), "acsc": inverse(mp.asin),
    "acoth": inverse(mp.atanh), "asech": inverse(mp.acosh), "acsch": inverse(mp.asinh),
    "pow": lambda x, y: mp.power(x, y), "log": lambda x, base: mp.log(x) / mp.log(base),
    **{f"powi_{n}": lambda x, n=n: x**n for n in (-7, -4, 8, 16, 37)},
}  # fmt: skip
REAL = EITHER | {
    "cbrt": real_cbrt, "erf": lambda x: mp.erf(x) if abs(x) < 40 else mp.sign(x), "erfc": erfc,
    "gamma": mp.gamma, "ln_gamma": lambda x: mp.re(mp.loggamma(x)), "hypot": mp.hypot, "atan2": mp.atan2,
}  # fmt: skip
COMPLEX = EITHER | {
    "cbrt": mp.cbrt, "abs": abs, "arg": mp.arg, "sgn": mp.sign,
    "mul": lambda z, w: z * w, "div": lambda z, w: z / w,
}  # fmt: skip
BINARY = {"pow", "log", "hypot", "atan2", "mul", "div"}
SPECIAL = {
    "sqrt": np.sqrt, "exp": np.exp, "ln": np.log, "sin": np.sin, "cos": np.cos, "tan": np.tan,
    "sinh": np.sinh, "cosh": np.cosh, "tanh": np.tanh, "asin": np.arcsin, "acos": np.arccos,
    "atan": np.arctan, "asinh": np.arcsinh, "acosh": np.arccosh, "atanh": np.arctanh,
}  # fmt: skip


class Sampler:
    """Mixes the whole range with the neighbourhoods of zeros, poles, cuts and overflow."""

    def __init__(self, dtype, seed):
        self.dtype, self.info, self.random = dtype, np.finfo(dtype), random.Random(seed)
        self.top, self.bottom = self.info.maxexp, self.info.minexp - self.info.nmant

    def magnitude(self, low, high):
        return self.random.choice([-1, 1]) * 2.0 ** self.random.uniform(low, high - 1e-6)

    def near(self, centre):
        return centre * (1 + self.magnitude(-self.info.nmant - 1, -2))

    def real(self):
        pick, r = self.random.choice, self.random
        edges = [scale * limit for limit in (self.top, self.bottom) for scale in (1, np.log(2), np.log10(2))]
        draw = pick([
            lambda: self.magnitude(self.bottom, self.top),
            lambda: self.magnitude(self.bottom, self.top),
            lambda: self.magnitude(*pick([(self.bottom, self.info.minexp + 2), (self.top - 2, self.top)])),
            lambda: self.magnitude(-8, 8),
            lambda: self.magnitude(-40, 40),
            lambda: r.uniform(-2, 2),
            lambda: r.uniform(-30, 30),
            lambda: self.near(pick([-1, 1])),
            lambda: self.near(pick([0.5, 2, -2, -3, -17, -41])),
            lambda: self.near(np.pi / 2 * round(self.magnitude(0, pick([4, 34])))),
            lambda: pick([-1, 1]) * pick(edges) + r.uniform(-1.5, 1.5),
        ])  # fmt: skip
        return float(self.dtype(np.clip(draw(), -self.info.max, self.info.max)))

    def complex(self):
        kind, angle = self.random.random(), self.random.uniform(-np.pi, np.pi)
        parts = [self.real(), self.real()]
        if kind < 0.15:
            parts[self.random.randrange(2)] = self.random.choice([0.0, -0.0])
        elif kind < 0.25:
            parts = [np.cos(angle), np.sin(angle)]
        elif kind < 0.4:
            parts = [parts[0] * np.cos(angle), parts[0] * np.sin(angle)]
        elif kind < 0.5:
            parts = [self.random.choice([-1, 1]), self.magnitude(self.bottom, 0)]
            self.random.shuffle(parts)
        return [float(self.dtype(part)) for part in parts]

    def arguments(self, name, is_complex):
        draw = self.complex if is_complex else lambda: [self.real()]
        first, second = draw(), draw() if name in BINARY else []
        if name == "pow" and self.random.random() < 0.7:
            # An exponent that keeps the result in range.
            size = max(abs(float(mp.log(mp.norm(first) or 1))), 1e-3 if is_complex else 1e-12)
            second = [self.random.uniform(-1, 1) * self.top * np.log(2) / size]
            second += [self.random.uniform(-20, 20)] * is_complex
            second[0] = round(second[0]) if self.random.random() < 0.3 else second[0]
        if is_complex and name in ("exp2", "exp10", "pow"):
            # Their angles are products, so docs/numerics.md bounds what is multiplied.
            limit = 1e5 if name == "pow" else 2.0 ** (self.info.nmant - 4)
            bounded = second if name == "pow" else first
            bounded[:] = [np.fmod(part, limit) for part in bounded]
        return [float(self.dtype(part)) for part in first + second]


def rounded(value, dtype):
    if abs(value) > mp.mpf(2) ** 1024:
        return dtype(np.inf * int(mp.sign(value)))
    return dtype(float(value) if abs(value) > mp.mpf(2) ** -1100 else 0.0)


def off_axis(part):
    """A zero stands for the side of the cut that its sign names."""
    return mp.mpf(part) if part else mp.mpf(2) ** -2400 * int(np.copysign(1, part))


def row(name, arguments, dtype, is_complex):
    if not is_complex:
        value = REAL[name](*map(mp.mpf, arguments))
        if isinstance(value, mp.mpc) or not mp.isfinite(value):
            return None
        high = rounded(value, dtype)
        return [*arguments, high, rounded(value - mp.mpf(float(high)), dtype) if np.isfinite(high) else 0]
    pairs = list(zip(arguments[::2], arguments[1::2]))
    is_pole = name in ("atan", "acot", "atanh", "acoth", "log", "ln_1p") and any(
        abs(complex(*pair)) == 1 and 0 in pair for pair in pairs if max(map(abs, pair)) < 2
    )
    if is_pole or (0, 0) in pairs:
        return None
    value = mp.mpc(COMPLEX[name](*(mp.mpc(*map(off_axis, pair)) for pair in pairs)))
    return [*arguments, rounded(value.real, dtype), rounded(value.imag, dtype)]


def table(job):
    name, dtype, is_complex = job
    mp.mp.prec = 5400 if is_complex else 1300
    sampler, rows = Sampler(dtype, name), []
    while len(rows) < POINTS:
        try:
            with np.errstate(all="ignore"):
                found = row(name, sampler.arguments(name, is_complex), dtype, is_complex)
        except (ZeroDivisionError, ValueError):  # a pole
            continue
        rows += [found] * (found is not None)
    return encode(name, np.array(rows, dtype))


def special(name, dtype):
    values = [sign * value for value in (0.0, 0.5, 1.0, 2.0, np.inf) for sign in (1, -1)] + [np.nan]
    points = np.array([complex(x, y) for x in values for y in values])
    with np.errstate(all="ignore"):
        results = SPECIAL[name](points)
    return encode(f"special_{name}", np.stack([points.real, points.imag, results.real, results.imag], 1).astype(dtype))


def encode(name, rows):
    return f"{name} {rows.shape[0]} {rows.shape[1]}\n".encode() + rows.astype(rows.dtype.newbyteorder("<")).tobytes()


def main():
    folder = Path(__file__).resolve().parent.parent / "tests" / "data"
    with Pool() as pool:
        for dtype, bits in ((np.float32, 32), (np.float64, 64)):
            real = pool.map(table, [(name, dtype, False) for name in REAL], 1)
            (folder / f"f{bits}.bin").write_bytes(b"".join(real))
            tables = pool.map(table, [(name, dtype, True) for name in COMPLEX], 1)
            tables += [special(name, dtype) for name in SPECIAL]
            (folder / f"complex{bits}.bin").write_bytes(b"".join(tables))


if __name__ == "__main__":
    main()
