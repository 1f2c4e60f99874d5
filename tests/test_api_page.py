"""docs/api.md says what the code does."""

import re
import shutil

from graph_samples import accumulate, apply, handle
from locations import DIGITS, ROOT
from model_builder import ModelBuilder

PAGE = (ROOT / "docs" / "api.md").read_text("utf-8")


def test_examples(tmp_path, monkeypatch):
    counter, clip = ModelBuilder(), ModelBuilder()
    step = counter.input([1])
    total = accumulate(counter, handle(counter), step, [1])
    counter.outputs(total)
    counter.signature("add", {"step": step}, {"sum": total})
    clip.outputs(apply(clip, "Clip", [clip.input([3])], [3], custom_options={"limit": 2.0}))
    (tmp_path / "counter.tflite").write_bytes(counter.build())
    (tmp_path / "clip.tflite").write_bytes(clip.build())
    shutil.copytree(DIGITS, tmp_path / "models" / "digits")
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    assert examples
    exec("\n".join(examples), {})
