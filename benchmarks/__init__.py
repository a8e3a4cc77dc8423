"""Measurements of error, time and memory beside peers. docs/benchmarks.md holds the results."""
