"""The holdout split, and the one splitter that makes all folds."""
