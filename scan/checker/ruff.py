"""Run ruff on one piece of text."""

import json
import subprocess

from ruff import find_ruff_bin  # type: ignore[import-untyped]

from vibebot.scan.checker import BARE_ENVIRONMENT
from vibebot.scan.checker.diagnostic import Diagnostic

# A format string that its values do not fit. Those for a value too many in `format` are harmless.
FORMAT_CODES = (
    "F501",
    "F502",
    "F503",
    "F505",
    "F506",
    "F507",
    "F508",
    "F509",
    "F521",
    "F524",
    "F525",
)


def run_ruff(text: str, *arguments: str, folder: str | None = None) -> str:
    """What it prints. Nothing if it rejects the settings, which may be for another version."""
    command = [find_ruff_bin(), *arguments, "--no-cache", "-"]
    done = subprocess.run(
        command, cwd=folder, env=BARE_ENVIRONMENT, input=text.encode(), capture_output=True
    )
    return "" if done.returncode else done.stdout.decode()


def format_faults(path: str, text: str) -> list[Diagnostic]:
    options = ("--isolated", "--exit-zero", "--ignore-noqa", "--output-format=json")
    said = json.loads(
        run_ruff(text, "check", *options, f"--select={','.join(FORMAT_CODES)}") or "[]"
    )
    return [
        Diagnostic(
            item["code"],
            path,
            item["location"]["row"],
            item["location"]["column"],
            (item["end_location"]["row"], item["end_location"]["column"]),
            item["message"],
        )
        for item in said
        if item["code"] in FORMAT_CODES
    ]
