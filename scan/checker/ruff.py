"""Run ruff on one piece of text."""

import subprocess

from ruff import find_ruff_bin  # type: ignore[import-untyped]

from vibebot.scan.checker import BARE_ENVIRONMENT


def run_ruff(text: str, *arguments: str, folder: str | None = None) -> str:
    """What it prints. Nothing if it rejects the settings, which may be for another version."""
    command = [find_ruff_bin(), *arguments, "--no-cache", "-"]
    done = subprocess.run(
        command, cwd=folder, env=BARE_ENVIRONMENT, input=text.encode(), capture_output=True
    )
    return "" if done.returncode else done.stdout.decode()
