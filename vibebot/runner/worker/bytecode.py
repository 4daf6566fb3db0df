"""Reuse what the user's own test runs compiled, as compiling can take longer than the tests."""

# vibebot: noqa: untested-module (it runs, and is tested, in a child process)

import _imp
import marshal
import os
import struct
import sys
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from importlib.util import MAGIC_NUMBER

from .wire import Setup

# Flags for bytecode that carries a hash of its source, which the reader checks.
_CHECKED_HASH = b"\3\0\0\0"
_stat = os.stat  # A test may replace it.


def borrow(file: str, setup: Setup, maker: str = "") -> None:
    """Give a `file` of the copy the bytecode of the checkout's, if the two are the same.

    pytest's rewritten bytecode has a `maker` in its name.
    """
    is_source = file.startswith(setup.copy + os.sep) and file.endswith(".py")
    if sys.dont_write_bytecode or not (setup.checkout and is_source):
        return
    folder, name = os.path.split(file[len(setup.copy) :])
    cached = f"{folder}/__pycache__/{name[:-3]}.{sys.implementation.cache_tag}{maker}.pyc"
    original = setup.checkout + file[len(setup.copy) :]
    # What a loader reads does not count as a file that the test opened.
    loader = SourceFileLoader("", file)
    with suppress(OSError, ValueError, EOFError, TypeError):
        data = loader.get_data(setup.checkout + cached)
        # The header has whole seconds, so it misses an edit in the second of the last run.
        is_later = _stat(setup.checkout + cached).st_mtime_ns > _stat(original).st_mtime_ns
        is_current = is_later and data[:16] == _header(original)
        has_hash = data[:8] == MAGIC_NUMBER + _CHECKED_HASH
        if has_hash or (is_current and loader.get_data(original) == loader.get_data(file)):
            code = marshal.loads(data[16:])
            _imp._fix_co_filename(code, file)  # type: ignore[attr-defined]
            header = data[:16] if has_hash else _header(file)
            loader.set_data(setup.copy + cached, header + marshal.dumps(code))


def _header(source: str) -> bytes:
    """The first 16 bytes of a .pyc that is current for the file `source` (PEP 552)."""
    found = _stat(source)
    return MAGIC_NUMBER + struct.pack("<4xII", int(found.st_mtime) % 2**32, found.st_size % 2**32)
