"""`vibebot install`."""

import shlex
import sys
from importlib.resources import files
from pathlib import Path

import click

from vibebot.errors import CannotRun
from vibebot.git.repository import open_repository
from vibebot.report.plain import one_line

HOOKS = ("pre-commit", "pre-push")
_CALL = "exec vibebot "
_NO_MODEL = " --no-model"


@click.command()
@click.argument("hooks", nargs=-1, type=click.Choice(HOOKS))
@click.option("--no-model", is_flag=True, help="The pre-push hook never asks a model.")
def install(hooks: tuple[str, ...], no_model: bool) -> None:
    """Add plain git hooks to this repository: both, or those named.

    A hook that is already there is left as it is. With pre-commit, use its hook ids instead.
    """
    with open_repository(Path.cwd()) as repository:
        root, folder = repository.checkout(), repository.path_of("hooks")
        common = Path(repository.text("rev-parse", "--path-format=absolute", "--git-common-dir"))
    if not (folder.is_relative_to(root) or folder.is_relative_to(common)):
        raise CannotRun(
            f"core.hooksPath is {folder}, which other repositories may share; unset it, or copy "
            "vibebot's hooks/ there yourself"
        )
    folder.mkdir(parents=True, exist_ok=True)
    refusals = [why for name in hooks or HOOKS if (why := _install(folder / name, no_model))]
    if refusals:
        raise CannotRun("; ".join(refusals))


def _install(hook: Path, no_model: bool) -> str:
    """Return why not, if someone else's hook is in the way."""
    template = (files("vibebot.hooks") / hook.name).read_text(encoding="utf-8")
    preamble, _, arguments = template.partition(_CALL)
    in_the_way = hook.is_symlink() or (hook.exists() and not _is_ours(hook, preamble, arguments))
    if no_model and "--quick" not in arguments:  # A quick review has no model anyway.
        arguments = f"{arguments.strip()}{_NO_MODEL}\n"
    if in_the_way:
        return f"{hook} exists and was left alone, so add `vibebot {arguments.strip()}` to it"
    # The full path, as an editor's git does not have your virtual environment on its PATH.
    command = shlex.join([Path(sys.executable).as_posix(), "-P", "-m", "vibebot"])
    hook.write_text(f"{preamble}exec {command} {arguments}", encoding="utf-8", newline="\n")
    hook.chmod(0o755)
    click.echo(one_line(f"Installed {hook}"))
    return ""


def _is_ours(hook: Path, preamble: str, arguments: str) -> bool:
    """Whether it is the template, unedited but for the path of the command and `--no-model`."""
    text = hook.read_text(encoding="utf-8", errors="replace")
    call = text.removeprefix(preamble).replace(f"{_NO_MODEL}\n", "\n")
    return (
        text.startswith(preamble)
        and call.count("\n") == 1
        and call.endswith(f"vibebot {arguments}")
    )
