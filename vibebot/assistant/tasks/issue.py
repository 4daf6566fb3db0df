"""Fetch the issue that a task names. Its text stays data, and the forge is only read."""

import re
from dataclasses import replace

from vibebot.assistant.tasks.route import Task
from vibebot.errors import CannotRun
from vibebot.forge.origin import open_origin
from vibebot.git.repository import open_repository
from vibebot.workspace import Options

MAX_ISSUE_LENGTH = 4000

# A comment is an issue template's advice, or text that nobody saw on the issue's page.
_HIDDEN = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)


def with_issue(task: Task, options: Options) -> tuple[Task, str]:
    """The task with the issue's title and body as `quoted`, and a notice of what was read."""
    options.progress(f"Reading issue {task.number}")
    with open_repository(options.cwd) as clone, open_origin(clone, lambda *write: None) as forge:
        issue = forge.issue(task.number)
    if issue.pull_request is not None:
        raise CannotRun(f"{task.number} is a pull request; check it out, and run `vibebot review`")
    body = "\n".join(_HIDDEN.sub("", issue.body or "").splitlines())
    text = f"{issue.title}\n\n{body}".replace("\0", "").encode(errors="replace").decode().strip()
    if not text:
        raise CannotRun(f"issue {task.number} is empty; describe the fault in it")
    cut = f" (its first {MAX_ISSUE_LENGTH} characters)" if text[MAX_ISSUE_LENGTH:] else ""
    notice = f"Issue {task.number} of {forge.name}{cut}: {issue.title}"
    return replace(task, quoted=text[:MAX_ISSUE_LENGTH]), notice
