"""From the messages of an editor's chat to a task, and from its report to Markdown."""

import re
from collections.abc import Sequence
from dataclasses import replace

from vibebot.assistant.chat.context import turn
from vibebot.assistant.chat.follow_up import found_in, spelt_out
from vibebot.assistant.tasks.do import do
from vibebot.report.markdown import Page
from vibebot.report.markup import code, fence, joined, prose
from vibebot.report.plain import printable
from vibebot.report.types import Report
from vibebot.workspace import Options

# Editors attach code in a fence, whose first line may name the file.
_ATTACHED = re.compile(r"^(`{3,})([^`\n]*)\n.*?(?:^\1|\Z)", re.MULTILINE | re.DOTALL)
_TAKEN_AS = re.compile("Taken as: .*")


def read_turns(messages: object) -> list[tuple[str, str]]:
    """Each user message with the reply to it. Raises ValueError if there is none."""
    turns: list[tuple[str, str]] = []
    for message in messages if isinstance(messages, list) else ():
        match message:
            case {"role": "user", "content": content}:
                turns.append((_text(content), ""))
            case {"role": "assistant", "content": content} if turns:
                turns[-1] = (turns[-1][0], _text(content))
    if not turns:
        raise ValueError("messages must be a list with a user message in it")
    return turns


def _text(content: object) -> str:
    """The text of a message, which is a string or a list of parts."""
    match content:
        case str(text) | {"text": str(text)}:
            return text
        case list(parts):
            return "\n".join(_text(part) for part in parts if not isinstance(part, list))
    return ""


def reply_to(turns: Sequence[tuple[str, str]], options: Options) -> str:
    *earlier, (message, _) = turns
    history = "".join(turn(_task(said), reply) for said, reply in earlier)
    options, typed = replace(options, history=lambda _: history), _task(message)
    said, reply = earlier[-1] if earlier else ("", "")
    last_task = taken[0] if (taken := _TAKEN_AS.match(reply)) else _task(said)
    attached = " ".join(block[2] for block in _ATTACHED.finditer(message) if ".py" in block[2])
    about = (attached, "") if attached else (last_task, found_in(reply, options))
    task = spelt_out(typed, *about, options)
    return joined(f"Taken as: {code(task)}" * (task != typed), _markdown(do(task, options)))


def _task(message: str) -> str:
    return " ".join(_ATTACHED.sub("", message).split())


def _markdown(report: Report) -> str:
    """The report as on a pull request, but with its answer uncut and its notices unfolded."""
    checked = report.findings or report.suggestions or report.skipped or report.files_changed
    has_more = checked or not (report.answer or report.notices)
    return joined(
        report.answer and fence(printable(report.answer), "text"),
        Page(replace(report, answer="", notices=())).summary() if has_more else "",
        *map(prose, report.notices),
        "To take this, run `vibebot apply` before the next task." if report.suggestions else "",
    )
