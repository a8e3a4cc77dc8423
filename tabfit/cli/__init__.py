"""The `tabfit` command."""
