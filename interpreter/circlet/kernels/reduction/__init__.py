"""Operators that sum up axes or segments."""
