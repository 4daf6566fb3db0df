"""A conversation: each line is a task or a command, and builds on those before it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import cast, get_args

from click import unstyle

from vibebot.assistant.chat.context import Context, Strategy
from vibebot.assistant.chat.follow_up import found_in, spelt_out
from vibebot.assistant.chat.pending import Pending
from vibebot.assistant.tasks.route import FORMS
from vibebot.conclude import Interrupted
from vibebot.errors import CannotRun
from vibebot.mode import ModeName
from vibebot.model.client import Model, ModelError
from vibebot.report.columns import columns
from vibebot.report.plain import count, one_line, printable
from vibebot.report.text import render_text
from vibebot.report.types import Report
from vibebot.schema import did_you_mean
from vibebot.workspace import Options, open_disk

COMMANDS_FOLDER = ".vibebot/commands"
COMMANDS = {
    "/diff": "Show the suggestions that wait",
    "/apply": "Write them into your files",
    "/undo": "Drop the last task's suggestions; if none waits, take back the last /apply",
    "/model": "Show the model; with a NAME, switch to it",
    "/models": "List the models of the server",
    "/tools": "List the tasks",
    "/mode": "Show the modes; with a NAME, switch to it",
    "/memory": "Show what the model is told of the conversation; with a TEXT, add to it",
    "/compact": "Have the model shorten that now",
    "/clear": "Forget the conversation",
    "/help": "List the commands",
    "/quit": "Leave, as Ctrl-D does",
}


class Conversation:
    """`do` runs one task. `show` is given text that is safe for a terminal."""

    def __init__(
        self,
        options: Options,
        context: Context,
        do: Callable[[str, Options], Report],
        show: Callable[[str], None],
        verbose: bool = False,
    ) -> None:
        self.is_over = False
        self._pending = Pending(options.cwd)
        self._options = replace(options, history=context.history)
        self._context, self._do, self._show, self._verbose = context, do, show, verbose
        self._last = ("", "")
        with open_disk(options) as workspace:
            self._folder = workspace.repository.checkout() / COMMANDS_FOLDER

    def say(self, line: str) -> Report | None:
        """Returns the report of a task. Raises CannotRun, after which the conversation goes on."""
        word, _, rest = line.partition(" ")
        try:
            if word in COMMANDS:
                if text := getattr(self, f"_{word[1:]}")(rest.strip()):
                    self._show(printable(text))
                return None
            return self._task(self._from_file(word, rest.strip()) if word[:1] == "/" else line)
        except ModelError as error:
            raise CannotRun(str(error)) from None
        finally:
            # A task stores only its own suggestions. A clash is told to whatever next needs them.
            with suppress(CannotRun):
                self._pending.restack()

    def own_commands(self) -> dict[str, Path]:
        """The project's command files, by `/name`. Links could lead anywhere, and are left out."""
        files = sorted(self._folder.glob("*.md"))
        return {
            f"/{file.stem}": file for file in files if file.is_file() and file.resolve() == file
        }

    def _from_file(self, word: str, rest: str) -> str:
        known = self.own_commands()
        if word not in known:
            raise CannotRun(f"{word} is no command; {did_you_mean(word, [*COMMANDS, *known])}")
        text = " ".join(known[word].read_text("utf-8-sig", errors="replace").split())
        return text.replace("$ARGUMENTS", rest) if "$ARGUMENTS" in text else f"{text} {rest}"

    def _task(self, typed: str) -> Report:
        options = replace(self._options, start=self._pending.restack())
        task = spelt_out(typed, *self._last, options)
        if task != typed:
            self._show(one_line(f"Taken as: {task}"))
        try:
            report = self._do(task, options)
        except Interrupted as interrupted:
            report = interrupted.report
        self._pending.add(report.suggestions)
        text = render_text(report, verbose=self._verbose, apply="/apply").removesuffix("\n")
        self._show(text)
        self._context.add(task, unstyle(text))
        self._last = (task, found_in(unstyle(text), options))
        return report

    def _diff(self, _: str) -> str:
        self._pending.restack()
        shown = (f"Suggestion {each.id}: {each.title}\n{each.patch}" for each in self._pending)
        return "\n".join(shown).replace("\r\n", "\n").rstrip() or "No suggestion is waiting."

    def _apply(self, rest: str) -> str:
        if rest:
            raise CannotRun("/apply takes every suggestion that waits; /undo drops the last")
        return self._noted("/apply", self._pending.apply())

    def _undo(self, _: str) -> str:
        return self._noted("/undo", self._pending.undo())

    def _noted(self, command: str, lines: list[str]) -> str:
        self._context.add(command, text := "\n".join(lines))
        return text

    def _model(self, name: str) -> str:
        options = replace(self._options, model=name or self._options.model)
        with _open_model(options) as model:
            described = model.check()
        self._options = options
        return described

    def _models(self, _: str) -> str:
        with _open_model(self._options) as model:
            return "\n".join(model.served()) or "The server lists no model."

    def _tools(self, _: str) -> str:
        return "\n".join(FORMS)

    def _mode(self, name: str) -> str:
        modes, strategies = get_args(ModeName), get_args(Strategy)
        if name in modes:
            self._options = replace(self._options, mode=cast(ModeName, name))
        elif name in strategies:
            self._context.strategy = cast(Strategy, name)
        elif name:
            raise CannotRun(f"{name} is no mode; {did_you_mean(name, modes + strategies)}")
        return (
            f"Tasks: {self._options.mode} (of {', '.join(modes)})\n"
            f"Context: {self._context.strategy} (of {', '.join(strategies)})"
        )

    def _memory(self, note: str) -> str:
        if note:
            self._context.add(note, "Noted.")
            return "Noted."
        return (self._context.memory + "".join(self._context.turns)).rstrip() or "Nothing yet."

    def _compact(self, _: str) -> str:
        if not self._context.turns:
            return "Nothing to compact."
        with _open_model(self._options) as model:
            self._context.compact(model)
        return self._memory("")

    def _clear(self, _: str) -> str:
        self._context.clear()
        self._last = ("", "")
        kept = " The suggestions still wait." if any(self._pending) else ""
        return f"The conversation is forgotten.{kept}"

    def _help(self, _: str) -> str:
        own = [(name, f"Send {COMMANDS_FOLDER}{name}.md") for name in self.own_commands()]
        return columns([*COMMANDS.items(), *own], labels=2).rstrip()

    def _quit(self, _: str) -> str:
        self.is_over, left = True, len([*self._pending])
        return f"To take {count(left, 'suggestion')}, run: vibebot apply" if left else ""


@contextmanager
def _open_model(options: Options) -> Iterator[Model]:
    with open_disk(options) as workspace:
        if (model := workspace.open_model()) is None:
            raise CannotRun(f"no model is used in the mode {options.mode}; /mode full turns it on")
        yield model
