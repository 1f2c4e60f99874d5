"""Which format a file's suffix stands for."""

import os

FORMATS = {
    suffix: kind
    for kind, suffixes in {
        "array": ".npy",
        "archive": ".npz .h5 .hdf5",
        "table": ".csv .tsv .txt",
        "json": ".json",
        "source": ".c .cc .cpp .h .hpp .ino",
        "sound": ".wav",
        "bytes": ".bin .raw",
    }.items()
    for suffix in suffixes.split()
}


def format_by_suffix(path: str | os.PathLike[str]) -> str:
    """Pictures have many suffixes, and are told by their content."""
    return FORMATS.get(os.path.splitext(path)[1].lower(), "picture")
