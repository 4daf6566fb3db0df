"""A throwaway clone of a real project, with its own test command and vibebot run from outside."""

import json
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from bench.timing import measure, read_all

Row = dict[str, Any]

# vibebot: noqa: posix-venv-path
PYTEST = ".venv/bin/python -m pytest -q --tb=no -rfE"
_FAILED = re.compile(r"^(?:FAILED|ERROR:?|FAIL:) ([^\s(]\S*)", re.MULTILINE)
_EARLY_FINDING = "failed, which is not yet confirmed"

FOLDER = click.Path(file_okay=False, resolve_path=True, path_type=Path)


@dataclass
class Project:
    """`results` holds a file for each measurement, so a second call goes on from there."""

    checkout: Path
    command: str
    results: Path
    limit: float = 180

    def __post_init__(self) -> None:
        self.results.mkdir(parents=True, exist_ok=True)

    def git(self, *args: str) -> str:
        return subprocess.check_output(["git", *args], cwd=self.checkout, text=True)

    def row(self, name: str, take: Callable[[], Row]) -> Row:
        file = self.results / f"{name}.json"
        if not file.exists():
            file.write_text(json.dumps(take()))
            click.echo(f"{name}: {file.read_text()}", err=True)
        return dict(json.loads(file.read_text()))

    def run(self, command: list[str], **env: str) -> tuple[int, str, float, float | None]:
        """The exit status, the output, the wall time, and that until a failed test was shown."""
        start, shown = time.monotonic(), []

        def talk(process: subprocess.Popen[str]) -> Iterator[str]:
            for line in read_all(process):
                if _EARLY_FINDING in line:
                    shown.append(round(time.monotonic() - start, 2))
                yield line

        timing = measure(command, self.checkout, env, self.limit, talk)
        return timing.status, timing.output, round(timing.seconds, 2), min(shown, default=None)

    def own(self, *files: str, first_only: bool = False) -> tuple[set[str], float]:
        """What fails under the project's own command, and its wall time."""
        words, is_pytest = shlex.split(self.command), "pytest" in self.command
        labels = files if is_pytest else [f.removesuffix(".py").replace("/", ".") for f in files]
        stop = ["-x" if is_pytest else "--failfast"] * first_only
        status, output, seconds, _ = self.run([*words, *stop, *labels])
        failed = set(_FAILED.findall(output))
        return failed or (set() if status in (0, 5) else {f"exit {status}"}), seconds

    def review(self, *args: str, cache: str = "cache") -> Row:
        """`cache` names a folder among the results."""
        file = self.results / "report.txt"
        file.unlink(missing_ok=True)
        command = [sys.executable, "-P", "-m", "vibebot", "review", "--dry-run", *args]
        env = {"VIBEBOT_CACHE": str(self.results / cache), "VIRTUAL_ENV": ""}
        status, _, seconds, early = self.run([*command, "--output", str(file)], **env)
        report = json.loads(file.read_text()) if file.exists() else {"findings": [], "tests": {}}
        tests = report["tests"]
        return {
            "exit": status,
            "errors": [f["rule"] for f in report["findings"] if f["severity"] == "error"],
            "seconds": seconds,
            "early": early,
            "selected": list(tests.get("selected", ())),
            **{key: tests.get(key) for key in ("status", "run", "reason")},
        }

    @contextmanager
    def edited(self, path: str, data: bytes, *, on_disk: bool = True) -> Iterator[None]:
        """Staged. Unless it is `on_disk` too, the installed code stays correct."""
        file = self.checkout / path
        original = file.read_bytes()
        try:
            _rewrite(file, data)
            self.git("add", path)
            if not on_disk:
                _rewrite(file, original)
            yield
        finally:
            _rewrite(file, original)
            self.git("reset", "-q")

    def configure(self, table: str) -> None:
        """Commit vibebot's settings in the clone, where no diff under review shows them."""
        manifest = self.checkout / "pyproject.toml"
        text = manifest.read_text() if manifest.exists() else ""
        wanted = f"{text.partition('[tool.vibebot]')[0].rstrip()}\n\n[tool.vibebot]\n{table}\n"
        if wanted != text:
            manifest.write_text(wanted)
            self.git("add", manifest.name)
            self.git(
                "-c",
                "user.name=bench",
                "-c",
                "user.email=bench@example.invalid",
                "commit",
                "-qnm",
                "Set up",
            )


def _rewrite(file: Path, data: bytes) -> None:
    """Python trusts compiled code while the size and the second of its source are the same."""
    file.write_bytes(data)
    for compiled in file.parent.glob(f"__pycache__/{file.stem}.*"):
        compiled.unlink()
