"""pydantic, FastAPI, click, SQLAlchemy and Alembic."""

import sys
from textwrap import dedent

APP = {"app/__init__.py": ""}


def test_pydantic_needs_a_fields_type_at_run_time(expect):
    code = """
        from __future__ import annotations
        import typing
        from pydantic import BaseModel
        if {}:
            from decimal import Decimal
        class Bill(BaseModel):
            total: Decimal  #! error
            line: Line
        class Order(BaseModel):
            line: Line
        class Line(BaseModel): ...
    """
    expect({"m.py": code.format("True")}, {"m.py": code.format("typing.TYPE_CHECKING")})


def test_pydantic_models_that_a_third_module_finishes(expect):
    code = "from pydantic import BaseModel\nclass Team(BaseModel):\n    lead: 'Hero'\n"
    finish = "from app.team import Team\nclass Hero(Team): ...\nTeam.model_rebuild()\n"
    expect(APP, {"app/team.py": code, "app/hero.py": finish})


def test_fastapi_paths_and_schemas(expect):
    code = """
        from collections.abc import Callable
        from fastapi import APIRouter, Depends, Request
        from pydantic import BaseModel
        router = APIRouter()
        class Hook(BaseModel):
            call: Callable
        def owner(user: int): ...
        @router.get("/a/{order_id}")
        def renamed(id: int): ...  #! error
        @router.get("/b/{order_id}")
        def unused(): ...  #! warning
        @router.post("/c")
        def no_schema(hook: Hook): ...  #! warning
        @router.get("/d/{user}/{rest:path}")
        def by_dependency(q: str, who=Depends(owner)): ...
        @router.get("/e/{slug}")
        def by_request(q: str, request: Request):
            return request.path_params["slug"]
    """
    expect(APP, {"app/routes.py": code})


def test_click_options_and_callbacks(expect):
    code = """
        import functools, click
        def with_db(function):
            @functools.wraps(function)
            def wrapper(**options):
                return function(db=1, **options)
            return wrapper
        @click.group()
        @click.version_option("1")
        @click.option("--dry-run", "pretend")
        @click.pass_context
        def main(context, pretend, extra=1): ...
        @main.command()
        @click.option("--force")
        def not_taken(): ...  #! error
        @main.command()
        @click.argument("name")
        def not_given(name, force): ...  #! error
        @main.command()
        @click.argument("name")
        @with_db
        def wrapped(name, db): ...
    """
    expect(APP, {"app/cli.py": code})


TEAM = """\
from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship
from app.base import Base
class Team(Base):
    __tablename__ = "team"
    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    heroes = relationship("Hero", back_populates="team")
"""
HERO = """\
from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship
from app.base import Base
class Hero(Base):
    __tablename__ = "hero"
    id: Mapped[int] = mapped_column(ForeignKey("team.id"), primary_key=True)
    team = relationship("Team", back_populates="heroes")
"""


def revision(name, parent, words="", mark=""):
    return f"revision = {name!r}{mark}\ndown_revision = {parent!r}\ndef upgrade(): {words!r}\n"


ORM = APP | {
    "app/base.py": dedent("""
        from sqlalchemy.orm import DeclarativeBase
        class Base(DeclarativeBase): ...
    """),
    "app/team.py": TEAM,
    "app/hero.py": HERO,
    "db/env.py": "from alembic import context\nraise SystemExit('this would connect')\n",
    "db/versions/a.py": revision("a", None, "team hero id name"),
}


def test_mappers_must_configure(expect):
    wrong = TEAM.replace('"team")', '"squad")  #! error')
    [found] = expect(ORM, {"app/team.py": wrong})
    assert "squad" in found.message


def test_a_new_column_needs_a_revision(expect):
    [found] = expect(ORM, {"app/team.py": TEAM + "    city: Mapped[str]  #! error\n"})
    assert (found.rule, "alembic revision" in found.message) == ("missing-migration", True)


def test_a_new_column_with_its_revision(expect):
    edits = {"app/team.py": TEAM + "    city: Mapped[str]\n"}
    expect(ORM, edits | {"db/versions/b.py": revision("b", "a", "team city")})


def test_a_changed_column_may_need_one(expect):
    changed = TEAM.replace("[str]", "[int]").replace("(Base):", "(Base):  #! warning")
    [found] = expect(ORM, {"app/team.py": changed})
    assert "(name)" in found.message


def test_two_heads(expect):
    before = ORM | {"db/versions/b.py": revision("b", "a")}
    [found] = expect(before, {"db/versions/c.py": revision("c", "a", mark="  #! error")})
    assert "alembic merge" in found.message


def test_a_revision_that_follows_none(expect):
    expect(ORM, {"db/versions/c.py": revision("c", "lost", mark="  #! error")})


def test_a_new_model_is_not_blamed_for_an_older_omission(expect):
    before = ORM | {"app/team.py": TEAM + "    city: Mapped[str]\n"}
    new = HERO.replace("Hero", "Fan").replace("hero", "fan").rpartition("    team =")[0]
    expect(before, {"app/fan.py": new, "db/versions/b.py": revision("b", "a", "fan id")})


def test_a_fault_that_the_scan_warned_of_is_one_finding(repo):
    code = "import click\n@click.command()\n{}def main(): ...\n"
    repo.commit(APP | {"app/cli.py": code.format("")})
    repo.stage({"app/cli.py": code.format("@click.pass_context\n")})
    findings = repo.review("--quick", env={"VIBEBOT_PYTHON": sys.executable})["findings"]
    assert [found["severity"] for found in findings] == ["error"]


def test_a_route_that_fastapi_refuses(expect):
    code = """
        from fastapi import APIRouter
        router = APIRouter()
        class Controller:
            @router.get("/a")
            def one(self, count: int): ...
            @router.get("/b", response_model=APIRouter)  #! error
            def other(self): ...
    """
    expect(APP, {"app/routes.py": code})
