"""The tests never reach a server with less configuration than the user's own run gives them.

Every server here is one that these tests, or `.ci/postgres`, started.
"""

import os
import select
import socket
import sys
import uuid

import psycopg
import pytest

from tests.gate.samples import case
from tests.helpers import SHOP, as_bytes
from vibebot.runner.sandbox.isolation import available_isolation
from vibebot.runner.sandbox.withheld import pointing_at_servers
from vibebot.runner.settings import Allowed, SandboxSettings
from vibebot.scan.source.snapshot import Overlay

NEW = "tests/test_new.py"
WALLS = ["bubblewrap", "landlock", "landlock without namespaces"]


def in_child(code):
    """No audit hook sees a child program, just as none sees a driver written in C."""
    return (
        f"subprocess.run([sys.executable, '-c', {'from socket import *; ' + code!r}], check=True)"
    )


@pytest.mark.parametrize("mechanism", WALLS, indirect=True)
def test_driver_reaches_its_own_servers_and_no_other(run_tests, repo, mechanism):
    assert available_isolation(SandboxSettings(mechanism=mechanism)).stops_drivers
    # In the checkout, a socket is in sight even under bubblewrap.
    path, name = str(repo.commit(SHOP).path / "db"), f"\0{uuid.uuid4()}"
    with (
        socket.create_server(("127.0.0.1", 0)) as by_port,
        socket.create_server(path, family=socket.AF_UNIX) as by_path,
        socket.create_server(name, family=socket.AF_UNIX) as by_name,
    ):
        port = by_port.getsockname()[1]
        own = "s = create_server({0!r}, family=AF_UNIX); socket(AF_UNIX).connect({0!r})".format
        attempts = [
            f"assert socket().connect_ex(('127.0.0.1', {port}))",
            f"assert socket(AF_UNIX).connect_ex({path!r})",
            f"assert socket(AF_UNIX).connect_ex({name!r})",
            f"import os; os.chdir('{repo.path}'); assert socket(AF_UNIX).connect_ex('db')",
            f"import os; os.symlink({path!r}, 'link'); assert socket(AF_UNIX).connect_ex('link')",
            "s = create_server(('127.0.0.1', 0)); create_connection(s.getsockname())",
            own("mine"),
            own(f"{name}-mine"),
        ]
        edits = {NEW: case(*map(in_child, attempts))}
        outcome = run_tests({}, edits, mechanism=mechanism, checkout=repo.path)
        assert not select.select([by_port, by_path, by_name], [], [], 0)[0]
    assert (outcome.status, outcome.run) == ("passed", len(attempts)), outcome


EMPTIES_THE_TABLE = """\
import os
import unittest

import psycopg

if os.path.exists(".env"):
    os.environ.update(line.strip().split("=", 1) for line in open(".env"))


class Orders(unittest.TestCase):
    def test_starts_empty(self):
        with psycopg.connect(os.environ.get("DATABASE_URL", {!r})) as database:
            database.execute("delete from orders")
"""


@pytest.fixture(scope="module")
def postgres():
    if "VIBEBOT_TEST_POSTGRES_PORT" not in os.environ:
        pytest.skip("needs PostgreSQL: run `.ci/postgres pytest tests/runner/test_servers.py`")
    port, folder = (os.environ[f"VIBEBOT_TEST_POSTGRES_{name}"] for name in ("PORT", "FOLDER"))
    tag = uuid.uuid4().hex

    def address(name, host="127.0.0.1"):
        return f"host={host} port={port} user=postgres dbname={name}_{tag}"

    with psycopg.connect(address("", folder), dbname="postgres", autocommit=True) as server:
        for name in ("development", "testing"):
            server.execute(f"create database {name}_{tag}")
            with psycopg.connect(address(name)) as database:
                database.execute("create table orders as select generate_series(1, 2)")
    return address, int(port), folder


@pytest.mark.parametrize("kept_in", ["variable", ".env"])
@pytest.mark.parametrize("door", ["ports", "sockets"])
def test_development_database_keeps_its_rows(
    run_tests, repo, postgres, mechanism, door, kept_in, monkeypatch
):
    address, port, folder = postgres
    host = "127.0.0.1" if door == "ports" else folder
    opened = {door: (port if door == "ports" else f"{folder}/.s.PGSQL.{port}",)}
    repo.commit({".gitignore": ".env\n"})
    if kept_in == ".env":
        repo.write({".env": f"DATABASE_URL={address('testing', host)}\n"})
        given, name = {"files": (".env",)}, ".env"
    else:
        monkeypatch.setenv("DATABASE_URL", address("testing", host))
        given, name = {"pass_env": ("DATABASE_URL",)}, "DATABASE_URL"

    def outcome(**allowed):
        edits = {NEW: EMPTIES_THE_TABLE.format(address("development", host))}
        settings = {"repositories": {str(repo.path): Allowed(**allowed)}, "python": sys.executable}
        found = run_tests({}, edits, mechanism=mechanism, checkout=repo.path, **settings)
        with psycopg.connect(address("development")) as database:
            assert database.execute("select count(*) from orders").fetchone() == (2,)
        return found

    assert outcome().status == "inconclusive"
    refused = outcome(**opened)
    assert (refused.status, refused.run, name in refused.reason) == ("inconclusive", 0, True)
    assert outcome(**opened, **given).status == "passed"


URL = "postgresql:///testing"
READ = {
    "by name": ({"DATABASE": "x"}, "os.environ.get('DATABASE', 'development')"),
    "by its value": ({"TARGET": "shop_test"}, "os.getenv('TARGET')"),
    "as a choice of settings": ({"APP_ENV": "ci"}, "config('APP_ENV')"),
    "by the driver": ({"PGDATABASE": "x"}, "import psycopg"),
    "by a library": ({"DATABASE_URL": URL}, "dj_database_url.config(default=DEV)"),
    "as a field": ({"STORE_URL": "x"}, "class S(BaseSettings):\n    store_url: str = DEV"),
    "under a prefix": ({"SHOP_STORE": URL}, "os.environ.get(f'SHOP_{key}')"),
}
HARMLESS = {
    "of another project": ({"DATABASE_URL": URL}, "import os"),
    "a key": ({"STRIPE_KEY": "x"}, "import psycopg; os.getenv('STRIPE_KEY')"),
    "a tool's": ({"VIRTUAL_ENV": "/v", "https_proxy": "http://p"}, "VIRTUAL_ENV, https_proxy"),
    "another server": ({"OLLAMA_HOST": "localhost:1"}, "import psycopg"),
}


@pytest.mark.parametrize("kind", READ | HARMLESS)
def test_which_variables_point_at_a_server(kind):
    variables, code = (READ | HARMLESS)[kind]
    found = pointing_at_servers(variables, None, [], [Overlay(as_bytes({"a.py": code}))], False)
    assert [each.name for each in found] == (list(variables) if kind in READ else [])


@pytest.mark.parametrize(
    ("file", "text", "code", "counts"),
    [
        (".env", f"export DATABASE_URL='{URL}'", "import psycopg", True),
        (".env", "STRIPE_KEY=x", "import psycopg; load_dotenv('.env')", False),
        (".env.production", f"DATABASE_URL={URL}", "import psycopg", False),
        ("local.toml", 'database = "testing"', "open('local.toml')", True),
        ("local.toml", 'database = "testing"', "import psycopg", False),
        (".database", "shop_ci\n", "Path('.database').read_text()", True),
        ("shop/local_settings.py", "DATABASES = {}", "from .local_settings import *", True),
        ("instance/app.cfg", f"URI = '{URL}'", "from_pyfile('app.cfg')  # instance", True),
    ],
)
def test_which_files_point_at_a_server(tmp_path, file, text, code, counts):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_text(text)
    left_out = ["instance" if file.startswith("instance") else file]
    found = pointing_at_servers({}, tmp_path, left_out, [Overlay(as_bytes({"a.py": code}))], False)
    assert [each.name for each in found] == [file] * counts


@pytest.mark.parametrize(
    "path",
    [
        "expanduser('~/.config/shop.ini')",
        'Path.home() / ".config" / "shop.ini"',
        "join(expanduser('~'), '.config/shop.ini')",
    ],
)
def test_settings_in_the_home_folder_count_too(tmp_path, monkeypatch, path):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".config").mkdir()
    (tmp_path / ".config/shop.ini").write_text("database = testing")
    code = [Overlay(as_bytes({"a.py": f"import psycopg\nread({path})\n"}))]
    assert pointing_at_servers({}, None, [], code, False) == [("", "~/.config/shop.ini")]


def test_once_a_server_is_allowed_any_setting_that_the_code_looks_up_counts(tmp_path):
    (tmp_path / ".env").write_text("SHARD=two\n")
    reads = "os.environ.get('TARGET'), os.getenv('SHARD'), os.environ['TERM'], env('API_KEY')"
    code = [Overlay(as_bytes({"a.py": f"{reads}, 'UNREAD'"}))]
    variables = dict.fromkeys(["TARGET", "TERM", "API_KEY", "UNREAD"], "blue")
    found = pointing_at_servers(variables, tmp_path, [".env"], code, True)
    assert [each.name for each in found] == ["TARGET", ".env"]
    assert pointing_at_servers(variables, tmp_path, [".env"], code, False) == []
