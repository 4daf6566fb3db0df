"""Warnings about how the code is arranged. They advise, and never block."""
