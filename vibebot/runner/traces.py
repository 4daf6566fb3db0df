"""The functions that each test entered when it last ran. It orders tests, and leaves none out."""

import hashlib
import json
import os
import shutil
import tempfile
import zlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from vibebot.runner.worker.wire import Result, function_of

_FORMAT = 3
_MOST_BYTES = 200_000_000
_MOST_CHECKOUTS = 50
_LARGEST_TEXT = 100_000_000
_MOST_TEMPLATES = 3


@dataclass
class Traces:
    """What is known of each test function. A place is a function of the project, as "path::name".

    For each test function, `footprints` has a bit for each of the `places` that it touched, in
    hexadecimal. `failing` says how each test failed that no change was blamed for.
    """

    places: dict[str, int] = field(default_factory=dict)
    footprints: dict[str, str] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)
    failing: dict[str, str] = field(default_factory=dict)

    def touching(self, places: Iterable[str]) -> list[str]:
        """The test functions that touched any of `places`, the quickest first."""
        wanted = sum(1 << self.places[place] for place in self.places.keys() & set(places))
        found = (test for test, bits in self.footprints.items() if int(bits, 16) & wanted)
        return sorted(found, key=lambda test: self.seconds.get(test, 0)) if wanted else []

    def save(
        self, checkout: Path, results: Iterable[Result], failing: Mapping[str, str] = {}
    ) -> None:
        """Add `results`, and write the traces to the cache. If that fails, it only costs time."""
        self._learn(results)
        self.failing |= failing
        text, folder = json.dumps(vars(self)), _folder(checkout)
        with suppress(OSError):
            if len(text) < _LARGEST_TEXT:
                folder.mkdir(0o700, parents=True, exist_ok=True)
                with tempfile.NamedTemporaryFile(dir=folder, delete=False) as draft:
                    draft.write(zlib.compress(text.encode(), 1))
                os.replace(draft.name, folder / "traces")
            _trim(folder.parent)

    def _learn(self, results: Iterable[Result]) -> None:
        touched: dict[str, set[str]] = {}
        seconds: dict[str, float] = {}
        for result in results:
            if result.status != "failed":
                self.failing.pop(result.test, None)
            if "::" in result.test:
                function = function_of(result.test)
                seconds[function] = seconds.get(function, 0) + result.seconds
                if result.footprint and result.status == "passed":
                    touched.setdefault(function, set()).update(result.footprint.split("\n"))
        for function, places in touched.items():
            numbers = (self.places.setdefault(place, len(self.places)) for place in places)
            self.footprints[function] = f"{sum(1 << number for number in numbers):x}"
        self.seconds |= {function: round(total, 4) for function, total in seconds.items()}


def load(checkout: Path | None) -> Traces:
    """The cached traces of `checkout`. They are empty if the file is missing or damaged."""
    if checkout:
        with suppress(OSError, zlib.error, ValueError, TypeError):
            packed = zlib.decompressobj()
            data = packed.decompress((_folder(checkout) / "traces").read_bytes(), _LARGEST_TEXT)
            if packed.eof:
                return Traces(**json.loads(data))
    return Traces()


def lend_templates(checkout: Path, to: Path) -> None:
    """Copy the cached migrated databases to `to`, as tests cannot write to the cache."""
    with suppress(OSError):
        shutil.copytree(_folder(checkout) / "databases", to, dirs_exist_ok=True)


def keep_templates(checkout: Path, lent: Path) -> None:
    """Cache the newest databases in `lent`. Tests can write there, so links are passed over."""
    folder = _folder(checkout) / "databases"
    with suppress(OSError):
        files = [entry for entry in os.scandir(lent) if entry.is_file(follow_symlinks=False)]
        newest = sorted(files, key=lambda entry: -entry.stat().st_mtime)[:_MOST_TEMPLATES]
        if newest:
            shutil.rmtree(folder, ignore_errors=True)
            folder.parent.mkdir(0o700, parents=True, exist_ok=True)
            folder.mkdir()
        for entry in newest:
            os.replace(shutil.copy2(entry, folder / "draft"), folder / entry.name)


def _trim(cache: Path) -> None:
    """Delete the checkouts that were reviewed longest ago, until the cache is within its limits."""
    newest = sorted(cache.iterdir(), key=lambda folder: -folder.stat().st_mtime)
    size = 0
    for rank, folder in enumerate(newest):
        size += sum(file.stat().st_size for file in folder.rglob("*"))
        if rank >= _MOST_CHECKOUTS or (rank and size > _MOST_BYTES):
            shutil.rmtree(folder)


def _folder(checkout: Path) -> Path:
    from platformdirs import user_cache_path

    cache = Path(os.environ.get("VIBEBOT_CACHE") or user_cache_path("vibebot"))
    name = hashlib.sha256(os.fsencode(f"{_FORMAT} {checkout.resolve()}")).hexdigest()[:24]
    return cache / "tests" / name
