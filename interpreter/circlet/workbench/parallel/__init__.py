"""Spreads the batches of a data set over processes, or over a dask cluster."""
