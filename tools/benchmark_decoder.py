"""Measures a decoder's step time and peak memory in circlet and in LiteRT. Linux only.

    python tools/benchmark_decoder.py MODEL.tflite [--signature decode] [--threads 1]

Each runtime gets fresh processes, in turns. A step takes and gives numpy arrays. Inputs
start as zeros; an output that has the name of an input, as a cache does, is fed to the next step.
"""

import argparse
import multiprocessing
import resource
import statistics
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

Arrays = dict[str, np.ndarray]
Opened = tuple[Callable[..., Arrays], Arrays]  # the signature's function, and its first inputs


class Figures(NamedTuple):
    step_ms: float  # the median
    peak_mb: float
    first_step_s: float  # with importing and loading


def open_circlet(options: argparse.Namespace) -> Opened:
    import circlet

    signature = circlet.Interpreter(options.model, threads=options.threads).signatures[
        options.signature
    ]
    specs = signature.inputs.items()
    return signature.run, {name: np.zeros(spec.shape, spec.dtype) for name, spec in specs}


def open_litert(options: argparse.Namespace) -> Opened:
    from ai_edge_litert.interpreter import Interpreter

    net = Interpreter(options.model, num_threads=options.threads)
    runner = net.get_signature_runner(options.signature)
    details = runner.get_input_details().items()
    return runner, {name: np.zeros(item["shape"], item["dtype"]) for name, item in details}


def measure(open_model: Callable[..., Opened], options: argparse.Namespace) -> Figures:
    times = [time.perf_counter()]
    step, inputs = open_model(options)
    for _ in range(1 + options.steps):
        inputs |= {name: value for name, value in step(**inputs).items() if name in inputs}
        times.append(time.perf_counter())
    first, *later = np.diff(times)
    peak_kib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return Figures(1e3 * statistics.median(later), peak_kib * 1024 / 1e6, first)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--signature", default="decode")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--steps", type=int, default=40)
    parser.add_argument("--rounds", type=int, default=3, help="the best of each figure counts")
    options = parser.parse_args()
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        turns = [open_circlet, open_litert] * options.rounds
        results = [pool.apply(measure, (open_model, options)) for open_model in turns]
    ours, theirs = (np.min(results[first::2], axis=0) for first in range(2))
    print(f"{'':14}{'circlet':>9}{'LiteRT':>9}{'ratio':>7}")
    for name, own, other in zip(Figures._fields, ours, theirs, strict=True):
        print(f"{name:14}{own:9.2f}{other:9.2f}{own / other:7.2f}")


if __name__ == "__main__":
    main()
