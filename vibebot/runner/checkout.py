"""What the tests need from the user's checkout, beyond the tree under review."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path

from vibebot.git.repository import GitError, Repository
from vibebot.git.tree import Tree
from vibebot.runner.git_view import GitView
from vibebot.runner.pytest_config import matches
from vibebot.runner.sandbox.secrets import is_secret
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.snapshot import Overlay, Snapshot

BY_PRODUCTS = ".*_cache .hypothesis .coverage* .venv venv .tox .nox"
_IMPORTABLE = (".py", ".so", ".dylib", ".tool-versions")
_NOT_SOURCE = {"__pycache__", "build", "dist", "node_modules", "site-packages"}
_MOST_FOLDERS, _DEEPEST_FOLDER = 200, 3


class UserCheckout:
    def __init__(
        self, root: Path, codebase: Codebase, workdir: Path, allowed: Sequence[str]
    ) -> None:
        """`allowed` are untracked files and folders that the user lets the tests have."""
        self._allowed = tuple(f"{Path(path)}/" for path in allowed)
        self.root = root.resolve()
        self._codebase = codebase
        self._repository = Repository(self.root, workdir)
        self.git = GitView(self._repository, codebase.snapshot)
        self._submodules: dict[str, Tree | None] = {}

    def close(self) -> None:
        self._repository.close()

    def layers(self, snapshot: Snapshot) -> dict[str, Snapshot]:
        """What the copy holds besides `snapshot`, by prefix: ignored modules and submodules."""
        return {"": self._generated, **dict(self._trees("", snapshot))}

    def secrets(self) -> list[Path]:
        """Files that git does not track and that look secret, and git's config with its tokens."""
        found = (path for path in (*self._ignored, *self._untracked) if is_secret(path))
        config = self._repository.text(
            "rev-parse", "--path-format=absolute", "--git-path", "config"
        )
        return [Path(config), *(self.root / path for path in found if not path.endswith(".py"))]

    def untracked_secrets(self) -> list[str]:
        """Untracked files that look secret. `--worktree` would put them into the copy."""
        secrets = (path for path in self._untracked if is_secret(path) and not path.endswith(".py"))
        return [path for path in secrets if not f"{path}/".startswith(self._allowed)]

    def left_out(self, snapshot: Snapshot) -> list[str]:
        """Ignored paths, untracked secrets and absent submodules, which a test may be missing."""
        ignored = (path.rstrip("/") for path in self._ignored if path not in self._generated.files)
        layers = self.layers(snapshot)
        absent = (path for path in snapshot.submodules if f"{path}/" not in layers)
        return [*ignored, *self.untracked_secrets(), *absent]

    @cached_property
    def empty_folders(self) -> list[str]:
        """The ignored folders to make in the copy, empty, since tests may write to them."""
        found = [(entry.rstrip("/"), 1) for entry in self._ignored if entry.endswith("/")]
        found = [(folder, depth) for folder, depth in found if not _is_by_product(folder, ())]
        kept: list[str] = []
        for folder, depth in islice(found, _MOST_FOLDERS):
            with suppress(OSError), os.scandir(self.root / folder) as entries:
                inner = {e.name: e.is_dir(follow_symlinks=False) for e in islice(entries, 1000)}
                if not _is_by_product(folder, inner):
                    kept.append(folder)
                    deeper = inner if depth < _DEEPEST_FOLDER else {}
                    found += ((f"{folder}/{name}", depth + 1) for name in deeper if inner[name])
        return kept

    @cached_property
    def _ignored(self) -> list[str]:
        """The paths that git ignores. A folder that is ignored as a whole ends in a slash."""
        return self._others("--ignored", "--directory")

    @cached_property
    def _untracked(self) -> list[str]:
        return self._others()

    def _others(self, *options: str) -> list[str]:
        listing = self._repository.text(
            "ls-files", "-z", "--others", "--exclude-standard", *options
        )
        return listing.split("\0")[:-1]

    @cached_property
    def _generated(self) -> Snapshot:
        files = {}
        importable = [path for entry in self._ignored for path in self._importable(entry)]
        for path in (*importable, *self._allowed_files()):
            with suppress(OSError):
                files[path] = (self.root / path).read_bytes()
        return Overlay(files)

    def _allowed_files(self) -> list[str]:
        """The untracked files among those allowed. A tracked link could point at any file."""
        paths = [f":(literal){path.rstrip('/')}" for path in self._allowed]
        listing = self._repository.text("ls-files", "-z", "--others", "--", *paths) if paths else ""
        return listing.split("\0")[:-1]

    def _importable(self, entry: str) -> Iterator[str]:
        """Modules, extensions and package metadata, at or under an entry of `_ignored`."""
        place = self.root / entry
        if not entry.endswith("/"):
            wanted = entry.endswith(_IMPORTABLE) or ".so." in place.name or ".egg-info/" in entry
            if wanted and not is_secret(entry) and place.resolve().is_relative_to(self.root):
                yield entry
        elif entry.endswith(".egg-info/") or self._may_be_package(entry):
            with suppress(OSError):
                for inner in os.scandir(place):
                    slash = "/" * inner.is_dir(follow_symlinks=False)
                    yield from self._importable(entry + inner.name + slash)

    def _may_be_package(self, entry: str) -> bool:
        folder = self.root / entry
        if not folder.name.isidentifier() or folder.name in _NOT_SOURCE:
            return False
        if (folder / "pyvenv.cfg").exists() or (folder / "conda-meta").exists():
            return False
        if entry not in self._ignored or any(
            (p / "__init__.py").exists() for p in (folder, folder.parent)
        ):
            return True
        return bool(
            self._codebase.snapshot.search([f"from {folder.name}", f"import {folder.name}"])
        )

    def _trees(self, prefix: str, snapshot: Snapshot) -> Iterator[tuple[str, Snapshot]]:
        for path, commit in snapshot.submodules.items():
            if commit not in self._submodules:
                self._submodules[commit] = self._tree(self.root / prefix / path, commit)
            if tree := self._submodules[commit]:
                yield f"{prefix}{path}/", tree
                yield from self._trees(f"{prefix}{path}/", tree)

    def _tree(self, folder: Path, commit: str) -> Tree | None:
        """A submodule's tree at `commit`, or None if its clone in `folder` lacks that."""
        where = ("rev-parse", "--path-format=absolute", "--git-path", "objects")
        try:
            objects = self._repository.run_for_real(*where, env={"GIT_DIR": str(folder / ".git")})
        except GitError:
            return None
        with (self._repository.workdir / "objects/info/alternates").open("ab") as alternates:
            alternates.write(b"\n" + objects)
        self._repository.close()  # Its running readers would not see the new objects.
        found = self._repository.resolve(f"{commit}^{{tree}}")
        return Tree(self._repository, found) if found else None


def _is_by_product(folder: str, inside: Collection[str]) -> bool:
    """Whether a folder is a cache, an environment, or a deleted package's leftover bytecode."""
    is_cache = matches(folder, f"{BY_PRODUCTS} __pycache__ node_modules *.egg-info")
    return is_cache or not {"pyvenv.cfg", "conda-meta", "__pycache__"}.isdisjoint(inside)
