"""The settings that the tests must not go without while they can reach a server.

A fixture that misses DATABASE_URL falls back to the development database, and empties it. Drivers
and child programs read their settings unseen, so this is decided before anything runs.
"""

import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple

from vibebot.scan.source.snapshot import Snapshot

_DRIVERS = ["psycopg", "asyncpg", "pg8000", "postgres", "mysql", "MySQL", "mariadb", "pymongo"]
_DRIVERS += ["mongodb", "import redis", "from redis", "redis://", "database_url", "environ.Env"]
_DATABASE_NAME = re.compile(
    r"^PG(HOST|PORT|DATABASE|USER|SERVICE|OPTIONS)"
    r"|(^|_)(DB|DBNAME|DATABASES?|POSTGRES(QL)?|MYSQL|MARIADB|MONGO(DB)?|REDIS|BROKER)(_|$)"
)
_DATABASE_VALUE = re.compile(r"(postgres|mysql|maria|mongo|redis|amqp|mssql|oracle)\S*://|dbname=")
# These may name any server, or choose the settings that do, as APP_ENV=test does.
_SERVER_NAME = re.compile(
    r"(^|_)(DSN|UR[LI]|HOSTS?|PORT|SOCKET|SERVERS?|ENDPOINT|SCHEMA|BUCKET|QUEUE|INDEX"
    r"|ENV|ENVIRONMENT|SETTINGS|CONFIG|CONFIGURATION|PROFILE|STAGE|TEST|TESTING)(_|$)"
)
_SERVER_VALUE = re.compile(r"\w://|^[\w.-]+:\d{2,5}$|\.sock$|^(\w+_)?test(ing)?(_\w+)?$")
# Variables of the terminal, the tools and CI, which never choose a project's server.
_OF_TOOLS = """
    _ PWD OLDPWD *_PROXY VIRTUAL_ENV* CONDA_* MAMBA_* PYTHON* PYTEST_* PIP_* UV_* NPM_* TOX_*
    HATCH_* POETRY_* PIPENV_* PDM_* PIXI_* PRE_COMMIT* VIBEBOT_* GIT_* GITHUB_* RUNNER_* CI_*
    SSH_* XDG_* TERM* COLUMNS LINES *COLOR* SHELL SHLVL EDITOR VISUAL PAGER LESS* BROWSER DISPLAY
"""
# Without one of these a server refuses the tests, but they do not go to another.
_CREDENTIALS = "*KEY* *TOKEN* *SECRET* *PASSWORD*"
_DOTENV = ".env .env.* *.env .flaskenv"
_LOADED_UNASKED = ".env .env.local .env.test* .flaskenv"
_SETTINGS = (".toml", ".ini", ".cfg", ".conf", ".yaml", ".yml")
_PAIR = re.compile(r"""([\w.-]+)["']?[ \t]*[=:][ \t]*["']?([^\s"']*)""")
# As in "~/.shoprc", or home() / ".config" / "shop.toml".
_IN_HOME = re.compile(
    r"""(?:home\(\)|["']~(?:["']\))?)([ /,"']+[\w.-][\w./ -]*(?:["' /]{3,}[\w.-]+)*)"""
)
_LARGEST = 200_000


class Withheld(NamedTuple):
    """`setting` would let the tests have the variable or file `name`, unless it is empty."""

    setting: Literal["pass-env", "files", ""]
    name: str

    def __str__(self) -> str:
        what = f"the variable {self.name}" if self.setting == "pass-env" else self.name
        return f"the sandbox withholds {what}, and without it the tests could use the wrong server"


def pointing_at_servers(
    variables: Mapping[str, str],
    top: Path | None,
    left_out: Sequence[str],
    code: Sequence[Snapshot],
    uses_server: bool,
) -> list[Withheld]:
    """The withheld `variables` and `left_out` paths from which `code` may take a server.

    `uses_server` says that the user has allowed one, so some driver is at work. Any variable that
    the code looks up then counts, since `TARGET=blue` can choose a database too.
    """

    def counts(name: str, value: str) -> bool:
        is_setting = not _fits(name.upper(), f"{_OF_TOOLS} {_CREDENTIALS}")
        return _points_at_server(name, value) or (is_allowed and is_setting)

    is_allowed = uses_server
    names = [name for name, value in variables.items() if counts(name, value)]
    files = dict(_settings_files(top, left_out, counts)) if top else {}
    words = {*names, *(word for file, pairs in files.items() for word in (_spelt(file), *pairs))}
    words |= {*_DRIVERS, "environ", "BaseSettings", "_prefix", "expanduser", "home()"}
    text = _text_with(words, code)
    uses_server = uses_server or any(driver in text for driver in _DRIVERS)

    def is_read(name: str, value: str) -> bool:
        if not _points_at_server(name, value):
            return bool(
                re.search(rf"""(?i:env|config)[\w.]*[(\[]\s*["']{re.escape(name)}["']""", text)
            )
        return _is_named(name, text) or (uses_server and _is_database(name, value))

    found = [Withheld("pass-env", name) for name in sorted(names) if is_read(name, variables[name])]
    for file, pairs in files.items():
        # Of a file in an ignored folder, the code must name the folder too.
        is_loaded = _spelt(file) in text and (str(file) in left_out or file.parent.name in text)
        if _fits(file.name, _DOTENV):
            is_loaded = is_loaded or _fits(file.name, _LOADED_UNASKED)
            is_loaded = is_loaded and any(is_read(*pair) for pair in pairs.items())
        found += [Withheld("files", str(file))] if is_loaded else []
    for match in _IN_HOME.finditer(text) if uses_server else ():
        name = "~/" + "/".join(re.findall(r"[\w.-]+", match[1]))
        if any(_is_database(*pair) for pair in _entries(Path(name).expanduser()).items()):
            found.append(Withheld("", name))
    return found


def _is_database(name: str, value: str) -> bool:
    return bool(_DATABASE_NAME.search(name.upper()) or _DATABASE_VALUE.search(value))


def _points_at_server(name: str, value: str) -> bool:
    if _fits(name.upper(), _OF_TOOLS):
        return False
    is_server = _SERVER_NAME.search(name.upper()) or _SERVER_VALUE.search(value)
    return bool(is_server) or _is_database(name, value)


def _is_named(name: str, text: str) -> bool:
    """Whether `text` names a variable: whole, by a prefix like "SHOP_", or as a settings field."""
    cuts = [match.end() for match in re.finditer("_", name)]
    forms = [rf"\b{re.escape(name)}\b"]
    forms += (rf"""["']{re.escape(name[:cut])}["'{{%]""" for cut in cuts)
    forms += (rf"""prefix ?= ?["']{re.escape(name[: cut - 1])}["']""" for cut in cuts)
    if "BaseSettings" in text:
        field = re.escape(name.partition("__")[0])
        forms += [rf"(?im:^ +{field} ?:)", rf"""(?i:prefix ?= ?["']{field.partition("_")[0]})"""]
    return bool(re.search("|".join(forms), text))


def _settings_files(
    top: Path, left_out: Sequence[str], counts: Callable[[str, str], bool]
) -> Iterator[tuple[PurePosixPath, dict[str, str]]]:
    """The `left_out` files, and files just inside such folders, with their `_entries`."""
    paths = list(map(PurePosixPath, left_out))
    for folder in left_out:
        with suppress(OSError):
            paths += (PurePosixPath(folder, name) for name in os.listdir(top / folder))
    for path in paths:
        is_settings = _fits(path.name, _DOTENV) or path.suffix in (*_SETTINGS, ".json", ".py")
        is_plain = path.suffix in ("", ".txt") and str(path) in left_out
        wanted = counts if _fits(path.name, _DOTENV) else _points_at_server
        if (is_settings or is_plain) and (found := _entries(top / path, wanted)):
            yield path, found


def _entries(file: Path, wanted: Callable[[str, str], bool] = _points_at_server) -> dict[str, str]:
    """A settings file's entries that are `wanted`. A bare value is keyed by the file's name."""
    with suppress(OSError):
        if file.is_file() and file.stat().st_size < _LARGEST:
            text = file.read_text(errors="replace")
            bare = [] if _fits(file.name, _DOTENV) else [(file.stem.lstrip("."), text.strip())]
            pairs = _PAIR.findall(text) or bare
            return {key: value for key, value in pairs if wanted(key, value)}
    return {}


def _spelt(file: PurePosixPath) -> str:
    return file.name.removesuffix(".py")


def _text_with(words: Collection[str], code: Sequence[Snapshot]) -> str:
    """The code that has one of `words`, and the settings, but not those of CI or containers."""
    texts: dict[str, bytes] = {}
    for snapshot in code:
        settings = (p for p in snapshot.files if p.endswith(_SETTINGS))
        sizes = snapshot.sizes(p for p in settings if not _fits(p, ".*/* .*.y*ml *compose*"))
        paths = {*snapshot.search(words), *(p for p, size in sizes.items() if size < _LARGEST)}
        unread = (path for path in paths if snapshot.files[path] not in texts)
        texts |= {snapshot.files[path]: data for path, data in snapshot.read(unread).items()}
    return b"\n".join(texts.values()).decode(errors="replace")


def _fits(name: str, patterns: str) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns.split())
