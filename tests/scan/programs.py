"""Small programs with a main.py, for tests in which Python itself says what is right."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import dedent

from tests.helpers import Repo
from tests.scan.test_cases import parse
from vibebot.scan.run import scan
from vibebot.scan.settings import ScanSettings


def diff(text):
    """Written as in test_cases.py."""
    return parse(dedent(text).lstrip("\n"))[0]


def run(codebase):
    with TemporaryDirectory() as folder:
        Repo(Path(folder)).write(codebase.snapshot.read(codebase.snapshot.files))
        command = [sys.executable, "-ESB", "main.py"]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def output(codebase):
    done = run(codebase)
    assert done.returncode == 0, done.stderr
    return done.stdout


def errors(change, checker):
    result = scan(change, ScanSettings(), checker)
    assert not result.skipped
    return [found for found in result.findings if found.severity == "error"]
