"""`vibebot install`."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

import click

from vibebot.cli.insertion import append_to_list
from vibebot.cli.pre_commit import configurations, our_hooks
from vibebot.errors import CannotRun
from vibebot.git.repository import open_repository
from vibebot.report.plain import one_line
from vibebot.scan.source.discovery import interpreters

HOOKS = ("pre-commit", "pre-push")
_CALL = "exec vibebot "
_NO_MODEL = " --no-model"
# The full path, as an editor's git does not have your virtual environment on its PATH.
_COMMAND = shlex.join([Path(sys.executable).as_posix(), "-P", "-m", "vibebot"])


@click.command()
@click.argument("hooks", nargs=-1, type=click.Choice(HOOKS))
@click.option("--no-model", is_flag=True, help="The pre-push hook never asks a model.")
def install(hooks: tuple[str, ...], no_model: bool) -> None:
    """Add plain git hooks to this repository: both, or those named.

    A hook that is already there is left as it is. With pre-commit, use `vibebot init`.
    """
    if refusals := install_plainly(hooks or HOOKS, no_model):
        raise CannotRun("; ".join(refusals))


def install_plainly(hooks: Sequence[str], no_model: bool) -> list[str]:
    """Write each of `hooks` as a plain git hook. Returns the reason for each that was refused."""
    with open_repository(Path.cwd()) as repository:
        root, folder = repository.checkout(), repository.path_of("hooks")
        common = Path(repository.text("rev-parse", "--path-format=absolute", "--git-common-dir"))
    if hooks and not (folder.is_relative_to(root) or folder.is_relative_to(common)):
        return [
            f"core.hooksPath is {folder}, which other repositories may share; unset it, or copy "
            "vibebot's hooks/ there yourself"
        ]
    return [why for name in hooks if (why := _install(folder / name, no_model))]


def install_through_manager(hooks: Sequence[str], no_model: bool) -> Sequence[str]:
    """Install by pre-commit or prek if the project uses one. Returns the hooks still to install."""
    with open_repository(Path.cwd()) as repository:
        root, folder = repository.checkout(), repository.path_of("hooks")
        file, config = next(configurations(root), (None, {}))
        if file is None or not (manager := _manager(file, folder / HOOKS[0])):
            return hooks
        was_staged = repository.text("diff", "--name-only", "--", file.name) == ""
        if new := [_entry(name, no_model) for name in hooks if not our_hooks(config, name)]:
            keys = ("tool", "prek", "repos") if file.stem == "pyproject" else ("repos",)
            append_to_list(file, keys, {"repo": "local", "hooks": new})
            if was_staged and not repository.is_untracked(file.name):
                # Or no commit would be let through.
                repository.run_for_real("add", "--", file.name)
            click.echo(f"Added to {file.name}, which is now to be committed:")
            click.echo("\n".join(one_line(f"  {each['id']}: {each['entry']}") for each in new))
    for hook in (folder / name for name in hooks):
        if hook.is_file() and _is_ours(hook):  # The manager would run it too.
            hook.unlink()
    command = [manager, "install", *(f"--hook-type={name}" for name in hooks)]
    if subprocess.run(command, cwd=root, stdin=subprocess.DEVNULL).returncode:
        raise CannotRun(f"`{shlex.join(command)}` failed; mend that, and run this again")
    return ()


def _manager(config: Path, hook: Path) -> str | None:
    """The path of pre-commit or prek, if installed. The one that wrote `hook` is preferred."""
    names = ["pre-commit", "prek"] if config.suffix == ".yaml" else ["prek"]
    if hook.is_file() and b"prek" in hook.read_bytes():
        names.reverse()
    own = [str(found.path.parent) for found in interpreters(config.parent)]
    path = os.pathsep.join([*os.get_exec_path(), *own])
    return next(filter(None, (shutil.which(name, path=path) for name in names)), None)


def _entry(stage: str, no_model: bool) -> dict[str, object]:
    """Our hook for pre-commit's config. The team shares it, so a path is a last resort."""
    command = "vibebot" if shutil.which("vibebot") else _COMMAND
    is_commit = stage == HOOKS[0]
    return {
        "id": "vibebot" if is_commit else "vibebot-push",
        "name": "vibebot",
        "entry": f"{command} hook{' --quick' if is_commit else _NO_MODEL * no_model}",
        "language": "system",
        "stages": [stage],
        "always_run": True,
        "require_serial": True,
        "verbose": True,
    }


def _install(hook: Path, no_model: bool) -> str:
    """Write one plain hook. Returns "", or a refusal if someone else's hook is in the way."""
    preamble, arguments = _template(hook)
    in_the_way = hook.is_symlink() or (hook.exists() and not _is_ours(hook))
    if no_model and "--quick" not in arguments:  # A quick review has no model anyway.
        arguments = f"{arguments.strip()}{_NO_MODEL}\n"
    if in_the_way:
        return f"{hook} exists and was left alone, so add `vibebot {arguments.strip()}` to it"
    hook.parent.mkdir(parents=True, exist_ok=True)
    hook.write_text(f"{preamble}exec {_COMMAND} {arguments}", encoding="utf-8", newline="\n")
    hook.chmod(0o755)
    click.echo(one_line(f"Installed {hook}"))
    return ""


def _template(hook: Path) -> tuple[str, str]:
    """The bundled script for `hook`, as the text before its call of vibebot and the arguments."""
    text = (files("vibebot.hooks") / hook.name).read_text(encoding="utf-8")
    preamble, _, arguments = text.partition(_CALL)
    return preamble, arguments


def _is_ours(hook: Path) -> bool:
    """Whether it is the template, unedited but for the path of the command and `--no-model`."""
    preamble, arguments = _template(hook)
    text = hook.read_text(encoding="utf-8", errors="replace")
    call = text.removeprefix(preamble).replace(f"{_NO_MODEL}\n", "\n")
    return (
        text.startswith(preamble)
        and call.count("\n") == 1
        and call.endswith(f"vibebot {arguments}")
    )
