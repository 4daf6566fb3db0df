"""The temporary folders that hold everything a command writes outside the repository."""

import os
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = "vibebot-run-"


@contextmanager
def private_workdir(parent: str | None = None) -> Iterator[Path]:
    """Yield a new, locked folder. First delete the unlocked ones, which killed runs left."""
    for leftover in Path(parent or tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError), _claim(leftover) as claimed:
            if claimed and (sys.platform == "win32" or leftover.lstat().st_uid == os.getuid()):
                remove(leftover)
    while True:
        folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent)).resolve()
        with _claim(folder) as claimed:
            if not (claimed and folder.exists()):  # another run swept it before we locked it
                continue
            try:
                yield folder
            finally:
                with suppress(OSError):  # the next run will try again
                    remove(folder)
            return


if sys.platform == "win32":

    @contextmanager
    def _claim(folder: Path) -> Iterator[bool]:
        """Windows cannot lock a folder. It deletes this file when we close it, or are killed."""
        try:
            handle = os.open(folder.with_suffix(".lock"), os.O_CREAT | os.O_EXCL | os.O_TEMPORARY)
        except FileExistsError:
            yield False
            return
        try:
            yield True
        finally:
            os.close(handle)

else:
    import fcntl

    @contextmanager
    def _claim(folder: Path) -> Iterator[bool]:
        """Lock the folder. Yields False if it is in use or gone."""
        try:
            handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        except FileNotFoundError:
            yield False
            return
        try:
            claimed = False
            with suppress(BlockingIOError):
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
                claimed = True
            yield claimed
        finally:
            os.close(handle)


def remove(path: str | Path) -> None:
    """Delete a file or folder, even a read-only one, without following links."""
    with suppress(FileNotFoundError):
        if not stat.S_ISDIR(os.lstat(path).st_mode):
            if sys.platform == "win32":  # which deletes no read-only file, such as git's objects
                os.chmod(path, stat.S_IWRITE)
            os.unlink(path)
            return
        os.chmod(path, 0o700)
        for name in os.listdir(path):
            remove(os.path.join(path, name))
        os.rmdir(path)
