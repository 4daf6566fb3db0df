"""Small projects in which `checkout([1, 2])` is 3, and a way to run them once they are fixed."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from tests.helpers import Repo, as_bytes
from vibebot.repair.rules.propose import Proposer
from vibebot.scan.run import scan
from vibebot.scan.settings import ScanSettings
from vibebot.scan.source.change import Change

INIT, BILLING, ORDERS = "shop/__init__.py", "shop/billing.py", "shop/orders.py"
TOTAL = "def calc_total(prices):\n    return sum(prices)\n"
RENAMED = TOTAL.replace("calc_total", "order_total")
PROBE = """
import glob, runpy, sys
sys.path[:0] = ['.', 'src']
from shop.orders import checkout
assert checkout([1, 2]) == 3
for path in glob.glob('checks/*.py'):
    sys.path.insert(0, 'checks')
    runpy.run_path(path)
"""


class Case(NamedTuple):
    """`shows` is a part of the fixed code, or of the hint where no fix may be offered."""

    before: dict
    edits: dict
    shows: str = ""


def orders(head="", body="sum(prices)", *lines):
    """An orders.py with `head`, then a `checkout` that runs `lines` and returns `body`."""
    block = "".join(f"    {line}\n" for line in (*lines, f"return {body}"))
    return {ORDERS: f"{head}\n\n\n".lstrip("\n") + f"def checkout(prices):\n{block}"}


def shop(*parts):
    return as_bytes({INIT: "", **orders(), **{k: v for part in parts for k, v in part.items()}})


def runs(files):
    with TemporaryDirectory() as folder:
        Repo(Path(folder)).write({path: data for path, data in files.items() if data is not None})
        return subprocess.run([sys.executable, "-ISBc", PROBE], cwd=folder, capture_output=True)


def propose(case, checker):
    change = Change.between(shop(case.before), as_bytes(case.edits))
    return propose_for(change, checker)


def propose_for(change, checker):
    proposer = Proposer(lambda change: scan(change, ScanSettings(), checker).findings, checker)
    errors = proposer.errors(change)
    assert errors, "the case breaks nothing that the scan can see"
    return proposer.propose(change, errors, {found.id for found in errors}), proposer.hints


def assert_fixed(case, checker):
    patches, hints = propose(case, checker)
    assert len(patches) == 1, hints
    broken = shop(case.before) | as_bytes(case.edits)
    assert runs(broken).returncode
    done = runs(broken | dict(patches[0].files))
    text = b"\n".join(patches[0].files.values()).decode()
    assert done.returncode == 0, done.stderr.decode() + text
    assert case.shows in text, text


def assert_declined(case, checker):
    patches, hints = propose(case, checker)
    assert not patches, [dict(patch.files) for patch in patches]
    assert case.shows in " ".join(hints.values())
