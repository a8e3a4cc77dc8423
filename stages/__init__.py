"""One script a DVC stage: read, call the package, write."""
