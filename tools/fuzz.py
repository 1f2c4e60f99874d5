"""Checks that damaged models give a result or a CircletError, and nothing else.

    python tools/fuzz.py --count 200000 [--seed 1] [FOLDER ...]
    python tools/fuzz.py --first 1234 --count 1 --save build/mutants

A mutant depends only on the models, --seed and its lineage. Needs fork, so not Windows.
"""

import argparse
import faulthandler
import multiprocessing
import re
import resource
import signal
import sys
import tempfile
import traceback
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from random import Random
from typing import IO, NamedTuple

from circlet.kernels import all_kernels
from fuzzing.mutations import as_damaged_package, mutate
from fuzzing.seeds import ROOT, Seed, find_seeds
from fuzzing.trial import try_model

CAP_BYTES = 2**30  # of address space, beyond what a child starts with
CAP_SECONDS = 10  # of processor time for one mutant, which may have to compile
LINEAGE = 8  # mutants in a row, each made from the last of them that ran
_MUTANTS_PER_CHILD = 20_000


class Outcome(NamedTuple):
    number: int
    mutant: Seed | None  # None if making it failed
    kind: str  # "refused", "loaded", "ran", or the place and kind of a finding
    detail: str = ""

    @property
    def is_finding(self) -> bool:
        return self.kind not in ("refused", "loaded", "ran")


def fuzz(seeds: Sequence[Seed], seed: int, numbers: range) -> Iterator[Outcome]:
    """One outcome for each number, in order. One child process runs at a time."""
    all_kernels()
    # Few models have metadata, which has a parser of its own.
    seeds = [*seeds, *[each for each in seeds if b"TFLITE_METADATA" in each.content] * 5]
    while numbers:
        for outcome in _run_child(seeds, seed, numbers[:_MUTANTS_PER_CHILD]):
            numbers = numbers[1:]
            yield outcome


def _run_child(seeds: Sequence[Seed], seed: int, numbers: range) -> Iterator[Outcome]:
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    with tempfile.TemporaryFile("w+") as log, receiver:
        child = context.Process(target=_work, args=(seeds, seed, numbers, sender, log), daemon=True)
        child.start()
        sender.close()
        for number in numbers:
            mutant = None
            try:
                mutant = receiver.recv()
                yield Outcome(number, mutant, *receiver.recv())
            except EOFError:
                child.join()
                log.seek(0)
                yield Outcome(number, mutant, _cause_of_death(child.exitcode, log.read()))
                break
        child.join()


def _work(seeds: Sequence[Seed], seed: int, numbers: range, sender: Connection, log: IO) -> None:
    """For each number, sends the mutant and then what became of it."""
    _cap_memory()
    faulthandler.enable(log)
    for timeout in (signal.SIGPROF, signal.SIGALRM):
        signal.signal(timeout, signal.SIG_DFL)
        faulthandler.register(timeout, log, all_threads=False, chain=True)
    for number in numbers:
        signal.setitimer(signal.ITIMER_PROF, CAP_SECONDS)
        signal.setitimer(signal.ITIMER_REAL, 30 * CAP_SECONDS)  # a deadlock takes no processor time
        random = Random(f"{seed} {number}")
        if number % LINEAGE == 0 or number == numbers.start:
            parent = random.choice(seeds)
        content = mutate(parent.content, random)
        if is_packaged := random.random() < 0.02:
            content = as_damaged_package(content, random)
        sender.send(mutant := parent._replace(content=content))
        sender.send(verdict := _judge(mutant, random))
        if verdict[0] == "ran" and not is_packaged:
            parent = mutant


def _judge(mutant: Seed, random: Random) -> tuple[str, str]:
    try:
        with warnings.catch_warnings(action="error"):
            return try_model(mutant.content, mutant.hints, random), ""
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        place = _place([(frame.filename, frame.lineno) for frame in reversed(frames)])
        return f"{place}: {type(error).__name__}", str(error)[:200]


def _cap_memory() -> None:
    status = Path("/proc/self/statm")
    if status.exists():  # macOS does not enforce this cap
        import circlet.native.jit.compiler  # noqa: F401 (its libraries are not the mutants' doing)

        size = int(status.read_text().split()[0]) * resource.getpagesize() + CAP_BYTES
        resource.setrlimit(resource.RLIMIT_AS, (size, size))


def _cause_of_death(status: int, log: str) -> str:
    kind = "hang" if -status in (signal.SIGPROF, signal.SIGALRM) else f"crash with status {status}"
    return f"{_place(re.findall(r'File .(.*)., line ([0-9]+)', log))}: {kind}"


def _place(frames: Sequence[tuple[str, object]]) -> str:
    """The innermost frames that are circlet's own."""
    places = [f"{file.rpartition('/circlet/')[2]}:{line}" for file, line in frames]
    own = [place for place in places if not place.startswith("/")]
    return " < ".join(own[:2] or places[:2])


def _report(outcome: Outcome, folder: Path | None) -> None:
    number, mutant, kind, detail = outcome
    print(f"{number} of {mutant.name if mutant else 'no mutant'}: {kind} {detail}", flush=True)
    if folder and mutant:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.tflite").write_bytes(mutant.content)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", nargs="*", type=Path, default=[ROOT / "models"])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--save", type=Path, help="a folder for the first mutant of each finding")
    arguments = parser.parse_args()
    seeds, counts, findings = find_seeds(arguments.folders), Counter(), set()
    if not seeds:
        parser.error("the folders hold no small model")
    first = arguments.first - arguments.first % LINEAGE
    numbers = range(first, arguments.first + arguments.count)
    for outcome in fuzz(seeds, arguments.seed, numbers):
        counts[outcome.kind] += 1
        if outcome.is_finding and outcome.kind not in findings:
            findings.add(outcome.kind)
            _report(outcome, arguments.save)
        if counts.total() % 1000 == 0 and sys.stderr.isatty():
            print(f"{counts.total():,}", end="\r", file=sys.stderr)
    print(f"{len(numbers):,} mutants of {len(seeds):,} models")
    for kind, count in counts.most_common():
        print(f"{count:9,} {kind}")
    return 1 if findings else 0


if __name__ == "__main__":
    sys.exit(main())
