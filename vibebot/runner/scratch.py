"""The copy that tests run in: made once, then changed only where it differs."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

from vibebot.runner.pytest_config import folders_above
from vibebot.scan.source.snapshot import Snapshot
from vibebot.workdir import remove

_BATCH = 500
_UNSAFE_PARTS = frozenset(("", ".", "..", ".git"))


class Scratch:
    """The folder that holds the copy. Its methods must not be called while tests run."""

    def __init__(self, root: Path, layers: Callable[[Snapshot], Mapping[str, Snapshot]]) -> None:
        """`layers` gives what belongs under a snapshot, by the prefix of its paths."""
        self.root, self._top, self._layers = root, f"{root}/", layers
        # Each file's version, and its change time, which a test cannot set.
        self._written: dict[str, tuple[str, int]] = {}
        # Python trusts a .pyc while the source's size and whole second match, so each version
        # of a file gets a second of its own.
        self._clock = int(time.time()) - 10_000_000
        root.mkdir(parents=True)

    def show(self, snapshot: Snapshot, empty: Iterable[str] = ()) -> None:
        """Make the copy hold exactly `snapshot` and the `empty` folders, whatever tests did."""
        layers, wanted = [*self._layers(snapshot).items(), ("", snapshot)], dict[str, str]()
        for prefix, layer in layers:
            links = {name: f"link to {target}" for name, target in layer.links.items()}
            wanted |= {prefix + name: version for name, version in {**layer.files, **links}.items()}
        parents = {path.rpartition("/")[0] for path in wanted} | ({*empty} - wanted.keys())
        folders = {f for parent in filter(_is_safe, parents) for f in folders_above(f"{parent}/")}
        present = {"", *self._sweep("", wanted, folders)}
        for folder in sorted(folders - present):  # One at a time, so that none lies behind a link.
            os.mkdir(self._top + folder)
        missing = set(filter(_is_safe, wanted.keys() - present - folders))
        self._clock += 1
        for prefix, layer in reversed(layers):
            names = (path.removeprefix(prefix) for path in missing if path.startswith(prefix))
            for path in self._fill(prefix, layer, sorted(names)):
                self._written[path] = wanted[path], os.lstat(self._top + path).st_ctime_ns
                missing.remove(path)

    def _sweep(self, folder: str, wanted: Mapping[str, str], folders: set[str]) -> Iterator[str]:
        """Yield the paths under `folder` that are up to date. Delete all others but bytecode."""
        os.chmod(self._top + folder, 0o755)
        for entry in list(os.scandir(self._top + folder)):
            path, is_folder = folder + entry.name, entry.is_dir(follow_symlinks=False)
            stamp = wanted.get(path), entry.stat(follow_symlinks=False).st_ctime_ns
            if is_folder and path in folders:
                yield from (path, *self._sweep(f"{path}/", wanted, folders))
            elif self._written.get(path) == stamp and path not in folders:
                yield path
            elif path in wanted or not (is_folder and entry.name == "__pycache__"):
                remove(entry.path)

    def _fill(self, prefix: str, layer: Snapshot, names: list[str]) -> Iterator[str]:
        """Write the files and links among `names` that `layer` has, and yield their paths."""
        files, flags = [name for name in names if name in layer.files], os.O_CREAT | os.O_EXCL
        for start in range(0, len(files), _BATCH):
            for name, data in layer.read(files[start : start + _BATCH]).items():
                place, mode = (
                    self._top + prefix + name,
                    0o755 if layer.is_executable(name) else 0o644,
                )
                with open(os.open(place, os.O_WRONLY | flags, mode), "wb") as file:
                    file.write(data)
                os.utime(place, (self._clock, self._clock))
                yield prefix + name
        for name in layer.links.keys() & names:
            os.symlink(layer.links[name], self._top + prefix + name)
            yield prefix + name


def _is_safe(path: str) -> bool:
    """False for a path that leads out of the copy or into its git, as a crafted tree's can."""
    return _UNSAFE_PARTS.isdisjoint(path.lower().split("/"))
