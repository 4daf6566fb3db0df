"""What can be said of a project without running it."""
