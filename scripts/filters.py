#!/usr/bin/env python3
"""Writes tests/data/scipy.txt, the values that tests/suite/scipy.rs compares filters with. Needs SciPy.

Each line has a name, and after a colon the real and imaginary part of each element in row-major order.
"""

from pathlib import Path

import numpy as np
from scipy import signal

random = np.random.default_rng(1)
draw = lambda *shape: np.round(random.normal(size=shape) + 1j * random.normal(size=shape), 2)
values = {"x": draw(9), "taps": draw(4), "picture": draw(4, 6), "patch": draw(3, 2), "state": draw(3, 4, 2)}
x, taps, picture, patch, state = values.values()

for mode in ("full", "same", "valid"):
    for function in (signal.convolve, signal.correlate):
        for name, pair in {"short": (x, taps), "long": (taps, x), "matrix": (picture, patch)}.items():
            values[f"{function.__name__} {mode} {name}"] = function(*pair, mode, method="direct")
values["upfirdn"] = signal.upfirdn(taps, x, 3, 2)

for mode in ("edge", "reflect", "symmetric", "wrap"):
    values[f"pad {mode}"] = np.pad(patch, [(1, 4), (3, 0)], mode)

values["sections"] = sections = signal.ellip(5, 0.5, 60, 0.2, output="sos")
values["sosfilt"] = signal.sosfilt(sections, x)
values["sosfilt results"], values["sosfilt state"] = signal.sosfilt(sections, picture, zi=state)
values["lfilter"] = signal.lfilter([1], [1, -0.75j], x)

parts = lambda array: " ".join(f"{float(z.real)!r} {float(z.imag)!r}" for z in array.astype(complex).flat)
lines = (f"{name}: {parts(array)}\n" for name, array in values.items())
(Path(__file__).resolve().parent.parent / "tests" / "data" / "scipy.txt").write_text("".join(lines))
