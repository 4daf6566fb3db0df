"""What installing a project brings with it, and so whether a module will be there."""

from collections.abc import Iterable, Iterator
from enum import Enum, auto
from functools import cached_property
from typing import TYPE_CHECKING

from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.config import lookup, strings
from vibebot.scan.source.distributions import STANDALONE, may_give
from vibebot.scan.source.environment import Environment, contradictions
from vibebot.scan.source.memo import remembered
from vibebot.scan.source.project import Project
from vibebot.scan.source.requirements import Dependency, Need, normalised

if TYPE_CHECKING:
    from packaging.requirements import Requirement


_BACKPORTS = ("backports", "importlib-", "exceptiongroup", "async-timeout")


class Answer(Enum):
    THERE = auto()
    OPTIONAL = auto()  # only with an extra
    PROBABLY_ABSENT = auto()
    ABSENT = auto()


@remembered
def _supply(project: Project, environment: Environment | None) -> "Supply":
    return Supply(project, environment)


def supply_of(codebase: Codebase, path: str) -> "Supply":
    """The supply of the nearest project around a file that lists dependencies."""
    lineage = codebase.project_of(path).lineage
    project = next((p for p in lineage if p.dependencies or _lists_dependencies(p)), lineage[0])
    return _supply(project, codebase.environment_of(path))


class Supply:
    def __init__(self, project: Project, environment: Environment | None) -> None:
        self.project = project
        self.environment = environment

    @cached_property
    def is_declared(self) -> bool:
        """Whether the project lists what it needs to run at all."""
        return _lists_dependencies(self.project) or bool(self._wanted("runtime"))

    def answer(self, module: str) -> Answer:
        """Whether a dotted module is there after a plain install, directly or through another."""
        runtime, is_whole = self._closure(self._wanted("runtime"))
        if self.among(runtime, module):
            return Answer.THERE
        if self.among(self._closure(self._wanted("extra"))[0], module):
            return Answer.OPTIONAL
        if not is_whole and self.among(self._locked_indirectly, module):
            return Answer.THERE
        is_computed = self._is_computed and not self._wanted("runtime")
        return Answer.ABSENT if is_whole and not is_computed else Answer.PROBABLY_ABSENT

    def declaration(self, module: str) -> Dependency | None:
        """The entry, in any group, that names the module's distribution."""
        everything = (d for project in self.project.lineage for d in project.dependencies)
        return next((d for d in everything if d.name and self.among([d.name], module)), None)

    def among(self, names: Iterable[str], module: str) -> bool:
        """Whether one of the distributions gives `module`: by its metadata, or else by its name."""
        top = module.partition(".")[0]
        installed = self.environment.distributions if self.environment else {}
        providers = {d.name for d in self.environment.providers(module)} if self.environment else ()
        return any(
            name in providers
            or (may_give(name, top) and not (name in installed and installed[name].modules))
            for name in names
        )

    def is_missing_here(self, top: str) -> bool:
        """Whether an environment that has all the project needs to run still lacks the module."""
        if self.environment is None or self.environment.has(top):
            return False
        needed = {d.name for d in self._wanted("runtime") if not d.is_conditional}
        is_whole = self._closure(self._wanted("runtime"))[1]
        return is_whole and needed <= self.environment.distributions.keys()

    def may_be_for_another_platform(self, top: str) -> bool:
        """Whether a dependency that is left out here, and so is unread, may give the module."""
        if self.environment is None or self.environment.has(top):
            return False
        conditional = {d.name for d in self.project.dependencies if d.is_conditional}
        absent = conditional - self.environment.distributions.keys() - STANDALONE
        return any(not name.startswith(_BACKPORTS) for name in absent)

    def _wanted(self, need: Need) -> list[Dependency]:
        return [found for found in self.project.dependencies if found.need == need]

    @property
    def _is_computed(self) -> bool:
        manifests = self.project.manifests.values()
        computed = [strings(lookup(data, "project.dynamic")) for data in manifests]
        return any("dependencies" in keys for keys in computed)

    @cached_property
    def _locked_indirectly(self) -> set[str]:
        """What the lock has and no group names: some dependency needs it, perhaps a runtime one."""
        return {d.name for d in self.project.locked} - {d.name for d in self.project.dependencies}

    def _closure(self, wanted: list[Dependency]) -> tuple[set[str], bool]:
        """`wanted` and all that they need on any platform, and whether that is known to be all."""
        installed = self.environment.distributions if self.environment else {}
        waiting = [(found.name, found.extras, found.is_conditional) for found in wanted]
        seen = set()
        # conda has its own idea of what a package needs, and another version may need other things.
        is_whole = not any(
            found.manifest.endswith(".yml")
            or (
                found.name in installed and any(contradictions(self.project, installed[found.name]))
            )
            for found in wanted
        )
        for name, extras, is_conditional in waiting:
            if (name, extras) not in seen:
                seen.add((name, extras))
                if name in installed:
                    waiting += _needs(installed[name].requires, extras)
                elif name not in STANDALONE and not (is_conditional and self.environment):
                    is_whole = False
        return {name for name, _ in seen if name}, is_whole


def _needs(
    requires: list["Requirement"], extras: frozenset[str]
) -> Iterator[tuple[str, frozenset[str], bool]]:
    for found in requires:
        marker = str(found.marker or "")
        is_asked_for = any(f'"{normalised(extra)}"' in normalised(marker) for extra in extras)
        is_conditional = " and " in marker if "extra" in marker else bool(marker)
        if "extra" not in marker or is_asked_for:
            yield normalised(found.name), frozenset(found.extras), is_conditional


def _lists_dependencies(project: Project) -> bool:
    keys = ("project.dependencies", "tool.poetry.dependencies")
    return any(project.declared(key) is not None for key in keys)
