"""The messages between vibebot and the test process, one JSON object to a line."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, Optional

Lines = Mapping[str, tuple[int, ...]]

EXPECTED_FAILURE = "it is expected to fail"


@dataclass(frozen=True)
class Setup:
    """`roots` are the copy's import folders, and `names` the top-level modules in them.

    `ports` and `sockets` are the servers outside that the user allows. `relay` is the descriptor
    through which a private network hands out its listeners for those ports, or else -1.
    """

    copy: str
    checkout: str
    roots: tuple[str, ...]
    names: tuple[str, ...]
    writable: tuple[str, ...]
    hidden: tuple[str, ...]
    network: Literal["open", "private", "audited"]
    preload: tuple[str, ...]
    ports: tuple[int, ...]
    sockets: tuple[str, ...]
    relay: int


@dataclass(frozen=True)
class Request:
    """Run `targets`, which are files or test ids, from the folder `home`.

    `trace` holds the prefixes of the paths whose lines are recorded. `options` go to pytest.
    In place of tests, a request may run a `command`, or `call` a module with an `argument`
    in JSON. With a plan to `compare`, the tests report each `Call` as well.

    Tests run in the runner's own order, or `in_order` of the targets. `watch` records their
    `Needs`. The cases of the functions in `by_position` are named `test[#0]`, `test[#1]` and so on.
    `manage` is Django's manage.py, which runs the tests if it is preferred or there is no pytest.

    `record` asks for each test's footprint. The lines of the `edited` functions, each given as
    "path:first line", are recorded too, and so are their callers if the run is `narrowed`.
    """

    targets: tuple[str, ...]
    timeout: float
    skip: tuple[str, ...] = ()
    trace: tuple[str, ...] = ()
    fail_fast: bool = False
    home: str = ""
    options: tuple[str, ...] = ()
    command: tuple[str, ...] = ()
    call: str = ""
    argument: str = ""
    in_order: bool = False
    watch: bool = False
    by_position: tuple[str, ...] = ()
    manage: str = ""
    prefers_django: bool = False
    django_settings: str = ""
    compare: str = ""
    record: bool = False
    edited: tuple[str, ...] = ()
    narrowed: bool = False


@dataclass(frozen=True)
class Frame:
    path: str
    line: int


@dataclass(frozen=True)
class Needs:
    """What a test asked of its surroundings, which the sandbox may have kept from it.

    `refused` is what the audit hook denied. `ports` and `sockets` are those it connected to.
    `variables` and `files` were looked for and absent; `early_files` too, but during imports.
    `errors` is what libraries and child programs said. `knocked` means that the kernel refused
    a connection during the run, and `offline` that it found no route.
    """

    refused: str = ""
    ports: tuple[int, ...] = ()
    sockets: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    early_files: tuple[str, ...] = ()
    errors: str = ""
    spawned: bool = False
    knocked: bool = False
    offline: bool = False


@dataclass(frozen=True)
class Result:
    """`test` is a file's path where the file itself could not be loaded.

    `missing` names a module that was not found. `position` is the id with the number of the case
    in place of its parameters, and `parameters` has those of a failed case. The `summary` of a
    skipped test is the reason.
    """

    test: str
    status: Literal["passed", "failed", "skipped"]
    line: int = 1
    summary: str = ""
    output: str = ""
    frames: tuple[Frame, ...] = ()
    executed: Lines = field(default_factory=dict)
    missing: str = ""
    needs: Needs = field(default_factory=Needs)
    used_chance: bool = False
    position: str = ""
    hung: bool = False
    count: int = 1
    parameters: str = ""
    footprint: str = ""


@dataclass(frozen=True)
class Sharing:
    """What the tests of one run had in common.

    `footprint` is of what ran outside them, and `lasting` names the variables that they left
    changed. `reason` says how an edited function may act on a test that never calls it.
    `slowed` means that the tracer was one that a test can notice.
    """

    footprint: str
    lasting: tuple[str, ...]
    reason: str
    slowed: bool


@dataclass(frozen=True)
class Behaviour:
    """How one call ended. It "raised" by a `raise` statement, and "crashed" in any other way.

    `shown` is the result or the exception's name, and `changed` has the arguments that the call
    altered, as it left them. `digest` covers both in full, and what was printed. `line` is where
    an exception came from.
    """

    kind: Literal["returned", "raised", "crashed", "hung"]
    shown: str = ""
    digest: str = ""
    changed: Mapping[str, str] = field(default_factory=dict, compare=False)
    line: int = field(default=0, compare=False)


@dataclass(frozen=True)
class Call:
    """One input to `function`, with each version's behaviour on it, or None where unknown.

    It is `varied` unless `test` itself made this call.
    """

    test: str
    path: str
    function: str
    shown: str
    varied: bool
    behaviours: tuple[Optional[Behaviour], ...]


@dataclass(frozen=True)
class Imports:
    """`loaded` has the lines that ran outside any test, `running` those of an unfinished one.

    `outside` maps each module that did not come from the copy to its file.
    """

    loaded: Lines = field(default_factory=dict)
    running: Lines = field(default_factory=dict)
    outside: Mapping[str, str] = field(default_factory=dict)
    needs: Needs = field(default_factory=Needs)
    sharing: Optional[Sharing] = None


@dataclass(frozen=True)
class Exit:
    status: int
    timed_out: bool
    output: str
    knocked: bool = False
    offline: bool = False


@dataclass(frozen=True)
class Event:
    """One field is set. `loading` names a test file, and `plan` the tests about to run.

    `answer` is what a call returned, in JSON.
    """

    loading: Optional[str] = None
    plan: Optional[tuple[str, ...]] = None
    result: Optional[Result] = None
    imports: Optional[Imports] = None
    answer: Optional[str] = None
    call: Optional[Call] = None
    exit: Optional[Exit] = None


def encode(message: object) -> bytes:
    """The leading newline ends any line that a killed writer left open."""
    return f"\n{json.dumps(message, default=_fields)}\n".encode()


def _fields(message: object) -> dict[str, object]:
    """Defaults are left out, since the reader has to check all that it is sent."""
    return {k: v for k, v in vars(message).items() if v != getattr(type(message), k, None)}


def file_of(test: str) -> str:
    return test.partition("::")[0]
