"""Column types and formats, parsers, role inference and row keys."""
