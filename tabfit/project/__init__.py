"""Scaffolding, project migrations, and the Git and DVC runners."""
