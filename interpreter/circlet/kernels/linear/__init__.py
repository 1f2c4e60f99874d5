"""Convolutions and matrix products, all on the same few native routines."""
