"""Django's own runner, on SQLite and on the PostgreSQL that `.ci/postgres` starts."""

import os
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

MODELS = """\
from django.db import models


class Book(models.Model):
    title = models.CharField(max_length=100)

    def short_title(self):
        return self.title[:3]
"""
SETTINGS = """\
SECRET_KEY = "x"
INSTALLED_APPS = ["books"]
ROOT_URLCONF = "config.urls"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DATABASES = {{"default": {}}}
"""
SQLITE = SETTINGS.format({"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"})
VIEWS = (
    "from django.http import HttpResponse\n\ndef home(request):\n    return HttpResponse('hi')\n"
)
SITE = {
    "manage.py": """
        import os, sys
        from django.core.management import execute_from_command_line

        if __name__ == "__main__":
            os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
            execute_from_command_line(sys.argv)
    """,
    "config/__init__.py": "",
    "config/settings.py": SQLITE,
    "config/urls.py": """
        from django.urls import path
        from books.views import home

        urlpatterns = [path("", home)]
    """,
    "books/__init__.py": "",
    "books/models.py": MODELS,
    "books/views.py": VIEWS,
    "books/tests.py": """
        from django.test import TestCase
        from books.models import Book

        class Books(TestCase):
            def test_short(self):
                self.assertEqual(Book.objects.create(title="Dune").short_title(), "Dun")

            def test_page(self):
                self.assertContains(self.client.get("/"), "hi")
    """,
}
SLIP = {"books/models.py": MODELS.replace("[:3]", "[:2]")}


@pytest.mark.parametrize("folder", ["", "backend/"])
def test_failure_is_blamed_by_test_and_traced(run_tests, folder):
    site, slip = ({folder + path: text for path, text in part.items()} for part in (SITE, SLIP))
    outcome = run_tests(site, slip, python=sys.executable)
    (failure,) = outcome.failures
    assert (failure.test, outcome.run) == (f"{folder}books/tests.py::Books::test_short", 2)
    assert failure.executed[f"{folder}books/models.py"] == {8}


def test_file_in_pytests_style_beside_djangos_own_is_run(run_tests):
    site = {f"backend/{path}": text for path, text in SITE.items()}
    edits = {"backend/test_plain.py": "def test_a():\n    assert 0\n"}
    assert run_tests(site, edits, python=sys.executable).status == "failed"


def test_view_that_only_the_url_table_names_is_tested(run_tests):
    outcome = run_tests(SITE, {"books/views.py": VIEWS.replace("hi", "ho")}, python=sys.executable)
    assert [failure.test for failure in outcome.failures] == ["books/tests.py::Books::test_page"]


def test_failed_system_check_is_a_failure(run_tests):
    edits = {"books/models.py": MODELS.replace("max_length=100", "max_length=-1")}
    (failure,) = run_tests(SITE, edits, python=sys.executable).failures
    assert "SystemCheckError" in failure.summary


def test_projects_own_runner_class_is_used(run_tests):
    runner = """
        from unittest import mock
        from django.test.runner import DiscoverRunner

        class Runner(DiscoverRunner):
            def setup_test_environment(self):
                mock.patch("books.models.Book.short_title", lambda book: "Dun").start()
                super().setup_test_environment()
    """
    own = {"config/runner.py": runner}
    own["config/settings.py"] = SQLITE + 'TEST_RUNNER = "config.runner.Runner"\n'
    assert run_tests(SITE | own, SLIP, python=sys.executable).status == "passed"


@pytest.fixture(params=["ports", "sockets"])
def postgres(request):
    """Django's settings for it, and the line of vibebot's that allows it."""
    if "VIBEBOT_TEST_POSTGRES_PORT" not in os.environ:
        pytest.skip("needs PostgreSQL: run `.ci/postgres pytest tests/runner/test_django.py`")
    port, folder = (os.environ[f"VIBEBOT_TEST_POSTGRES_{name}"] for name in ("PORT", "FOLDER"))
    by_port = request.param == "ports"
    database = {
        "ENGINE": "django.db.backends.postgresql",
        "NAME": f"shop_{request.param}",
        "USER": "postgres",
        "HOST": "127.0.0.1" if by_port else folder,
        "PORT": port,
    }
    line = f"ports = [{port}]" if by_port else f'sockets = ["{folder}/.s.PGSQL.{port}"]'
    return SETTINGS.format(database), line


def test_doctor_prints_the_settings_that_let_the_tests_reach_postgresql(repo, postgres):
    settings, line = postgres
    config, env = Path(os.environ["VIBEBOT_CONFIG"]), {"VIBEBOT_PYTHON": sys.executable}
    config.write_text("[sandbox]\nmechanism = 'bubblewrap'\n")
    repo.commit(SITE | {"config/settings.py": settings}).stage(SLIP)
    closed = repo.review("--no-model", env=env)
    assert (closed["findings"], closed["tests"]["status"]) == ([], "inconclusive")
    assert line in closed["tests"]["reason"]

    doctor = repo.run("doctor", "--tests", env=env)
    table = f'[sandbox.repositories."{repo.path}"]\n{line}\n'
    assert (doctor.returncode, table in doctor.stdout) == (1, True), doctor.stdout

    config.write_text(config.read_text() + table)
    repo.write({"pyproject.toml": "[tool.vibebot.repair]\nsearch-seconds = 0\n"}).git("add", "-A")
    (finding,) = repo.review("--no-model", env=env)["findings"]
    assert (finding["rule"], finding["path"], finding["line"]) == ("test-failure", *SLIP, 8)
