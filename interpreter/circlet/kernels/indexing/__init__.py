"""Operators that pick or place values by indices."""
