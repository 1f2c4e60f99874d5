"""What takes a model to a microcontroller: a memory plan, and C++ sources."""
