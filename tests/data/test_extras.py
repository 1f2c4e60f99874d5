import json

import pytest

from circlet import UnsupportedError
from circlet.data.formats.extras import import_extra


def test_present():
    assert import_extra("json", "text", "reading JSON") is json


def test_missing_is_named_with_its_command():
    with pytest.raises(UnsupportedError, match=r'^flying needs .*wings.*pip install "\.\[air\]"$'):
        import_extra("circlet_wings", "air", "flying")
