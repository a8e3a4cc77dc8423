"""From a table to an accurate, honestly measured, explained and served regression model."""

lazy from tabfit.common.errors import TabfitError
lazy from tabfit.estimator import AutoRegressor
lazy from tabfit.modeling.model import Model
lazy from tabfit.modeling.serialization.model_file import load_model as load

__all__ = ["AutoRegressor", "Model", "TabfitError", "load"]
