"""The command that a person types to see a failure again."""

import shlex
from posixpath import relpath

from vibebot.runner.worker.wire import EXIT, Request, file_of


def rerun_command(runner: str, request: Request, test: str) -> tuple[str, ...]:
    """From the top of the repository: the runner's command, and then the word that picks `test`."""
    start = f"cd {shlex.quote(request.home)} && " if request.home else ""
    if request.command:
        return (start + shlex.join(request.command),)
    file = relpath(file_of(test), request.home or ".")
    name = test.removeprefix(file_of(test)).partition("[#")[0]
    if runner == "pytest":
        command, word = "python -m pytest", f"./{file}{name}" if file[0] == "-" else file + name
    else:
        manage = shlex.quote(relpath(request.manage or ".", request.home or "."))
        command = f"python {manage} test" if runner == "django" else "python -m unittest"
        word = (file.removesuffix(".py") + name).replace("/", ".").replace("::", ".").strip(".-")
    return (start + command, *(() if test.endswith(EXIT) else [shlex.quote(word)]))
