"""The model as the rest of vibebot sees it: one call at a time, counted and recorded."""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from vibebot.masking import Secrets
from vibebot.model.messages import Message, ModelError, Reply, Request
from vibebot.model.settings import Endpoint, ModelSettings
from vibebot.model.skills import Skills
from vibebot.model.trace import Exchange, Trace

if TYPE_CHECKING:
    from vibebot.model.server import Server

__all__ = ["Message", "Model", "ModelError", "estimate_tokens"]

_STOP_THINKING = "it spent them on thinking, so turn that off in its server, or use another model"


def estimate_tokens(text: str) -> int:
    """On the high side for code and English. The server refuses whatever this lets through."""
    return len(text.encode(errors="replace")) // 3 + 8


class Model:
    """Connects on first use. `calls`, `tokens` and `seconds` sum up what has been spent."""

    def __init__(
        self,
        settings: ModelSettings,
        record: Path | None = None,
        skills: Skills | None = None,
        secrets: Secrets | None = None,
    ) -> None:
        self.skills = skills or Skills({})
        self.calls = 0
        self.tokens = 0
        self.seconds = 0.0
        self._settings = settings
        keys = [named.api_key_env for named in settings.endpoints.values()]
        self.secrets = secrets or Secrets()
        self.secrets.add_variables(keys)
        # A trace is made to be shared, so it does not even keep what the tracked files show.
        strict = Secrets(keys).mask
        self._trace = (
            Trace(record, lambda text: strict(self.secrets.mask(text))) if record else None
        )
        self._server: Server | None = None
        self._broken: ModelError | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._trace:
            self._trace.close()
        if self._server:
            self._server.connection.close()

    def describe(self) -> str:
        """The model and its server. Raises ModelError if it cannot be asked."""
        server = self._connect()
        return f"{server.model} at {server.connection.address}"

    def check(self) -> str:
        """As `describe`, but a name that the server does not list is an error too."""
        server = self._connect()
        if served := server.unlisted():
            raise ModelError(
                "missing",
                f"{server.connection.address} does not list {server.model}; unless that is an "
                f"alias, name one of {', '.join(served[:5])} with --model",
            )
        return self.describe()

    def served(self) -> list[str]:
        """The models that the server lists, whether or not ours is among them."""
        from vibebot.model.server import served_models

        try:
            return served_models(self._endpoint)
        except ModelError as error:
            raise self._remember(error) from None

    def room(self, messages: Sequence[Message]) -> int:
        """How many tokens of the context `messages` leave for a reply."""
        return self._endpoint.context - sum(estimate_tokens(m.content) for m in messages)

    def chat(
        self,
        messages: Sequence[Message],
        *,
        purpose: str,
        max_tokens: int,
        schema: Mapping[str, object] | None = None,
        temperature: float = 0,
        stop: Sequence[str] = (),
        timeout: float = math.inf,
        opening: str = "",
    ) -> str:
        """One whole reply, or ModelError. Servers may ignore `schema`: validate what comes back."""
        server = self._connect()
        messages = [Message(each.role, self.secrets.mask(each.content)) for each in messages]
        if self.room(messages) < max_tokens:
            raise ModelError(
                "overflow",
                f"the prompt and its reply do not fit in {self._endpoint.context} tokens; "
                "raise the endpoint's context in your config",
            )
        timeout = min(timeout, self._endpoint.timeout)
        request = Request(messages, max_tokens, temperature, schema, stop, timeout, opening)
        call = Exchange(purpose, server.model, tuple(messages), temperature)
        started, reply = time.monotonic(), Reply()
        try:
            reply = server.chat(request)
            if not reply.finished:
                remedy = (
                    _STOP_THINKING if reply.thought else "a stronger model may keep to the point"
                )
                raise ModelError(
                    "cut-off",
                    f"the model's reply was cut off (the limit was {max_tokens} tokens); {remedy}",
                )
        except ModelError as error:
            call = replace(call, outcome=error.fault)
            raise self._remember(error) from None
        finally:
            self._account(call, reply, time.monotonic() - started)
        return reply.text

    def verdict(self, text: str) -> None:
        """Record what came of the last reply: "accepted", or a word, a colon and the reason."""
        if self._trace:
            self._trace.judge(text)

    @cached_property
    def _endpoint(self) -> Endpoint:
        try:
            return self._settings.chosen()
        except ValueError as error:
            raise ModelError("down", f"OLLAMA_HOST is not HOST:PORT ({error}); fix it") from None

    def _connect(self) -> "Server":
        from vibebot.model.server import Server

        if self._settings.no_model:
            raise ModelError("refused", "the model is turned off by no-model in your config")
        if self._broken:
            raise self._broken
        try:
            self._server = self._server or Server(self._endpoint)
        except ModelError as error:
            raise self._remember(error) from None
        return self._server

    def _remember(self, error: ModelError) -> ModelError:
        """A server may quote the key in its complaint, which ends up in a report."""
        error = ModelError(error.fault, self.secrets.mask(str(error)))
        if error.fatal:
            self._broken = error
        return error

    def _account(self, call: Exchange, reply: Reply, seconds: float) -> None:
        self.calls += 1
        self.tokens += reply.prompt_tokens + reply.reply_tokens
        self.seconds += seconds
        if self._trace:
            self._trace.add(
                replace(
                    call,
                    reply=reply.text,
                    prompt_tokens=reply.prompt_tokens,
                    reply_tokens=reply.reply_tokens,
                    seconds=round(seconds, 3),
                )
            )
