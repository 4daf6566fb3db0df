"""The bare baseline: paste the file and the failure into a chat, and take the code that comes."""

import re
import subprocess
import sys
import time
from functools import partial

from vibebot.eval.cases import MODULE, VISIBLE, Bug, all_bugs
from vibebot.eval.playground import Playground
from vibebot.eval.suite import Case, Score
from vibebot.model.client import Message, ModelError
from vibebot.model.code import END_OF_CODE, code_blocks
from vibebot.workspace import open_workspace

_PROMPT = """\
A test fails. Fix the bug, and reply with the whole corrected file in one code block.

```python
{code}```

{failure}"""
_REPLY_TOKENS = 400


def cases() -> list[Case]:
    return [
        Case(bug.name, bug.base, bug.edits, partial(_attempt, bug), needs_model=True)
        for bug in all_bugs()
    ]


def _attempt(bug: Bug, space: Playground) -> list[Score]:
    prompt = Message("user", _PROMPT.format(code=bug.buggy, failure=_first_failure(space)))
    with open_workspace(space.options) as workspace:
        model = workspace.open_model()
        assert model
        started = time.monotonic()
        try:
            reply = model.chat(
                [prompt], purpose="baseline", max_tokens=_REPLY_TOKENS, stop=END_OF_CODE
            )
        except ModelError:
            reply = ""
        seconds = time.monotonic() - started
    space.write({MODULE: code_blocks(reply)[0]})
    passed = space.passes({VISIBLE: bug.edits[VISIBLE]})
    return [Score("bugs: bare prompt", passed, passed and space.passes(bug.all_tests), seconds, 1)]


def _first_failure(space: Playground) -> str:
    """The traceback as a person would see it. Only bundled code runs here."""
    command = [sys.executable, "-B", "-E", "-m", "unittest", "--failfast"]
    output = subprocess.run(command, cwd=space.root, capture_output=True, text=True).stderr
    traceback = re.split(r"\n-{20,}\n", output.replace(f"{space.root}/", ""))[1]
    return re.sub(r"\n *[~^]+(?=\n)", "", traceback).strip()
