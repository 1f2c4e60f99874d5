import io
import zipfile

import pytest

from circlet import ModelError
from circlet.model.archives import opened_zip


def test_an_error_without_a_message_is_named_by_its_kind():
    content = io.BytesIO()
    zipfile.ZipFile(content, "w").close()
    with (
        pytest.raises(ModelError, match="cannot read the package: EOFError"),
        opened_zip(content.getvalue(), "the package"),
    ):
        raise EOFError
