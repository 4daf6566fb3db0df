from contextlib import closing

import pytest

from vibebot.scan.checker.ty import Checker


@pytest.fixture(scope="module")
def checker(tmp_path_factory):
    """One ty for all the cases of a file: its start would be most of each."""
    with closing(Checker(tmp_path_factory.mktemp("ty"))) as checker:
        yield checker
