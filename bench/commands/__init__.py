"""Every interface of vibebot, timed beside the tool that a user would otherwise run."""
