"""What the sandbox withholds blocks no commit, and the user can allow it for one repository."""

import os
import socket
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from tests.gate.samples import PATH, WRONG, case, starting_with
from tests.helpers import ORDERS, SHOP
from vibebot.runner.obstacles import Obstacle, is_accepted
from vibebot.runner.sandbox.secrets import credential_stores
from vibebot.runner.settings import Allowed, SandboxSettings

pytestmark = pytest.mark.slow

NEW = "tests/test_new.py"
LOAD = """\
import os
if os.path.exists(".env"):
    os.environ.update(line.strip().split("=") for line in open(".env"))
"""


@pytest.fixture
def in_repo(run_tests, repo):
    """Runs the tests with `allowed` set for this repository, or for `where`."""
    repo.commit({".gitignore": ".env\nlocal.ini\ndata/\n"})
    repo.write({".env": "SHOP_KEY=1\n", "local.ini": "", "data/rates.csv": ""})

    def outcome(before, edits, allowed=None, where=repo.path, **settings):
        repositories = {str(where): allowed or Allowed()}
        return run_tests(before, edits, checkout=repo.path, repositories=repositories, **settings)

    return outcome


def greet(server):
    with suppress(OSError):
        while True:
            with server.accept()[0] as client:
                client.sendall(b"hi")


@pytest.fixture
def servers():
    """The port and the socket path of two servers that greet."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        path = os.path.realpath(f"{folder}/agent")
        made = [
            socket.create_server(("127.0.0.1", 0)),
            socket.create_server(path, family=socket.AF_UNIX),
        ]
        for server in made:
            threading.Thread(target=greet, args=[server], daemon=True).start()
        yield made[0].getsockname()[1], path
        for server in made:
            with server, suppress(OSError):
                server.shutdown(socket.SHUT_RDWR)


def test_servers_are_reached_once_they_are_allowed(in_repo, servers, mechanism):
    port, path = servers
    edits = {
        NEW: case(
            f"assert socket.create_connection(('127.0.0.1', {port})).recv(2) == b'hi'",
            f"s = socket.socket(socket.AF_UNIX); s.connect({path!r}); assert s.recv(2) == b'hi'",
        )
    }
    closed = in_repo(SHOP, edits, mechanism=mechanism)
    assert closed.status == "inconclusive"
    by_port, by_path = closed.unchecked.values()
    assert f"ports = [{port}]" in by_port
    assert f'sockets = ["{path}"]' in by_path
    assert in_repo(SHOP, edits, Allowed((port,), (path,)), mechanism=mechanism).status == "passed"


def test_what_another_repository_is_allowed_stays_closed(in_repo, servers, tmp_path):
    edits = {NEW: case(f"socket.create_connection(('127.0.0.1', {servers[0]}))")}
    assert in_repo(SHOP, edits, Allowed(ports=servers[:1]), tmp_path).status == "inconclusive"


def test_server_that_the_base_does_without_is_no_excuse(in_repo, servers):
    attempt = f"import socket; socket.socket().connect_ex(('127.0.0.1', {servers[0]}))"
    before = starting_with(attempt)
    edits = {PATH: before.replace("subtotal + subtotal", "subtotal - subtotal")}
    assert in_repo(SHOP | {PATH: before}, edits).status == "failed"


def test_skip_for_want_of_a_server_is_no_pass(in_repo, servers):
    body = f"socket.socket().connect_ex(('127.0.0.1', {servers[0]})) and self.skipTest('no db')"
    outcome = in_repo(SHOP | {NEW: case(body, top="import shop.orders")}, {PATH: ORDERS + "#"})
    assert (outcome.status, "ports = " in outcome.reason) == ("inconclusive", True)


@pytest.mark.parametrize("mechanism", ["bubblewrap"], indirect=True)
def test_folder_on_the_path_brings_its_programs_and_no_socket(
    in_repo, servers, mechanism, monkeypatch
):
    folder = Path(servers[1]).parent
    (folder / "bin").mkdir()
    for program in (folder / "near", folder / "bin/far"):
        program.write_text("#!/bin/sh\n")
        program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{folder}:{folder}/bin")
    edits = {
        NEW: case(
            "assert os.system('near && far') == 0", f"assert not os.path.exists({servers[1]!r})"
        )
    }
    assert in_repo(SHOP, edits, mechanism=mechanism).status == "passed"


USES = {
    "variable": (LOAD + 'os.environ["SHOP_KEY"]\n', ".env"),
    "variable with no default": (LOAD + 'assert os.getenv("SHOP" + "_KEY")\n', ".env"),
    "file that is only looked for": (
        'import os\nassert os.path.isfile("local.ini")\n',
        "local.ini",
    ),
    "file in an ignored folder": ('open("data/rates.csv").close()\n', "data/rates.csv"),
}


@pytest.mark.parametrize(("code", "file"), USES.values(), ids=USES)
def test_ignored_file_blocks_no_commit_and_can_be_allowed(in_repo, code, file):
    closed = in_repo(SHOP, {PATH: code + ORDERS})
    assert (closed.status, f'files = ["{file}"]' in closed.reason) == ("inconclusive", True), closed
    assert in_repo(SHOP, {PATH: code + ORDERS}, Allowed(files=(file,))).status == "passed"


def test_variable_that_a_plugin_would_load_blocks_no_commit(in_repo):
    outcome = in_repo(SHOP, {PATH: 'import os\nassert os.getenv("SHOP_KEY")\n' + ORDERS})
    assert (outcome.status, "SHOP_KEY is set in .env" in outcome.reason) == ("inconclusive", True)


def test_ignored_file_that_the_base_does_without_is_no_excuse(in_repo):
    reads = LOAD + 'os.getenv("SHOP_KEY")\n'
    assert in_repo(SHOP | {PATH: reads + ORDERS}, {PATH: reads + WRONG}).status == "failed"


def test_tracked_link_cannot_stand_in_for_an_allowed_file(in_repo, repo, tmp_path):
    (tmp_path / "private").write_text("KEY")
    (repo.path / "key.txt").symlink_to(tmp_path / "private")
    repo.commit({})
    edits = {NEW: case("assert not os.path.exists('key.txt')")}
    assert in_repo(SHOP, edits, Allowed(files=("key.txt",))).status == "passed"


@pytest.mark.parametrize(
    "wrong", [{"ports": (80,)}, {"sockets": ("a.sock",)}, {"files": ("../a",)}, {"files": (".",)}]
)
def test_setting_that_cannot_be_meant_is_refused(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        Allowed(**wrong)


def test_our_own_config_is_hidden_on_macos_too():
    assert Path.home() / "Library/Application Support/vibebot" in credential_stores()


def test_doctor_gathers_what_the_suite_lacks(repo, bare_python, servers):
    tests = case(f"socket.create_connection(('127.0.0.1', {servers[0]}))", "os.environ['SHOP_URL']")
    repo.commit(SHOP | {NEW: tests})
    env = {"VIBEBOT_PYTHON": bare_python, "SHOP_URL": "x"}
    for port in ("", f"ports = [{servers[0]}]\n"):
        table = f'[sandbox.repositories."{repo.path}"]\n{port}pass-env = ["SHOP_URL"]\n'
        assert table in repo.run("doctor", "--tests", env=env).stdout
        Path(os.environ["VIBEBOT_CONFIG"]).write_text(table)
    done = repo.run("doctor", "--tests", env=env)
    assert (done.returncode, done.stdout.split()[-3:]) == (0, ["tests", "4", "passed"])


TOO_LARGE = "import errno; raise OSError(errno.EFBIG, 'File too large')"
FETCHES = "subprocess.run(['git', 'remote', 'get-url', 'origin'], capture_output=True, check=True)"
IN_A_CHILD = "subprocess.run([sys.executable, '-c', 'open(\"local.ini\")'], capture_output=True)"
GAPS = {
    "a file too large for the sandbox": (TOO_LARGE, "access"),
    "a remote": (FETCHES, "git"),
    "an ignored module that looks secret": ("import local_settings", "file:local_settings.py"),
    "a file that a child program misses": (
        f"raise OSError({IN_A_CHILD}.stderr.decode()[-60:])",
        "file:local.ini",
    ),
}


@pytest.mark.parametrize(("body", "gap"), GAPS.values(), ids=GAPS)
def test_what_a_new_test_lacks_is_named(in_repo, repo, body, gap):
    repo.write({".git/info/exclude": "local_settings.py\n", "local_settings.py": ""})
    assert in_repo({}, {NEW: case(body)}).gaps == (gap,)


@pytest.mark.parametrize("is_set", [False, True])
def test_skip_for_want_of_a_variable_is_a_gap_if_the_user_has_it(in_repo, monkeypatch, is_set):
    if is_set:
        monkeypatch.setenv("SHOP_MODE", "x")
    skips = case("os.getenv('SHOP_MODE') or self.skipTest('no')", top="import shop.orders")
    outcome = in_repo(SHOP | {NEW: skips}, {PATH: ORDERS + "#"})
    assert outcome.gaps == ("variable:SHOP_MODE",) * is_set


@pytest.mark.parametrize(
    ("accepted", "counts"),
    [
        ("port:5432", True),
        ("port", True),
        ("port:6379", False),
        ("network", False),
        ("tests/db/*", True),
        ("tests/db/test_a.py", True),
        ("tests/db/test_a.py::test_a[1]", True),
        ("tests/db/test_a.py::test_b", False),
    ],
)
def test_how_a_gap_is_accepted(workspace_of, accepted, counts):
    runner = workspace_of({}, {}, accept_gaps=(accepted,)).runner
    gap = Obstacle("", "5432", "ports", 5432)
    assert is_accepted(runner, "tests/db/test_a.py::test_a[1]", gap) is counts


@pytest.mark.parametrize("wrong", [{"memory_mb": 1}, {"repositories": {"code/shop": Allowed()}}])
def test_sandbox_setting_that_cannot_be_meant_is_refused(wrong):
    with pytest.raises(ValueError, match=r"memory-mb|absolute path"):
        SandboxSettings(**wrong)


def test_custom_command_behind_the_audit_hook_alone_has_no_isolation(workspace_of):
    assert workspace_of({}, {}, command="a", mechanism="audit-hook").runner.isolation() == "none"
