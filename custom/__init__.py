"""Your own transformers and regressors. Name one in params.yaml as `custom.file.Class`."""
