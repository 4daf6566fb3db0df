"""The failure that ends a command with exit status 2."""

import os


class CannotRun(Exception):
    """The command cannot go on. The message is one line with the cause and the remedy."""


def explained(error: Exception) -> str:
    """The cause and the remedy of any failure. With VIBEBOT_DEBUG set, a bug of ours is raised."""
    if isinstance(error, CannotRun):
        return str(error)
    if isinstance(error, OSError):
        return f"{error}; check the path, its permissions and the free disk space"
    if os.environ.get("VIBEBOT_DEBUG"):
        raise error
    return f"internal error ({error!r}); run again with VIBEBOT_DEBUG=1 and report the output"
