import subprocess
import sys

import pytest

SITE = {
    ".gitignore": "__pycache__\n",
    "manage.py": """
        import os, sys
        os.environ.setdefault("DJANGO_SETTINGS_MODULE", "settings")
        from django.core.management import execute_from_command_line
        execute_from_command_line(sys.argv)
    """,
    "settings.py": """
        INSTALLED_APPS = ["shop"]
        DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
    """,
    "shop/__init__.py": "",
}
MODELS = """\
from django.db import models
class Book(models.Model):
    pages = models.IntegerField()
    title = models.CharField(max_length=9)
"""
LONGER = MODELS.replace("=9", "=99")


def make_migrations(repo):
    command = [sys.executable, "manage.py", "makemigrations", "shop"]
    subprocess.run(command, cwd=repo.path, check=True, capture_output=True)
    return repo


@pytest.fixture
def site(repo, monkeypatch):
    monkeypatch.setenv("VIBEBOT_PYTHON", sys.executable)
    return make_migrations(repo.write(SITE | {"shop/models.py": MODELS})).commit({})


def errors(repo):
    report = repo.stage({}).review("--quick")
    assert report["skipped"] == []
    return [found for found in report["findings"] if found["severity"] == "error"]


def test_a_changed_field_needs_a_migration(site):
    [found] = errors(site.write({"shop/models.py": LONGER}))
    assert (found["rule"], found["path"], found["line"]) == (
        "missing-migration",
        "shop/models.py",
        4,
    )
    assert "makemigrations" in found["message"]
    assert errors(make_migrations(site)) == []


def test_no_model_is_asked_for_the_remedy(site):
    done = site.stage({"shop/models.py": MODELS + "    isbn = models.TextField()\n"}).run("review")
    assert done.returncode == 1
    assert "add field isbn" in done.stdout
    assert "ollama" not in done.stdout + done.stderr


def test_an_older_omission_is_not_this_diffs(site):
    site.commit({"shop/models.py": LONGER})
    assert errors(site.write({"shop/models.py": LONGER + "    def read(self): ...\n"})) == []


def test_two_latest_migrations_need_a_merge(site):
    step = """
        from django.db import migrations
        class Migration(migrations.Migration):
            dependencies = [("shop", "0001_initial")]
    """
    site.commit({"shop/migrations/0002_a.py": step})
    [found] = errors(site.write({"shop/migrations/0002_b.py": step}))
    assert (found["path"], "--merge" in found["message"]) == ("shop/migrations/0002_b.py", True)


def test_options_from_the_checkouts_path_or_a_variable_are_not_missed(site, monkeypatch):
    monkeypatch.setenv("SHOP_ZONE", "Europe/Oslo")
    settings = site.read("settings.py") + (
        "import os\nMEDIA_ROOT = os.path.dirname(os.path.abspath(__file__))\n"
        "TIME_ZONE = os.environ.get('SHOP_ZONE', 'UTC')\n"
    )
    models = MODELS + (
        "    zone = models.TextField(default=settings.TIME_ZONE)\n"
        "    scan = models.FileField(storage=FileSystemStorage(settings.MEDIA_ROOT), null=True)\n"
    )
    imports = (
        "from django.conf import settings\n"
        "from django.core.files.storage import FileSystemStorage\n"
    )
    site.commit({"settings.py": settings}).write({"shop/models.py": imports + models})
    assert errors(make_migrations(site)) == []


def test_a_deleted_model_is_put_down_to_its_class_and_not_to_an_import(site):
    admin = "from django.db import models\nfrom shop.models import Book\n"
    site.commit({"shop/admin.py": admin})
    edits = {"shop/models.py": MODELS.partition("class")[0], "shop/admin.py": "A = 1\n"}
    [found] = errors(site.write(edits))
    assert found["cause"]["path"] == "shop/models.py"
