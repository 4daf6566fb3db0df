"""What each test executed and opened when it last ran, kept in the user's cache folder."""

import hashlib
import json
import os
import tempfile
import zlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from vibebot.runner.outline import Outline, Part

# The first bit of a footprint: the test may run anything, as one that starts a process can.
ANYTHING = 1

_FORMAT = 1
_MOST_BYTES = 200_000_000
_MOST_FILES = 50
_LARGEST_TEXT = 100_000_000


@dataclass
class Traces:
    """All of it describes one tree, whose files have these `versions`.

    A place is a function ("path::name") or an opened file ("path"), and a footprint has a bit
    for each of the `places`. `tests` holds every test of a file, with its footprint, or None if
    it has to run again. `shared` is the footprint of what ran outside any test, and `lasting`
    names the variables that tests are known to change for good.
    """

    versions: dict[str, str] = field(default_factory=dict)
    outlines: dict[str, Outline] = field(default_factory=dict)
    places: dict[str, int] = field(default_factory=lambda: {"": 0})
    tests: dict[str, dict[str, int | None]] = field(default_factory=dict)
    environments: dict[str, str] = field(default_factory=dict)
    shared: int = 0
    lasting: list[str] = field(default_factory=list)

    def bits(self, places: Iterable[str]) -> int:
        """Places that are new get a bit."""
        numbers = {self.places.setdefault(place, len(self.places)) for place in places}
        flags = bytearray(len(self.places) // 8 + 1)
        for number in numbers:
            flags[number // 8] |= 1 << number % 8
        return int.from_bytes(flags, "little")

    def bits_in(self, path: str) -> int:
        return self.bits([place for place in self.places if place.startswith(f"{path}::")])


def exists(checkout: Path | None) -> bool:
    return checkout is not None and os.path.exists(_file(checkout))


def load(checkout: Path) -> Traces:
    """Empty where there is nothing, or something damaged: zlib's checksum shows that."""
    with suppress(OSError, zlib.error, ValueError, TypeError, KeyError, AttributeError):
        packed = zlib.decompressobj()
        data = json.loads(packed.decompress(_file(checkout).read_bytes(), _LARGEST_TEXT))
        traces = Traces(**data | {"shared": int(data["shared"], 16)})
        for parts in traces.outlines.values():
            parts.update({name: Part(*part) for name, part in parts.items()})
        for file, tests in data["tests"].items():
            traces.tests[file] = {t: int(bits, 16) if bits else None for t, bits in tests.items()}
        if packed.eof:
            return traces
    return Traces()


def save(checkout: Path, traces: Traces) -> None:
    """A cache that cannot be written costs only time."""
    tests = {
        file: {test: "" if bits is None else f"{bits:x}" for test, bits in inside.items()}
        for file, inside in traces.tests.items()
    }
    text = json.dumps(vars(traces) | {"tests": tests, "shared": f"{traces.shared:x}"})
    file = _file(checkout)
    with suppress(OSError):
        if len(text) < _LARGEST_TEXT:
            file.parent.mkdir(0o700, parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as draft:
                draft.write(zlib.compress(text.encode(), 1))
            os.replace(draft.name, file)
        _trim(file.parent)


def _trim(folder: Path) -> None:
    """Those written longest ago go first."""
    newest = sorted(folder.iterdir(), key=lambda file: -file.stat().st_mtime)
    size = 0
    for rank, file in enumerate(newest):
        size += file.stat().st_size
        if rank >= _MOST_FILES or size > _MOST_BYTES:
            file.unlink()


def _file(checkout: Path) -> Path:
    from platformdirs import user_cache_path

    folder = Path(os.environ.get("VIBEBOT_CACHE") or user_cache_path("vibebot"))
    name = hashlib.sha256(os.fsencode(f"{_FORMAT} {checkout.resolve()}")).hexdigest()[:24]
    return folder / "footprints" / name
