"""The OpenAI-compatible API, as llama-server, vLLM and LM Studio serve it."""

from dataclasses import asdict, dataclass, replace

from vibebot.model.connection import Connection
from vibebot.model.messages import ModelError, Reply, Request
from vibebot.model.ollama import refuse_cloud
from vibebot.model.settings import Endpoint

# No one field turns thinking off everywhere, and a server may refuse a field that it does not know.
# Each of these is tried in turn until one is taken.
_TEMPLATE = {"chat_template_kwargs": {"enable_thinking": False}}
_NO_THINKING: tuple[dict[str, object], ...] = (
    _TEMPLATE | {"reasoning_effort": "none"},
    {**_TEMPLATE},
)
_CONTINUE = {"continue_final_message": True, "add_generation_prompt": False}
_BAD_REQUEST = (400, 422)


@dataclass(frozen=True)
class _Model:
    id: str


@dataclass(frozen=True)
class _Models:
    data: tuple[_Model, ...] | None


@dataclass(frozen=True)
class _Message:
    content: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None


@dataclass(frozen=True)
class _Choice:
    message: _Message
    finish_reason: str | None = None


@dataclass(frozen=True)
class _Usage:
    prompt_tokens: int = 0
    completion_tokens: int = 0


@dataclass(frozen=True)
class _Completion:
    choices: tuple[_Choice, ...]
    usage: _Usage | None = None

    def __post_init__(self) -> None:
        if not self.choices:
            raise ValueError("no choices")


def served_models(connection: Connection, seconds: float) -> list[str]:
    return [model.id for model in connection.ask(_Models, "/models", None, seconds).data or ()]


def pick_model(connection: Connection, endpoint: Endpoint, seconds: float) -> str:
    """The named model, or the only one served. Servers take aliases that they do not list."""
    served = served_models(connection, seconds)
    if not endpoint.model and len(served) != 1:
        raise ModelError(
            "missing",
            f"{connection.address} serves {len(served)} models {served[:5]}; name one with --model",
        )
    name = endpoint.model or served[0]
    refuse_cloud(endpoint, name)
    return name


def chat(connection: Connection, endpoint: Endpoint, model: str, request: Request) -> Reply:
    for switches in _NO_THINKING:
        try:
            return _chat(connection, endpoint, model, request, switches)
        except ModelError as error:
            if error.status not in _BAD_REQUEST:
                raise
    return _chat(connection, endpoint, model, replace(request, opening=""), {})


def _chat(
    connection: Connection,
    endpoint: Endpoint,
    model: str,
    request: Request,
    switches: dict[str, object],
) -> Reply:
    shape = {"type": "json_schema", "json_schema": {"name": "reply", "schema": request.schema}}
    body = {
        "max_tokens": request.max_tokens,
        "temperature": request.temperature,
        **({"stop": request.stop} if request.stop else {}),
        **({"response_format": shape} if request.schema else {}),
        **(_CONTINUE if request.opening else {}),
        **switches,
        **endpoint.extra_body,
        "model": model,
        "messages": [asdict(message) for message in request.conversation],
        "stream": False,
    }
    got = connection.ask(_Completion, "/chat/completions", body, request.timeout)
    choice, usage = got.choices[0], got.usage or _Usage()
    finished = choice.finish_reason == "stop"
    text = choice.message.content or ""
    thought = bool(
        choice.message.reasoning_content or choice.message.reasoning or "<think>" in text
    )
    return Reply(text, finished, usage.prompt_tokens, usage.completion_tokens, thought)
