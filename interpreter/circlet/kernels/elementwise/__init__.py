"""Operators that treat each element by itself."""
