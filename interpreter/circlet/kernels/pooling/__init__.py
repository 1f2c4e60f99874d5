"""Operators that sum up a window."""
