"""Operators that resample images."""
