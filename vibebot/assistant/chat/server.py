"""OpenAI's chat protocol, for an editor on the same machine."""

import asyncio
import json
import os
import re
import secrets
import socket
import threading
import time
from collections.abc import AsyncGenerator, AsyncIterator
from concurrent.futures import Future
from contextlib import aclosing, suppress
from dataclasses import replace
from functools import partial
from queue import SimpleQueue

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from vibebot.assistant.chat.reply import read_turns, reply_to
from vibebot.errors import explained
from vibebot.report.markup import prose
from vibebot.workspace import Options

MAX_BODY = 2_000_000
KEEP_ALIVE_SECONDS = 2
_MODEL = "vibebot"
_LOCAL = re.compile(r"(?:https?://)?(?:127\.0\.0\.1|localhost|\[::1\])(?::\d+)?", re.IGNORECASE)


class _ClientLeft(BaseException):
    """Like Ctrl-C, it must pass through whatever handles a task's own failures."""


class ChatServer:
    def __init__(self, options: Options, key: str) -> None:
        self._options, self._key = options, os.fsencode(key)
        self._jobs: SimpleQueue[tuple[list[tuple[str, str]], Future[str]]] = SimpleQueue()

    def run(self, listener: socket.socket) -> None:
        """Tasks take turns on the calling thread, where a signal stops and cleans up after them."""
        routes = [
            Route("/v1/models", self._models),
            Route("/v1/chat/completions", self._completions, methods=["POST"]),
        ]
        app = Starlette(
            routes=routes, exception_handlers={HTTPException: _refusal}, max_body_size=MAX_BODY
        )
        app.router.redirect_slashes = False  # A redirect would be built from an unchecked Host.
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning", lifespan="off"))
        threading.Thread(target=server.run, args=([listener],), daemon=True).start()
        while True:
            turns, result = self._jobs.get()
            go_on = partial(_go_on, result)
            options = replace(self._options, progress=go_on, tested=go_on, found=None)
            with suppress(_ClientLeft):
                try:
                    go_on()
                    reply = reply_to(turns, options)
                except Exception as error:  # The chat is where the user will look.
                    reply = prose(f"vibebot: {explained(error)}")
                if result.set_running_or_notify_cancel():
                    result.set_result(reply)

    def _admit(self, request: Request) -> None:
        """Refuse a wrong key, and a foreign Host or Origin, which gives a web page away."""
        host = request.headers.get("host", "")
        if not all(map(_LOCAL.fullmatch, (host, request.headers.get("origin", host)))):
            raise HTTPException(403, "only programs on this machine are served")
        scheme, _, key = request.headers.get("authorization", "").partition(" ")
        if not (
            scheme.lower() == "bearer" and secrets.compare_digest(key.encode("latin-1"), self._key)
        ):
            raise HTTPException(401, "the key is wrong", {"WWW-Authenticate": "Bearer"})

    async def _models(self, request: Request) -> Response:
        self._admit(request)
        model = {"id": _MODEL, "object": "model", "created": 0, "owned_by": _MODEL}
        return JSONResponse({"object": "list", "data": [model]})

    async def _completions(self, request: Request) -> Response:
        self._admit(request)
        try:
            body = json.loads(await request.body())
            turns = read_turns(body.get("messages") if isinstance(body, dict) else None)
        except (ValueError, RecursionError, ClientDisconnect) as error:
            raise HTTPException(400, f"this is no chat request in JSON: {error}") from None
        head = {
            "id": f"chatcmpl-{secrets.token_hex(8)}",
            "created": int(time.time()),
            "model": _MODEL,
        }
        if body.get("stream"):
            return StreamingResponse(self._events(head, turns), media_type="text/event-stream")
        async with aclosing(self._pieces(turns)) as pieces:
            while not (text := await anext(pieces)) and not await request.is_disconnected():
                pass
        message = {"role": "assistant", "content": text}
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        return JSONResponse({**head, "object": "chat.completion", "choices": [choice]})

    async def _events(
        self, head: dict[str, object], turns: list[tuple[str, str]]
    ) -> AsyncIterator[str]:
        def event(finish_reason: str | None = None, **delta: str) -> str:
            choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
            chunk = {**head, "object": "chat.completion.chunk", "choices": [choice]}
            return f"data: {json.dumps(chunk)}\n\n"

        yield event(role="assistant", content="")
        async with aclosing(self._pieces(turns)) as pieces:
            async for text in pieces:
                yield event(content=text)
        yield event("stop") + "data: [DONE]\n\n"

    async def _pieces(self, turns: list[tuple[str, str]]) -> AsyncGenerator[str, None]:
        """An empty text every few seconds, then the reply. Closing it calls the task off."""
        result: Future[str] = Future()
        self._jobs.put((turns, result))
        waiting = asyncio.wrap_future(result)
        try:
            while not (await asyncio.wait([waiting], timeout=KEEP_ALIVE_SECONDS))[0]:
                yield ""
            yield result.result()
        finally:
            result.cancel()


def _go_on(result: Future[str], *_: object) -> None:
    if result.cancelled():
        raise _ClientLeft


def _refusal(_: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    body = {"error": {"message": error.detail, "type": "invalid_request_error"}}
    return JSONResponse(body, error.status_code, error.headers)
