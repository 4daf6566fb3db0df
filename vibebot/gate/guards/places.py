"""Which files a patch may touch."""

import re
from collections.abc import Iterator, Sequence

from vibebot.gate.guards.proposal import Proposal
from vibebot.runner.sandbox.secrets import is_secret
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.config import lookup, read_toml, toml_fault

_SUFFIXES = (".py", ".pyi", ".toml", ".yaml", ".yml", ".json")
_AUTOMATION = re.compile(
    r"\.(github|gitlab|gitea|forgejo|circleci|buildkite|woodpecker|ci)/.*"
    r"|(\.gitlab-ci|\.travis|\.drone|\.?appveyor|azure-pipelines|bitbucket-pipelines"
    r"|\.pre-commit-config)\.ya?ml"
)


def in_scope(path: str, scope: Sequence[str]) -> bool:
    return not scope or any(f"{path}/".startswith(f"{part.rstrip('/')}/") for part in scope)


def forbidden(path: str, codebase: Codebase, scope: Sequence[str], by_rule: bool) -> Iterator[str]:
    """A rule may also carry a rename into a template or `setup.cfg`."""
    parts, snapshot = path.split("/"), codebase.snapshot
    folders = {"/".join(parts[:depth]) for depth in range(1, len(parts))}
    if {"", ".", ".."}.intersection(parts) or re.search(r"[\\\0]", path):
        yield f"{path!r} is not a plain path inside the repository"
    if ".git" in map(str.lower, parts):
        yield f"{path} belongs to git"
    if link := snapshot.links.keys() & {path, *folders}:
        yield f"{path} leads through the symbolic link {min(link)}; edit the real file"
    if owner := folders & (snapshot.submodules.keys() | snapshot.files.keys()):
        yield f"{min(owner)} is a submodule or a file, so {path} is not in this repository"
    if not in_scope(path, scope):
        yield f"{path} is outside the scope, which is {', '.join(scope)}"
    if is_secret(path) and not codebase.is_python(path):
        yield f"{path} may hold secrets"
    if _AUTOMATION.fullmatch(path.lower()):
        yield f"{path} configures CI or hooks, which a patch may not change"
    if parts[0].lower() == ".vibebot":
        yield f"{path} is one of vibebot's own settings"
    if not (by_rule or path.endswith(_SUFFIXES) or codebase.is_python(path)):
        yield f"{path} is not Python, TOML, YAML or JSON"


def own_settings(proposal: Proposal) -> Iterator[str]:
    for path in changed_tool_tables(proposal, "vibebot"):
        yield f"[tool.vibebot] in {path} holds vibebot's own settings; leave it as it is"


def changed_tool_tables(proposal: Proposal, tool: str) -> Iterator[str]:
    """A pyproject.toml that does not parse is taken to have meant what the base says."""
    for path in proposal.patch.files:
        if path.rpartition("/")[2] == "pyproject.toml":
            sides = (proposal.new, proposal.old, proposal.change.base)
            new, old, base = (_tool_table(side, path, tool) for side in sides)
            if new is not None and new != (base or {} if old is None else old):
                yield path


def _tool_table(codebase: Codebase, path: str, tool: str) -> object:
    source = codebase.source(path)
    return None if toml_fault(source) else lookup(read_toml(source), f"tool.{tool}") or {}
