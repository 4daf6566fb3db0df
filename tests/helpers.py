"""Real git repositories, a small project, and the real command."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from vibebot.scan.source.change import Change

ROOT = Path(__file__).parent.parent

# As when vibebot reviews itself: its sandbox has only a loopback.
needs_package_index = pytest.mark.skipif(
    len(socket.if_nameindex()) == 1 and not (ROOT / ".git").exists(),
    reason="installs packages, and there is no network here",
)

ORDERS = """\
def total(prices, rate):
    subtotal = sum(prices)
    return subtotal + subtotal * rate


def ships_free(amount):
    return amount >= 50
"""
TYPO = ORDERS.replace("return subtotal +", "return subtotl +")
SHOP = {
    "shop/__init__.py": "",
    "shop/orders.py": ORDERS,
    "tests/__init__.py": "",
    "tests/test_orders.py": """\
import unittest

from shop.orders import ships_free, total


class Orders(unittest.TestCase):
    def test_total(self):
        self.assertEqual(total([10, 30], 0.5), 60)

    def test_ships_free(self):
        self.assertEqual([ships_free(n) for n in (49, 50, 51)], [False, True, True])
""",
}


def as_bytes(files):
    """Text is dedented; bytes are kept, and so is None, which deletes a file."""
    return {
        path: dedent(text).lstrip("\n").encode() if isinstance(text, str) else text
        for path, text in files.items()
    }


def change(before, edits):
    return Change.between(as_bytes(before), as_bytes(edits))


def vibebot(*args, cwd, env=None):
    done = subprocess.run(
        [sys.executable, "-P", "-m", "vibebot", *map(str, args)],
        cwd=cwd,
        env=os.environ | (env or {}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert "Traceback (most recent" not in done.stderr, done.stderr
    return done


class Repo:
    def __init__(self, path):
        self.path = path

    @classmethod
    def init(cls, path, *options):
        path.mkdir(parents=True, exist_ok=True)
        repo = cls(path)
        repo.git("init", "--initial-branch=main", *options)
        repo.git("config", "user.name", "Test User")
        repo.git("config", "user.email", "test@example.invalid")
        return repo

    def git(self, *args, check=True):
        done = subprocess.run(["git", *map(str, args)], cwd=self.path, capture_output=True)
        assert not (check and done.returncode), done.stderr
        return done.stdout.decode(errors="surrogateescape")

    def write(self, files):
        for name, data in as_bytes(files).items():
            file = self.path / name
            if data is None:
                file.unlink()
            else:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(data)
        return self

    def stage(self, files):
        self.write(files).git("add", "--all")
        return self

    def commit(self, files):
        self.stage(files).git("commit", "--allow-empty", "--message", "Change")
        return self

    def read(self, name):
        return (self.path / name).read_bytes().decode()

    def run(self, *args, env=None):
        return vibebot(*args, cwd=self.path, env=env)

    def report(self, *args, env=None):
        done = self.run(*args, "--format", "json", env=env)
        assert done.returncode in (0, 1, 2) and done.stdout, done.stderr
        return json.loads(done.stdout)

    def review(self, *args, env=None):
        return self.report("review", *args, env=env)


def make_environment(prefix, installed, requires=None):
    """A virtual environment that can be read and not run, with {"name-version": [files]} in it."""
    site = prefix / "lib/python3.12/site-packages"
    site.mkdir(parents=True)
    (prefix / "bin").mkdir()
    for name in ("python", "python3"):
        (prefix / "bin" / name).touch(0o755)
    (prefix / "pyvenv.cfg").write_text("version = 3.12.1\n")
    for release, files in installed.items():
        needs = "".join(f"Requires-Dist: {line}\n" for line in (requires or {}).get(release, ()))
        record = "".join(f"{file},,\n" for file in files)
        metadata = {"RECORD": record, "METADATA": f"Name: {release}\n{needs}"}
        Repo(site).write(dict.fromkeys(files, ""))
        Repo(site / f"{release}.dist-info").write(metadata)
    return site
