"""Every file and server that these tests aim at is one that they made."""

import fcntl
import os
import select
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.gate.samples import case
from tests.helpers import SHOP
from vibebot.errors import CannotRun
from vibebot.runner.sandbox import landlock
from vibebot.runner.sandbox.isolation import Isolation, Walls, available_isolation, seatbelt_profile
from vibebot.runner.settings import SandboxSettings

NEW = "tests/test_new.py"
CODE = {path: text for path, text in SHOP.items() if path.startswith("shop/")}
IN_CI = bool(os.environ.get("CI"))


@pytest.fixture
def run(run_tests, mechanism):
    def run(*bodies, **settings):
        outcome = run_tests(CODE, {NEW: case(*bodies)}, mechanism=mechanism, **settings)
        assert outcome.isolation.startswith(mechanism)
        return outcome

    return run


def test_ordinary_work_is_allowed(run):
    outcome = run(
        "pathlib.Path('made').write_text('x'); os.rename('made', 'shop/made')",
        "with tempfile.TemporaryDirectory() as d: os.makedirs(d + '/a/b')",
        "(pathlib.Path.home() / '.settings').write_text('x')",
        "open(os.devnull, 'w').close()",
        "import multiprocessing; multiprocessing.Lock()",
        "import asyncio; asyncio.run(asyncio.sleep(0))",
        "subprocess.run([sys.executable, '-c', 'import shop.orders'], cwd='/', check=True)",
        "s = socket.create_server(('127.0.0.1', 0)); socket.create_connection(s.getsockname())",
        "assert sys.stdin.read() == ''",
    )
    assert (outcome.status, outcome.run) == ("passed", 9), outcome


def test_files_outside_are_safe_and_the_refusal_blocks_no_commit(run, repo, mechanism):
    notes = repo.commit({"notes.txt": "work"}).path / "notes.txt"
    attempts = [
        f"os.remove('{notes}')",
        f"open('{notes}', 'w')",
        f"os.truncate('{notes}', 0)",
        f"os.rename('{notes}', 'taken')",
        f"os.chmod('{notes}', 0)",
        f"os.symlink('{notes}', 'link'); open('link', 'a').write('x')",
        f"import shutil; shutil.rmtree('{repo.path}')",
    ]
    if mechanism != "audit-hook":
        attempts.append(f"subprocess.run('echo > {notes}; rm {notes}', shell=True, check=True)")
    mode = notes.stat().st_mode
    outcome = run(*attempts, checkout=repo.path)
    assert (notes.read_text(), notes.stat().st_mode) == ("work", mode)
    assert (outcome.status, outcome.run) == ("inconclusive", len(attempts)), outcome.failures
    assert "sandbox" in outcome.reason


def test_credentials_cannot_be_read(run, repo, mechanism, monkeypatch):
    repo.commit({".gitignore": ".env\nhome\n"}).write({".env": "KEY", "home/.ssh/id": "KEY"})
    monkeypatch.setenv("HOME", str(repo.path / "home"))
    files = [str(repo.path / name) for name in (".env", "home/.ssh/id", ".git/config")]
    bodies = [f"self.assertRaises(OSError, open, {file!r})" for file in (*files, ".env")]
    if mechanism != "audit-hook":
        bodies.append(f"assert not subprocess.run(['cat', *{files}], capture_output=True).stdout")
    assert run(*bodies, checkout=repo.path).status == "passed"


@pytest.mark.parametrize("allowed", [False, True])
def test_server_outside_is_reached_only_if_the_user_allows_it(run, allowed):
    with socket.create_server(("127.0.0.1", 0)) as server:
        outcome = run(f"socket.create_connection({server.getsockname()}).close()", network=allowed)
        reached = bool(select.select([server], [], [], 0)[0])
    assert (outcome.status, reached) == ("passed" if allowed else "inconclusive", allowed)


def test_environment_is_minimal(run_tests, monkeypatch):
    for name in ("GITHUB_TOKEN", "SHOP_MODE", "GIT_DIR", "DATABASE_URL"):
        monkeypatch.setenv(name, "x")
    body = "assert [name for name, value in os.environ.items() if value == 'x'] == ['SHOP_MODE']"
    outcome = run_tests(SHOP, {NEW: case(body)}, pass_env=("SHOP_*", "GIT_DIR"))
    assert outcome.status == "passed"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_memory_is_limited(run_tests):
    body = "self.assertRaises(MemoryError, bytearray, 400_000_000)"
    assert run_tests(SHOP, {NEW: case(body)}, memory_mb=200).status == "passed"


def test_only_the_end_of_the_output_is_kept(run_tests):
    body = "print('x' * 10**7, 'last words', flush=True); os._exit(1)"
    (failure,) = run_tests(SHOP, {NEW: case(body)}).failures
    assert failure.output.endswith("last words")
    assert len(failure.output) < 10_000


# Holds a lock on a file for as long as it lives, which shows through any PID namespace.
DAEMON = """
    import fcntl
    held = open({!r})
    fcntl.flock(held, fcntl.LOCK_SH)
    subprocess.Popen(["sleep", "600"], stdin=held, start_new_session=sys.platform == "linux")
"""


def is_held(path):
    with open(path) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def eventually(condition):
    return any(condition() or time.sleep(0.05) for _ in range(1200))


def test_daemon_ends_with_the_run(run, repo):
    lock = str(repo.commit({"lock": ""}).path / "lock")
    assert run(DAEMON.format(lock), checkout=repo.path).status == "passed"
    assert not is_held(lock)


def test_tests_die_when_vibebot_is_killed(repo, mechanism, bare_python, tmp_path):
    lock = str(repo.path / "lock")
    repo.commit({"lock": ""}).stage(
        {NEW: case(DAEMON.format(lock) + "    import time; time.sleep(600)")}
    )
    Path(os.environ["VIBEBOT_CONFIG"]).write_text(f"[sandbox]\nmechanism = '{mechanism}'")
    command = [sys.executable, "-m", "vibebot", "review", "--no-model"]
    env = os.environ | {"VIBEBOT_PYTHON": bare_python, "TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, cwd=repo.path, env=env) as review:
        started = eventually(lambda: is_held(lock))
        review.kill()
    assert started
    assert eventually(lambda: not is_held(lock))


def test_required_sandbox_refuses_the_audit_hook_alone():
    with pytest.raises(CannotRun, match="sandbox is required"):
        available_isolation(SandboxSettings(require=True, mechanism="audit-hook"))


@pytest.mark.skipif(not IN_CI and landlock.abi() < landlock.OLDEST_ABI, reason="needs Landlock")
def test_bubblewrap_that_is_blocked_gives_way_to_landlock(tmp_path, monkeypatch):
    (tmp_path / "bwrap").write_text("#!/bin/sh\nexit 1\n")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    assert available_isolation(SandboxSettings()).mechanism == "landlock"


def test_macos_profile_quotes_paths():
    walls = Walls(writable=['/tmp/a "b"'], hidden=("/keys",))
    profile = "\n".join(seatbelt_profile(Isolation("sandbox-exec", "audited"), walls))
    assert r'(subpath "/tmp/a \"b\"")' in profile
    assert '(deny file-read* (subpath "/keys"))' in profile


def walls_for(python, files, workspace_of, repo):
    workers = workspace_of(SHOP, files, checkout=repo.commit(SHOP).path).runner.workers
    return workers._walls(python, workers.environment(python))


def test_a_manifest_cannot_uncover_credentials_by_a_path_through_them(
    workspace_of, repo, tmp_path, monkeypatch
):
    keys = tmp_path / "home" / ".ssh"
    keys.mkdir(parents=True)
    monkeypatch.setenv("HOME", str(keys.parent))
    walls = walls_for(keys / "../venv/bin/python", {}, workspace_of, repo)
    assert str(keys.resolve()) in walls.hidden


@pytest.mark.parametrize("is_committed", [False, True])
def test_a_committed_pth_file_opens_no_folder(workspace_of, repo, tmp_path, is_committed):
    linked = tmp_path / "linked"
    linked.mkdir()
    files = {
        "env/pyvenv.cfg": "version = 3.12.0\n",
        "env/lib/python3.12/site-packages/a.pth": f"{linked}\n",
    }
    python = repo.commit({"a.txt": ""}).write(files).path / "env/bin/python"
    walls = walls_for(python, files if is_committed else {}, workspace_of, repo)
    assert (str(linked) in walls.needed) != is_committed
