"""Plain git hooks, which `vibebot install` copies, and the workflow that `init` offers."""
