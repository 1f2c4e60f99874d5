"""How good a model's results are: against a data set, another model, or a device."""
