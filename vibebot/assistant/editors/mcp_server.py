"""Serve review, map and apply to an editor or a coding agent over the Model Context Protocol.

Each call runs the command in a process of its own, which can be stopped and keeps no memory.
"""

import os
import signal
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryFile

import anyio
from anyio.abc import Process
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from vibebot.mode import ModeName

_INSTRUCTIONS = (
    "After editing Python files, call review. Every error it reports is real. "
    "Call apply to take its suggestions, then review again."
)


def build_server(cwd: Path) -> MCPServer:
    server: MCPServer = MCPServer(
        "vibebot", instructions=_INSTRUCTIONS, version=version("vibebot-review")
    )
    commands = _Commands(cwd)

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
        return await commands.run("review", "--format=json", *arguments)

    @server.tool(annotations=ToolAnnotations(read_only_hint=True), structured_output=False)
    async def map(scope: tuple[str, ...] = ()) -> str:
        """Outline the project's signatures, with their line numbers, the most used first."""
        return await commands.run("map", *(f"--scope={path}" for path in scope))

    @server.tool(annotations=ToolAnnotations(idempotent_hint=True), structured_output=False)
    async def apply(suggestion: str | None = None) -> str:
        """Write the last review's suggestions into the files, or only the one with this id."""
        return await commands.run("apply", "--", *filter(None, [suggestion]))

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, commands.stop)
    return server


class _Commands:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._turn = anyio.Lock()  # an apply must not change the files under a review
        self._process: Process | None = None

    async def run(self, *arguments: str) -> str:
        command = [sys.executable, "-P", "-m", "vibebot", *arguments]
        with TemporaryFile() as output, TemporaryFile() as log:
            async with self._turn:
                process = self._process = await anyio.open_process(
                    command, cwd=self._folder, stdin=subprocess.DEVNULL, stdout=output, stderr=log
                )
                try:
                    await process.wait()
                finally:
                    with anyio.CancelScope(shield=True):
                        self._terminate()
                        await process.aclose()
            output.seek(0)
            text = output.read().decode(errors="replace").rstrip()
            if text and process.returncode in (0, 1, 2):
                return text  # With 2, a report says which tests gave no verdict.
            log.seek(0)
            last_line = log.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise ToolError(last_line.removeprefix("vibebot: ") or "the command was killed")

    def stop(self, number: int, _: object) -> None:
        """Exit at once. An orderly exit would wait for the SDK's thread, which reads stdin."""
        self._terminate()
        os._exit(128 + number)

    def _terminate(self) -> None:
        if self._process and self._process.returncode is None:
            self._process.terminate()  # It then ends its tests and removes its copy.
