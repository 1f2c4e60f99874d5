import os

import numpy as np
import pytest

from circlet import InputError
from circlet.data.formats.arrays import write_npz


def test_strings_need_no_pickle(tmp_path):
    write_npz(tmp_path / "out.npz", {"words": np.array([b"a", b"", b"b\0c"], object)})
    with np.load(tmp_path / "out.npz", allow_pickle=False) as saved:
        assert saved["words"].tolist() == [b"a", b"", b"b\0c"]


def test_a_failed_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "out.npz"
    path.write_bytes(b"old")
    with pytest.raises(InputError, match="ends in a zero byte"):
        write_npz(path, {"first": np.ones(3), "second": np.array([b"a\0"], object)})
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == b"old"


@pytest.mark.skipif(os.name != "posix", reason="needs permission bits")
def test_a_private_file_stays_private(tmp_path):
    path = tmp_path / "out.npz"
    path.touch(0o600)
    write_npz(path, {"x": np.ones(3)})
    assert path.stat().st_mode & 0o777 == 0o600
