"""Rewrites the stored results that stand in for tflite-micro where it has no wheel.

The kernels' tests are run with circlet taken out. Of the models that they give to tflite-micro, the
largest small one for each set of operators and types becomes a case folder.
"""

import tarfile
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import circlet
import peers
from circlet.data.formats.cases import Run, write_case
from circlet.model import Model, load_model
from circlet.workbench.conformance import output_tolerances

ROOT = Path(__file__).parents[1]
ARCHIVE = ROOT / "tests" / "conformance" / "micro_results.tar.xz"
_LARGEST_CASE = 4_000  # bytes


def name_of(model: Model) -> str:
    main = model.subgraphs[0]
    types = [main.tensors[index].type for index in (*main.inputs[:1], *main.outputs[:1])]
    return "-".join([*sorted(model.operator_names), *dict.fromkeys(types)])


def size_of(model: Model, runs: list[Run]) -> int:
    arrays = (array for run in runs for array in (*run.inputs, *run.outputs))
    return len(model.content) + sum(array.nbytes for array in arrays)


def is_whole(model: Model, runs: list[Run]) -> bool:
    """tflite-micro does not write the slots past a detector's count."""
    is_detector = "TFLite_Detection_PostProcess" in name_of(model)
    return not is_detector or all(run.outputs[3] == run.outputs[2].size for run in runs)


def collect() -> dict[str, tuple[Model, list[Run]]]:
    cases, run_micro = [], peers.run_micro

    def watched(content, runs):
        results = run_micro(content, runs)
        inputs = [[np.array(value) for value in run] for run in runs]
        cases.append((load_model(content), list(map(Run, inputs, results))))
        return results

    def skip(self, model, threads=1, **options):
        pytest.skip("only the peer's results are wanted")

    with (
        mock.patch.object(peers, "run_micro", watched),
        mock.patch.object(circlet.Interpreter, "__init__", skip),
    ):
        pytest.main(["-q", "--tb=short", str(ROOT / "tests" / "kernels")])

    def merit(case):
        size = size_of(*case)
        return size if size <= _LARGEST_CASE else -size

    return {name_of(case[0]): case for case in sorted(cases, key=merit) if is_whole(*case)}


def main() -> None:
    peers.import_micro()
    cases = collect()
    with tempfile.TemporaryDirectory() as scratch, tarfile.open(ARCHIVE, "w:xz") as archive:
        for name, (model, runs) in sorted(cases.items()):
            details = {"oracle": "tflite-micro", "atol_per_output": output_tolerances(runs, None)}
            Path(scratch, name).mkdir()
            write_case(Path(scratch, name), model, runs, details)
            archive.add(Path(scratch, name), name)
    print(f"{len(cases)} cases in {ARCHIVE}")


if __name__ == "__main__":
    main()
