#!/usr/bin/env python3
"""Measures everything on one device, and rewrites the tables in docs/performance.md and the chart.

    benches/report.py gpu | cpu [section...]   measure, save benches/results/, rewrite
    benches/report.py                          rewrite from the saved results

The GPU run needs PyTorch and JAX, and the chart needs matplotlib. `--binary` names a benchmark that
is already built, for a machine without cargo. Sections that are not named keep their saved results.
"""

import argparse
import csv
import os
import re
import subprocess
import sys
from collections import defaultdict
from math import prod
from pathlib import Path
from statistics import geometric_mean, median

ROOT = Path(__file__).resolve().parent.parent
RESULTS = ROOT / "benches" / "results"
SHARED = ["first-call", "workloads", "transfers", "axes", "products", "programs", "kinds", "middling", "fields", "more-fields", "filters", "fourier", "fourier-lengths"]
ALONE = ["long-expressions", "rows", "compositions", "functions", "sweep", "axes-sweep", "filters-sweep", "fourier-sweep"]
# One that nothing was tuned on.
SEED = 6
COMPILED = ["torch.compile", "jax"]
PEERS = ["torch", *COMPILED]


def measure(device, binary, sections, seed):
    path = RESULTS / f"{device}.csv"
    partial = path.with_suffix(".partial")
    RESULTS.mkdir(exist_ok=True)
    saved = path.read_text().splitlines(keepends=True) if path.exists() else []
    partial.write_text("".join(line for line in saved if line.split(",")[0] not in sections))
    command = [binary] if binary else ["cargo", "bench", "--"]
    settings = os.environ | {"CLFUSE_DEVICE": device}
    subprocess.run([*command, *sections, "--seed", str(seed), "--csv", partial], cwd=ROOT, env=settings, check=True)
    if device == "gpu" and (shared := [section for section in sections if section in SHARED]):
        with partial.open("a") as file:
            subprocess.run([sys.executable, ROOT / "benches" / "peers.py", *shared], stdout=file, check=True)
    partial.replace(path)


class Results:
    """Microseconds, by section, then by name and size, then by who took them."""

    def __init__(self, device):
        self.sections, self.about, self.devices = defaultdict(lambda: defaultdict(dict)), {}, {}
        with (RESULTS / f"{device}.csv").open() as file:
            for section, name, size, who, value in csv.reader(file):
                if section == "about":
                    self.about[name] = " ".join(value.split())
                else:
                    self.sections[section][name, size][who] = float(value)
                    self.devices[section] = self.about["device"]

    def labelled(self, section, text):
        """Names the device if it is not that of the workloads."""
        name, usual = (self.devices[own].split(";")[0] for own in (section, "workloads"))
        return text if name == usual else f"On an {name}.\n\n{text}"

    def rows(self, section, size=None):
        found = self.sections[section].items()
        return [(name, own, row) for (name, own), row in found if size in (None, own)]


def number(value):
    return "" if value is None else f"{value:,.0f}" if value >= 99.95 else f"{value:.1f}" if value >= 0.995 else f"{value:.2f}"


def table(header, rows):
    lines = [header, ["---"] + ["--:"] * (len(header) - 1), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def best(row, peers):
    return min(row[peer] for peer in peers if peer in row)


def gain(rows, peers):
    """The geometric mean of the best peer's time over clfuse's."""
    return f"{geometric_mean(best(row, peers) / row['clfuse'] for *_, row in rows if peers[0] in row):.1f}x"


def over_floor(row):
    return row["clfuse"] / max(row["floor"], row.get("launch", 0))


def times(rows, columns, derived=(), unit=1, sized=False):
    """A table of the named columns, then of `derived`, which are pairs of a title and a function."""
    header = ["", *["size"] * sized, *columns, *(title for title, _ in derived)]
    cells = lambda row: [number(row[who] / unit if who in row else None) for who in columns] + [f(row) for _, f in derived]
    return table(header, [[name, *[size] * sized, *cells(row)] for name, size, row in rows])


def ratio(title, peers):
    return title, lambda row: f"{best(row, peers) / row['clfuse']:.2f}"


FLOOR = "over floor", lambda row: f"{over_floor(row):.2f}" if "floor" in row else ""


def sweep(results, section, shown=12):
    """The worst of the cases whose floor is well above a launch."""
    rows = [row for row in results.rows(section) if row[2]["floor"] > 5 * row[2]["launch"]]
    rows.sort(key=lambda row: -over_floor(row[2]))
    within = sum(over_floor(row) <= 1.5 for *_, row in rows)
    worst = times(rows[:shown], ["clfuse", "floor"], [FLOOR], sized=True)
    return f"{within} of {len(rows)} large cases are within 1.5x of their floor. The worst:\n\n{worst}"


def row_lengths(results):
    """Each chain's median and worst time over its bound, in three ranges of length."""
    ranges = [(2, 8), (9, 8192), (8193, 65536)]
    ratios = defaultdict(lambda: defaultdict(list))
    for name, size, row in results.rows("rows"):
        length = int(size.split("x")[1])
        ratios[name.removeprefix("f32 ")][next(own for own in ranges if length <= own[1])].append(over_floor(row))
    cells = lambda chain: [f"{median(chain[own]):.2f} / {max(chain[own]):.2f}" for own in ranges]
    return table(["", *(f"{low:,} to {high:,}" for low, high in ranges)], [[name, *cells(chain)] for name, chain in ratios.items()])


def compositions(results, shown=8):
    rows = sorted(results.rows("compositions"), key=lambda row: -over_floor(row[2]))
    ratios = [over_floor(row) for *_, row in rows]
    counts = [sum(ratio <= limit for ratio in ratios) for limit in (1.5, 2, 3)]
    summary = f"Of {len(rows)}, {counts[0]} are within 1.5x of their bound, {counts[1]} within 2x and {counts[2]} within 3x."
    worst = [(name.split(": ", 1)[1], size, row) for name, size, row in rows[:shown]]
    derived = [("launches", lambda row: f"{row['launches']:.0f}"), FLOOR]
    return f"{summary} The median is {median(ratios):.2f}x. The worst:\n\n{times(worst, ['clfuse', 'floor'], derived, sized=True)}"


def fields(gpu, section):
    untuned = Results("gpu-untuned").sections[section]
    rows = [(name, size, row | {"untuned": untuned[name, size]["clfuse"]}) for name, size, row in gpu.rows(section)]
    before = lambda row: best(row, PEERS) / row["untuned"]
    derived = [("best peer / untuned", lambda row: f"{before(row):.2f}"), ratio("best peer / clfuse", PEERS)]
    means = [geometric_mean(f(row) for *_, row in rows) for f in (before, lambda row: best(row, PEERS) / row["clfuse"])]
    summary = f"Geometric means: {means[0]:.2f}x the best peer untuned, and {means[1]:.2f}x now, which is {gain(rows, ['torch'])} eager PyTorch."
    return f"{times(rows, ['untuned', 'clfuse', *PEERS], derived, sized=True)}\n\n{summary}"


def products(results, peer):
    def speed(size, row):
        rows, inner, cols = map(int, size.split("x"))
        return row | {"flops": 2 * rows * inner * cols / row["clfuse"] / 1e3}

    rows = [(name, size, speed(size, row)) for name, size, row in results.rows("products")]
    derived = [("GFLOP/s", lambda row: number(row["flops"])), ratio(f"{peer} / clfuse", [peer]), FLOOR]
    return times(rows, ["clfuse", peer], derived, sized=True)


def filters(results, peers):
    """The large cases, and the geometric means of the large and the small ones."""
    is_small = lambda size: size in ("16384", "128x128")
    large, small = ([row for row in results.rows("filters") if is_small(row[1]) == wanted] for wanted in (False, True))
    gain_of = lambda row: best(row, peers) / row["clfuse"] if any(peer in row for peer in peers) else None
    derived = [FLOOR, ("best peer / clfuse", lambda row: f"{gain_of(row):.2f}" if gain_of(row) else "")]
    mean = lambda rows: f"{geometric_mean(filter(None, (gain_of(row) for *_, row in rows))):.1f}x"
    quickest, slowest = (number(end(row["clfuse"] for *_, row in small)) for end in (min, max))
    on_small = f"On 16,384 elements they take {quickest} to {slowest} µs" + (f", which is {mean(small)}." if gain_of(small[0][2]) else ".")
    return f"{times(large, ['clfuse', 'floor', *peers], derived, sized=True)}\n\nGeometric mean: {mean(large)} the best peer. {on_small}"


def fourier(results, peers):
    """The large cases, and the geometric mean of the small ones."""
    is_small = lambda size: prod(map(int, size.split("x"))) <= 2**17
    large, small = ([row for row in results.rows("fourier") if is_small(row[1]) == wanted] for wanted in (False, True))
    mean = lambda rows: f"{geometric_mean(best(row, peers) / row['clfuse'] for *_, row in rows):.2f}x"
    quickest, slowest = (number(end(row["clfuse"] for *_, row in small)) for end in (min, max))
    figures = times(large, ["clfuse", *peers], [ratio("best peer / clfuse", peers)], sized=True)
    return f"{figures}\n\nGeometric mean: {mean(large)} the best peer. On 65,536 points or fewer they take {quickest} to {slowest} µs, which is {mean(small)}."


def over_peer(results, peer):
    """Each length, with its time over the peer's."""
    return {int(size.split("x")[1]): row["clfuse"] / row[peer] for _, size, row in results.rows("fourier-lengths")}


def lengths(results, peer, limit):
    ratios = over_peer(results, peer)
    worst = ", ".join(f"{n:,} ({ratios[n]:.2f})" for n in sorted(ratios, key=ratios.get, reverse=True)[:5])
    within = sum(ratio <= limit for ratio in ratios.values())
    return f"Over {len(ratios)} lengths, the geometric mean is {geometric_mean(ratios.values()):.2f} of the peer's time, and {within} are within {limit}. The worst are {worst}."


def first_calls(results):
    seconds = sorted(row["first call"] / 1e6 for *_, row in results.rows("fourier-lengths"))
    return f"With empty caches, a length's first call takes {median(seconds):.2f} s at the median and {seconds[-1]:.1f} s at worst."


def check_answers(rows):
    for name, size, row in rows:
        # The peers draw other random numbers, and k-means magnifies rounding.
        tolerance = {"monte carlo": 2e-2, "asian option": 2e-2, "k-means": 2e-3}.get(name, 1e-3)
        for peer in filter(row.__contains__, [*PEERS, "cupy"]):
            if abs(row[f"answer {peer}"] / row["answer"] - 1) > tolerance:
                sys.exit(f"{name} at {size}: {peer} gives {row[f'answer {peer}']}, clfuse {row['answer']}")


def gpu_blocks(gpu):
    large, middle, small = (gpu.rows("workloads", str(size)) for size in (2**26, 2**19, 1024))
    first, programs = gpu.rows("first-call"), gpu.rows("programs")
    check_answers([row for section in ("programs", "kinds", "middling", "fields", "more-fields", "filters", "fourier", "fourier-lengths") for row in gpu.rows(section)])
    excess = "less launch", lambda row: f"{row['clfuse'] - row['launch']:+.1f}"
    blocks = {
        "gpu": f"{gpu.devices['workloads']}. {gpu.about['peers']}.",
        "gpu-large": times(large, ["clfuse", "floor", "plain", *PEERS], [FLOOR, ratio("best peer / clfuse", PEERS)])
        + f"\n\nGeometric means: {gain(large, ['torch'])} eager PyTorch, {gain(large, ['plain'])} the plain kernel, "
        + f"{gain(large, PEERS)} the best peer.",
        "gpu-small": times(small, ["clfuse", "launch", *PEERS], [excess])
        + f"\n\nGeometric mean: {gain(small, PEERS)} the best peer. At 2¹⁹ elements it is {gain(middle, PEERS)}.",
        "gpu-first": times(first, ["clfuse", "cached", *COMPILED], unit=1e3)
        + f"\n\nGeometric mean: {gain(first, ['torch.compile'])} sooner than torch.compile.",
        "gpu-transfers": times(gpu.rows("transfers"), ["clfuse", "driver", "torch"], [ratio("torch / clfuse", ["torch"])], sized=True),
        "gpu-products": products(gpu, "torch"),
        "gpu-programs": times(programs, ["clfuse", *PEERS], [ratio("best peer / clfuse", PEERS)], unit=1e3, sized=True)
        + f"\n\nGeometric means: {gain(programs, ['torch'])} eager PyTorch, {gain(programs, COMPILED)} the best compiled peer.",
        "gpu-axes": times(gpu.rows("axes"), ["clfuse", "floor", *PEERS], [FLOOR, ratio("best peer / clfuse", PEERS)], sized=True),
        "gpu-kinds": times(gpu.rows("kinds"), ["clfuse", "floor", *PEERS], [FLOOR, ratio("best peer / clfuse", PEERS)], sized=True),
        "gpu-middling": times(gpu.rows("middling"), ["clfuse", "torch"], [ratio("torch / clfuse", ["torch"])], sized=True),
        "gpu-fields": fields(gpu, "fields"),
        "gpu-more-fields": fields(gpu, "more-fields"),
        "gpu-filters": filters(gpu, [*PEERS, "cupy"]),
        "gpu-filters-sweep": sweep(gpu, "filters-sweep"),
        "gpu-fourier": fourier(gpu, [*PEERS, "cupy"]),
        "gpu-fourier-lengths": f"{lengths(gpu, 'torch', 1.1)} {first_calls(gpu)}",
        "gpu-fourier-sweep": sweep(gpu, "fourier-sweep", 8),
        "gpu-rows": row_lengths(gpu),
        "gpu-compositions": compositions(gpu),
        "gpu-long": times(gpu.rows("long-expressions"), ["clfuse", "cached"], unit=1e3),
        "gpu-axes-sweep": sweep(gpu, "axes-sweep", 8),
        "gpu-sweep": sweep(gpu, "sweep"),
        "gpu-functions": sweep(gpu, "functions", 6),
    }
    section = lambda block: block.removeprefix("gpu-")
    return {block: gpu.labelled(section(block), text) if section(block) in gpu.devices else text for block, text in blocks.items()}


def avx512():
    """These results are from `cargo bench -- <sections> --csv <file>`, on a machine with AVX-512."""
    runs = {cores: Results(f"avx512-{cores}-cores") for cores in (2, 16)}
    gains = {cores: {name: row["ndarray"] / row["clfuse"] for name, _, row in run.rows("workloads", str(2**24))} for cores, run in runs.items()}
    rows = [[name, *(f"{own[name]:.2f}" for own in gains.values())] for name in gains[2]]
    rows.append(["geometric mean", *(f"{geometric_mean(own.values()):.2f}" for own in gains.values())])
    return f"{runs[16].about['device']}.\n\n{table(['ndarray / clfuse', *(f'{cores} cores' for cores in runs)], rows)}"


def cpu_blocks(cpu):
    large, middle, small = (cpu.rows("workloads", str(size)) for size in (2**24, 2**19, 1024))
    wide = Results("avx512-2-cores")
    first = wide.rows("first-call")
    typical = lambda who: number(geometric_mean(row[who] for *_, row in first) / 1e3)
    return {
        "cpu": f"{cpu.about['device']}.",
        "cpu-large": times(large, ["clfuse", "floor", "plain", "ndarray"], [ratio("ndarray / clfuse", ["ndarray"])], unit=1e3)
        + f"\n\nGeometric mean: {gain(large, ['ndarray'])} ndarray with rayon. At 2¹⁹ elements it is "
        + f"{gain(middle, ['ndarray'])}, and at 1,024 it is {gain(small, ['ndarray'])}.",
        "cpu-products": products(cpu, "ndarray"),
        "cpu-axes": times(cpu.rows("axes"), ["clfuse", "floor", "ndarray"], [ratio("ndarray / clfuse", ["ndarray"])], sized=True)
        + f"\n\nGeometric mean: {gain(cpu.rows('axes'), ['ndarray'])} ndarray with rayon.",
        "cpu-filters": filters(cpu, ["ndarray"]),
        "cpu-avx512-filters": filters(Results("avx512-16-cores"), ["ndarray"]),
        "cpu-avx512-filters-sweep": sweep(Results("avx512-16-cores"), "filters-sweep", 8),
        "cpu-fourier": fourier(cpu, ["rustfft"]),
        "cpu-fourier-lengths": f"{lengths(cpu, 'rustfft', 1.43)} {first_calls(cpu)}",
        "cpu-avx512-fourier": fourier(Results("avx512-16-cores"), ["rustfft"]),
        "cpu-rows": row_lengths(wide),
        "cpu-compositions": compositions(wide, 5),
        "cpu-long": f"A workload takes {typical('clfuse')} ms, and {typical('cached')} ms in a second process. Of 1,000 operations:\n\n"
        + times(wide.rows("long-expressions"), ["clfuse", "cached"], unit=1e3),
        "cpu-avx512": avx512(),
        "cpu-axes-sweep": sweep(cpu, "axes-sweep", 8),
        "cpu-sweep": sweep(cpu, "sweep"),
        "cpu-functions": sweep(cpu, "functions", 6),
    }


def chart(gpu, cpu):
    import matplotlib.pyplot as plt

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "clfuse", "font.size": 9})
    card = gpu.devices["workloads"].split(";")[0]
    panels = [
        (f"{card}, 2²⁶ elements", gpu.rows("workloads", str(2**26)), {"eager PyTorch": ["torch"], "best of PyTorch and JAX": PEERS}),
        (f"{card}, 1,024 elements", gpu.rows("workloads", "1024"), {"eager PyTorch": ["torch"], "best of PyTorch and JAX": PEERS}),
        ("Two CPU cores, 2²⁴ elements", cpu.rows("workloads", str(2**24)), {"ndarray Zip with rayon": ["ndarray"]}),
    ]
    figure, axes = plt.subplots(1, 3, figsize=(11, 4.4), sharey=True, layout="constrained")
    colours = {"eager PyTorch": "#9db8d2", "best of PyTorch and JAX": "#1f5c99", "ndarray Zip with rayon": "#c9722b"}
    for axis, (title, rows, rivals) in zip(axes, panels):
        height = 0.8 / len(rivals)
        for n, (label, peers) in enumerate(rivals.items()):
            places = [at + (n + 0.5) * height - 0.4 for at in range(len(rows))]
            bars = axis.barh(places, [best(row, peers) / row["clfuse"] for *_, row in rows], height, label=label, color=colours[label])
            axis.bar_label(bars, fmt="%.1f", fontsize=7, padding=2)
        axis.axvline(1, color="black", linewidth=0.8)
        axis.set(title=title, yticks=range(len(rows)), yticklabels=[name for name, *_ in rows], xlabel="their time / clfuse's time")
        axis.margins(x=0.1)
        axis.legend(loc="lower right", frameon=False, fontsize=8)
        axis.spines[["top", "right"]].set_visible(False)
    axes[0].invert_yaxis()
    figure.savefig(ROOT / "docs" / "speed.svg", metadata={"Date": None, "Creator": None})


def lengths_chart(gpu, cpu):
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(1, 2, figsize=(11, 3.4), sharey=True, layout="constrained")
    card = gpu.devices["fourier-lengths"].split(";")[0]
    for axis, (title, results, peer) in zip(axes, [(f"{card}, over cuFFT", gpu, "torch"), ("Two CPU cores, over rustfft", cpu, "rustfft")]):
        ratios = over_peer(results, peer)
        axis.scatter(ratios.keys(), ratios.values(), s=7, color="#1f5c99")
        axis.axhline(1, color="black", linewidth=0.8)
        axis.set(title=title, xscale="log", xlabel="length", ylabel="clfuse's time / theirs")
        axis.spines[["top", "right"]].set_visible(False)
    axes[0].set_ylim(bottom=0)
    figure.savefig(ROOT / "docs" / "fourier.svg", metadata={"Date": None, "Creator": None})


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("device", nargs="?", choices=["gpu", "cpu"])
    parser.add_argument("sections", nargs="*", default=SHARED + ALONE)
    parser.add_argument("--binary")
    parser.add_argument("--seed", type=int, default=SEED, help="for the random compositions")
    arguments = parser.parse_args()
    if arguments.device:
        measure(arguments.device, arguments.binary, arguments.sections, arguments.seed)
    gpu, cpu = Results("gpu"), Results("cpu")
    blocks, page = gpu_blocks(gpu) | cpu_blocks(cpu), ROOT / "docs" / "performance.md"
    fill = lambda match: f"<!-- {match[1]} -->\n{blocks[match[1]]}\n<!-- end -->"
    page.write_text(re.sub(r"<!-- ([\w-]+) -->\n.*?<!-- end -->", fill, page.read_text(), flags=re.S))
    chart(gpu, cpu)
    lengths_chart(gpu, cpu)


if __name__ == "__main__":
    main()
