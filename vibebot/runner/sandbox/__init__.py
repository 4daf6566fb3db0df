"""Keeps the project's code away from the user's files, secrets and network."""
