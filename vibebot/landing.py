"""Map the findings of a branch that was reviewed as merged with its base to its own lines."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property

from vibebot.git.tree import Tree
from vibebot.report import types
from vibebot.scan.finding import Finding
from vibebot.scan.source.line_map import LineMap
from vibebot.workspace import Workspace


def on_the_branch(
    workspace: Workspace, findings: Sequence[types.ReportedFinding]
) -> list[types.ReportedFinding]:
    """Renumber the findings. One on a line that only the base has moves to its cause's line."""
    target = workspace.target
    if not (target.merged_with and findings):
        return list(findings)
    own, fork = (
        Tree(workspace.repository, str(c)) for c in (target.head_commit, target.base_commit)
    )
    from_merge, from_fork = _Places(own, target.head), _Places(own, fork)
    before = _Places(fork, target.bases[0])

    def moved(found: types.ReportedFinding) -> types.ReportedFinding:
        path, line = from_merge.nearest(found.path, found.line)
        if cause := found.cause:
            at = (before if cause.removed else from_merge).nearest(cause.path, cause.line)
            cause = replace(cause, path=at[0], line=at[1])
        if from_merge.has(found.path, found.line):
            return replace(found, path=path, line=line, cause=cause)
        if cause:
            path, line = from_fork.nearest(*at) if cause.removed else at
        message = f"In the base's {found.path}:{found.line}: {found.message}"
        return replace(
            found, path=path, line=line, column=1, excerpt="", message=message, cause=cause
        )

    return list(map(moved, findings))


def with_commits_met(workspace: Workspace, findings: Sequence[Finding]) -> list[Finding]:
    """Add to each error's message the base's newest commit that added or removed its name."""
    target = workspace.target

    @cache
    def last_commit(name: str) -> str:
        options = ("-1", "--no-show-signature", "--encoding=UTF-8", "--format=%h (%s)")
        pattern = f"-S(^|[^[:alnum:]_]){name}([^[:alnum:]_]|$)"
        since = f"{target.base_commit}..{target.merged_with}"
        found = workspace.repository.run(
            "log", *options, "--pickaxe-regex", pattern, since, "--", "*.py", ok=(0, 128)
        )
        return found.decode(errors="replace").strip()

    def told(found: Finding) -> Finding:
        name = found.name.rpartition(".")[2]
        if found.severity == "error" and name.isidentifier() and (commit := last_commit(name)):
            met = f"The base changed where `{name}` appears in {commit}."
            return replace(found, message=f"{found.message.rstrip('.')}. {met}")
        return found

    return list(map(told, findings) if target.merged_with else findings)


class _Places:
    """Finds the lines of the tree `new` in the tree `old`."""

    def __init__(self, old: Tree, new: Tree) -> None:
        self._old, self._new = old, new
        self._lines = cache(self._read)

    def has(self, path: str, line: int) -> bool:
        _, size, lines = self._lines(path)
        return size >= 0 and lines.old_line(line) is not None

    def nearest(self, path: str, line: int) -> tuple[str, int]:
        old_path, size, lines = self._lines(path)
        return old_path, max(min(lines.nearest_old_line(line), size), 1)

    @cached_property
    def _renames(self) -> dict[str, str]:
        return self._old.renames(self._new)

    def _read(self, path: str) -> tuple[str, int, LineMap]:
        """The old path and number of lines, which is -1 if there is no such file."""
        old_path = self._renames.get(path, path)
        old, new = (
            [line.decode("latin-1") for line in tree.read([name]).get(name, b"").splitlines()]
            for tree, name in ((self._old, old_path), (self._new, path))
        )
        is_absent = old_path not in self._old.files and path in self._new.files
        return old_path, -1 if is_absent else len(old), LineMap(old, new)
