"""Errors, settings, atomic files, threads, sampling and formatting. No domain logic."""
