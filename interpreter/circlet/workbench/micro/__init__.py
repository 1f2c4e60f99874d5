"""A model of the memory that tflite-micro plans."""
