"""One module for each file format. They know nothing of what a model takes."""
