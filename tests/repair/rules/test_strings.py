"""A rename is carried into settings, manifests, templates and queries."""

import pytest

HOOKS = "class Timing:\n    def start(self):\n        return 1\n"
MODEL = """
    from django.db import models
    class Book(models.Model):
        title = models.CharField(max_length=9)
        pages = models.IntegerField()
"""
URLS = "from django.urls import path\nurlpatterns = [path('c/', print, name='cart')]\n"
# The old and the new name, the files that the diff edits, and those that must follow.
CASES = {
    "a class": (
        ("Timing", "ServerTiming"),
        {"shop/hooks.py": HOOKS},
        {
            "settings.py": "MIDDLEWARE = ['shop.hooks.Timing']\nX = 'ext://shop.hooks.Timing'\n",
            "setup.cfg": "[options.entry_points]\nhooks =\n    a = shop.hooks:Timing\n",
            "a/setup.py": "from setuptools import setup\n"
            "setup(entry_points={'hooks': ['a=shop.hooks:Timing']})\n",
        },
    ),
    "a module": (
        ("hooks", "middleware"),
        {"shop/hooks.py": HOOKS},
        {"settings.py": "MIDDLEWARE = ['shop.hooks.Timing']\nROOT_URLCONF = 'shop.hooks'\n"},
    ),
    "a URL name": (
        ("cart", "basket"),
        {"shop/urls.py": URLS},
        {
            "templates/a.html": b"<a>\r\n{% url 'cart' %}\r\n",
            "shop/views.py": "from django.urls import reverse_lazy\nHOME = reverse_lazy('cart')\n",
        },
    ),
    "a template": (
        ("base", "layout"),
        {"templates/base.html": "<html>\n"},
        {
            "templates/a.html": "{% extends 'base.html' %}\n",
            "a.py": "template_name = 'base.html'\n",
        },
    ),
    "a model": (
        ("Book", "Volume"),
        {"shop/models.py": MODEL},
        {"settings.py": "SHELF_MODEL = 'shop.Book'\n", "a.py": "from shop.models import Book\n"},
    ),
    "a field": (
        ("title", "name"),
        {"shop/models.py": MODEL},
        {
            "shop/views.py": "from shop.models import Book\n"
            "def find():\n    return Book.objects.filter(title__in=[]).order_by('-title')\n"
        },
    ),
}


def renamed(content, old, new):
    text = content.decode() if isinstance(content, bytes) else content
    text = text.replace(old, new)
    return text.encode() if isinstance(content, bytes) else text


@pytest.mark.parametrize(("names", "edited", "users"), CASES.values(), ids=CASES)
def test_the_users_follow(repo, names, edited, users):
    repo.commit({"shop/__init__.py": ""} | edited | users)
    after = {renamed(path, *names): renamed(text, *names) for path, text in edited.items()}
    report = repo.stage(dict.fromkeys(edited) | after).review("--quick")
    errors = [found for found in report["findings"] if found["severity"] == "error"]
    assert {found["path"] for found in errors} == users.keys()
    assert all(found["suggestion"] for found in errors), errors
    assert repo.run("apply").returncode == 0
    for path, content in users.items():
        expected = renamed(content, *names)
        assert repo.read(path) == (expected.decode() if isinstance(expected, bytes) else expected)


def test_a_field_that_moved_to_another_model_is_not_taken_for_renamed(repo):
    query = "from shop.models import Book\nBook.objects.filter(title='a')\n"
    repo.commit({"shop/__init__.py": "", "shop/models.py": MODEL, "shop/views.py": query})
    edition = MODEL.replace("Book", "Edition")
    report = repo.stage({"shop/models.py": MODEL.replace("title", "slug") + edition}).review(
        "--quick"
    )
    assert [found["rule"] for found in report["findings"]] == ["stale-lookup"]
    assert report["suggestions"] == []


@pytest.mark.parametrize("has_migrations", [False, True])
def test_an_app_is_renamed_only_if_it_has_no_migrations(repo, has_migrations):
    config = "from django.apps import AppConfig\nclass Config(AppConfig):\n    name = 'blog'\n"
    app = {"blog/__init__.py": "", "blog/apps.py": config, "blog/hooks.py": HOOKS}
    app |= {"blog/migrations/0001_initial.py": "STEPS = []\n"} if has_migrations else {}
    repo.commit(app | {"settings.py": "INSTALLED_APPS = ['blog']\n"}).git("mv", "blog", "news")
    report = repo.review("--quick")
    errors = {found["path"] for found in report["findings"] if found["severity"] == "error"}
    assert errors == {"news/apps.py", "settings.py"}
    patches = "".join(suggestion["patch"] for suggestion in report["suggestions"])
    assert patches.count("'news'") == (0 if has_migrations else 2)


def test_a_field_is_carried_to_attributes_and_what_is_left_is_listed(repo):
    use = "def show(book):\n    return book.long_title\n"
    query = "from shop.models import Book\nBook.objects.filter(long_title='a')\n"
    files = {"a.py": use + query, "shop/migrations/0002.py": use, "shop/__init__.py": ""}
    files |= {"templates/a.html": "{{ book.long_title }}"}
    repo.commit(files | {"shop/models.py": MODEL.replace("title", "long_title")})
    [fix] = repo.stage({"shop/models.py": MODEL}).review("--quick")["suggestions"]
    assert "+    return book.title" in fix["patch"]
    assert "migrations" not in fix["patch"]
    assert "Check long_title at templates/a.html:1:" in fix["note"]
