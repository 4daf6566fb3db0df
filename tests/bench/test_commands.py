import sys

from click.testing import CliRunner

from bench.commands.__main__ import main
from bench.timing import measure
from tests.helpers import SHOP


def test_a_row_has_figures_beside_its_peer_or_says_why_not(repo):
    repo.commit(SHOP)
    names = ["shop/orders.py:total", "shop/orders.py:ships_free"]
    rows = ["scan-merge", "scan-range", "--runs=1"]
    _, merge, skipped = (
        CliRunner().invoke(main, [str(repo.path), *names, *rows]).stdout.splitlines()
    )
    assert (merge.split()[0], merge.split()[4:6]) == ("scan-merge", ["ty", "check"])
    assert "skipped: the history has under" in skipped
    assert repo.git("status", "--porcelain") == ""


def test_a_command_that_never_ends_is_killed(tmp_path):
    assert measure([sys.executable, "-c", "while True: pass"], tmp_path, limit=0.1).status < 0
