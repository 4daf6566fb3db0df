"""Find the pull request from the event that started a workflow."""

import json
from dataclasses import dataclass
from pathlib import Path

from vibebot import schema
from vibebot.errors import CannotRun
from vibebot.forge.api import Api
from vibebot.forge.publish import Outdated
from vibebot.forge.pull import find_number


@dataclass(frozen=True)
class _Numbered:
    number: int


@dataclass(frozen=True)
class _Repository:
    full_name: str


@dataclass(frozen=True)
class _Run:
    head_sha: str
    head_branch: str
    head_repository: _Repository


@dataclass(frozen=True)
class _Event:
    pull_request: _Numbered | None = None
    workflow_run: _Run | None = None


def number_from_event(path: str, api: Api, repository: str) -> int:
    """Never from the report, with which a fork could otherwise comment on any pull request."""
    try:
        data = json.loads(Path(path).read_bytes()) if path else {}
    except (OSError, ValueError) as error:
        raise CannotRun(f"cannot read GITHUB_EVENT_PATH ({error}); pass --pr N") from None
    event = schema.load(_Event, data, "event", ignore_unknown=True)
    if event.pull_request:
        return event.pull_request.number
    if not (run := event.workflow_run):
        raise CannotRun("no pull request started this run; pass --pr N")
    # The run's own list of pull requests is empty for a fork.
    branch = f"{run.head_repository.full_name.partition('/')[0]}:{run.head_branch}"
    number = find_number(api, repository, branch, run.head_sha)
    if number is None:
        raise Outdated
    return number
