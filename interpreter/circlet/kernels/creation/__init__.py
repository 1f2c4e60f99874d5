"""Operators that make a tensor from a shape or a few numbers."""
