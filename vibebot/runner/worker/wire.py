"""The messages between vibebot and the test process, one JSON object to a line."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, Optional

Lines = Mapping[str, tuple[int, ...]]
# Django's SQLite database: migrated afresh; our template, where that is sure to be the same; or
# whatever is quickest, which may lack rows that a migration would add.
Database = Literal["migrated", "template", "quickest"]

EXPECTED_FAILURE = "it is expected to fail"
# Why a test was left out: see `Allowance`.
NOT_NEEDED = "this run can do without it"
OFFLINE = "its tests kept waiting for a refused connection, so the rest of them were left out"
# The end of the id that stands for the runner's exit status, where no test accounts for that.
EXIT = "::(exit status)"
# The exit status of a runner that raised an exception.
CRASHED = 70


@dataclass(frozen=True)
class Setup:
    """What a worker is told once. `roots` are import folders, and `names` the modules in them.

    `ports` and `sockets` are the servers outside that the user allows. `relay` is the descriptor
    through which a private network hands out its listeners for those ports, or else -1.
    `templates` is the folder of migrated databases, which outlasts a run.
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
    templates: str


@dataclass(frozen=True)
class Plan:
    """What one process is to do. `timeout` is the seconds that may pass with no progress."""

    targets: tuple[str, ...]  # files or test ids
    timeout: float
    skip: tuple[str, ...] = ()  # folders, files, test ids and, for a scout, test functions
    deadline: float = 0  # the time of day at which the tests are interrupted, and may tear down

    # Which tests, in what order. It is the runner's own unless said otherwise.
    whole: bool = False  # all that the user's command collects, and its exit status counts
    parallel: bool = False  # with xdist, if the project asks for it
    coverage: bool = False  # likewise with a coverage threshold
    in_order: bool = False  # of the targets
    until: tuple[str, ...] = ()  # ending with the last of these
    sampled: bool = False  # of a target that is a file, only until one test has run
    fail_fast: bool = False
    scout: float = 0  # so many seconds for tests, the `likely` functions first
    likely: tuple[str, ...] = ()
    failing: tuple[str, ...] = ()  # tests whose failure is no news to a scout
    allowance: float = 0  # if set, the seconds for tests of the files `alongside`
    alongside: tuple[str, ...] = ()  # files that do not reach the change
    database: Database = "migrated"

    # What is noted of each test.
    trace: tuple[str, ...] = ()  # its lines in the paths with these prefixes
    edited: tuple[str, ...] = ()  # its lines in these functions, each as "path:first line"
    record: bool = False  # its footprint
    watch: bool = False  # its `Needs`
    compare: str = ""  # each `Call` that this JSON asks for

    # Where, and with which runner. `Runner` fills these in.
    home: str = ""
    options: tuple[str, ...] = ()  # for pytest
    manage: str = ""  # Django's manage.py, which serves if it is preferred or there is no pytest
    prefers_django: bool = False
    by_position: tuple[str, ...] = ()  # functions whose cases are named `test[#0]` and so on

    # In place of a runner: a program, or `run(argument)` of a module, in JSON.
    command: tuple[str, ...] = ()
    call: str = ""
    argument: str = ""
    django_settings: str = ""


@dataclass(frozen=True)
class Place:
    path: str
    line: int


@dataclass(frozen=True)
class Needs:
    """What a test asked of its surroundings, which the sandbox may have kept from it.

    `refused` is what the audit hook denied. `ports` and `sockets` are those it connected to.
    `variables` and `files` were looked for and absent; `early_files` too, but during imports.
    `errors` is what libraries and child programs said. `knocked` means that the kernel refused
    a connection during the run, and `offline` that it found no route. `home` has what was absent
    from the private home. The process has `connected` somewhere, or loaded a driver that can.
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
    home: tuple[str, ...] = ()
    connected: bool = False

    @property
    def wanted_network(self) -> bool:
        return self.refused.startswith(("connecting", "looking up"))


@dataclass(frozen=True)
class Result:
    """How one test ended. `test` is a file's path if that file could not be loaded.

    `missing` names a module that was not found. `position` is the id with the number of the case
    in place of its parameters, and `parameters` has those of a failed case. The `summary` of a
    skipped test is the reason. `worker` is xdist's. `parts` are the failures that a custom command
    printed. `rerun` is the command for a failure, which vibebot's end fills in.
    """

    test: str
    status: Literal["passed", "failed", "skipped"]
    line: int = 1
    summary: str = ""
    output: str = ""
    frames: tuple[Place, ...] = ()
    executed: Lines = field(default_factory=dict)
    missing: str = ""
    needs: Needs = field(default_factory=Needs)
    used_chance: bool = False
    position: str = ""
    hung: bool = False
    count: int = 1
    parameters: str = ""
    footprint: str = ""
    seconds: float = 0
    worker: str = ""
    parts: tuple[str, ...] = ()
    rerun: tuple[str, ...] = ()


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
class Summary:
    """Sent as a process ends. `loaded` lines ran outside tests, `running` in an unfinished one.

    `outside` maps each module that did not come from the copy to its file. An exception passed
    through the `raised` lines. `slowed` means that a test could notice the tracer, and `stopped`
    that tests were left on purpose. The end `is_orderly` unless a signal brought it.
    """

    loaded: Lines = field(default_factory=dict)
    running: Lines = field(default_factory=dict)
    outside: Mapping[str, str] = field(default_factory=dict)
    needs: Needs = field(default_factory=Needs)
    raised: Lines = field(default_factory=dict)
    slowed: bool = False
    stopped: bool = False
    is_orderly: bool = False


@dataclass(frozen=True)
class Exit:
    """How a process ended: `overdue` at the deadline, `silence` seconds after its last progress.

    It has `littered` if it left something in a folder such as /tmp, where the next would find it.
    """

    status: int
    timed_out: bool
    output: str
    knocked: bool = False
    offline: bool = False
    overdue: bool = False
    silence: float = 0
    littered: bool = False


@dataclass(frozen=True)
class Event:
    """One field is set. `loading` names a test file, and `collected` the tests about to run.

    `answer` is what a call returned, in JSON. `runner` names the test runner, and `parallel` says
    that xdist has taken over.
    """

    loading: Optional[str] = None
    collected: Optional[tuple[str, ...]] = None
    result: Optional[Result] = None
    summary: Optional[Summary] = None
    answer: Optional[str] = None
    call: Optional[Call] = None
    exit: Optional[Exit] = None
    runner: str = ""
    parallel: bool = False


def encode(message: object) -> bytes:
    """`message` as a line of JSON. The newline in front ends any that a killed writer left open."""
    return f"\n{json.dumps(message, default=_fields)}\n".encode()


def _fields(message: object) -> dict[str, object]:
    """A dataclass's fields without those at their default, which the reader need not check."""
    return {k: v for k, v in vars(message).items() if v != getattr(type(message), k, None)}


def file_of(test: str) -> str:
    return test.partition("::")[0]


def function_of(test: str) -> str:
    """Without its case: "a.py::A::test_b[1]" gives "a.py::A::test_b"."""
    file, _, name = test.partition("::")
    return f"{file}::{name.partition('[')[0]}"
