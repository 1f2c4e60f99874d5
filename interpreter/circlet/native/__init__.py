"""Compiled routines, the vocabulary they are written in, and their cache. Knows no model."""
