#!/usr/bin/env bash
# Windows' Python for x86-64 with this checkout on its path, under wine:
#
#     tools/windows_python.sh -m pytest
#
# Needs Debian's wine and wine64, micromamba and pip. The first call installs into build/windows.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
windows=$root/build/windows
python=$windows/python
packages=$python/Lib/site-packages

export WINEPREFIX=$windows/prefix WINEARCH=win64 WINEDEBUG=-all WINEPATH="Z:$python;Z:$python/Library/bin"
# No installers or debugger, which wait for a click, and Microsoft's C library in place of wine's.
export WINEDLLOVERRIDES='mscoree=;mshtml=;winedbg.exe=d;ucrtbase=n,b'

if [ ! -f "$windows/installed" ]; then
    micromamba create --quiet --yes --no-pyc --prefix "$python" --platform win-64 \
        --channel conda-forge python=3.12
    python3 -m pip install --quiet --no-compile --upgrade --target "$packages" --python-version 3.12 \
        --only-binary :all: --platform win_amd64 ai-edge-litert==2.4.1 circle-schema==0.10.1 click colorama \
        distributed flatbuffers h5py hatchling numba numpy pillow pytest rich soundfile soxr
    # wine 8 aborts in both of these, and Python does without them.
    rm "$python/DLLs/_wmi.pyd"
    echo 'import _winapi; del _winapi.CopyFile2' >"$packages/sitecustomize.py"
    # dask waits to read the same time five times, so the clock must tick as Windows' does.
    echo 'import time; time.time = lambda now=time.time: int(now() * 64) / 64' >>"$packages/sitecustomize.py"
    wine wineboot --init >/dev/null 2>&1
    wine winecfg -v win10 >/dev/null 2>&1
    touch "$windows/installed"
fi

export PYTHONPATH="Z:$root/interpreter;Z:$root/generated"
# Python dies at start-up if a standard stream is a file of the host's, so all three are pipes.
true | wine "$python/python.exe" -u "$@" 2>&1 | cat
