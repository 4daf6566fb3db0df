"""Put on disk the part of a snapshot that ty needs, rewriting only what differs from last time."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from vibebot.scan.index.import_graph import reached as reached

# What would let the code under review switch ty off or configure it. The length stays the same.
_DIRECTIVE = re.compile(r"#( *)(?:ty(?= *:)|//(?=/ script))")
# These keep a function's signature, which their stubs forget.
_CACHE = re.compile(r"@(?=(?:functools\.cache|(?:functools\.)?lru_cache)(?:\([^()\n]*\))?\n)")


def export(texts: Mapping[str, str], folder: Path) -> None:
    """Make `folder` hold exactly these files."""
    manifest = folder.with_suffix(".json")
    before = json.loads(manifest.read_text()) if manifest.exists() else {}
    after = {path: hash(text) for path, text in texts.items()}
    for path in before.keys() - after.keys():
        os.unlink(f"{folder}/{path}")
        with suppress(OSError):  # an empty folder would pass for a namespace package
            os.removedirs(os.path.dirname(f"{folder}/{path}"))
    stale = [path for path in after if before.get(path) != after[path]]
    for parent in {os.path.dirname(path) for path in stale}:
        os.makedirs(f"{folder}/{parent}", exist_ok=True)
    for path in stale:
        with open(f"{folder}/{path}", "wb") as file:
            text = _CACHE.sub("#", _DIRECTIVE.sub(r"#\1--", texts[path]))
            file.write(text.encode(errors="replace"))
    manifest.write_text(json.dumps(after))
