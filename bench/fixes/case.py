"""A row of the table, and the repository that it describes."""

import csv
import json
import os
import posixpath
import re
import subprocess
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from bench.fixes.porting import only_tests
from bench.fixes.slips import Edit, edited
from vibebot.scan.source.codebase import is_test_code

TABLE = Path(__file__).with_name("cases.tsv")
_LISTS = ("edit", "later", "broken", "feature")
_IDENTITY = ("-c", "user.name=bench", "-c", "user.email=bench@example.com")


@dataclass(frozen=True)
class Case:
    """`commit` is the diff. Either `edit` plants a slip in its file `path`, or `fix` mended it.

    `later` are the tests of `fix`, which both sides get. `broken` are some tests that the fault
    breaks, and `feature` some that pass only with the commit.
    """

    project: str
    commit: str
    kind: str
    part: str = ""
    fix: str = ""
    path: str = ""
    edit: Edit = field(default_factory=list)
    later: list[str] = field(default_factory=list)
    broken: list[str] = field(default_factory=list)
    feature: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return f"{self.project.partition('/')[2]}-{self.commit[:8]}"


def read_cases(table: Path) -> list[Case]:
    with table.open(encoding="utf-8", newline="") as file:
        rows: list[dict[str, Any]] = list(
            csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        )
    return [Case(**row | {key: json.loads(row[key]) for key in _LISTS}) for row in rows]


def add_case(table: Path, case: Case) -> None:
    row = asdict(case)
    with table.open("a", encoding="utf-8", newline="") as file:
        if not file.tell():
            print(*row, sep="\t", file=file)
        print(*(json.dumps(v) if k in _LISTS else v for k, v in row.items()), sep="\t", file=file)


def is_source(path: str) -> bool:
    outside = re.match(r"docs?/|examples?/|scripts/|setup\.py|.*/test/", path)
    return path.endswith(".py") and not is_test_code(path) and not outside


class Project:
    """A scratch clone at `root`, which shares the objects of the one in `clones`."""

    def __init__(self, name: str, clones: Path, environments: Path, root: Path) -> None:
        self.name, self.root = name, root
        folder = name.replace("/", "+")
        self._environments = environments.absolute() / folder
        root.mkdir()
        options = ("--shared", "--no-checkout", "--single-branch", "--no-tags")
        self.git("clone", *options, str(clones.absolute() / folder), ".")
        self.tip = self.git("rev-parse", "HEAD").strip()

    def git(self, *args: str) -> str:
        done = subprocess.run(["git", *args], cwd=self.root, capture_output=True, check=True)
        return done.stdout.decode(errors="surrogateescape")

    def read(self, commit: str, path: str) -> bytes:
        return self.git("show", f"{commit}:{path}").encode(errors="surrogateescape")

    def changed(self, commit: str) -> list[str]:
        names = self.git("diff", "--name-only", "--diff-filter=AM", f"{commit}^", commit)
        return names.splitlines()

    def python(self, commit: str) -> Path:
        year = self.git("log", "-1", "--format=%cs", commit)[:4]
        return Path(f"{self._environments}-{year}", "bin", "python")

    def write(self, files: dict[str, bytes]) -> None:
        """Each gets a time of its own, or Python could take it for the one that it compiled."""
        for path, data in files.items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_bytes(data)
            os.utime(self.root / path, (zlib.crc32(data) // 4,) * 2)

    def check_out(self, commit: str, files: dict[str, bytes]) -> None:
        self.git("checkout", "--force", "--detach", commit)
        self.git("clean", "-dfx", "--exclude=__pycache__")
        self.write(files)

    def stage(self, case: Case, settings: str = "") -> None:
        """The base is HEAD, and the diff is in the index and on disk. Both get the `settings`."""
        later = self.later_tests(case.fix, case.later)
        self.check_out(f"{case.commit}^", later)
        self._configure(settings)
        self.git("add", "--all")
        self.git(*_IDENTITY, "commit", "--allow-empty", "--message=Base")
        self.git("read-tree", "-u", "--reset", case.commit)
        self.write(later)
        self._configure(settings)
        if case.edit:
            self.write({case.path: edited(self.read(case.commit, case.path), case.edit)})
        self.git("add", "--all")

    def _configure(self, settings: str) -> None:
        if settings:
            with (self.root / "pyproject.toml").open("a", encoding="utf-8") as file:
                file.write(f"\n{settings}\n")

    def later_tests(self, fix: str, tests: Iterable[str]) -> dict[str, bytes]:
        """These tests as `fix` has them, in files of their own."""
        names: dict[str, set[str]] = {}
        for path, _, name in (test.partition("::") for test in tests):
            names.setdefault(path, set()).add(name)
        return {later_path(p): only_tests(self.read(fix, p), names[p]).encode() for p in names}

    def mended(self, case: Case) -> dict[str, bytes]:
        """The files that the real fix gives. Raises CalledProcessError if it does not merge."""
        if case.edit:
            return {case.path: self.read(case.commit, case.path)}
        files = {}
        for path in filter(is_source, self.changed(case.fix)):
            sides = {".git/ours": case.commit, ".git/base": f"{case.fix}^", ".git/fix": case.fix}
            self.write({name: self.read(commit, path) for name, commit in sides.items()})
            self.git("merge-file", *sides)
            files[path] = (self.root / ".git/ours").read_bytes()
        return files

    def review(self, commit: str, command: Sequence[str]) -> dict[str, Any]:
        """vibebot's report, or only "notices" with its error, in the environment of `commit`."""
        variables = os.environ | {"VIBEBOT_PYTHON": str(self.python(commit))}
        variables["XDG_CACHE_HOME"] = str(self.root.with_name("cache"))
        command = [*command, "--dry-run", "--format=json"]
        done = subprocess.run(command, cwd=self.root, env=variables, capture_output=True, text=True)
        return json.loads(done.stdout) if done.stdout else {"notices": [done.stderr[-2000:]]}

    def pytest(self, commit: str, arguments: Sequence[str], seconds: float = 600) -> str:
        """The output of a run on the files on disk, or "" if it does not end."""
        command = [str(self.python(commit)), "-m", "pytest", "-q", "-o", "addopts="]
        command += ["-p", "no:cacheprovider", "--continue-on-collection-errors", *arguments]
        variables = os.environ | {"PYTHONPATH": str(self.root / "src"), "PYTHONHASHSEED": "0"}
        try:
            done = subprocess.run(
                command, cwd=self.root, env=variables, capture_output=True, timeout=seconds
            )
        except subprocess.TimeoutExpired:
            return ""
        return done.stdout.decode(errors="replace")

    def outcomes(self, commit: str, files: Sequence[str], seconds: float = 600) -> "Outcomes":
        return Outcomes(self.pytest(commit, ["--assert=plain", "--tb=no", "-rpf", *files], seconds))


class Outcomes:
    """What pytest's summary says. A test that was never reached has neither passed nor failed."""

    def __init__(self, output: str) -> None:
        self._output = output
        self.passed = set(re.findall(r"^PASSED (.*)", output, re.MULTILINE))
        self.has_failures = "\nFAILED " in output

    def failed(self, tests: Iterable[str]) -> list[str]:
        return sorted(t for t in set(tests) - self.passed if f"\nFAILED {t}" in self._output)


def later_path(path: str) -> str:
    folder, name = posixpath.split(path)
    return posixpath.join(folder, f"test_later_{name.removeprefix('test_')}")
