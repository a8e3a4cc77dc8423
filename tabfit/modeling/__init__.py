"""Cross-validation, search, ensembling, and the trained model."""
