"""The custom operators: those for sound, and detection."""

from circlet.targets.checks import ONE_IMAGE, operand, ranks, takes
from circlet.targets.rules import Table, departs, each, refuses

_VALID = "leaves its output unwritten until it has a whole frame", "heed its second output"
_VECTOR = ranks(1, 1)

TABLE: Table = {
    **each("TFLM_DECODE"),
    "ethos-u": (
        refuses(lambda op: True, "without an Ethos-U", "build for the NPU, or use Vela's input"),
    ),
    **each("SignalDelay SignalWindow", takes("int16")),
    **each("SignalIrfft SignalRfft", takes("float32 int16 int32")),
    **each("SignalFilterBank SignalFilterBankLog SignalPCAN", takes("uint32"), _VECTOR),
    "SignalFilterBankSpectralSubtraction": (takes("uint32"), _VECTOR),
    "SignalFilterBankSquareRoot": (takes("uint64"), _VECTOR, ranks(0, 0, 1)),
    "SignalFftAutoScale": (takes("int16"), _VECTOR),
    "SignalOverlapAdd": (takes("float32 int16"),),
    "SignalEnergy": (
        *(takes("int16"), _VECTOR),
        departs(
            lambda op: op.option("end_index") - op.option("start_index") < op.output.size,
            "leaves the bins outside its range unwritten",
            "read only the bins in the range",
        ),
    ),
    "SignalFramer": (takes("int16"), departs(lambda op: not op.option("prefill"), *_VALID)),
    "SignalStacker": (
        *(takes("int16"), _VECTOR),
        departs(
            lambda op: op.option("stacker_right_context") or op.option("stacker_step") > 1, *_VALID
        ),
    ),
    "CIRCULAR_BUFFER": (
        takes("int8"),
        departs(
            lambda op: op.option("cycles_max") != 1,
            "ends some runs here, and leaves the later outputs unwritten",
            "read the outputs only when Invoke() succeeds",
        ),
        departs(lambda op: op[0].shape[0] > 1, "shifts only the first of a batch", ONE_IMAGE),
    ),
    "TFLite_Detection_PostProcess": (
        *(takes("float32"), operand(1, "scores", "float32"), operand(2, "anchors", "float32")),
        refuses(lambda op: op[0].shape[0] != 1, "on a batch", ONE_IMAGE),
        departs(
            lambda op: not op.option("use_regular_nms"),
            "leaves the rows without a detection unwritten",
            "read only as many rows as it counts",
        ),
        departs(
            lambda op: (
                not op.option("use_regular_nms") and op.option("max_classes_per_detection") > 1
            ),
            "writes out of bounds for several classes of a box",
            "export with one class for each detection",
        ),
    ),
}
