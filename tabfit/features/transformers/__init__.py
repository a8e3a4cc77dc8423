"""One transformer a module."""
