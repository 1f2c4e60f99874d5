"""Tensors, labels and cases from and to files: one module for each format."""
