"""Runs git. New objects and index edits go to a private folder until they are kept on purpose."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from subprocess import PIPE, Popen
from typing import IO

from vibebot.errors import CannotRun
from vibebot.workdir import private_workdir

# Run no program of the user's, wait for a second vibebot, and keep patches in the plain form.
_OVERRIDES = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "core.quotePath=false",
    "core.filesRefLockTimeout=3000",
    "core.safecrlf=false",
    "diff.suppressBlankEmpty=false",
)
_ENVIRONMENT = {
    "GIT_DIFF_OPTS": "",
    "GIT_GLOB_PATHSPECS": "0",
    "GIT_LITERAL_PATHSPECS": "0",
    "GIT_NOGLOB_PATHSPECS": "0",
    "GIT_OPTIONAL_LOCKS": "0",
    "LANGUAGE": "C",  # Some of git's messages are matched, so they have to be in English.
    "LC_ALL": "C",
}
_IDS_PER_PIPE_BUFFER = 200


class GitError(CannotRun):
    """git failed, and the message has its own words."""


@contextmanager
def open_repository(cwd: Path) -> Iterator["Repository"]:
    with private_workdir() as workdir, closing(Repository(cwd, workdir)) as repository:
        yield repository


def git(cwd: Path, *args: str, stdin: bytes = b"", env: Mapping[str, str] = {}) -> str:
    """The output of a command that needs no `Repository`, such as `git init`."""
    output = _finish(_start(cwd, args, _ENVIRONMENT | dict(env)), args[0], stdin)
    return os.fsdecode(output).removesuffix("\n")


def _start(cwd: Path, args: Iterable[str], env: Mapping[str, str]) -> Popen[bytes]:
    if sys.platform == "win32":  # Or a `git.exe` in the repository under review would be run.
        os.environ["NODEFAULTCURRENTDIRECTORYINEXEPATH"] = "1"
    try:
        variables = {**os.environ, **env}
        return Popen(["git", *args], cwd=cwd, env=variables, stdin=PIPE, stdout=PIPE, stderr=PIPE)
    except FileNotFoundError as error:
        if error.filename not in ("git", None):
            raise
        raise CannotRun("git is not on PATH; install git 2.32 or later") from None


def _wait(process: Popen[bytes], stdin: bytes = b"") -> tuple[bytes, bytes]:
    """git's stdout and stderr. If interrupted, terminate git, so that it removes its locks."""
    with process:
        try:
            return process.communicate(stdin)
        finally:
            process.terminate()


def _finish(process: Popen[bytes], name: str, stdin: bytes, ok: tuple[int, ...] = (0,)) -> bytes:
    output, errors = _wait(process, stdin)
    if process.returncode not in ok:
        lines = errors.decode(errors="replace").strip().splitlines() or ["no message"]
        causes = [line for line in lines if line.startswith(("fatal:", "error:"))]
        raise GitError(f"git {name} failed: {(causes or lines)[0]}")
    return output


def _inherited_paths() -> dict[str, str]:
    """The caller's `GIT_DIR` and the like, made absolute because we run git in other folders."""
    names = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")
    return {name: os.path.realpath(path) for name in names if (path := os.environ.get(name))}


class Repository:
    """`root` is None for a bare repository. `prefix` is the current folder, seen from the root."""

    def __init__(self, cwd: Path, workdir: Path, git_dir: Path | None = None) -> None:
        self.workdir, self._cwd = workdir, cwd
        self._env = _ENVIRONMENT | _inherited_paths()
        if git_dir:
            self._env["GIT_DIR"] = str(git_dir)
        self._readers: dict[str, Popen[bytes]] = {}
        self._private = {"GIT_OBJECT_DIRECTORY": str(workdir / "objects")}
        found, index, objects, *to_root, self.prefix = self._locate(cwd)
        self.git_dir, self.index_file = Path(found), Path(index)
        self.root = (cwd / to_root[0]).resolve() if to_root else None
        self._cwd = self.root or cwd
        self._env |= {"GIT_DIR": found, "GIT_INDEX_FILE": index}
        if self.root:
            self._env["GIT_WORK_TREE"] = str(self.root)
        (workdir / "objects/info").mkdir(parents=True)
        (workdir / "objects/info/alternates").write_bytes(os.fsencode(objects))

    def close(self) -> None:
        for mode in list(self._readers):
            self._stop_reader(mode)

    def run(
        self,
        *args: str,
        stdin: bytes = b"",
        env: Mapping[str, str] = {},
        ok: tuple[int, ...] = (0,),
    ) -> bytes:
        """Run a command that sees the real objects and the private ones, and adds to the latter."""
        return self.run_for_real(*args, stdin=stdin, env={**self._private, **env}, ok=ok)

    def run_for_real(
        self,
        *args: str,
        stdin: bytes = b"",
        env: Mapping[str, str] = {},
        ok: tuple[int, ...] = (0,),
    ) -> bytes:
        """Run a command on the repository as the user has it."""
        return _finish(self._start(args, env), args[0], stdin, ok)

    def run_with_hooks(self, *args: str, env: Mapping[str, str] = {}) -> bytes:
        """Run a command as the user would: their hooks run, and inherit nothing of our set-up."""
        from vibebot.masking import Secrets

        process = _start(self._cwd, args, {**_inherited_paths(), **env})
        output, errors = _wait(process)
        if process.returncode:
            said = (output + errors).decode(errors="replace").strip().splitlines()
            lines = [line for line in said if line.strip() and not line.startswith("hint:")]
            raise GitError(f"git {args[0]} failed: {Secrets().mask('; '.join(lines[-8:]))}")
        return output

    def text(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] = {}) -> str:
        return os.fsdecode(self.run(*args, stdin=stdin, env=env)).removesuffix("\n")

    def resolve(self, revision: str) -> str | None:
        with suppress(GitError):
            return self.text("rev-parse", "--verify", "--quiet", "--end-of-options", revision)
        return None

    def is_untracked(self, path: str) -> bool:
        """Whether a file that is not ignored has no content in the index."""
        status = self.text("status", "--porcelain", "-uall", "--", f":(literal){path}")
        return any(line.startswith(("??", " A")) for line in status.splitlines())

    def checkout(self) -> Path:
        if self.root is None:
            raise CannotRun("this needs a working tree; run it in one, or review a range A..B")
        return self.root

    @cached_property
    def empty_tree(self) -> str:
        return self.text("mktree")

    def path_of(self, name: str) -> Path:
        """Where git keeps `name`. Asked without our overrides, one of which hides the hooks."""
        where = ("rev-parse", "--path-format=absolute", "--git-path", name)
        return Path(git(self._cwd, *where, env=self._env))

    def private_index(self, *, copy: bool) -> dict[str, str]:
        """The environment for a scratch index: empty, or a copy of the user's."""
        index = self.workdir / "index"
        index.unlink(missing_ok=True)
        if copy and self.index_file.exists():
            shutil.copy2(self.index_file, index)  # git tells racily clean files by its time
        return {"GIT_INDEX_FILE": str(index)}

    def store(self, data: bytes) -> str:
        return self.text("hash-object", "-w", "--no-filters", "--stdin", stdin=data)

    def keep(self, *revisions: str) -> None:
        """Copy the private objects that `revisions` reach into the repository."""
        wanted = "".join(f"{revision}\n" for revision in revisions).encode()
        pack = self.run("pack-objects", "--revs", "--local", "--quiet", "--stdout", stdin=wanted)
        self.run_for_real("unpack-objects", "-q", stdin=pack)

    def sizes(self, ids: Iterable[str]) -> dict[str, int]:
        return {blob: size for blob, size, _ in self._ask("--batch-check", ids)}

    def blobs(self, ids: Iterable[str]) -> dict[str, bytes]:
        return {blob: reply.read(size + 1)[:-1] for blob, size, reply in self._ask("--batch", ids)}

    def _ask(self, mode: str, ids: Iterable[str]) -> Iterator[tuple[str, int, IO[bytes]]]:
        """Ask a lasting `git cat-file`, leaving out what a partial clone lacks."""
        waiting = dict.fromkeys(ids)
        while batch := list(islice(waiting, _IDS_PER_PIPE_BUFFER)):
            if mode not in self._readers:
                self._readers[mode] = self._start(("cat-file", mode), self._private)
            process = self._readers[mode]
            assert process.stdin and process.stdout
            with suppress(BrokenPipeError):
                process.stdin.write("".join(f"{blob}\n" for blob in batch).encode())
                process.stdin.flush()
            for blob in batch:
                del waiting[blob]
                header = process.stdout.readline().split()
                if not header:  # git gives up when it cannot fetch a promised blob
                    self._stop_reader(mode)
                    break
                if header[-1] != b"missing":
                    yield blob, int(header[-1]), process.stdout

    def _stop_reader(self, mode: str) -> None:
        with suppress(BrokenPipeError):
            self._readers.pop(mode).communicate()

    def _start(self, args: tuple[str, ...], env: Mapping[str, str]) -> Popen[bytes]:
        scratch_index = ("core.splitIndex=false",) if "GIT_INDEX_FILE" in env else ()
        settings = [part for pair in (*_OVERRIDES, *scratch_index) for part in ("-c", pair)]
        return _start(self._cwd, [*settings, *args], {**self._env, **env})

    def _locate(self, cwd: Path) -> list[str]:
        paths = ("--git-dir", "--git-path", "index", "--git-path", "objects")
        place = ("--show-cdup", "--show-prefix")  # the first prints no line without a working tree
        try:
            found = self.run_for_real("rev-parse", "--path-format=absolute", *paths, *place)
        except GitError as error:
            if "not a git repository" in str(error):
                raise CannotRun(f"{cwd} is not in a git repository; cd into one") from None
            if "dubious ownership" in str(error):
                raise CannotRun(f"{error}; add it to git's safe.directory setting") from None
            raise
        if found.startswith(b"--path-format"):
            raise CannotRun("this git is too old; install git 2.32 or later")
        return os.fsdecode(found).split("\n")[:-1]
