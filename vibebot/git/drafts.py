"""Replace several of the user's files as one step, which no signal but SIGKILL can split."""

import hashlib
import os
import signal
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

_PREFIX = ".vibebot-draft-"
_JOURNAL = "vibebot-drafts"


@contextmanager
def sole_writer(git_dir: Path) -> Iterator[None]:
    """Wait for any other `apply` to end, and clear away what a killed one left."""
    with ExitStack() as cleanup:
        if sys.platform != "win32":
            import fcntl

            handle = os.open(git_dir, os.O_RDONLY)
            cleanup.callback(os.close, handle)
            fcntl.flock(handle, fcntl.LOCK_EX)
        _remove_drafts(git_dir)
        yield


def replace_files(git_dir: Path, files: Mapping[Path, bytes], first: Callable[[], None]) -> None:
    """Each file is drafted beside itself, so that a full disk shows before anything is replaced.

    `first` runs once the drafts are written. If it raises, no file is replaced.
    """
    drafts = {file: file.with_name(_draft_name(file)) for file in files}
    with ExitStack() as cleanup:
        if sys.platform != "win32":
            # The git that `first` starts inherits the mask, so Ctrl-C does not stop that either.
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
            cleanup.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
        cleanup.callback(_remove_drafts, git_dir)
        (git_dir / _JOURNAL).write_bytes(b"\0".join(map(os.fsencode, drafts.values())))
        for file, draft in drafts.items():
            file.parent.mkdir(parents=True, exist_ok=True)
            with draft.open("xb") as stream:
                if file.exists():
                    draft.chmod(file.stat().st_mode)
                stream.write(files[file])
        first()
        for file, draft in drafts.items():
            draft.replace(file)


def _draft_name(file: Path) -> str:
    """A name of fixed length, since the file's own may already be as long as names can be."""
    return _PREFIX + hashlib.sha256(os.fsencode(file.name)).hexdigest()[:16]


def _remove_drafts(git_dir: Path) -> None:
    journal = git_dir / _JOURNAL
    if journal.exists():
        for name in journal.read_bytes().split(b"\0"):
            draft = Path(os.fsdecode(name))
            if draft.name.startswith(_PREFIX):
                draft.unlink(missing_ok=True)
        journal.unlink()
