"""A throwaway clone of the measured project, with the edits and the peers that rows share."""

import ast
import subprocess
import sys
from functools import cached_property
from pathlib import Path

from bench.timing import Talk, Timing, measure, read_all

TOOLS = Path(sys.executable).parent
_AUTHOR = ("-c", "user.name=bench", "-c", "user.email=bench@example.invalid")
_SLOW_SECONDS = 3


class Skipped(Exception):
    """The row has no figure, for the reason in the message."""


class Clone:
    def __init__(
        self, checkout: Path, folder: Path, few: str, many: str, runs: int, python: str
    ) -> None:
        self.folder, self.root, self.few, self.many = folder, folder / "clone", few, many
        self.file, _, self.function = few.partition(":")
        self.python, self._runs = python, runs
        # vibebot: noqa: posix-venv-path
        self._interpreter = checkout / ".venv/bin/python"
        self.env = {
            "VIBEBOT_CACHE": str(folder / "cache"),
            "VIBEBOT_CONFIG": str(folder / "config.toml"),
            "PRE_COMMIT_HOME": str(folder / "pre-commit"),
            "VIBEBOT_PYTHON": str(
                self._interpreter if self._interpreter.exists() else sys.executable
            ),
        }
        subprocess.run(["git", "clone", "-q", "--shared", "-n", checkout, self.root], check=True)
        self.start = self.git("rev-parse", "HEAD")
        self.reset()

    def git(self, *args: str) -> str:
        command = ["git", *_AUTHOR, *args]
        return subprocess.check_output(
            command, cwd=self.root, text=True, stderr=subprocess.PIPE
        ).strip()

    def reset(self) -> None:
        self.git("checkout", "-qf", "--detach", self.start)
        self.git("clean", "-qfd")

    def stage(self, path: str, text: str) -> None:
        (self.root / path).write_text(text, encoding="utf-8")
        self.git("add", "--", path)

    def commit(self) -> str:
        self.git("commit", "-qnm", "Change")
        return self.git("rev-parse", "HEAD")

    def edit_body(self, number: int = 0) -> None:
        """Stage a harmless statement inside the function FEW."""
        text = (self.root / self.file).read_text(encoding="utf-8")
        nodes = (node for node in ast.parse(text).body if isinstance(node, ast.FunctionDef))
        last = next(node for node in nodes if node.name == self.function).body[-1]
        lines = text.splitlines(keepends=True)
        lines.insert(last.lineno - 1, f"{' ' * last.col_offset}assert len(__name__) > -{number}\n")
        self.stage(self.file, "".join(lines))

    def rename_definition(self) -> None:
        """Stage a new name for FEW, and leave its uses behind."""
        text = (self.root / self.file).read_text(encoding="utf-8")
        self.stage(self.file, text.replace(f"def {self.function}(", f"def {self.function}_2("))

    def time(
        self, *command: str | Path, ok: tuple[int, ...] = (0,), talk: Talk = read_all, runs: int = 0
    ) -> Timing:
        """The run with the median CPU time. A slow command is run once."""
        samples: list[Timing] = []
        for _ in range(runs or self._runs):
            samples.append(last := measure(command, self.root, self.env, talk=talk))
            if last.status not in ok:
                raise Skipped(f"exit status {last.status}: {last.output.strip()[-300:]}")
            if last.cpu_seconds > _SLOW_SECONDS:
                break
        return sorted(samples, key=lambda each: each.cpu_seconds)[len(samples) // 2]

    def vibebot(
        self, *args: str, ok: tuple[int, ...] = (0,), talk: Talk = read_all, runs: int = 0
    ) -> Timing:
        return self.time(self.python, "-P", "-m", "vibebot", *args, ok=ok, talk=talk, runs=runs)

    def ty(self, *paths: str) -> Timing:
        python = f"--python={self.env['VIBEBOT_PYTHON']}"
        return self.time(TOOLS / "ty", "check", "--quiet", python, *paths, ok=(0, 1))

    @cached_property
    def version(self) -> Timing:
        return self.vibebot("--version")

    @cached_property
    def whole_ty(self) -> Timing:
        return self.ty()

    @cached_property
    def pytest(self) -> Timing:
        if not self._interpreter.exists():
            raise Skipped("the project has no .venv")
        return self.time(self._interpreter, "-m", "pytest", "-q", ok=(0, 1), runs=1)
