"""The settings that make an editor call vibebot, and adding them to a project's own."""

import json
import os
from pathlib import Path
from typing import Any

import yaml

from vibebot.assistant.editors import jsonc
from vibebot.errors import CannotRun

_MAX_SIZE = 1_000_000
_BOM = "\ufeff"
_SERVER = {"command": "vibebot", "args": ["mcp", "${workspaceFolder}"]}
_TASK = {
    "label": "vibebot",
    "type": "process",
    "command": "vibebot",
    "args": ["review", "--worktree", "--quick", "--verbose"],
    "options": {"env": {"NO_COLOR": "1"}},
    "problemMatcher": {
        "owner": "vibebot",
        "fileLocation": ["relative", "${workspaceFolder}"],
        "severity": "info",
        "pattern": {
            "regexp": r"^(\S.*?):(\d+):(\d+): (error|warning|note): (.*) \[([\w-]+)\]$",
            "file": 1,
            "line": 2,
            "column": 3,
            "severity": 4,
            "message": 5,
            "code": 6,
        },
    },
}

Settings = dict[str, Any]


def settings_for(editor: str, root: Path) -> dict[str, Settings]:
    """The settings that `editor` needs, by the path of their file from `root`."""
    if editor == "vscode":
        return {
            ".vscode/tasks.json": {"version": "2.0.0", "tasks": [_TASK]},
            ".vscode/mcp.json": {"servers": {"vibebot": {"type": "stdio", **_SERVER}}},
        }
    if editor == "cursor":
        return {".cursor/mcp.json": {"mcpServers": {"vibebot": _SERVER}}}
    server = {"name": "vibebot", "command": "vibebot", "args": ["mcp", str(root)]}
    block = {"name": "vibebot", "version": "1.0.0", "schema": "v1", "mcpServers": [server]}
    return {".continue/mcpServers/vibebot.yaml": block}


def as_text(path: str, settings: Settings) -> str:
    if path.endswith(".yaml"):
        return yaml.safe_dump(settings, sort_keys=False)
    return json.dumps(settings, indent=2) + "\n"


def merged(root: Path, path: str, settings: Settings) -> bytes | None:
    """The file with `settings` in it. None if it has an entry for vibebot, however edited."""
    file = root / path
    try:
        if not Path(os.path.realpath(file)).is_relative_to(root):
            raise ValueError("it is a link that leads out of the project")
        if not file.exists():
            return as_text(path, settings).encode()
        if file.stat().st_size > _MAX_SIZE:
            raise ValueError(f"it is larger than {_MAX_SIZE:,} bytes")
        saved = file.read_bytes().decode()
        old = saved.removeprefix(_BOM)
        new = (_into_yaml if path.endswith(".yaml") else _into_json)(old, settings)
        if new != old and not os.access(file, os.W_OK):
            raise ValueError("it is read-only")
    except (OSError, ValueError, RecursionError, yaml.YAMLError) as error:
        why = "it is not UTF-8" if isinstance(error, UnicodeError) else " ".join(str(error).split())
        raise CannotRun(
            f"cannot add to {path} ({why}), so nothing was written; mend it, or leave out --write "
            "and copy the settings"
        ) from None
    return None if new == old else (saved.removesuffix(old) + new).encode()


def _into_json(text: str, settings: Settings) -> str:
    if jsonc.is_blank(text):
        newline = "\r\n" if "\r\n" in text else "\n"
        return text + ("\n" * bool(text.strip()) + as_text("", settings)).replace("\n", newline)
    if not isinstance(present := jsonc.load(text), dict):
        raise ValueError("it holds no JSON object")
    for key, ours in settings.items():
        if key not in present:
            text = jsonc.with_entry(text, None, key, ours)
            continue
        match ours, present[key]:
            case [entry], list(theirs):
                if not _has_ours(theirs, "label"):
                    text = jsonc.with_entry(text, key, None, entry)
            case {"vibebot": entry}, dict(theirs):
                if "vibebot" not in theirs:
                    text = jsonc.with_entry(text, key, "vibebot", entry)
            case _, theirs if theirs != ours:
                raise ValueError(f'its "{key}" is {json.dumps(theirs):.40}')
    return text


def _into_yaml(text: str, settings: Settings) -> str:
    """The new text of Continue's file. It is vibebot's alone, so other content is refused."""
    match yaml.safe_load(text):
        case {"mcpServers": list(servers)} if _has_ours(servers, "name"):
            return text
    if text.strip():
        raise ValueError("it holds something else")
    return as_text(".yaml", settings)


def _has_ours(entries: list[Any], key: str) -> bool:
    return any(isinstance(entry, dict) and entry.get(key) == "vibebot" for entry in entries)
