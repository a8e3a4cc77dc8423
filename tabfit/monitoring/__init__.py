"""Drift and error tests on new rows."""
