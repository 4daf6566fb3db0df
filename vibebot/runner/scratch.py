"""The copy that tests run in: made once, then changed only where it differs."""

import os
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from posixpath import dirname

from vibebot.scan.source.snapshot import Snapshot
from vibebot.workdir import remove

_LINK = "link to "
_BATCH = 500
_UNSAFE_PARTS = frozenset(("", ".", "..", ".git"))


class Scratch:
    """No test may be running while a method is."""

    def __init__(self, root: Path, layers: Callable[[Snapshot], Mapping[str, Snapshot]]) -> None:
        """`layers` gives what belongs under a snapshot, by the prefix of its paths."""
        self.root = root
        self._top = f"{root}/"
        self._layers = layers
        self._versions: dict[str, str] = {}
        self._stamps: dict[str, int] = {}
        self._folders: dict[str, int] = {}
        # Python trusts a .pyc while the source's size and whole second match, so each version
        # of a file gets a second of its own.
        self._clock = int(time.time()) - 10_000_000
        root.mkdir(parents=True)
        self._folders[""] = 0

    def show(self, snapshot: Snapshot, folders: Iterable[str] = ()) -> None:
        """Make the copy hold exactly `snapshot` and `folders`, undoing whatever tests did to it."""
        self._tidy()
        layers = [*self._layers(snapshot).items(), ("", snapshot)]
        wanted: dict[str, str] = {}
        for prefix, layer in layers:
            wanted |= _listing(prefix, layer)
        stale = [path for path, version in self._versions.items() if wanted.get(path) != version]
        for path in stale:
            self._forget(path)
        self._prune(dirname(path) for path in stale if path not in wanted)
        self._clock += 1
        known = set(self._folders)
        missing = wanted.keys() - self._versions.keys()
        for prefix, layer in reversed(layers):
            self._fill(prefix, layer, missing)
        for folder in folders:
            self._make_room(f"{folder}/file")
        for folder in self._folders.keys() - known:
            self._folders[folder] = os.lstat(self._top + folder).st_ctime_ns

    def _fill(self, prefix: str, layer: Snapshot, missing: set[str]) -> None:
        names = [p[len(prefix) :] for p in missing - self._versions.keys() if p.startswith(prefix)]
        files = sorted(name for name in names if name in layer.files)
        for start in range(0, len(files), _BATCH):
            for name, data in layer.read(files[start : start + _BATCH]).items():
                if self._make_room(prefix + name):
                    self._write(prefix + name, data, layer.is_executable(name))
                    self._record(prefix + name, layer.files[name])
        for name in layer.links.keys() & names:
            if self._make_room(prefix + name):
                os.symlink(layer.links[name], self._top + prefix + name)
                self._record(prefix + name, _LINK + layer.links[name])

    def _make_room(self, path: str) -> bool:
        """False for a path that would lead out of the copy, as a crafted tree's can."""
        folder, _, name = path.rpartition("/")
        if name.lower() in _UNSAFE_PARTS or path in self._versions or path in self._folders:
            return False
        if folder not in self._folders:
            if not self._make_room(folder):
                return False
            os.mkdir(self._top + folder)
            self._folders[folder] = 0
        return True

    def _write(self, path: str, data: bytes, executable: bool) -> None:
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        with open(os.open(self._top + path, flags, 0o755 if executable else 0o644), "wb") as file:
            file.write(data)
        os.utime(self._top + path, (self._clock, self._clock))

    def _record(self, path: str, version: str) -> None:
        self._versions[path] = version
        self._stamps[path] = os.lstat(self._top + path).st_ctime_ns

    def _forget(self, path: str) -> None:
        del self._versions[path], self._stamps[path]
        remove(self._top + path)

    def _prune(self, folders: Iterable[str]) -> None:
        """An emptied folder would still import, as a namespace package."""
        for folder in set(folders):
            while folder and folder in self._folders:
                if set(os.listdir(self._top + folder)) - {"__pycache__"}:
                    break
                remove(self._top + folder)
                del self._folders[folder]
                folder = dirname(folder)

    def _tidy(self) -> None:
        """By each entry's change time, which a test cannot set. Parents come before children."""
        top = os.open(self.root, os.O_RDONLY)
        try:
            for folder, stamp in list(self._folders.items()):
                if dirname(folder) not in self._folders:
                    del self._folders[folder]
                elif _changed(folder or ".", stamp, top):
                    self._tidy_folder(folder)
            for path, stamp in list(self._stamps.items()):
                if path.rpartition("/")[0] not in self._folders:
                    del self._versions[path], self._stamps[path]
                elif _changed(path, stamp, top):
                    self._forget(path)
        finally:
            os.close(top)

    def _tidy_folder(self, folder: str) -> None:
        place = (self._top + folder).rstrip("/")
        if os.path.islink(place) or not os.path.isdir(place):
            remove(place)
            del self._folders[folder]
            return
        os.chmod(place, 0o755)
        for name in os.listdir(place):
            path = f"{folder}/{name}" if folder else name
            if name != "__pycache__" and path not in self._versions and path not in self._folders:
                remove(self._top + path)
        self._folders[folder] = os.lstat(place).st_ctime_ns


def _changed(path: str, stamp: int, top: int) -> bool:
    try:
        return os.lstat(path, dir_fd=top).st_ctime_ns != stamp
    except OSError:
        return True


def _listing(prefix: str, layer: Snapshot) -> Mapping[str, str]:
    entries = {**layer.files, **{path: _LINK + target for path, target in layer.links.items()}}
    return {prefix + path: version for path, version in entries.items()} if prefix else entries
