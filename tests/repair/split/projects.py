"""Small modules to split, and a way to run the result."""

import subprocess
import sys
from textwrap import dedent

from tests.helpers import as_bytes
from vibebot.repair.split.block_graph import BlockGraph
from vibebot.repair.split.groups import find_groups
from vibebot.repair.split.plan import plan_split
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.snapshot import Overlay

PATH = "shop/orders.py"
NEW = "shop/orders_invoice.py"


def family(noun, result="value", count=4, above=""):
    functions = (f"{above}def {noun}_{n}(value=1):\n    return {result}\n" for n in range(count))
    return "".join(f"\n\n{function}" for function in functions)


def orders(top="", result="value", bottom="", above=""):
    """The invoice functions are the one group: `orders` is the module's namesake, and stays."""
    rest = "\n\ndef orders():\n" + "    pass\n" * 12
    text = dedent(top).lstrip("\n") + family("invoice", result, above=above) + rest
    return text.lstrip("\n") + (f"\n\n{dedent(bottom).strip()}\n" if bottom else "")


def project(files):
    return Codebase(Overlay(as_bytes(files)))


def split(files, workdir, path=PATH, wish=""):
    """The best split, as the files that it writes."""
    module = BlockGraph(project(files), path)
    return plan_split(module, find_groups(module, 1000)[0], workdir, wish).files


def run(files, folder, *arguments):
    for path, data in as_bytes(files).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data)
    done = subprocess.run(
        [sys.executable, "-B", *arguments], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
