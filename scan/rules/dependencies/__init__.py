"""Imports that the project's dependencies, or its own wheel, do not supply."""
