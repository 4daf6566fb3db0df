"""JSON over HTTP to one model server, with every way to fail turned into a `ModelError`."""

import json
import os
import re
import ssl
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import TypeVar

import httpx

from vibebot import schema
from vibebot.errors import CannotRun
from vibebot.model.messages import ModelError
from vibebot.model.settings import Endpoint

T = TypeVar("T")

_CONNECT_SECONDS = 5
_BUSY = (429, 503)
_BUSY_PAUSES = (1, 2, 4, 8)
_MAX_BYTES = 8_000_000
_OVERFLOW = re.compile(r"context[ _](length|size|window)", re.IGNORECASE)


class Connection:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self.address = re.sub(r"//[^/]*@", "//", endpoint.base_url).rstrip("/")
        # With trust_env, httpx sends even loopback traffic through HTTP_PROXY.
        self._http = httpx.Client(
            headers=_authorization(endpoint), trust_env=False, verify=ssl.create_default_context()
        )

    def close(self) -> None:
        self._http.close()

    def ask(self, kind: type[T], path: str, body: Mapping[str, object] | None, seconds: float) -> T:
        """POST `body`, or GET without one, and read the answer as the dataclass `kind`."""
        try:
            status, text = self._exchange_when_free(path, body, time.monotonic() + seconds)
        except (httpx.ReadTimeout, httpx.WriteTimeout):
            raise ModelError(
                "timeout",
                f"the model at {self.address} gave no answer in {seconds:.0f} s; "
                "use a smaller model, or raise the endpoint's timeout and model-seconds",
            ) from None
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            start = "run `ollama serve`" if self._endpoint.is_ollama else "start it"
            raise ModelError(
                "down",
                f"no model server answers at {self.address} ({error}); "
                f"to turn the model on, {start}, or name another server with --model-url",
            ) from None
        if status != httpx.codes.OK:
            raise self._refusal(status, _complaint(text))
        with suppress(ValueError, RecursionError, CannotRun):
            answer = json.loads(text)
            # LM Studio answers a path that it does not know with status 200 and an error.
            if not (isinstance(answer, dict) and answer.get("error")):
                return schema.load(kind, answer, "reply", ignore_unknown=True)
        raise self._refusal(status, _complaint(text))

    def _exchange_when_free(
        self, path: str, body: Mapping[str, object] | None, deadline: float
    ) -> tuple[int, str]:
        for pause in _BUSY_PAUSES:
            status, text = self._exchange(path, body, deadline)
            if status not in _BUSY or time.monotonic() + pause >= deadline:
                return status, text
            time.sleep(pause)
        return self._exchange(path, body, deadline)

    def _exchange(
        self, path: str, body: Mapping[str, object] | None, deadline: float
    ) -> tuple[int, str]:
        left = max(deadline - time.monotonic(), 0.001)
        with self._http.stream(
            "GET" if body is None else "POST",
            self._endpoint.base_url.rstrip("/") + path,
            # Escaped to ASCII: a file name in a prompt may hold surrogates.
            content=None if body is None else json.dumps(body, default=str),
            headers={"Content-Type": "application/json"},
            timeout=httpx.Timeout(left, connect=_CONNECT_SECONDS),
        ) as response:
            data = bytearray()
            for chunk in response.iter_bytes():
                data += chunk
                # httpx times each read, not the whole answer.
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("the answer is still arriving")
                if len(data) > _MAX_BYTES:
                    raise self._refusal(response.status_code, f"over {_MAX_BYTES:,} bytes")
            return response.status_code, data.decode(errors="replace")

    def _refusal(self, status: int, complaint: str) -> ModelError:
        said = f"{self.address} answered {status} ({complaint})"
        if status in _BUSY:
            return ModelError("busy", f"the model server is busy: {said}; try again later")
        if status in (401, 403):
            return ModelError("refused", f"{said}; check the endpoint's api-key-env and its key")
        if _OVERFLOW.search(complaint):
            remedy = "give the server a larger context, or lower the endpoint's to match it"
            return ModelError("overflow", f"the prompt does not fit: {said}; {remedy}")
        if status == httpx.codes.NOT_FOUND and "model" in complaint.lower():
            pull = "`ollama pull` it" if self._endpoint.is_ollama else "load it"
            return ModelError("missing", f"{said}; {pull}, or name another with --model")
        if httpx.codes.is_server_error(status):
            return ModelError("bad-reply", f"{said}; see the server's log")
        remedy = "check the URL, which ends in /v1 for an OpenAI-compatible server"
        return ModelError("bad-reply", f"{said}; {remedy}", status)


def _authorization(endpoint: Endpoint) -> dict[str, str]:
    if not endpoint.api_key_env:
        return {}
    key = os.environ.get(endpoint.api_key_env, "").strip()
    if not (key and key.isascii() and key.isprintable()):
        raise ModelError("refused", f"${endpoint.api_key_env} holds no API key; export it")
    return {"Authorization": f"Bearer {key}"}


def _complaint(text: str) -> str:
    """The message in either API's error body, or else the start of whatever was sent."""
    try:
        body = json.loads(text)
    except (ValueError, RecursionError):
        body = None
    match body:
        case {"error": str(message)} | {"error": {"message": str(message)}}:
            return message[:200]
    return text[:200]
