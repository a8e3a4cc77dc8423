"""Batch prediction of files and directories."""
