"""The HTML pages of the jobs, and the parts that they are made of."""
