"""From files to the values that tensors store. docs/architecture.md follows a sample through."""
