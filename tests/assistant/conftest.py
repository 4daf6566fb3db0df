import venv

import pytest

from tests.assistant.project import PROJECT


@pytest.fixture(scope="session")
def bare_python(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bare")
    venv.create(folder, symlinks=True)
    return str(folder / "bin" / "python")


@pytest.fixture
def shop(repo, bare_python, monkeypatch):
    """Its tests run without pytest, whose start would be most of each trial."""
    monkeypatch.setenv("VIBEBOT_PYTHON", bare_python)
    return repo.commit(PROJECT)
