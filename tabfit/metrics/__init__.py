"""Objectives, metrics, the bootstrap and hypothesis tests. Arrays in, numbers out."""
