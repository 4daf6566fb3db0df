"""Bad news comes first, survives Ctrl-C, and does not wait for a slow suite."""

import os
import pty
import signal
import subprocess
import sys

import pytest

from tests.gate.samples import WRONG
from tests.helpers import SHOP, TYPO
from vibebot.cli.progress import Progress
from vibebot.report.types import ReportedFinding

SLOW_TEST = """\
import time, unittest
import shop.orders


class Slow(unittest.TestCase):
    def test_slow(self):
        time.sleep(600)
"""
SLOW_SHOP = SHOP | {"tests/test_slow.py": SLOW_TEST}


def test_a_finding_shows_while_the_tests_run_and_ctrl_c_keeps_it(repo):
    repo.commit(SLOW_SHOP).stage({"shop/orders.py": TYPO})
    screen, terminal = pty.openpty()
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "vibebot", "review", "--no-model"],
        cwd=repo.path,
        env=os.environ | {"TERM": "xterm", "NO_COLOR": ""},
        stdout=subprocess.PIPE,
        stderr=terminal,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(terminal)
        shown = b""
        while b"Running the tests" not in shown:
            shown += os.read(screen, 4096)
        os.killpg(process.pid, signal.SIGINT)
        report = process.stdout.read().decode()
    os.close(screen)
    assert b"shop/orders.py:3: error: " in shown
    assert (process.returncode, report.count("[undefined-name]")) == (130, 1)
    assert "interrupted" in report.splitlines()[-1]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_keeps_a_failure_that_is_not_yet_confirmed(repo, number):
    repo.commit(SLOW_SHOP).stage({"shop/orders.py": WRONG})
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "vibebot", "review", "--no-model"],
        cwd=repo.path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert any(b"test_total failed" in line for line in process.stderr)
        process.send_signal(number)
        report = process.stdout.read().decode()
    assert (process.returncode, "test_total failed" in report) == (128 + number, True)


def test_early_findings_stay_text_and_are_erased_row_for_row(capsys, monkeypatch):
    monkeypatch.setenv("LINES", "10")
    progress = Progress(rewrite=True)
    progress.found(
        [ReportedFinding("id", "rule", "error", "a.py", n, 1, "\x1b[2J\n") for n in range(30)]
    )
    drawn = capsys.readouterr().err
    progress.clear()
    assert "\x1b[2J" not in drawn
    assert capsys.readouterr().err.count("\x1b[A") == drawn.count("\n") == 8


def test_a_terminal_that_cannot_erase_is_told_each_finding_once(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    progress = Progress(rewrite=False)
    first, second = (ReportedFinding("id", "rule", "error", "a.py", n, 1, "Bad.") for n in (1, 2))
    progress.found([first])
    progress.found([first, second])
    assert capsys.readouterr().err == "a.py:1: error: Bad.\na.py:2: error: Bad.\n"
