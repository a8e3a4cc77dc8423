"""Readers: any supported file to raw values under clean column names."""
