"""The request to load a version of the project, and the reply."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from .wire import Place as Place


@dataclass(frozen=True)
class LoadTarget:
    """A file, the name to import it by, and the folder that the name starts from."""

    path: str
    name: str
    folder: str


@dataclass(frozen=True)
class LoadJob:
    """Import `targets` from the copy at `top`, in order, then ask the `frameworks`.

    `added` has the new lines of every file that the diff changed or deleted. `dropped` are
    the names that it took out of them. What the `rewired` files do on import may have changed.
    For `decided`, see `Session.decide`.
    """

    targets: tuple[LoadTarget, ...]
    frameworks: tuple[str, ...] = ()
    companions: tuple[LoadTarget, ...] = ()
    added: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    rewired: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()
    decided: tuple[str, ...] = ()
    top: str = ""
    seconds: float = 0


@dataclass(frozen=True)
class Raised:
    """The import of `target` failed. That is empty where a framework's own start-up did.

    `frames` are the project's, outermost first. `blame` says how far the code alone explains it:

    - "definition": a class or function cannot be defined as it is written.
    - "code": nothing that the sandbox keeps back can explain it, but an importer's set-up might.
    - "likely": the project has also looked for something that the sandbox keeps back.
    - "unfair": it needs another platform, library, variable, file or server.
    """

    target: str
    summary: str
    frames: tuple[Place, ...]
    blame: Literal["definition", "code", "likely", "unfair"]


@dataclass(frozen=True)
class Flaw:
    """What a framework objects to. `name` tells it from others, in both versions.

    One that is not `certain` is a warning. It is none if the code around it expects the exception
    `error`, or if git ignores one of the files that were `sought`, which a build then makes.
    One with `facts` is new if they differ from the base's, which its message has as `{facts}`.
    """

    place: Place
    name: str
    message: str
    certain: bool = True
    rule: Literal["broken-wiring", "missing-migration"] = "broken-wiring"
    error: str = ""
    sought: tuple[str, ...] = ()
    facts: Mapping[str, str] = field(default_factory=dict)


@dataclass
class LoadReply:
    """`flaws` has an entry for each framework that finished, and `unasked` says why not."""

    loaded: tuple[str, ...] = ()
    decided: tuple[str, ...] = ()
    raised: tuple[Raised, ...] = ()
    flaws: dict[str, tuple[Flaw, ...]] = field(default_factory=dict)
    unasked: dict[str, str] = field(default_factory=dict)
