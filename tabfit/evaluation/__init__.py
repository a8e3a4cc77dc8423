"""Evaluating the data and the model. Nothing here plots or touches files."""
