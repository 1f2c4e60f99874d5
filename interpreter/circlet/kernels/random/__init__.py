"""Random numbers from counter-based generators."""
