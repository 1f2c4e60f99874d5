"""Convolutions and matrix products, all on the same few native routines."""

from circlet.kernels.linear import fusion  # noqa: F401  (it registers its rules)
