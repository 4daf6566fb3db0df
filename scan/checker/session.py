"""One `ty server`, with our own settings, and the files that it has been shown."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from ty import find_ty_bin

from vibebot.scan.checker import BARE_ENVIRONMENT
from vibebot.scan.checker.diagnostic import Home
from vibebot.scan.checker.export import RENAMED, Export, exported_name
from vibebot.scan.checker.lsp import LanguageServer
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.environment import Environment

_CREATED, _CHANGED, _DELETED = 1, 2, 3
_CAPABILITIES = {
    "general": {"positionEncodings": ["utf-32"]},
    "textDocument": {
        "diagnostic": {},
        "publishDiagnostics": {"relatedInformation": True},
        "hover": {"contentFormat": ["plaintext"]},
    },
}
_SETTINGS = """
[environment]
root = {roots}
python = {python}
python-version = "3.{minor}"
python-platform = "all"
[analysis]
respect-type-ignore-comments = false
[src]
respect-ignore-files = false
[rules]
possibly-unresolved-reference = "error"
# Only for the project's own functions: in a library it is slow, and often wrong.
[[overrides]]
include = ["**"]
analysis.return-type-inference = "always"
"""


class TySetup(NamedTuple):
    """What a server is told once: the import path, the Python version and the libraries."""

    roots: tuple[str, ...]
    minor: int
    environment: Environment | None


class TySession:
    def __init__(self, setup: TySetup, workdir: Path, hidden: set[str]) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="ty-", dir=workdir)).resolve()
        self._export = Export(self._folder / "tree", hidden)
        self._shown: tuple[Codebase | None, set[str]] = None, set()
        self._open: set[str] = set()
        self._version = 0
        self._is_started = False
        self._configure(setup)
        # ty unpacks into its cache each stub of the standard library that it points at.
        variables = {**BARE_ENVIRONMENT, "XDG_CACHE_HOME": str(self._folder)}
        self._server = LanguageServer([str(find_ty_bin()), "server"], self._folder, variables)

    def show(self, codebase: Codebase, paths: Iterable[str]) -> None:
        """Make `codebase` the version that ty sees, with these files and what they import."""
        known = self._shown[1] if self._shown[0] is codebase else set()
        if not (new := set(paths) - known):
            return
        known |= new
        self._shown = codebase, known
        before = set(self._export.texts)
        written = self._export.show(codebase, new)
        if not self._is_started:
            self._start()
        elif written:
            self._announce(written, before)
        # All at once: each file that is opened later makes ty work out some things again.
        for name in {exported_name(path) for path in new} - self._open:
            self._open.add(name)
            text = self._export.texts[name]
            document = {"uri": self._uri(name), "languageId": "python", "version": 0, "text": text}
            self._server.notify("textDocument/didOpen", {"textDocument": document})

    def ask(self, method: str, questions: Sequence[tuple[str, dict[str, object]]]) -> list[Any]:
        """Each question is a file that has been shown, with the request's other parameters."""
        each = [
            {"textDocument": {"uri": self._uri(exported_name(path))}, **parameters}
            for path, parameters in questions
        ]
        return self._server.ask(f"textDocument/{method}", each)

    def place(self, location: dict[str, Any]) -> Home:
        uri, start = unquote(location["uri"]), location["range"]["start"]
        path = self._export.paths.get(uri.partition(f"/{self._folder.name}/tree/")[2], "")
        stub = re.search(r"/vendored/typeshed/\w+/stdlib/(.*?)(/__init__)?\.pyi$", uri)
        module = stub[1].replace("/", ".") if stub and not path else ""
        return Home(path, start["line"] + 1, start["character"] + 1, module)

    def close(self) -> None:
        self._server.close()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _configure(self, setup: TySetup) -> None:
        """ty is shown the installed libraries, and not their `.pth` files.

        Those lead to editable installs, and so to the checkout in place of the reviewed tree.
        """
        prefix = self._folder / "python"
        site = prefix / ("Lib" if os.name == "nt" else f"lib/python3.{setup.minor}")
        site /= "site-packages"
        site.mkdir(parents=True)
        folders = setup.environment.site_packages if setup.environment else []
        (site / "libraries.pth").write_bytes(b"\n".join(map(os.fsencode, folders)))
        names = (exported_name(f"{root}/_.py".lstrip("/"))[:-4] for root in (*setup.roots, RENAMED))
        roots = [self._export.folder / name for name in names]
        for root in roots:
            root.mkdir(parents=True, exist_ok=True)
            (root / ".keep").touch()
        settings = _SETTINGS.format(
            roots=json.dumps([*map(str, roots)], ensure_ascii=False),
            python=json.dumps(str(prefix), ensure_ascii=False),
            minor=setup.minor,
        )
        (self._folder / "ty.toml").write_text(settings, encoding="utf-8")

    def _start(self) -> None:
        options = {"logLevel": "error", "configurationFile": str(self._folder / "ty.toml")}
        parameters = {
            "processId": os.getpid(),
            "capabilities": _CAPABILITIES,
            "workspaceFolders": [{"uri": self._export.folder.as_uri(), "name": "tree"}],
            "initializationOptions": options,
        }
        self._server.ask("initialize", [parameters])
        self._server.notify("initialized", {})
        self._is_started = True

    def _announce(self, written: dict[str, str | None], before: set[str]) -> None:
        events = {}
        for name, text in written.items():
            kind = _DELETED if text is None else _CHANGED if name in before else _CREATED
            for slash in re.finditer("/", name) if kind != _CHANGED else ():
                folder = name[: slash.start()]
                if kind == _CREATED or not (self._export.folder / folder).exists():
                    events[folder] = kind
            events[name] = kind
            if name in self._open and text is None:
                self._open.remove(name)
                document: dict[str, object] = {"uri": self._uri(name)}
                self._server.notify("textDocument/didClose", {"textDocument": document})
            elif name in self._open:
                self._version += 1
                document = {"uri": self._uri(name), "version": self._version}
                change = {"textDocument": document, "contentChanges": [{"text": text}]}
                self._server.notify("textDocument/didChange", change)
        changes = [
            {"uri": self._uri(n), "type": k} for n, k in events.items() if n not in self._open
        ]
        if changes:
            self._server.notify("workspace/didChangeWatchedFiles", {"changes": changes})

    def _uri(self, name: str) -> str:
        return (self._export.folder / name).as_uri()
