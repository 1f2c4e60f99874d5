"""Operators that run or apply another subgraph."""
