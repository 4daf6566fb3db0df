"""Scan generated projects of two sizes, and show how CPU time grows with each shape.

Ten times the size should cost about ten times as much, or less.
"""

import tempfile
from pathlib import Path

import click

from bench.timing import cpu_seconds
from vibebot.scan.run import scan
from vibebot.scan.settings import ScanSettings
from vibebot.scan.source.change import Change

# The files before, and those that the diff writes.
Diff = tuple[dict[str, str], dict[str, str]]


def knot(size: int) -> Diff:
    """Modules that all lead back to their package."""
    files = {
        f"pkg/m{n}.py": f"from .base import Base\nclass P{n}(Base): ...\n" for n in range(size)
    }
    files["pkg/__init__.py"] = "VERSION = 1\nfrom .registry import *\n"
    files["pkg/base.py"] = "from pkg import VERSION\nclass Base: ...\n"
    files["pkg/registry.py"] = "".join(f"from .m{n} import P{n}\n" for n in range(size))
    return files, {"pkg/registry.py": files["pkg/registry.py"] + "from .m0 import Base\n"}


def hub(size: int) -> Diff:
    """A new knot with no package to settle the order of loading."""
    files = {f"m{n}.py": "import hub\n" for n in range(size)}
    return {}, files | {"hub.py": "".join(f"import m{n}\n" for n in range(size))}


def ring(size: int) -> Diff:
    """A new cycle through every module."""
    return {}, {f"m{n}.py": f"import m{(n + 1) % size}\n" for n in range(size)}


def importers(size: int) -> Diff:
    """Callers of a function that gains a parameter."""
    files = {f"m{n}.py": "from core import f\ndef g():\n    return f(1)\n" for n in range(size)}
    return files | {"core.py": "def f(x): ...\n"}, {"core.py": "def f(x, y): ...\n"}


def method_callers(size: int) -> Diff:
    """Callers of a method that gains a parameter, each of which imports the one before it."""
    caller = "from core import Shop\nimport m{}\ndef g():\n    return Shop().f(1)\n"
    files = {f"m{n}.py": caller.format(max(n - 1, 0)) for n in range(size)}
    shop = "class Shop:\n    def f(self, {}): ...\n"
    return files | {"core.py": shop.format("x")}, {"core.py": shop.format("x, y")}


def findings(size: int) -> Diff:
    """An undefined name in every function of one file."""
    text = "".join(f"def f{n}(x):\n    return x + {n}\n\n" for n in range(size))
    return {"m.py": text}, {"m.py": text.replace("x + ", "u")}


def findings_in_a_class(size: int) -> Diff:
    """A missing attribute in every method of one class."""
    methods = "".join(f"    def f{n}(self):\n        return self.x, {n}\n" for n in range(size))
    text = f"class Shop:\n    x = 1\n{methods}"
    return {"m.py": text}, {"m.py": text.replace("x = 1", "y = 1")}


def long_function(size: int) -> Diff:
    """One function that sets, tests and uses ever more variables."""
    step = "    v{0} = x.get({0})\n    if v{0} is None:\n        return 0\n    x = v{0}.rest\n"
    text = "def f(x):\n" + "".join(map(step.format, range(size)))
    return {"m.py": text}, {"m.py": f"{text}    return ghost\n"}


def subclasses(size: int) -> Diff:
    """Subclasses that use a member which their base loses."""
    child = "from core import Base\nclass C{}(Base):\n    def g(self):\n        return self.f()\n"
    files = {f"m{n}.py": child.format(n) for n in range(size)}
    base = "class Base:\n    def f(self): ...\n"
    return files | {"core.py": base}, {"core.py": base.replace("f(", "h(")}


_SHAPES = knot, hub, ring, importers, method_callers, findings, findings_in_a_class
SHAPES = {shape.__name__: shape for shape in (*_SHAPES, long_function, subclasses)}


def scan_shape(name: str, size: int) -> int:
    """The number of findings."""
    before, edits = ({p: text.encode() for p, text in side.items()} for side in SHAPES[name](size))
    with tempfile.TemporaryDirectory() as folder:
        return len(scan(Change.between(before, edits), ScanSettings(), Path(folder)).findings)


@click.command(help=__doc__)
@click.argument("shapes", nargs=-1, type=click.Choice(list(SHAPES)))
@click.option("--size", type=click.IntRange(min=2), default=100, show_default=True)
def main(shapes: tuple[str, ...], size: int) -> None:
    for name in shapes or SHAPES:
        seconds = []
        for count in (size, 10 * size):
            started = cpu_seconds()
            scan_shape(name, count)
            seconds.append(cpu_seconds() - started)
        small, large = seconds
        click.echo(f"{name:<20}{small:6.2f} s {large:6.2f} s   {large / small:.1f} times")


if __name__ == "__main__":
    main()
