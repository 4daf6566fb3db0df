"""Spell out what "it" stands for, from the turn before. No model is asked."""

import re
from contextlib import suppress

from vibebot.assistant.tasks.locate import Locator
from vibebot.assistant.tasks.route import MAX_TASK_LENGTH, Task
from vibebot.errors import CannotRun
from vibebot.scan.index.listings import listings
from vibebot.workspace import Options, Workspace, open_disk

# After a name, a path or the first clause, a pronoun points at something in its own sentence.
_PRONOUN = re.compile(
    r"(?P<before>(?:(?!(?:and|so|that|if|when|merge|pull|pr|issue|is it)\b)[a-z']+,? ){1,8}?)"
    r"(?:(?:this|that) (?:function|method|class|file|module|code|one)\b|(?:it|them)\b(?!')"
    r"|(?:this|that|these|those)(?=\W*$| (?:up|to|do|return)\b))",
    re.IGNORECASE,
)
_OF_A_FILE = re.compile(r"\b(?:fix|repair|mend|review|check|scan|split|clean|tidy)\b", re.I)
_PLACE = re.compile(r"(?<![^\s`])([^\s`]+\.py):(\d{1,9})\b")


def spelt_out(typed: str, last_task: str, last_found: str, options: Options) -> str:
    """`typed`, with its pronoun replaced if the last turn was about one function or file."""
    match = _PRONOUN.match(typed)
    if not (match and last_task) or max(len(typed), len(last_task)) > MAX_TASK_LENGTH:
        return typed
    of_a_file = bool(_OF_A_FILE.search(match["before"]))
    with open_disk(options) as workspace:
        if Locator(workspace, match["before"]).definitions():
            return typed
        for text in (last_task, last_found) if of_a_file else (last_found, last_task):
            if subject := _subject(workspace, text, of_a_file):
                return match["before"] + subject + typed[match.end() :]
    return typed


def found_in(reply: str, options: Options) -> str:
    """The one function that every `path:line` of a reply lies in, if there is one."""
    places = _PLACE.findall(reply)
    if len({path for path, _ in places}) != 1:
        return ""
    with open_disk(options) as workspace:
        for each in listings(workspace.change.head, places[0][0]):
            if each.is_function and all(int(line) in each.lines for _, line in places):
                return f"`{each.name}` in {each.path}"
    return ""


def _subject(workspace: Workspace, text: str, of_a_file: bool) -> str:
    if of_a_file and Task("review", text).is_about_the_diff:
        return "my changes"
    with suppress(CannotRun):  # What it named is gone.
        locator = Locator(workspace, text)
        named, files = locator.definitions(), locator.files()
        if len(named) == 1 and not of_a_file:
            namesakes = Locator(workspace, "").defining([named[0].name])
            return f"`{named[0].name}`" + f" in {named[0].path}" * (len(namesakes) > 1)
        if len(files) == 1:
            return f'"{files[0]}"' if " " in files[0] else files[0]
    return ""
