"""Operators that scale values by a statistic of their neighbours."""
