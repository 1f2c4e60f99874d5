"""ONE's onert-micro/luci-interpreter."""

from circlet.targets.rules import Target, each, miscomputes

_BUILTINS = {
    **each("""
        ABS ADD ADD_N ARG_MAX ARG_MIN BATCH_TO_SPACE_ND CAST CEIL CONCATENATION CONV_2D COS
        DEPTHWISE_CONV_2D DEPTH_TO_SPACE DEQUANTIZE DIV ELU EQUAL EXP EXPAND_DIMS FILL FLOOR
        FLOOR_DIV FLOOR_MOD GATHER GATHER_ND GREATER GREATER_EQUAL L2_NORMALIZATION L2_POOL_2D
        LEAKY_RELU LESS LESS_EQUAL LOG LOGICAL_AND LOGICAL_NOT LOGICAL_OR LOGISTIC LOG_SOFTMAX
        MAXIMUM MEAN MINIMUM MIRROR_PAD MUL NEG NOT_EQUAL PACK PAD PADV2 PRELU QUANTIZE REDUCE_MAX
        REDUCE_PROD RELU RELU6 RESHAPE RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR ROUND RSQRT SELECT_V2
        SHAPE SIN SLICE SOFTMAX SPACE_TO_BATCH_ND SPACE_TO_DEPTH SPLIT SPLIT_V SQRT SQUARE
        SQUARED_DIFFERENCE SQUEEZE STRIDED_SLICE SUB SUM SVDF TANH TRANSPOSE TRANSPOSE_CONV
        UNIDIRECTIONAL_SEQUENCE_LSTM UNPACK WHILE ZEROS_LIKE
        """),
    "FULLY_CONNECTED": (
        miscomputes(
            lambda op: op[0].type != "float32" and op[1].scale_count > 1,
            "the first channel's scale and zero point serve all",
            "quantise the weights by tensor",
        ),
    ),
    **each(
        "AVERAGE_POOL_2D MAX_POOL_2D",
        miscomputes(
            lambda op: op[0].type in ("int8", "int16") and op[0].shape[0] > 1,
            "only the first image of a quantised batch is computed",
            "export with a batch of 1",
        ),
    ),
}
LUCI_MICRO = Target(
    "luci-micro",
    "Samsung/ONE 4540b0c (2024-08-26), onert-micro/luci-interpreter/pal/mcu/KernelsToBuild.lst",
    _BUILTINS,
    each("BroadcastTo"),
)
