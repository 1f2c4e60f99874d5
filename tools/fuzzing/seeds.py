"""The models that mutants are made from.

    python tools/fuzzing/seeds.py [TESTS ...]

runs the test suite, and rewrites models/seeds.tar.xz with the smallest models that it ran for each
operator, choice of types and form of storage. Given some tests, it runs those and keeps the seeds
that are there.
"""

import functools
import io
import json
import sys
import tarfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import circlet
from circlet.model import ABSENT, Model, TensorSpec, loader

ROOT = Path(__file__).parents[2]
ARCHIVE = ROOT / "models" / "seeds.tar.xz"
_LARGEST_SEED = 40_000
_LONGEST_HINT = 64


class Seed(NamedTuple):
    name: str
    content: bytes
    hints: dict[str, Any]  # good values of small integer inputs, by position: shapes, axes, indices


def find_seeds(paths: Sequence[Path]) -> list[Seed]:
    """From model files, archives named seeds.tar.xz, and folders of either."""
    files = [file for path in paths for file in sorted([path, *path.rglob("*")])]
    seeds = [seed for file in files if file.name == ARCHIVE.name for seed in _unpack(file)]
    return seeds + [
        Seed(str(file), file.read_bytes(), {})
        for file in files
        if file.suffix in (".tflite", ".circle") and 0 < file.stat().st_size <= _LARGEST_SEED
    ]


def _unpack(path: Path) -> Iterator[Seed]:
    with tarfile.open(path) as archive:
        for member in archive:
            hints = json.loads(member.pax_headers["comment"])
            yield Seed(member.name, archive.extractfile(member).read(), hints)


def _pack(seeds: Sequence[Seed], path: Path) -> None:
    with tarfile.open(path, "w:xz") as archive:
        for seed in seeds:
            member = tarfile.TarInfo(seed.name)
            member.size = len(seed.content)
            member.pax_headers = {"comment": json.dumps(seed.hints)}
            archive.addfile(member, io.BytesIO(seed.content))


class _Collector:
    """A pytest plugin that watches every load and run."""

    def __init__(self) -> None:
        self.best: dict[object, Seed] = {}

    def pytest_collection_modifyitems(self, items: list) -> None:
        """The models beside the checkout are not ours to commit."""
        items[:] = [item for item in items if "shared" not in item.fixturenames]

    def pytest_sessionstart(self) -> None:
        run, parse = circlet.Interpreter.run, loader._parse

        def parsed(*arguments: Any) -> Model:
            model = parse(*arguments)
            self._offer(model, (), _storage_features(model))
            return model

        @functools.wraps(run)
        def watched(net: circlet.Interpreter, *inputs: Any) -> list[np.ndarray]:
            results = run(net, *inputs)
            if not hasattr(net, "is_collected") and all(result.size for result in results):
                net.is_collected = True
                self._offer(net.model, inputs, _operator_features(net.model))
            return results

        circlet.Interpreter.run, loader._parse = watched, parsed

    def _offer(self, model: Model, inputs: Sequence[Any], features: Iterator[object]) -> None:
        hints = {
            str(position): value.tolist()
            for position, value in enumerate(inputs)
            if isinstance(value, np.ndarray) and value.dtype in (np.int32, np.int64)
            if value.size <= _LONGEST_HINT
        }
        names = [operator.name for operator in model.subgraphs[0].operators] or ["empty"]
        seed = Seed(f"{names[-1]}.{model.format}", model.content, hints)
        for feature in features if len(model.content) <= _LARGEST_SEED else ():
            if feature not in self.best or len(seed.content) < len(self.best[feature].content):
                self.best[feature] = seed


def _storage_features(model: Model) -> Iterator[object]:
    has_files = b"PK\3\4" in model.content
    yield from ((name, len(data), has_files) for name, data in model.metadata.items())
    for tensor in (tensor for subgraph in model.subgraphs for tensor in subgraph.tensors):
        if sparsity := tensor.raw.sparsity:
            yield tensor.type, *(level.indices is None for level in sparsity.levels)


def _operator_features(model: Model) -> Iterator[object]:
    for subgraph in model.subgraphs:
        yield tuple(operator.name for operator in subgraph.operators[:4]), len(model.signatures)
        for operator in subgraph.operators:
            indices = (*operator.inputs[:3], *operator.outputs[:1])
            forms = (None if i == ABSENT else _form(subgraph.tensors[i]) for i in indices)
            yield operator.name, *forms


def _form(tensor: TensorSpec) -> object:
    scales = tensor.quantization and (
        tensor.quantization.is_per_tensor,
        tensor.quantization.block_size > 0,
    )
    return tensor.type, tensor.read is None, tensor.is_variable, scales


def main() -> None:
    import pytest

    collector = _Collector()
    tests = sys.argv[1:] or ["--ignore", str(ROOT / "tests/fuzzing"), str(ROOT / "tests")]
    pytest.main(["-q", *tests], [collector])
    kept = [seed._replace(name=seed.name.partition("-")[2]) for seed in _unpack(ARCHIVE)]
    found = [*collector.best.values(), *(kept if sys.argv[1:] else ())]
    seeds = {seed.content: seed for seed in found}.values()
    ordered = sorted(seeds, key=lambda seed: (seed.name, seed.content))
    _pack([seed._replace(name=f"{n}-{seed.name}") for n, seed in enumerate(ordered)], ARCHIVE)
    print(f"{len(ordered)} seeds in {ARCHIVE}")


if __name__ == "__main__":
    main()
