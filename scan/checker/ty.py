"""Ask ty about any version of a project. One `Checker` serves a whole review."""

import posixpath
import sys
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from vibebot.scan.checker.diagnostic import Diagnostic, Home
from vibebot.scan.checker.lsp import CheckerError, ServerDied
from vibebot.scan.checker.session import TySession, TySetup
from vibebot.scan.index.import_graph import reached
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.memo import remembered
from vibebot.scan.source.python_versions import known_versions, newest_named

OLDEST_MINOR, NEWEST_MINOR = 8, 15
# Most projects need one server. Another serves another import path, environment or Python.
_MOST_SERVERS = 3
_AT_ONCE = 32


class Checker:
    """Every method may raise CheckerError. `workdir` is a private folder."""

    def __init__(self, workdir: Path) -> None:
        self._workdir = workdir
        self._sessions: dict[TySetup, TySession] = {}
        self._fatal_texts: set[str] = set()

    def close(self) -> None:
        while self._sessions:
            self._sessions.popitem()[1].close()

    def is_fatal(self, codebase: Codebase, path: str) -> bool:
        """Whether this file has crashed or hung ty, which is no longer shown it."""
        return codebase.text(path) in self._fatal_texts

    def show(self, codebase: Codebase, paths: Collection[str]) -> None:
        """Send many files in one go, so that questions about them do not make ty start over."""
        for setup, files in list(_grouped(codebase, paths, None).items())[:_MOST_SERVERS]:
            self._session(setup).show(codebase, files)

    def diagnostics(
        self, codebase: Codebase, paths: Collection[str], minor: int | None = None
    ) -> list[Diagnostic]:
        """What ty says of these files as Python 3.`minor`, or else each as its `oldest_minor`."""
        known, groups = _diagnostics_of(codebase), _grouped(codebase, paths, minor)
        for setup, group in groups.items():
            files = [path for path in group if (path, setup.minor) not in known]
            while files:
                batch = files[:_AT_ONCE]
                try:
                    self._session(setup).show(codebase, files)
                    found = list(self._diagnose(setup, batch))
                    known |= {(p, setup.minor): [d for d in found if d.path == p] for p in batch}
                    del files[:_AT_ONCE]
                except ServerDied:
                    self._fatal_texts.add(self._culprit(setup, codebase, batch))
                    self.close()
        return [d for setup, group in groups.items() for p in group for d in known[p, setup.minor]]

    def definitions(self, codebase: Codebase, path: str, at: tuple[int, int]) -> list[Home]:
        """Where the name at a line and column is defined. Empty if ty cannot tell."""
        return self._places("definition", codebase, path, at)

    def classes(self, codebase: Codebase, path: str, at: tuple[int, int]) -> list[Home]:
        """Where the class of its value is defined; several, for a union."""
        return self._places("typeDefinition", codebase, path, at)

    def type_text(self, codebase: Codebase, path: str, at: tuple[int, int]) -> str:
        """The type of the name, or the signature of a function, as ty writes it."""
        shown = self._ask("hover", codebase, path, at)
        return str(shown["contents"]["value"]).partition("\n-----")[0] if shown else ""

    def _places(
        self, method: str, codebase: Codebase, path: str, at: tuple[int, int]
    ) -> list[Home]:
        locations = self._ask(method, codebase, path, at) or ()
        return [self._session(_setup(codebase, path)).place(each) for each in locations]

    def _ask(self, method: str, codebase: Codebase, path: str, at: tuple[int, int]) -> Any:
        session = self._session(_setup(codebase, path))
        position = {"line": at[0] - 1, "character": at[1] - 1}
        try:
            session.show(codebase, [path])
            return session.ask(method, [(path, {"position": position})])[0]
        except ServerDied:
            self.close()
            if self.is_fatal(codebase, path):
                raise
            self._fatal_texts.add(codebase.text(path))
            return None

    def _diagnose(self, setup: TySetup, paths: list[str]) -> Iterator[Diagnostic]:
        session = self._session(setup)
        reports = session.ask("diagnostic", [(path, {}) for path in paths])
        for path, report in zip(paths, reports, strict=True):
            for item in (item for item in report["items"] if "code" in item):
                if item["code"] == "panic":
                    raise ServerDied("ty crashed")
                start, end = item["range"]["start"], item["range"]["end"]
                message, _, notes = item["message"].partition("\n")
                related = item.get("relatedInformation") or ()
                yield Diagnostic(
                    item["code"],
                    path,
                    start["line"] + 1,
                    start["character"] + 1,
                    (end["line"] + 1, end["character"] + 1),
                    message,
                    notes,
                    tuple((each["message"], session.place(each["location"])) for each in related),
                )

    def _culprit(self, setup: TySetup, codebase: Codebase, paths: list[str]) -> str:
        """Find the text that crashes ty. What a file imports is tried before the file itself."""
        self.close()
        for path in reversed(reached(codebase, paths)):
            try:
                self._session(setup).show(codebase, [path])
                list(self._diagnose(setup, [path]))
            except ServerDied as error:
                self.close()
                if self.is_fatal(codebase, path):  # It fails without the file too.
                    self._fatal_texts.clear()
                    raise CheckerError(error) from None
                return codebase.text(path)
        raise CheckerError("ty crashed")

    def _session(self, setup: TySetup) -> TySession:
        session = self._sessions.pop(setup, None)
        if session is None and len(self._sessions) == _MOST_SERVERS:
            self._sessions.pop(next(iter(self._sessions))).close()
        self._sessions[setup] = session or TySession(setup, self._workdir, self._fatal_texts)
        return self._sessions[setup]


def oldest_minor(codebase: Codebase, path: str) -> int:
    """The Python to judge a file by: the oldest that it must run on, if the project says."""
    known = known_versions(codebase, path)
    minor = known[0].minor if known else newest_minor(codebase, path)
    return min(max(minor, OLDEST_MINOR), NEWEST_MINOR)


def newest_minor(codebase: Codebase, path: str) -> int:
    """The newest Python that matters: the running one, or a later one of the project's."""
    return min(max(sys.version_info.minor, newest_named(codebase, path)), NEWEST_MINOR)


def _grouped(
    codebase: Codebase, paths: Collection[str], minor: int | None
) -> dict[TySetup, list[str]]:
    codebase.load(paths)
    groups: dict[TySetup, list[str]] = {}
    for path in filter(codebase.source, sorted(paths)):
        setup = _setup(codebase, path)
        groups.setdefault(setup._replace(minor=minor or setup.minor), []).append(path)
    return groups


@remembered
def _diagnostics_of(_: Codebase) -> dict[tuple[str, int], list[Diagnostic]]:
    """The cache of a codebase's diagnostics, by file and version of Python."""
    return {}


@remembered
def _setup(codebase: Codebase, path: str) -> TySetup:
    roots = _search_path(codebase, path)
    return TySetup(roots, oldest_minor(codebase, path), codebase.environment_of(path))


def _search_path(codebase: Codebase, path: str) -> tuple[str, ...]:
    """The import roots for a file. Its own folder leads only if that changes an import."""
    names = {found.module.partition(".")[0] for found in codebase.imports(path)} - {""}
    roots = [r for r in codebase.roots if not any(codebase.is_off_path(r, n) for n in names)]
    if any(codebase.sibling(name, path) for name in names):
        return (posixpath.dirname(path), *roots)
    for name in names:
        own, usual = codebase.resolve(name, path), codebase.resolve(name)
        if own != usual and (usual or name in sys.stdlib_module_names):
            return tuple(dict.fromkeys([*codebase.own_roots(path), *roots]))
    return tuple(roots)
