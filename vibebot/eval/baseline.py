"""The bare baseline: paste the file and the failure into a chat, and take the code that comes."""

import re
import subprocess
import sys
import time
from functools import partial

from vibebot.errors import CannotRun
from vibebot.eval.playground import Exercise, Playground, Score
from vibebot.eval.repairs import MODULE, VISIBLE, Bug, all_bugs
from vibebot.model.client import Message, ModelError, estimate_tokens
from vibebot.model.code import END_OF_CODE, code_blocks, fenced
from vibebot.sample import write_files
from vibebot.workspace import Workspace, open_workspace

_PROMPT = """\
A test fails. Fix the bug, and reply with the whole corrected {what} in one code block.

{code}

{failure}"""
_PROSE_TOKENS = 300


def cases() -> list[Exercise]:
    return [
        Exercise(bug.name, bug.base, bug.edits, partial(_attempt, bug), needs_model=True)
        for bug in all_bugs()
    ]


def ask_plainly(workspace: Workspace, what: str, code: str, failure: str) -> str:
    """The first code in the model's reply. `what` says whether `code` is a file or a function."""
    model = workspace.open_model()
    assert model
    prompt = Message("user", _PROMPT.format(what=what, code=fenced(code), failure=failure))
    limit = estimate_tokens(code) + _PROSE_TOKENS
    try:
        reply = model.chat([prompt], purpose="baseline", max_tokens=limit, stop=END_OF_CODE)
    except ModelError as error:
        if error.fatal:
            raise CannotRun(str(error)) from None
        return ""
    return code_blocks(reply)[0]


def _attempt(bug: Bug, space: Playground) -> list[Score]:
    failure = _first_failure(space)
    with open_workspace(space.options) as workspace:
        started = time.monotonic()
        write_files(space.root, {MODULE: ask_plainly(workspace, "file", bug.buggy, failure)})
        seconds = time.monotonic() - started
    passed = space.passes({VISIBLE: bug.edits[VISIBLE]})
    return [Score("bugs: bare prompt", passed, passed and space.passes(bug.all_tests), seconds, 1)]


def _first_failure(space: Playground) -> str:
    """The traceback as a person would see it. Only bundled code runs here."""
    command = [sys.executable, "-B", "-E", "-m", "unittest", "--failfast"]
    output = subprocess.run(command, cwd=space.root, capture_output=True, text=True).stderr
    traceback = re.split(r"\n-{20,}\n", output.replace(f"{space.root}/", ""))[1]
    return re.sub(r"\n *[~^]+(?=\n)", "", traceback).strip()
