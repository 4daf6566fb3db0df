"""A test that fails because of the change."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Failure:
    """`test` is the runner's id, `summary` one line with the expected and actual values where there
    are any, and `frames` the traceback's (path, line) inside the project, outermost first.
    `executed` holds the project's lines that the test ran, and `loaded` those that ran before it,
    on import. Where a test file cannot be imported, `test` is its path.
    """

    test: str
    path: str
    line: int
    summary: str
    output: str = ""
    frames: tuple[tuple[str, int], ...] = ()
    executed: Mapping[str, frozenset[int]] = field(default_factory=dict)
    loaded: Mapping[str, frozenset[int]] = field(default_factory=dict)
    hung: bool = False
