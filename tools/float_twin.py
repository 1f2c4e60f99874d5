"""Makes the float32 twin of a quantised model, by dequantising its constants.

As a script, it writes models/digits/digits_float.tflite.
"""

from pathlib import Path

import numpy as np

from circlet.model import load_model
from circlet.values import dequantize
from circlet_schema import objects as schema
from model_builder import serialize

FOLDER = Path(__file__).resolve().parents[1] / "models" / "digits"


def float_twin(content: bytes) -> bytes:
    """For a .tflite file without conversions, whose activations are all explicit."""
    twin = schema.ModelT.InitFromPackedBuf(content)
    specs = load_model(content).subgraphs[0].tensors
    for tensor, spec in zip(twin.subgraphs[0].tensors, specs, strict=True):
        if spec.quantization:
            tensor.type, tensor.quantization = schema.TensorType.FLOAT32, None
            if spec.read:
                twin.buffers[tensor.buffer].data = (
                    dequantize(spec.read(), spec).ravel().view(np.uint8)
                )
    return serialize(twin)


if __name__ == "__main__":
    (FOLDER / "digits_float.tflite").write_bytes(
        float_twin((FOLDER / "digits.tflite").read_bytes())
    )
