"""`vibebot serve`."""

import os
import secrets
import socket
from importlib.util import find_spec

import click

from vibebot.cli.options import Output, conversation_options
from vibebot.errors import CannotRun
from vibebot.workspace import Options, open_disk

_LOOPBACK = "127.0.0.1"


@click.command()
@click.option(
    "--port",
    metavar="N",
    type=click.IntRange(0, 65535),
    default=8765,
    show_default=True,
    help="On 127.0.0.1; 0 picks a free one.",
)
@conversation_options
def serve(port: int, options: Options, output: Output) -> None:
    """Answer an editor's chat, as an OpenAI-compatible server.

    The last user message is the task, and the reply is its report. No file is changed. The key
    is VIBEBOT_SERVE_KEY, or else made and printed. Needs the `serve` extra.
    """
    if not (find_spec("starlette") and find_spec("uvicorn")):
        raise CannotRun(
            "serve needs its extra; in vibebot's clone, run `pipx install --force '.[serve]'`"
        )
    from vibebot.assistant.chat.server import ChatServer

    with open_disk(options):
        pass  # A wrong folder or option is refused now, and not in every reply.
    given = os.environ.get("VIBEBOT_SERVE_KEY", "").strip()
    key = given or secrets.token_urlsafe(24)
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise CannotRun(
            f"cannot use port {port} ({os.strerror(error.errno or 0)}); give another --port"
        ) from None
    with listener:
        click.echo(f"Base URL: http://{_LOOPBACK}:{listener.getsockname()[1]}/v1")
        click.echo(f"Model: vibebot\nKey: {'as in VIBEBOT_SERVE_KEY' if given else key}")
        ChatServer(options, key).run(listener)
