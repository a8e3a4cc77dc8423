"""The feature pipeline, its selection and its transformers."""
