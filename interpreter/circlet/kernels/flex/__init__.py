"""TensorFlow's own operators, which the converter writes with "Flex" before their names."""
