"""The jobs around a run, as plain functions that return data."""
