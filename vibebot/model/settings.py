"""Which server and model to ask. This comes from the user, never from the code under review."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal
from urllib.parse import urlsplit

from vibebot.schema import did_you_mean

OLLAMA_PORT = 11434
_ANY_ADDRESS = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}


@dataclass(frozen=True)
class Endpoint:
    """One `[endpoints.NAME]` table. `context` is in tokens, `timeout` in seconds for one call."""

    base_url: str
    model: str | None = None
    api: Literal["ollama", "openai"] | None = None
    api_key_env: str | None = None
    extra_body: Mapping[str, Any] = field(default_factory=dict)
    context: int = 8192
    timeout: float = 300
    allow_cloud: bool = False

    def __post_init__(self) -> None:
        _check_url(self.base_url)
        if self.context < 512 or not 0 < self.timeout <= 86_400:
            raise ValueError("context must be at least 512 tokens, and timeout from 0 to 86400 s")

    @property
    def is_ollama(self) -> bool:
        return self.api == "ollama" if self.api else not self.base_url.rstrip("/").endswith("/v1")


@dataclass(frozen=True)
class ModelSettings:
    """`endpoint` names the one of `endpoints` to use. `model_url` and `model` win over it."""

    model: str | None = None
    model_url: str | None = None
    endpoint: str | None = None
    endpoints: Mapping[str, Endpoint] = field(default_factory=dict)
    no_model: bool = False

    def __post_init__(self) -> None:
        if self.model_url:
            _check_url(self.model_url)
        if self.endpoint and self.endpoint not in self.endpoints:
            remedy = "define it under [endpoints] in your config"
            if self.endpoints:
                remedy = did_you_mean(self.endpoint, self.endpoints)
            raise ValueError(f"unknown endpoint {self.endpoint!r}; {remedy}")

    def chosen(self) -> Endpoint:
        """Raises ValueError if it falls to OLLAMA_HOST, and that is no address."""
        if self.endpoint and not self.model_url:
            named = self.endpoints[self.endpoint]
            return replace(named, model=self.model or named.model)
        # A bare URL inherits nothing: a named endpoint's key is for that endpoint alone.
        return Endpoint(self.model_url or ollama_url(os.environ.get("OLLAMA_HOST", "")), self.model)


def ollama_url(host: str) -> str:
    """Read OLLAMA_HOST as Ollama does: its own port is the default only without a scheme."""
    host = host.strip().strip("\"'")
    if host.count(":") > 1 and not set(host) & set("[/@"):
        host = f"[{host}]"
    parts = urlsplit(host if "://" in host else f"http://{host}")
    name = _ANY_ADDRESS.get(parts.hostname or "", parts.hostname or "")
    port = OLLAMA_PORT if parts.port is None and "://" not in host else parts.port
    user, at, _ = parts.netloc.rpartition("@")
    address = (f"[{name}]" if ":" in name else name) + ("" if port is None else f":{port}")
    return f"{parts.scheme}://{user}{at}{address}{parts.path}"


def _check_url(url: str) -> None:
    parts = urlsplit(url)
    _ = parts.port  # Raises ValueError unless it is a number in range.
    if parts.scheme not in ("http", "https") or not parts.hostname or not url.isprintable():
        raise ValueError("the model's URL must look like http://HOST:PORT")
