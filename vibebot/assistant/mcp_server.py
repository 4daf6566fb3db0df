"""Serve review, map and apply to an editor or a coding agent over the Model Context Protocol."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.metadata import version

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from vibebot.apply import apply_suggestions
from vibebot.assistant.survey import project_map
from vibebot.errors import CannotRun
from vibebot.git.target import STAGED, WORKTREE, Comparison
from vibebot.report.formats import render
from vibebot.report.plain import one_line
from vibebot.review import review as run_review
from vibebot.workspace import ModeName, Options

_INSTRUCTIONS = (
    "After editing Python files, call review. Every error it reports is real. "
    "Call apply to take its suggestions, then review again."
)


def build_server(options: Options) -> MCPServer:
    """`options` give the project's folder and the model."""
    server: MCPServer = MCPServer(
        "vibebot", instructions=_INSTRUCTIONS, version=version("vibebot-review")
    )
    lock = threading.Lock()

    @contextmanager
    def turn() -> Iterator[None]:
        """Calls come on threads, and an apply must not change the files under a review."""
        with lock:
            try:
                yield
            except (CannotRun, OSError) as error:
                raise ToolError(one_line(str(error))) from None

    @server.tool(annotations=ToolAnnotations(destructive_hint=False), structured_output=False)
    def review(
        diff: str = "worktree", scope: tuple[str, ...] = (), mode: ModeName = "no-model"
    ) -> str:
        """Find what a diff broke, with fixes that pass the tests. Changes no file. Returns JSON.

        diff: "worktree" (all uncommitted edits), "staged", a revision such as "main", or "A..B".
        scope: the files or folders to keep to.
        mode: "scan-only" runs no project code, "quick" adds fixes by rule, "no-model" adds the
        tests and a search for fixes, and "full" may also ask the user's local model.
        """
        comparison = {"worktree": WORKTREE, "staged": STAGED}.get(diff) or Comparison.parse(diff)
        asked = replace(options, comparison=comparison, mode=mode, scope=scope)
        with turn():
            return render(run_review(asked), "json")

    @server.tool(annotations=ToolAnnotations(read_only_hint=True), structured_output=False)
    def map(scope: tuple[str, ...] = ()) -> str:
        """Outline the project's signatures in at most 120 lines, the most used first."""
        with turn():
            return project_map(replace(options, scope=scope))

    @server.tool(annotations=ToolAnnotations(idempotent_hint=True), structured_output=False)
    def apply(suggestion: str | None = None) -> str:
        """Write the last review's suggestions into the files, or only the one with this id."""
        with turn():
            return "\n".join(one_line(line) for line in apply_suggestions(options.cwd, suggestion))

    return server
