"""Publish a report on a GitHub pull request."""
