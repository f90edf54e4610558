#!/usr/bin/env python3
"""Times PyTorch, eager and compiled, and JAX on the work that `cargo bench` times.

    benches/peers.py [section...] [--cpu]

The sections are workloads, first-call, transfers, axes, products, programs, kinds, middling, fields,
more-fields, fourier-lengths, and filters and fourier, which also time CuPy. It prints lines of `section,name,size,who,value`, in microseconds, which benches/report.py reads.
"""

import functools
import math
import os
import sys
import tempfile
import time

# The compilers start with empty caches, and JAX leaves memory for PyTorch.
CACHE = tempfile.TemporaryDirectory()
for variable in ("TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR"):
    os.environ[variable] = os.path.join(CACHE.name, variable)
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
ON_GPU = "--cpu" not in sys.argv
if not ON_GPU:
    os.environ["JAX_PLATFORMS"] = "cpu"

import jax
import jax.numpy as jnp
import numpy as np
import torch

torch.backends.cuda.matmul.allow_tf32 = False
jax.config.update("jax_default_matmul_precision", "highest")
DEVICE = "cuda" if ON_GPU else "cpu"


def values(count, seed):
    """The same numbers as benches/speed/data.rs."""
    x = np.arange(count, dtype=np.uint32) + np.uint32(seed * 0x9E3779B9 % 2**32)
    x = (x ^ x >> 16) * np.uint32(0x7FEB352D)
    x = (x ^ x >> 15) * np.uint32(0x846CA68B)
    return 0.5 + ((x ^ x >> 16) >> 9).astype(np.float32) / np.float32(2**23)


def array(dims, seed):
    return values(math.prod(dims), seed).reshape(dims)


def complex_array(dims, seed):
    return array(dims, seed) - 1 + 1j * (array(dims, seed + 1) - 1)


class Torch:
    xp, erf, rsqrt = torch, staticmethod(torch.erf), staticmethod(torch.rsqrt)

    def __init__(self, name):
        self.name = name

    def compile(self, function):
        return function if self.name == "torch" else torch.compile(function, dynamic=False)

    def put(self, array):
        return torch.from_numpy(array).to(DEVICE)

    def fetch(self, array):
        return array.cpu().numpy()

    def wait(self, _):
        if ON_GPU:
            torch.cuda.synchronize()

    def reversed_halves(self, b):
        return b[1::2].flip(0)

    def softmax(self, m):
        grown = torch.exp(m - m.amax(1, keepdim=True))
        return grown / grown.sum(1, keepdim=True)

    def channels_first(self, images):
        return images.permute(0, 3, 1, 2).contiguous()

    def pad(self, x):
        return torch.nn.functional.pad(x, (1, 1))

    def set_interior(self, target, value):
        target[1:-1, 1:-1] = value
        return target

    def normal(self, state, count):
        return state, torch.randn(count, device=DEVICE)

    def seed(self):
        return None

    def index(self, x):
        return x.to(torch.int32)

    def repeat(self, times, step, state):
        """Too many steps to compile at once, so ten at a time."""

        def ten_steps(state):
            for _ in range(10):
                state = step(state)
            return state

        compiled = self.compile(ten_steps)
        return lambda: functools.reduce(lambda state, _: compiled(state), range(times // 10), state)


class Jax:
    name, xp, erf, rsqrt = "jax", jnp, staticmethod(jax.scipy.special.erf), staticmethod(jax.lax.rsqrt)
    compile, put, fetch, wait = map(staticmethod, (jax.jit, jax.device_put, np.asarray, jax.block_until_ready))

    def reversed_halves(self, b):
        return jax.lax.slice(b, [1], [len(b)], [2])[::-1]

    def softmax(self, m):
        grown = jnp.exp(m - m.max(1, keepdims=True))
        return grown / grown.sum(1, keepdims=True)

    def channels_first(self, images):
        return images.transpose(0, 3, 1, 2)

    def pad(self, x):
        return jnp.pad(x, 1)

    def set_interior(self, target, value):
        return target.at[1:-1, 1:-1].set(value)

    def normal(self, key, count):
        key, own = jax.random.split(key)
        return key, jax.random.normal(own, (count,))

    def seed(self):
        return jax.random.key(1)

    def index(self, x):
        return x.astype(jnp.int32)

    def repeat(self, times, step, state):
        compiled = jax.jit(lambda state: jax.lax.fori_loop(0, times, lambda _, state: step(state), state))
        return lambda: compiled(state)


PEERS = [Torch("torch"), Torch("torch.compile"), Jax()]


def emit(section, name, size, who, value):
    print(f'{section},"{name}",{size},{who},{value:.7e}', flush=True)


def measure(peer, call):
    """As benches/speed/timing.rs: warm, many calls and then one wait, the best of nine rounds."""

    def one_round(calls):
        started = time.perf_counter()
        for _ in range(calls):
            result = call()
        peer.wait(result)
        return (time.perf_counter() - started) / calls

    one_round(2)
    calls = int(min(max(0.01 / one_round(2), 1), 4000))
    return min(one_round(calls) for _ in range(9)) * 1e6


def neighbours(m):
    return m[:-2, 1:-1] + m[2:, 1:-1] + m[1:-1, :-2] + m[1:-1, 2:]


def workload_table(p):
    """Each workload's inputs and function."""
    xp = p.xp

    def options(s, k, t):
        spread, paid = 0.3 * xp.sqrt(t), k * xp.exp(-0.02 * t)
        d = (xp.log(s / k) + 0.065 * t) / spread
        call = s * (0.5 + 0.5 * p.erf(d * 0.5**0.5)) - paid * (0.5 + 0.5 * p.erf((d - spread) * 0.5**0.5))
        return call, call - s + paid

    return {
        "headline": ("ab", lambda a, b: a / b - 2),
        "maxwell": ("ab", lambda a, b: xp.sqrt(2 / math.pi * a) * a * (b * b) * xp.exp(-0.5 * a * (b * b))),
        "sines": ("ab", lambda a, b: xp.sin(a) + xp.sin(b)),
        "options": ("abc", options),
        "complex": ("zw", lambda z, w: (z * w + (1 + 2j)) / (z + xp.conj(w))),
        "shifted": ("a", lambda a: a[1:] - a[:-1]),
        "strided": ("ab", lambda a, b: a[::2] - p.reversed_halves(b)),
        "stencil": ("m", lambda m: neighbours(m) * 0.25),
        "transposed": ("mk", lambda m, k: m + k.T),
        "distance": ("ab", lambda a, b: ((a - b) ** 2).sum()),
        "standardize": ("a", lambda a: (a - a.mean()) / xp.std(a, correction=1)),
        "column sums": ("m", lambda m: (m * m).sum(0)),
        "softmax": ("m", lambda m: p.softmax(m)),
        "cumsum": ("ab", lambda a, b: xp.cumsum(a * b, 0)),
    }


def workload_inputs(count):
    a, b, c = (values(count, seed) for seed in (1, 2, 3))
    side = math.isqrt(count)
    m, k = (x[: side * side].reshape(side, side) for x in (a, b))
    return dict(a=a, b=b, c=c, z=a + 1j * b, w=c + 1j * a, m=m, k=k)


def each_workload(count, peers):
    host = workload_inputs(count)
    for peer in peers:
        inputs = {name: peer.put(array) for name, array in host.items()}
        # Another expression goes first, to leave out the start-up of the device and the compiler.
        peer.wait(peer.compile(lambda x: x * 3 + 1)(inputs["c"]))
        for name, (letters, function) in workload_table(peer).items():
            compiled, arguments = peer.compile(function), [inputs[letter] for letter in letters]
            yield peer, name, lambda: compiled(*arguments)


def workloads():
    for count in (1024, 2**19, 2**26 if ON_GPU else 2**24):
        for peer, name, call in each_workload(count, PEERS):
            emit("workloads", name, count, peer.name, measure(peer, call))


def first_call():
    """Must come before `workloads`, which compiles the same functions."""
    for peer, name, call in each_workload(2**19, PEERS[1:]):
        started = time.perf_counter()
        peer.wait(call())
        emit("first-call", name, 2**19, peer.name, (time.perf_counter() - started) * 1e6)


def transfers():
    peer = PEERS[0]
    for size in (4, 4 << 10, 1 << 20, 3 << 20, 16 << 20, 256 << 20):
        host = torch.from_numpy(values(size // 4, 1))
        there = host.to(DEVICE, copy=True)
        emit("transfers", "upload", size, peer.name, measure(peer, lambda: host.to(DEVICE, copy=True)))
        emit("transfers", "read_into", size, peer.name, measure(peer, lambda: host.copy_(there)))
        emit("transfers", "to_vec", size, peer.name, measure(peer, lambda: there.to("cpu", copy=True)))


def axes():
    def stencil(u):
        around = u[:-2, 1:-1, 1:-1] + u[2:, 1:-1, 1:-1] + u[1:-1, :-2, 1:-1] + u[1:-1, 2:, 1:-1]
        return around + u[1:-1, 1:-1, :-2] + u[1:-1, 1:-1, 2:] - 6 * u[1:-1, 1:-1, 1:-1]

    images, batch = (64, 512, 512, 3), (64, 64, 128, 128)
    jobs = [
        ("stencil", [array((400,) * 3, 1)], lambda p: stencil),
        ("channels first", [(255 * (array(images, 1) - 0.5)).astype(np.uint8), values(3, 2)], lambda p: lambda x, m: p.channels_first((x - m) / 58)),
        ("variance", [array(batch, 1)], lambda p: lambda x: p.xp.var(x, (0, 2, 3), correction=1)),
        *(("products", [array(dims, 1), array(dims, 2)], lambda p: lambda a, b: a @ b) for dims in ((10**6, 4, 4), (4096, 64, 64))),
    ]
    for name, inputs, function in jobs:
        for peer in PEERS:
            compiled, arguments = peer.compile(function(peer)), [peer.put(x) for x in inputs]
            emit("axes", name, "x".join(map(str, inputs[0].shape)), peer.name, measure(peer, lambda: compiled(*arguments)))


def products():
    peer, large = PEERS[0], 4096 if ON_GPU else 2048
    thin = [(2**20, 32, 16), (16, 32, 2**20), (32, 2**20, 32), (large, 32, large), (2 * large, 2 * large, 1), (1, 2 * large, 2 * large)]
    for rows, inner, cols in [(side,) * 3 for side in (256, 1000, large, large + 1)] + thin:
        for name, dtype in (("f32", torch.float32), ("f64", torch.float64)):
            a = peer.put(values(rows * inner, 1).reshape(rows, inner)).to(dtype)
            b = peer.put(values(inner * cols, 2).reshape(inner, cols)).to(dtype)
            emit("products", name, f"{rows}x{inner}x{cols}", peer.name, measure(peer, lambda: a @ b))


def repeat(p, times, step, start, answer, data=()):
    """A program that calls one compiled step at a time from the host. The step only reads `data`."""
    compiled = p.compile(step)

    def program():
        state = start()
        for _ in range(times):
            state = compiled(*state, *data)
        return float(answer(*state))

    return program


def conjugate_gradients(p, count):
    b = p.put(values(count, 1))

    def step(x, r, d, rr):
        padded = p.pad(d)
        ad = 2.01 * d - padded[:-2] - padded[2:]
        alpha = rr / (d @ ad)
        x, r = x + alpha * d, r - alpha * ad
        following = r @ r
        return x, r, r + following / rr * d, following

    return repeat(p, 50, step, lambda: (b * 0, b + 0, b + 0, b @ b), lambda x, *_: x.mean())


def heat(p, count):
    start = p.put(values(count, 1).reshape(math.isqrt(count), -1))
    step = lambda u: (p.set_interior(u, 0.2 * (neighbours(u) + u[1:-1, 1:-1])),)
    swapping = lambda u, spare: (p.set_interior(spare, 0.2 * (neighbours(u) + u[1:-1, 1:-1])), u)
    # JAX arrays are immutable, so a second array would only add a copy.
    step, arrays = (step, 1) if p.name == "jax" else (swapping, 2)
    return repeat(p, 1000, step, lambda: [start + 0 for _ in range(arrays)], lambda u, *_: u[3, 3])


def monte_carlo(p, count):
    def step(total, state):
        state, z = p.normal(state, count)
        return total + p.xp.clip(p.xp.exp(0.3 * z - 0.025) - 1, min=0).mean(), state

    zero = p.put(np.zeros((), np.float32))
    return repeat(p, 20, step, lambda: (zero, p.seed()), lambda total, _: total / 20 * math.exp(-0.02))


def k_means(p, count):
    points, numbers = p.put(values(count, 1).reshape(-1, 16)), p.put(np.arange(16, dtype=np.int32))

    def step(centres, points):
        distances = (centres * centres).sum(1) - 2 * (points @ centres.T)
        members = (distances.argmin(1)[:, None] == numbers) * 1.0
        return (members.T @ points / members.sum(0)[:, None],)

    return repeat(p, 20, step, lambda: [points[:16] + 0], lambda centres: p.xp.std(centres, correction=0), [points])


def logistic(p, count):
    x = p.put(values(count, 1).reshape(-1, 64) - 1)
    labels = (x[:, 0] + x[:, 1] > 0) * 1.0

    def step(weights, x, labels):
        return (weights - (1 / (1 + p.xp.exp(-(x @ weights))) - labels) @ x / len(labels),)

    return repeat(p, 100, step, lambda: [x[0] * 0], lambda weights: weights[0], [x, labels])


def round_trip(p, count):
    a, b, compiled = values(count, 1), values(count, 2), p.compile(lambda a, b: a / b - 2)
    return lambda: float(p.fetch(compiled(p.put(a), p.put(b)))[-1])


def programs():
    table = {
        "conjugate gradients": conjugate_gradients,
        "heat": heat,
        "monte carlo": monte_carlo,
        "k-means": k_means,
        "logistic regression": logistic,
        "round trip": round_trip,
    }
    for count in (2**14, 2**24 if ON_GPU else 2**20):
        torch.compiler.reset()
        for name, setup in table.items():
            for peer in PEERS:
                program = setup(peer, count)
                emit("programs", name, count, peer.name, measure(peer, program))
                emit("programs", name, count, f"answer {peer.name}", program())


def time_jobs(section, jobs):
    """Each job has a name, a size, its inputs, and a function of the peer and those."""
    for name, dims, inputs, function in jobs:
        for peer in PEERS:
            arguments = [peer.seed() if x is None else peer.put(x) for x in inputs]
            compiled = peer.compile(functools.partial(function, peer))
            report_job(section, name, dims, peer, lambda: compiled(*arguments))
        torch.compiler.reset()


def report_job(section, name, dims, peer, call):
    size, result = "x".join(map(str, dims)), call()
    emit(section, name, size, peer.name, measure(peer, call))
    emit(section, name, size, f"answer {peer.name}", float(abs(result[0] if isinstance(result, tuple) else result).mean()))


def vectors(count, *seeds):
    return [values(count, seed) for seed in seeds]


def differences(x):
    return x[None, :] - x[:, None]


def kinds():
    """As benches/speed/jobs/kinds.rs."""

    def layer_norm(p, x, gain, bias):
        spread = p.xp.sqrt(p.xp.var(x, 1, correction=0) + 1e-5)
        return (x - x.mean(1)[:, None]) / spread[:, None] * gain + bias

    def asian_option(p, state):
        moves = 0.025 * p.normal(state, 64 * 10**6)[1].reshape(-1, 64) + 3e-4
        return p.xp.clip(p.xp.exp(p.xp.cumsum(moves, 1)).mean(1) - 1, min=0).mean()

    def blur(p, image):
        taps, (rows, cols) = [0.02, 0.06, 0.12, 0.19, 0.22, 0.19, 0.12, 0.06, 0.02], image.shape
        along = sum(tap * image[:, k : k + cols - 8] for k, tap in enumerate(taps))
        return sum(tap * along[k : k + rows - 8] for k, tap in enumerate(taps))

    def n_body(p, x, y, z, mass):
        dx, dy, dz = differences(x), differences(y), differences(z)
        inverse = p.rsqrt(dx * dx + dy * dy + dz * dz + 0.01)
        pull = mass * inverse * inverse * inverse
        return (dx * pull).sum(1), (dy * pull).sum(1), (dz * pull).sum(1)

    def lorenz_step(point):
        x, y, z = point
        return x + 0.002 * (10 * (y - x)), y + 0.002 * (x * (28 - z) - y), z + 0.002 * (x * y - 2.667 * z)

    def euler_steps(p, *point):
        for _ in range(20):
            point = lorenz_step(point)
        return point

    def interpolation(p, x, table):
        place = (x - 0.5) * 99_999
        below = p.xp.floor(place)
        low, high = table[p.index(below)], table[p.index(below) + 1]
        return low + (place - below) * (high - low)

    def covariance(p, x):
        centred = x - x.mean(0)
        return centred.T @ centred / (len(x) - 1)

    tall, points = array((50_000, 1000), 1), vectors(2**22, 1, 2, 3)
    time_jobs("kinds", [
        ("layer norm", tall.shape, [tall, *vectors(1000, 2, 3)], layer_norm),
        ("asian option", (10**6, 64), [None], asian_option),
        ("blur", (6000, 8000), [array((6000, 8000), 1)], blur),
        ("n-body", (16_000,), vectors(16_000, 1, 2, 3, 4), n_body),
        ("euler steps", (1024,), vectors(1024, 1, 2, 3), euler_steps),
        ("euler steps", (2**22,), points, euler_steps),
        ("interpolation", (5 * 10**7,), [values(5 * 10**7, 1), values(100_001, 2)], interpolation),
        ("covariance", tall.shape, [tall], covariance),
        ("complex product", (1500,) * 3, [complex_array((1500, 1500), seed) for seed in (1, 3)], lambda p, a, b: a @ b),
    ])
    for peer in PEERS[1:]:
        report_job("kinds", "euler loop", (2**22, 1000), peer, peer.repeat(1000, lorenz_step, tuple(map(peer.put, points))))


def middling():
    """As benches/speed/jobs/middling.rs. All three peers call cuBLAS."""
    peer = PEERS[0]
    side = lambda dims, seed, transposed: peer.put(array(dims[::-1], seed)).T if transposed else peer.put(array(dims, seed))
    plain = [(n,) * 3 for n in (500, 700, 1000, 1500, 2000)] + [(3000, 500, 700), (200, 9000, 300)]
    for name, sizes in (("A·B", plain), ("Aᵀ·B", [(1000,) * 3, (1000, 20_000, 1000)]), ("A·Bᵀ", [(1000,) * 3, (5000, 128, 5000)])):
        for dims in sizes:
            a, b = side(dims[:2], 1, "Aᵀ" in name), side(dims[1:], 2, "Bᵀ" in name)
            report_job("middling", name, dims, peer, lambda: a @ b)
    for n in (600, 1000):
        a, b = (peer.put(complex_array((n, n), seed)) for seed in (1, 3))
        report_job("middling", "complex A·B", (n,) * 3, peer, lambda: a @ b)


def fields():
    """As benches/speed/jobs/fields.rs."""

    def nearest_station(p, lat, lon, station_lat, station_lon):
        xp = p.xp
        north, east = xp.sin((lat[:, None] - station_lat) * 0.5) ** 2, xp.sin((lon[:, None] - station_lon) * 0.5) ** 2
        return 12_742 * xp.arcsin(xp.sqrt(xp.amin(north + xp.cos(lat)[:, None] * xp.cos(station_lat) * east, 1)))

    def scaled_expression(p, counts):
        level = p.xp.log1p(counts / counts.sum(1)[:, None] * 1e4)
        return p.xp.clip((level - level.mean(0)) / p.xp.std(level, 0, correction=1), -10, 10)

    def beam_power(p, weights, signal):
        beams = weights.conj() @ signal
        return 10 * p.xp.log10((beams.real**2 + beams.imag**2).mean(1))

    def shallow_water(_, h, p, q):
        def step(u, east, south):
            return 0.25 * neighbours(u) - 0.01 * (east[1:-1, 2:] - east[1:-1, :-2] + south[2:, 1:-1] - south[:-2, 1:-1])

        pressure, cross = 4.9 * h * h, p * q / h
        return step(p, p * p / h + pressure, cross), step(h, p, q), step(q, cross, q * q / h + pressure)

    def corner_response(p, image):
        rows, cols = image.shape
        window = lambda x: sum(x[k // 3 : k // 3 + rows - 4, k % 3 : k % 3 + cols - 4] for k in range(9))
        dx, dy = image[1:-1, 2:] - image[1:-1, :-2], image[2:, 1:-1] - image[:-2, 1:-1]
        xx, yy, xy = window(dx * dx), window(dy * dy), window(dx * dy)
        return xx * yy - xy * xy - 0.04 * (xx + yy) ** 2

    def pair_energy(p, *place):
        squared = sum((apart - p.xp.round(apart)) ** 2 for apart in map(differences, place))
        sixth = (1e-3 / squared) ** 3
        return p.xp.where((squared > 1e-3) & (squared < 0.1), sixth * sixth - sixth, 0).sum()

    def annuities(p, rates, discount):
        return (p.xp.cumprod(1 - 0.02 * rates, 1) * discount).sum(1)

    def cross_entropy(p, logits, labels):
        shifted = logits - p.xp.amax(logits, 1)[:, None]
        return -(labels * (shifted - p.xp.log(p.xp.exp(shifted).sum(1))[:, None])).mean()

    def best_match(p, spectra, reference):
        ours, theirs = spectra - spectra.mean(1)[:, None], reference - reference.mean()
        return (ours * theirs).sum(1) / p.xp.sqrt((ours * ours).sum(1) * (theirs * theirs).sum())

    def back_projection(p, sinogram, angle, place, starts):
        across, down = p.xp.cos(angle)[:, None, None] * place, p.xp.sin(angle)[:, None, None] * place[:, None]
        return sinogram[p.index(across + down + 500) + starts[:, None, None]].sum(0)

    rays = [values(180_000, 1), 3 * values(180, 2), np.linspace(-349.5, 349.5, 700, dtype=np.float32), np.arange(180, dtype=np.int32) * 1000]
    time_jobs("fields", [
        ("geodesy: nearest station", (30_000, 3000), vectors(30_000, 1, 2) + vectors(3000, 3, 4), nearest_station),
        ("genomics: scaled expression", (20_000, 2500), [array((20_000, 2500), 1)], scaled_expression),
        ("radar: beam power", (360, 48, 100_000), [complex_array((360, 48), 1), complex_array((48, 100_000), 3)], beam_power),
        ("hydrology: shallow water", (4000, 5000), [array((4000, 5000), seed) for seed in (1, 2, 3)], shallow_water),
        ("vision: corner response", (5000, 7000), [array((5000, 7000), 1)], corner_response),
        ("chemistry: pair energy", (12_000,), vectors(12_000, 1, 2, 3), pair_energy),
        ("insurance: annuities", (600_000, 85), [array((600_000, 85), 1), values(85, 2)], annuities),
        ("language: cross entropy", (8000, 5003), [array((8000, 5003), seed) for seed in (1, 2)], cross_entropy),
        ("spectroscopy: best match", (120_000, 420), [array((120_000, 420), 1), values(420, 2)], best_match),
        ("tomography: back projection", (180, 700, 700), rays, back_projection),
    ])


def more_fields():
    """As benches/speed/jobs/more_fields.rs."""

    def enstrophy(p, u, v):
        return ((0.5 * (v[:, 1:-1, 2:] - v[:, 1:-1, :-2] - (u[:, 2:, 1:-1] - u[:, :-2, 1:-1]))) ** 2).mean((1, 2))

    def clipped_stack(p, frames):
        is_kept = abs(frames - frames.mean(0)) < 1.5 * p.xp.std(frames, 0, correction=0)
        return p.xp.where(is_kept, frames, 0).sum(0) / is_kept.sum(0)

    def sharpe_ratios(p, prices):
        returns = p.xp.log(prices[1:] / prices[:-1]) - 0.01
        return 15.87 * returns.mean(0) / p.xp.std(returns, 0, correction=1)

    def rotated_points(p, turns, points):
        roll = lambda x, by: p.xp.roll(x, by, 1)
        cross = lambda a, b: roll(a, -1) * roll(b, 1) - roll(a, 1) * roll(b, -1)
        unit = turns / p.xp.sqrt((turns * turns).sum(1))[:, None]
        twice = 2 * cross(unit[:, 1:], points)
        return points + unit[:, :1] * twice + cross(unit[:, 1:], twice)

    def turing_patterns(p, u, v):
        laplacian = lambda x: sum(p.xp.roll(x, 1, axis) + p.xp.roll(x, -1, axis) for axis in (0, 1)) - 4 * x
        reaction = u * v * v
        return u + 0.16 * laplacian(u) - reaction + 0.035 * (1 - u), v + 0.08 * laplacian(v) + reaction - 0.1 * v

    def lattice_collision(p, f, east, north, weight):
        density = f.sum(0)
        u, v = (f * east).sum(0) / density, (f * north).sum(0) / density
        along = 3 * (east * u + north * v)
        return f + 1.7 * (density * weight * (1 + along + 0.5 * along * along - 1.5 * (u * u + v * v)) - f)

    def error_vector(p, symbols, constellation):
        apart = symbols[:, None] - constellation
        return p.xp.sqrt(p.xp.amin(apart.real**2 + apart.imag**2, 1).mean())

    def tone_mapping(p, image, weights):
        luminance = (image * weights).sum(2)
        gain = 0.18 / p.xp.exp(p.xp.log(luminance + 1e-4).mean())
        return (image * (gain / (1 + gain * luminance))[:, :, None]) ** (1 / 2.2)

    def trigger(p, motion):
        energy = p.xp.cumsum(motion * motion, 1)
        recent = lambda count: (energy[:, 500:] - energy[:, 500 - count : -count]) / count
        return p.xp.amax(recent(50) / recent(500), 1)

    def memberships(p, x, centre, spread):
        return p.softmax(-(0.5 * ((x - centre) / spread) ** 2 + p.xp.log(spread)).sum(2))

    points = lambda count, seed: (values(count, seed) + 1j * values(count, seed + 1)).astype(np.complex64)
    time_jobs("more-fields", [
        ("meteorology: enstrophy", (37, 721, 1440), [array((37, 721, 1440), seed) for seed in (1, 2)], enstrophy),
        ("astronomy: clipped stack", (24, 1300, 1700), [array((24, 1300, 1700), 1)], clipped_stack),
        ("finance: sharpe ratios", (2520, 15_000), [array((2520, 15_000), 1)], sharpe_ratios),
        ("robotics: rotated points", (7_000_000,), [array((7_000_000, 4), 1), array((7_000_000, 3), 2)], rotated_points),
        ("biology: turing patterns", (4500, 5500), [array((4500, 5500), seed) for seed in (1, 2)], turing_patterns),
        ("aerodynamics: lattice collision", (9, 1500, 2600), [array((9, 1500, 2600), 1)] + [array((9, 1, 1), seed) for seed in (2, 3, 4)], lattice_collision),
        ("radio: error vector", (9_000_000, 64), [points(9_000_000, 1), points(64, 3)], error_vector),
        ("graphics: tone mapping", (3200, 4800, 3), [array((3200, 4800, 3), 1), array((1, 1, 3), 2)], tone_mapping),
        ("seismology: trigger", (7000, 6000), [array((7000, 6000), 1)], trigger),
        ("marketing: memberships", (2_500_000, 12, 6), [array((2_500_000, 1, 6), 1), array((1, 12, 6), 2), array((1, 12, 6), 3)], memberships),
    ])


def cupy_peer():
    """Only some sections need CuPy."""
    import cupy

    class CuPy:
        name, put = "cupy", staticmethod(cupy.asarray)
        compile, wait = staticmethod(lambda function: function), staticmethod(lambda _: cupy.cuda.Device().synchronize())

    return CuPy


def report_each(section, jobs):
    """A job is a name, its inputs, and a function for each peer."""
    for name, inputs, functions in jobs:
        for peer, function in functions.items():
            function, arguments = peer.compile(function), [peer.put(x) for x in inputs]
            report_job(section, name, inputs[0].shape, peer, lambda: function(*arguments))
        torch.compiler.reset()


def filters():
    """The calls that each library offers, and sums of slices for the compilers."""
    from cupyx.scipy import ndimage, signal

    CuPy = cupy_peer()
    (eager, compiled, xla), layers, count = PEERS, torch.nn.functional, 2**26
    x, picture = values(count, 1), array((8192, 8192), 1)
    slices = lambda x, taps: sum(taps[k] * x[k : len(x) - len(taps) + 1 + k] for k in range(len(taps)))
    blocks = lambda x, taps: sum(taps[i, j] * x[i : 8188 + i, j : 8188 + j] for i in range(5) for j in range(5))
    fir = {
        eager: lambda x, taps: layers.conv1d(x[None, None], taps[None, None]),
        xla: slices,
        CuPy: lambda x, taps: ndimage.correlate1d(x, taps)[len(taps) // 2 : -(len(taps) // 2)],
    }
    section = np.array([[0.1, 0.2, 0.1, 1, -0.9, 0.3]], np.float32)
    sosfilt = {CuPy: lambda x, sections: signal.sosfilt(sections, x)}
    trimmed = lambda function, window: lambda x: function(x, window)[window // 2 : -(window // 2) + 1]
    jobs = [
        ("FIR of 15 taps", [x, values(15, 2)], fir | {compiled: slices}),
        ("FIR of 101 taps", [x, values(101, 2)], fir),
        ("5 x 5 filter", [picture, array((5, 5), 2)], {
            eager: lambda x, taps: layers.conv2d(x[None, None], taps[None, None]),
            compiled: blocks,
            xla: blocks,
            CuPy: lambda x, taps: ndimage.correlate(x, taps)[2:-2, 2:-2],
        }),
        ("i16, 63 taps, every 8th, abs", [(values(count, 1) * 1000).astype(np.int16), values(63, 2)], {
            eager: lambda x, taps: layers.conv1d(x.float()[None, None], taps[None, None], stride=8).abs(),
            xla: lambda x, taps: abs(sum(taps[k] * x[k : count - 62 + k : 8] for k in range(63))),
        }),
        ("resample by 3/2, 72 taps", [x, values(72, 2)], {CuPy: lambda x, taps: signal.upfirdn(taps, x, 3, 2)}),
        ("biquad", [x, section], sosfilt),
        ("4 biquads", [x, section.repeat(4, 0)], sosfilt),
        ("4 biquads, many channels", [picture, section.repeat(4, 0)], sosfilt),
        ("exponential average", [x, np.array([[0.1, 0, 0, 1, -0.9, 0]], np.float32)], sosfilt),
        ("rolling mean of 250", [x], {
            eager: lambda x: layers.avg_pool1d(x[None, None], 250, 1),
            CuPy: trimmed(ndimage.uniform_filter1d, 250),
        }),
        ("rolling maximum of 1,024", [x], {CuPy: trimmed(ndimage.maximum_filter1d, 1024)}),
    ]
    report_each("filters", jobs)


def fourier():
    """As benches/speed/fourier/mod.rs. All three libraries call cuFFT."""
    from cupyx.scipy import signal

    (eager, compiled, xla), CuPy = PEERS, cupy_peer()
    both = lambda function: {eager: lambda *inputs: function(torch.fft, *inputs), xla: lambda *inputs: function(jnp.fft, *inputs)}
    power = lambda z: z.real**2 + z.imag**2
    z, x = complex_array((2**25,), 1), values(2**26, 1)
    shaped = lambda data, *dims: data[: math.prod(dims)].reshape(dims)
    rows, every_axis = both(lambda p, z: p.fft(z)), both(lambda p, z: p.fftn(z))
    frames = lambda x: jnp.concatenate([x.reshape(-1, 512)[:-1], x.reshape(-1, 512)[1:]], 1)
    welch = lambda x, w: power(torch.fft.rfft(x.unfold(0, 1024, 512) * w)).mean(0)
    jobs = [("fft", [shaped(z, *dims)], rows) for dims in [(512, 2**16), (1, 2**24), (1, 1024)]]
    jobs += [("fft of 2 axes", [shaped(z, 4096, 4096)], every_axis), ("fft of 3 axes", [shaped(z, 256, 256, 256)], every_axis)]
    for points in (2**25, 2**16):
        jobs += [("fft", [shaped(z, points // n, n)], rows) for n in (256, 1000, 1024, 4096, 1009)]
        jobs += [
            ("fft in f64", [shaped(z, points // 4096, 2048).astype(np.complex128)], {eager: torch.fft.fft}),
            ("rfft", [shaped(x, points // 2048, 4096)], both(lambda p, x: p.rfft(x))),
            ("spectral filter", [shaped(z, points // 1024, 1024), complex_array((1024,), 3)], both(lambda p, z, h: p.ifft(p.fft(z) * h))),
            ("Welch spectrum", [(30000 * (x[: 2 * points] - 1)).astype(np.int16), values(1024, 2)], {
                eager: welch,
                compiled: welch,
                xla: lambda x, w: power(jnp.fft.rfft(frames(x) * w)).mean(0),
            }),
            ("FIR of 4,001 taps", [x[: 2 * points], values(4001, 2)], {CuPy: lambda x, taps: signal.oaconvolve(x, taps, "valid")}),
        ]
    report_each("fourier", jobs)


def fourier_lengths():
    """As `spread_of_lengths` in benches/speed/fourier/mod.rs."""
    smooth = [n for n in range(65, 2**20 + 1) if 210**20 % n == 0]
    lengths = {*range(2, 65), *smooth[::12], *(int(65 * 1.1**n) for n in range(80)), *(2**n for n in range(7, 21))}
    eager = PEERS[0]
    z = eager.put(complex_array((2**24,), 1))
    for n in sorted(lengths):
        rows = z[: len(z) // n * n].reshape(-1, n)
        report_job("fourier-lengths", "fft", rows.shape, eager, lambda: torch.fft.fft(rows))


def main():
    sections = {"first-call": first_call, "workloads": workloads, "transfers": transfers, "axes": axes, "products": products, "programs": programs, "kinds": kinds, "middling": middling, "fields": fields, "more-fields": more_fields, "filters": filters, "fourier": fourier, "fourier-lengths": fourier_lengths}
    wanted = [argument for argument in sys.argv[1:] if argument != "--cpu"] or ["workloads"]
    if unknown := set(wanted) - set(sections):
        sys.exit(f"there is no section {unknown.pop()}; the sections are {', '.join(sections)}")
    print(f'about,peers,,,"PyTorch {torch.__version__}, JAX {jax.__version__}"')
    for name in filter(wanted.__contains__, sections):
        sections[name]()


if __name__ == "__main__":
    main()
