"""Operators that find where values lie."""
