"""Plant faults and harmless edits in a project, and compare vibebot with its own test command.

CHECKOUT is a clean, throwaway clone, installed in editable mode. Edits go under the folders
PACKAGES. vibebot gets each as a diff while the installed code stays correct, so a fault is caught
only if the tests really import the copy. It runs once with no trace cache, and once with that
of the unedited tree; so does pytest-testmon. Times are CPU seconds, child processes included.
It needs Linux.

Each edit adds a row to RESULTS. A second call goes on where the first stopped.
"""

import ast
import ctypes
import json
import os
import random
import re
import shlex
import shutil
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import click

from vibebot.git.target import Comparison
from vibebot.runner.narrowing import examine_narrowly
from vibebot.runner.selection import select_tests
from vibebot.scan.index.nodes import Function
from vibebot.scan.source.codebase import is_test_code
from vibebot.scan.source.text import Source
from vibebot.workspace import Options, open_workspace

SWAPS = {
    " == ": " != ",
    " is None": " is not None",
    " is not None": " is None",
    " and ": " or ",
    " or ": " and ",
    " not in ": " in ",
    "if not ": "if ",
    " + ": " - ",
    "True": "False",
    "False": "True",
}
# A review that ends where a terminal would show its first error, or else at its report.
REVIEW = """\
import gc, sys
from vibebot.review import review
from vibebot.workspace import Options
def found(findings):
    for error in (f for f in findings if f.severity == "error"):
        print("failed" if error.rule == "test-failure" else error.rule, 0)
        sys.exit()
gc.set_threshold(100_000)
seconds = float(sys.argv[1])
report = review(Options(mode="no-model", dry_run=True, found=found, test_timeout=seconds))
print(*{why.partition("; ")[2] for why in report.tests.selected.values()})
print(report.tests.status, report.tests.run)
"""
_FAILED = re.compile(r"^(?:FAILED|ERROR:?|FAIL:) (\S+)", re.MULTILINE)
_PR_SET_CHILD_SUBREAPER = 36

Row = dict[str, Any]


class Edit(NamedTuple):
    kind: str
    path: str
    line: int
    data: bytes


def edits(path: str, source: Source) -> Iterator[Edit]:
    """A fault swaps an operator. A harmless edit puts a condition or a value in brackets."""
    functions = (n for n in ast.walk(source.tree or ast.Pass()) if isinstance(n, Function))
    inside = {n for f in functions for n in ast.walk(f)}
    steps = (n for n in inside if isinstance(n, ast.If | ast.Return | ast.Assign))
    for node in sorted(steps, key=lambda n: (n.lineno, n.col_offset)):
        line, text = node.lineno, source.line(node.lineno)
        for old in (old for old in SWAPS if old in re.split("[#\"']", text)[0]):
            lines = list(source.lines)
            lines[line - 1] = text.replace(old, SWAPS[old], 1)
            yield Edit("fault", path, line, source.encode("\n".join(lines)))
        if value := node.test if isinstance(node, ast.If) else node.value:
            start, end = source.span(value)
            same = f"{source.text[:start]}({source.text[start:end]}){source.text[end:]}"
            yield Edit("harmless", path, line, source.encode(same))


@dataclass
class Bench:
    """`state` is a folder for the caches of the unedited tree."""

    checkout: Path
    command: list[str]
    state: Path
    timeout: float

    def run(self, command: list[str], **env: str) -> tuple[int | None, str, float]:
        """The exit status, which is None after a timeout, the output and the CPU seconds."""
        before = sum(os.times()[2:4])
        with (self.state / "output").open("w+", errors="replace") as output:
            process = subprocess.Popen(
                command,
                cwd=self.checkout,
                env=os.environ | env,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            deadline, sandboxed = time.monotonic() + self.timeout * 3, dict[int, float]()
            while (status := process.poll()) is None and time.monotonic() < deadline:
                for space, seconds in _sandboxes(process.pid).items():
                    sandboxed[space] = max(seconds, sandboxed.get(space, 0))
                time.sleep(0.05)
            if status is None:
                os.killpg(process.pid, 9)
                process.wait()
            _reap_orphans()
            output.seek(0)
            return (
                status,
                output.read(),
                round(sum(os.times()[2:4]) - before + sum(sandboxed.values()), 2),
            )

    def own(self, *extra: str, **env: str) -> tuple[set[str], float]:
        """What fails under the project's own command."""
        status, output, seconds = self.run([*self.command, *extra], **env)
        failed = set(_FAILED.findall(output))
        return failed or (set() if status in (0, 5) else {f"exit {status}"}), seconds

    def testmon(self, data: str) -> tuple[set[str], float]:
        # Plain --testmon selects nothing where the settings have -m.
        return self.own(
            "--testmon-forceselect",
            "--testmon",
            TESTMON_DATAFILE=str(self.state / data / "testmon"),
        )

    def review(self, cache: str) -> Row:
        command = [sys.executable, "-P", "-c", REVIEW, str(self.timeout)]
        _, output, seconds = self.run(command, VIBEBOT_CACHE=str(self.state / cache))
        *_, widened, last = ["", "", *output.splitlines()]
        verdict, _, run = last.rpartition(" ")
        return {"verdict": verdict or "crashed", "run": run, "cpu": seconds, "widened": widened}

    def fresh(self, like: str = "") -> str:
        shutil.rmtree(self.state / "now", ignore_errors=True)
        (self.state / (like or "now")).mkdir(exist_ok=True)
        if like:
            shutil.copytree(self.state / like, self.state / "now")
        return "now"

    @contextmanager
    def applied(self, edit: Edit, *, staged: bool) -> Iterator[None]:
        """Either in the index alone, or on disk alone."""
        file, git = self.checkout / edit.path, ["git", "-C", str(self.checkout)]
        original = file.read_bytes()
        try:
            _rewrite(file, edit.data)
            if staged:
                subprocess.run([*git, "add", edit.path], check=True)
                _rewrite(file, original)
            yield
        finally:
            _rewrite(file, original)
            subprocess.run([*git, "reset", "-q"], check=True)

    def warm_up(self, paths: set[str], testmon: bool) -> Row:
        """Time the unedited suite, and fill both caches with the tests that reach `paths`."""
        file = self.state / "base.json"
        if not file.exists():
            failing, seconds = self.own()  # This run compiles too.
            os.environ["VIBEBOT_CACHE"] = str(self.state / "warm")
            with open_workspace(_unedited(self.checkout)) as workspace:
                tests = select_tests(workspace.change, paths, workspace.settings.tests)
                first = examine_narrowly(workspace.open_runner(), workspace.change, (), tests)
            base = {"failing": sorted(failing), "cpu": seconds, "vibebot": first.reason}
            file.write_text(json.dumps(base | {"testmon": testmon and self.testmon("warm")[1]}))
        return dict(json.loads(file.read_text()))

    def measure(self, edit: Edit, base: Row, cold: bool) -> Row:
        row: Row = {"kind": edit.kind, "place": f"{edit.path}:{edit.line}"}
        with self.applied(edit, staged=True):
            row["warm"] = self.review(self.fresh("warm"))
            if cold:
                row["cold"] = self.review(self.fresh())
        with self.applied(edit, staged=False):
            row["own"] = _verdict(*self.own(), base)
            if base["testmon"]:
                row["testmon"] = _verdict(*self.testmon(self.fresh("warm")), base)
        return row


def _unedited(checkout: Path) -> Options:
    return Options(Comparison("HEAD", "HEAD"), cwd=checkout, test_timeout=3600)


def _verdict(failing: set[str], seconds: float, base: Row) -> Row:
    return {"verdict": "failed" if failing - set(base["failing"]) else "passed", "cpu": seconds}


def _rewrite(file: Path, data: bytes) -> None:
    """Python trusts compiled code while the size and the second of its source are the same."""
    file.write_bytes(data)
    for compiled in file.parent.glob(f"__pycache__/{file.stem}.*"):
        compiled.unlink()


def _tree(pid: int) -> list[int]:
    found = [pid]
    for parent in found:
        with suppress(OSError):
            found += map(int, Path(f"/proc/{parent}/task/{parent}/children").read_text().split())
    return found


def _sandboxes(pid: int) -> dict[int, float]:
    """CPU seconds so far, for each PID namespace below `pid`. Linux drops them when it ends."""
    seconds, ours = Counter[int](), os.stat("/proc/self/ns/pid").st_ino
    for each in _tree(pid):
        with suppress(OSError):
            fields = Path(f"/proc/{each}/stat").read_text().rpartition(")")[2].split()
            seconds[os.stat(f"/proc/{each}/ns/pid").st_ino] += sum(map(int, fields[11:15]))
    return {space: n / os.sysconf("SC_CLK_TCK") for space, n in seconds.items() if space != ours}


def _reap_orphans() -> None:
    """A sandbox's processes outlive their parent for a moment. Their time counts once reaped."""
    while True:
        try:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                time.sleep(0.05)
        except ChildProcessError:
            return


def summary(rows: list[Row]) -> Iterator[str]:
    """An error of the scan's where the suite passes is counted apart: it may well be right."""
    for tool in ("cold", "warm", "testmon"):
        own = [(row["kind"], row["own"], row[tool]) for row in rows if tool in row]
        verdicts = Counter(f"{kind}, suite {a['verdict']}, {b['verdict']}" for kind, a, b in own)
        yield from (f"{tool}: {n} x {case}" for case, n in sorted(verdicts.items()))
        for verdict, what in (("passed", "a clean edit"), ("failed", "a failing edit")):
            same = [(a, b) for _, a, b in own if a["verdict"] == verdict]
            if ratios := [b["cpu"] / a["cpu"] for a, b in same]:
                spread = f"{min(ratios):.2f} to {max(ratios):.2f}, n={len(ratios)}"
                yield f"{tool}: {what} takes {median(ratios):.2f} of the suite's time ({spread})"


# vibebot: noqa: posix-venv-path
OWN_COMMAND = ".venv/bin/python -m pytest -q --tb=no -rfE"


@click.command(help=__doc__)
@click.argument("checkout", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.argument("results", type=click.Path(file_okay=False, resolve_path=True, path_type=Path))
@click.argument("packages", nargs=-1, required=True)
@click.option("--command", default=OWN_COMMAND, show_default=True)
@click.option("--faults", default=50)
@click.option("--harmless", default=10)
@click.option("--cold-every", default=1, help="Review only each Nth edit without a cache too.")
@click.option("--testmon", is_flag=True, help="It has to be installed in the project.")
@click.option("--timeout", default=60.0, help="Seconds for one run of the tests.")
@click.option("--seed", default=0)
def main(checkout: Path, results: Path, packages: tuple[str, ...], **options: Any) -> None:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # The project's own command may use its caches.
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with open_workspace(_unedited(checkout)) as workspace:
        project, folders = workspace.change.head, tuple(f"{name}/" for name in packages)
        paths = (p for p in project.modules if p.startswith(folders) and not is_test_code(p))
        found = [e for p in sorted(paths) if (text := project.source(p)) for e in edits(p, text)]
    random.Random(options["seed"]).shuffle(found)
    results.mkdir(parents=True, exist_ok=True)
    bench = Bench(checkout, shlex.split(options["command"]), results, options["timeout"])
    base, rows = bench.warm_up({edit.path for edit in found}, options["testmon"]), []
    for kind, count in (("harmless", options["harmless"]), ("fault", options["faults"])):
        for number, edit in enumerate([e for e in found if e.kind == kind][:count]):
            file = results / f"{kind}-{number}.json"
            if not file.exists():
                row = bench.measure(edit, base, cold=number % options["cold_every"] == 0)
                file.write_text(json.dumps(row))
                click.echo(row, err=True)
            rows.append(json.loads(file.read_text()))
    click.echo("\n".join([f"unedited: {base}", *summary(rows)]))


if __name__ == "__main__":
    main()
