import os
import shutil

import pytest

from vibebot.runner.scratch import Scratch
from vibebot.scan.source.snapshot import Overlay

FILES = {"a.py": b"1", "pkg/b.py": b"2", "pkg/deep/c.py": b"3"}


@pytest.fixture
def scratch(tmp_path):
    copy = Scratch(tmp_path / "copy", lambda snapshot: {})
    copy.show(Overlay(FILES))
    return copy


def contents(root):
    return {str(p.relative_to(root)): p.read_bytes() for p in root.rglob("*") if p.is_file()}


def test_only_what_differs_is_written(scratch):
    def stamps():
        return [(scratch.root / name).stat().st_mtime for name in ("a.py", "pkg/b.py")]

    a, b = stamps()
    scratch.show(Overlay(FILES | {"a.py": b"9"}))
    assert stamps() == [a + 1, b]


def test_emptied_folder_goes_with_its_bytecode(scratch):
    (scratch.root / "pkg/deep/__pycache__").mkdir()
    scratch.show(Overlay({"a.py": b"1"}))
    assert os.listdir(scratch.root) == ["a.py"]


def test_file_and_folder_can_swap(scratch):
    for files in ({"a.py/x": b"1", "pkg": b"2"}, FILES):
        scratch.show(Overlay(files))
        assert contents(scratch.root) == files


def swap_for_link(root):
    shutil.rmtree(root / "pkg")
    (root / "pkg").symlink_to(root.parent / "outside")


DAMAGE = {
    "edited": lambda root: (root / "a.py").write_text("x"),
    "deleted": lambda root: shutil.rmtree(root / "pkg"),
    "added": lambda root: (root / "pkg/conftest.py").write_text("x"),
    "locked": lambda root: (root / "pkg").chmod(0),
    "folder swapped for a link": swap_for_link,
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_what_a_test_did_is_undone(scratch, tmp_path, damage):
    (tmp_path / "outside/deep").mkdir(parents=True)
    (tmp_path / "outside/deep/c.py").write_text("mine")
    damage(scratch.root)
    scratch.show(Overlay(FILES))
    assert contents(scratch.root) == FILES
    assert contents(tmp_path / "outside") == {"deep/c.py": b"mine"}


def test_crafted_paths_are_left_out(scratch, tmp_path):
    (scratch.root / ".git").mkdir()
    scratch.show(Overlay({"../out.py": b"", ".git/config": b"", "a/../../out.py": b""}))
    assert contents(tmp_path) == {}
