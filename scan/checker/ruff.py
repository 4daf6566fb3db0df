"""Run ruff on text that need not be on disk."""

import json
import subprocess
from collections.abc import Collection
from pathlib import Path
from tempfile import TemporaryDirectory

from vibebot.scan.checker import BARE_ENVIRONMENT
from vibebot.scan.checker.diagnostic import Diagnostic
from vibebot.scan.source.codebase import Codebase

# A format string that its values do not fit. Those for a value too many in `format` are harmless.
FORMAT_CODES = tuple(f"F{number}" for number in (501, 502, 503, *range(505, 510), 521, 524, 525))


def run_ruff(text: str, *arguments: str, folder: str | None = None) -> str:
    """What it prints. Nothing if it rejects the settings, which may be for another version."""
    return _run([*arguments, "-"], folder, text)


def _run(arguments: list[str], folder: str | None, text: str = "") -> str:
    from ruff import find_ruff_bin  # type: ignore[import-untyped]

    command = [find_ruff_bin(), *arguments, "--no-cache"]
    done = subprocess.run(
        command, cwd=folder, env=BARE_ENVIRONMENT, input=text.encode(), capture_output=True
    )
    return "" if done.returncode else done.stdout.decode()


def format_faults(codebase: Codebase, paths: Collection[str]) -> list[Diagnostic]:
    if not (numbered := {f"{n}.py": path for n, path in enumerate(paths)}):
        return []
    options = ["--isolated", "--exit-zero", "--ignore-noqa", "--output-format=json"]
    with TemporaryDirectory() as folder:
        for name, path in numbered.items():
            Path(folder, name).write_bytes(codebase.text(path).encode(errors="replace"))
        said = _run(["check", *options, f"--select={','.join(FORMAT_CODES)}", *numbered], folder)
    found = []
    for item in (item for item in json.loads(said or "[]") if item["code"] in FORMAT_CODES):
        start, end = (
            (item[key]["row"], item[key]["column"]) for key in ("location", "end_location")
        )
        path = numbered[Path(item["filename"]).name]
        found.append(Diagnostic(item["code"], path, *start, end, item["message"]))
    return found
