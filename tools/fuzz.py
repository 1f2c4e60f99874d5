"""Checks that damaged models give a CircletError, or the same results however they are run.

    python tools/fuzz.py --count 200000 [--seed 1] [FOLDER ...]
    python tools/fuzz.py --first 1234 --count 1 --save build/mutants

A mutant depends only on the models, --seed and its lineage. Needs fork, so not Windows.
"""

import argparse
import faulthandler
import math
import multiprocessing
import os
import re
import resource
import signal
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from random import Random
from typing import IO, NamedTuple

from child_python import ChildPython
from circlet.kernels import all_kernels
from circlet.native.codegen.backends import available_instruction_sets, instruction_set
from fuzzing.c_arrays import as_damaged_c_source
from fuzzing.judge import Disagreement
from fuzzing.mutations import as_damaged_package, mutate
from fuzzing.network_operators import TYPES
from fuzzing.networks import random_network
from fuzzing.seeds import ROOT, Seed, find_seeds
from fuzzing.trial import Witnesses, try_model

CAP_BYTES = 2**30  # of address space, beyond what a child starts with
CAP_SECONDS = 10  # of processor time for one mutant, which may have to compile
LINEAGE = 8  # mutants in a row, each made from the last of them that ran
_MUTANTS_PER_CHILD = 20_000
_REPORTS_PER_KIND = 5
_OWN_PARSERS = re.compile(b"TFLITE_METADATA|COMPRESSION_METADATA|TFLM_DECODE|TensorList")


class Campaign(NamedTuple):
    seeds: Sequence[Seed]
    seed: int = 1
    networks: float = 0.1  # the share of lineages that are of generated networks
    witnesses: Witnesses = Witnesses()


class Outcome(NamedTuple):
    number: int
    mutant: Seed | None  # None if making it failed
    kind: str  # "refused", "loaded", "ran", or the place and kind of a finding
    detail: str = ""
    tally: Counter | None = None  # of what was compared

    @property
    def is_finding(self) -> bool:
        return self.kind not in ("refused", "loaded", "ran")


def fuzz(campaign: Campaign, numbers: range) -> Iterator[Outcome]:
    """One outcome for each number, in order. One child process runs at a time."""
    all_kernels()
    rare = [each for each in campaign.seeds if _OWN_PARSERS.search(each.content)]
    campaign = campaign._replace(seeds=[*campaign.seeds, *rare * 5])
    while numbers:
        for outcome in _run_child(campaign, numbers[:_MUTANTS_PER_CHILD]):
            numbers = numbers[1:]
            yield outcome


def _run_child(campaign: Campaign, numbers: range) -> Iterator[Outcome]:
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    with tempfile.TemporaryFile("w+") as log, receiver:
        child = context.Process(target=_work, args=(campaign, numbers, sender, log), daemon=True)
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


def _work(campaign: Campaign, numbers: range, sender: Connection, log: IO) -> None:
    """For each number, sends the mutant and then what became of it."""
    _cap_memory()
    faulthandler.enable(log)
    for timeout in (signal.SIGPROF, signal.SIGALRM):
        signal.signal(timeout, signal.SIG_DFL)
        faulthandler.register(timeout, log, all_threads=False, chain=True)
    for number in numbers:
        signal.setitimer(signal.ITIMER_PROF, CAP_SECONDS)
        signal.setitimer(signal.ITIMER_REAL, 30 * CAP_SECONDS)  # a deadlock takes no processor time
        random = Random(f"{campaign.seed} {number}")
        if number % LINEAGE == 0 or number == numbers.start:
            is_generated = random.random() < campaign.networks
            parent = random.choice(campaign.seeds)
        if is_generated and number % 2 == 0:  # most changes break a network, so few are made
            type = random.choice((*TYPES, "float32", "float32", "int8"))
            parent = Seed(f"a {type} network", random_network(random.getrandbits(32), type), {})
            content = parent.content
        else:
            content = mutate(parent.content, random)
        if is_wrapped := random.random() < 0.04:
            content = random.choice((as_damaged_package, as_damaged_c_source))(content, random)
        sender.send(mutant := parent._replace(content=content))
        sender.send(verdict := _judge(mutant, random, campaign.witnesses))
        if verdict[0] == "ran" and not is_wrapped:
            parent = mutant


def _judge(mutant: Seed, random: Random, witnesses: Witnesses) -> tuple:
    tally = Counter()
    try:
        with warnings.catch_warnings(action="error"):
            return try_model(mutant, random, witnesses, tally), "", tally
    except Disagreement as error:
        kind, detail = error.args
        return f"{mutant.name.rpartition('-')[2]}: {kind}", detail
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
    number, mutant, kind, detail, _ = outcome
    print(f"{number} of {mutant.name if mutant else 'no mutant'}: {kind} {detail}", flush=True)
    if folder and mutant:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.tflite").write_bytes(mutant.content)


def _python_for(back_end: str) -> str:
    is_here = any(isa.name == back_end for isa in available_instruction_sets())
    return sys.executable if is_here else str(ROOT / "tools" / "arm_python.sh")


def _witnesses(back_ends: Sequence[str], checkout: Path | None) -> Witnesses:
    others = [ChildPython(name, {"CIRCLET_ISA": name}, _python_for(name)) for name in back_ends]
    if not checkout:
        return Witnesses(others)
    path = os.pathsep.join(str(checkout.absolute() / name) for name in ("interpreter", "generated"))
    return Witnesses(others, ChildPython("the other release", {"PYTHONPATH": path}))


def _parser() -> argparse.ArgumentParser:
    here = {isa.name for isa in available_instruction_sets()}
    names, others = sorted({*here, "neon"}), sorted(here - {instruction_set().name})
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", nargs="*", type=Path, default=[ROOT / "models"])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--save", type=Path, help="a folder for the mutants that are reported")
    parser.add_argument("--networks", type=float, default=0.1, help="the share that is generated")
    parser.add_argument("--back-ends", nargs="*", choices=names, default=others, help="to compare")
    parser.add_argument("--against", type=Path, help="a checkout whose integers must be the same")
    parser.add_argument("--minutes", type=float, default=math.inf, help="stop early after so many")
    return parser


def main() -> int:
    arguments = _parser().parse_args()
    seeds, counts, findings = find_seeds(arguments.folders), Counter(), set()
    if not seeds:
        sys.exit("the folders hold no small model")
    first = arguments.first - arguments.first % LINEAGE
    numbers = range(first, arguments.first + arguments.count)
    witnesses = _witnesses(arguments.back_ends, arguments.against)
    end, tally = time.monotonic() + 60 * arguments.minutes, Counter()
    for outcome in fuzz(Campaign(seeds, arguments.seed, arguments.networks, witnesses), numbers):
        counts[outcome.kind] += 1
        tally.update(outcome.tally)
        if outcome.is_finding and counts[outcome.kind] <= _REPORTS_PER_KIND:
            findings.add(outcome.kind)
            _report(outcome, arguments.save)
        if counts.total() % 1000 == 0 and sys.stderr.isatty():
            print(f"{counts.total():,}", end="\r", file=sys.stderr)
        if time.monotonic() > end:
            break
    print(f"{counts.total():,} mutants of {len(seeds):,} models")
    for kind, count in [*counts.most_common(), *sorted((+tally).items())]:
        print(f"{count:9,} {kind}")
    return 1 if findings else 0


if __name__ == "__main__":
    sys.exit(main())
