"""Just enough of the Language Server Protocol to put questions to a child process."""

import json
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

TIMEOUT_SECONDS = 120.0


class CheckerError(Exception):
    """ty did not give an answer that we can read."""


class ServerDied(CheckerError):
    """ty crashed, as it does on deeply nested code, or was ended for being too slow."""


class LanguageServer:
    def __init__(self, command: Sequence[str], folder: Path, variables: Mapping[str, str]) -> None:
        pipe, null = subprocess.PIPE, subprocess.DEVNULL
        try:
            self._process = subprocess.Popen(
                command, cwd=folder, env=variables, stdin=pipe, stdout=pipe, stderr=null
            )
        except OSError as error:
            raise CheckerError(f"ty could not run: {error}") from None
        assert self._process.stdin and self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout
        self._last_id = 0
        self._deadline: float | None = None
        self._closed = threading.Event()
        self._is_hung = False
        threading.Thread(target=self._watch, daemon=True).start()

    def notify(self, method: str, parameters: object) -> None:
        self._send({"method": method, "params": parameters})

    def ask(self, method: str, each: Sequence[object]) -> list[Any]:
        """The results, in order. All requests go out first, so keep them to a few dozen."""
        ids = range(self._last_id + 1, self._last_id + 1 + len(each))
        self._last_id += len(each)
        for number, parameters in zip(ids, each, strict=True):
            self._send({"id": number, "method": method, "params": parameters})
        results: dict[int, Any] = {}
        while len(results) < len(ids):
            reply = self._receive()
            if "error" in reply:
                raise ServerDied(f"ty failed: {str(reply['error'].get('message'))[:200]}")
            if "method" not in reply:
                results[reply["id"]] = reply.get("result")
        return [results[number] for number in ids]

    def close(self) -> None:
        """The server holds nothing that needs saving."""
        self._closed.set()
        self._process.kill()
        self._process.wait()
        self._output.close()
        with suppress(OSError):
            self._input.close()

    def _send(self, message: dict[str, object]) -> None:
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self._deadline = time.monotonic() + TIMEOUT_SECONDS
        try:
            self._input.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
            self._input.flush()
        except OSError:
            raise self._death() from None
        finally:
            self._deadline = None

    def _receive(self) -> dict[str, Any]:
        self._deadline = time.monotonic() + TIMEOUT_SECONDS
        try:
            length = int(self._output.readline().removeprefix(b"Content-Length:"))
            self._output.readline()
            return dict(json.loads(self._output.read(length)))
        except (OSError, ValueError):
            raise self._death() from None
        finally:
            self._deadline = None

    def _death(self) -> ServerDied:
        return ServerDied("ty did not answer in time" if self._is_hung else "ty crashed")

    def _watch(self) -> None:
        """Kill a server that passes its deadline: nothing else portably interrupts a read."""
        while not self._closed.wait(TIMEOUT_SECONDS / 20):
            if (deadline := self._deadline) and time.monotonic() > deadline:
                self._is_hung = True
                self._process.kill()
