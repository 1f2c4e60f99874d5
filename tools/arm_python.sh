#!/usr/bin/env bash
# A 64-bit Arm Python with this checkout on its path, under qemu-user, to check the NEON back end:
#
#     tools/arm_python.sh -m circlet test models/fixtures
#
# Needs Debian's qemu-user, micromamba and pip. The first call installs into build/arm.
# The tests take their expected values from the peers in .venv, which `make lint` installs:
# tflite-micro has no wheel for Arm, and LiteRT's optimised kernels crash under qemu.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
arm=$root/build/arm

if [ ! -d "$arm/packages" ]; then
    micromamba create --quiet --yes --no-pyc --prefix "$arm/python" --platform linux-aarch64 \
        --channel conda-forge python=3.11 sysroot_linux-aarch64
    python3 -m pip install --quiet --target "$arm/packages" --python-version 3.11 --only-binary :all: \
        --platform manylinux_2_28_aarch64 --platform manylinux_2_27_aarch64 \
        --platform manylinux2014_aarch64 click flatbuffers numba numpy pillow pytest rich \
        soundfile soxr
fi

export PYTHONPATH=$root/interpreter:$root/generated:$arm/packages
export PEER_PYTHON=${PEER_PYTHON:-$root/.venv/bin/python}
export PYTHONEXECUTABLE=$root/tools/arm_python.sh # so that child processes start under qemu too
exec qemu-aarch64 -cpu cortex-a76 -L "$arm/python/aarch64-conda-linux-gnu/sysroot" \
    "$arm/python/bin/python3.11" "$@"
