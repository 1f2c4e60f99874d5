"""Peak memory of `circlet eval` over 100,000 samples, and of `--stream` over an hour of sound.

python tools/benchmark_inputs.py micro_speech.tflite audio_preprocessor_int8.tflite
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

DIGITS = Path(__file__).resolve().parents[1] / "models" / "digits"
SAMPLES, SECONDS, RATE = 100_000, 3600, 16000


def write_data(folder: Path) -> None:
    import numpy as np
    import soundfile

    with np.load(DIGITS / "held_out.npz") as data:
        picks = np.arange(SAMPLES) % len(data["digits"])
        pixels, digits = data["pixels"][picks], data["digits"][picks]
    np.savez(folder / "data.npz", x=np.float32(pixels / 255), y=digits)
    header = ",".join([*(f"p{k}" for k in range(64)), "label"])
    rows = np.column_stack([pixels.reshape(SAMPLES, -1), digits])
    np.savetxt(folder / "data.csv", rows, "%d", ",", header=header, comments="")
    for digit in range(10):
        (folder / "files" / str(digit)).mkdir(parents=True)
    for number, (picture, digit) in enumerate(zip(pixels, digits, strict=True)):
        (folder / f"files/{digit}/{number}.pgm").write_bytes(b"P5 8 8 255\n" + picture.tobytes())
    generator = np.random.default_rng(0)
    with soundfile.SoundFile(folder / "hour.wav", "w", RATE, 1) as file:
        for _ in range(SECONDS):
            file.write(generator.normal(0, 0.02, RATE))
    (folder / "labels.txt").write_text("silence\nunknown\nyes\nno\n")


def measure(folder: str, *arguments: object) -> tuple[float, float]:
    """Megabytes and CPU seconds. Linux counts this process's peak too, so it stays small."""
    command = [sys.executable, "-m", "circlet", *map(str, arguments)]
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    unit = 1 if sys.platform == "darwin" else 1024
    return usage.ru_maxrss * unit / 1e6, usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", type=os.path.abspath)
    parser.add_argument("frontend", type=os.path.abspath)
    given = parser.parse_args()
    judge = "eval", DIGITS / "digits.tflite"
    listen = "run", given.network, "hour.wav", "--stream", "--hop", 1, "--labels", "labels.txt"
    listen += "--frontend", given.frontend, "--frontend-hop", 320
    jobs = {
        "eval, .npz": (*judge, "data.npz"),
        "eval, .csv": (*judge, "data.csv", "--range", "0,1"),
        "eval, folder": (*judge, "files"),
        "stream, events": (*listen, "--threshold", 0.9),
        "stream, each frame printed": (*listen, "--top", 1),
        "stream, features saved": (
            *("run", given.frontend, "hour.wav", "--stream", "--hop", 320, "-o", "features.npz"),
        ),
    }
    with tempfile.TemporaryDirectory() as folder:
        writer = multiprocessing.get_context("spawn").Process(
            target=write_data, args=[Path(folder)]
        )
        writer.start()
        writer.join()
        for name, arguments in jobs.items():
            measure(folder, *arguments, "--samples", 100)  # fills the compile cache
            megabytes, seconds = measure(folder, *arguments)
            print(f"{name:28}{megabytes:6.0f} MB{seconds:7.1f} s", flush=True)


if __name__ == "__main__":
    main()
