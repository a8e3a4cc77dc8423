"""Regressors on a float32 feature matrix, and the catalog that names them."""
