import pytest

from tests.assistant.project import PROJECT


@pytest.fixture
def shop(repo, without_pytest):
    return repo.commit(PROJECT)
