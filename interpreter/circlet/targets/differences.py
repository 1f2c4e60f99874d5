"""Where each target's arithmetic is not the default's."""

from circlet.targets.arithmetic import (
    LUCI_RATIOS,
    computes,
    in_float32,
    twice,
    wide_by_bias,
)

_FULLY_CONNECTED = computes("FULLY_CONNECTED", "uint8:uint8", rounding=twice, **LUCI_RATIOS)
OWN = {
    "cmsis-nn": (
        computes("CONV_2D", "int16:int8", rounding=wide_by_bias),
        computes("TRANSPOSE_CONV", "int8:int8 int16:int8", applies_activation=False),
        computes("UNIDIRECTIONAL_SEQUENCE_LSTM", "int8 int16", first_output="zero point"),
        computes("SVDF", "int8", ratio=in_float32, new_state="wrapped"),
    ),
    "luci": (
        computes(
            "CONV_2D DEPTHWISE_CONV_2D FULLY_CONNECTED",
            "int8:int8",
            is_symmetric=True,
            **LUCI_RATIOS,
        ),
        _FULLY_CONNECTED,
        computes("ADD MUL MAX_POOL_2D", "int16:int16", is_symmetric=True),
        computes("AVERAGE_POOL_2D", "int8 int16", is_symmetric=True),
        computes("ADD", "int16", sum_shift=12),
        computes("MEAN", "int16", image_mean="divided result"),
        computes("MEAN", "uint8", image_mean="divided ratio"),
        computes("SOFTMAX", "int8:int8 uint8:uint8", curve="rounded float"),
        computes("QUANTIZE", "float32:int16", quantizing_type="float64"),
    ),
    "luci-micro": (
        computes("CONV_2D FULLY_CONNECTED", "int8:int8", is_symmetric=True, **LUCI_RATIOS),
        computes("FULLY_CONNECTED", "int16:int8", is_symmetric=True, **LUCI_RATIOS),
        _FULLY_CONNECTED,
        computes("FULLY_CONNECTED", "float32:int8", is_hybrid=False),
        computes("ADD MUL AVERAGE_POOL_2D MAX_POOL_2D", "int8:int8 int16:int16", is_symmetric=True),
        computes("LOGISTIC", "int8", curve="truncated float"),
        computes("UNIDIRECTIONAL_SEQUENCE_LSTM", "int8", first_output="stored zero"),
    ),
}
