"""Ollama's native API. Its OpenAI one cannot set the context, and cuts long prompts in silence."""

from dataclasses import asdict, dataclass

from vibebot.model.connection import Connection
from vibebot.model.messages import ModelError, Reply, Request
from vibebot.model.settings import Endpoint

DEFAULT_MODELS = ("qwen2.5-coder:7b", "llama3.1:8b", "granite3.3:8b")


@dataclass(frozen=True)
class _Model:
    name: str = ""
    remote_host: str | None = None


@dataclass(frozen=True)
class _Tags:
    models: tuple[_Model, ...] | None


@dataclass(frozen=True)
class _Message:
    content: str


@dataclass(frozen=True)
class _Chat:
    message: _Message
    done_reason: str = ""
    prompt_eval_count: int = 0
    eval_count: int = 0


def pick_model(connection: Connection, endpoint: Endpoint, seconds: float) -> str:
    """The model to use, once it is known to be installed and to run on that server itself."""
    name = endpoint.model or _first_installed(connection, seconds)
    refuse_cloud(endpoint, name)
    shown = connection.ask(_Model, "/api/show", {"model": name}, seconds)
    refuse_cloud(endpoint, name, shown.remote_host)
    return name


def refuse_cloud(endpoint: Endpoint, model: str, remote_host: str | None = None) -> None:
    """Loopback is not always local: Ollama forwards some models, through either of its APIs."""
    if not endpoint.allow_cloud and (remote_host or model.lower().endswith((":cloud", "-cloud"))):
        raise ModelError(
            "refused",
            f"Ollama would forward your code to a remote host for {model}; "
            "name a local model with --model, or set allow-cloud on an endpoint in your config",
        )


def chat(connection: Connection, endpoint: Endpoint, model: str, request: Request) -> Reply:
    options = {
        "num_ctx": endpoint.context,
        "num_predict": request.max_tokens,
        "temperature": request.temperature,
        **({"stop": request.stop} if request.stop else {}),
    }
    extra = dict(endpoint.extra_body)
    if isinstance(extra.get("options"), dict):
        options |= extra.pop("options")
    body = {
        "think": False,
        "options": options,
        **({"format": request.schema} if request.schema else {}),
        **extra,
        "model": model,
        "messages": [asdict(message) for message in request.conversation],
        "stream": False,
        "truncate": False,
        "shift": False,
    }
    got = connection.ask(_Chat, "/api/chat", body, request.timeout)
    finished = got.done_reason == "stop"
    return Reply(got.message.content, finished, got.prompt_eval_count, got.eval_count)


def served_models(connection: Connection, seconds: float) -> list[str]:
    return [model.name for model in connection.ask(_Tags, "/api/tags", None, seconds).models or ()]


def _first_installed(connection: Connection, seconds: float) -> str:
    installed = served_models(connection, seconds)
    untagged = (f"{name.partition(':')[0]}:latest" for name in DEFAULT_MODELS)  # As pulled bare.
    for name in (*DEFAULT_MODELS, *untagged):
        if name in installed:
            return name
    raise ModelError(
        "missing",
        f"Ollama at {connection.address} has none of {', '.join(DEFAULT_MODELS)}; "
        f"run `ollama pull {DEFAULT_MODELS[0]}`, or name an installed model with --model",
    )
