"""Sets of element types, for `register`."""

FLOAT32 = ("float32",)
FLOATS = ("float32", "float16", "bfloat16", "float64")
QUANTIZED = ("int8", "uint8", "int16")
INDICES = ("int32", "int64")
INTEGERS = (*QUANTIZED, "uint16", "int32", "uint32", "int64", "uint64")
COMPLEX = ("complex64", "complex128")
NUMBERS = (*FLOATS, *INTEGERS)
FIXED_SIZE = (*NUMBERS, "int4", "uint4", "int2", "bool", *COMPLEX)
ANY = (*FIXED_SIZE, "string")
