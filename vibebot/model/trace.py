"""The file that `--record` writes: one line of JSON for each call to the model."""

import json
import os
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from vibebot import schema
from vibebot.errors import CannotRun
from vibebot.model.messages import Message

VERSION = 1


@dataclass(frozen=True)
class Exchange:
    """`outcome` is "ok" or the server's fault; `verdict` is what vibebot made of the reply."""

    purpose: str
    model: str
    messages: tuple[Message, ...]
    temperature: float
    outcome: str = "ok"
    reply: str = ""
    verdict: str = ""
    prompt_tokens: int = 0
    reply_tokens: int = 0
    seconds: float = 0
    started: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))


class Trace:
    """Appends to the file. A call is held back until its verdict, the next call, or the end."""

    def __init__(self, path: Path, redact: Callable[[str], str]) -> None:
        self._path = path
        self._redact = redact
        self._held: Exchange | None = None
        self._append("")

    def add(self, call: Exchange) -> None:
        self.close()
        self._held = call

    def judge(self, verdict: str) -> None:
        if self._held:
            self._held = replace(self._held, verdict=verdict)
            self.close()

    def close(self) -> None:
        call, self._held = self._held, None
        if call:
            clean = replace(
                call,
                messages=tuple(Message(m.role, self._redact(m.content)) for m in call.messages),
                reply=self._redact(call.reply),
                verdict=self._redact(call.verdict),
            )
            self._append(json.dumps({"version": VERSION, **asdict(clean)}) + "\n")

    def _append(self, text: str) -> None:
        try:
            with open(self._path, "ab", opener=lambda p, flags: os.open(p, flags, 0o600)) as file:
                file.write(text.encode())
        except OSError as error:
            raise CannotRun(f"cannot record to {self._path}: {error.strerror}") from None


def read_calls(path: Path) -> Iterator[Exchange]:
    try:
        with path.open("rb") as file:
            for number, line in enumerate(file, 1):
                if line.strip():
                    yield _parse(line, f"{path}:{number}")
    except OSError as error:
        raise CannotRun(f"cannot read {path}: {error.strerror}") from None


def _parse(line: bytes, where: str) -> Exchange:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict) or record.get("version") != VERSION:
        raise CannotRun(f"{where}: not a version {VERSION} record; give a file from --record")
    return schema.load(Exchange, record, where, ignore_unknown=True)
