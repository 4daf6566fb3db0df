"""Whether an import failed through its own fault, or for want of what the sandbox keeps back."""

# vibebot: noqa: untested-module (it runs, and is tested, in a child process)

import os
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any, Literal, Optional

from .frameworks import NAMES
from .loads import LoadJob, Place

_OUTSIDE = (
    "socket.connect",
    "socket.getaddrinfo",
    "sqlite3.connect",
    "subprocess.Popen",
    "os.system",
    "os.listdir",
    "os.scandir",
)
_UNFAIR_CLASS = re.compile(
    r"OSError|ImportError|MemoryError|EOFError|SyntaxError|Warning|TclError|SubprocessError"
    r"|NotImplementedError|(Database|Operational|Interface)Error|.*(Connect|Timeout|NotFound).*"
)
_NEEDS_SET_UP = re.compile(
    r"not configured|explicit app_label|outside of|event loop|loaded yet"
    r"|unsupported locale|get(pw|gr)\w+\(\)"
)
# What the standard library lacks here it may have on another platform. The scan knows which.
_MODULE_LACKS = re.compile(r"module '(\w+)[\w.]*' has no attribute")
_CYCLE = re.compile(r"cannot import name '(\w+)' from partially initialized module")
# No value from outside makes a name unknown, or gives a call the wrong arguments.
_SLIP = re.compile(
    r"is not defined|(module|type object) '[\w.]+' has no attribute|\(\) (got|missing \d|takes)"
)
_ASKS_THE_MACHINE = re.compile(r"sys\.(argv|platform)|os\.name|platform\.(system|machine)")
# A value that is missing, and not a type hint or a keyword in some advice.
_NONE = re.compile(r"(?<!=)(?<!\| )None(?!\])")
_OWN_AFFAIRS = re.compile(r"^<frozen importlib|-packages/pydantic/")
_DEFINITION = re.compile(r"\s*(@|class |def |async def )")


class Wants:
    """Where the project looked for a variable or file in vain, or for a server or a program.

    Each entry of `seen` has the project's frames, innermost first, out to the module's own.
    """

    def __init__(self, top: str) -> None:
        self.seen: set[tuple[Place, ...]] = set()
        self._top = top + os.sep
        environ: Any = type(os.environ)
        look_up, list_all, stat = environ.__getitem__, environ.__iter__, os.stat

        def noting(real: Callable[..., Any], always: bool = False) -> Callable[..., Any]:
            def spy(*args: Any, **options: Any) -> Any:
                try:
                    found = real(*args, **options)
                except (KeyError, OSError):
                    self._note()
                    raise
                if always:
                    self._note()
                return found

            return spy

        environ.__getitem__, environ.__iter__ = noting(look_up), noting(list_all, always=True)
        os.stat = noting(stat)
        for supporting in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
            supporting.update([os.stat] * (stat in supporting))
        sys.addaudithook(self._on_event)

    def _on_event(self, event: str, args: Any) -> None:
        is_read = event == "open" and isinstance(args[0], (str, os.PathLike))
        if event in _OUTSIDE or (is_read and not os.access(args[0], os.F_OK)):
            self._note()
            # A log or a database often lies in a folder that git ignores, and the copy lacks.
            if event == "sqlite3.connect" or (event == "open" and args[2] & os.O_CREAT):
                folder = os.path.dirname(os.path.abspath(os.fsdecode(args[0])))
                if folder.startswith(self._top):
                    os.makedirs(folder, exist_ok=True)

    def _note(self) -> None:
        """Record the project's frames, unless the import system or pydantic did the look-up."""
        places: list[Place] = []
        frame: Optional[FrameType] = sys._getframe(2)
        while frame and not _OWN_AFFAIRS.search(frame.f_code.co_filename):
            if frame.f_code.co_filename.startswith(self._top):
                places.append(Place(frame.f_code.co_filename[len(self._top) :], frame.f_lineno))
            frame = frame.f_back
        if places:
            self.seen.add(tuple(places))


def frames_of(error: BaseException, top: str) -> Iterator[tuple[Place, str]]:
    """The project's frames, outermost first, each with the name of its function."""
    for frame, line in traceback.walk_tb(error.__traceback__):
        if frame.f_code.co_filename.startswith(top + os.sep):
            yield Place(frame.f_code.co_filename[len(top) + 1 :], line or 1), frame.f_code.co_name


def fault_of(
    error: BaseException, job: LoadJob, wants: Wants, text: Callable[[str], str]
) -> Literal["definition", "code", "likely", "unfair"]:
    """How far the code alone explains an import's `error`: see `Raised`. `text` reads a file."""
    frames, said = list(frames_of(error, job.top)), str(error)
    if _is_cycle(error, job.top, text):
        return "code"
    if not frames or any(map(_is_unfair, _chain(error))):
        return "unfair"
    place, function = frames[-1]
    source = text(place.path)
    line = "".join(source.split("\n")[place.line - 1 : place.line]).strip()
    statement = next((at for at, name in reversed(frames) if name == "<module>"), place)
    is_guard = function == "<module>" and line.startswith(("raise", "assert"))
    is_optional = isinstance(error, NameError) and re.search("except.*(Import|NotFound)", source)
    is_slip = _SLIP.search(said) and not _NONE.search(said)
    if is_guard or is_optional or (not is_slip and any(statement in at for at in wants.seen)):
        return "unfair"
    # A library that we know nothing of may have looked for a device, a display or a licence.
    raiser = [*traceback.walk_tb(error.__traceback__)][-1][0].f_code.co_filename
    is_familiar = raiser.partition("-packages/")[2].partition("/")[0] in ("", *NAMES)
    # A decorator or a default may be given a withheld value, or one that an importer fills in.
    is_of_value = not is_familiar or (raiser.startswith(job.top) and not line.startswith("class"))
    is_of_state = (
        _NONE.search(said)
        or type(error) in (AttributeError, KeyError, RuntimeError)
        or (isinstance(error, NameError) and "TYPE_CHECKING" not in source)
        or (wants.seen and is_of_value and not is_slip)
    )
    is_outer = function == "<module>" or re.search(rf"(?m)^class {function}\b", source)
    if is_outer and _DEFINITION.match(line) and not is_of_state:
        return "definition"
    is_new = any(at.line in job.added.get(at.path, ()) for places in wants.seen for at in places)
    if is_new or _ASKS_THE_MACHINE.search(source):
        return "unfair"
    return "code" if is_slip or (is_familiar and not wants.seen) else "likely"


def _is_unfair(error: BaseException) -> bool:
    lacking = _MODULE_LACKS.match(str(error))
    home = getattr(sys.modules.get(lacking[1]), "__file__", os.__file__) if lacking else ""
    is_standard = str(home).startswith(os.path.dirname(os.__file__)) and "-packages" not in home
    return bool(
        not isinstance(error, Exception)
        or any(_UNFAIR_CLASS.fullmatch(kin.__name__) for kin in type(error).__mro__)
        or _NEEDS_SET_UP.search(str(error))
        or is_standard
    )


def _is_cycle(error: BaseException, top: str, text: Callable[[str], str]) -> bool:
    """Whether `error` is a circular import. An unbuilt extension's name is defined in no file."""
    found = _CYCLE.match(str(error))
    path = str(getattr(error, "path", "")).removeprefix(top + os.sep)
    return bool(found and re.search(rf"^(class |def |async def )?{found[1]}\b", text(path), re.M))


def _chain(error: Optional[BaseException]) -> Iterator[BaseException]:
    for _ in range(10):
        if error is not None:
            yield error
            error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
