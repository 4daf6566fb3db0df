"""A break seen in one snapshot, before the diff has been asked whether it is new and certain."""

from dataclasses import dataclass, replace

from vibebot.scan.finding import Finding
from vibebot.scan.index.symbols import Class
from vibebot.scan.question import Question
from vibebot.scan.source.codebase import Codebase

Subject = tuple[str, str]


@dataclass(frozen=True)
class Suspect:
    """`subjects` are the (file, name) that would have to exist, or to fit, for the code to work.

    A `doubtful` break counts only if the diff altered one of them. `openings` are the
    (file, line) of code that might supply what is missing: if the diff added one, it probably
    does. `detail` tells apart different breaks of one name. One that `varies_by_version` is about
    the standard library, and counts only if it is a break on every Python.
    """

    finding: Finding
    subjects: tuple[Subject, ...] = ()
    doubtful: bool = False
    openings: tuple[tuple[str, int], ...] = ()
    detail: str = ""
    varies_by_version: bool = False

    @property
    def key(self) -> tuple[str, str]:
        """Equal for the same break, wherever its code has moved."""
        return self.finding.rule, self.detail or self.finding.name.rpartition(".")[2]


def about_module(codebase: Codebase, path: str, *names: str) -> Question:
    """The question whether a module of the project has this chain of attributes."""
    folder = codebase.root_of(path)
    if not codebase.module_name(path).replace(".", "").isidentifier():
        folder = codebase.own_roots(path)[0]  # as for a script in a folder called `my-tools`
    inside = path.removeprefix(folder).lstrip("/").removesuffix(".py").removesuffix("/__init__")
    return Question((inside.replace("/", "."),), names, folder=folder)


def about_class(codebase: Codebase, cls: Class, *names: str) -> Question:
    """The question whether an instance of one of the project's classes has an attribute."""
    own = cls.symbol(codebase).name.split(".")
    return about_module(codebase, cls.path, *own, *names)._replace(on="instance")


def unconfirmed(found: Finding) -> Finding:
    """A warning, which becomes an error if running shows that it is right."""
    question = found.question and found.question._replace(proves="crash")
    return replace(found, severity="warning", question=question)
