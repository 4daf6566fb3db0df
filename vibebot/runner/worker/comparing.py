"""When a test calls a watched function, call each version of it on those inputs and on others."""

# vibebot: noqa: untested-module (it runs, and is tested, in a child process)

import inspect
import json
import os
import resource
import sys
import time
from collections.abc import Callable
from types import CodeType, FrameType, FunctionType
from typing import Any, Optional

from .behaviour import SHOWN, behaviour_of
from .describing import describe
from .recorder import Recorder
from .variations import Variation, variations, varied
from .versions import CompiledFile, Swap, key_of, live_functions
from .wire import Behaviour, Call, Event

_MOST_CALLS = 1000
_MOST_EXAMPLES = 20
_MOST_COMPARED = 8
_LEAST_VARIATIONS, _MOST_VARIATIONS = 4, 40
# CPU time after which a call counts as endless: at least this, or so many times the test's.
_LEAST_SECONDS, _SLOWDOWN, _MOST_SECONDS = 0.15, 20, 2.0
_STARRED = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS
_RESUMES = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


class Comparer:
    """`asked` is the JSON that `runner/comparison.py` writes."""

    def __init__(self, asked: str, recorder: Recorder) -> None:
        wanted = json.loads(asked)
        self._test, self._send, self._seconds = recorder.current, recorder.send, wanted["seconds"]
        self._live: dict[str, CompiledFile] = {}
        for path in wanted["paths"]:
            with open(os.path.join(recorder.copy, path), "rb") as file:
                self._live[path] = CompiledFile(file.name, file.read())
        self._versions = [self._swaps({}), *map(self._swaps, wanted["versions"])]
        self._watched = {
            key_of(code): (path, name)
            for path, name in wanted["functions"]
            for code in self._live[path].functions.get(name, ())
        }
        self._names = {name for _, _, name in self._watched}
        self._functions: list[FunctionType] = []
        self._examples: set[str] = set()
        self._outermost: Optional[FrameType] = None
        self._resumable: list[FrameType] = []
        self._calls = 0

    def watch(self) -> None:
        sys.setprofile(self._on_event)

    def _swaps(self, files: "dict[str, str]") -> "Optional[list[Swap]]":
        try:
            others = {p: CompiledFile(self._live[p].file, bytes.fromhex(files[p])) for p in files}
            return [Swap(self._live[path], other) for path, other in others.items()]
        except (SyntaxError, ValueError):
            return None

    def _on_event(self, frame: FrameType, event: str, _: object) -> None:
        if event == "return" and frame is self._outermost:
            self._outermost = None
        elif event == "call" and frame.f_code.co_name in self._names and not self._outermost:
            if key_of(frame.f_code) not in self._watched:
                return
            self._outermost = frame
            # A generator is "called" again each time that it resumes.
            if frame not in self._resumable and "::" in self._test():
                self._resumable += [frame] if frame.f_code.co_flags & _RESUMES else []
                self._on_call(frame)

    def _on_call(self, frame: FrameType) -> None:
        code = frame.f_code
        arguments = {name: frame.f_locals.get(name) for name in _parameters(code)}
        example = f"{key_of(code)}{describe(arguments)}"
        if example not in self._examples:
            self._examples.add(example)
            try:
                self._compare(code, arguments)
            except Exception:  # The test must go on as if nothing had watched it.
                self._seconds = 0
        self._calls += 1
        if len(self._examples) >= _MOST_EXAMPLES or self._calls >= _MOST_CALLS:
            sys.setprofile(None)

    def _compare(self, code: CodeType, arguments: "dict[str, Any]") -> None:
        def report(variation: Optional[Variation], behaviours: "list[Optional[Behaviour]]") -> None:
            shown = _shown(code, arguments, variation)
            path, name = self._watched[key_of(code)]
            call = Call(self._test(), path, name, shown, bool(variation), tuple(behaviours))
            self._send(Event(call=call))

        if len(self._examples) > _MOST_COMPARED or self._seconds <= 0:
            return report(None, [])
        if not any(function.__code__ is code for function in self._functions):
            self._functions = live_functions({file.file for file in self._live.values()})
        start = _spent()
        own = self._behaviour(0, code, arguments, None, _MOST_SECONDS)
        limit = min(max(_LEAST_SECONDS, _SLOWDOWN * (_spent() - start)), _MOST_SECONDS)
        usable = own is not None and own.kind != "hung"
        report(None, self._behaviours(code, arguments, None, limit) if usable else [])
        constants = [each for each in code.co_consts if type(each) in (int, float, str)]
        # Later calls get their share: the one that the test fails on often comes last.
        share = self._seconds / min(4, _MOST_COMPARED + 1 - len(self._examples))
        for tried, variation in enumerate(
            variations(arguments, constants)[: _MOST_VARIATIONS * usable]
        ):
            if tried >= _LEAST_VARIATIONS and _spent() - start > share:
                break
            if behaviours := self._behaviours(code, arguments, variation, limit):
                report(variation, behaviours)
        self._seconds -= _spent() - start
        return None

    def _behaviours(
        self,
        code: CodeType,
        arguments: "dict[str, Any]",
        variation: Optional[Variation],
        limit: float,
    ) -> "list[Optional[Behaviour]]":
        """Of every version, or none if the first is unknown or does not repeat itself."""
        numbers = range(len(self._versions))
        found = [self._behaviour(n, code, arguments, variation, limit) for n in numbers]
        is_settled = len(set(found)) == 1 or (found[0] and found[0].kind == "hung")
        if is_settled or found[0] == self._behaviour(0, code, arguments, variation, limit):
            return found if found[0] else []
        return []

    def _behaviour(
        self,
        version: int,
        code: CodeType,
        arguments: "dict[str, Any]",
        variation: Optional[Variation],
        limit: float,
    ) -> Optional[Behaviour]:
        swaps = self._versions[version]
        if swaps is None or any(swap.lacks(code) for swap in swaps):
            return None

        def prepare() -> "tuple[Callable[[], Any], dict[str, Any]]":
            function = next(each for each in self._functions if each.__code__ is code)
            for swap in swaps:
                swap.install(self._functions)
            given = varied(arguments, *variation) if variation else arguments
            args, keywords = _bound(function, code, given)
            return lambda: function(*args, **keywords), given

        return behaviour_of(prepare, limit)


def _parameters(code: CodeType) -> "tuple[str, ...]":
    count = code.co_argcount + code.co_kwonlyargcount + bin(code.co_flags & _STARRED).count("1")
    return code.co_varnames[:count]


def _bound(
    function: FunctionType, called: CodeType, given: "dict[str, Any]"
) -> "tuple[list[Any], dict[str, Any]]":
    """The arguments for a version whose parameters may be fewer, or renamed. Raises KeyError."""
    code = function.__code__
    names, was = _parameters(code), _parameters(called)
    if len(names) == len(was) and set(names) != set(was):
        given = dict(zip(names, given.values()))
    values = [given[name] for name in names]
    named = code.co_argcount + code.co_kwonlyargcount
    args = values[: code.co_argcount]
    keywords = dict(zip(names[code.co_argcount : named], values[code.co_argcount : named]))
    if code.co_flags & inspect.CO_VARARGS:
        args += values[named]
    if code.co_flags & inspect.CO_VARKEYWORDS:
        keywords.update(values[-1])
    return args, keywords


def _shown(code: CodeType, arguments: "dict[str, Any]", variation: Optional[Variation]) -> str:
    """As a call, with a change that lies inside an argument spelt out after it."""
    route, value = variation or ((), None)
    values = {**arguments, route[0]: value} if len(route) == 1 else arguments
    names = list(values)
    parts = [
        f"{name}=" * (names.index(name) >= code.co_argcount) + _short(describe(each))
        for name, each in values.items()
    ]
    call = f"{code.co_name}({', '.join(parts)})"
    if len(route) < 2:
        return call
    holder, place = arguments[route[0]], route[0]
    for key in route[1:]:
        is_item = type(holder) in (list, tuple, dict)
        place += f"[{describe(key)}]" if is_item else f".{key}"
        holder = holder[key] if is_item else vars(holder)[key]
    return f"{call} with {place} = {_short(describe(value))}"


def _short(text: str) -> str:
    return text if len(text) <= SHOWN // 2 else f"{text[: SHOWN // 2 - 3]}..."


def _spent() -> float:
    """The CPU time of this process and its forks. Waiting counts a little, so that it ends too."""
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + used.ru_utime + used.ru_stime + time.monotonic() / 50
