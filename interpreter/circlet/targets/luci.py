"""ONE's compiler/luci-interpreter, with pal/linux."""

from circlet.targets.rules import Target, crashes, each, miscomputes

_BUILTINS = {
    **each("""
        ABS ADD ARG_MAX AVERAGE_POOL_2D BATCH_MATMUL BATCH_TO_SPACE_ND BROADCAST_TO CAST
        CONCATENATION CONV_2D COS CUMSUM DEPTHWISE_CONV_2D DEPTH_TO_SPACE DEQUANTIZE DIV ELU EQUAL
        EXP EXPAND_DIMS FILL FLOOR FLOOR_DIV FLOOR_MOD FULLY_CONNECTED GATHER GELU GREATER
        GREATER_EQUAL GRU HARD_SWISH IF INSTANCE_NORM L2_NORMALIZATION L2_POOL_2D LEAKY_RELU LESS
        LESS_EQUAL LOCAL_RESPONSE_NORMALIZATION LOG LOGICAL_AND LOGICAL_NOT LOGICAL_OR LOGISTIC
        LOG_SOFTMAX MAXIMUM MAX_POOL_2D MINIMUM MIRROR_PAD MUL NEG NOT_EQUAL ONE_HOT PACK PAD PADV2
        POW PRELU QUANTIZE REDUCE_MAX REDUCE_PROD RELU RELU6 RELU_0_TO_1 RESHAPE RESIZE_BILINEAR
        RESIZE_NEAREST_NEIGHBOR REVERSE_V2 RMS_NORM ROPE RSQRT SELECT SELECT_V2 SHAPE SIN SLICE
        SOFTMAX SPACE_TO_BATCH_ND SPACE_TO_DEPTH SPLIT SPLIT_V SQRT SQUARE SQUARED_DIFFERENCE
        SQUEEZE STRIDED_SLICE SUB SUM SVDF TANH TILE TRANSPOSE UNIDIRECTIONAL_SEQUENCE_LSTM UNPACK
        WHILE
        """),
    "MEAN": (
        crashes(
            lambda op: op[0].type == "uint8" and not op.option("keep_dims"),
            "uint8 without keep_dims crashes",
            "set keep_dims, and reshape the result",
        ),
    ),
    "TRANSPOSE_CONV": (
        miscomputes(
            lambda op: (op[2].type, op[1].type) == ("int16", "int8"),
            "int8 weights are read as int16",
            "quantise the weights to int16",
        ),
    ),
}
LUCI = Target(
    "luci",
    "Samsung/ONE 7c5ecc5, compiler/luci-interpreter/pal/linux/KernelsToBuild.lst",
    _BUILTINS,
    {},
)
