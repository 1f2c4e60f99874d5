"""tflite-micro with its portable kernels. The rules follow each kernel's Prepare and Eval."""

from circlet.targets.checks import READABLE
from circlet.targets.rules import Target
from circlet.targets.tflite_micro import elementwise, layers, movement, signal, tensors

TFLITE_MICRO = Target(
    "tflite-micro",
    "tensorflow/tflite-micro 90b983c (2026-08-20), as amended by the wheel 0.dev20261023182759",
    builtins={**elementwise.TABLE, **layers.TABLE, **movement.TABLE},
    customs=signal.TABLE,
    common=(READABLE, *tensors.RULES),
)
