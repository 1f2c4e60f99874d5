"""Circle's operators for transformers."""
