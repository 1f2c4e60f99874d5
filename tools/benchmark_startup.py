"""Measures start-up time, and how load time and memory grow. Linux only.

    python tools/benchmark_startup.py MODEL.tflite

Every figure comes from fresh processes, and is given beside the one that it is compared with.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from model_builder import ModelBuilder

RUN_ONCE = """
import sys, numpy, circlet
net = circlet.Interpreter(sys.argv[1])
net.run(*[numpy.zeros(spec.shape, spec.dtype) for spec in net.inputs])
print("numba" in sys.modules)
"""
RUN_ONCE_IN_LITERT = """
import sys, numpy
from ai_edge_litert.interpreter import Interpreter
net = Interpreter(sys.argv[1])
net.allocate_tensors()
for detail in net.get_input_details():
    net.set_tensor(detail["index"], numpy.zeros(detail["shape"], detail["dtype"]))
net.invoke()
[net.get_tensor(detail["index"]) for detail in net.get_output_details()]
"""
LOAD_AND_RUN = """
import gc, sys, time, numpy, circlet

def megabytes():
    gc.collect()
    with open("/proc/self/statm") as status:
        return int(status.read().split()[1]) * {page_bytes} / 1e6

before, start = megabytes(), time.perf_counter()
net = circlet.Interpreter(sys.argv[1])
seconds = time.perf_counter() - start
inputs = [numpy.zeros(spec.shape, spec.dtype) for spec in net.inputs]
net.run(*inputs)
loaded = megabytes()
for _ in range(int(sys.argv[2])):
    net.run(*inputs)
print(seconds, loaded - before, megabytes() - loaded)
""".replace("{page_bytes}", str(os.sysconf("SC_PAGE_SIZE")))


def run_script(script: str, *arguments: object) -> tuple[float, str]:
    command = [sys.executable, "-c", script, *map(str, arguments)]
    start = time.perf_counter()
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return time.perf_counter() - start, output.strip()


def dense_chain(layers: int, width: int) -> bytes:
    rng, graph = np.random.default_rng(0), ModelBuilder()
    value = graph.input([1, width], "int8", scale=1.0)
    for _ in range(layers):
        weights = graph.constant(rng.integers(-127, 128, [width, width], np.int8), scale=1e-3)
        source, value = value, graph.tensor([1, width], "int8", scale=1.0)
        graph.operator("FULLY_CONNECTED", [source, weights], [value], "FullyConnectedOptions")
    graph.outputs(value)
    return graph.build()


def report_start(model: Path) -> None:
    print(f"empty cache: {run_script(RUN_ONCE, model)[0]:.1f} s")
    pairs = [
        (run_script(RUN_ONCE, model), run_script(RUN_ONCE_IN_LITERT, model)) for _ in range(15)
    ]
    ours, theirs = (statistics.median(run[0] for run in side) for side in zip(*pairs, strict=True))
    print(f"warm cache: {ours:.3f} s, LiteRT {theirs:.3f} s, ratio {ours / theirs:.2f}")
    print(f"imports numba with a warm cache: {pairs[-1][0][1]}")
    growth = float(run_script(LOAD_AND_RUN, model, 100_000)[1].split()[2])
    print(f"memory gained over 100,000 runs: {growth:.1f} MB")


def report_growth(folder: Path, what: str, chains: dict[str, tuple[int, int]]) -> None:
    for name, shape in chains.items():
        path = folder / "chain.tflite"
        path.write_bytes(dense_chain(*shape))
        outputs = [run_script(LOAD_AND_RUN, path, 0)[1].split() for _ in range(3)]
        seconds, megabytes, _ = np.array(outputs, float).min(axis=0)
        print(f"{name} {what}: loads in {seconds:.2f} s, holds {megabytes:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    model = parser.parse_args().model
    with tempfile.TemporaryDirectory() as folder:
        os.environ["CIRCLET_CACHE_DIR"] = folder
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
        report_start(model)
        report_growth(Path(folder), "operators", {"1,000": (1000, 16), "10,000": (10_000, 16)})
        report_growth(Path(folder), "MB of weights", {"20": (20, 1000), "200": (200, 1000)})


if __name__ == "__main__":
    main()
