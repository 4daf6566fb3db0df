"""Find the forge that a clone came from."""

import os
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager

from vibebot.errors import CannotRun
from vibebot.forge.api import DryRun
from vibebot.forge.event import connect, repository_name
from vibebot.forge.hosted import Hosted
from vibebot.git.repository import Repository

# https://user:password@host:3000/owner/name.git, or git@host:owner/name.git
_ADDRESS = re.compile(
    r"(?:[\w+]+://)?(?:[^/]*@)?(?P<host>[\w.-]+)[:/](?:.*/)?(?P<name>[\w.-]+/[\w.-]+?)(?:\.git)?/?"
)


@contextmanager
def open_origin(clone: Repository, dry_run: DryRun | None = None) -> Iterator[Hosted]:
    """The clone's repository on the forge. `origin` may name it, but never picks the host."""
    address = clone.run("remote", "get-url", "origin", ok=(0, 2)).decode(errors="replace").strip()
    origin = _ADDRESS.fullmatch(address)
    name = os.environ.get("GITHUB_REPOSITORY")
    with closing(connect(dry_run)) as api:
        is_told = name and os.environ.get("GITHUB_API_URL")
        if origin and not is_told and origin["host"].lower() != api.host:
            raise CannotRun(
                f"origin is not on {api.host}; set GITHUB_API_URL to its forge's API, such as "
                "https://HOST/api/v1 for Gitea, and GITHUB_REPOSITORY to OWNER/NAME"
            )
        yield Hosted(api, repository_name(origin["name"] if origin else ""))
