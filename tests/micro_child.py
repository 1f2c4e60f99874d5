"""Runs models in tflite-micro, each in a process of its own: some abort it, or never end."""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import peers

CPU_SECONDS = 10


def try_in_micro(trials):
    """For each (model, inputs), the outputs of one run, or None if there was no result."""
    peers.import_micro()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "trials").write_bytes(pickle.dumps(trials))
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        subprocess.run([sys.executable, __file__, folder], env=environment, check=True)
        results = (Path(folder, str(number)) for number in range(len(trials)))
        return [pickle.loads(path.read_bytes()) if path.exists() else None for path in results]


def main(folder):
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    peers.import_micro()
    for number, (model, inputs) in enumerate(pickle.loads((folder / "trials").read_bytes())):
        if child := os.fork():
            os.waitpid(child, 0)
            continue
        try:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
            signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
            [outputs] = peers.run_micro(model, [inputs])
            (folder / str(number)).write_bytes(pickle.dumps(outputs))
        finally:
            os._exit(0)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
