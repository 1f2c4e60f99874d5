"""Times circlet beside LiteRT (with XNNPACK) and tflite-micro, arrays in to arrays out.

    python tools/benchmark.py FOLDER_OR_MODEL... [--threads 2] [--chart speed.svg]

Each model gets a process of its own, since a peer may abort on it. In that process the runtimes
take turns in short bursts, so that a busy machine slows all of them alike. Prints Markdown.
"""

import argparse
import faulthandler
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import NamedTuple

import numpy as np

import circlet
from peers import PeerMissing, PeerRefused, litert_runner, micro_runner

ROUNDS = 9
BURST_SECONDS = 0.03
PEER_SECONDS = 30  # for a first run: tflite-micro never ends some loops


class Row(NamedTuple):
    name: str
    microseconds: dict[str, float]  # by runtime; one that refuses the model is left out

    def ratio(self, peer: str) -> float | None:
        theirs = self.microseconds.get(peer)
        return self.microseconds["circlet"] / theirs if theirs else None


def find_models(paths: list[Path]) -> Iterator[Path]:
    for path in paths:
        files = sorted(path.rglob("*")) if path.is_dir() else [path]
        yield from (file for file in files if file.suffix in (".tflite", ".circle"))


def sample_inputs(path: Path, net: circlet.Interpreter) -> list[np.ndarray]:
    """A case folder's first inputs, or else noise."""
    if (stored := path.with_name("data.npz")).exists():
        with np.load(stored) as data:
            return [data[f"r0_in{position}"] for position in range(len(net.inputs))]
    rng = np.random.default_rng(0)
    highest = [100 if spec.quantization else 1 for spec in net.inputs]
    return [
        np.asarray(rng.uniform(0, high, spec.shape)).astype(
            "S" if spec.type == "string" else spec.dtype
        )
        for spec, high in zip(net.inputs, highest, strict=True)
    ]


def burst(run: Callable[..., object], inputs: list[np.ndarray]) -> float:
    times: list[float] = []
    end = time.perf_counter() + BURST_SECONDS
    while not times or time.perf_counter() < end:
        start = time.perf_counter()
        run(*inputs)
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e6


def measure(path: Path, threads: int, peers: tuple[str, ...]) -> dict[str, float]:
    net = circlet.Interpreter(path, threads)
    inputs, content = sample_inputs(path, net), path.read_bytes()
    openers = {
        "LiteRT": lambda: litert_runner(content, inputs, "AUTO", threads),
        "tflite-micro": lambda: micro_runner(content),
    }
    runs = {"circlet": net.run}
    for peer in peers:
        faulthandler.dump_traceback_later(PEER_SECONDS, exit=True, file=sys.__stderr__)
        try:
            run = openers[peer]()
            run(*inputs)
            runs[peer] = run
        except (PeerMissing, PeerRefused):
            continue
        finally:
            faulthandler.cancel_dump_traceback_later()
    rounds = [{name: burst(run, inputs) for name, run in runs.items()} for _ in range(ROUNDS)]
    return {name: statistics.median(times[name] for times in rounds) for name in runs}


def measure_apart(path: Path, threads: int) -> dict[str, float]:
    for peers in (("LiteRT", "tflite-micro"), ("LiteRT",), ("tflite-micro",)):
        try:
            with ProcessPoolExecutor(1) as pool:
                return pool.submit(measure, path, threads, peers).result()
        except BrokenProcessPool:
            continue
    return measure(path, threads, ())


def table_line(row: Row) -> str:
    times = [row.microseconds.get(name) for name in ("circlet", "LiteRT", "tflite-micro")]
    litert, micro = row.ratio("LiteRT"), row.ratio("tflite-micro")
    cells = [
        *(f"{value:,.1f}" if value else "-" for value in times),
        f"{litert:.2f}" if litert else "-",
        f"{1 / micro:.{0 if micro < 0.1 else 2}f}" if micro else "-",
    ]
    return f"| {row.name} | {' | '.join(cells)} |"


def draw_chart(rows: list[Row], path: Path) -> None:
    from matplotlib import rcParams
    from matplotlib.figure import Figure

    rcParams.update({"svg.fonttype": "none", "text.parse_math": False})
    ratios = {row.name: ratio for row in rows if (ratio := row.ratio("LiteRT"))}
    figure = Figure(figsize=(8, 1 + 0.24 * len(ratios)), layout="constrained")
    axes = figure.subplots()
    colours = ["tab:blue" if ratio <= 1 else "tab:red" for ratio in ratios.values()]
    bars = axes.barh(list(ratios), [ratio - 1 for ratio in ratios.values()], left=1, color=colours)
    axes.bar_label(bars, [f"{ratio:.2f}" for ratio in ratios.values()], padding=3)
    axes.axvline(1, color="black", linewidth=1)
    axes.set(xlabel="circlet's time over LiteRT's; less is better", ylim=(len(ratios), -1))
    axes.set_xscale("log")
    axes.margins(x=0.1)
    axes.xaxis.set_major_formatter("{x:g}")
    figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--chart", type=Path, help="an .svg or .png file to draw; needs .[chart]")
    arguments = parser.parse_args()
    print("| model | circlet, µs | LiteRT, µs | micro, µs | over LiteRT | micro over circlet |")
    print("|---|--:|--:|--:|--:|--:|")
    rows = []
    for path in find_models(arguments.paths):
        name = path.parent.name if path.stem == "model" else path.name
        try:
            rows.append(Row(name, measure_apart(path, arguments.threads)))
            print(table_line(rows[-1]), flush=True)
        except circlet.CircletError as error:
            print(f"| {name} | {type(error).__name__} | | | | |", flush=True)
    if ratios := [ratio for row in rows if (ratio := row.ratio("LiteRT"))]:
        mean = statistics.geometric_mean(ratios)
        print(f"\nOver LiteRT: geometric mean {mean:.2f}, worst {max(ratios):.2f}.")
    if arguments.chart:
        draw_chart(rows, arguments.chart)


if __name__ == "__main__":
    main()
