"""Data sets as columns that are read a few samples at a time: one module for each format."""
