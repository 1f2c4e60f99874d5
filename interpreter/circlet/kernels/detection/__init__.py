"""Picking the best of overlapping boxes."""
