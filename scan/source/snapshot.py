"""A read-only view of a project's files at one moment."""

import hashlib
import os
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from typing import Protocol

SEARCHED_SUFFIXES = (".py", ".pyi", ".ipynb")


class Snapshot(Protocol):
    """Paths are POSIX and relative to the repository root."""

    @property
    def files(self) -> Mapping[str, str]:
        """Each regular file, with a version that is equal only for equal content and mode."""

    @property
    def links(self) -> Mapping[str, str]:
        """Each symbolic link, with its target as written."""

    @property
    def submodules(self) -> Mapping[str, str]:
        """Each submodule's folder, with its commit."""

    def is_executable(self, path: str) -> bool: ...

    def sizes(self, paths: Iterable[str]) -> dict[str, int]:
        """Sizes in bytes, leaving out what `read` would."""

    def read(self, paths: Iterable[str]) -> dict[str, bytes]:
        """Contents, leaving out paths that are no file and blobs that a partial clone lacks."""

    def search(self, words: Collection[str]) -> set[str]:
        """The `.py`, `.pyi` and `.ipynb` files that contain any of `words`, as a substring."""


class Overlay:
    """Files in memory, laid over another snapshot or over nothing. None deletes a file.

    `versions` are for files that were taken from a third snapshot, to be known as the same.
    """

    def __init__(
        self,
        changes: Mapping[str, bytes | None],
        under: Snapshot | None = None,
        versions: Mapping[str, str] = {},
    ) -> None:
        self._versions = versions
        self._changed = frozenset(changes)
        self._contents = {path: data for path, data in changes.items() if data is not None}
        self._under = under

    @cached_property
    def files(self) -> Mapping[str, str]:
        files = dict(self._under.files) if self._under else {}
        for path in self._changed:
            files.pop(path, None)
        for path, data in self._contents.items():
            files[path] = self._versions.get(path) or hashlib.sha256(data).hexdigest()
        return files

    @property
    def links(self) -> Mapping[str, str]:
        return self._under.links if self._under else {}

    @property
    def submodules(self) -> Mapping[str, str]:
        return self._under.submodules if self._under else {}

    def is_executable(self, path: str) -> bool:
        return self._under is not None and self._under.is_executable(path)

    def sizes(self, paths: Iterable[str]) -> dict[str, int]:
        wanted = set(paths)
        sizes = self._under.sizes(wanted - self._changed) if self._under else {}
        return sizes | {path: len(self._contents[path]) for path in wanted & self._contents.keys()}

    def read(self, paths: Iterable[str]) -> dict[str, bytes]:
        wanted = set(paths)
        contents = self._under.read(wanted - self._changed) if self._under else {}
        return contents | {path: self._contents[path] for path in wanted & self._contents.keys()}

    def search(self, words: Collection[str]) -> set[str]:
        found = self._under.search(words) - self._changed if self._under else set()
        return found | {
            path
            for path, data in self._contents.items()
            if path.endswith(SEARCHED_SUFFIXES) and any(os.fsencode(word) in data for word in words)
        }
