"""Which test runner a project is written for."""

import re

from vibebot.scan.source.codebase import Codebase, is_test_file

_CONFIGS = ("pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt")


def uses_pytest(codebase: Codebase) -> bool:
    files = codebase.snapshot.files
    if "pytest.ini" in files or any(path.endswith("conftest.py") for path in files):
        return True
    paths = [*_CONFIGS, *[path for path in codebase.modules if is_test_file(path)][:50]]
    codebase.load(paths)
    texts = (source.text for path in paths if (source := codebase.source(path)))
    return any(re.search(r"pytest\b|^def test", text, re.MULTILINE) for text in texts)
