"""What makes the copy a checkout: files in the form that git would write, and a `.git`."""

import os
import re
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from vibebot.git.repository import Repository
from vibebot.git.tree import Tree
from vibebot.scan.source.snapshot import Overlay, Snapshot

_CONVERTING = re.compile(rb"crlf|working-tree-encoding")
_BARE_NEWLINE = re.compile(rb"(?<!\r)\n")
_ATTRIBUTES = ("text", "eol", "working-tree-encoding")


class GitView:
    """git's view of the trees. A patched tree is no git tree, so it uses the `head`'s index."""

    def __init__(self, repository: Repository, head: Snapshot) -> None:
        self._repository, self._head = repository, head
        self._index, self._forms = cache(self._make_index), cache(self._converted)

    @cached_property
    def objects(self) -> str:
        return (self._repository.workdir / "objects/info/alternates").read_text().partition("\n")[0]

    def checked_out(self, snapshot: Snapshot) -> Snapshot:
        """`snapshot` with git's line ends and encodings. No filter runs: one may give secrets."""
        tree = self._tree(snapshot)
        forms = self._forms(tree) if tree else {}
        files = {path: _convert(data, *forms[path]) for path, data in snapshot.read(forms).items()}
        return Overlay(files, snapshot) if files else snapshot

    def write(self, snapshot: Snapshot, folder: Path) -> None:
        """Make a `.git` in `folder` with history and tags, and no remote, hook or credential."""
        for name in ("objects/info", "refs/heads", "refs/tags"):
            (folder / name).mkdir(parents=True)
        for name, data in self._files.items():
            (folder / name).write_bytes(data)
        if tree := self._tree(snapshot):
            (folder / "index").write_bytes(self._index(tree).read_bytes())

    @cached_property
    def _files(self) -> dict[str, bytes]:
        refs = self._repository.run("show-ref", "--head", "--tags", ok=(0, 1))
        is_long = len(refs.partition(b" ")[0]) == 64
        version = "1\n[extensions]\nobjectformat = sha256" if is_long else "0"
        files = {
            "HEAD": b"ref: refs/heads/main\n",
            "config": f"[core]\nrepositoryformatversion = {version}\n".encode(),
            "packed-refs": refs.replace(b" HEAD\n", b" refs/heads/main\n", 1),
            "objects/info/alternates": os.fsencode(self.objects),
        }
        with suppress(OSError):
            files["shallow"] = Path(self.objects).with_name("shallow").read_bytes()
        return files

    def _tree(self, snapshot: Snapshot) -> Tree | None:
        return next((each for each in (snapshot, self._head) if isinstance(each, Tree)), None)

    def _make_index(self, tree: Tree) -> Path:
        index = self._repository.workdir / f"index-{tree.id}"
        tree.repository.run("read-tree", tree.id, env={"GIT_INDEX_FILE": str(index)})
        return index

    @cached_property
    def _config(self) -> dict[str, str]:
        found = self._repository.run("config", "--get-regexp", r"^core\.(autocrlf|eol)$", ok=(0, 1))
        return dict(line.partition(" ")[::2] for line in os.fsdecode(found).lower().splitlines())

    def _converted(self, tree: Tree) -> dict[str, list[str]]:
        """Each file that git would convert, with the values of its `_ATTRIBUTES`."""
        is_automatic = self._config.get("core.autocrlf") == "true"
        is_usual = is_automatic or self._config.get("core.eol") == "crlf"
        rules = tree.read(path for path in tree.files if path.endswith(".gitattributes"))
        if not (is_usual or any(map(_CONVERTING.search, rules.values()))):
            return {}
        paths, env = os.fsencode("\0".join(tree.files)), {"GIT_INDEX_FILE": str(self._index(tree))}
        ask = ("check-attr", "--cached", "-z", "--stdin", *_ATTRIBUTES)
        values = os.fsdecode(tree.repository.run(*ask, stdin=paths, env=env)).split("\0")[2::3]
        forms = {}
        for number, path in enumerate(tree.files):
            text, eol, encoding = values[3 * number : 3 * number + 3]
            text = "auto" if is_automatic and text == eol == "unspecified" else text
            eol = "crlf" if is_usual and eol == "unspecified" != text else eol
            if (eol == "crlf" and text != "unset") or encoding != "unspecified":
                forms[path] = [text, eol, encoding]
        return forms


def _convert(data: bytes, text: str, eol: str, encoding: str) -> bytes:
    is_left = text == "unset" or (text == "auto" and (b"\0" in data or b"\r" in data))
    if eol == "crlf" and not is_left:
        data = _BARE_NEWLINE.sub(b"\r\n", data)
    with suppress(LookupError, UnicodeError):
        mark = "\ufeff" * encoding.upper().endswith("-BOM")
        data = (mark + data.decode()).encode(encoding.upper().removesuffix("-BOM"))
    return data
