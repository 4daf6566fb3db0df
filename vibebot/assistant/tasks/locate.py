"""Find the files and the definitions that a task names."""

import posixpath
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import PurePosixPath

from vibebot.assistant.tasks.route import PATH
from vibebot.errors import CannotRun
from vibebot.git.tree import Tree
from vibebot.scan.index.listings import Listing, find_listings, listings
from vibebot.scan.source.codebase import is_test_code
from vibebot.schema import did_you_mean
from vibebot.workspace import Workspace

MAX_CHOICES = 8

# Puts a question, with answers to choose from, and returns the answer.
Ask = Callable[[str, Sequence[str]], str]

_NAME = re.compile(r"(?P<tick>`)?\b(?P<name>[^\W\d]\w*(?:\.[^\W\d]\w*)*)(?P<call>\()?")
_CODE_LIKE = re.compile(r"[_.]|[a-z][A-Z]")
_ENGLISH = re.compile(
    "an?|all|and|any|are|bugs?|class|code|do|does|errors?|file|for|from|function|how|in|is|it|me"
    "|method|module|my|of|on|returns?|tests?|that|the|this|to|what|when|where|which|why|with",
    re.IGNORECASE,
)


def nobody_to_ask(question: str, choices: Sequence[str]) -> str:
    listed = f" Name one in the task, such as: {', '.join(choices)}" if choices else ""
    raise CannotRun(question + (listed or " Say so in the task."))


class Locator:
    """Finds the code that `text` names. An issue's `quoted` text can add names, but no paths."""

    def __init__(
        self, workspace: Workspace, text: str, ask: Ask = nobody_to_ask, quoted: str = ""
    ) -> None:
        self.workspace, self.codebase = workspace, workspace.change.head
        self.ask, self._text, self._quoted = ask, text, quoted

    @cached_property
    def paths(self) -> list[str]:
        """The files and folders that the task spells out. A file that is not there is refused."""
        typed = (match["quoted"] or match["bare"] for match in PATH.finditer(self._text))
        return list(dict.fromkeys(filter(None, map(self._path, typed))))

    @cached_property
    def modules(self) -> list[str]:
        """The Python files that the task may be about: those it names, or all in the scope."""
        named = tuple(f"{path}/" for path in self.paths if not is_test_code(path))
        inside = list(filter(self.workspace.in_scope, self.codebase.modules))
        return [path for path in inside if f"{path}/".startswith(named)] or inside

    @cached_property
    def names(self) -> tuple[list[str], list[str]]:
        """The words that are written as code, and the plain ones, which may be names too."""
        code = [self.codebase.module_name(path) for path in self.modules if path in self._quoted]
        plain = []
        for match in _NAME.finditer(PATH.sub(" ", f"{self._text}\n{self._quoted}")):
            if match["tick"] or match["call"] or _CODE_LIKE.search(match["name"]):
                code.append(match["name"])
            elif match.start() and not _ENGLISH.fullmatch(match["name"]):
                plain.append(match["name"])
        return code, plain

    def definitions(self) -> list[Listing]:
        """What the task names. Plain words count only if no word written as code is defined."""
        code, plain = self.names
        return self.defining(code) or self.defining(plain)

    def defining(self, names: Sequence[str]) -> list[Listing]:
        """The definitions of `names`, preferring source to tests, and top-level to members."""
        found = find_listings(self.codebase, names, self.modules)
        found = [each for each in found if not is_test_code(each.path)] or found
        top_level = {each.word for each in found if not each.owner and each.word in names}
        return [each for each in found if not each.owner or each.word not in top_level]

    def files(self) -> list[str]:
        """The paths spelt out, or else those of the folders, modules or definitions named."""
        if self.paths:
            return self.paths
        code, plain = self.names
        for names in (code, plain):
            places = self._folders(names) or self.named_modules(names)
            if found := places or [each.path for each in self.defining(names)]:
                return list(dict.fromkeys(found))
        return []

    def named_modules(self, names: Sequence[str]) -> list[str]:
        endings = tuple(f".{name}" for name in names)
        sources = (path for path in self.modules if not is_test_code(path))
        return [p for p in sources if f".{self.codebase.module_name(p)}".endswith(endings)]

    def one_file(self, question: str, among: Sequence[str] = ()) -> str:
        """The only one of `among`, or else the user's choice."""
        if len(among) == 1:
            return among[0]
        choices = among or self._likely_files()
        if not choices:
            raise CannotRun("there is no Python file to work on; check the folder and --scope")
        answer = self.ask(question, choices[:MAX_CHOICES])
        return answer if answer in choices else self.workspace.path(answer)

    def one_definition(self, question: str, among: Sequence[Listing]) -> Listing:
        if len(among) == 1:
            return among[0]
        labels = {f"{each.name} in {each.path}": each for each in among}
        answer = self.ask(question, list(labels)[:MAX_CHOICES])
        chosen = [each for label, each in labels.items() if answer in (label, each.name, each.path)]
        if len(chosen) != 1:
            raise CannotRun(f"{answer!r} is not one of the choices; name it in the task")
        return chosen[0]

    def unknown(self, name: str) -> CannotRun:
        """The refusal for a name that nothing defines."""
        self.codebase.load(self.modules)
        known = {each.word for path in self.modules for each in listings(self.codebase, path)}
        place = ", ".join(self.paths) or "this project"
        return CannotRun(f"{place} defines no {name!r}; {_near(name, known, '`vibebot map`')}")

    def _path(self, typed: str) -> str:
        """The path that `typed` gives or ends, from the root. Empty for prose such as "and/or"."""
        typed = typed.rstrip(".")
        known = self.codebase.snapshot.files
        with suppress(CannotRun):
            found = self.workspace.path(typed) if typed.strip("/") else ""
            if not found or self.workspace.in_scope(found):
                return found
        ending = f"/{posixpath.normpath(typed)}"
        found_by_end = [typed] if typed in known else [p for p in known if p.endswith(ending)]
        if matches := list(filter(self.workspace.in_scope, found_by_end)):
            return self.one_file(f"Which {typed}?", matches)
        if found_by_end:
            raise CannotRun(f"{found_by_end[0]} is outside --scope; widen the scope or drop it")
        if typed.endswith((".py", ".pyi", "/")) and typed.strip("/") and "://" not in typed:
            remedy = _near(typed, self.codebase.modules, "`git status`")
            raise CannotRun(f"{typed!r} is no file or folder of this project; {remedy}")
        return ""

    def _folders(self, names: Sequence[str]) -> list[str]:
        endings = tuple(f"/{name.replace('.', '/')}" for name in names)
        folders = {str(up) for path in self.modules for up in PurePosixPath(path).parents}
        return sorted(
            f for f in folders if f"/{f}".endswith(endings) and self.workspace.in_scope(f)
        )

    def _likely_files(self) -> list[str]:
        """The source files to offer: those with uncommitted edits first, then the largest."""
        workspace = self.workspace
        sources = [path for path in self.modules if not is_test_code(path)]
        last = workspace.repository.resolve("HEAD^{commit}") or workspace.repository.empty_tree
        edited = {
            delta.path for delta in Tree(workspace.repository, last).deltas(workspace.target.head)
        }
        sizes = self.codebase.snapshot.sizes(sources)
        return sorted(filter(sizes.get, sizes), key=lambda p: (p not in edited, -sizes[p], p))


def _near(word: str, known: Sequence[str] | set[str], command: str) -> str:
    advice = did_you_mean(word, known)
    return advice if advice.endswith("?") else f"check the spelling with {command}"
