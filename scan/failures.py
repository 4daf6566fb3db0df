"""A rule that fails on some code costs its own verdict, and not the whole review."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

# Trouble with git or the disk is of other kinds, and still ends the review.
_OUR_MISTAKES = (
    ArithmeticError,
    AssertionError,
    AttributeError,
    LookupError,
    RuntimeError,
    StopIteration,
    TypeError,
    ValueError,
    re.error,
)


@contextmanager
def contained(unchecked: dict[str, str], path: str) -> Iterator[None]:
    """On a failure, record why `path` was not checked and carry on."""
    try:
        yield
    except RecursionError:
        unchecked[path] = "not checked, because some of this code is nested too deeply"
    except _OUR_MISTAKES as error:
        if os.environ.get("VIBEBOT_DEBUG"):
            raise
        unchecked[path] = (
            f"not fully checked, because of an internal error ({error!r:.100}); "
            "run again with VIBEBOT_DEBUG=1 and report the output"
        )
