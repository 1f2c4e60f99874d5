"""The routines. Each touches only the memory that its record names, and allocates nothing."""
