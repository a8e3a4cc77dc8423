"""Downloads, archives, limits, and the readers and writers of each file format."""
