"""What routines are written with: values, control flow and each instruction set."""
