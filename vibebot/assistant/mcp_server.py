"""Serve review, map and apply to an editor or a coding agent over the Model Context Protocol."""

import subprocess
import sys
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryFile
from typing import TypeVar

import anyio
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from vibebot.apply import apply_suggestions
from vibebot.assistant.survey import project_map
from vibebot.errors import CannotRun
from vibebot.mode import ModeName
from vibebot.report.plain import one_line
from vibebot.workspace import Options

T = TypeVar("T")

_INSTRUCTIONS = (
    "After editing Python files, call review. Every error it reports is real. "
    "Call apply to take its suggestions, then review again."
)


def build_server(cwd: Path) -> MCPServer:
    server: MCPServer = MCPServer(
        "vibebot", instructions=_INSTRUCTIONS, version=version("vibebot-review")
    )
    turn = anyio.Lock()  # an apply must not change the files under a review

    async def in_turn(work: Callable[[], T]) -> T:
        async with turn:
            try:
                return await anyio.to_thread.run_sync(work)
            except (CannotRun, OSError) as error:
                raise ToolError(one_line(str(error))) from None

    @server.tool(annotations=ToolAnnotations(destructive_hint=False), structured_output=False)
    async def review(
        diff: str = "worktree", scope: tuple[str, ...] = (), mode: ModeName = "no-model"
    ) -> str:
        """Find what a diff broke, with fixes that pass the tests. Changes no file. Returns JSON.

        diff: "worktree" (all uncommitted edits), "staged", a revision such as "main", or "A..B".
        scope: the files or folders to keep to.
        mode: "scan-only" runs no project code, "quick" adds fixes by rule, "no-model" adds the
        tests and a search for fixes, and "full" may also ask the user's local model.
        """
        arguments = [] if mode == "full" else [f"--{mode}"]
        arguments += (f"--scope={path}" for path in scope)
        arguments += [f"--{diff}"] if diff in ("worktree", "staged") else ["--", diff]
        async with turn:
            return await _review(cwd, arguments)

    @server.tool(annotations=ToolAnnotations(read_only_hint=True), structured_output=False)
    async def map(scope: tuple[str, ...] = ()) -> str:
        """Outline the project's signatures in at most 120 lines, the most used first."""
        return await in_turn(lambda: project_map(Options(cwd=cwd, scope=scope)))

    @server.tool(annotations=ToolAnnotations(idempotent_hint=True), structured_output=False)
    async def apply(suggestion: str | None = None) -> str:
        """Write the last review's suggestions into the files, or only the one with this id."""
        lines = await in_turn(lambda: apply_suggestions(cwd, suggestion))
        return "\n".join(one_line(line) for line in lines)

    return server


async def _review(folder: Path, arguments: list[str]) -> str:
    """In a process of its own, because a thread cannot be stopped when the client cancels."""
    command = [sys.executable, "-P", "-m", "vibebot", "review", "--format=json", *arguments]
    with TemporaryFile() as report, TemporaryFile() as log:
        process = await anyio.open_process(
            command, cwd=folder, stdin=subprocess.DEVNULL, stdout=report, stderr=log
        )
        try:
            await process.wait()
        finally:
            with anyio.CancelScope(shield=True):
                if process.returncode is None:
                    process.terminate()  # it then ends its tests and removes its copy
                await process.aclose()
        report.seek(0)
        if process.returncode in (0, 1, 2) and (text := report.read().decode()):
            return text  # With 2, it says which tests gave no verdict.
        log.seek(0)
        last_line = log.read().decode(errors="replace").strip().rpartition("\n")[2]
        raise ToolError(last_line.removeprefix("vibebot: ") or "the review was killed")
