"""Operators on resources: variables and hash tables."""
